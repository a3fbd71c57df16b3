//! Rows to column chunks, and column chunks to files.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use parquet::basic::{Compression, Encoding, Type};
use parquet::column::writer::{ColumnCloseResult, ColumnWriter, get_column_writer};
use parquet::data_type::ByteArray;
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesPtr};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor};
use rayon::prelude::*;

use super::tables::Table;
use crate::input::{Bytes, Spool};

/// About what DuckDB writes. An engine holds up to this many rows of each table.
const ROWS_PER_GROUP: usize = 1 << 17;

/// One value of a row.
pub(super) enum Cell {
    Null,
    /// For a column of integers or of booleans.
    Number(i64),
    Text(ByteArray),
}

impl Cell {
    /// Costs no allocation.
    #[inline]
    pub fn word(word: &'static str) -> Self {
        Self::Text(bytes::Bytes::from_static(word.as_bytes()).into())
    }
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl From<$number> for Cell {
            #[inline]
            fn from(number: $number) -> Self {
                Self::Number(number as i64)
            }
        }
    )*};
}

numbers!(bool u8 u16 u32 u64 usize i64);

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<&ByteArray> for Cell {
    /// Shares the text.
    fn from(text: &ByteArray) -> Self {
        Self::Text(text.clone())
    }
}

impl<T: Into<Self>> From<Option<T>> for Cell {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, T::into)
    }
}

struct Column {
    descriptor: ColumnDescPtr,
    /// For each row, 1 if it has a value. `None` if every row must.
    levels: Option<Vec<i16>>,
    numbers: Vec<i64>,
    texts: Vec<ByteArray>,
}

impl Column {
    fn new(descriptor: &ColumnDescPtr) -> Self {
        let levels = (descriptor.max_def_level() > 0).then(Vec::new);
        Self { descriptor: Arc::clone(descriptor), levels, numbers: Vec::new(), texts: Vec::new() }
    }

    #[inline]
    fn push(&mut self, cell: Cell) {
        if let Some(levels) = &mut self.levels {
            levels.push((!matches!(cell, Cell::Null)).into());
        }
        match cell {
            Cell::Null => {}
            Cell::Number(number) => self.numbers.push(number),
            Cell::Text(text) => self.texts.push(text),
        }
    }

    /// Empties the column into a column chunk.
    fn encode(
        &mut self,
        properties: WriterPropertiesPtr,
    ) -> Result<(Vec<u8>, ColumnCloseResult), ParquetError> {
        let mut bytes = TrackedWrite::new(Vec::new());
        let pages = Box::new(SerializedPageWriter::new(&mut bytes));
        let mut writer = get_column_writer(Arc::clone(&self.descriptor), properties, pages);
        let (levels, numbers) = (self.levels.as_deref(), self.numbers.iter());
        match &mut writer {
            ColumnWriter::BoolColumnWriter(column) => {
                column.write_batch(&Vec::from_iter(numbers.map(|&n| n != 0)), levels, None)
            }
            ColumnWriter::Int32ColumnWriter(column) => {
                column.write_batch(&Vec::from_iter(numbers.map(|&n| n as i32)), levels, None)
            }
            ColumnWriter::Int64ColumnWriter(column) => {
                column.write_batch(&self.numbers, levels, None)
            }
            ColumnWriter::ByteArrayColumnWriter(column) => {
                column.write_batch(&self.texts, levels, None)
            }
            _ => unreachable!("no table has a column of this type"),
        }?;
        let chunk = writer.close()?;
        self.levels.iter_mut().for_each(Vec::clear);
        self.numbers.clear();
        self.texts.clear();
        Ok((bytes.into_inner()?, chunk))
    }
}

fn schema(table: Table) -> Result<SchemaDescriptor, ParquetError> {
    let message = format!("message {} {{ {} }}", table.name(), table.columns());
    Ok(SchemaDescriptor::new(parse_message_type(&message)?.into()))
}

