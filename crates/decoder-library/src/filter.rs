//! Which kinds of record a handle delivers, and when.

use crate::abi::{self, MARKER, Record, RecordFilter, RecordRequest, Status, status};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Delivery {
    Never,
    #[default]
    Usual,
    /// Singly, and without waiting for the end of the buffer.
    Immediate,
}

/// By record type. The default delivers everything.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Filter([Delivery; MARKER as usize + 1]);

const MAY_BE_IMMEDIATE: [u32; 4] =
    [abi::Occupancy::TYPE, abi::ShaderData::TYPE, abi::Realtime::TYPE, MARKER];

impl Filter {
    pub fn delivery(&self, record_type: u32) -> Delivery {
        self.0[record_type as usize]
    }

    /// # Safety
    ///
    /// `given` must be null, or a filter whose sizes and count are no larger than its memory.
    pub unsafe fn read(given: *const RecordFilter) -> Result<Self, Status> {
        if given.is_null() {
            return Ok(Self::default());
        }
        // SAFETY: our caller vouches for it.
        let RecordFilter { mut requests, count, .. } = unsafe { read_sized(given) }?;
        let mut filter = Self([Delivery::Never; MARKER as usize + 1]);
        // A count that is too large ends at a duplicate, since there are few types.
        for _ in 0..count {
            // SAFETY: likewise.
            let RecordRequest { size, record_type, flags } = unsafe { read_sized(requests) }?;
            let unrequested = filter.0.get_mut(record_type as usize);
            let unrequested = unrequested.filter(|delivery| **delivery == Delivery::Never);
            *unrequested.ok_or(status::INVALID_ARGUMENT)? = match flags {
                0 => Delivery::Usual,
                RecordRequest::IMMEDIATE if MAY_BE_IMMEDIATE.contains(&record_type) => {
                    Delivery::Immediate
                }
                _ => return Err(status::INVALID_ARGUMENT),
            };
            requests = requests.wrapping_byte_add(size as usize);
        }
        // AMD's revisions of this record have different layouts, and nothing says which is meant.
        match filter.delivery(MARKER) {
            Delivery::Never => Ok(filter),
            _ => Err(status::NOT_IMPLEMENTED),
        }
    }
}

/// Reads a structure that begins with its own size, and may have grown in a later release.
///
/// # Safety
///
/// `start` must be null, or have as many bytes as its first word says.
unsafe fn read_sized<T>(start: *const T) -> Result<T, Status> {
    let sizes = size_of::<T>() as u64..=isize::MAX as u64;
    // SAFETY: the size is read first, and the rest only if the size covers it.
    unsafe {
        match !start.is_null() && sizes.contains(&start.cast::<u64>().read_unaligned()) {
            true => Ok(start.read_unaligned()),
            false => Err(status::INVALID_ARGUMENT),
        }
    }
}
