//! The library that rocprofiler-register is told to load in place of rocprofiler-sdk.
//!
//! By itself, rocprofiler-register looks only for `librocprofiler-sdk.so`, which many
//! installations lack, and then aborts the program. Naming an SDK to it is no cure, since a script
//! can lead to another ROCm than the one that `sqtt record` sees. So the choice is made here, in
//! the process. This is apart from the tool library because its symbols become global, and
//! PyTorch has a `rocprofiler_configure` of its own.

#![cfg(can_record)]
#![allow(unsafe_code)] // It is a foreign interface throughout.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};
use std::{env, mem, ptr};

const NAMES: [&str; 2] = ["librocprofiler-sdk.so.1", "librocprofiler-sdk.so"];
/// `launch.rs` sets it to the SDK that `sqtt record` found.
const FALLBACK_VARIABLE: &str = "SQTT_RECORD_SDK";
const RTLD_LAZY: c_int = 0x1;
const RTLD_NOLOAD: c_int = 0x4;
const RTLD_GLOBAL: c_int = 0x100;

type SetApiTable = unsafe extern "C" fn(*const c_char, u64, u64, *mut c_void, u64) -> c_int;

/// The front of `dl_phdr_info`.
#[repr(C)]
struct Loaded {
    _base: usize,
    path: *const c_char,
}

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dl_iterate_phdr(
        visit: unsafe extern "C" fn(&Loaded, usize, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
}

/// Passes a runtime's table of functions on to the SDK. Without one, the runtime goes on as it is.
///
/// # Safety
///
/// The arguments must be what the SDK's function of this name takes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rocprofiler_set_api_table(
    name: *const c_char,
    version: u64,
    instance: u64,
    tables: *mut c_void,
    count: u64,
) -> c_int {
    // No lock, since loading a library can lead back here.
    static FOUND: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    if FOUND.load(SeqCst).is_null() {
        let Some(function) = find() else { return 0 };
        FOUND.store(function, SeqCst);
    }
    // SAFETY: it is the SDK's function, and the caller answers for the arguments.
    unsafe {
        let function = mem::transmute::<*mut c_void, SetApiTable>(FOUND.load(SeqCst));
        function(name, version, instance, tables, count)
    }
}

/// In an SDK that is loaded, or else in the one that belongs to the runtime, or else in any.
fn find() -> Option<*mut c_void> {
    let libraries = loaded_libraries();
    let named = |start: &'static str| {
        let fits = move |name: &OsStr| name.as_bytes().starts_with(start.as_bytes());
        libraries.iter().filter(move |path| path.file_name().is_some_and(fits))
    };
    let runtimes = named("librocprofiler-register.so");
    let beside = runtimes.flat_map(|register| NAMES.map(|name| register.with_file_name(name)));
    let fallback = env::var_os(FALLBACK_VARIABLE).map(PathBuf::from);
    let mut others = beside.chain(fallback).chain(NAMES.map(PathBuf::from));
    let in_loaded = named(NAMES[1]).find_map(|sdk| function_in(sdk, RTLD_NOLOAD));
    in_loaded.or_else(|| others.find_map(|sdk| function_in(&sdk, RTLD_GLOBAL)))
}

fn function_in(sdk: &Path, flags: c_int) -> Option<*mut c_void> {
    let sdk = CString::new(sdk.as_os_str().as_bytes()).ok()?;
    let unless_null = |pointer: *mut c_void| (!pointer.is_null()).then_some(pointer);
    // SAFETY: both functions are given C strings, and the handle is valid.
    unsafe {
        let library = unless_null(dlopen(sdk.as_ptr(), flags | RTLD_LAZY))?;
        unless_null(dlsym(library, c"rocprofiler_set_api_table".as_ptr()))
    }
}

fn loaded_libraries() -> Vec<PathBuf> {
    unsafe extern "C" fn add(library: &Loaded, _size: usize, paths: *mut c_void) -> c_int {
        // SAFETY: the loader names each library, if only emptily, and passes on the list below.
        let (path, paths) =
            unsafe { (CStr::from_ptr(library.path), &mut *paths.cast::<Vec<PathBuf>>()) };
        paths.push(OsStr::from_bytes(path.to_bytes()).into());
        0
    }
    let mut paths = Vec::<PathBuf>::new();
    // SAFETY: the loader passes `paths` on to `add`, and keeps neither.
    unsafe { dl_iterate_phdr(add, (&raw mut paths).cast()) };
    paths
}
