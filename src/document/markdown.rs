//! Renders a document as GitHub's Markdown, for pull requests and CI summaries.

use super::{Block, Cell, Document, Table, Tone, printable};

impl Document {
    /// Its text as Markdown. Nothing that a capture says becomes markup, a link or a mention.
    pub fn to_markdown(&self) -> String {
        let (mut out, mut was_listed) = (String::new(), false);
        for block in &self.blocks {
            let text = match block {
                Block::Gap => {
                    was_listed = false;
                    continue;
                }
                Block::Heading(text) => format!("### {}", prose(text)),
                Block::Line(tone, text)
                | Block::Paragraph(tone, text)
                | Block::Remark(tone, text) => toned(*tone, prose(text)),
                Block::Fact { label, tone, text } => {
                    format!("- **{}:** {}", prose(label), toned(*tone, prose(text)))
                }
                Block::Item { number, text } => format!("{number}. {}", prose(text)),
                Block::Command(text) => format!("\n   {}", code(&printable(text))),
                Block::Table(rows) => table(rows),
                Block::Listing(lines) => {
                    let line =
                        |pieces: &Vec<Cell>| String::from_iter(pieces.iter().map(|p| &*p.text));
                    let text = Vec::from_iter(lines.iter().map(line)).join("\n");
                    let fence = fence(&text, 3);
                    format!("{fence}text\n{text}\n{fence}")
                }
            };
            let is_listed =
                matches!(block, Block::Fact { .. } | Block::Item { .. } | Block::Command(_));
            let is_joined =
                out.is_empty() || std::mem::replace(&mut was_listed, is_listed) && is_listed;
            out.extend([if is_joined { "" } else { "\n" }, &text, "\n"]);
        }
        out
    }
}

fn toned(tone: Tone, text: String) -> String {
    match tone {
        Tone::Strong | Tone::Bad | Tone::Caution if !text.is_empty() => format!("**{text}**"),
        _ => text,
    }
}

/// More backticks than `text` has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn code(text: &str) -> String {
    let (fence, space) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{space}{text}{space}{fence}")
}

/// GitHub finds links and mentions even in escaped text, so a word that could be one is set as
/// code, as is any word with a character of Markdown's own.
fn prose(text: &str) -> String {
    let text = printable(text.trim());
    let word = |word: &str| {
        let is_markup = word.contains(|c| "\\`*_[]<>|~#@&$".contains(c))
            || word.contains("://")
            || word.contains("www.");
        // A sentence's own punctuation stays outside the code.
        let core = word.trim_start_matches('(').trim_end_matches([',', '.', ':', ';', ')']);
        let core = if core.matches('(').count() > core.matches(')').count() { word } else { core };
        if is_markup { word.replacen(core, &code(core), 1) } else { word.into() }
    };
    let words = |text: &str| Vec::from_iter(text.split(' ').map(word)).join(" ");
    let pieces: Vec<&str> = text.split('`').collect();
    // Backticks mark code only in pairs, and only if no two spans of code then touch.
    let marks_code =
        pieces.len() % 2 == 1 && pieces.iter().skip(1).step_by(2).all(|code| !code.is_empty());
    let piece = |(at, piece): (usize, &&str)| if at % 2 == 1 { code(piece) } else { words(piece) };
    let marked = marks_code.then(|| String::from_iter(pieces.iter().enumerate().map(piece)));
    marked.filter(|marked| !marked.contains("``")).unwrap_or_else(|| words(&text))
}

fn table(table: &Table) -> String {
    let line = |cell: &dyn Fn(usize) -> String| {
        let cells = table.shown_columns().map(|at| cell(at).replace('|', "\\|"));
        format!("| {} |", Vec::from_iter(cells).join(" | "))
    };
    let mut lines = vec![
        line(&|at| prose(&table.columns[at].title)),
        line(&|at| if table.columns[at].is_right_aligned { "--:" } else { "---" }.into()),
    ];
    for row in &table.rows {
        lines.push(line(&|at| {
            let Cell { text, tone } = &row.cells[at];
            let indent = "&nbsp;".repeat(text.len() - text.trim_start_matches(' ').len());
            let is_code = text.contains(['_', '[']);
            indent + &toned(*tone, if is_code { code(text.trim()) } else { prose(text) })
        }));
        lines.extend(
            row.details.iter().map(|detail| format!("| {} |", prose(detail).replace('|', "\\|"))),
        );
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_captures_text_becomes_no_markup() {
        assert_eq!(prose("at `s_nop 0` in k<int>"), "at `s_nop 0` in `k<int>`");
        assert_eq!(prose("@team see http://x [a](b)"), "`@team` see `http://x` `[a](b)`");
        assert_eq!(prose("a` <img> b"), "`` a` `` `<img>` b");
        assert_eq!(prose("x_y`a`<img>"), "`` x_y`a`<img> ``");
        assert_eq!(prose("(my_k.py:3), and k_2:"), "(`my_k.py:3`), and `k_2`:");
        assert_eq!(prose("a\nb"), "`a\\nb`");
    }
}
