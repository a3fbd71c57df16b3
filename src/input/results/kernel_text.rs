//! rocprofv2's `*_kernel.txt`: one dispatch, and then a line for each loaded code object.
//!
//! ```text
//! gemm dispatch[117] GPU[180299760]: _Z4gemmPf.kd
//! 0x7f9758580000 0x7b911 1 memory1964#offset=0xd1255e0&size=548688.out
//! ```

use super::{Launch, Number, Results, function_name};

pub(super) fn read(text: &[u8]) -> Result<Results, String> {
    let text = String::from_utf8_lossy(text).replace("\r\n", "\n");
    let mut lines =
        (1..).zip(text.split(['\n', '\r']).map(str::trim)).filter(|line| !line.1.is_empty());
    let (number, symbol) = (lines.next().and_then(|line| dispatch(line.1)))
        .ok_or("not rocprofv2's description of a kernel: its first line names no dispatch")?;

    let mut results = Results { number: Some(number), ..Results::default() };
    let launch = Launch { kernel: function_name(symbol), ..Launch::default() };
    results.launches.insert(number.dispatch, launch);
    for (index, line) in lines {
        let (address, size, id, file) = code_object(line)
            .ok_or_else(|| format!("line {index} is not an address, a size, an id and a file"))?;
        results.add_load(id, address, size, None);
        results.code_files.push((file.into(), id));
    }
    Ok(results)
}

fn dispatch(line: &str) -> Option<(Number, &str)> {
    let (dispatch, rest) = line.split_once("dispatch[")?.1.split_once("] GPU[")?;
    let (agent, symbol) = rest.split_once("]:")?;
    Some((Number { agent: agent.parse().ok()?, dispatch: dispatch.parse().ok()? }, symbol.trim()))
}

fn code_object(line: &str) -> Option<(u64, u64, u64, &str)> {
    let hex = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    let mut words = line.splitn(4, ' ');
    Some((hex(words.next()?)?, hex(words.next()?)?, words.next()?.parse().ok()?, words.next()?))
}
