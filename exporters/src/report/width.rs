//! Limits on the widths of columns: those of `--width`, and those that make the table fit a terminal.

use std::str::FromStr;

use hexprof_analyzer::views::{FigureColumn, Ranking, TextColumn};
use hexprof_model::text::printable;
use unicode_width::UnicodeWidthStr;

use super::columns::ColumnId;

/// The space between two columns of text.
const GAP: usize = 2;
const ELLIPSIS: &str = "...";
/// The limit that hides a column.
const HIDDEN: usize = 0;

/// What a wide terminal gives up, in this order, until each group takes one line.
const SACRIFICES: [Width; 12] = [
    Width::new(ColumnId::Figure(FigureColumn::Vtcm), HIDDEN),
    Width::new(ColumnId::Figure(FigureColumn::Max), HIDDEN),
    Width::new(ColumnId::Text(TextColumn::Role), 24),
    Width::new(ColumnId::Figure(FigureColumn::P95), HIDDEN),
    Width::new(ColumnId::Text(TextColumn::Dims), 46),
    Width::new(ColumnId::Text(TextColumn::Types), 18),
    Width::new(ColumnId::Figure(FigureColumn::Headroom), HIDDEN),
    Width::new(ColumnId::Text(TextColumn::Role), 16),
    Width::new(ColumnId::Text(TextColumn::Dims), 34),
    Width::new(ColumnId::Text(TextColumn::Types), 8),
    Width::new(ColumnId::Figure(FigureColumn::Tflops), HIDDEN),
    Width::new(ColumnId::Figure(FigureColumn::Median), HIDDEN),
];

/// What a pull request's comment has room for.
const COMMENT_CUTS: [Width; 4] = [
    Width::new(ColumnId::Text(TextColumn::Op), 60),
    Width::new(ColumnId::Text(TextColumn::Dims), 120),
    Width::new(ColumnId::Text(TextColumn::Types), 60),
    Width::new(ColumnId::Text(TextColumn::Kernel), 40),
];
/// A comment goes without these where the table also has rates.
const COMMENT_OMISSIONS: [Width; 3] = [
    Width::new(ColumnId::Figure(FigureColumn::P95), HIDDEN),
    Width::new(ColumnId::Figure(FigureColumn::Max), HIDDEN),
    Width::new(ColumnId::Figure(FigureColumn::Vtcm), HIDDEN),
];

/// The names that `--width` takes: those of upstream's script, and then ours.
const NAMES: [(&str, ColumnId); 34] = [
    ("op", ColumnId::Text(TextColumn::Op)),
    ("dims", ColumnId::Text(TextColumn::Dims)),
    ("dtypes", ColumnId::Text(TextColumn::Types)),
    ("count", ColumnId::Figure(FigureColumn::Count)),
    ("tot-usec", ColumnId::Figure(FigureColumn::Total)),
    ("avg-usec", ColumnId::Figure(FigureColumn::Mean)),
    ("max-usec", ColumnId::Figure(FigureColumn::Max)),
    ("avg-cycles", ColumnId::Figure(FigureColumn::MeanCycles)),
    ("max-cycles", ColumnId::Figure(FigureColumn::MaxCycles)),
    ("avg-pmu", ColumnId::Figure(FigureColumn::MeanPmu)),
    ("max-pmu", ColumnId::Figure(FigureColumn::MaxPmu)),
    ("share", ColumnId::Figure(FigureColumn::Share)),
    ("median-usec", ColumnId::Figure(FigureColumn::Median)),
    ("p95-usec", ColumnId::Figure(FigureColumn::P95)),
    ("kernel", ColumnId::Text(TextColumn::Kernel)),
    ("layout", ColumnId::Text(TextColumn::Layout)),
    ("vtcm", ColumnId::Figure(FigureColumn::Vtcm)),
    ("gbps", ColumnId::Figure(FigureColumn::Gbps)),
    ("tflops", ColumnId::Figure(FigureColumn::Tflops)),
    ("roof", ColumnId::Figure(FigureColumn::Roof)),
    ("headroom", ColumnId::Figure(FigureColumn::Headroom)),
    ("layer", ColumnId::Text(TextColumn::Layer)),
    ("role", ColumnId::Text(TextColumn::Role)),
    ("session", ColumnId::Text(TextColumn::Session)),
    ("tensor", ColumnId::Text(TextColumn::Tensor)),
    ("phase", ColumnId::Text(TextColumn::Phase)),
    ("types", ColumnId::Text(TextColumn::Types)),
    ("node", ColumnId::Text(TextColumn::Node)),
    ("engines", ColumnId::Text(TextColumn::Engines)),
    ("dominant-path", ColumnId::Figure(FigureColumn::DominantPath)),
    ("dram-traffic", ColumnId::Figure(FigureColumn::DramTraffic)),
    ("vtcm-traffic", ColumnId::Figure(FigureColumn::VtcmTraffic)),
    ("wait", ColumnId::Figure(FigureColumn::Wait)),
    ("overlap", ColumnId::Figure(FigureColumn::Overlap)),
];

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

    /// Whether the ranking's table has this column.
    pub fn applies_to(&self, ranking: &Ranking) -> bool {
        ColumnId::all_of(ranking).contains(&self.in_table(ranking).column)
    }

    /// The same limit, on the column that stands for its own in this table.
    pub(super) fn in_table(&self, ranking: &Ranking) -> Self {
        match self.column {
            ColumnId::Figure(figure) => {
                Self::new(ColumnId::Figure(ranking.column_for(figure)), self.characters)
            }
            ColumnId::Text(_) => self.clone(),
        }
    }

    /// The limits for a pull request's comment.
    pub(crate) fn for_comment(ranking: &Ranking) -> Vec<Self> {
        let has_rates = ranking.figures.contains(&FigureColumn::Gbps);
        COMMENT_CUTS.into_iter().chain(COMMENT_OMISSIONS.into_iter().filter(|_| has_rates)).collect()
    }
}

