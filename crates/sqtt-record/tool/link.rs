//! The connection to `sqtt record`.

use std::ffi::c_int;
use std::io::{self, BufWriter, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use crate::lock;
use crate::protocol::{Event, SOCKET_VARIABLE};
use crate::wire::Wire;

pub struct Link {
    socket: UnixStream,
    /// Keeps events apart. It is not held while an answer is awaited.
    sending: Mutex<()>,
    /// Keeps one question open at a time.
    asking: Mutex<()>,
    owner: u32,
    is_broken: AtomicBool,
}

impl Link {
    pub fn connect() -> Option<Self> {
        Some(Self {
            socket: UnixStream::connect(std::env::var_os(SOCKET_VARIABLE)?).ok()?,
            sending: Mutex::new(()),
            asking: Mutex::new(()),
            owner: std::process::id(),
            is_broken: AtomicBool::new(false),
        })
    }

    /// False once `sqtt record` has gone, and in the child of a `fork`.
    pub fn is_open(&self) -> bool {
        !self.is_broken.load(Relaxed) && self.owner == std::process::id()
    }

    /// In the child of a `fork`, says once that its kernels go unrecorded. It takes no lock that
    /// the parent's threads use.
    pub fn report_if_forked(&self) {
        static REPORTED: AtomicU32 = AtomicU32::new(0);
        let pid = std::process::id();
        if pid != self.owner
            && REPORTED.swap(pid, Relaxed) != pid
            && let Some(own) = Self::connect()
        {
            own.send(&Event::Forked { pid });
        }
    }

    /// The other end takes events into memory, so this never waits for the disk.
    pub fn send(&self, event: &Event<'_>) {
        let _sending = lock(&self.sending);
        let mut out = BufWriter::new(Quiet(&self.socket));
        if event.put(&mut out).and_then(|()| out.flush()).is_err() {
            self.give_up();
        }
    }

    pub fn ask<Answer: Wire>(&self, question: &Event<'_>) -> Option<Answer> {
        let _asking = lock(&self.asking);
        self.send(question);
        Answer::take(&mut &self.socket).inspect_err(|_| self.give_up()).ok()
    }

    /// Nothing may follow half an event, and no answer to one will come.
    fn give_up(&self) {
        self.is_broken.store(true, Relaxed);
        _ = self.socket.shutdown(Shutdown::Both);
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
