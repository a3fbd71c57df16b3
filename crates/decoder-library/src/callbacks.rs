//! The caller's three callbacks, behind safe methods.

use std::ffi::c_void;
use std::ptr;

use crate::abi::{DataCallback, GFXIP, IsaCallback, Pc, Record, RecordCallback, Status, status};
use crate::filter::{Delivery, Filter};

/// No instruction's text is longer. The bound is for callbacks that ask for nonsense.
const LONGEST_TEXT: usize = 1 << 16;

/// A function of the caller's, and the pointer that the caller wants it given.
#[derive(Clone, Copy)]
pub(crate) struct Callback<F> {
    function: F,
    user: *mut c_void,
}

// SAFETY: a handle only stores the pointer. The callback runs on the thread that asked for a parse,
// so the caller decides which threads see the pointer.
unsafe impl<F: Send> Send for Callback<F> {}

impl<F> Callback<F> {
    /// # Safety
    ///
    /// `function` must behave as the header describes when it is given `user`.
    pub unsafe fn new(function: Option<F>, user: *mut c_void) -> Option<Self> {
        Some(Self { function: function?, user })
    }
}

impl Callback<DataCallback> {
    /// Fetches the next buffer and calls `work` on it, unless there is none left.
    pub fn with_next_buffer<T>(&self, work: impl FnOnce(&[u8]) -> T) -> Option<T> {
        let (mut start, mut length) = (ptr::null_mut(), 0);
        // SAFETY: see `new`. Both pointers are to live locals.
        let remaining = unsafe { (self.function)(&raw mut start, &raw mut length, self.user) };
        if remaining == 0 || start.is_null() {
            return None;
        }
        // SAFETY: see `new`. The buffer is valid until the next fetch, and `work` cannot keep it.
        Some(work(unsafe { std::slice::from_raw_parts(start, length as usize) }))
    }
}

impl Callback<IsaCallback> {
    /// The text and size of the instruction at `pc`, if the caller knows it.
    pub fn instruction(&self, pc: Pc) -> Option<(String, u64)> {
        let mut text = vec![0_u8; 256];
        loop {
            let (mut size, mut length) = (0, text.len() as u64);
            let start = text.as_mut_ptr().cast();
            // SAFETY: see `new`. `length` is the room that `text` has.
            match unsafe { (self.function)(start, &raw mut size, &raw mut length, pc, self.user) } {
                status::SUCCESS => {
                    text.truncate(length as usize);
                    // A Python callback that raises an exception leaves no text, and may return 0.
                    let text = text.split(|&byte| byte == 0).next().filter(|t| !t.is_empty())?;
                    return Some((String::from_utf8_lossy(text).into_owned(), size));
                }
                status::OUT_OF_RESOURCES if text.len() < LONGEST_TEXT => {
                    text.resize((length as usize).max(2 * text.len()).min(LONGEST_TEXT), 0);
                }
                _ => return None,
            }
        }
    }
}

/// The record callback, which gets only what its filter lets through.
pub(crate) struct Receiver {
    pub callback: Callback<RecordCallback>,
    pub filter: Filter,
}

impl Receiver {
    pub fn deliver_gfxip(&self, gfxip: u8) -> Result<(), Status> {
        match self.filter.delivery(GFXIP) {
            Delivery::Never => Ok(()),
            _ => self.call(GFXIP, ptr::without_provenance_mut(gfxip.into()), 0),
        }
    }

    /// An empty list is not delivered.
    pub fn deliver<R: Record>(&self, records: &mut [R]) -> Result<(), Status> {
        let at_once = match self.filter.delivery(R::TYPE) {
            Delivery::Never => return Ok(()),
            Delivery::Usual => usize::MAX,
            Delivery::Immediate => 1,
        };
        let mut lists = records.chunks_mut(at_once);
        lists.try_for_each(|list| self.call(R::TYPE, list.as_mut_ptr().cast(), list.len() as u64))
    }

    fn call(&self, record_type: u32, records: *mut c_void, count: u64) -> Result<(), Status> {
        let Callback { function, user } = self.callback;
        // SAFETY: see `Callback::new`. The records match their type and outlive the call.
        match unsafe { function(record_type, records, count, user) } {
            status::SUCCESS => Ok(()),
            refusal => Err(refusal),
        }
    }
}
