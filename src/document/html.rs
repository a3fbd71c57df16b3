//! Renders a document as a card of the HTML page, whose script makes elements of these parts.
//!
//! The script sets them as text, so nothing here needs escaping.

use serde::Serialize;

use super::{Block, Cell, Document, Tone};

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum CardPart {
    Remark(Remark),
    /// Each heading begins with `<` or `>` for its column's alignment.
    Table {
        headings: Vec<String>,
        rows: Vec<Vec<Remark>>,
    },
    Listing {
        lines: Vec<Vec<Remark>>,
    },
}

#[derive(Debug, Serialize)]
pub struct Remark {
    pub label: String,
    pub tone: &'static str,
    pub text: String,
}

/// A class of the style sheet.
pub(crate) fn class_of(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "",
        Tone::Strong => "strong",
        Tone::Muted => "muted",
        Tone::Accent => "command",
        Tone::Good => "good",
        Tone::Bad => "bad",
        Tone::Caution => "caution",
    }
}

fn remark(label: &str, tone: Tone, text: &str) -> Remark {
    Remark { label: label.into(), tone: class_of(tone), text: text.into() }
}

impl Document {
    /// Its first heading, and the rest.
    pub(crate) fn to_card(&self) -> (String, Vec<CardPart>) {
        let (mut title, mut parts) = (String::new(), Vec::new());
        let cell = |cell: &Cell| remark("", cell.tone, &cell.text);
        let text =
            |label: &str, tone, text: &str| CardPart::Remark(remark(label, tone, text.trim()));
        for block in &self.blocks {
            parts.push(match block {
                Block::Gap => continue,
                Block::Heading(heading) if title.is_empty() => {
                    title.clone_from(heading);
                    continue;
                }
                Block::Heading(heading) => text("", Tone::Strong, heading),
                Block::Line(tone, words)
                | Block::Paragraph(tone, words)
                | Block::Remark(tone, words) => text("", *tone, words),
                Block::Fact { label, tone, text: words } => text(label, *tone, words),
                Block::Item { number, text: words } => {
                    text(&format!("{number}."), Tone::Plain, words)
                }
                Block::Command(command) => text("", Tone::Accent, command),
                Block::Table(table) => CardPart::Table {
                    headings: (table.columns.iter())
                        .map(|c| {
                            format!("{}{}", if c.is_right_aligned { '>' } else { '<' }, c.title)
                        })
                        .collect(),
                    rows: table
                        .rows
                        .iter()
                        .map(|row| row.cells.iter().map(cell).collect())
                        .collect(),
                },
                Block::Listing(lines) => CardPart::Listing {
                    lines: lines.iter().map(|line| line.iter().map(cell).collect()).collect(),
                },
            });
        }
        (title, parts)
    }
}
