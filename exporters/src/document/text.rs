//! Documents for a terminal. Nothing is cut off: what does not fit moves to the next line.

use anstyle::{AnsiColor, Style};
use hexprof_model::text::printable;
use textwrap::core::Word;
use textwrap::{Options, WordSeparator, WordSplitter};
use unicode_width::UnicodeWidthStr;

use super::{Block, Column, ColumnKind, Document, Table};

const HEADING: Style = Style::new().bold();
const LABEL: Style = AnsiColor::Cyan.on_default();
const SMALL_PRINT: Style = Style::new().dimmed();
const PLAIN: Style = Style::new();
const MIN_WIDTH: usize = 40;
const DEFAULT_WIDTH: usize = 80;
const GAP: &str = "  ";
const FOLD_INDENT: &str = "    ";

/// What the terminal can show. The default is 80 columns without colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextStyle {
    /// The length of a line, in columns.
    pub width: usize,
    /// Whether to write ANSI codes for colour and bold.
    pub colour: bool,
}

impl TextStyle {
    /// A style for lines of `width` columns. A width under 40 is raised to 40.
    pub fn new(width: usize, colour: bool) -> Self {
        Self { width: width.max(MIN_WIDTH), colour }
    }
}

impl Default for TextStyle {
    fn default() -> Self {
        Self::new(DEFAULT_WIDTH, false)
    }
}

impl Document {
    /// The document as lines for a terminal, with control characters spelled out.
    pub fn to_text(&self, style: TextStyle) -> String {
        let mut writer = TextWriter { style, text: String::new() };
        writer.document(self);
        writer.text
    }
}

/// Lays out blocks, and collects their lines.
struct TextWriter {
    style: TextStyle,
    text: String,
}

impl TextWriter {
    fn document(&mut self, document: &Document) {
        let mut follows_heading = true;
        for block in document.blocks() {
            if !follows_heading {
                self.text.push('\n');
            }
            follows_heading = matches!(block, Block::Heading(_));
            self.block(block);
        }
    }

    fn block(&mut self, block: &Block) {
        match block {
            Block::Heading(text) => self.wrapped("", text, HEADING),
            Block::Paragraph(text) => self.wrapped("", text, PLAIN),
            Block::Note(text) => self.wrapped("", text, SMALL_PRINT),
            Block::Fields(fields) => {
                let width = fields.iter().map(|(label, _)| printable(label).width()).max().unwrap_or(0);
                for (label, value) in fields {
                    self.wrapped(&(padded(&printable(label), width, false) + GAP), value, PLAIN);
                }
            }
            Block::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.wrapped(&format!("{}. ", index + 1), item, PLAIN);
                }
            }
            Block::Table(table) => self.table(table),
            Block::Drawing(lines) => lines.iter().for_each(|line| self.line("", &printable(line), PLAIN)),
            Block::Details(summary, body) => {
                self.wrapped("", summary, HEADING);
                self.document(body);
            }
        }
    }

    fn wrapped(&mut self, label: &str, text: &str, style: Style) {
        let indent = " ".repeat(label.width());
        let room = self.style.width.saturating_sub(indent.len());
        for (index, line) in wrap(&printable(text), room).iter().enumerate() {
            self.line(if index == 0 { label } else { &indent }, line, style);
        }
    }

    fn line(&mut self, label: &str, text: &str, style: Style) {
        for (piece, style) in [(label, LABEL), (text.trim_end(), style)] {
            if self.style.colour && !piece.trim().is_empty() {
                self.text.extend([format!("{style}{piece}{style:#}")]);
            } else {
                self.text.push_str(piece);
            }
        }
        self.text.push('\n');
    }

    fn table(&mut self, table: &Table) {
        let inert = |cells: &Vec<String>| cells.iter().map(|cell| printable(cell).into_owned()).collect();
        let titles: Vec<String> = inert(&table.columns.iter().map(|column| column.title.clone()).collect());
        let rows: Vec<Vec<String>> = table.rows.iter().map(inert).collect();
        let layout = ColumnLayout::fit(table, &titles, &rows, self.style.width);
        for line in layout.lines(table, &titles) {
            self.line("", &line, HEADING);
        }
        for row in &rows {
            for line in layout.lines(table, row) {
                self.line("", &line, PLAIN);
            }
            let folded = layout.folded.iter().filter(|&&index| !row[index].is_empty()).map(|&index| {
                format!("{}{}", table.columns[index].fold_label.as_deref().unwrap_or(""), row[index])
            });
            for line in pack(folded, self.style.width - FOLD_INDENT.len()) {
                self.line(FOLD_INDENT, &line, SMALL_PRINT);
            }
        }
    }
}

/// Which columns stand side by side, and how wide each is.
struct ColumnLayout {
    widths: Vec<usize>,
    shown: Vec<usize>,
    folded: Vec<usize>,
}

