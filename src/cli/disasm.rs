//! `sqtt disasm`.

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use regex::Regex;
use serde::Serialize;

use super::terminal;
use crate::code::{Binary, CodeObject, Function, Instruction, KernelMetadata, SourceFrame};
use crate::code::{demangle, file_name, short_name};
use crate::diagnostic::{Diagnostic, counted};
use crate::document::printable;
use crate::error::{Error, Result};
use crate::input::{Blob, Disassembler};
use crate::target::Gpu;

/// Functions are decoded in parallel, this many at a time.
const BATCH: usize = 64;

/// Disassemble a code object, with its source lines and what each kernel needs of the GPU
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// A code object, a clang offload bundle, or a HIP program or library; plain or compressed
    file: PathBuf,

    /// Only functions whose mangled or demangled name matches
    #[arg(long, value_name = "REGEX")]
    function: Option<Regex>,

    /// Only the code for this GPU, if the file has code for several
    #[arg(long, value_name = "NAME")]
    gpu: Option<Gpu>,

    /// Print one array of {address, size, text, source}
    #[arg(long)]
    json: bool,

    /// What writes the text of instructions
    #[arg(long, value_name = "NAME", default_value = "builtin")]
    disassembler: Disassembler,
}

/// An element of the JSON, as `schemas/disasm.schema.json` describes it.
#[derive(Serialize)]
struct Row<'a> {
    address: u64,
    size: u32,
    text: &'a str,
    source: String,
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut out = BufWriter::new(io::stdout().lock());
    match args.json {
        true => write(&args, None, Some(&mut out))?,
        false => write(&args, Some(&mut out), None)?,
    };
    Ok(ExitCode::SUCCESS)
}

/// Writes the listing, the JSON or both, and returns the diagnostics.
pub(super) fn write<W: Write>(
    args: &Args,
    mut text: Option<&mut W>,
    mut json: Option<&mut W>,
) -> anyhow::Result<Vec<Diagnostic>> {
    let blob = Blob::given(&args.file);
    let objects = Binary::all_in(&blob.name, &blob.open()?, args.disassembler.decoder_for())
        .map_err(|reason| Error::invalid(&blob.name, reason))?;
    let chosen = choose(&objects, &blob.name, args, json.is_some())?;

    let (mut rows, mut diagnostics) = (0, Vec::new());
    for (index, (object, starts)) in chosen.iter().enumerate() {
        if let Some(out) = &mut text {
            let (name, functions) =
                (printable(&blob.name), counted(starts.len() as u64, "function"));
            let gap = if index == 0 { "" } else { "\n" };
            writeln!(out, "{gap}; {name}: {}, {functions}", gpu_name(object))?;
        }
        for batch in starts.chunks(BATCH) {
            crate::cancellation::check()?;
            let functions = crate::parallel::map(batch, |&at| object.decode(at));
            for mut function in functions.into_iter().flatten() {
                json.iter_mut().try_for_each(|out| print_rows(out, &function, &mut rows))?;
                text.iter_mut().try_for_each(|out| print_function(out, object, &function))?;
                diagnostics.append(&mut function.diagnostics);
                diagnostics.dedup();
            }
        }
    }
    if let Some(out) = &mut json {
        writeln!(out, "{}", if rows == 0 { "[]" } else { "\n]" })?;
    }
    text.into_iter().chain(json).try_for_each(W::flush)?;
    blob.check_unchanged()?;
    terminal::print_diagnostics(&diagnostics);
    Ok(diagnostics)
}

/// The objects to print, each with the addresses of its functions to print.
fn choose<'a>(
    objects: &'a [Binary],
    file: &str,
    args: &Args,
    is_json: bool,
) -> Result<Vec<(&'a Binary, Vec<u64>)>> {
    let lacks = |reason| Err(Error::nothing_to_decode(reason, Vec::new()));
    let gpus = Vec::from_iter(objects.iter().map(gpu_name).collect::<BTreeSet<_>>());
    let wanted = |object: &&Binary| args.gpu.is_none() || object.instruction_set() == args.gpu;
    let objects: Vec<&Binary> = objects.iter().filter(wanted).collect();
    match args.gpu {
        Some(gpu) if objects.is_empty() => {
            return lacks(format!("{file} has no code for {gpu}, only for {}", gpus.join(", ")));
        }
        // Nothing in the JSON would tell one GPU's code from the other's.
        None if is_json && gpus.len() > 1 => {
            let message = format!("{file} has code for {}; choose with --gpu", gpus.join(", "));
            return Err(Error::InvalidOption(message));
        }
        _ => {}
    }

    let mut chosen = Vec::new();
    for object in objects {
        if let Err(problem) = object.disassembler() {
            let advice = if gpus.len() > 1 { ". --gpu chooses another GPU's code" } else { "" };
            return lacks(format!("{file}: {}{advice}", problem.message));
        }
        let Some(pattern) = &args.function else {
            chosen.push((object, object.function_starts()));
            continue;
        };
        let matches = |name: &str| {
            pattern.is_match(name) || demangle(name).is_some_and(|name| pattern.is_match(&name))
        };
        let symbols = object.symbols().iter().filter(|symbol| matches(&symbol.name));
        let starts: Vec<u64> = symbols.map(|symbol| symbol.address).collect();
        if !starts.is_empty() {
            chosen.push((object, starts));
        }
    }
    match &args.function {
        Some(pattern) if chosen.is_empty() => {
            lacks(format!("no function in {file} matches `{pattern}`"))
        }
        _ => Ok(chosen),
    }
}

