//! Reads what `sqtt summary --json` printed, of any release, a dispatch at a time.

use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::kernel_store::StoredKernel;
use crate::diagnostic::StoredDiagnostic;
use crate::error::{Error, Result};
use crate::input::Blob;
use crate::pipeline::{SCHEMA_VERSION, Selection};

#[derive(Deserialize)]
struct Versioned {
    schema_version: u64,
}

#[derive(Deserialize)]
struct Contents {
    dispatches: Vec<StoredIdentity>,
    #[serde(default)]
    diagnostics: Vec<StoredDiagnostic>,
}

#[derive(Deserialize)]
struct StoredIdentity {
    #[serde(default)]
    process: String,
    #[serde(default)]
    agent: u64,
    dispatch: u64,
}

#[derive(Deserialize)]
pub(super) struct StoredDispatch {
    #[serde(default)]
    pub process: String,
    #[serde(default)]
    pub agent: u64,
    pub dispatch: u64,
    pub gpu: String,
    #[serde(default)]
    pub kernel_names: Vec<String>,
    #[serde(default)]
    pub engines: Vec<u32>,
    pub grid: Option<[u32; 3]>,
    pub clock_hz: Option<u64>,
    pub diagnostics: Vec<StoredDiagnostic>,
    pub kernels: Vec<StoredKernel>,
}

/// Calls `visit` for each dispatch that `selection` admits. Returns the diagnostics of no dispatch.
pub(super) fn read(
    blob: &Blob,
    selection: &Selection,
    visit: &mut dyn FnMut(StoredDispatch) -> Result<()>,
) -> Result<Vec<StoredDiagnostic>> {
    let bytes = blob.open()?;
    let text = bytes.text();
    let invalid = |reason: String| Error::invalid(&blob.name, reason);
    let other = |error| invalid(format!("it is not what `sqtt summary --json` prints: {error}"));
    let Versioned { schema_version } = serde_json::from_slice(&text).map_err(other)?;
    if schema_version > SCHEMA_VERSION.into() {
        return Err(invalid(format!(
            "the baseline has version {schema_version}, and this sqtt reads up to {SCHEMA_VERSION}; \
             update sqtt"
        )));
    }
    let Contents { dispatches, diagnostics } = serde_json::from_slice(&text).map_err(other)?;
    selection.check(dispatches.iter().map(|d| (&*d.process, d.agent, d.dispatch)))?;

    let mut outcome = Ok(());
    let mut admit = |stored: StoredDispatch| {
        if outcome.is_ok() && selection.admits((&stored.process, stored.agent, stored.dispatch)) {
            outcome = visit(stored);
        }
    };
    let mut json = serde_json::Deserializer::from_slice(&text);
    json.deserialize_map(EachDispatch(&mut admit)).map_err(other)?;
    outcome.map(|()| diagnostics)
}

/// Visits the baseline's object, and then its list of dispatches.
struct EachDispatch<'a>(&'a mut dyn FnMut(StoredDispatch));

impl<'de> Visitor<'de> for EachDispatch<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a summary")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match &*key {
                "dispatches" => map.next_value_seed(EachDispatch(&mut *self.0))?,
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while let Some(dispatch) = list.next_element()? {
            self.0(dispatch);
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for EachDispatch<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, list: D) -> Result<(), D::Error> {
        list.deserialize_seq(self)
    }
}
