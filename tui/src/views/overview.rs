//! The totals, the chart of token time, and what to look at first.

use hexprof_model::figures::{or_unknown, percent};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::Widget;

use super::chart::Chart;
use super::{Effect, Pane, open_selection};
use crate::keys::Action;
use crate::model::Model;
use crate::theme::{FAINT, HEADING, TROUBLE};
use crate::widgets::{Hints, Scroll, cut, document_lines, gauge, pointer, section, wrap};
use crate::worker::{Anchor, Digest, ListedGroup};

const HOTSPOTS_SHOWN: usize = 12;
const MAX_CHART_ROWS: u16 = 12;
const GAUGE_WIDTH: usize = 10;
/// What a hot group's line holds besides its name: the share, the gauge and the spaces.
const FIGURES_WIDTH: usize = GAUGE_WIDTH + 10;

/// A warning, a finding or a hot group.
struct ListItem {
    /// Of the section that it begins.
    heading: Option<Line<'static>>,
    lines: Vec<Line<'static>>,
    anchor: Option<Anchor>,
}

#[derive(Default)]
pub(super) struct OverviewPane {
    chart: Chart,
    cursor: usize,
    scroll: Scroll,
    /// As last drawn: each entry's anchor, and the entry in each row.
    anchors: Vec<Option<Anchor>>,
    owners: Vec<usize>,
}

impl OverviewPane {
    fn go_to(&mut self, entry: usize, model: &mut Model) -> Option<()> {
        self.cursor = entry;
        model.select((*self.anchors.get(entry)?)?);
        Some(())
    }

    fn draw_entries(&mut self, entries: Vec<ListItem>, area: Rect, buffer: &mut Buffer) {
        self.cursor = self.cursor.min(entries.len().saturating_sub(1));
        self.anchors = entries.iter().map(|entry| entry.anchor).collect();
        let mut rows = Vec::new();
        for (place, entry) in entries.into_iter().enumerate() {
            rows.extend(entry.heading.map(|heading| (place, heading)));
            for (depth, mut line) in entry.lines.into_iter().enumerate() {
                line.spans.insert(0, pointer(place == self.cursor && depth == 0));
                rows.push((place, if place == self.cursor { line.style(HEADING) } else { line }));
            }
        }
        self.owners = rows.iter().map(|row| row.0).collect();
        let rows_before = |entry| self.owners.partition_point(|owner| *owner < entry);
        self.scroll.reveal(rows_before(self.cursor)..rows_before(self.cursor + 1), area);
        self.scroll.draw(rows.len(), area, buffer, |row| std::mem::take(&mut rows[row].1));
    }
}

impl Pane for OverviewPane {
    fn hints(&self) -> Hints {
        &[("↑↓", "move"), ("Enter", "show it"), ("Tab", "next view"), ("e", "export")]
    }

    fn act(&mut self, action: Action, model: &mut Model) -> Option<Effect> {
        let entry = match action {
            Action::Open => self.cursor,
            Action::Click(at) => {
                if let Some(anchor) = self.chart.anchor_at(at) {
                    model.select(anchor);
                    return open_selection(model);
                }
                self.owners[self.scroll.row_at(at)?]
            }
            _ => action.moves(self.cursor, self.anchors.len(), self.scroll.page() / 2)?,
        };
        let opens = action.opens(entry == self.cursor);
        match self.go_to(entry, model) {
            _ if !opens => None,
            Some(()) => open_selection(model),
            None => Some(Effect::Say("This one is about no single op.")),
        }
    }

    fn draw(&mut self, model: &Model, area: Rect, buffer: &mut Buffer) {
        let digest = &model.digest;
        let summary = Text::from(document_lines(&digest.summary, area.width.into()));
        let third = area.height / 3;
        let chart_height = if digest.series.points.len() > usize::from(!model.is_live) {
            third.min(MAX_CHART_ROWS)
        } else {
            0
        };
        let summary_height = (summary.height() as u16).min(third);
        let rows =
            [Constraint::Length(summary_height), Constraint::Length(chart_height), Constraint::Fill(1)];
        let [top, chart, list] = Layout::vertical(rows).areas(area);
        summary.render(top, buffer);
        self.chart.draw(&digest.series, model.is_live && digest.ending.is_none(), chart, buffer);
        self.draw_entries(entries(digest, list.width - 1), list, buffer);
    }
}

fn entries(digest: &Digest, width: u16) -> Vec<ListItem> {
    let room = usize::from(width) - 2;
    let prose = |label: String, style: Style, text: &str, anchor| {
        let indent = " ".repeat(label.len());
        let labels = std::iter::once(label).chain(std::iter::repeat(indent.clone()));
        let line =
            |(label, text): (String, String)| Line::from(vec![Span::styled(label, style), text.into()]);
        ListItem {
            heading: None,
            lines: labels.zip(wrap(text, room - indent.len())).map(line).collect(),
            anchor,
        }
    };
    let failure = digest.ending.iter().filter_map(|ending| ending.clone().err());
    let warnings = failure.chain(digest.warnings.iter().map(ToString::to_string));
    let warnings = warnings.map(|text| prose("! ".into(), TROUBLE, &text, None));
    let findings = (1..).zip(&digest.findings);
    let findings = findings
        .map(|(place, found)| prose(format!("{place}. "), FAINT, &found.text, found.line.map(Anchor)));
    let mut hottest: Vec<&ListedGroup> = digest.listing.rows.iter().collect();
    hottest.sort_by(|a, b| b.share.unwrap_or(0.0).total_cmp(&a.share.unwrap_or(0.0)));
    let largest = hottest.first().and_then(|row| row.share).unwrap_or(1.0);
    let hottest = hottest.into_iter().take(HOTSPOTS_SHOWN).map(|row| hotspot(row, largest, room));

    let sections: [(_, Vec<_>); 3] =
        [("Warnings", warnings.collect()), ("Findings", findings.collect()), ("Hottest", hottest.collect())];
    let mut all = Vec::new();
    for (title, mut entries) in sections {
        if let Some(first) = entries.first_mut() {
            first.heading = Some(section(title, "", width));
        }
        all.append(&mut entries);
    }
    all
}

fn hotspot(row: &ListedGroup, largest_share: f64, room: usize) -> ListItem {
    let share = format!("{:>6} ", or_unknown(row.share, percent));
    let bar = gauge(row.share.unwrap_or(0.0) / largest_share, GAUGE_WIDTH, row.op_colour.colour());
    let mut line =
        Line::from(vec![share.into(), bar, format!(" {}  ", cut(&row.name, room - FIGURES_WIDTH)).into()]);
    line.push_span(Span::styled(row.qualifier_within(room.saturating_sub(line.width())), FAINT));
    ListItem { heading: None, lines: vec![line], anchor: Some(row.anchor) }
}