fn gpu_name(object: &Binary) -> String {
    match (object.gpu(), object.instruction_set()) {
        (Some(gpu), _) => gpu.to_string(),
        (None, Some(gpu)) => format!("{gpu} (generic)"),
        (None, None) => "an unknown GPU".into(),
    }
}

fn print_rows(out: &mut impl Write, function: &Function, rows: &mut u64) -> io::Result<()> {
    for Instruction { address, size, text, source, .. } in &function.instructions {
        out.write_all(if *rows == 0 { b"[\n" } else { b",\n" })?;
        let row = Row { address: *address, size: *size, text, source: source.to_string() };
        serde_json::to_writer(&mut *out, &row)?;
        *rows += 1;
    }
    Ok(())
}

fn print_function(out: &mut impl Write, object: &Binary, function: &Function) -> io::Result<()> {
    writeln!(out)?;
    match function.symbol.as_deref() {
        None => writeln!(out, "; code without a symbol")?,
        Some(symbol) => {
            let needs = object.kernel_metadata(symbol).map(|metadata| describe_needs(&metadata));
            for comment in [demangle(symbol), needs].into_iter().flatten() {
                writeln!(out, "; {}", printable(&comment))?;
            }
            writeln!(out, "{}:", printable(symbol))?;
        }
    }
    let mut shown: &[SourceFrame] = &[];
    for instruction in &function.instructions {
        let Instruction { address, text, facts, .. } = instruction;
        for label in object.labels_at(*address) {
            writeln!(out, "{}:", printable(&label.name))?;
        }
        if std::mem::replace(&mut shown, instruction.source()) != shown {
            writeln!(out, "{:10}; {}", "", printable(&describe_source(shown)))?;
        }
        match facts.target_offset.map(|offset| address.wrapping_add_signed(offset.into())) {
            None => writeln!(out, "{address:8x}  {text}")?,
            Some(target) => {
                let label = object.labels_at(target).first();
                let label = label.map(|l| format!(" ({})", printable(&l.name))).unwrap_or_default();
                writeln!(out, "{address:8x}  {text:<32} ; to {target:x}{label}")?;
            }
        }
    }
    Ok(())
}

fn describe_needs(kernel: &KernelMetadata) -> String {
    let some = |count: u32, noun| (count > 0).then(|| counted(count.into(), noun));
    let agprs = some(kernel.agprs, "AGPR").map(|agprs| format!(" (with {agprs})"));
    let parts = [
        Some(format!("wave{}", kernel.wave_size)),
        Some(counted(kernel.vgprs.into(), "VGPR") + &agprs.unwrap_or_default()),
        kernel.sgprs.and_then(|count| some(count, "SGPR")),
        Some(counted(kernel.lds_bytes.into(), "byte") + " of LDS"),
        some(kernel.scratch_bytes, "byte").map(|bytes| bytes + " of scratch"),
        kernel.spilled_vgprs.and_then(|count| some(count, "spilled VGPR")),
        kernel.spilled_sgprs.and_then(|count| some(count, "spilled SGPR")),
        kernel
            .max_workgroup_size
            .and_then(|n| some(n, "lane"))
            .map(|n| format!("workgroups of up to {n}")),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

/// Whole paths and signatures would drown the instructions.
fn describe_source(chain: &[SourceFrame]) -> String {
    let Some((outermost, inlined)) = chain.split_last() else { return "no source line".into() };
    let place = |frame: &SourceFrame| {
        let mut short = frame.clone();
        short.path = file_name(&frame.path).into();
        short.to_string()
    };
    let inlined = inlined.iter().map(|frame| match &frame.function {
        Some(function) => format!("{} in {} -> ", place(frame), short_name(function)),
        None => format!("{} -> ", place(frame)),
    });
    inlined.chain([place(outermost)]).collect()
}
