//! What an answer says, apart from how it is laid out.
//!
//! An analysis writes its answer into a [`Document`] once. The terminal, Markdown and the cards of
//! the HTML page are each a renderer of that.

pub(crate) mod html;
mod markdown;
mod terminal;

use crate::diagnostic::counted;

/// What a piece of text means to the reader. Each renderer chooses how that looks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tone {
    /// Nothing special.
    #[default]
    Plain,
    /// To be read first.
    Strong,
    /// Can be skipped.
    Muted,
    /// Set off from its surroundings, as a command or a bar is.
    Accent,
    /// Good news.
    Good,
    /// Bad news.
    Bad,
    /// A reason for doubt.
    Caution,
}

#[derive(Clone, Debug)]
enum Block {
    /// Space between two groups of blocks.
    Gap,
    Heading(String),
    /// A verdict or a remark on the whole document, which is not wrapped.
    Line(Tone, String),
    /// Prose on the whole document.
    Paragraph(Tone, String),
    /// Prose that belongs to the heading above.
    Remark(Tone, String),
    Fact {
        label: String,
        tone: Tone,
        text: String,
    },
    Item {
        number: usize,
        text: String,
    },
    /// A command for the reader to run.
    Command(String),
    Table(Table),
    /// Lines whose spaces matter.
    Listing(Vec<Vec<Cell>>),
}

/// Headings, facts, tables and listings. It prints as plain text.
///
/// Any text may come from a capture, so every renderer escapes it.
#[derive(Clone, Debug, Default)]
pub struct Document {
    blocks: Vec<Block>,
}

impl Document {
    /// Leaves space before what follows.
    pub fn gap(&mut self) -> &mut Self {
        if !matches!(self.blocks.last(), None | Some(Block::Gap)) {
            self.blocks.push(Block::Gap);
        }
        self
    }

    /// Begins a section.
    pub fn heading(&mut self, text: &str) {
        self.gap().blocks.push(Block::Heading(text.into()));
    }

    /// One line that belongs to no section, however long.
    pub fn line(&mut self, tone: Tone, text: &str) {
        self.blocks.push(Block::Line(tone, text.into()));
    }

    /// Prose that belongs to no section.
    pub fn paragraph(&mut self, tone: Tone, text: &str) {
        self.blocks.push(Block::Paragraph(tone, text.into()));
    }

    /// Prose within a section. Text between backticks is code.
    pub fn remark(&mut self, tone: Tone, text: &str) {
        self.blocks.push(Block::Remark(tone, text.into()));
    }

    /// A remark below a table.
    pub fn note(&mut self, text: &str) {
        self.remark(Tone::Muted, text);
    }

    /// Says how many entries a table lacks, if any.
    pub fn left_out(&mut self, count: u64, noun: &str) {
        if count > 0 {
            self.note(&format!("Left out: {} (--top N, --all).", counted(count, noun)));
        }
    }

    /// A fact with a label of at most ten characters.
    pub fn fact(&mut self, label: &str, tone: Tone, text: &str) {
        self.blocks.push(Block::Fact { label: label.into(), tone, text: text.into() });
    }

    /// An entry of a numbered list.
    pub fn item(&mut self, number: usize, text: &str) {
        self.blocks.push(Block::Item { number, text: text.into() });
    }

    /// A command that follows up on the item before.
    pub fn command(&mut self, command: &str) {
        self.blocks.push(Block::Command(command.into()));
    }

    /// A table. One without rows, and columns without content, are left out.
    pub fn table(&mut self, table: Table) {
        if !table.rows.is_empty() {
            self.blocks.push(Block::Table(table));
        }
    }

    /// Lines in a font of fixed width, each made of pieces that follow one another without a space.
    pub fn listing(&mut self, lines: Vec<Vec<Cell>>) {
        self.blocks.push(Block::Listing(lines));
    }

    /// Whether it says nothing.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }
}

/// Text with a tone, in a [`Table`] or a listing.
#[derive(Clone, Debug, Default)]
pub struct Cell {
    text: String,
    tone: Tone,
}

impl Cell {
    /// A cell that is not plain.
    pub fn new(tone: Tone, text: impl AsRef<str>) -> Self {
        Self { text: printable(text.as_ref()), tone }
    }
}

impl<T: AsRef<str>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::new(Tone::Plain, text)
    }
}

#[derive(Clone, Debug)]
struct Column {
    title: String,
    is_right_aligned: bool,
}

#[derive(Clone, Debug)]
struct Row {
    cells: Vec<Cell>,
    /// Lines that stand below the row and span its columns.
    details: Vec<String>,
}

/// Rows of cells under titles.
#[derive(Clone, Debug)]
pub struct Table {
    columns: Vec<Column>,
    rows: Vec<Row>,
    /// It is all of its document, so it has no indent and keeps empty columns for scripts.
    stands_alone: bool,
}

impl Table {
    /// Titles are separated by `|`. Each begins with `<` or `>` for its column's alignment.
    pub fn new(titles: &str) -> Self {
        let column = |title: &str| Column {
            title: title.trim_start_matches(['<', '>']).into(),
            is_right_aligned: title.starts_with('>'),
        };
        Self {
            columns: titles.split('|').map(column).collect(),
            rows: Vec::new(),
            stands_alone: false,
        }
    }

    /// A table that belongs to no section.
    pub fn alone(titles: &str) -> Self {
        Self { stands_alone: true, ..Self::new(titles) }
    }

    /// Adds a row. Cells that it lacks at its end are empty.
    pub fn push(&mut self, cells: Vec<Cell>) {
        self.push_with_details(cells, Vec::new());
    }

    /// Adds a row, and lines below it.
    pub fn push_with_details(&mut self, mut cells: Vec<Cell>, details: Vec<String>) {
        cells.resize_with(self.columns.len(), Cell::default);
        self.rows.push(Row { cells, details });
    }

    /// The positions of the columns that are shown.
    fn shown_columns(&self) -> impl Iterator<Item = usize> + Clone {
        let has_content = |&at: &usize| self.rows.iter().any(|row| !row.cells[at].text.is_empty());
        (0..self.columns.len()).filter(move |at| self.stands_alone || has_content(at))
    }
}

/// The cells of a row, from strings and [`Cell`]s.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($crate::document::Cell::from($cell)),*] };
}
pub(crate) use row;

/// Text from a capture must not move the cursor, recolour the terminal or reverse a line.
pub(crate) fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for c in text.chars() {
        match c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            true => printable.extend(c.escape_default()),
            false => printable.push(c),
        }
    }
    printable
}