impl std::fmt::Display for Width {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = NAMES.iter().find(|(_, column)| *column == self.column).map_or("", |(name, _)| name);
        write!(f, "{name}:{}", self.characters)
    }
}

impl FromStr for Width {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, limit) = text.rsplit_once(':').ok_or("write it as COLUMN:N, such as dims:50")?;
        let name = name.to_ascii_lowercase().replace('_', "-");
        let Some((_, column)) = NAMES.into_iter().find(|(known, _)| *known == name) else {
            return Err(format!("the columns are {}", NAMES.map(|(name, _)| name).join(", ")));
        };
        let characters = limit.parse().map_err(|_| format!("`{limit}` is not a number of characters"))?;
        Ok(Self { column, characters })
    }
}

/// Limits under which each group takes one line.
pub(super) struct Fitted {
    /// The user's, and then as many more as it takes.
    pub(super) limits: Vec<Width>,
    /// Whether any was added.
    pub(super) gives_up_any: bool,
}

/// `None` if no limits can give each group one line of `room` characters. The column that sets the order is never
/// given up, and neither is one that the user named in `widths`.
pub(super) fn fitting(ranking: &Ranking, widths: &[Width], room: usize) -> Option<Fitted> {
    let sets_order = |column| matches!(column, ColumnId::Figure(figure) if ranking.is_sorted_by(figure));
    let widths: Vec<Width> = widths.iter().map(|width| width.in_table(ranking)).collect();
    let mut sacrifices = SACRIFICES
        .into_iter()
        .filter(|sacrifice| !sets_order(sacrifice.column) && limit(&widths, sacrifice.column).is_none());
    let columns = ColumnId::all_of(ranking);
    let mut limits = widths.clone();
    let mut taken: Vec<usize> = columns.iter().map(|column| room_taken(*column, ranking, &limits)).collect();
    while taken.iter().sum::<usize>().saturating_sub(GAP) > room {
        let sacrifice = sacrifices.next()?;
        let place = columns.iter().position(|column| *column == sacrifice.column);
        limits.push(sacrifice);
        if let Some(place) = place {
            taken[place] = room_taken(columns[place], ranking, &limits);
        }
    }
    Some(Fitted { gives_up_any: limits.len() > widths.len(), limits })
}

/// The width of a column that is not folded, with the gap after it. An empty column is not shown.
fn room_taken(column: ColumnId, ranking: &Ranking, widths: &[Width]) -> usize {
    if is_hidden(column, widths) {
        return 0;
    }
    let cell = |group| cut(column.cell(ranking, group), column, widths);
    let cells = ranking.rows.iter().map(|group| printable(&cell(*group)).width());
    let widest = cells.max().filter(|widest| *widest > 0);
    widest.map_or(0, |widest| widest.max(column.layout(ranking, false).title.width()) + GAP)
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
