//! The file of `--with`, and the function in it that stands for a traced kernel.

use std::path::Path;
use std::sync::Arc;

use sqtt_simulate::{Edit, NewCode};

use crate::analysis::wording::{cut, kernel_name};
use crate::code::{Binary, CodeObject, Symbol, read_listing};
use crate::error::{Error, Result};
use crate::input::{Blob, Disassembler, starts_json};
use crate::pipeline::Trace;
use crate::target::{Gpu, Target};

/// Only its instructions are ever read, and not a listing's counts or latencies.
#[derive(Clone, Debug)]
pub(super) struct CodeFile {
    name: String,
    content: Content,
}

#[derive(Clone, Debug)]
enum Content {
    Assembly(String),
    Objects(Vec<Arc<dyn CodeObject>>),
}

impl CodeFile {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        if path.is_dir() {
            let reason = "it is a folder; name a code object, a code.json or assembly text";
            return Err(Error::invalid(&name, reason));
        }
        let blob = if path.is_file() { Blob::given(path) } else { Blob::piped(path)? };
        let bytes = blob.open()?;
        let text = bytes.text();
        let content = if text.contains(&0) {
            let objects = Binary::all_in(&name, &bytes, Disassembler::default().decoder_for());
            objects.map(|all| Content::Objects(all.into_iter().map(|o| Arc::new(o) as _).collect()))
        } else if starts_json(&text) {
            let listings = read_listing(&text);
            listings
                .map(|all| Content::Objects(all.into_values().map(|l| Arc::new(l) as _).collect()))
        } else {
            Ok(Content::Assembly(String::from_utf8_lossy(&text).into_owned()))
        };
        Ok(Self { content: content.map_err(|reason| Error::invalid(&name, reason))?, name })
    }

    /// The edit that runs the function with the kernel's symbol, or else the only function, whose
    /// name is then returned too.
    pub fn edit(
        &self,
        symbol: Option<&str>,
        trace: &Trace<'_>,
    ) -> Result<(Edit, Option<String>), String> {
        let name = self.name.clone();
        let objects = match &self.content {
            Content::Assembly(text) => {
                return Ok((Edit::With { name, code: NewCode::Assembly(text.clone()) }, None));
            }
            Content::Objects(objects) => objects,
        };
        let (family, traced) = (trace.family(), trace.gpu());
        let runs_there = |gpu: Gpu| {
            let is_same = |traced| {
                std::ptr::eq(Target::of(family, Some(traced)), Target::of(family, Some(gpu)))
            };
            gpu.family() == Some(family) && traced.is_none_or(is_same)
        };
        let (usable, others): (Vec<_>, Vec<_>) =
            objects.iter().partition(|o| o.gpu().is_none_or(runs_there));
        if let Some(other) =
            others.iter().find_map(|object| object.gpu()).filter(|_| usable.is_empty())
        {
            let traced = traced.map_or(family.to_string(), |gpu| gpu.to_string());
            return Err(format!("{name} has code for {other}, and the trace is of {traced}"));
        }
        let functions: Vec<(&dyn CodeObject, &Symbol)> =
            usable.iter().flat_map(|o| o.symbols().iter().map(|symbol| (&***o, symbol))).collect();
        let named = functions.iter().find(|function| Some(function.1.name.as_str()) == symbol);
        let chosen = named.or(functions.first().filter(|_| functions.len() == 1));
        match chosen.and_then(|(object, symbol)| object.function_at(family, symbol.address)) {
            Some(function) => {
                let other_name = function.symbol.filter(|_| named.is_none());
                Ok((
                    Edit::With { name, code: NewCode::Instructions(function.instructions) },
                    other_name,
                ))
            }
            None if functions.len() < 2 => Err(format!("{name} has no function that can be read")),
            None => {
                let names: Vec<String> =
                    functions.iter().map(|f| kernel_name(Some(&f.1.name))).collect();
                Err(format!(
                    "{name} has no function with the symbol of {}, only {}. `sqtt disasm --function` \
                     prints one function as text that --with takes",
                    kernel_name(symbol),
                    cut(&names.join(", "), 200)
                ))
            }
        }
    }
}
