//! The file of counter definitions, without which the SDK aborts the program as a trace or
//! counters are set up. PyTorch's wheels have the SDK's library and not that file.

use std::fs;
use std::path::{Path, PathBuf};

use super::protocol::LoadedSdk;
use super::stage::Stage;
use super::system::System;

/// Earlier SDKs read the first, and later ones the second. The format is the same.
const NAMES: [&str; 2] = ["counter_defs.yaml", "config.yaml"];
/// Enough for a trace without counters.
const NO_COUNTERS: &str = "rocprofiler-sdk:\n  counters-schema-version: 1\n  counters: []\n  \
    fw-restriction-schema-version: 1\n  firmware_restrictions: []\n";

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Definitions {
    /// The SDK finds them by itself.
    #[default]
    Found,
    /// The SDK is given a copy of this file.
    Lent(PathBuf),
    /// The SDK is given a file that defines no counter.
    Missing,
}

fn file_in(folder: &Path) -> Option<PathBuf> {
    NAMES.into_iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

fn file_beside(library: &Path) -> Option<PathBuf> {
    file_in(&library.parent()?.parent()?.join("share/rocprofiler-sdk"))
}

/// The version in a name such as `librocprofiler-sdk.so.1.3.5`, without its patch level.
fn release(library: &Path) -> Option<u32> {
    let mut numbers = library.to_str()?.rsplit_once(".so.")?.1.split('.').map(str::parse::<u32>);
    numbers.next()?.ok()?.checked_mul(100)?.checked_add(numbers.next()?.ok()?)
}

impl Definitions {
    pub(super) fn of(sdk: &LoadedSdk, system: &System) -> Self {
        // Only later SDKs follow links to their library, or look on if the variable misleads them.
        let as_loaded = file_beside(&sdk.library);
        let real = sdk.library.canonicalize().ok().and_then(|library| file_beside(&library));
        let is_found = match &sdk.definitions {
            Some(folder) => NAMES.iter().all(|name| folder.join(name).is_file()),
            None => as_loaded.is_some() && real.is_some(),
        };
        if is_found {
            return Self::Found;
        }
        // Another version's definitions can hold expressions that this one aborts on.
        let installed = || {
            let mut alike = system.sdks().filter(|other| release(other) == Some(sdk.version / 100));
            alike.find_map(|other| file_beside(&other))
        };
        let named = sdk.definitions.as_deref().and_then(file_in);
        named.or(real).or(as_loaded).or_else(installed).map_or(Self::Missing, Self::Lent)
    }

    /// Makes the folder that the SDK must be told of, if there is one.
    pub(super) fn provide(&self, stage: &Stage) -> Result<Option<PathBuf>, String> {
        let text = match self {
            Self::Found => return Ok(None),
            Self::Lent(file) => fs::read(file),
            Self::Missing => Ok(NO_COUNTERS.into()),
        };
        let write = |text: Vec<u8>| {
            let folder = stage.new_folder()?;
            NAMES.iter().try_for_each(|name| fs::write(folder.join(name), &text))?;
            Ok(Some(folder))
        };
        text.and_then(write).map_err(|error| {
            format!("rocprofiler-sdk cannot be given its counter definitions: {error}")
        })
    }

    /// What to do about definitions that are missing.
    pub fn remedy() -> &'static str {
        "for counters, install the ROCm of that SDK's version, or set ROCPROFILER_METRICS_PATH to a \
         copy of its share/rocprofiler-sdk"
    }
}
