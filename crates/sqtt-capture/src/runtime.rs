//! Loading and starting ROCr. It then stays, so its functions and agents are valid for good.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{env, ptr};

use libloading::os::unix::Library;

use super::abi::{self, GetInfo, Handle, SamplesReady, Status, Visit};
use super::error::{Error, Result};

const LIBRARY: &str = "libhsa-runtime64.so.1";

/// Declares a struct of C functions, each found by its field's name.
macro_rules! functions {
    ($table:ident { $($name:ident($($argument:ty),*) $(-> $result:ty)?;)* }) => {
        pub struct $table {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl $table {
            /// Fails with the name of a function that is missing.
            fn find(library: &Library) -> Result<Self, &'static str> {
                Ok(Self {
                    // SAFETY: the types match the HSA headers.
                    $($name: *unsafe { library.get(stringify!($name)) }
                        .map_err(|_| stringify!($name))?,)*
                })
            }
        }
    };
}

functions!(Core {
    hsa_init() -> Status;
    hsa_status_string(Status, *mut *const c_char) -> Status;
    hsa_system_get_major_extension_table(u16, u16, usize, *mut c_void) -> Status;
    hsa_iterate_agents(Visit<Handle>, *mut c_void) -> Status;
    hsa_agent_get_info(Handle, u32, *mut c_void) -> Status;
    hsa_amd_agent_iterate_memory_pools(Handle, Visit<Handle>, *mut c_void) -> Status;
    hsa_amd_memory_pool_get_info(Handle, u32, *mut c_void) -> Status;
    hsa_amd_memory_pool_allocate(Handle, usize, u32, *mut *mut u8) -> Status;
    hsa_amd_memory_pool_free(*mut u8) -> Status;
    hsa_amd_agents_allow_access(u32, *const Handle, *const u32, *const u8) -> Status;
    hsa_memory_copy(*mut u8, *const u8, usize) -> Status;
    hsa_queue_create(Handle, u32, u32, usize, usize, u32, u32, *mut *mut abi::Queue) -> Status;
    hsa_queue_destroy(*mut abi::Queue) -> Status;
    hsa_queue_load_read_index_scacquire(*const abi::Queue) -> u64;
    hsa_queue_load_write_index_relaxed(*const abi::Queue) -> u64;
    hsa_queue_cas_write_index_relaxed(*const abi::Queue, u64, u64) -> u64;
    hsa_signal_create(i64, u32, *const Handle, *mut Handle) -> Status;
    hsa_signal_destroy(Handle) -> Status;
    hsa_signal_load_scacquire(Handle) -> i64;
    hsa_signal_store_screlease(Handle, i64);
    hsa_signal_wait_scacquire(Handle, u32, i64, u64, u32) -> i64;
});

functions!(Sampling {
    hsa_ven_amd_pcs_iterate_configuration(
        Handle, Visit<*const abi::SamplingConfiguration>, *mut c_void
    ) -> Status;
    hsa_ven_amd_pcs_create(
        Handle, u32, u32, usize, usize, usize, SamplesReady, *mut c_void, *mut Handle
    ) -> Status;
    hsa_ven_amd_pcs_create_from_id(
        u32, Handle, u32, u32, usize, usize, usize, SamplesReady, *mut c_void, *mut Handle
    ) -> Status;
    hsa_ven_amd_pcs_destroy(Handle) -> Status;
    hsa_ven_amd_pcs_start(Handle) -> Status;
    hsa_ven_amd_pcs_stop(Handle) -> Status;
    hsa_ven_amd_pcs_flush(Handle) -> Status;
});

/// Calls a function of one of the runtime's tables, and makes its status a `Result`.
macro_rules! call {
    ($runtime:expr, $table:expr => $function:ident($($argument:expr),* $(,)?)) => {
        $runtime.check(stringify!($function), ($table.$function)($($argument),*))
    };
    ($runtime:expr, $($call:tt)*) => {
        call!($runtime, $runtime.core => $($call)*)
    };
}
pub(super) use call;

pub struct Runtime {
    pub core: Core,
    sampling: Result<Sampling, &'static str>,
}

