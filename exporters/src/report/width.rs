//! Limits on the widths of columns: those of `--width`, and those that make the table fit a terminal.

use std::str::FromStr;

use hexprof_analyzer::report::ReportView;
use hexprof_model::text::printable;
use unicode_width::UnicodeWidthStr;

use super::columns::ColumnId;
use crate::hotspot_columns::{Figure, KeyColumn};

/// The space between two columns of text.
const GAP: usize = 2;
const ELLIPSIS: &str = "...";
/// The limit that hides a column.
const HIDDEN: usize = 0;

/// What a wide terminal gives up, in this order, until each group takes one line.
const SACRIFICES: [Width; 12] = [
    Width::new(ColumnId::Figure(Figure::Vtcm), HIDDEN),
    Width::new(ColumnId::Figure(Figure::Max), HIDDEN),
    Width::new(ColumnId::Key(KeyColumn::Role), 24),
    Width::new(ColumnId::Figure(Figure::P95), HIDDEN),
    Width::new(ColumnId::Key(KeyColumn::Dims), 46),
    Width::new(ColumnId::Key(KeyColumn::Types), 18),
    Width::new(ColumnId::Figure(Figure::Headroom), HIDDEN),
    Width::new(ColumnId::Key(KeyColumn::Role), 16),
    Width::new(ColumnId::Key(KeyColumn::Dims), 34),
    Width::new(ColumnId::Key(KeyColumn::Types), 8),
    Width::new(ColumnId::Figure(Figure::Tflops), HIDDEN),
    Width::new(ColumnId::Figure(Figure::Median), HIDDEN),
];

/// The columns that `--width` can name: those of upstream's script, and then ours.
const NAMED_COLUMNS: [ColumnId; 26] = [
    ColumnId::Key(KeyColumn::Op),
    ColumnId::Key(KeyColumn::Dims),
    ColumnId::Key(KeyColumn::Types),
    ColumnId::Figure(Figure::Count),
    ColumnId::Figure(Figure::Total),
    ColumnId::Figure(Figure::Mean),
    ColumnId::Figure(Figure::Max),
    ColumnId::Figure(Figure::MeanCycles),
    ColumnId::Figure(Figure::MaxCycles),
    ColumnId::MeanPmu,
    ColumnId::MaxPmu,
    ColumnId::Figure(Figure::Share),
    ColumnId::Figure(Figure::Median),
    ColumnId::Figure(Figure::P95),
    ColumnId::Key(KeyColumn::Kernel),
    ColumnId::Key(KeyColumn::Layout),
    ColumnId::Figure(Figure::Vtcm),
    ColumnId::Figure(Figure::Gbps),
    ColumnId::Figure(Figure::Tflops),
    ColumnId::Figure(Figure::Roof),
    ColumnId::Figure(Figure::Headroom),
    ColumnId::Key(KeyColumn::Layer),
    ColumnId::Key(KeyColumn::Role),
    ColumnId::Key(KeyColumn::Session),
    ColumnId::Key(KeyColumn::Tensor),
    ColumnId::Key(KeyColumn::Phase),
];

/// The names that `--width` takes. The column of types also goes by its title.
fn column_names() -> impl Iterator<Item = (&'static str, ColumnId)> {
    let by_title = (KeyColumn::Types.title(), ColumnId::Key(KeyColumn::Types));
    NAMED_COLUMNS.into_iter().map(|column| (column.name(), column)).chain([by_title])
}

/// A limit on a column's width, as `dims:40`. 0 hides the column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Width {
    column: ColumnId,
    characters: usize,
}

impl Width {
    const fn new(column: ColumnId, characters: usize) -> Self {
        Self { column, characters }
    }

    /// Whether the view's table has this column.
    pub fn applies_to(&self, view: &ReportView) -> bool {
        ColumnId::all_of(view).contains(&self.column)
    }
}

impl std::fmt::Display for Width {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.column.name(), self.characters)
    }
}

impl FromStr for Width {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, limit) = text.rsplit_once(':').ok_or("write it as COLUMN:N, such as dims:50")?;
        let name = name.to_ascii_lowercase().replace('_', "-");
        let Some((_, column)) = column_names().find(|(known, _)| *known == name) else {
            let names: Vec<_> = column_names().map(|(name, _)| name).collect();
            return Err(format!("the columns are {}", names.join(", ")));
        };
        let characters = limit.parse().map_err(|_| format!("`{limit}` is not a number of characters"))?;
        Ok(Self { column, characters })
    }
}

/// The user's `widths`, with as many more as it takes to give each group one line of `room` characters. `None` if
/// no limits can do that. The column that sets the order is never given up, and neither is one that the user named.
pub(super) fn fitting(view: &ReportView, widths: &[Width], room: usize) -> Option<Vec<Width>> {
    let sets_order = |column| matches!(column, ColumnId::Figure(figure) if figure.sort() == Some(view.order));
    let mut sacrifices = SACRIFICES
        .into_iter()
        .filter(|sacrifice| !sets_order(sacrifice.column) && limit(widths, sacrifice.column).is_none());
    let mut limits = widths.to_vec();
    while line_width(view, &limits) > room {
        limits.push(sacrifices.next()?);
    }
    Some(limits)
}

/// The width of the table if nothing is folded.
pub(super) fn line_width(view: &ReportView, widths: &[Width]) -> usize {
    let each = ColumnId::all_of(view).into_iter().map(|column| {
        let cell = |group| cut(column.cell(view, group), column, widths);
        let cells = view.groups.iter().map(|group| printable(&cell(group)).width());
        let widest = cells.max().filter(|widest| *widest > 0);
        widest.map_or(0, |widest| widest.max(column.layout(view, false).title.width()) + GAP)
    });
    each.sum::<usize>().saturating_sub(GAP)
}

pub(super) fn is_hidden(column: ColumnId, widths: &[Width]) -> bool {
    limit(widths, column) == Some(HIDDEN)
}

/// A cell's text, within its column's limit.
pub(super) fn cut(mut text: String, column: ColumnId, widths: &[Width]) -> String {
    if let Some(limit) = limit(widths, column).filter(|limit| text.width() > *limit) {
        while text.width() + ELLIPSIS.len() > limit && text.pop().is_some() {}
        text.push_str(&ELLIPSIS[..limit.min(ELLIPSIS.len())]);
    }
    text
}

/// Of several limits on one column, the last counts.
fn limit(widths: &[Width], column: ColumnId) -> Option<usize> {
    widths.iter().rfind(|width| width.column == column).map(|width| width.characters)
}
