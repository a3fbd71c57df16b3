//! The caller's three callbacks, behind safe methods.

use std::ffi::c_void;
use std::ptr;

use crate::abi::{DataCallback, GFXIP, IsaCallback, Pc, Record, RecordCallback, Status, status};

/// No instruction's text is longer. The bound is for callbacks that ask for nonsense.
const LONGEST_TEXT: usize = 1 << 16;

/// The raw pointer keeps this on one thread, as callers written in Python need.
pub(crate) struct Client {
    data: DataCallback,
    records: RecordCallback,
    isa: Option<IsaCallback>,
    user: *mut c_void,
}

impl Client {
    /// # Safety
    ///
    /// The callbacks must behave as the header describes when they are given `user`.
    pub unsafe fn new(
        data: DataCallback,
        records: RecordCallback,
        isa: Option<IsaCallback>,
        user: *mut c_void,
    ) -> Self {
        Self { data, records, isa, user }
    }

    /// Fetches the next buffer and calls `work` on it, unless there is none left.
    pub fn with_next_buffer<T>(&self, work: impl FnOnce(&[u8]) -> T) -> Option<T> {
        let (mut start, mut length) = (ptr::null_mut(), 0);
        // SAFETY: see `new`. Both pointers are to live locals.
        let remaining = unsafe { (self.data)(&raw mut start, &raw mut length, self.user) };
        if remaining == 0 || start.is_null() {
            return None;
        }
        // SAFETY: see `new`. The buffer is valid until the next fetch, and `work` cannot keep it.
        Some(work(unsafe { std::slice::from_raw_parts(start, length as usize) }))
    }

    /// The text and size of the instruction at `pc`, if the caller knows it.
    pub fn instruction(&self, pc: Pc) -> Option<(String, u64)> {
        let mut text = vec![0_u8; 256];
        loop {
            let (mut size, mut length) = (0, text.len() as u64);
            let start = text.as_mut_ptr().cast();
            // SAFETY: see `new`. `length` is the room that `text` has.
            match unsafe { (self.isa?)(start, &raw mut size, &raw mut length, pc, self.user) } {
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

    pub fn deliver_gfxip(&self, gfxip: u8) -> Result<(), Status> {
        self.call(GFXIP, ptr::without_provenance_mut(gfxip.into()), 0)
    }

    /// An empty list is not delivered.
    pub fn deliver<R: Record>(&self, records: &mut [R]) -> Result<(), Status> {
        match records.len() {
            0 => Ok(()),
            count => self.call(R::TYPE, records.as_mut_ptr().cast(), count as u64),
        }
    }

    fn call(&self, record_type: u32, records: *mut c_void, count: u64) -> Result<(), Status> {
        // SAFETY: see `new`. The records match their type and outlive the call.
        match unsafe { (self.records)(record_type, records, count, self.user) } {
            status::SUCCESS => Ok(()),
            refusal => Err(refusal),
        }
    }
}
