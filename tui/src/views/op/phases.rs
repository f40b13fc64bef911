//! Where the op's cycles went.

use hexprof_analyzer::phases::{Part, Split};
use hexprof_model::figures::{count, percent};
use ratatui::text::{Line, Span};

use crate::theme::{self, FAINT};
use crate::widgets::{document_lines, gauge};
use crate::worker::Inspection;

/// Shares are rounded to tenths of a percent, in a way that keeps their sum.
const WHOLE: u64 = 1000;
/// What a part's line holds besides its gauge: the name, the share and the cycles.
const TEXT_WIDTH: usize = 47;

pub(super) fn lines(inspection: &Inspection, width: usize) -> Vec<Line<'static>> {
    let split = inspection.profile.as_ref().and_then(|profile| profile.split);
    let mut lines =
        split.map_or_else(Vec::new, |split| [parts(&split, width), vec![Line::default()]].concat());
    lines.extend(document_lines(&inspection.page, width));
    lines
}

pub(in crate::views) fn parts(split: &Split, width: usize) -> Vec<Line<'static>> {
    let line = |(part, tenths): (Part, u64)| {
        let share = tenths as f64 / WHOLE as f64;
        Line::from(vec![
            format!("{:20}{:>6} ", part.name(), percent(share)).into(),
            gauge(share, width.saturating_sub(TEXT_WIDTH), theme::of_part(part)),
            Span::styled(format!("{:>13} cycles", count(split[part].0)), FAINT),
        ])
    };
    split.shares(WHOLE).into_iter().map(line).collect()
}
