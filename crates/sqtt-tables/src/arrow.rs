//! Blocks in Arrow's memory layout.

use std::sync::Arc;

use crate::block::{Block, Cells, Origin, Texts, bits};

/// Consecutive rows of a table, in Arrow's memory layout. There is at least one.
#[derive(Clone, Debug)]
pub struct Rows {
    columns: Vec<Column>,
}

impl Rows {
    /// How many rows there are.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.columns[0].rows
    }

    /// In the order of [`Table::fields`](crate::Table::fields).
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }
}

/// One column of some [`Rows`]. Its clones share its buffers, which never move.
#[derive(Clone, Debug)]
pub struct Column {
    /// The buffers may have more.
    rows: usize,
    buffers: Arc<Buffers>,
}

#[derive(Debug)]
struct Buffers {
    nulls: Option<(usize, Vec<u8>)>,
    data: Data,
}

#[derive(Debug)]
enum Data {
    Bool(Vec<u8>),
    Int32(Vec<i32>),
    Int64(Vec<i64>),
    Text(Vec<i32>, Vec<u8>),
}

/// The values of a [`Column`]. What a null row holds means nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Values<'a> {
    /// A bit for each row, lowest first.
    Bool(&'a [u8]),
    /// A number for each row.
    Int32(&'a [i32]),
    /// A number for each row.
    Int64(&'a [i64]),
    /// UTF-8.
    Text {
        /// Where in `bytes` each row begins, and where the last ends.
        offsets: &'a [i32],
        /// The texts, laid end to end.
        bytes: &'a [u8],
    },
}

impl Column {
    fn new(cells: Cells, rows: usize, nullable: bool) -> Self {
        let nulls = nullable.then(|| cells.nulls()).flatten();
        let data = match cells {
            Cells::Bool(values) => Data::Bool(bits(&values, |&value| value)),
            Cells::Int32(values) => Data::Int32(values),
            Cells::Int64(values) => Data::Int64(values),
            Cells::Text(Texts { offsets, joined, .. }) => Data::Text(offsets, joined.into_bytes()),
            Cells::Words(dictionary, codes) => spell_out(&dictionary, &codes),
        };
        Self { rows, buffers: Arc::new(Buffers { nulls, data }) }
    }

    /// How many rows lack a value.
    pub fn null_count(&self) -> usize {
        self.buffers.nulls.as_ref().map_or(0, |nulls| nulls.0)
    }

    /// A bit for each row, lowest first, that is set if the row has a value. `None` if all have.
    pub fn validity(&self) -> Option<&[u8]> {
        self.buffers.nulls.as_ref().map(|nulls| &nulls.1[..])
    }

    /// Its values, which are of its field's [`Kind`](crate::Kind).
    pub fn values(&self) -> Values<'_> {
        match &self.buffers.data {
            Data::Bool(bits) => Values::Bool(bits),
            Data::Int32(values) => Values::Int32(&values[..self.rows]),
            Data::Int64(values) => Values::Int64(&values[..self.rows]),
            Data::Text(offsets, bytes) => Values::Text {
                offsets: &offsets[..=self.rows],
                bytes: &bytes[..offsets[self.rows] as usize],
            },
        }
    }
}

/// Readers give Parquet's dictionaries as plain text, so this does too.
fn spell_out(dictionary: &[String], codes: &[u8]) -> Data {
    // A copy of a fixed size is one instruction, and the next word overwrites the padding.
    const STEP: usize = 16;
    let padded = |word: &String| {
        let mut bytes = word.clone().into_bytes();
        bytes.resize(word.len().next_multiple_of(STEP), 0);
        bytes
    };
    let words = Vec::from_iter(dictionary.iter().map(padded));
    let (mut offsets, mut end) = (Vec::with_capacity(codes.len() + 1), 0);
    offsets.push(0);
    offsets.extend(codes.iter().map(|&code| {
        end += dictionary[usize::from(code)].len();
        end as i32
    }));
    let mut bytes = vec![0; end + STEP];
    for (&code, &start) in codes.iter().zip(&offsets) {
        let places = bytes[start as usize..].as_chunks_mut::<STEP>().0;
        for (place, part) in places.iter_mut().zip(words[usize::from(code)].as_chunks().0) {
            *place = *part;
        }
    }
    Data::Text(offsets, bytes)
}

/// Turns the blocks of one dispatch into [`Rows`], which share the columns of their origin.
#[derive(Debug)]
pub struct Converter {
    origin: Origin,
    /// As long as the longest block so far.
    shared: Vec<Column>,
}

impl Converter {
    /// For the blocks of this dispatch.
    pub fn new(origin: Origin) -> Self {
        Self { origin, shared: Vec::new() }
    }

    /// Copies no number.
    pub fn convert(&mut self, Block { table, rows, columns }: Block) -> Rows {
        if self.shared.first().is_none_or(|column| column.rows < rows) {
            self.shared = self.origin.columns(rows).map(|c| Column::new(c, rows, false)).into();
        }
        let own = columns.into_iter().zip(table.own_fields());
        let own = own.map(|(cells, field)| Column::new(cells, rows, field.nullable));
        let shared = self.shared.iter().map(|column| Column { rows, ..column.clone() });
        Rows { columns: own.chain(shared).collect() }
    }
}
