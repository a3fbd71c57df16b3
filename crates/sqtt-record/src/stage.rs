//! The private folder that holds our socket while a program runs.

use std::fs::Permissions;
use std::net::Shutdown;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{env, io, thread};

use anyhow::{Context, anyhow};
use tempfile::TempDir;

use super::libraries;

const SOCKET_NAME: &str = "socket";
/// How long a connection may wait to be accepted. It happens once in each process.
const ACCEPT_EVERY: Duration = Duration::from_millis(10);

/// Only its owner can enter it, so nobody else can swap a library or send us data.
pub struct Stage {
    folder: TempDir,
    listener: UnixListener,
    kept_libraries: Option<PathBuf>,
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
        let parent = libraries::loadable(parent)?;
        let private = Permissions::from_mode(0o700);
        let folder =
            tempfile::Builder::new().prefix("sqtt-").permissions(private).tempdir_in(&parent)?;
        let kept_libraries = libraries::keep(folder.path().metadata()?.uid(), &parent);
        if kept_libraries.is_none() {
            libraries::write_into(folder.path())?;
        }
        let listener = UnixListener::bind(folder.path().join(SOCKET_NAME)).context("no socket")?;
        listener.set_nonblocking(true)?;
        Ok(Self { folder, listener, kept_libraries })
    }

    /// Where the libraries outlast the recording. Without such a place they are in the stage.
    pub fn kept_libraries(&self) -> Option<&Path> {
        self.kept_libraries.as_deref()
    }

    pub(super) fn library(&self, name: &str) -> PathBuf {
        self.kept_libraries().unwrap_or(self.folder.path()).join(name)
    }

    /// It is removed with the stage.
    pub(super) fn new_folder(&self) -> io::Result<PathBuf> {
        Ok(tempfile::tempdir_in(&self.folder)?.keep())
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
