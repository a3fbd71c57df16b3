//! Finding the ROCm that comes with a Python program's packages.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, iter};

use super::deadline::wait_or_kill;

/// Where a wheel of PyTorch and ROCm from pip have their libraries.
const LIBRARY_FOLDERS: [&str; 2] = ["torch/lib", "_rocm_sdk_core/lib"];
/// As much of a script's first line as the kernel reads.
const LONGEST_SHEBANG: u64 = 256;

fn is_interpreter(word: &OsStr) -> bool {
    let name = Path::new(word).file_name().and_then(OsStr::to_str);
    let version = name.and_then(|name| name.strip_prefix("python"));
    version.is_some_and(|v| v.trim_end_matches('t').chars().all(|c| c.is_ascii_digit() || c == '.'))
}

/// The interpreter that the first line of a script such as `torchrun` names.
fn interpreter_of_script(program: &OsStr) -> Option<OsString> {
    let path = env::var_os("PATH").unwrap_or_default();
    let is_searched = !program.as_encoded_bytes().contains(&b'/');
    let folders = env::split_paths(if is_searched { path.as_os_str() } else { OsStr::new("") });
    let script = folders.map(|folder| folder.join(program)).find(|path| path.is_file())?;
    let mut head = Vec::new();
    File::open(script).ok()?.take(LONGEST_SHEBANG).read_to_end(&mut head).ok()?;
    let head = String::from_utf8_lossy(&head);
    let words = head.strip_prefix("#!")?.lines().next()?.split_whitespace();
    words.map(OsString::from).find(|word| is_interpreter(word))
}

/// The Python that a command runs, also behind a launcher such as `mpirun`.
pub fn interpreter(command: &[OsString]) -> Option<OsString> {
    let named = command.iter().find(|word| is_interpreter(word)).cloned();
    named.or_else(|| interpreter_of_script(command.first()?))
}

/// Asks the interpreter where its packages are. It imports none of them.
pub fn library_folders(interpreter: &OsStr) -> Vec<PathBuf> {
    let ask = || {
        let (mut answer, mut text) = (tempfile::tempfile()?, Vec::new());
        let mut python = Command::new(interpreter);
        python.args(["-c", "import sys; print(*sys.path, sep='\\n')"]);
        python.stdin(Stdio::null()).stderr(Stdio::null()).stdout(answer.try_clone()?);
        wait_or_kill(python.spawn()?)?;
        answer.rewind().and_then(|()| answer.read_to_end(&mut text)).map(|_| text)
    };
    let text = ask().unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let places = text.lines().flat_map(|packages| iter::repeat(packages).zip(LIBRARY_FOLDERS));
    places.map(|(packages, folder)| Path::new(packages).join(folder)).collect()
}
