//! The private folder that holds our socket while a program runs, and the folder of the libraries
//! that are loaded into the program.

use std::fs::{self, DirBuilder, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::Shutdown;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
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
pub(super) const FINDER_NAME: &str = "libsqtt_sdk_finder.so";
static LIBRARIES: [(&str, &[u8]); 2] = [
    (TOOL_NAME, include_bytes!(concat!(env!("OUT_DIR"), "/libsqtt_tool.so"))),
    (FINDER_NAME, include_bytes!(concat!(env!("OUT_DIR"), "/libsqtt_sdk_finder.so"))),
];
const SOCKET_NAME: &str = "socket";
/// How long a connection may wait to be accepted. It happens once in each process.
const ACCEPT_EVERY: Duration = Duration::from_millis(10);

/// Only its owner can enter it, so nobody else can swap a library or send us data.
pub struct Stage {
    folder: TempDir,
    listener: UnixListener,
    libraries: PathBuf,
}

/// Makes sure that the SDK can load libraries from `folder`, and returns its real path.
fn loadable(folder: &Path) -> anyhow::Result<PathBuf> {
    // The program may change its directory.
    let folder = folder.canonicalize()?;
    ensure!(!folder.as_os_str().as_bytes().contains(&b':'), "the SDK splits paths at a colon");
    let is_noexec = statvfs(&folder)?.f_flag.contains(StatVfsMountFlags::NOEXEC);
    ensure!(!is_noexec, "it is mounted noexec");
    Ok(folder)
}

/// Puts the libraries where they outlast the recording. A process that starts its runtime later, or
/// on another node with the same home, is still told to load them, and ROCm aborts if it cannot.
fn cached_libraries(user: u32) -> Option<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = named.or_else(|| Some(Path::new(&env::var_os("HOME")?).join(".cache")))?;
    let mut version = DefaultHasher::new();
    LIBRARIES.hash(&mut version);
    let folder = cache.join(format!("sqtt/{:016x}", version.finish()));

    // Under `sudo`, the home can be another user's.
    let nearest = cache.ancestors().find_map(|path| path.metadata().ok())?;
    (nearest.uid() == user).then_some(())?;
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
    let folder = loadable(&folder).ok()?;
    let is_closed = |path: &Path| {
        path.metadata().is_ok_and(|found| found.uid() == user && found.mode() & 0o022 == 0)
    };
    folder.ancestors().take(2).all(is_closed).then_some(())?;
    for (name, bytes) in LIBRARIES {
        // Another recording may have the file mapped, so it is never written in place.
        if !fs::read(folder.join(name)).is_ok_and(|found| found == bytes) {
            let draft = tempfile::NamedTempFile::new_in(&folder).ok()?;
            fs::write(&draft, bytes).ok()?;
            draft.persist(folder.join(name)).ok()?;
        }
    }
    Some(folder)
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
        let parent = loadable(parent)?;
        let private = Permissions::from_mode(0o700);
        let folder =
            tempfile::Builder::new().prefix("sqtt-").permissions(private).tempdir_in(parent)?;
        let libraries = match cached_libraries(folder.path().metadata()?.uid()) {
            Some(cached) => cached,
            None => {
                for (name, bytes) in LIBRARIES {
                    fs::write(folder.path().join(name), bytes)?;
                }
                folder.path().into()
            }
        };
        let listener = UnixListener::bind(folder.path().join(SOCKET_NAME)).context("no socket")?;
        listener.set_nonblocking(true)?;
        Ok(Self { folder, listener, libraries })
    }

    pub(super) fn library(&self, name: &str) -> PathBuf {
        self.libraries.join(name)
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
