//! What stands under the lanes: the legend, the stretch in view, and the selected op.

use std::ops::Range;

use hexprof_analyzer::Basis;
use hexprof_exporters::event_letters::letter;
use hexprof_model::EventKind;
use hexprof_model::figures::count;
use hexprof_model::text::printable;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::viewport::{Viewport, length};
use super::{lanes, ruler};
use crate::model::Model;
use crate::store::{BarItem, Paint, Store, TimeColumn};
use crate::theme::{self, FAINT, TROUBLE};
use crate::views::op;
use crate::widgets::{cut, document_lines, left_and_right, section, wrap};
use crate::worker::operands;

/// The kinds of event in view, each with the columns that it has.
#[derive(Default)]
pub(super) struct Legend(Vec<(Paint, usize)>);

impl Legend {
    pub(super) fn add(&mut self, cells: &[TimeColumn]) {
        let is_event = |paint: &Paint| matches!(paint, Paint::Event(_) | Paint::Lost);
        for paint in cells.iter().filter_map(TimeColumn::paint).filter(is_event) {
            match self.0.iter_mut().find(|entry| entry.0 == paint) {
                Some(entry) => entry.1 += 1,
                None => self.0.push((paint, 1)),
            }
        }
    }

    /// The rarest kinds are left out if there is no room.
    pub(super) fn draw(mut self, model: &Model, area: Rect, buffer: &mut Buffer) {
        let untraced = "No trace events: record with --profile 3 for HMX, HVX and DMA lanes.";
        let remark = if model.digest.traced { "blank: untraced" } else { untraced };
        self.0.sort_by_key(|(paint, columns)| (*paint != Paint::Lost, std::cmp::Reverse(*columns)));
        let run = model.selected_op().map(|op| op.batch.run.clone()).unwrap_or_default();
        let mut line = Line::default();
        for (paint, _) in self.0 {
            let swatch = match paint {
                Paint::Event(EventKind::DMA) => Span::styled("▇", lanes::colour(paint)),
                Paint::Event(kind) => Span::styled(letter(kind).to_string(), theme::on(lanes::colour(paint))),
                _ => Span::styled("?", TROUBLE),
            };
            let name = match paint {
                Paint::Event(EventKind::DMA) => "DMA in flight",
                Paint::Event(kind) => lanes::short_name(run.event_name(kind)),
                _ => "events lost",
            };
            let name = Span::styled(format!(" {}  ", printable(name)), FAINT);
            if line.width() + 1 + name.width() + remark.len() <= area.width.into() {
                line.extend([swatch, name]);
            }
        }
        left_and_right(line, Line::styled(remark, FAINT), area, buffer);
    }
}

/// The stretch in view, and what the distance between batches rests on.
pub(super) fn draw_rule(
    viewport: &Viewport,
    time: &Range<u64>,
    model: &Model,
    area: Rect,
    buffer: &mut Buffer,
) {
    let since_start = time.start.saturating_sub(model.store.extent().map_or(0, |extent| extent.start));
    let place = match viewport {
        Viewport::Whole => "the whole log".to_owned(),
        Viewport::Newest(_) => "the newest".to_owned(),
        Viewport::Fixed(_) => format!("from {}", ruler::moment(since_start)),
    };
    let id = model.selected().and_then(|selected| selected.op);
    let gaps = match id.map(|id| model.store.batch(id.batch).labelled.placement.basis) {
        Some(Basis::HostTime) => " batch gaps inferred from host time",
        Some(Basis::Counter) => " batch gaps are lower bounds",
        _ => " batch gaps unknown",
    };
    left_and_right(
        section(&ruler::spell(length(time)), &place, area.width),
        Line::styled(gaps, FAINT),
        area,
        buffer,
    );
}

/// As much of the selected op as `area` has room for.
pub(super) fn caption(model: &Model, clicked: Option<BarItem>, area: Rect) -> Vec<Line<'static>> {
    let Some(selected) = model.selected_op() else { return Vec::new() };
    let width = usize::from(area.width);
    let mut lines = op::caption(selected, width);
    let room = |lines: &[Line]| usize::from(area.height).saturating_sub(lines.len());
    let profile = model.inspection().and_then(|inspection| inspection.profile.as_ref());
    let more = if selected.batch.traced {
        let event = clicked.and_then(|item| describe_event(&model.store, item));
        let sentence = event.or(profile.map(|profile| profile.verdict.sentence())).unwrap_or_default();
        let wrapped = Some(wrap(&sentence, width)).filter(|wrapped| wrapped.len() <= room(&lines));
        lines.extend(
            wrapped.unwrap_or_else(|| vec![cut(&printable(&sentence), width)]).into_iter().map(Line::from),
        );
        profile.and_then(|profile| profile.split).map_or_else(Vec::new, |split| op::parts(&split, width))
    } else {
        document_lines(&operands(selected), width)
    };
    if more.len() < room(&lines) {
        lines.push(Line::default());
    }
    if more.len() <= room(&lines) {
        lines.extend(more);
    }
    lines
}

fn describe_event(store: &Store, item: BarItem) -> Option<String> {
    let BarItem::Span { batch, .. } = item else { return None };
    let lanes::Event { span, name } = lanes::event(store, item)?;
    let placement = &store.batch(batch).labelled.placement;
    let time = ruler::spell(placement.at(span.end()) - placement.at(span.start()));
    Some(format!("Clicked: {name}, info {}, {time}, {} cycles", span.info(), count(span.cycles().0)))
}
