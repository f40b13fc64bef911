//! Documents as HTML. Whatever comes from a log passes through [`Text`].

use std::fmt::{self, Write};

use hexprof_model::text::printable;

use crate::document::commands::{Stretch, stretches};
use crate::document::{Block, ColumnKind, Document, Table};

/// Shows as itself in an element or a quoted attribute.
pub(crate) struct Text<'a>(pub(crate) &'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        printable(self.0).chars().try_for_each(|c| match c {
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '&' => f.write_str("&amp;"),
            '"' => f.write_str("&quot;"),
            '\'' => f.write_str("&#39;"),
            // XML forbids these two.
            '\u{fffe}' | '\u{ffff}' => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(c),
        })
    }
}

pub(crate) fn each<T>(items: impl IntoIterator<Item = T>, markup: impl FnMut(T) -> String) -> String {
    items.into_iter().map(markup).collect()
}

/// The class of the style sheet's colour with this number. They repeat after eight.
pub(super) fn colour(number: usize) -> String {
    format!("c{}", number % 8)
}

/// Sets the commands that a sentence quotes as code.
fn prose(text: &str) -> String {
    each(stretches(text), |stretch| match stretch {
        Stretch::Words(words) => Text(words).to_string(),
        Stretch::Command(command) => format!("<code>{}</code>", Text(command)),
    })
}

pub(super) fn document(document: &Document) -> String {
    each(document.blocks(), block)
}

/// For a document that fills a section, which has a title of its own.
pub(super) fn without_heading(document: &Document) -> String {
    each(document.blocks().iter().skip_while(|block| matches!(block, Block::Heading(_))), block)
}

pub(super) fn note(text: &str) -> String {
    format!("<p class=\"note\">{}</p>\n", prose(text))
}

pub(super) fn list(items: &[String]) -> String {
    format!("<ol>\n{}</ol>\n", each(items, |item| format!("<li>{}</li>\n", prose(item))))
}

/// Each entry has a colour's class and a label.
pub(super) fn legend(entries: impl IntoIterator<Item = (String, String)>) -> String {
    let entry =
        |(class, label): (String, String)| format!("<li><i class=\"{class}\"></i>{}</li>", Text(&label));
    format!("<ul class=\"legend\">{}</ul>\n", each(entries, entry))
}

/// One stretch of a bar, placed in shares of the bar's length.
pub(super) fn segment(class: &str, start: f64, length: f64, title: &str) -> String {
    let left = start.clamp(0.0, 1.0) * 100.0;
    let width = length.clamp(0.0, 1.0) * 100.0;
    format!("<i class=\"{class}\" style=\"left:{left:.2}%;width:{width:.2}%\" title=\"{}\"></i>", Text(title))
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading(text) => format!("<h3>{}</h3>\n", Text(text)),
        Block::Paragraph(text) => format!("<p>{}</p>\n", Text(text)),
        Block::Note(text) => note(text),
        Block::Fields(fields) => {
            let field = |(label, value): &(String, String)| {
                format!("<dt>{}</dt><dd>{}</dd>\n", Text(label), prose(value))
            };
            format!("<dl>\n{}</dl>\n", each(fields, field))
        }
        Block::List(items) => list(items),
        Block::Table(rows) => table(rows),
        Block::Drawing(lines) => format!("<pre>{}</pre>\n", each(lines, |line| format!("{}\n", Text(line)))),
        Block::Details(summary, body) => {
            format!("<details><summary>{}</summary>\n{}</details>\n", Text(summary), document(body))
        }
    }
}

fn table(table: &Table) -> String {
    rows_of(table, "", |_, cells| format!("<tr>{cells}</tr>\n"))
}

/// `decoration` takes a row's index, and gives its class and the markup of its bars.
pub(super) fn compared_table(table: &Table, decoration: impl Fn(usize) -> (&'static str, String)) -> String {
    rows_of(table, "<th>before, after</th>", |index, cells| {
        let (class, bars) = decoration(index);
        format!("<tr class=\"{class}\">{cells}<td class=\"pair\">{bars}</td></tr>\n")
    })
}

/// `row` makes a row of its index and its cells.
fn rows_of(table: &Table, more_titles: &str, row: impl Fn(usize, String) -> String) -> String {
    let in_use = |index: &usize| table.rows.iter().any(|row| !row[*index].is_empty());
    let shown: Vec<usize> = (0..table.columns.len()).filter(in_use).collect();
    let class = |index: usize| match table.columns[index].kind {
        ColumnKind::Words => "words",
        ColumnKind::Code => "code",
        ColumnKind::Number => "number",
    };
    let titles = each(&shown, |&index| {
        format!("<th class=\"{}\">{}</th>", class(index), Text(&table.columns[index].title))
    });
    let filled =
        table.rows.iter().enumerate().filter(|(_, cells)| cells.iter().skip(1).any(|cell| !cell.is_empty()));
    let rows = each(filled, |(number, cells)| {
        row(
            number,
            each(&shown, |&index| format!("<td class=\"{}\">{}</td>", class(index), Text(&cells[index]))),
        )
    });
    format!(
        "<div class=\"scroll\"><table>\n<thead><tr>{titles}{more_titles}</tr></thead>\n<tbody>\n{rows}</tbody></table></div>\n"
    )
}
