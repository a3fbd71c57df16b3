//! A `code.json` from an earlier export, read as the code objects that it lists.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{CodeObject, Function, Instruction, Label, Source, Symbol};
use crate::diagnostic::Diagnostic;
use crate::lean::Order;
use crate::target::{Family, Gpu};
use crate::units::Pc;

/// No encoding is longer, so a wider gap between two rows is not an instruction's size.
const LONGEST_INSTRUCTION: u64 = 20;

/// The rows of one code object.
#[derive(Debug, Default)]
pub struct Listing {
    /// By rising address, whatever order they were listed in.
    rows: Vec<Row>,
    symbols: Vec<Symbol>,
    labels: Vec<Label>,
    funcmap: String,
}

#[derive(Debug)]
struct Row {
    address: u64,
    text: String,
    source: Source,
}

#[derive(Deserialize)]
struct CodeJson {
    // Without this a missing key would read as `null`, and any JSON object as an empty listing.
    #[serde(deserialize_with = "Option::deserialize")]
    code: Option<Vec<Vec<Value>>>,
    sqtt_funcmap: Option<Vec<Vec<Value>>>,
}

/// A row of `code.json`, of which every version has the first six columns.
#[derive(Clone, Copy, Debug)]
pub struct ListingRow<'a> {
    /// An instruction, or after a `;` the name of a function or of a label.
    pub text: &'a str,
    /// The number by which wave files refer to the row.
    pub line: Option<u64>,
    /// As [`Source`] prints, or empty.
    pub source: &'a str,
    /// Where the instruction or the name is.
    pub pc: Pc,
}

impl<'a> ListingRow<'a> {
    /// `None` if the row lacks its text or its place.
    pub fn of(columns: &'a [Value]) -> Option<Self> {
        let [text, _, line, source, code_object, address] = columns.first_chunk()?;
        let pc = Pc { code_object: code_object.as_u64()?, address: address.as_u64()? };
        let (line, source) = (line.as_u64(), source.as_str().unwrap_or(""));
        Some(Self { text: text.as_str()?, line, source, pc })
    }
}

/// Parses a `code.json` of 8 or more columns into one listing for each code object id.
pub fn read_listing(json: &[u8]) -> Result<BTreeMap<u64, Listing>, String> {
    let file: CodeJson =
        serde_json::from_slice(json).map_err(|error| format!("not a code.json: {error}"))?;
    let mut listings: BTreeMap<u64, Listing> = BTreeMap::new();
    for (index, row) in file.code.unwrap_or_default().iter().enumerate() {
        let ListingRow { text, source, pc, .. } = ListingRow::of(row).ok_or_else(|| {
            format!("row {index} of `code` lacks its text, code object id or address")
        })?;
        let (text, address) = (text.trim(), pc.address);
        let listing = listings.entry(pc.code_object).or_default();
        match text.strip_prefix(';') {
            Some(label) if label.ends_with(':') => {
                let name = label[..label.len() - 1].trim().into();
                listing.labels.push(Label { name, address, in_sized_function: false });
            }
            Some(name) => {
                listing.symbols.push(Symbol { name: name.trim().into(), address, size: 0 })
            }
            None => {
                let source = Source::parse(source);
                listing.rows.push(Row { address, text: text.into(), source });
            }
        }
    }
    for row in file.sqtt_funcmap.unwrap_or_default() {
        if let Some((id, line)) = funcmap_line(&row)
            && let Some(listing) = listings.get_mut(&id)
        {
            listing.funcmap += &line;
        }
    }
    listings.values_mut().for_each(Listing::sort);
    Ok(listings)
}

/// A row of `sqtt_funcmap` as the line of the ELF section that it came from.
fn funcmap_line(row: &[Value]) -> Option<(u64, String)> {
    let (kind, name) = (row.get(2)?.as_str()?, row.get(3)?.as_str()?);
    let id = if kind == "K" { String::new() } else { format!("{}:", row[1].as_u64()?) };
    let location = row.get(4).and_then(Value::as_str).filter(|location| !location.is_empty());
    let location = location.map(|location| format!("@{location}")).unwrap_or_default();
    Some((row[0].as_u64()?, format!("{kind}:{id}{name}{location}\n")))
}

