//! Joins pages into row groups, and row groups into a file.

use std::io::{self, Write};

use polars_parquet_format::thrift::protocol::TCompactOutputProtocol;
use polars_parquet_format::{
    ColumnChunk, ColumnMetaData, ColumnOrder, CompressionCodec, ConvertedType, Encoding,
    FieldRepetitionType, FileMetaData, KeyValue, LogicalType, RowGroup, SchemaElement, Statistics,
    StringType, Type, TypeDefinedOrder,
};

use super::pages::{Facts, Pages, dictionary_page};
use crate::schema::{Field, Kind, Table};

const MAGIC: &[u8] = b"PAR1";
/// A row group ends with the block that reaches either of these.
const GROUP_ROWS: usize = 1 << 18;
const GROUP_BYTES: usize = 16 << 20;

/// Writes one file of a table. Each call gets the file, to which it appends.
#[derive(Debug)]
pub struct FileWriter {
    table: Table,
    written: usize,
    groups: Vec<RowGroup>,
    /// The rows of the next group, and its pages in each column.
    rows: usize,
    chunks: Vec<(Facts, Vec<u8>)>,
}

impl FileWriter {
    /// Begins the file.
    pub fn new(table: Table, out: &mut dyn Write) -> io::Result<Self> {
        out.write_all(MAGIC)?;
        Ok(Self { table, written: MAGIC.len(), groups: Vec::new(), rows: 0, chunks: Vec::new() })
    }

    /// The file's size so far.
    pub fn written(&self) -> usize {
        self.written
    }

    /// Adds a block of its table.
    pub fn add(&mut self, pages: Pages, mut bytes: &[u8], out: &mut dyn Write) -> io::Result<()> {
        // A row group has one dictionary in each column.
        let mut pairs = self.chunks.iter().zip(&pages.columns);
        if pairs.any(|(chunk, page)| chunk.0.dictionary != page.dictionary) {
            self.end_group(out)?;
        }
        for (column, page) in pages.columns.into_iter().enumerate() {
            let (own, rest) = bytes.split_at(page.bytes);
            bytes = rest;
            let Some((chunk, joined)) = self.chunks.get_mut(column) else {
                self.chunks.push((page, own.to_vec()));
                continue;
            };
            joined.extend(own);
            chunk.bytes += page.bytes;
            chunk.uncompressed_bytes += page.uncompressed_bytes;
            chunk.nulls += page.nulls;
            let both = chunk.bounds.take().into_iter().chain(page.bounds);
            chunk.bounds = both.reduce(|a, b| *a.start().min(b.start())..=*a.end().max(b.end()));
        }
        self.rows += pages.rows;
        let size: usize = self.chunks.iter().map(|chunk| chunk.0.bytes).sum();
        if self.rows >= GROUP_ROWS || size >= GROUP_BYTES { self.end_group(out) } else { Ok(()) }
    }

    fn end_group(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let (rows, start) = (std::mem::take(&mut self.rows) as i64, self.written);
        let (mut columns, mut uncompressed) = (Vec::new(), 0);
        for ((chunk, pages), field) in self.chunks.drain(..).zip(self.table.fields()) {
            let words = chunk.dictionary.as_deref();
            let (first, first_size) = words.map(dictionary_page).transpose()?.unwrap_or_default();
            out.write_all(&first)?;
            out.write_all(&pages)?;
            let mut encodings = vec![Encoding::RLE, chunk.encoding];
            encodings.extend(words.map(|_| Encoding::PLAIN));
            let metadata = ColumnMetaData {
                type_: physical_type(field.kind),
                encodings,
                path_in_schema: vec![field.name.into()],
                codec: CompressionCodec::SNAPPY,
                num_values: rows,
                total_uncompressed_size: (first_size + chunk.uncompressed_bytes) as i64,
                total_compressed_size: (first.len() + pages.len()) as i64,
                key_value_metadata: None,
                data_page_offset: (self.written + first.len()) as i64,
                index_page_offset: None,
                dictionary_page_offset: words.map(|_| self.written as i64),
                statistics: Some(statistics(&chunk, field.kind)),
                encoding_stats: None,
                bloom_filter_offset: None,
                bloom_filter_length: None,
                size_statistics: None,
            };
            uncompressed += metadata.total_uncompressed_size;
            columns.push(ColumnChunk::new(None, 0, metadata, None, None, None, None, None, None));
            self.written += first.len() + pages.len();
        }
        if rows > 0 {
            let (start, size) = (start as i64, (self.written - start) as i64);
            self.groups.push(RowGroup::new(columns, uncompressed, rows, None, start, size, None));
        }
        Ok(())
    }

