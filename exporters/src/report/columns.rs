//! Which columns the text and Markdown table of hotspots has, and what their cells hold.

use hexprof_analyzer::views::{FigureColumn, Hotspot, Ranking, TextColumn};
use hexprof_model::figures::{count, number};

use crate::document::Column;
use crate::hotspot_columns::{amount, figure_title, names_absence, remark, text_title};

/// These are shown only when they set the order.
const ON_REQUEST: [FigureColumn; 3] = [FigureColumn::Mean, FigureColumn::MeanCycles, FigureColumn::MaxCycles];
/// The length of the longest remark, `compute`. Remarks are padded to it, so that the figures line up.
const REMARK_WIDTH: usize = 7;

/// One column of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ColumnId {
    Text(TextColumn),
    Figure(FigureColumn),
}

impl ColumnId {
    /// The columns of the ranking's table, from the left.
    pub(super) fn all_of(ranking: &Ranking) -> Vec<Self> {
        let mut columns: Vec<Self> = ranking.keys.iter().copied().map(Self::Text).collect();
        let is_shown = |figure: &FigureColumn| !ON_REQUEST.contains(figure) || ranking.is_sorted_by(*figure);
        columns.extend(ranking.figures.iter().copied().filter(is_shown).map(Self::Figure));
        for column in ranking.context.iter().rev() {
            // The place in the model follows the first key. The engines follow the figures that they explain.
            let place = if *column == TextColumn::Engines { columns.len() } else { 1 };
            columns.insert(place, Self::Text(*column));
        }
        columns
    }

    /// Its title, and how it behaves on a narrow terminal. There the column that `leads` the row stays, and the
    /// other words move under it.
    pub(super) fn layout(self, ranking: &Ranking, leads: bool) -> Column {
        match self {
            Self::Text(column) if leads => text_layout(column),
            // A bare number needs its title.
            Self::Text(column @ TextColumn::Layer) => text_layout(column).foldable_with_title(),
            Self::Text(column) => text_layout(column).foldable(),
            Self::Figure(figure) => figure_layout(figure, ranking),
        }
    }

    pub(super) fn cell(self, ranking: &Ranking, group: &dyn Hotspot) -> String {
        match self {
            Self::Text(column) => {
                let absent = if names_absence(column, ranking) { "(none)" } else { "" };
                group.text(column).unwrap_or_else(|| absent.to_owned())
            }
            Self::Figure(figure) => figure_cell(figure, ranking, group),
        }
    }
}

fn text_layout(column: TextColumn) -> Column {
    match column {
        TextColumn::Layout | TextColumn::Layer | TextColumn::Phase => Column::words(text_title(column)),
        _ => Column::code(text_title(column)),
    }
}

fn figure_layout(figure: FigureColumn, ranking: &Ranking) -> Column {
    let column = Column::number(figure_title(figure, ranking));
    match figure {
        FigureColumn::Gbps
        | FigureColumn::Tflops
        | FigureColumn::Roof
        | FigureColumn::MeanPmu
        | FigureColumn::MaxPmu => column.foldable_with_title().kept_if_room(),
        FigureColumn::Headroom | FigureColumn::Vtcm => column.foldable_with_title(),
        _ => column,
    }
}

/// The cost of one execution is a bare number, as in the input.
fn figure_cell(figure: FigureColumn, ranking: &Ranking, group: &dyn Hotspot) -> String {
    if let Some(cost) = group.figure(figure).number().filter(|_| figure.is_cost_of_one()) {
        return if cost.fract() == 0.0 { count(cost as u64) } else { number(cost) };
    }
    let amount = amount(figure, group, ranking.metric);
    match remark(figure, group) {
        Some(remark) => format!("{amount} {remark:<REMARK_WIDTH$}"),
        None => amount,
    }
}
