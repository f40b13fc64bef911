//! Documents as HTML, and the small elements that the page's sections share.

use crate::document::commands::{Stretch, stretches};
use crate::document::{Block, ColumnKind, Document, Table};
use crate::markup::{LINE_BREAK, Markup, html};

/// The style sheet's classes of colour.
const COLOURS: [&str; 8] = ["c0", "c1", "c2", "c3", "c4", "c5", "c6", "c7"];

/// What one colour means.
pub(super) struct LegendEntry {
    /// The class that sets the colour.
    pub(super) class: &'static str,
    pub(super) label: String,
}

/// What a comparison adds to a row of its table.
#[derive(Default)]
pub(super) struct RowComparison {
    /// The class that sets the verdict's colour.
    pub(super) class: &'static str,
    /// One bar for the time before, and one for the time after.
    pub(super) bars: Markup,
}

/// The class of the colour with this number. The colours repeat when they run out.
pub(super) fn colour(number: usize) -> &'static str {
    COLOURS[number % COLOURS.len()]
}

/// Sets the commands that a sentence quotes as code.
fn prose(text: &str) -> Markup {
    let marked = |stretch| match stretch {
        Stretch::Words(words) => html! { : words; },
        Stretch::Command(command) => html! { code : command; },
    };
    stretches(text).into_iter().map(marked).collect()
}

pub(super) fn document(document: &Document) -> Markup {
    document.blocks().iter().map(block).collect()
}

/// For a document that fills a section, which has a title of its own.
pub(super) fn without_heading(document: &Document) -> Markup {
    document.blocks().iter().skip_while(|block| matches!(block, Block::Heading(_))).map(block).collect()
}

pub(super) fn note(text: &str) -> Markup {
    html! { p(class = "note") : prose(text); }
}

pub(super) fn list(items: &[String]) -> Markup {
    html! { ol { @ for item in items { li : prose(item); } } }
}

pub(super) fn legend(entries: impl Iterator<Item = LegendEntry>) -> Markup {
    html! {
        ul(class = "legend") {
            @ for entry in entries {
                li { i(class = entry.class); : entry.label; }
            }
        }
    }
}

/// One part of a bar. `start` and `length` are shares of the bar's length.
pub(super) fn segment(class: &str, start: f64, length: f64, title: &str) -> Markup {
    let left = start.clamp(0.0, 1.0) * 100.0;
    let width = length.clamp(0.0, 1.0) * 100.0;
    html! { i(class = class, style = format!("left:{left:.2}%;width:{width:.2}%"), title = title); }
}

fn block(block: &Block) -> Markup {
    match block {
        Block::Heading(text) => html! { h3 : text; },
        Block::Paragraph(text) => html! { p : text; },
        Block::Note(text) => note(text),
        Block::Fields(fields) => html! {
            dl { @ for (label, value) in fields { dt : label; dd : prose(value); } }
        },
        Block::List(items) => list(items),
        Block::Table(rows) => table(rows, None, |_, cells| html! { tr : cells; }),
        Block::Drawing(lines) => html! { pre { @ for line in lines { : line; : LINE_BREAK; } } },
        Block::Details(summary, body) => html! { details { summary : summary; : document(body); } },
    }
}

/// A table with one more column, of bars. `comparison_of` takes a row's index.
pub(super) fn compared_table(rows: &Table, comparison_of: impl Fn(usize) -> RowComparison) -> Markup {
    table(rows, Some("before, after"), |index, cells| {
        let RowComparison { class, bars } = comparison_of(index);
        html! { tr(class = class) { : cells; td(class = "pair") : bars; } }
    })
}

/// Leaves out empty columns, and rows that have only a label. `row` makes a row from its index and its cells.
fn table(table: &Table, extra_title: Option<&str>, row: impl Fn(usize, Markup) -> Markup) -> Markup {
    let in_use = |column: &usize| table.rows.iter().any(|cells| !cells[*column].is_empty());
    let shown: Vec<usize> = (0..table.columns.len()).filter(in_use).collect();
    let class = |column: usize| match table.columns[column].kind {
        ColumnKind::Words => "words",
        ColumnKind::Code => "code",
        ColumnKind::Number => "number",
    };
    let titles = html! {
        @ for &column in &shown { th(class = class(column)) : &table.columns[column].title; }
        @ if let Some(title) = extra_title { th : title; }
    };
    let filled =
        table.rows.iter().enumerate().filter(|(_, cells)| cells.iter().skip(1).any(|cell| !cell.is_empty()));
    let rows = filled.map(|(index, cells)| {
        row(index, html! { @ for &column in &shown { td(class = class(column)) : &cells[column]; } })
    });
    html! {
        div(class = "scroll") {
            table {
                thead { tr : titles; }
                tbody : rows.collect::<Markup>();
            }
        }
    }
}