impl Listing {
    fn sort(&mut self) {
        self.rows.order_by_key(|row| row.address);
        self.rows.dedup_by_key(|row| row.address);
        self.symbols.order_by_key(|symbol| symbol.address);
        self.symbols.dedup_by_key(|symbol| symbol.address);
        self.labels.order_by_key(|label| label.address);
        for index in 0..self.symbols.len() {
            let address = self.symbols[index].address;
            if let Some(last) = self.rows_of_function(address).last() {
                let end = self.rows[last].address.saturating_add(self.size_of(last).into());
                self.symbols[index].size = end - address;
            }
        }
    }

    fn size_of(&self, row: usize) -> u32 {
        let gap = self.rows.get(row + 1).map(|next| next.address - self.rows[row].address);
        gap.filter(|&gap| gap <= LONGEST_INSTRUCTION).map_or(4, |gap| gap as u32)
    }

    /// The rows between the function headers on either side of `address`.
    fn rows_of_function(&self, address: u64) -> std::ops::Range<usize> {
        let first_row_from = |s: &Symbol| self.rows.partition_point(|row| row.address < s.address);
        let (before, after) =
            self.symbols.split_at(self.symbols.partition_point(|s| s.address <= address));
        before.last().map_or(0, first_row_from)
            ..after.first().map_or(self.rows.len(), first_row_from)
    }
}

impl CodeObject for Listing {
    fn gpu(&self) -> Option<Gpu> {
        None
    }

    fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }

    fn labels(&self) -> &[Label] {
        &self.labels
    }

    fn holds(&self, _: Family, address: u64) -> bool {
        self.rows.binary_search_by_key(&address, |row| row.address).is_ok()
    }

    fn function_at(&self, family: Family, address: u64) -> Option<Function> {
        if !self.holds(family, address) {
            return None;
        }
        let instruction = |index: usize| {
            let Row { address, text, source } = &self.rows[index];
            let size = self.size_of(index);
            Instruction {
                source: source.clone(),
                ..Instruction::from_text(family, *address, size, text)
            }
        };
        Some(Function {
            symbol: self.symbol_at(address).map(|symbol| symbol.name.clone()),
            instructions: self.rows_of_function(address).map(instruction).collect(),
            diagnostics: Vec::new(),
        })
    }

    fn disassembler(&self) -> Result<&str, Diagnostic> {
        Ok("listing")
    }

    fn funcmap(&self) -> Option<&str> {
        Some(self.funcmap.as_str()).filter(|text| !text.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_come_from_the_next_row_in_address_order() {
        let json = br#"{"code":[["; k",100,0,"",2,256,0,0],["s_endpgm",0,2,null,2,264,0,0],
            ["s_load_dword s0, s[0:1], 0x0",0,1,"k.hip:3",2,256,0,0],["s_nop 0",0,3,"",2,512,0,0]]}"#;
        let listing = &read_listing(json).unwrap()[&2];
        let function = listing.function_at(Family::Gfx9, 264).unwrap();
        let sizes: Vec<_> = function.instructions.iter().map(|i| (i.address, i.size)).collect();
        assert_eq!(sizes, [(256, 8), (264, 4), (512, 4)]);
        assert_eq!(function.symbol.as_deref(), Some("k"));
        assert!(listing.function_at(Family::Gfx9, 260).is_none());
    }

    #[test]
    fn other_json_is_refused_but_an_empty_listing_is_not() {
        assert!(read_listing(br#"{"code":null}"#).unwrap().is_empty());
        assert!(read_listing(br#"{"gfxip":9}"#).unwrap_err().contains("missing field `code`"));
        assert!(read_listing(br#"{"code":[["s_nop 0",0]]}"#).unwrap_err().contains("row 0"));
    }
}
