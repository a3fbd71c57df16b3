//! rocprofv3's CSV files, as it writes them or as a spreadsheet saves them again.

use std::borrow::Cow;

use csv::ByteRecord;

/// Titles, or Excel's `sep=;`, may come before the header.
const MOST_TITLE_LINES: usize = 16;

/// Why reading stopped, and at which byte.
pub struct Damage {
    pub reason: String,
    pub offset: usize,
}

pub struct Table<'a> {
    reader: csv::Reader<&'a [u8]>,
    header: ByteRecord,
    /// The column that marks the header. Every row has a whole number there.
    key: &'static str,
    /// The bytes and the lines before the header.
    skipped: (usize, u64),
    has_commas: bool,
}

/// A column's name and position.
#[derive(Clone, Copy)]
pub struct Column(&'static str, usize);

pub struct Row<'a> {
    record: &'a ByteRecord,
    has_commas: bool,
}

fn reader(text: &[u8], delimiter: u8) -> csv::Reader<&[u8]> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter).from_reader(text)
}

/// A cell without padding. A blank in front of a quote keeps the quotes in the cell.
fn bare(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        [b'"', inner @ .., b'"'] => inner,
        cell => cell,
    }
}

/// The digits of a number such as `5.888E+03`, unless rounding may have taken some.
fn written_out(text: &str) -> Option<String> {
    let (mantissa, exponent) = text.split_once(['e', 'E'])?;
    let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    let (kept, rest) = fraction.split_at_checked(exponent.parse().ok()?)?;
    rest.bytes().all(|digit| digit == b'0').then(|| format!("{whole}{kept}"))
}

fn position_of(header: &ByteRecord, name: &str) -> Option<usize> {
    let letters = |text: &[u8]| {
        Vec::from_iter(
            text.iter().filter(|c| c.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase),
        )
    };
    header.iter().position(|cell| letters(cell) == letters(name.as_bytes()))
}

impl<'a> Table<'a> {
    /// A table whose rows name their dispatch.
    pub fn new(text: &'a [u8]) -> Result<Self, Damage> {
        Self::with_key(text, "Dispatch_Id")
    }

    pub fn with_key(text: &'a [u8], key: &'static str) -> Result<Self, Damage> {
        let mut offset = 0;
        for (lines, line) in (0..).zip(text.split_inclusive(|&c| c == b'\n').take(MOST_TITLE_LINES))
        {
            for delimiter in *b",;\t|" {
                let (mut reader, mut header) =
                    (reader(&text[offset..], delimiter), ByteRecord::new());
                if reader.read_byte_record(&mut header).is_ok()
                    && position_of(&header, key).is_some()
                {
                    let has_commas = delimiter == b',';
                    return Ok(Self { reader, header, key, skipped: (offset, lines), has_commas });
                }
            }
            offset += line.len();
        }
        Err(Damage { reason: format!("it has no header with the column {key}"), offset: 0 })
    }

    pub fn optional(&self, name: &'static str) -> Option<Column> {
        position_of(&self.header, name).map(|position| Column(name, position))
    }

    pub fn columns<const N: usize>(&self, names: [&'static str; N]) -> Result<[Column; N], Damage> {
        let mut columns = [Column(self.key, 0); N];
        for (column, name) in columns.iter_mut().zip(names) {
            let lacking = || Damage { reason: format!("it has no column {name}"), offset: 0 };
            *column = self.optional(name).ok_or_else(lacking)?;
        }
        Ok(columns)
    }

    /// Calls `take` with each row and its key, up to the first row that is damaged.
    pub fn for_each(
        mut self,
        mut take: impl FnMut(u64, &Row<'_>) -> Result<(), String>,
    ) -> Result<(), Damage> {
        let [key] = self.columns([self.key])?;
        let width = |record: &ByteRecord| {
            record.len() - record.iter().rev().take_while(|cell| bare(cell).is_empty()).count()
        };
        let (columns, mut record) = (width(&self.header), ByteRecord::new());
        // Bytes in memory, in rows of any length, cannot fail to be read.
        while self.reader.read_byte_record(&mut record).unwrap_or(false) {
            let row = Row { record: &record, has_commas: self.has_commas };
            let filled = width(&record);
            // Files that were joined repeat the header.
            let taken = if filled == 0 || record == self.header {
                Ok(())
            } else if record.len() < columns || filled > columns {
                Err(format!("it has {} fields, and the header has {columns}", record.len()))
            } else {
                row.integer(key).and_then(|dispatch| take(dispatch, &row))
            };
            taken.map_err(|reason| {
                let (byte, line) = record.position().map_or((0, 0), |at| (at.byte(), at.line()));
                let reason = format!("line {}: {reason}", self.skipped.1 + line);
                Damage { reason, offset: self.skipped.0 + byte as usize }
            })?;
        }
        Ok(())
    }
}

impl Row<'_> {
    /// Empty if there is no such column.
    pub fn text(&self, column: impl Into<Option<Column>>) -> Cow<'_, str> {
        let cell = column.into().and_then(|column| self.record.get(column.1));
        String::from_utf8_lossy(bare(cell.unwrap_or_default()))
    }

    pub fn integer<T: std::str::FromStr>(&self, column: Column) -> Result<T, String> {
        let text = self.text(column);
        // pandas writes `3.0` in a column that has gaps.
        let digits = written_out(&text);
        let digits = digits.as_deref().or(text.strip_suffix(".0")).unwrap_or(&text);
        digits.parse().map_err(|_| format!("{} is `{text}`, not a plain whole number", column.0))
    }

    pub fn real(&self, column: Column) -> Result<f64, String> {
        let text = self.text(column);
        // Where commas do not part the fields, `1.234` and `1,234` can each mean either number.
        let may_be_grouped = text.split_once(['.', ',']).is_some_and(|(front, back)| {
            (1..=3).contains(&front.len()) && front != "0" && back.len() == 3
        });
        let number = match self.has_commas {
            true => text.parse().ok(),
            false => text.replacen(',', ".", 1).parse().ok().filter(|_| !may_be_grouped),
        };
        number.ok_or_else(|| format!("{} is `{text}`, which is not clearly one number", column.0))
    }
}
