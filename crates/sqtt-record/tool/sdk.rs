//! The SDK's functions, looked up in the copy that has loaded the tool.

use std::ffi::{CStr, c_char, c_int, c_void};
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
            pub fn find() -> Result<Self, Failure> {
                // SAFETY: the types are those of the SDK's headers.
                unsafe {
                    Ok(Self {
                        get_status_string: function("get_status_string")?,
                        $($name: function(stringify!($name))?,)*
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

/// Never loads a library: a second copy of the SDK would know nothing of this process.
///
/// # Safety
///
/// `F` must be the type of a pointer to that function.
unsafe fn function<F: Copy>(name: &str) -> Result<F, Failure> {
    const RTLD_DEFAULT: *mut c_void = ptr::null_mut();
    const RTLD_LAZY_NOLOAD: c_int = 0x5;
    const LIBRARIES: [&CStr; 2] = [c"librocprofiler-sdk.so.1", c"librocprofiler-sdk.so"];
    unsafe extern "C" {
        fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
        fn dlsym(library: *mut c_void, name: *const u8) -> *mut c_void;
    }

    let symbol = format!("rocprofiler_{name}\0");
    // SAFETY: both functions are given C strings, and handles that are valid.
    unsafe {
        let loaded = LIBRARIES.iter().map(|library| dlopen(library.as_ptr(), RTLD_LAZY_NOLOAD));
        let libraries = [RTLD_DEFAULT].into_iter().chain(loaded.filter(|handle| !handle.is_null()));
        let mut addresses = libraries.map(|library| dlsym(library, symbol.as_ptr()));
        let address = addresses.find(|address| !address.is_null());
        let missing = || crate::problem(format!("rocprofiler-sdk has no rocprofiler_{name}"));
        address.map(|address| mem::transmute_copy(&address)).ok_or_else(missing)
    }
}