impl ColumnLayout {
    const ROOMY_WORDS: usize = 16;
    const NARROWEST_WORDS: usize = 10;

    fn fit(table: &Table, titles: &[String], rows: &[Vec<String>], room: usize) -> Self {
        let columns = 0..titles.len();
        let widest = |index: usize| rows.iter().map(|row| row[index].width()).max().unwrap_or(0);
        let mut layout = Self {
            widths: columns.clone().map(|index| widest(index).max(titles[index].width())).collect(),
            shown: columns.filter(|&index| rows.is_empty() || widest(index) > 0).collect(),
            folded: Vec::new(),
        };
        if layout.width() > room {
            let folds_first = |index: &usize| {
                table.columns[*index].fold_label.is_some() && !table.columns[*index].folds_last
            };
            layout.folded = layout.shown.iter().copied().filter(folds_first).collect();
            layout.shown.retain(|index| !folds_first(index));
        }
        layout.narrow_words(table, room, Self::ROOMY_WORDS);
        while let Some(position) = layout.shown.iter().rposition(|&index| table.columns[index].folds_last)
            && layout.width() > room
        {
            layout.folded.push(layout.shown.remove(position));
        }
        layout.folded.sort_unstable();
        layout.narrow_words(table, room, Self::NARROWEST_WORDS);
        layout
    }

    /// Takes from the widest columns of words, whose cells then wrap.
    fn narrow_words(&mut self, table: &Table, room: usize, narrowest: usize) {
        while self.width() > room {
            let may_narrow = |column: &Column| {
                column.kind != ColumnKind::Number && !(column.breaks_last && narrowest == Self::ROOMY_WORDS)
            };
            let words = self.shown.iter().filter(|&&index| may_narrow(&table.columns[index]));
            match words.max_by_key(|&&index| self.widths[index]) {
                Some(&index) if self.widths[index] > narrowest => {
                    self.widths[index] = (self.widths[index] - 1).min(room);
                }
                _ => break,
            }
        }
    }

    fn width(&self) -> usize {
        self.shown
            .iter()
            .map(|&index| self.widths[index] + GAP.len())
            .sum::<usize>()
            .saturating_sub(GAP.len())
    }

    fn lines(&self, table: &Table, row: &[String]) -> Vec<String> {
        let cells: Vec<_> = self.shown.iter().map(|&i| (i, wrap(&row[i], self.widths[i]))).collect();
        let height = cells.iter().map(|(_, lines)| lines.len()).max().unwrap_or(0);
        let line = |depth: usize| {
            let pieces = cells.iter().map(|(index, lines)| {
                let to_right = table.columns[*index].kind == ColumnKind::Number;
                padded(lines.get(depth).map_or("", String::as_str), self.widths[*index], to_right)
            });
            pieces.collect::<Vec<_>>().join(GAP)
        };
        (0..height).map(line).collect()
    }
}

/// Breaks at spaces, and between the parts of a fused op.
fn wrap(text: &str, room: usize) -> Vec<String> {
    if text.width() <= room {
        return vec![text.to_owned()];
    }
    let words = WordSeparator::Custom(|line| Box::new(line.split_inclusive([' ', '+']).map(Word::from)));
    let options = Options::new(room.max(1)).word_separator(words).word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(text, options).into_iter().map(Into::into).collect()
}

/// Fills lines with whole items, and breaks only an item that is longer than a line.
fn pack(items: impl Iterator<Item = String>, room: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.width() + GAP.len() + item.width() <= room => line.extend([GAP, &item]),
            _ => lines.extend(wrap(&item, room)),
        }
    }
    lines
}

fn padded(text: &str, width: usize, to_right: bool) -> String {
    let padding = " ".repeat(width.saturating_sub(text.width()));
    if to_right { padding + text } else { text.to_owned() + &padding }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table_of(dims: &str) -> String {
        let mut table =
            Table::new([Column::code("op"), Column::code("dims").foldable(), Column::number("µs")]);
        table.row(["MUL_MAT".to_owned(), dims.to_owned(), "7".to_owned()]);
        Document::new().table(table).to_text(TextStyle::new(40, false))
    }

    #[test]
    fn a_table_that_fits_has_one_line_a_row() {
        assert_eq!(table_of("4:4"), "op       dims  µs\nMUL_MAT  4:4    7\n");
    }

    #[test]
    fn a_wide_table_folds_and_hides_nothing() {
        assert_eq!(
            table_of("2048:2048 x 2048:512 x 2048:512 -> 2048:512"),
            "op       µs\nMUL_MAT   7\n    2048:2048 x 2048:512 x 2048:512 ->\n    2048:512\n"
        );
    }

    #[test]
    fn escape_codes_are_spelled_out() {
        assert!(table_of("\x1b]0;x\x07").contains(r"\u{1b}]0;x\u{7}"));
    }
}
