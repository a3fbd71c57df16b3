//! The connection to `sqtt record`. Each process has its own.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::mem::ManuallyDrop;
use std::net::Shutdown;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock};

use crate::lock;
use crate::protocol::{Event, SOCKET_VARIABLE};
use crate::wire::Wire;

pub struct Link {
    path: PathBuf,
    /// The child of a `fork` replaces it, and so touches no lock that its parent's threads may
    /// have held. None is ever freed.
    process: AtomicPtr<Process>,
}

struct Process {
    pid: u32,
    socket: OnceLock<Option<Socket>>,
}

pub struct Socket {
    stream: UnixStream,
    /// Tells whether the descriptor is still ours.
    identity: (u64, u64),
    /// Keeps events apart. It is not held while an answer is awaited.
    sending: Mutex<()>,
    /// Keeps one question open at a time.
    asking: Mutex<()>,
    is_broken: AtomicBool,
}

impl Link {
    /// It is not open yet.
    pub fn new() -> Option<Self> {
        let path = std::env::var_os(SOCKET_VARIABLE)?.into();
        Some(Self { path, process: AtomicPtr::default() })
    }

    /// Connects, unless this process has tried already. `greet` sends the first event, and says
    /// whether others may follow.
    pub fn open(&self, greet: impl FnOnce(&Socket) -> bool) {
        let inherited = self.process.load(SeqCst);
        if self.own().is_none() {
            let new = Box::new(Process { pid: std::process::id(), socket: OnceLock::new() });
            // Of two threads, the first wins.
            _ = self.process.compare_exchange(inherited, Box::into_raw(new), SeqCst, SeqCst);
        }
        if let Some(process) = self.own() {
            process.socket.get_or_init(|| Socket::connect(&self.path).filter(greet));
        }
    }

    fn own(&self) -> Option<&Process> {
        // SAFETY: it is null, or comes from a box that is never freed.
        let process = unsafe { self.process.load(SeqCst).as_ref() };
        process.filter(|process| process.pid == std::process::id())
    }

    fn socket(&self) -> Option<&Socket> {
        self.own()?.socket.get()?.as_ref().filter(|socket| !socket.is_broken.load(SeqCst))
    }

    /// False once `sqtt record` has gone, and in the child of a `fork` until it is opened there.
    pub fn is_open(&self) -> bool {
        self.socket().is_some()
    }

    pub fn send(&self, event: &Event<'_>) {
        _ = self.socket().map(|socket| socket.send(event));
    }

    pub fn ask<Answer: Wire>(&self, question: &Event<'_>) -> Option<Answer> {
        self.socket()?.ask(question)
    }
}

fn identity(stream: &UnixStream) -> Option<(u64, u64)> {
    // SAFETY: the file only lends its `fstat`, and is never closed.
    let file = ManuallyDrop::new(unsafe { File::from_raw_fd(stream.as_raw_fd()) });
    file.metadata().ok().map(|found| (found.dev(), found.ino()))
}

impl Socket {
    fn connect(path: &Path) -> Option<Self> {
        let stream = UnixStream::connect(path).ok()?;
        Some(Self {
            identity: identity(&stream)?,
            stream,
            sending: Mutex::new(()),
            asking: Mutex::new(()),
            is_broken: AtomicBool::new(false),
        })
    }

    /// Returns whether it was sent. The other end takes events into memory, so this never waits
    /// for the disk.
    pub fn send(&self, event: &Event<'_>) -> bool {
        // A program that closes all descriptors may have got this number for a socket of its own.
        if identity(&self.stream) != Some(self.identity) {
            self.is_broken.store(true, SeqCst);
            return false;
        }
        let _sending = lock(&self.sending);
        let mut out = BufWriter::new(Quiet(&self.stream));
        event.put(&mut out).and_then(|()| out.flush()).inspect_err(|_| self.give_up()).is_ok()
    }

    fn ask<Answer: Wire>(&self, question: &Event<'_>) -> Option<Answer> {
        let _asking = lock(&self.asking);
        self.send(question).then_some(())?;
        Answer::take(&mut &self.stream).inspect_err(|_| self.give_up()).ok()
    }

    /// Nothing may follow half an event, and no answer to one will come.
    fn give_up(&self) {
        self.is_broken.store(true, SeqCst);
        _ = self.stream.shutdown(Shutdown::Both);
    }
}

/// Writes without SIGPIPE, which would end the program if `sqtt record` had gone.
struct Quiet<'a>(&'a UnixStream);

impl Write for Quiet<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const MSG_NOSIGNAL: c_int = 0x4000;
        unsafe extern "C" {
            fn send(socket: c_int, bytes: *const u8, length: usize, flags: c_int) -> isize;
        }
        // SAFETY: the pointer and the length are a slice's.
        let sent = unsafe { send(self.0.as_raw_fd(), bytes.as_ptr(), bytes.len(), MSG_NOSIGNAL) };
        usize::try_from(sent).map_err(|_| io::Error::last_os_error())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