/// Times and positions rise in small steps, which delta encoding shrinks to a few bits.
fn properties(schema: &SchemaDescriptor) -> WriterPropertiesPtr {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true);
    let is_integer = |c: &&ColumnDescPtr| matches!(c.physical_type(), Type::INT32 | Type::INT64);
    for column in schema.columns().iter().filter(is_integer) {
        properties = properties
            .set_column_dictionary_enabled(column.path().clone(), false)
            .set_column_encoding(column.path().clone(), Encoding::DELTA_BINARY_PACKED);
    }
    properties.build().into()
}

/// The rows of one table that are not yet in a row group.
struct Pending {
    columns: Vec<Column>,
    rows: usize,
    properties: WriterPropertiesPtr,
}

struct RowGroup {
    table: Table,
    /// Each column's place in the spool, and its metadata.
    chunks: Vec<(Range<usize>, ColumnCloseResult)>,
}

/// Takes rows of any table, and keeps them encoded in a spool.
pub(super) struct Encoder {
    /// In the order of [`Table::ALL`].
    pending: Vec<Pending>,
    groups: Vec<RowGroup>,
    spool: Spool,
}

/// What an [`Encoder`] leaves.
pub(super) struct RowGroups {
    groups: Vec<RowGroup>,
    bytes: Bytes,
}

impl Encoder {
    pub fn new(folder: &Path) -> io::Result<Self> {
        let pending = |table| {
            let schema = schema(table)?;
            let columns = schema.columns().iter().map(Column::new).collect();
            Ok(Pending { columns, rows: 0, properties: properties(&schema) })
        };
        let pending = Table::ALL.into_iter().map(pending).collect::<io::Result<_>>()?;
        Ok(Self { pending, groups: Vec::new(), spool: Spool::in_folder(folder) })
    }

    /// The cells are in the order of [`Table::columns`].
    #[inline]
    pub fn push<const N: usize>(&mut self, table: Table, row: [Cell; N]) -> io::Result<()> {
        let pending = &mut self.pending[table as usize];
        debug_assert_eq!(pending.columns.len(), N);
        pending.columns.iter_mut().zip(row).for_each(|(column, cell)| column.push(cell));
        pending.rows += 1;
        if pending.rows == ROWS_PER_GROUP { self.close_group(table) } else { Ok(()) }
    }

    fn close_group(&mut self, table: Table) -> io::Result<()> {
        let Pending { columns, rows, properties } = &mut self.pending[table as usize];
        if std::mem::take(rows) == 0 {
            return Ok(());
        }
        let encoded = columns.par_iter_mut().map(|column| column.encode(Arc::clone(properties)));
        let mut chunks = Vec::new();
        for (bytes, chunk) in encoded.collect::<Result<Vec<_>, _>>()? {
            let start = self.spool.len() as usize;
            self.spool.write_all(&bytes)?;
            chunks.push((start..start + bytes.len(), chunk));
        }
        self.groups.push(RowGroup { table, chunks });
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<RowGroups> {
        Table::ALL.into_iter().try_for_each(|table| self.close_group(table))?;
        Ok(RowGroups { groups: self.groups, bytes: self.spool.finish()? })
    }
}

/// Writes the row groups that `parts` have of `table` as one file.
pub(super) fn write_file(
    table: Table,
    parts: &[RowGroups],
    metadata: impl IntoIterator<Item = (&'static str, String)>,
    file: impl Write + Send,
) -> io::Result<()> {
    let write = || {
        let schema = schema(table)?;
        let mut writer =
            SerializedFileWriter::new(file, schema.root_schema_ptr(), properties(&schema))?;
        for (key, value) in metadata {
            writer.append_key_value_metadata(KeyValue::new(key.into(), value));
        }
        for RowGroups { groups, bytes } in parts {
            for group in groups.iter().filter(|group| group.table == table) {
                let mut row_group = writer.next_row_group()?;
                for (place, chunk) in &group.chunks {
                    let encoded = bytes::Bytes::copy_from_slice(&bytes[place.clone()]);
                    row_group.append_column(&encoded, chunk.clone())?;
                }
                row_group.close()?;
            }
        }
        writer.close().map(drop)
    };
    // A full disk should read as that, and not as an error of Parquet's.
    write().map_err(|error| match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |e| *e),
        other => other.into(),
    })
}
