//! The SDK's functions, looked up in the copy that has loaded the tool.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{mem, ptr};

use crate::abi::{self, CounterInfo, CounterRecord, CountingData, RecordHeader};
use crate::abi::{Status, TracingRecord};
use crate::protocol::Event;
use crate::records::{Correlation, Handle};
use crate::settings::{Parameter, SamplingChoice};

/// The event that reports what went wrong.
pub type Failure = Box<Event<'static>>;

type User = *mut c_void;
/// The callback of a query: a key, a list, its length, and the caller's pointer.
pub type ListCallback<Key, Item> = unsafe extern "C" fn(Key, *const Item, usize, User) -> Status;
type ChoicesCallback = unsafe extern "C" fn(*const SamplingChoice, usize, User) -> Status;
type TracingCallback = unsafe extern "C" fn(TracingRecord, *mut u64, User);
type TraceDecision =
    unsafe extern "C" fn(Handle, Handle, Correlation, u64, u64, User, *mut u64) -> u32;
/// Its arguments depend on the SDK's version.
type DataCallback = unsafe extern "C" fn();
type CountingDecision = unsafe extern "C" fn(CountingData, *mut Handle, *mut u64, User);
type CountsCallback = unsafe extern "C" fn(CountingData, *const CounterRecord, usize, u64, User);
type BufferCallback =
    unsafe extern "C" fn(Handle, Handle, *const *const RecordHeader, usize, User, u64);

/// Declares each function without its prefix `rocprofiler_`. A method of the same name calls it
/// and checks its status. Callers pass lists with their own lengths.
macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {
        pub struct Sdk {
            get_status_string: unsafe extern "C" fn(Status) -> *const c_char,
            $($name: unsafe extern "C" fn($($type),*) -> Status,)*
        }

        impl Sdk {
            pub fn find(library: &Path) -> Result<Self, Failure> {
                // SAFETY: the types are those of the SDK's headers.
                unsafe {
                    Ok(Self {
                        get_status_string: function(library, "get_status_string")?,
                        $($name: function(library, stringify!($name))?,)*
                    })
                }
            }

            $(#[allow(clippy::too_many_arguments)] // They are the SDK's.
            pub fn $name(&self, $($argument: $type),*) -> Result<(), Failure> {
                // SAFETY: the SDK takes these arguments, and keeps only the callbacks.
                self.check(stringify!($name), unsafe { (self.$name)($($argument),*) })
            })*
        }
    };
}

functions! {
    query_available_agents(version: u32, list: ListCallback<u32, *const c_void>, size: usize, user: User);
    create_context(context: &mut Handle);
    context_is_valid(context: Handle, is_valid: &mut c_int);
    start_context(context: Handle);
    stop_context(context: Handle);
    configure_callback_tracing_service(
        context: Handle, kind: u32, operations: Option<&u32>, count: usize,
        callback: TracingCallback, user: usize
    );
    configure_dispatch_thread_trace_service(
        context: Handle, agent: Handle, parameters: *mut Parameter, count: usize,
        decide: TraceDecision, data: DataCallback, user: u64
    );
    configure_device_thread_trace_service(
        context: Handle, agent: Handle, parameters: *mut Parameter, count: usize,
        data: DataCallback, user: u64
    );
    iterate_agent_supported_counters(agent: Handle, list: ListCallback<Handle, Handle>, user: User);
    query_counter_info(counter: Handle, version: u32, info: &mut CounterInfo);
    create_counter_config(agent: Handle, counters: *mut Handle, count: usize, config: &mut Handle);
    configure_callback_dispatch_counting_service(
        context: Handle, decide: CountingDecision, decide_user: usize,
        counts: CountsCallback, counts_user: usize
    );
    query_record_counter_id(instance: u64, counter: &mut Handle);
    query_pc_sampling_agent_configurations(agent: Handle, list: ChoicesCallback, user: User);
    create_buffer(
        context: Handle, size: usize, watermark: usize, policy: u32,
        callback: BufferCallback, user: usize, buffer: &mut Handle
    );
    configure_pc_sampling_service(
        context: Handle, agent: Handle, method: u32, unit: u32, interval: u64,
        buffer: Handle, flags: c_int
    );
    flush_buffer(buffer: Handle);
}

impl Sdk {
    fn check(&self, name: &str, status: Status) -> Result<(), Failure> {
        if status == abi::STATUS_SUCCESS {
            return Ok(());
        }
        // SAFETY: the SDK returns a static string, or null for a status that it does not know.
        let reason = unsafe { abi::text((self.get_status_string)(status)) };
        Err(Box::new(Event::Failed { call: format!("rocprofiler_{name}"), status, reason }))
    }
}

unsafe extern "C" {
    /// The first of the four words is the library's path.
    fn dladdr(address: *const c_void, found: &mut [*const c_char; 4]) -> c_int;
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
}

/// The library that holds `address`, as it was loaded. It is empty if there is none.
pub fn library_of(address: *const c_void) -> PathBuf {
    let mut found = [ptr::null(); 4];
    // SAFETY: it takes any address, and on success gives a C string.
    let path = unsafe { (dladdr(address, &mut found) != 0).then(|| CStr::from_ptr(found[0])) };
    OsStr::from_bytes(path.unwrap_or_default().to_bytes()).into()
}

/// Never loads a library: a second copy of the SDK would know nothing of this process.
///
/// # Safety
///
/// `F` must be the type of a pointer to that function.
unsafe fn function<F: Copy>(library: &Path, name: &str) -> Result<F, Failure> {
    const RTLD_LAZY_NOLOAD: c_int = 0x5;
    let library = CString::new(library.as_os_str().as_bytes()).unwrap_or_default();
    let symbol = format!("rocprofiler_{name}\0");
    // SAFETY: both functions are given C strings. A null handle stands for all global symbols.
    unsafe {
        let address = dlsym(dlopen(library.as_ptr(), RTLD_LAZY_NOLOAD), symbol.as_ptr().cast());
        let missing = || crate::problem(format!("rocprofiler-sdk has no rocprofiler_{name}"));
        (!address.is_null()).then(|| mem::transmute_copy(&address)).ok_or_else(missing)
    }
}
