//! Bytes that the stages share, whoever owns their memory.

use std::borrow::Cow;
use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

/// Shared, immutable bytes: a mapping, a buffer, or a part of either.
#[derive(Clone)]
pub struct Bytes {
    owner: Arc<dyn AsRef<[u8]> + Send + Sync>,
    range: Range<usize>,
    has_changed: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
}

impl Bytes {
    /// Takes over a buffer.
    pub fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { range: 0..owner.as_ref().len(), owner: Arc::new(owner), has_changed: None }
    }

    /// As [`Self::new`], for a mapping of a file that another program can change.
    pub fn watched(
        owner: impl AsRef<[u8]> + Send + Sync + 'static,
        has_changed: impl Fn() -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { has_changed: Some(Arc::new(has_changed)), ..Self::new(owner) }
    }

    /// Whether their file has changed, so that what was read of them cannot be trusted.
    pub fn has_changed(&self) -> bool {
        self.has_changed.as_ref().is_some_and(|has_changed| has_changed())
    }

    /// A part that shares their memory, if they reach that far.
    pub fn part(&self, range: Range<usize>) -> Option<Self> {
        self.get(range.clone())?;
        let range = self.range.start + range.start..self.range.start + range.end;
        Some(Self { range, ..self.clone() })
    }

    /// As much of `length` bytes from `offset` as there is.
    pub fn up_to(&self, offset: u64, length: u64) -> Self {
        let clamp = |position: u64| self.range.start + position.min(self.len() as u64) as usize;
        let range = clamp(offset)..clamp(offset.saturating_add(length));
        Self { range, ..self.clone() }
    }

    /// As text in UTF-8, however an editor saved it.
    pub fn text(&self) -> Cow<'_, [u8]> {
        match encoding_rs::UTF_8.decode(self).0 {
            Cow::Borrowed(text) => text.as_bytes().into(),
            Cow::Owned(text) => text.into_bytes().into(),
        }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &(*self.owner).as_ref()[self.range.clone()]
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.range.len())
    }
}
