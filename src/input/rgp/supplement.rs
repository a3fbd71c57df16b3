//! The chunk that our own `.rgp` files add, for what the format has no place for.
//!
//! Above all that is the id of each code object, which ROCm's markers in the streams refer to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Tables;
use crate::diagnostic::Diagnostic;
use crate::input::{Blob, Bytes, CodeFormat, CodeInput, DispatchInput, Load};
use crate::input::{Pipeline, ProcessInput};
use crate::lean::Collect;
use crate::units::Pc;

/// Follows the chunk's header. Then come the version, as a `u32`, and JSON.
const SIGNATURE: &[u8] = b"sqtt";
/// Raised when a key goes or changes its meaning.
const VERSION: u32 = 1;

/// What a capture knew of one dispatch, besides its streams and its code objects.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Supplement {
    /// As in [`DispatchInput`].
    pub agent: u64,
    /// The dispatch's id within its process.
    pub dispatch: u64,
    /// Such as `gfx942`.
    pub gpu: Option<String>,
    /// As in [`DispatchInput`].
    pub kernel: Option<String>,
    /// Likewise.
    pub grid: Option<[u32; 3]>,
    /// Likewise.
    pub workgroup_size: Option<[u32; 3]>,
    /// Likewise.
    pub counter_names: Vec<String>,
    /// The id of each record of the code object database.
    pub code_object_ids: Vec<u64>,
    /// A code object's id, address and size. These include objects that the file lacks.
    pub loads: Vec<(u64, u64, u64)>,
    /// A code object's id, an address in it and the symbol there.
    pub symbols: Vec<(u64, u64, String)>,
    /// By the hash that markers use, a pipeline's name and the ids of its code objects.
    pub pipelines: BTreeMap<u64, (String, Vec<u64>)>,
    /// The text of each `code.json` that stands in for code objects.
    pub listings: Vec<String>,
    /// The code, the message and the engine of each loss that the streams no longer show.
    pub losses: Vec<(String, String, Option<u32>)>,
}

impl Supplement {
    /// What follows the chunk's header, padded to a multiple of 4 bytes.
    pub fn to_bytes(&self) -> serde_json::Result<Vec<u8>> {
        let mut bytes = [SIGNATURE, &VERSION.to_le_bytes()].concat();
        serde_json::to_writer(&mut bytes, self)?;
        bytes.resize(bytes.len().next_multiple_of(4), b' ');
        Ok(bytes)
    }

    /// Reads that back, unless the chunk is someone else's. Without it, waves would be matched to
    /// the wrong code, so a failure ends the reading of the file.
    pub(super) fn read(body: &[u8], tables: &mut Tables) -> Result<(), String> {
        let signed = body.strip_prefix(SIGNATURE).and_then(<[u8]>::split_first_chunk);
        let Some((&version, json)) = signed else { return Ok(()) };
        let version = u32::from_le_bytes(version);
        if version > VERSION {
            return Err(format!(
                "a later sqtt wrote this file, in version {version} of its format, and this one \
                 reads up to {VERSION}; update sqtt"
            ));
        }
        let supplement: Self = serde_json::from_slice(json).map_err(|error| {
            format!("sqtt's own chunk is damaged ({error}); copy the file again")
        })?;
        tables.gpus.extend(supplement.gpu.as_ref().and_then(|name| Some((0, name.parse().ok()?))));
        tables.supplement = Some(supplement);
        Ok(())
    }

    /// Puts the supplement's values in the place of what the standard chunks gave.
    pub(super) fn apply(
        self,
        file: &Blob,
        process: &mut ProcessInput,
        dispatch: &mut DispatchInput,
    ) {
        let named = |(code_object, address, name)| (Pc { code_object, address }, name);
        process.kernel_names = self.symbols.into_iter().map(named).into_map();
        for (code, code_object) in process.code.iter_mut().zip(self.code_object_ids) {
            code.id = Some(code_object);
            if let CodeFormat::MachineCode { address, symbol, .. } = &mut code.format
                && let Some(name) = process.kernel_names.get(&Pc { code_object, address: *address })
            {
                symbol.clone_from(name);
            }
        }
        process.code.extend(self.listings.into_iter().map(|text| CodeInput {
            blob: Blob::bytes(file.name.clone(), Bytes::new(text)),
            format: CodeFormat::Listing,
            id: None,
        }));
        let load = |(id, address, size)| Load { id, address, size };
        process.loads = self.loads.into_iter().map(load).collect();
        let pipeline = |(hash, (name, code_objects))| (hash, Pipeline { name, code_objects });
        process.pipelines = self.pipelines.into_iter().map(pipeline).into_map();
        process.gpus = process.gpus.values().map(|&gpu| (self.agent, gpu)).into_map();

        (dispatch.agent, dispatch.id, dispatch.kernel) = (self.agent, self.dispatch, self.kernel);
        (dispatch.grid, dispatch.workgroup_size) = (self.grid, self.workgroup_size);
        dispatch.counter_names = self.counter_names;
        let losses = self
            .losses
            .iter()
            .filter_map(|(code, message, engine)| Diagnostic::restored(code, message, *engine));
        dispatch.diagnostics.extend(losses.map(|loss| loss.in_file(&file.name)));
    }
}
