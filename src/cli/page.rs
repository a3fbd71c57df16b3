//! Laying out text and tables, with colour only where stdout is a terminal.

use std::fmt::Write as _;
use std::io::{self, Write as _};

use anstyle::{AnsiColor, Style};

use super::terminal::printable;
use super::wording::{kernel_names, percent_of};
use crate::diagnostic::counted;
use crate::input::NO_DISPATCH;
use crate::pipeline::{Coverage, UNKNOWN_GPU};

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const ACCENT: Style = AnsiColor::Cyan.on_default();
pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default();
pub(super) const CAUTION: Style = AnsiColor::Yellow.on_default();

/// Prose is wrapped at this column.
const WIDTH: usize = 100;
const LABEL_WIDTH: usize = 11;

/// Text for stdout. Whatever is added is made printable, since much of it comes from a capture.
#[derive(Debug, Default)]
pub(super) struct Page(String, Vec<Part>);

/// What a page says, before it is laid out. The HTML report shows the same words.
#[derive(Debug)]
pub(super) enum Part {
    Text { lead: String, style: Style, text: String },
    Table(Table),
}

impl Page {
    pub fn print(&self) -> io::Result<()> {
        anstream::stdout().lock().write_all(self.0.as_bytes())
    }

    pub fn into_parts(self) -> Vec<Part> {
        self.1
    }

    /// An empty line, unless there is one already.
    pub fn gap(&mut self) -> &mut Self {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
        self
    }

    /// One line, however long.
    pub fn styled(&mut self, style: Style, text: &str) {
        self.1.push(Part::Text { lead: String::new(), style, text: text.into() });
        self.put_line(style, text);
    }

    fn put_line(&mut self, style: Style, text: &str) {
        self.put(style, text);
        self.0.push('\n');
    }

    /// Wrapped text after `lead`, which also sets how far the later lines are indented.
    pub fn paragraph(&mut self, lead: &str, style: Style, text: &str) {
        self.1.push(Part::Text { lead: lead.into(), style, text: text.into() });
        let (mut lead, mut line) = (lead.to_owned(), String::new());
        for word in text.split(' ') {
            if !line.is_empty() && width(&lead) + width(&line) + width(word) >= WIDTH {
                self.put(DIM, &lead);
                self.put_line(style, &std::mem::take(&mut line));
                lead = " ".repeat(width(&lead));
            }
            line.extend([if line.is_empty() { "" } else { " " }, word]);
        }
        self.put(DIM, &lead);
        self.put_line(style, &line);
    }

    /// A labelled fact.
    pub fn fact(&mut self, label: &str, style: Style, text: &str) {
        self.paragraph(&format!("  {label:LABEL_WIDTH$}"), style, text);
    }

    /// A remark below a table.
    pub fn note(&mut self, text: &str) {
        self.paragraph("  ", DIM, text);
    }

    /// Says how many entries a table lacks, if any.
    pub fn left_out(&mut self, count: u64, noun: &str) {
        if count > 0 {
            self.note(&format!("Left out: {} (--top N, --all).", counted(count, noun)));
        }
    }

    pub fn dispatch_heading(&mut self, coverage: &Coverage) {
        if coverage.dispatch == NO_DISPATCH && coverage.untraced_launches > 0 {
            self.gap().styled(BOLD, "Samples without a dispatch");
            return;
        }
        let (dispatch, Coverage { gpu, waves, .. }) = (coverage.name(), coverage);
        let kernels = match &coverage.kernel_names[..] {
            [] if coverage.untraced_launches > 1 => "one or more unnamed kernels".into(),
            names => kernel_names(names),
        };
        let (others, waves) = match coverage.untraced_launches {
            0 => (String::new(), counted(*waves, "traced wave")),
            1 => (String::new(), "not traced".into()),
            all => (format!(" and {}", counted(all - 1, "later launch")), "not traced".into()),
        };
        let gpu = if gpu == UNKNOWN_GPU { String::new() } else { format!(" on {gpu}") };
        self.gap().styled(BOLD, &format!("Dispatch {dispatch}{others}: {kernels}{gpu}, {waves}"));
        if coverage.stitched < coverage.instructions {
            let matched = percent_of(coverage.stitched, coverage.instructions);
            let text =
                format!("Only the {matched} of instructions that were matched to code count.");
            self.paragraph("  ", CAUTION, &text);
        }
    }

    /// Columns without content are left out.
    pub fn table(&mut self, Table { headings, rows }: Table) {
        let widest =
            |column: usize| rows.iter().map(|row| width(&row[column].0)).max().unwrap_or(0);
        let columns: Vec<(usize, usize)> = (0..headings.len())
            .filter(|&column| widest(column) > 0)
            .map(|column| (column, widest(column).max(width(&headings[column]) - 1)))
            .collect();
        let titles: Vec<Cell> =
            headings.iter().map(|heading| Cell::new(DIM, &heading[1..])).collect();
        for row in std::iter::once(&titles).chain(&rows).filter(|_| !rows.is_empty()) {
            let mut spaces = 0;
            for &(column, widest) in &columns {
                let (Cell(text, style), is_right) =
                    (&row[column], headings[column].starts_with('>'));
                let padding = widest - width(text);
                spaces += 2 + if is_right { padding } else { 0 };
                if !text.is_empty() {
                    _ = write!(self.0, "{:spaces$}{style}{text}{style:#}", "");
                    spaces = 0;
                }
                spaces += if is_right { 0 } else { padding };
            }
            self.0.push('\n');
        }
        self.1.push(Part::Table(Table { headings, rows }));
    }

    fn put(&mut self, style: Style, text: &str) {
        _ = write!(self.0, "{style}{}{style:#}", printable(text));
    }
}

fn width(text: &str) -> usize {
    text.chars().count()
}

#[derive(Clone, Debug)]
pub(super) struct Cell(pub String, pub Style);

impl Cell {
    pub fn new(style: Style, text: impl AsRef<str>) -> Self {
        Self(printable(text.as_ref()), style)
    }
}

impl<T: AsRef<str>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::new(PLAIN, text)
    }
}

#[derive(Debug)]
pub(super) struct Table {
    pub headings: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    /// Headings are separated by `|`. Each begins with `<` or `>` for its column's alignment.
    pub fn new(headings: &str) -> Self {
        Self { headings: headings.split('|').map(str::to_owned).collect(), rows: Vec::new() }
    }

    pub fn push(&mut self, mut row: Vec<Cell>) {
        row.resize(self.headings.len(), "".into());
        self.rows.push(row);
    }
}

/// A row of a [`Table`], from strings and cells.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($crate::cli::page::Cell::from($cell)),*] };
}
pub(super) use row;
