//! The names of GPUs and of their families.

use std::fmt;
use std::str::FromStr;

use crate::error::Error;

/// GPUs that share a token format and a set of wait counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Family {
    /// Vega and CDNA: MI100 to MI350.
    Gfx9,
    /// RDNA 1 and 2.
    Gfx10,
    /// RDNA 3 and 3.5.
    Gfx11,
    /// RDNA 4.
    Gfx12,
    /// gfx125x.
    Gfx1250,
}

impl Family {
    /// The major generation, which AMD's tools call GFXIP.
    pub fn gfxip(self) -> u8 {
        match self {
            Self::Gfx9 => 9,
            Self::Gfx10 => 10,
            Self::Gfx11 => 11,
            Self::Gfx12 | Self::Gfx1250 => 12,
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gfx1250 => f.write_str("gfx1250"),
            _ => write!(f, "gfx{}", self.gfxip()),
        }
    }
}

/// One GPU target, such as `gfx942`. It parses from and prints as LLVM's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gpu {
    #[doc(hidden)]
    pub major: u8,
    #[doc(hidden)]
    pub minor: u8,
    #[doc(hidden)]
    pub stepping: u8,
}

impl Gpu {
    #[doc(hidden)]
    pub const fn new(major: u8, minor: u8, stepping: u8) -> Self {
        Self { major, minor, stepping }
    }

    /// From the driver's `gfx_target_version`, in which 90402 is gfx942.
    #[doc(hidden)]
    pub fn from_target_version(version: u64) -> Option<Self> {
        let (major, minor, stepping) = (version / 10_000, version / 100 % 100, version % 100);
        (major > 0 && minor < 16 && stepping < 16).then_some(Self::new(
            u8::try_from(major).ok()?,
            minor as u8,
            stepping as u8,
        ))
    }

    /// From a name less its `gfx`, such as `90a`.
    pub(crate) fn from_digits(digits: &str) -> Option<Self> {
        let (major, rest) = digits.split_at_checked(digits.len().checked_sub(2)?)?;
        let low = u8::from_str_radix(rest, 16).ok()?;
        let major = major.parse().ok().filter(|&major| major >= 6)?;
        digits.bytes().all(|b| b.is_ascii_hexdigit()).then_some(Self::new(
            major,
            low >> 4,
            low & 15,
        ))
    }

    /// The family, unless the GPU is older or newer than the GPUs whose traces can be decoded.
    pub fn family(self) -> Option<Family> {
        match (self.major, self.minor) {
            (9, _) => Some(Family::Gfx9),
            (10, _) => Some(Family::Gfx10),
            (11, _) => Some(Family::Gfx11),
            (12, 5) => Some(Family::Gfx1250),
            (12, _) => Some(Family::Gfx12),
            _ => None,
        }
    }
}

impl FromStr for Gpu {
    type Err = Error;

    /// Target features after a colon, as in `gfx942:xnack-`, are ignored.
    fn from_str(name: &str) -> Result<Self, Error> {
        let target = name.split(':').next().unwrap_or_default().to_ascii_lowercase();
        target.strip_prefix("gfx").and_then(Self::from_digits).ok_or_else(|| {
            Error::InvalidOption(format!("`{name}` is not a GPU name such as gfx942 or gfx1100"))
        })
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "gfx{}{:x}{:x}", self.major, self.minor, self.stepping)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_round_trip_and_give_the_family() {
        for (name, family) in [
            ("gfx90a", Some(Family::Gfx9)),
            ("gfx1030", Some(Family::Gfx10)),
            ("gfx1151", Some(Family::Gfx11)),
            ("gfx1201", Some(Family::Gfx12)),
            ("gfx1250", Some(Family::Gfx1250)),
            ("gfx803", None),
        ] {
            let gpu: Gpu = name.parse().unwrap();
            assert_eq!((gpu.to_string().as_str(), gpu.family()), (name, family));
        }
    }

    #[test]
    fn other_spellings() {
        assert_eq!("GFX942:xnack-".parse::<Gpu>().unwrap(), Gpu::new(9, 4, 2));
        assert_eq!(Gpu::from_target_version(90010), Some(Gpu::new(9, 0, 10)));
        assert_eq!(Gpu::from_target_version(0), None);
        for name in ["", "gfx", "gfx11", "gfx110", "mi300", "gfx9+2", "gfxé1"] {
            assert!(name.parse::<Gpu>().is_err(), "{name}");
        }
    }
}
