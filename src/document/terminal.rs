//! Renders a document for a terminal, with or without colours.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use textwrap::WordSplitter;
use unicode_width::UnicodeWidthStr;

use super::{Block, Cell, Document, Table, Tone, printable};

/// Prose is wrapped at this column.
const WIDTH: usize = 100;
const LABEL_WIDTH: usize = 11;

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Terminal::render(self, false))
    }
}

impl Document {
    /// Its text with ANSI colours.
    pub fn to_ansi(&self) -> String {
        Terminal::render(self, true)
    }
}

struct Terminal {
    text: String,
    has_colours: bool,
}

impl Terminal {
    fn render(document: &Document, has_colours: bool) -> String {
        let mut out = Self { text: String::new(), has_colours };
        for block in &document.blocks {
            match block {
                Block::Gap => out.text.push('\n'),
                Block::Heading(text) => out.line(Tone::Strong, &printable(text)),
                Block::Line(tone, text) => out.line(*tone, &printable(text)),
                Block::Paragraph(tone, text) => out.wrap("", *tone, text),
                Block::Remark(tone, text) => out.wrap("  ", *tone, text),
                Block::Fact { label, tone, text } => {
                    out.wrap(&format!("  {label:LABEL_WIDTH$}"), *tone, text)
                }
                Block::Item { number, text } => {
                    out.wrap(&format!("  {number}. "), Tone::Plain, text)
                }
                Block::Command(text) => {
                    out.line(Tone::Accent, &format!("     {}", printable(text)))
                }
                Block::Table(table) => out.table(table),
                Block::Listing(lines) => {
                    for line in lines {
                        line.iter().for_each(|piece| out.put(piece.tone, &piece.text));
                        out.text.push('\n');
                    }
                }
            }
        }
        out.text
    }

    fn put(&mut self, tone: Tone, text: &str) {
        let style = match tone {
            _ if !self.has_colours => Style::new(),
            Tone::Plain => Style::new(),
            Tone::Strong => Style::new().bold(),
            Tone::Muted => Style::new().dimmed(),
            Tone::Accent => AnsiColor::Cyan.on_default(),
            Tone::Good => AnsiColor::Green.on_default(),
            Tone::Bad => AnsiColor::Red.on_default(),
            Tone::Caution => AnsiColor::Yellow.on_default(),
        };
        _ = write!(self.text, "{style}{text}{style:#}");
    }

    fn line(&mut self, tone: Tone, text: &str) {
        self.put(tone, text);
        self.text.push('\n');
    }

    /// `lead` also sets how far the later lines are indented. Names and paths are never split.
    fn wrap(&mut self, lead: &str, tone: Tone, text: &str) {
        let options = textwrap::Options::new(WIDTH.saturating_sub(lead.width()));
        let options = options.break_words(false).word_splitter(WordSplitter::NoHyphenation);
        let indent = " ".repeat(lead.width());
        for (number, line) in textwrap::wrap(&printable(text), options).iter().enumerate() {
            self.put(Tone::Muted, if number == 0 { lead } else { &indent });
            self.line(tone, line);
        }
    }

    fn table(&mut self, table: &Table) {
        let titles = Vec::from_iter(table.columns.iter().map(|c| Cell::new(Tone::Muted, &c.title)));
        let rows = table.rows.iter().map(|row| (&row.cells, &row.details[..]));
        let rows = std::iter::once((&titles, &[][..])).chain(rows);
        let widest = |at: usize| rows.clone().map(|row| row.0[at].text.width()).max().unwrap_or(0);
        let columns: Vec<_> = table.shown_columns().map(|at| (at, widest(at))).collect();
        for (cells, details) in rows {
            let mut spaces = if table.stands_alone { 0 } else { 2 };
            for &(at, widest) in &columns {
                let (Cell { text, tone }, is_right) =
                    (&cells[at], table.columns[at].is_right_aligned);
                let padding = widest - text.width();
                spaces += if is_right { padding } else { 0 };
                if !text.is_empty() {
                    self.text.extend(std::iter::repeat_n(' ', std::mem::take(&mut spaces)));
                    self.put(*tone, text);
                }
                spaces += 2 + if is_right { 0 } else { padding };
            }
            self.text.push('\n');
            details
                .iter()
                .for_each(|line| self.line(Tone::Plain, &format!("    {}", printable(line))));
        }
    }
}
