//! A block as one compressed page in each column.

use std::io;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use polars_parquet_format::thrift::protocol::TCompactOutputProtocol;
use polars_parquet_format::{DataPageHeader, DictionaryPageHeader, Encoding, PageHeader, PageType};
use rayon::prelude::*;

use super::encodings;
use crate::block::{Block, Cells, Dictionary, Origin, ROWS, bits};
use crate::schema::Table;

/// What a file must know of one page, or of several pages of one column.
#[derive(Clone, Debug)]
pub(super) struct Facts {
    pub encoding: Encoding,
    pub dictionary: Option<Dictionary>,
    pub bytes: usize,
    pub uncompressed_bytes: usize,
    pub nulls: usize,
    /// Of integers.
    pub bounds: Option<RangeInclusive<i64>>,
}

/// Describes the pages of a block. Their bytes are kept apart, so that they can wait in a file.
#[derive(Debug)]
pub struct Pages {
    /// The block's table.
    pub table: Table,
    pub(super) rows: usize,
    pub(super) columns: Vec<Facts>,
}

/// Encodes the blocks of one dispatch, on any thread.
#[derive(Debug)]
pub struct PageEncoder {
    origin: Origin,
    /// The pages of the origin's columns in a full block.
    full: OnceLock<Vec<Page>>,
}

type Page = (Facts, Vec<u8>);

impl PageEncoder {
    /// For the blocks of this dispatch.
    pub fn new(origin: Origin) -> Self {
        Self { origin, full: OnceLock::new() }
    }

    /// Returns the pages of a block, and their bytes end to end.
    pub fn encode(&self, Block { table, rows, columns }: Block) -> io::Result<(Pages, Vec<u8>)> {
        // A small block is not worth waking a thread for.
        let each = columns.par_iter().zip(table.own_fields()).with_min_len(1 + 4096 / rows);
        let own: Vec<_> = each.map(|(cells, field)| page(cells, rows, field.nullable)).collect();
        let pages = own.into_iter().chain(self.origin_pages(rows)?.into_iter().map(Ok));
        let (columns, bytes): (_, Vec<Vec<u8>>) = pages.collect::<io::Result<_>>()?;
        Ok((Pages { table, rows, columns }, bytes.concat()))
    }

    fn origin_pages(&self, rows: usize) -> io::Result<Vec<Page>> {
        if let Some(pages) = self.full.get().filter(|_| rows == ROWS) {
            return Ok(pages.clone());
        }
        let columns = self.origin.columns(rows);
        let pages: Vec<_> =
            columns.iter().map(|c| page(c, rows, false)).collect::<Result<_, _>>()?;
        if rows == ROWS {
            self.full.get_or_init(|| pages.clone());
        }
        Ok(pages)
    }
}

impl Pages {
    /// The length of their bytes.
    pub fn bytes(&self) -> usize {
        self.columns.iter().map(|page| page.bytes).sum()
    }
}

fn page(cells: &Cells, rows: usize, nullable: bool) -> io::Result<Page> {
    fn integers<T: Copy + Into<i64>>(
        values: &[T],
        has_nulls: bool,
        body: &mut Vec<u8>,
    ) -> Option<RangeInclusive<i64>> {
        if !has_nulls {
            return encodings::deltas(values, body);
        }
        let mut present = values.to_vec();
        present.retain(|&value| value.into() >= 0);
        encodings::deltas(&present, body)
    }

    let mut body = Vec::with_capacity(2 * rows);
    let (nulls, present) = nullable.then(|| cells.nulls()).flatten().unzip();
    if nullable {
        encodings::levels(present.as_deref(), rows, &mut body);
    }
    let (mut bounds, mut dictionary) = (None, None);
    let encoding = match cells {
        Cells::Bool(values) => {
            body.extend(bits(values, |&value| value));
            Encoding::PLAIN
        }
        Cells::Int32(values) => {
            bounds = integers(values, nulls.is_some(), &mut body);
            Encoding::DELTA_BINARY_PACKED
        }
        Cells::Int64(values) => {
            bounds = integers(values, nulls.is_some(), &mut body);
            Encoding::DELTA_BINARY_PACKED
        }
        Cells::Text(texts) => {
            encodings::suffixes(texts, &mut body);
            Encoding::DELTA_BYTE_ARRAY
        }
        Cells::Words(words, codes) => {
            dictionary = Some(Dictionary::clone(words));
            encodings::codes(codes, &mut body);
            Encoding::RLE_DICTIONARY
        }
    };
    let data = DataPageHeader::new(rows as i32, encoding, Encoding::RLE, Encoding::RLE, None);
    let header = PageHeader::new(PageType::DATA_PAGE, 0, 0, None, data, None, None, None);
    let (page, uncompressed_bytes) = compressed(header, &body)?;
    let (bytes, nulls) = (page.len(), nulls.unwrap_or(0));
    Ok((Facts { encoding, dictionary, bytes, uncompressed_bytes, nulls, bounds }, page))
}

/// The page that begins a column of codes, and its size without compression.
pub(super) fn dictionary_page(words: &[String]) -> io::Result<(Vec<u8>, usize)> {
    let mut body = Vec::new();
    encodings::plain(words, &mut body);
    let words = DictionaryPageHeader::new(words.len() as i32, Encoding::PLAIN, None);
    let header = PageHeader::new(PageType::DICTIONARY_PAGE, 0, 0, None, None, None, words, None);
    compressed(header, &body)
}

/// Returns the page, and its size without compression. The header gets the sizes of `body`.
fn compressed(mut header: PageHeader, body: &[u8]) -> io::Result<(Vec<u8>, usize)> {
    let packed = snap::raw::Encoder::new().compress_vec(body)?;
    header.uncompressed_page_size = body.len() as i32;
    header.compressed_page_size = packed.len() as i32;
    let mut page = Vec::new();
    let written = header.write_to_out_protocol(&mut TCompactOutputProtocol::new(&mut page));
    written.map_err(io::Error::other)?;
    let uncompressed_bytes = page.len() + body.len();
    page.extend(packed);
    Ok((page, uncompressed_bytes))
}
