//! What an export's `code.json` tells besides the code: line numbers, PC samples and the GPU.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::code::{CodeObject, InstructionId, ListingRow, Program};
use crate::diagnostic::{Code, Diagnostic};
use crate::error::Result;
use crate::input::{
    self, AlikeSamples, Blob, CodeFile, CodeFormat, CodeInput, Library, SampledSite, SampledState,
};
use crate::isa::{mnemonic_of, telltale_family};
use crate::lean::Collect;
use crate::pipeline::options::OpenOptions;
use crate::pipeline::sampled::NO_ADDRESS;
use crate::stall_reason::StallReason;
use crate::target::Family;
use crate::units::Pc;

#[derive(Default, Deserialize)]
pub(crate) struct Listing {
    #[serde(default)]
    header: Value,
    code: Option<Vec<Vec<Value>>>,
    top_n: Option<IgnoredAny>,
}

impl Listing {
    pub fn is_from_rocprofv2(&self) -> bool {
        self.top_n.is_some()
    }

    /// The place, the text and the columns of each row that is not a function's header.
    pub fn instructions(&self) -> impl Iterator<Item = (Pc, &str, &[Value])> {
        self.code.iter().flatten().filter_map(|row| {
            let ListingRow { text, pc, .. } = ListingRow::of(row)?;
            (!text.trim_start().starts_with(';')).then_some((pc, text, &row[..]))
        })
    }

    /// The earliest family after gfx9 that has all its instructions, if gfx9 lacks some.
    pub fn family(&self) -> Option<Family> {
        self.instructions().filter_map(|(_, text, _)| telltale_family(mnemonic_of(text))).max()
    }

    /// The code that the user gave, as far as it is the listed code, and then the listing `code`.
    pub fn library(
        &self,
        code: Blob,
        family: Family,
        options: &OpenOptions,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Library> {
        let file = |input| Arc::new(CodeFile::new(input, options.disassembler));
        let ids = self.instructions().map(|row| row.0.code_object).into_set();
        let mut library = Library::default();
        for path in &options.code {
            let given = file(input::given_code(path)?);
            given.check()?;
            let (mut is_used, mut contradicts) = (ids.is_empty(), false);
            for (own_id, object) in given.members() {
                for &id in ids.iter().filter(|&&id| own_id.is_none_or(|own| own == id)) {
                    let fits = self.is_of(id, &**object, family);
                    is_used |= fits;
                    contradicts |= !fits && own_id.is_some();
                    if fits && own_id.is_none() {
                        library.adopted.push((id, Arc::clone(&given), Arc::clone(object)));
                    }
                }
            }
            if is_used && !contradicts {
                library.files.push(given);
            } else {
                let why = "this is not the code that the export lists, so it is not used";
                let name = &given.input().blob.name;
                diagnostics.push(Diagnostic::new(Code::IgnoredFile, why).in_file(name));
            }
        }
        library.files.push(file(CodeInput { blob: code, format: CodeFormat::Listing, id: None }));
        Ok(library)
    }

    /// Whether `object` has some of the instructions of code object `id`, and no others in their
    /// places. Disassemblers differ in how they write operands, so only mnemonics are compared.
    fn is_of(&self, id: u64, object: &dyn CodeObject, family: Family) -> bool {
        let mut held: HashMap<u64, String> = HashMap::new();
        let is_known = |text: &str| text.starts_with(|first: char| first.is_ascii_alphabetic());
        let mut rows = self.instructions().filter(|row| row.0.code_object == id && is_known(row.1));
        let agrees = rows.all(|(Pc { address, .. }, text, _)| {
            if !held.contains_key(&address) {
                let Some(function) = object.function_at(family, address) else { return true };
                held.extend(function.instructions.iter().map(|i| (i.address, i.mnemonic().into())));
            }
            held.get(&address).is_some_and(|own| own == mnemonic_of(text) || !is_known(own))
        });
        agrees && !held.is_empty()
    }

    /// The line number and the place of each row that is not a function's header.
    pub fn instruction_rows(&self) -> Vec<(usize, Pc)> {
        let read = |(pc, _, row): (Pc, &str, &[Value])| {
            let line = usize::try_from(ListingRow::of(row)?.line?).ok();
            Some((line.filter(|&line| line < MOST_LINES)?, pc))
        };
        self.instructions().filter_map(read).collect()
    }

    /// The samples in the columns that its header names.
    pub fn samples(&self) -> Vec<AlikeSamples> {
        let column = |name| self.header.as_array()?.iter().position(|column| column == name);
        let Some((issued, reasons)) = column("PC_Issued").zip(column("Stall_Reasons")) else {
            return Vec::new();
        };
        let mut samples = Vec::new();
        for row in self.code.iter().flatten() {
            let Some(ListingRow { text, source, pc, .. }) = ListingRow::of(row) else { continue };
            let [text, source] = [text, source].map(Into::into);
            let site = Arc::new(SampledSite { pc: (pc != NO_ADDRESS).then_some(pc), text, source });
            let stalls = row.get(reasons).and_then(Value::as_array).into_iter().flatten();
            let stalls = StallReason::ALL.map(SampledState::Stalled).into_iter().zip(stalls);
            for (state, count) in stalls.chain(row.get(issued).map(|n| (SampledState::Issued, n))) {
                let count = count.as_u64().filter(|&count| count > 0);
                samples.extend(count.map(|count| AlikeSamples {
                    site: site.clone(),
                    state,
                    count,
                }));
            }
        }
        // Host traps are all in the column of the issued samples.
        if samples.iter().all(|some| some.state == SampledState::Issued) {
            samples.iter_mut().for_each(|some| some.state = SampledState::Unknown);
        }
        samples
    }
}

/// Line numbers count rows, so one above this is damage, and must not size a table.
const MOST_LINES: usize = 1 << 24;

/// rocprofv3 can give two instructions the same number. It then stands for neither.
pub(crate) fn lines(rows: &[(usize, Pc)], program: &Program) -> Vec<Option<InstructionId>> {
    let mut lines = vec![None; rows.iter().map(|row| row.0 + 1).max().unwrap_or(0)];
    let mut seen = BTreeSet::new();
    for &(line, pc) in rows {
        lines[line] = program.find(pc).filter(|_| seen.insert(line));
    }
    lines
}
