//! The private folder that holds the tool library and our socket while a program runs.

use std::fs::{self, Permissions};
use std::net::Shutdown;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{env, io, thread};

use anyhow::{Context, anyhow, ensure};
use rustix::fs::{StatVfsMountFlags, statvfs};
use tempfile::TempDir;

pub(super) const TOOL_NAME: &str = "libsqtt_tool.so";
const TOOL: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libsqtt_tool.so"));
const SOCKET_NAME: &str = "socket";
/// How long a connection may wait to be accepted. It happens once in each process.
const ACCEPT_EVERY: Duration = Duration::from_millis(10);

/// Only its owner can enter it, so nobody else can swap the library or send us data.
pub struct Stage {
    folder: TempDir,
    listener: UnixListener,
}

impl Stage {
    pub fn new() -> anyhow::Result<Self> {
        let own =
            ["XDG_RUNTIME_DIR", "HOME"].into_iter().filter_map(env::var_os).map(PathBuf::from);
        let others = ["/tmp".into(), "/dev/shm".into()].into_iter().chain(own);
        let first = env::temp_dir();
        Self::within(&first).or_else(|error| {
            others.into_iter().find_map(|parent| Self::within(&parent).ok()).ok_or_else(|| {
                anyhow!(
                    "the tool library cannot be put into {}: {error:#}; set TMPDIR",
                    first.display()
                )
            })
        })
    }

    fn within(parent: &Path) -> anyhow::Result<Self> {
        // The program may change its directory.
        let parent = parent.canonicalize()?;
        ensure!(!parent.as_os_str().as_bytes().contains(&b':'), "the SDK splits paths at a colon");
        let is_noexec = statvfs(&parent)?.f_flag.contains(StatVfsMountFlags::NOEXEC);
        ensure!(!is_noexec, "it is mounted noexec");
        let private = Permissions::from_mode(0o700);
        let folder =
            tempfile::Builder::new().prefix("sqtt-").permissions(private).tempdir_in(parent)?;
        fs::write(folder.path().join(TOOL_NAME), TOOL)?;
        let listener = UnixListener::bind(folder.path().join(SOCKET_NAME)).context("no socket")?;
        listener.set_nonblocking(true)?;
        Ok(Self { folder, listener })
    }

    pub fn tool(&self) -> PathBuf {
        self.folder.path().join(TOOL_NAME)
    }

    pub(super) fn socket(&self) -> PathBuf {
        self.folder.path().join(SOCKET_NAME)
    }

    /// Runs `work`, and meanwhile `serve` on a thread for each process that connects. Afterwards
    /// those read what was sent already, and then the end.
    pub(super) fn serve_during<T, R: Send>(
        &self,
        serve: impl Fn(&UnixStream) -> Option<R> + Sync,
        work: impl FnOnce() -> T,
    ) -> (T, Vec<R>) {
        let (serve, is_over) = (&serve, &AtomicBool::new(false));
        thread::scope(|scope| {
            let acceptor = scope.spawn(move || {
                let mut served = Vec::new();
                loop {
                    let was_over = is_over.load(SeqCst);
                    match self.listener.accept() {
                        Ok((socket, _)) => {
                            let socket = Arc::new(socket);
                            served.push((
                                Arc::downgrade(&socket),
                                scope.spawn(move || serve(&socket)),
                            ));
                        }
                        Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                        Err(_) if was_over => break,
                        Err(_) => thread::park_timeout(ACCEPT_EVERY),
                    }
                }
                // A child that outlives the program may still hold the other end.
                for socket in served.iter().filter_map(|(socket, _)| Weak::upgrade(socket)) {
                    _ = socket.shutdown(Shutdown::Read);
                }
                served.into_iter().filter_map(|(_, thread)| joined(thread)).collect()
            });
            let result = work();
            is_over.store(true, SeqCst);
            acceptor.thread().unpark();
            (result, joined(acceptor))
        })
    }
}

fn joined<T>(thread: thread::ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
