//! Some rows of one table, column by column, before they are given a format.

use std::sync::Arc;

use sqtt_decode::error::{Error, Result};

use crate::schema::{Kind, Table};

/// The rows of a full block. Its columns then stay in the cache from their making to their use.
pub(crate) const ROWS: usize = 1 << 14;

/// Stands for null in a nullable column of integers. No such column has negative values.
pub(crate) const NULL: i32 = -1;

/// The texts that a column of [`Cells::Words`] can have.
pub(crate) type Dictionary = Arc<[String]>;

/// One column of a block.
#[derive(Debug)]
pub(crate) enum Cells {
    Bool(Vec<bool>),
    Int32(Vec<i32>),
    Int64(Vec<i64>),
    Text(Texts),
    /// Each row is a position in the dictionary.
    Words(Dictionary, Vec<u8>),
}

/// Texts laid end to end.
#[derive(Debug)]
pub(crate) struct Texts {
    /// Where each begins in `joined`, and where the last ends.
    pub offsets: Vec<i32>,
    pub joined: String,
    pub is_present: Vec<bool>,
}

impl Cells {
    pub fn int32<T>(rows: &[T], value: impl Fn(&T) -> i32) -> Self {
        Self::Int32(rows.iter().map(value).collect())
    }

    pub fn int64<T>(rows: &[T], value: impl Fn(&T) -> i64) -> Self {
        Self::Int64(rows.iter().map(value).collect())
    }

    pub fn text<'r, T>(rows: &'r [T], value: impl Fn(&'r T) -> Option<&'r str>) -> Self {
        let mut texts = Texts { offsets: vec![0], joined: String::new(), is_present: Vec::new() };
        for text in rows.iter().map(value) {
            texts.joined += text.unwrap_or_default();
            texts.offsets.push(texts.joined.len() as i32);
            texts.is_present.push(text.is_some());
        }
        Self::Text(texts)
    }

    fn shape(&self) -> (Kind, usize) {
        match self {
            Self::Bool(values) => (Kind::Bool, values.len()),
            Self::Int32(values) => (Kind::Int32, values.len()),
            Self::Int64(values) => (Kind::Int64, values.len()),
            Self::Text(texts) => (Kind::Text, texts.is_present.len()),
            Self::Words(_, codes) => (Kind::Text, codes.len()),
        }
    }

    /// For a nullable column with nulls: their number, and a bit for each row that has a value.
    pub fn nulls(&self) -> Option<(usize, Vec<u8>)> {
        fn present<T: Copy + Default + Ord + std::ops::BitOr<Output = T>>(
            values: &[T],
        ) -> Option<Vec<u8>> {
            let signs = values.iter().fold(T::default(), |signs, &value| signs | value);
            (signs < T::default()).then(|| bits(values, |&value| value >= T::default()))
        }
        let present = match self {
            Self::Int32(values) => present(values)?,
            Self::Int64(values) => present(values)?,
            Self::Text(texts) if texts.is_present.contains(&false) => {
                bits(&texts.is_present, |&is| is)
            }
            _ => return None,
        };
        let values: usize = present.iter().map(|byte| byte.count_ones() as usize).sum();
        Some((self.shape().1 - values, present))
    }
}

/// A bit for each value, lowest first, as both Arrow and Parquet have them.
pub(crate) fn bits<T>(values: &[T], is_set: impl Fn(&T) -> bool) -> Vec<u8> {
    let byte = |eight: &[T]| eight.iter().rfold(0, |byte, one| byte << 1 | u8::from(is_set(one)));
    let (whole, rest) = values.as_chunks::<8>();
    let mut bytes = Vec::with_capacity(whole.len() + 1);
    bytes.extend(whole.iter().map(|eight| byte(eight)));
    bytes.extend((!rest.is_empty()).then(|| byte(rest)));
    bytes
}

/// At least one row of a table, without the columns of its [`Origin`].
#[derive(Debug)]
pub struct Block {
    pub(crate) table: Table,
    pub(crate) rows: usize,
    pub(crate) columns: Vec<Cells>,
}

impl Block {
    /// The columns are in the order of [`Table::fields`].
    pub(crate) fn new(table: Table, columns: Vec<Cells>) -> Self {
        let rows = columns[0].shape().1;
        let expected = table.own_fields().iter().map(|field| (field.kind, rows));
        debug_assert!(columns.iter().map(Cells::shape).eq(expected), "{table:?}");
        Self { table, rows, columns }
    }
}

/// What tells the rows of one dispatch from those of all others.
#[derive(Clone, Debug)]
pub struct Origin {
    label: Dictionary,
    process: Dictionary,
    agent: u64,
    dispatch: u64,
}

impl Origin {
    /// Both texts are in every row.
    const MOST_BYTES: usize = 1024;

    /// Fails if a text is too long.
    pub fn new(label: &str, process: &str, agent: u64, dispatch: u64) -> Result<Self> {
        let word = |what, text: &str| match text.len() <= Self::MOST_BYTES {
            true => Ok(Dictionary::from([text.to_owned()])),
            false => Err(Error::InvalidOption(format!(
                "the {what} has {} bytes, and a table takes at most {}",
                text.len(),
                Self::MOST_BYTES
            ))),
        };
        let (label, process) = (word("label", label)?, word("name of the process", process)?);
        Ok(Self { label, process, agent, dispatch })
    }

    pub(crate) fn columns(&self, rows: usize) -> [Cells; 4] {
        let word = |word: &Dictionary| Cells::Words(Arc::clone(word), vec![0; rows]);
        let number = |number: u64| Cells::Int64(vec![number as i64; rows]);
        [word(&self.label), word(&self.process), number(self.agent), number(self.dispatch)]
    }
}
