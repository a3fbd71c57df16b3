//! Arrow's C data and C stream interfaces, for the four types that the tables have.
//!
//! The columns already have Arrow's layout, so nothing is copied. A reader takes a structure by
//! copying it and clearing `release` in the original, and may so take any child by itself.

#![allow(unsafe_code)] // It is a foreign interface throughout.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{null, null_mut};

use sqtt::tables::{Column, Field, Kind, Rows, Values};

use crate::stream::TableStream;

const NULLABLE: i64 = 2;
const EIO: c_int = 5;

/// Gives a structure its `release` callback, which frees `private_data`, and calls that on drop.
macro_rules! owning {
    ($($structure:ty),*) => {$(
        impl $structure {
            unsafe extern "C" fn release(this: *mut Self) {
                // SAFETY: the interface passes a live structure of ours, and only once.
                unsafe {
                    drop(Box::from_raw((*this).private_data));
                    (*this).release = None;
                }
            }
        }

        impl Drop for $structure {
            fn drop(&mut self) {
                if let Some(release) = self.release {
                    // SAFETY: nobody has taken or released it.
                    unsafe { release(self) }
                }
            }
        }

        // SAFETY: its pointers lead only into `private_data`, which is `Send`, or to constants.
        unsafe impl Send for $structure {}
    )*};
}

owning!(Schema, Array, Stream);

/// Structures, and the list of their addresses that their parent points to.
struct Children<T> {
    _owned: Vec<T>,
    addresses: Vec<*mut T>,
}

impl<T> Children<T> {
    fn new(mut owned: Vec<T>) -> Self {
        let addresses = (0..owned.len()).map(|at| owned.as_mut_ptr().wrapping_add(at)).collect();
        Self { _owned: owned, addresses }
    }
}

/// `ArrowSchema`.
#[repr(C)]
pub struct Schema {
    format: *const c_char,
    name: *const c_char,
    metadata: *const c_char,
    flags: i64,
    n_children: i64,
    children: *mut *mut Self,
    dictionary: *mut Self,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut (CString, Children<Self>),
}

impl Schema {
    pub fn of(fields: &[Field]) -> Self {
        let child = |field: &Field| {
            let format = match field.kind {
                Kind::Bool => c"b",
                Kind::Int32 => c"i",
                Kind::Int64 => c"l",
                Kind::Text => c"u",
            };
            Self::new(format, field.name, if field.nullable { NULLABLE } else { 0 }, Vec::new())
        };
        Self::new(c"+s", "", 0, fields.iter().map(child).collect())
    }

    fn new(format: &'static CStr, name: &str, flags: i64, children: Vec<Self>) -> Self {
        let mut owned = Box::new((c_text(name), Children::new(children)));
        Self {
            format: format.as_ptr(),
            name: owned.0.as_ptr(),
            metadata: null(),
            flags,
            n_children: owned.1.addresses.len() as i64,
            children: owned.1.addresses.as_mut_ptr(),
            dictionary: null_mut(),
            release: Some(Self::release),
            private_data: Box::into_raw(owned),
        }
    }
}

/// `ArrowArray`.
#[repr(C)]
struct Array {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *mut *const c_void,
    children: *mut *mut Self,
    dictionary: *mut Self,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut (Option<Column>, Vec<*const c_void>, Children<Self>),
}

impl Array {
    fn of(rows: &Rows) -> Self {
        let child = |column: &Column| Self::new(rows.len(), Some(column.clone()), Vec::new());
        Self::new(rows.len(), None, rows.columns().iter().map(child).collect())
    }

    fn new(length: usize, column: Option<Column>, children: Vec<Self>) -> Self {
        let validity = column.as_ref().and_then(Column::validity);
        let mut buffers: Vec<*const c_void> = vec![validity.map_or(null(), address)];
        match column.as_ref().map(Column::values) {
            None => {}
            Some(Values::Bool(bits)) => buffers.push(address(bits)),
            Some(Values::Int32(numbers)) => buffers.push(address(numbers)),
            Some(Values::Int64(numbers)) => buffers.push(address(numbers)),
            Some(Values::Text { offsets, bytes }) => {
                buffers.extend([address(offsets), address(bytes)])
            }
        }
        let mut owned = Box::new((column, buffers, Children::new(children)));
        Self {
            length: length as i64,
            null_count: owned.0.as_ref().map_or(0, Column::null_count) as i64,
            offset: 0,
            n_buffers: owned.1.len() as i64,
            n_children: owned.2.addresses.len() as i64,
            buffers: owned.1.as_mut_ptr(),
            children: owned.2.addresses.as_mut_ptr(),
            dictionary: null_mut(),
            release: Some(Self::release),
            private_data: Box::into_raw(owned),
        }
    }
}

fn address<T>(values: &[T]) -> *const c_void {
    values.as_ptr().cast()
}

fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

/// `ArrowArrayStream`.
#[repr(C)]
pub struct Stream {
    get_schema: unsafe extern "C" fn(*mut Self, *mut Schema) -> c_int,
    get_next: unsafe extern "C" fn(*mut Self, *mut Array) -> c_int,
    get_last_error: unsafe extern "C" fn(*mut Self) -> *const c_char,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    /// With its error. That stays, so that a reader that asks again sees no end of the rows.
    private_data: *mut (TableStream, Option<CString>),
}

impl Stream {
    pub fn new(rows: TableStream) -> Self {
        Self {
            get_schema: Self::get_schema,
            get_next: Self::get_next,
            get_last_error: Self::get_last_error,
            release: Some(Self::release),
            private_data: Box::into_raw(Box::new((rows, None))),
        }
    }

    unsafe extern "C" fn get_schema(this: *mut Self, out: *mut Schema) -> c_int {
        // SAFETY: the interface passes a live stream, and room for the result.
        unsafe { out.write(Schema::of(&(*(*this).private_data).0.fields)) };
        0
    }

    unsafe extern "C" fn get_next(this: *mut Self, out: *mut Array) -> c_int {
        // SAFETY: the interface passes a live stream, from one thread at a time.
        let (rows, error) = unsafe { &mut *(*this).private_data };
        if error.is_some() {
            return EIO;
        }
        // Taking the GIL panics while the interpreter ends.
        let next = catch_unwind(AssertUnwindSafe(|| rows.next()));
        match next.unwrap_or_else(|_| Err("the stream has failed".into())) {
            // SAFETY: the interface passes room for the result.
            Ok(Some(rows)) => unsafe { out.write(Array::of(&rows)) },
            // SAFETY: as above. All zeros are a released array, which marks the end.
            Ok(None) => unsafe { out.write_bytes(0, 1) },
            Err(message) => *error = Some(c_text(&message)),
        }
        if error.is_some() { EIO } else { 0 }
    }

    unsafe extern "C" fn get_last_error(this: *mut Self) -> *const c_char {
        // SAFETY: the interface passes a live stream.
        unsafe { &(*(*this).private_data).1 }.as_deref().map_or(null(), CStr::as_ptr)
    }
}
