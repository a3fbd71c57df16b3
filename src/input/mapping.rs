//! Mapping files that another program may cut meanwhile.
//!
//! Reading a mapped page that its file has lost raises SIGBUS. A handler puts zeros in the page's
//! place and marks the file, so the reader runs on, and [`DiskFile::has_changed`] then tells it to
//! discard its results. Windows does not let a mapped file be cut.

#![allow(unsafe_code)]

use std::fs::{File, Metadata};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::SystemTime;

use memmap2::Mmap;

/// A file on the disk, and what has happened to it since it was found.
#[derive(Debug)]
pub(super) struct DiskFile {
    pub path: PathBuf,
    /// The file's inode, length and time of change when it was found.
    found: Option<(u64, u64, Option<SystemTime>)>,
    lost_pages: AtomicBool,
}

fn version(metadata: &Metadata) -> (u64, u64, Option<SystemTime>) {
    (inode(metadata), metadata.len(), metadata.modified().ok())
}

impl DiskFile {
    pub fn new(path: PathBuf) -> Arc<Self> {
        let found = path.metadata().ok().as_ref().map(version);
        Arc::new(Self { path, found, lost_pages: false.into() })
    }

    pub fn open(&self) -> io::Result<File> {
        let metadata = self.path.metadata()?;
        // Opening a pipe would wait for its writer, and a device may never end.
        if !metadata.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        // A capture may stay open while the next run is recorded over it.
        if self.found.is_some_and(|found| found != version(&metadata)) {
            return Err(io::Error::other("it changed after the capture was opened; open it again"));
        }
        File::open(&self.path)
    }

    pub fn map(self: &Arc<Self>) -> io::Result<Mapping> {
        let file = self.open()?;
        // SAFETY: the mapping is only read, as plain bytes of which any value is valid, and the
        // handler keeps all its pages readable.
        let pages = unsafe { Mmap::map(&file) }?;
        #[cfg(unix)]
        bus_error::guard(&pages, self);
        Ok(Mapping(pages))
    }

    /// Whether a mapping may have shown other bytes than the file's. A cut within the last page
    /// raises no signal, and a file that was deleted or replaced stays whole under its mapping.
    pub fn has_changed(&self) -> bool {
        let versions = self.found.zip(self.path.metadata().ok().as_ref().map(version));
        let is_rewritten = versions.is_some_and(|(found, now)| now.0 == found.0 && now != found);
        self.lost_pages.load(SeqCst) || is_rewritten
    }
}