impl Runtime {
    /// A failure is not remembered, so a later call tries again.
    pub fn get() -> Result<&'static Self> {
        static STARTED: Mutex<Option<&'static Runtime>> = Mutex::new(None);
        let mut started = STARTED.lock().unwrap_or_else(PoisonError::into_inner);
        match *started {
            Some(runtime) => Ok(runtime),
            None => Ok(*started.insert(Box::leak(Box::new(Self::start()?)))),
        }
    }

    fn start() -> Result<Self> {
        let library = Box::leak(Box::new(open()?));
        let core = Core::find(library)
            .map_err(|name| Error::Unavailable(format!("{LIBRARY} lacks {name}; update ROCm")))?;
        let runtime = Self { core, sampling: Sampling::find(library) };
        // SAFETY: it may be called at any time, and counts its callers.
        match unsafe { call!(runtime, hsa_init()) } {
            Err(Error::Call { status: abi::OUT_OF_RESOURCES, .. }) => Err(no_gpu()),
            result => result.map(|()| runtime),
        }
    }

    pub fn sampling(&self) -> Result<&Sampling> {
        self.sampling.as_ref().map_err(|name| {
            Error::Unavailable(format!("{LIBRARY} lacks {name}; PC sampling needs a newer ROCm"))
        })
    }

    pub fn check(&self, function: &'static str, status: Status) -> Result<()> {
        if status == abi::SUCCESS {
            return Ok(());
        }
        // SAFETY: it stores a static string, or nothing.
        let message = unsafe { text_from(|text| (self.core.hsa_status_string)(status, text)) };
        Err(Error::Call { function, status, message })
    }

    /// # Safety
    /// `T` is the front of version 1 of the extension's table, and consists of pointers.
    pub unsafe fn extension<T>(&self, extension: u16) -> Result<T> {
        let mut table = MaybeUninit::<T>::zeroed();
        let (size, address) = (size_of::<T>(), table.as_mut_ptr());
        // SAFETY: the table has room for `size` bytes, all of which are initialised.
        let pointers = unsafe {
            call!(self, hsa_system_get_major_extension_table(extension, 1, size, address.cast()))?;
            std::slice::from_raw_parts(address.cast::<usize>(), size / size_of::<usize>())
        };
        if pointers.contains(&0) {
            let message = format!("HSA extension {extension:#x} lacks functions; update ROCm");
            return Err(Error::Unavailable(message));
        }
        // SAFETY: no pointer is null.
        Ok(unsafe { table.assume_init() })
    }

    /// # Safety
    /// `object` is of the kind that `get` takes, and `T` is the attribute's type.
    pub unsafe fn info<T>(&self, get: GetInfo, object: Handle, attribute: u32) -> Result<T> {
        let mut value = MaybeUninit::<T>::zeroed();
        // SAFETY: the caller's promise.
        unsafe {
            self.check("get_info", get(object, attribute, value.as_mut_ptr().cast()))?;
            Ok(value.assume_init())
        }
    }
}

pub fn no_gpu() -> Error {
    Error::Unavailable("ROCr finds no AMD GPU that it may use; `sqtt doctor` tells why".into())
}

/// The program's own ROCr if it has one, since a second copy would know none of its queues.
fn open() -> Result<Library> {
    let program = Library::this();
    if Core::find(&program).is_ok() {
        return Ok(program);
    }
    let roots = env::var_os("ROCM_PATH").map(PathBuf::from).into_iter().chain(["/opt/rocm".into()]);
    let paths = [LIBRARY.into()].into_iter().chain(roots.map(|r| r.join("lib").join(LIBRARY)));
    let mut reasons = Vec::new();
    for path in paths {
        // SAFETY: ROCr's initialisers have no preconditions.
        match unsafe { Library::new(Path::as_os_str(&path)) } {
            Ok(library) => return Ok(library),
            Err(error) => {
                reasons.push(std::error::Error::source(&error).unwrap_or(&error).to_string())
            }
        }
    }
    let reasons = reasons.join("; ");
    Err(Error::Unavailable(format!("cannot load ROCr: install ROCm, or set ROCM_PATH ({reasons})")))
}

/// # Safety
/// `get` stores nothing, or a string that stays valid until this returns.
pub unsafe fn text_from(get: impl FnOnce(*mut *const c_char) -> Status) -> String {
    let mut text = ptr::null();
    if get(&mut text) != abi::SUCCESS || text.is_null() {
        return "no reason is given".into();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().trim().to_owned()
}

/// Hands `iterate` a callback and its data, which together call `each` for every item.
///
/// # Safety
/// `iterate` calls the callback only with that data, and only until it returns.
pub unsafe fn for_each<T, F: FnMut(T)>(
    iterate: impl FnOnce(Visit<T>, *mut c_void) -> Result<()>,
    mut each: F,
) -> Result<()> {
    unsafe extern "C" fn visit<T, F: FnMut(T)>(item: T, each: *mut c_void) -> Status {
        // SAFETY: `each` is the closure below, which nothing else is using.
        unsafe { (*each.cast::<F>())(item) };
        abi::SUCCESS
    }
    iterate(visit::<T, F>, (&raw mut each).cast())
}
