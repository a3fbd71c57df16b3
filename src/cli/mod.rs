//! The `sqtt` program: arguments, messages and exit statuses.
//!
//! It is in the library so that `disasm` and `tokens` can use stages that are no API, and so that
//! the Python module can run the program, or make a [`Call`] of one of its commands.

mod analysis;
mod args;
mod call;
mod completions;
mod diff;
mod disasm;
mod export;
mod interruption;
mod json_report;
mod list;
mod output;
mod report;
mod source;
mod terminal;
mod tokens;
mod words;

cfg_if::cfg_if! {
    // ROCm exists for no other target.
    if #[cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))] {
        mod doctor;
        mod record;
    } else {
        mod no_rocm;
        use self::{no_rocm as doctor, no_rocm as record};
    }
}

use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::sync::OnceLock;

use clap::{Parser, Subcommand};

pub use call::{Call, Failure, Outcome, Reply};
pub use source::{Identity, Source};
pub use terminal::Message;
pub use words::{Named, grammar};

use crate::error::Error;

/// Decodes AMD GPU thread traces (ATT, SQTT), with no ROCm and no GPU.
#[derive(Debug, Parser)]
#[command(name = "sqtt", version, after_help = EXIT_STATUSES)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// How many threads to use [default: one for each core]
    #[arg(short, long, global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

#[derive(Debug, Subcommand)]
enum Command {
    #[command(flatten)]
    Analysis(crate::analysis::Command<analysis::Args>),
    Diff(diff::Args),
    Report(report::Args),
    Export(export::Args),
    List(list::Args),
    Record(Box<record::Args>),
    Doctor(doctor::Args),
    Disasm(disasm::Args),
    Tokens(tokens::Args),
    Completions(completions::Args),
}

const EXIT_STATUSES: &str = "Exit status: 0 done (warnings on stderr), 1 failed, 2 bad usage, \
    3 a requested check did not pass.";
/// `--jobs` is cut to this unless there are more cores. Further threads would only cost memory.
const MOST_THREADS: usize = 64;

const FAILED: u8 = 1;
const BAD_USAGE: u8 = 2;
const CHECK_FAILED: u8 = 3;

/// The words that start this program, where its executable alone does not.
static OWN_COMMAND: OnceLock<Vec<OsString>> = OnceLock::new();

/// Runs the program on the process's arguments.
pub fn main() -> ExitCode {
    run_words(std::env::args_os().collect())
}

/// Runs the program as all that an interpreter's process does, which `own_command` starts anew.
/// Returns the exit status, and the errors that it printed.
pub fn main_in_interpreter(words: &[OsString], own_command: Vec<OsString>) -> (u8, Vec<String>) {
    _ = OWN_COMMAND.set(own_command);
    let words = [&["sqtt".into()], words].concat();
    let (status, messages) = terminal::keeping(terminal::Shown::AtOnce, || run_words(words));
    // Only a Rust program's own exit does this.
    _ = io::stdout().flush();
    let errors = messages.into_iter().filter(|message| message.label == "error");
    let number = (0..=u8::MAX).find(|&number| status == number.into());
    (number.unwrap_or(FAILED), errors.map(|message| message.text).collect())
}

impl Cli {
    fn threads(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        self.jobs.map_or(cores, |jobs| jobs.get().min(cores.max(MOST_THREADS)))
    }
}

fn run_words(words: Vec<OsString>) -> ExitCode {
    run(Cli::parse_from(words)).unwrap_or_else(|error| report(&error))
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cli.threads());
    pool.use_current_thread().build_global()?;
    match cli.command {
        Command::Analysis(crate::analysis::Command::explain { options, shared })
            if options.cause.is_some() =>
        {
            shared.print_cause(options.cause.as_deref())
        }
        Command::Analysis(command) => command.run().print(),
        Command::Diff(args) => diff::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Report(args) => report::run(args),
        Command::Export(args) => export::run(args),
        Command::List(args) => list::run(args),
        Command::Record(args) => record::run(*args),
        Command::Doctor(args) => doctor::run(args),
        Command::Disasm(args) => disasm::run(args),
        Command::Tokens(args) => tokens::run(args),
    }
}

fn report(error: &anyhow::Error) -> ExitCode {
    // A reader such as `head` has seen enough.
    let cause = match error.downcast_ref() {
        Some(Error::Write { path, cause, .. }) if path.as_os_str() == "-" => Some(cause),
        _ => error.downcast_ref::<io::Error>(),
    };
    if cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    if let Some(Error::NothingToDecode { diagnostics, .. }) = error.downcast_ref() {
        terminal::print_with_notes(diagnostics);
    }
    terminal::print_message("error", &format!("{error:#}"));
    match error.downcast_ref() {
        Some(Error::InvalidOption(_)) => BAD_USAGE.into(),
        _ => FAILED.into(),
    }
}
