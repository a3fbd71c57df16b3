//! Starting a process so that the SDK loads the tool: the program, or a rehearsal before it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Seek};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context as _, bail};

use super::connection::{Connection, Context};
use super::deadline::wait_or_kill;
use super::folder::Folder;
use super::introduction::Introduction;
use super::libraries::{FINDER_NAME, TOOL_NAME};
use super::options::Options;
use super::outcome::Verdict;
use super::protocol::SOCKET_VARIABLE;
use super::signals::Relay;
use super::sources::ReadSource;
use super::stage::Stage;
use super::system::{SDK_LIBRARY, SDK_VARIABLE, System};

const TOOLS_VARIABLE: &str = "ROCP_TOOL_LIBRARIES";
/// `tool/sdk_finder.rs` reads it.
const FALLBACK_VARIABLE: &str = "SQTT_RECORD_SDK";

pub struct Launcher<'a> {
    pub options: &'a Options,
    pub system: &'a System,
    /// The SDK's library, as far as we can find it. A program may bring its own.
    pub sdk: Option<PathBuf>,
    /// The program must use `sdk`, whatever it brings.
    pub insists: bool,
    /// Loads `sdk` as each process starts.
    pub preloads: bool,
    /// Libraries of the user's, to load before all others.
    pub preloaded: Vec<OsString>,
    /// Without it, no source file is kept.
    pub read_source: Option<ReadSource>,
}

pub struct Recorded {
    /// An error means that the program did not start.
    pub status: io::Result<ExitStatus>,
    pub verdict: Verdict,
}

/// A list in the environment with one more entry at its end.
fn extended(variable: &str, entry: impl AsRef<OsStr>) -> OsString {
    let mut list = env::var_os(variable).unwrap_or_default();
    if !list.is_empty() {
        list.push(":");
    }
    list.push(entry);
    list
}

impl<'a> Launcher<'a> {
    /// It leaves the choice of the SDK to the program, and keeps no sources.
    pub fn new(options: &'a Options, system: &'a System) -> Self {
        Self {
            options,
            system,
            sdk: system.library(SDK_LIBRARY),
            insists: system.names_sdk(),
            preloads: false,
            preloaded: Vec::new(),
            read_source: None,
        }
    }

    fn connection<'s>(&'s self, socket: &'s UnixStream, stage: &'s Stage) -> Connection<'s> {
        let Self { options, system, read_source, .. } = *self;
        Connection::new(socket, Context { options, system, stage, read_source })
    }

    /// A rehearsal always preloads, and leaves out the user's other tools, which may write files.
    fn prepare(&self, command: &mut Command, stage: &Stage, is_rehearsal: bool) {
        let preloads = self.preloads || is_rehearsal;
        let others = env::var_os(TOOLS_VARIABLE).filter(|_| !is_rehearsal).unwrap_or_default();
        // The tool of an outer `sqtt record` would take our socket for its own.
        let others = env::split_paths(&others)
            .filter(|tool| tool != Path::new("") && !tool.ends_with(TOOL_NAME));
        let mut tools = OsString::new();
        // ROCm 7.0 drops the last entry of a list that does not end in a colon.
        for tool in others.chain([stage.library(TOOL_NAME)]) {
            tools.extend([tool.as_os_str(), OsStr::new(":")]);
        }
        command.env(TOOLS_VARIABLE, tools).env(SOCKET_VARIABLE, stage.socket());
        if self.options.sampling.is_some() {
            command.env("ROCPROFILER_PC_SAMPLING_BETA_ENABLED", "ON");
        }

        let insisted = self.sdk.clone().filter(|_| self.insists);
        command.env(SDK_VARIABLE, insisted.unwrap_or(stage.library(FINDER_NAME)));
        command.envs(self.sdk.iter().map(|sdk| (FALLBACK_VARIABLE, sdk)));
        // Otherwise the SDK of ROCm from pip aborts if the variable names another library than it.
        command.env("ROCPROFILER_SET_ROCPROFILER_REGISTER_LIBRARY", "0");

        let mut preloaded = if is_rehearsal { Vec::new() } else { self.preloaded.clone() };
        preloaded.extend(env::var_os("LD_PRELOAD").filter(|list| !list.is_empty()));
        if let Some(sdk) = self.sdk.as_ref().filter(|_| preloads)
            && let (Some(folder), Some(name)) = (sdk.parent(), sdk.file_name())
        {
            // The loader splits this list at spaces too, but then finds the name in the folder.
            let entry = if sdk.to_string_lossy().contains(' ') { name } else { sdk.as_os_str() };
            preloaded.push(entry.into());
            command.env("LD_LIBRARY_PATH", extended("LD_LIBRARY_PATH", folder));
        }
        if !preloaded.is_empty() {
            command.env("LD_PRELOAD", preloaded.join(OsStr::new(":")));
        }
        // In a program, this would also start a second SDK that it brings, which can abort it.
        if is_rehearsal {
            command.env("ROCPROFILER_LIBRARY_CTOR", "1");
        }
    }

    /// Sets the SDK up for the options in a process that does nothing else. An error means that
    /// this told us nothing.
    pub fn rehearse(&self, lists_counters: bool) -> anyhow::Result<Introduction> {
        let (stage, mut log) = (Stage::new()?, tempfile::tempfile());
        let mut command = Command::new(env::current_exe()?);
        command.arg("--version").stdin(Stdio::null()).stdout(Stdio::null());
        command.stderr(
            log.as_ref()
                .ok()
                .and_then(|log| log.try_clone().ok())
                .map_or(Stdio::null(), Stdio::from),
        );
        self.prepare(&mut command, &stage, true);
        let serve = |socket: &UnixStream| {
            let mut connection = self.connection(socket, &stage);
            let introduction = connection.introduce(lists_counters);
            connection.drain();
            introduction
        };
        let (status, mut met) = stage.serve_during(serve, || wait_or_kill(command.spawn()?));
        let status = status.context("rocprofiler-sdk cannot be tried")?;
        if let Some(introduction) = met.pop() {
            return Ok(introduction);
        }
        let mut said = String::new();
        _ = log.as_mut().map(|log| log.rewind().and_then(|()| log.read_to_string(&mut said)));
        let last_words = said.lines().last().map_or(status.to_string(), str::to_owned);
        bail!("rocprofiler-sdk did not load the tool ({last_words})")
    }

    /// Runs the program to its end. Its processes are recorded into `folder`.
    pub fn record(
        &self,
        program: &OsStr,
        arguments: &[OsString],
        folder: &Folder,
    ) -> anyhow::Result<Recorded> {
        let relay = Relay::install();
        let stage = Stage::new()?;
        let mut command = Command::new(program);
        self.prepare(command.args(arguments), &stage, false);
        let words = [program].into_iter().chain(arguments.iter().map(OsString::as_os_str));
        let words = Vec::from_iter(words.map(|word| word.to_string_lossy().into_owned()));
        let serve = |socket: &UnixStream| {
            let mut connection = self.connection(socket, &stage);
            let introduction = connection.introduce(false)?;
            Some(connection.record(introduction, &words, folder))
        };
        let (status, outcomes) =
            stage.serve_during(serve, || relay.wait_for(&mut command.spawn()?));
        Ok(Recorded { status, verdict: Verdict::of(&outcomes, self.options) })
    }
}
