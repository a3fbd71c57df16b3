//! Mapping files that another program may cut meanwhile.
//!
//! Reading a mapped page that its file has lost raises SIGBUS. A handler puts zeros in the page's
//! place and marks the file, so the reader runs on, and [`DiskFile::has_changed`] then tells it to
//! discard its results. Windows does not let a mapped file be cut.

#![allow(unsafe_code)]

use std::fs::{File, Metadata};
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use memmap2::Mmap;

/// A file on the disk, and what has happened to it since it was first mapped.
#[derive(Debug)]
pub(super) struct DiskFile {
    pub path: PathBuf,
    /// The file's inode and its length at that time.
    first_seen: OnceLock<(u64, u64)>,
    lost_pages: AtomicBool,
}

impl DiskFile {
    pub fn new(path: PathBuf) -> Arc<Self> {
        Arc::new(Self { path, first_seen: OnceLock::new(), lost_pages: AtomicBool::new(false) })
    }

    pub fn open(&self) -> io::Result<File> {
        // Opening a pipe would wait for its writer, and a device may never end.
        if !self.path.metadata()?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        File::open(&self.path)
    }

    pub fn map(self: &Arc<Self>) -> io::Result<Mapping> {
        let file = self.open()?;
        // SAFETY: the mapping is only read, as plain bytes of which any value is valid, and the
        // handler keeps all its pages readable.
        let pages = unsafe { Mmap::map(&file) }?;
        _ = self.first_seen.set((inode(&file.metadata()?), pages.len() as u64));
        #[cfg(unix)]
        bus_error::guard(&pages, self);
        Ok(Mapping(pages))
    }

    /// Whether a mapping may have shown other bytes than the file's. A cut within the last page
    /// raises no signal, and a file that was deleted or replaced stays whole under its mapping.
    pub fn has_changed(&self) -> bool {
        let is_resized = |&(first_inode, length): &(u64, u64)| {
            self.path.metadata().is_ok_and(|now| inode(&now) == first_inode && now.len() != length)
        };
        self.lost_pages.load(SeqCst) || self.first_seen.get().is_some_and(is_resized)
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

#[cfg(unix)]
mod bus_error {
    use std::collections::BTreeMap;
    use std::ffi::{c_int, c_void};
    use std::sync::atomic::Ordering::SeqCst;
    use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
    use std::{mem, ptr};

    use super::DiskFile;

    /// Each mapping's length and file, by its address.
    type Mappings = BTreeMap<usize, (usize, Arc<DiskFile>)>;

    struct Installed {
        earlier: libc::sigaction,
        page_bytes: usize,
    }

    static INSTALLED: OnceLock<Installed> = OnceLock::new();

    /// The handler may lock this too: a thread that holds the lock reads no mapping.
    fn mappings() -> MutexGuard<'static, Mappings> {
        static MAPPINGS: Mutex<Mappings> = Mutex::new(BTreeMap::new());
        MAPPINGS.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn guard(pages: &[u8], file: &Arc<DiskFile>) {
        INSTALLED.get_or_init(install);
        mappings().insert(pages.as_ptr().addr(), (pages.len(), Arc::clone(file)));
    }

    pub fn release(pages: &[u8]) {
        mappings().remove(&pages.as_ptr().addr());
    }

    fn install() -> Installed {
        // SAFETY: all zeros are a valid `sigaction`, and the handler fits `SA_SIGINFO`.
        unsafe {
            let (mut earlier, mut action): (libc::sigaction, libc::sigaction) = mem::zeroed();
            action.sa_sigaction = on_signal as extern "C" fn(_, _, _) as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(libc::SIGBUS, &action, &mut earlier);
            Installed { earlier, page_bytes: libc::sysconf(libc::_SC_PAGESIZE) as usize }
        }
    }

    extern "C" fn on_signal(signal: c_int, info: &libc::siginfo_t, context: *mut c_void) {
        // A fault comes again when the handler returns.
        let Some(Installed { earlier, page_bytes }) = INSTALLED.get() else { return };
        let is_fault = matches!(info.si_code, libc::BUS_ADRERR | libc::BUS_OBJERR);
        // SAFETY: a fault's information holds an address.
        if is_fault && fill_with_zeros(unsafe { info.si_addr() }, *page_bytes) {
            return;
        }
        type Handler = extern "C" fn(c_int);
        type InformedHandler = extern "C" fn(c_int, &libc::siginfo_t, *mut c_void);
        // SAFETY: the signal is not ours, and goes to the earlier handler as its flags ask.
        unsafe {
            match earlier.sa_sigaction {
                libc::SIG_DFL | libc::SIG_IGN => {
                    libc::sigaction(signal, earlier, ptr::null_mut());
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
    fn fill_with_zeros(fault: *mut c_void, page_bytes: usize) -> bool {
        let mappings = mappings();
        let before = mappings.range(..=fault.addr()).next_back();
        let around = before.map(|(start, (length, file))| (start + length, file));
        let Some((end, file)) = around.filter(|&(end, _)| fault.addr() < end) else { return false };
        file.lost_pages.store(true, SeqCst);
        let page = fault.map_addr(|address| address - address % page_bytes);
        let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANON;
        // SAFETY: the pages belong to our own mapping, which the lock keeps from being unmapped.
        unsafe { libc::mmap(page, end - page.addr(), libc::PROT_READ, flags, -1, 0) == page }
    }
}