#[cfg(unix)]
fn inode(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

#[cfg(not(unix))]
fn inode(_: &Metadata) -> u64 {
    0
}

/// The bytes of a [`DiskFile`].
pub(super) struct Mapping(Mmap);

impl AsRef<[u8]> for Mapping {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

#[cfg(unix)]
impl Drop for Mapping {
    fn drop(&mut self) {
        bus_error::release(&self.0);
    }
}

/// Puts our handler of SIGBUS ahead of any that was installed since. Python's `faulthandler`, for
/// one, would end the process before ours saw the signal.
pub fn take_bus_errors_first() {
    #[cfg(unix)]
    bus_error::install();
}

#[cfg(unix)]
mod bus_error {
    use std::collections::BTreeMap;
    use std::ffi::{c_int, c_void};
    use std::sync::atomic::Ordering::SeqCst;
    use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
    use std::{mem, ptr};

    use super::DiskFile;

    /// Each mapping's length and file, by its address.
    type Mappings = BTreeMap<usize, (usize, Arc<DiskFile>)>;

    /// The handlers that ours has displaced, which get the signals that are not ours.
    struct Displaced {
        /// The latest is last. It may pass a signal back to us, or have been switched off.
        actions: Vec<libc::sigaction>,
        /// The address of the last signal that was passed on, or 0 if that was no fault.
        passed_on: Option<usize>,
    }

    fn displaced() -> MutexGuard<'static, Displaced> {
        static DISPLACED: Mutex<Displaced> =
            Mutex::new(Displaced { actions: Vec::new(), passed_on: None });
        DISPLACED.lock().unwrap_or_else(PoisonError::into_inner)
    }

    impl Displaced {
        fn push(&mut self, action: libc::sigaction) {
            match action.sa_sigaction {
                libc::SIG_DFL | libc::SIG_IGN => self.actions.clear(),
                handler => self.actions.retain(|known| known.sa_sigaction != handler),
            }
            self.actions.push(action);
        }

        /// A signal that comes again was not handled, and goes to the handler before.
        fn next_for(&mut self, address: usize) -> Option<libc::sigaction> {
            let last = self.passed_on.replace(address);
            if self.actions.len() > 1 && last.is_some_and(|last| address == last || address == 0) {
                self.actions.pop();
            }
            self.actions.last().copied()
        }
    }

    /// The handler may lock this too: a thread that holds the lock reads no mapping.
    fn mappings() -> MutexGuard<'static, Mappings> {
        static MAPPINGS: Mutex<Mappings> = Mutex::new(BTreeMap::new());
        MAPPINGS.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn guard(pages: &[u8], file: &Arc<DiskFile>) {
        install();
        mappings().insert(pages.as_ptr().addr(), (pages.len(), Arc::clone(file)));
    }

    pub fn release(pages: &[u8]) {
        mappings().remove(&pages.as_ptr().addr());
    }

    pub fn install() {
        let ours = on_signal as extern "C" fn(_, _, _) as usize;
        // SAFETY: all zeros are a valid `sigaction`, and the handler fits `SA_SIGINFO`.
        unsafe {
            let (mut earlier, mut action): (libc::sigaction, libc::sigaction) = mem::zeroed();
            libc::sigaction(libc::SIGBUS, ptr::null(), &mut earlier);
            if earlier.sa_sigaction != ours {
                displaced().push(earlier);
                action.sa_sigaction = ours;
                action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
                libc::sigaction(libc::SIGBUS, &action, ptr::null_mut());
            }
        }
    }

    extern "C" fn on_signal(signal: c_int, info: &libc::siginfo_t, context: *mut c_void) {
        // A fault comes again when the handler returns.
        let is_fault = matches!(info.si_code, libc::BUS_ADRERR | libc::BUS_OBJERR);
        // SAFETY: a fault's information holds an address.
        let address = if is_fault { unsafe { info.si_addr() } } else { ptr::null_mut() };
        if is_fault && fill_with_zeros(address) {
            return;
        }
        let earlier = displaced().next_for(address.addr());
        type Handler = extern "C" fn(c_int);
        type InformedHandler = extern "C" fn(c_int, &libc::siginfo_t, *mut c_void);
        // SAFETY: the signal is not ours, and goes to the earlier handler as its flags ask.
        unsafe {
            // All zeros are the default action.
            let earlier = earlier.unwrap_or_else(|| mem::zeroed());
            match earlier.sa_sigaction {
                libc::SIG_DFL | libc::SIG_IGN => {
                    libc::sigaction(signal, &earlier, ptr::null_mut());
                    libc::raise(signal);
                }
                handler if earlier.sa_flags & libc::SA_SIGINFO != 0 => {
                    mem::transmute::<usize, InformedHandler>(handler)(signal, info, context);
                }
                handler => mem::transmute::<usize, Handler>(handler)(signal),
            }
        }
    }

    /// Replaces a guarded mapping from the page of `fault` to its end, if `fault` lies in one.
    fn fill_with_zeros(fault: *mut c_void) -> bool {
        let mappings = mappings();
        let before = mappings.range(..=fault.addr()).next_back();
        let around = before.map(|(start, (length, file))| (start + length, file));
        let Some((end, file)) = around.filter(|&(end, _)| fault.addr() < end) else { return false };
        file.lost_pages.store(true, SeqCst);
        // SAFETY: it takes no pointers.
        let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let page = fault.map_addr(|address| address - address % page_bytes);
        let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANON;
        // SAFETY: the pages belong to our own mapping, which the lock keeps from being unmapped.
        unsafe { libc::mmap(page, end - page.addr(), libc::PROT_READ, flags, -1, 0) == page }
    }
}
