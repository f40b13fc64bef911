//! Documents as HTML. Whatever comes from a log passes through [`Text`].

use std::fmt::{self, Write};

use hexprof_model::text::printable;

use crate::document::{Block, ColumnKind, Document, Table};

/// Shows as itself in an element or a quoted attribute.
pub(super) struct Text<'a>(pub(super) &'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        printable(self.0).chars().try_for_each(|c| match c {
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '&' => f.write_str("&amp;"),
            '"' => f.write_str("&quot;"),
            '\'' => f.write_str("&#39;"),
            _ => f.write_char(c),
        })
    }
}

pub(super) fn each<T>(items: impl IntoIterator<Item = T>, markup: impl FnMut(T) -> String) -> String {
    items.into_iter().map(markup).collect()
}

/// The class of the style sheet's colour with this number. They repeat after eight.
pub(super) fn colour(number: usize) -> String {
    format!("c{}", number % 8)
}

/// Sets a command that a sentence quotes as code.
fn prose(text: &str) -> String {
    let quoted =
        text.split_once("`hexprof ").and_then(|(before, rest)| Some((before, rest.split_once('`')?)));
    quoted.map_or_else(
        || Text(text).to_string(),
        |(before, (command, after))| {
            format!("{}<code>hexprof {}</code>{}", Text(before), Text(command), Text(after))
        },
    )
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
    let (left, width) = (start.clamp(0.0, 1.0) * 100.0, length.clamp(0.0, 1.0) * 100.0);
    format!("<i class=\"{class}\" style=\"left:{left:.2}%;width:{width:.2}%\" title=\"{}\"></i>", Text(title))
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading(text) => format!("<h3>{}</h3>\n", Text(text)),
        Block::Paragraph(text) => format!("<p>{}</p>\n", Text(text)),
        Block::Note(text) => note(text),
        Block::Fields(fields) => {
            let field = |(label, value): &(String, String)| {
                format!("<dt>{}</dt><dd>{}</dd>\n", Text(label), Text(value))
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
    let rows = each(table.rows.iter().filter(|row| row.iter().skip(1).any(|cell| !cell.is_empty())), |row| {
        format!(
            "<tr>{}</tr>\n",
            each(&shown, |&index| format!("<td class=\"{}\">{}</td>", class(index), Text(&row[index])))
        )
    });
    format!(
        "<div class=\"scroll\"><table>\n<thead><tr>{titles}</tr></thead>\n<tbody>\n{rows}</tbody></table></div>\n"
    )
}
