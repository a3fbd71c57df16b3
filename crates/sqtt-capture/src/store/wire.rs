//! Values as bytes: between the tool library and `sqtt record`, and in the spool of samples.
//!
//! The tool can use no crate. Both ends are of one build, and nothing in this form is kept, so
//! it has no version.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

/// A value that can be sent.
pub trait Wire: Sized {
    fn put(&self, out: &mut impl Write) -> io::Result<()>;

    fn take(input: &mut impl Read) -> io::Result<Self>;
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Wire for $number {
            fn put(&self, out: &mut impl Write) -> io::Result<()> {
                out.write_all(&self.to_le_bytes())
            }

            fn take(input: &mut impl Read) -> io::Result<Self> {
                let mut bytes = [0; size_of::<Self>()];
                input.read_exact(&mut bytes).map(|()| Self::from_le_bytes(bytes))
            }
        }
    )*};
}
numbers!(u8 u32 u64 usize i64 f64);

impl Wire for bool {
    fn put(&self, out: &mut impl Write) -> io::Result<()> {
        u8::from(*self).put(out)
    }

    fn take(input: &mut impl Read) -> io::Result<Self> {
        Ok(u8::take(input)? != 0)
    }
}

/// Bulk data, which is sent from where it lies.
impl Wire for Cow<'_, [u8]> {
    fn put(&self, out: &mut impl Write) -> io::Result<()> {
        self.len().put(out)?;
        out.write_all(self)
    }

    fn take(input: &mut impl Read) -> io::Result<Self> {
        let (length, mut bytes) = (usize::take(input)?, Vec::new());
        bytes.try_reserve_exact(length)?;
        match input.take(length as u64).read_to_end(&mut bytes)? == length {
            true => Ok(bytes.into()),
            false => Err(ErrorKind::UnexpectedEof.into()),
        }
    }
}

impl Wire for String {
    fn put(&self, out: &mut impl Write) -> io::Result<()> {
        Cow::from(self.as_bytes()).put(out)
    }

    fn take(input: &mut impl Read) -> io::Result<Self> {
        Ok(String::from_utf8_lossy(&Cow::<[u8]>::take(input)?).into_owned())
    }
}

impl Wire for PathBuf {
    fn put(&self, out: &mut impl Write) -> io::Result<()> {
        Cow::from(self.as_os_str().as_bytes()).put(out)
    }

    fn take(input: &mut impl Read) -> io::Result<Self> {
        Ok(OsString::from_vec(Cow::<[u8]>::take(input)?.into_owned()).into())
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut impl Write) -> io::Result<()> {
        self.len().put(out)?;
        self.iter().try_for_each(|item| item.put(out))
    }

    fn take(input: &mut impl Read) -> io::Result<Self> {
        (0..usize::take(input)?).map(|_| T::take(input)).collect()
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut impl Write) -> io::Result<()> {
        self.is_some().put(out)?;
        self.iter().try_for_each(|value| value.put(out))
    }

    fn take(input: &mut impl Read) -> io::Result<Self> {
        bool::take(input)?.then(|| T::take(input)).transpose()
    }
}

/// Declares structs, or an enum, that are sent field by field.
#[doc(hidden)]
#[macro_export]
macro_rules! derive_wire {
    ($(
        $(#[$meta:meta])*
        pub struct $name:ident { $($(#[$field_meta:meta])* pub $field:ident: $type:ty,)* }
    )*) => {$(
        $(#[$meta])*
        pub struct $name { $($(#[$field_meta])* pub $field: $type,)* }

        impl Wire for $name {
            fn put(&self, out: &mut impl std::io::Write) -> std::io::Result<()> {
                $(self.$field.put(out)?;)*
                Ok(())
            }

            fn take(input: &mut impl std::io::Read) -> std::io::Result<Self> {
                Ok(Self { $($field: Wire::take(input)?,)* })
            }
        }
    )*};
    (
        $(#[$meta:meta])*
        pub enum $name:ident<$life:lifetime> {
            $($(#[$variant_meta:meta])* $variant:ident $({ $($field:ident: $type:ty),* })?,)*
        }
    ) => {
        $(#[$meta])*
        pub enum $name<$life> { $($(#[$variant_meta])* $variant $({ $($field: $type),* })?,)* }

        impl Wire for $name<'_> {
            fn put(&self, out: &mut impl std::io::Write) -> std::io::Result<()> {
                enum Tag { $($variant,)* }
                match self {
                    $(Self::$variant $({ $($field),* })? => {
                        (Tag::$variant as u8).put(out)?;
                        $($($field.put(out)?;)*)?
                    })*
                }
                Ok(())
            }

            fn take(input: &mut impl std::io::Read) -> std::io::Result<Self> {
                enum Tag { $($variant,)* }
                let tag = u8::take(input)?;
                $(if tag == Tag::$variant as u8 {
                    return Ok(Self::$variant $({ $($field: Wire::take(input)?),* })?);
                })*
                Err(std::io::ErrorKind::InvalidData.into())
            }
        }
    };
}
pub use derive_wire as wire;