    /// Ends the file, with `metadata` as its keys and values.
    pub fn finish(mut self, metadata: &[(&str, &str)], out: &mut dyn Write) -> io::Result<()> {
        self.end_group(out)?;
        let fields = self.table.fields();
        let root =
            SchemaElement { num_children: Some(fields.len() as i32), ..element(self.table.name()) };
        let pair = |&(key, value): &(&str, &str)| KeyValue::new(key.into(), value.to_owned());
        let footer = FileMetaData {
            version: 1,
            schema: [root].into_iter().chain(fields.iter().map(column)).collect(),
            num_rows: self.groups.iter().map(|group| group.num_rows).sum(),
            row_groups: self.groups,
            key_value_metadata: Some(metadata.iter().map(pair).collect()),
            created_by: Some(concat!("sqtt version ", env!("CARGO_PKG_VERSION")).into()),
            column_orders: Some(vec![ColumnOrder::TYPEORDER(TypeDefinedOrder {}); fields.len()]),
            encryption_algorithm: None,
            footer_signing_key_metadata: None,
        };
        // Through memory, so that a full disk reads as that, and not as an error of Thrift's.
        let mut bytes = Vec::new();
        let written = footer.write_to_out_protocol(&mut TCompactOutputProtocol::new(&mut bytes));
        written.map_err(io::Error::other)?;
        out.write_all(&[&bytes[..], &(bytes.len() as u32).to_le_bytes(), MAGIC].concat())
    }
}

fn physical_type(kind: Kind) -> Type {
    match kind {
        Kind::Bool => Type::BOOLEAN,
        Kind::Int32 => Type::INT32,
        Kind::Int64 => Type::INT64,
        Kind::Text => Type::BYTE_ARRAY,
    }
}

fn element(name: &str) -> SchemaElement {
    SchemaElement::new(None, None, None, name.into(), None, None, None, None, None, None)
}

fn column(&Field { name, kind, nullable }: &Field) -> SchemaElement {
    let repetition =
        if nullable { FieldRepetitionType::OPTIONAL } else { FieldRepetitionType::REQUIRED };
    SchemaElement {
        type_: Some(physical_type(kind)),
        repetition_type: Some(repetition),
        converted_type: (kind == Kind::Text).then_some(ConvertedType::UTF8),
        logical_type: (kind == Kind::Text).then_some(LogicalType::STRING(StringType {})),
        ..element(name)
    }
}

/// With these, readers skip the row groups of other captures, dispatches and times.
fn statistics(chunk: &Facts, kind: Kind) -> Statistics {
    let width = if kind == Kind::Int32 { 4 } else { 8 };
    let number = |number: &i64| number.to_le_bytes()[..width].to_vec();
    let (least, greatest) = match (&chunk.bounds, chunk.dictionary.as_deref()) {
        (Some(bounds), _) => (Some(number(bounds.start())), Some(number(bounds.end()))),
        (_, Some([only])) => (Some(only.clone().into_bytes()), Some(only.clone().into_bytes())),
        _ => (None, None),
    };
    Statistics::new(None, None, chunk.nulls as i64, None, greatest, least, None, None)
}
