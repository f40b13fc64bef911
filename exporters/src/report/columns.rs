//! Which columns the text and Markdown table of hotspots has, and what their cells hold.

use hexprof_analyzer::hotspots::{Group, Key};
use hexprof_analyzer::report::ReportView;
use hexprof_model::figures::{count, number, or_unknown};

use crate::document::Column;
use crate::hotspot_columns::{Figure, KeyColumn, phases, roles};

const TIMES: [Figure; 6] =
    [Figure::Share, Figure::Count, Figure::Total, Figure::Median, Figure::P95, Figure::Max];
/// These are shown only when they set the order.
const ON_REQUEST: [Figure; 3] = [Figure::Mean, Figure::MeanCycles, Figure::MaxCycles];
const RATES: [Figure; 5] = [Figure::Gbps, Figure::Tflops, Figure::Roof, Figure::Headroom, Figure::Vtcm];

/// One column of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ColumnId {
    Key(KeyColumn),
    Figure(Figure),
    MeanPmu,
    MaxPmu,
}

impl ColumnId {
    /// The columns of the view's table, from the left.
    pub(super) fn all_of(view: &ReportView) -> Vec<Self> {
        let mut keys: Vec<KeyColumn> = view.by.iter().flat_map(|key| KeyColumn::of(*key)).copied().collect();
        // A shape says little of where in the model it is.
        if view.by.contains(&Key::Shape) {
            if !view.by.contains(&Key::Phase) {
                keys.insert(1, KeyColumn::Phase);
            }
            if !view.by.contains(&Key::Role) && !view.by.contains(&Key::Tensor) {
                keys.insert(1, KeyColumn::Role);
            }
        }
        let requested = ON_REQUEST.into_iter().filter(|figure| figure.sort() == Some(view.order));
        let figures = Figure::known_in(view, TIMES.into_iter().chain(requested).chain(RATES));
        let mut columns: Vec<Self> = keys.into_iter().map(Self::Key).collect();
        columns.extend(figures.into_iter().map(Self::Figure));
        if view.pmu_name.is_some() {
            columns.extend([Self::MeanPmu, Self::MaxPmu]);
        }
        columns
    }

    /// Its name for `--width`.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Key(key) => key.name(),
            Self::Figure(figure) => figure.name(),
            Self::MeanPmu => "avg-pmu",
            Self::MaxPmu => "max-pmu",
        }
    }

    /// Its title, and how it behaves on a narrow terminal. There the column that `leads` the row stays, and the
    /// other keys move under it.
    pub(super) fn layout(self, view: &ReportView, leads: bool) -> Column {
        let unless_crowded = |title: String| Column::number(title).foldable_with_title().kept_if_room();
        let counter = view.pmu_name.as_deref().unwrap_or_default();
        match self {
            Self::Key(key) if leads => key_layout(key),
            // A bare number needs its title.
            Self::Key(key @ KeyColumn::Layer) => key_layout(key).foldable_with_title(),
            Self::Key(key) => key_layout(key).foldable(),
            Self::Figure(figure @ (Figure::Gbps | Figure::Tflops | Figure::Roof)) => {
                unless_crowded(figure.title().to_owned())
            }
            Self::Figure(figure @ (Figure::Headroom | Figure::Vtcm)) => {
                Column::number(figure.title()).foldable_with_title()
            }
            Self::Figure(figure) => Column::number(figure.title()),
            Self::MeanPmu => unless_crowded(format!("mean {counter}")),
            Self::MaxPmu => unless_crowded(format!("max {counter}")),
        }
    }

    pub(super) fn cell(self, view: &ReportView, group: &Group) -> String {
        match self {
            Self::Key(KeyColumn::Phase) if !view.by.contains(&Key::Phase) => phases(group),
            Self::Key(KeyColumn::Role) if !view.by.contains(&Key::Role) => roles(group),
            Self::Key(key) if key.may_be_blank() => key.text(group).unwrap_or_default(),
            Self::Key(key) => key.text(group).unwrap_or_else(|| "(none)".to_owned()),
            Self::Figure(figure) => figure_cell(figure, group),
            Self::MeanPmu => or_unknown(group.mean_pmu, number),
            Self::MaxPmu => or_unknown(group.max_pmu, |max| count(max.into())),
        }
    }
}

fn key_layout(key: KeyColumn) -> Column {
    match key {
        KeyColumn::Layout | KeyColumn::Layer | KeyColumn::Phase => Column::words(key.title()),
        _ => Column::code(key.title()),
    }
}

/// One op's times are bare microseconds, as in the log.
fn figure_cell(figure: Figure, group: &Group) -> String {
    match figure.value(group).filter(|_| figure.is_time_of_one_op()) {
        Some(usec) if usec.fract() == 0.0 => count(usec as u64),
        Some(usec) => number(usec),
        None => figure.text(group),
    }
}
