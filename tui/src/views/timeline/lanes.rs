//! The rows of the timeline, and how their columns become text.

use std::ops::Range;

use hexprof_exporters::event_letters::letter;
use hexprof_model::EventKind;
use hexprof_model::text::printable;
use ratatui::style::Color;
use ratatui::text::Span;

use crate::store::{BarItem, Columns, LaneId, LaneKind, Paint, Store, TimeColumn};
use crate::theme::{self, TROUBLE};
use crate::widgets::{EIGHTHS, labelled_bar, level};

/// A bar of at most this many columns shows a letter in place of its name.
const LETTER_WIDTH: usize = 3;
/// A full column stops an eighth short, so that it does not touch the lane above.
const MAX_EIGHTHS: usize = EIGHTHS - 1;

pub(super) enum LaneRow {
    Session(usize),
    /// Several lanes only where DMA queues share a row.
    Lanes(Vec<LaneId>),
    /// Under a session's ops, for the bracket that marks the selected one.
    Marker(usize),
}

impl LaneRow {
    /// Each thread's DMA queue gets a row of its own if `height` has room for all. A session with no op in `time`
    /// gets no rows, unless none has one.
    pub(super) fn all(store: &Store, time: &Range<u64>, height: usize) -> Vec<Self> {
        let has_ops = |session: &usize| {
            let mut columns = Columns::new(time.clone(), 1);
            store.paint(LaneId { session: Some(*session), kind: LaneKind::Ops }, &mut columns);
            columns.cells.iter().any(|column| column.paint().is_some())
        };
        let busy: Vec<usize> = store.sessions().keys().copied().filter(has_ops).collect();
        let rows = Self::arranged(store, &busy, false);
        if rows.len() <= height { rows } else { Self::arranged(store, &busy, true) }
    }

    fn arranged(store: &Store, busy: &[usize], merges_dma: bool) -> Vec<Self> {
        let is_dma = |lane: &LaneId| matches!(lane.kind, LaneKind::Dma(_));
        let mut rows = Vec::new();
        let is_shown =
            |lane: &LaneId| busy.is_empty() || lane.session.is_none_or(|session| busy.contains(&session));
        for lane in store.lanes().filter(is_shown) {
            match (rows.last_mut(), lane.session) {
                (Some(Self::Lanes(lanes)), _) if merges_dma && is_dma(&lane) && is_dma(&lanes[0]) => {
                    lanes.push(lane);
                }
                (_, Some(session)) if lane.kind == LaneKind::Ops => {
                    rows.extend((store.sessions().len() > 1).then_some(Self::Session(session)));
                    rows.extend([Self::Lanes(vec![lane]), Self::Marker(session)]);
                }
                _ => rows.push(Self::Lanes(vec![lane])),
            }
        }
        rows
    }
}

pub(super) fn title(lanes: &[LaneId]) -> String {
    match lanes[0].kind {
        LaneKind::Passes => "pass".into(),
        LaneKind::Ops => "op".into(),
        LaneKind::Hmx(_) => "HMX".into(),
        LaneKind::Hvx(thread) => format!("HVX {thread}"),
        LaneKind::Dma(_) if lanes.len() > 1 => "DMA".into(),
        LaneKind::Dma(thread) => format!("DMA {thread}"),
    }
}

/// Of several lanes, each column shows the fullest.
pub(super) fn paint(store: &Store, lanes: &[LaneId], blank: impl Fn() -> Columns) -> Vec<TimeColumn> {
    let mut painted = lanes.iter().map(|lane| {
        let mut columns = blank();
        store.paint(*lane, &mut columns);
        columns.cells
    });
    let mut fullest = painted.next().unwrap_or_default();
    for cells in painted {
        for (kept, cell) in fullest.iter_mut().zip(cells) {
            *kept = if cell.fill > kept.fill { cell } else { *kept };
        }
    }
    fullest
}

/// A span of the log, with the name that its run gives its kind.
pub(super) struct Event<'a> {
    pub(super) span: hexprof_model::Span,
    pub(super) name: &'a str,
}

pub(super) fn event(store: &Store, item: BarItem) -> Option<Event<'_>> {
    let BarItem::Span { batch, thread, index } = item else { return None };
    let batch = &store.batch(batch).labelled.batch;
    let span = batch.threads[thread].spans[index];
    Some(Event { span, name: batch.run.event_name(span.kind()) })
}

pub(super) fn colour(paint: Paint) -> Color {
    match paint {
        Paint::Pass(phase) => theme::of_phase(phase),
        Paint::Op(op_colour) => op_colour.colour(),
        Paint::Event(kind) => theme::of_event(kind),
        Paint::Lost => Color::Red,
    }
}

/// `A_PREP` for `HVX_A_PREP`: the row's title gives the engine.
pub(super) fn short_name(name: &str) -> &str {
    name.strip_prefix("HVX_").unwrap_or(if name == "HMX_COMP" { "HMX" } else { name })
}

/// A bar that is wide enough gets its label. Elsewhere a column's height is the share of it that is busy.
pub(super) fn spans(store: &Store, cells: &[TimeColumn]) -> Vec<Span<'static>> {
    // Descriptors overlap, so no one of them owns a column.
    let bar = |cell: &TimeColumn| {
        cell.bar.filter(|bar| !matches!(bar.paint, Paint::Event(EventKind::DMA) | Paint::Lost))
    };
    let mut spans = Vec::new();
    for run in cells.chunk_by(|a, b| bar(a).is_some() && bar(a) == bar(b)) {
        spans.push(match (bar(&run[0]), run[0].paint()) {
            (Some(bar), _) if run.len() > 1 => {
                labelled_bar(&label(store, bar.item, run.len()), run.len(), colour(bar.paint))
            }
            (_, Some(Paint::Lost)) => Span::styled("?", TROUBLE),
            (_, Some(paint)) => Span::styled(
                level(((run[0].fill * MAX_EIGHTHS as f32).round() as usize).clamp(1, MAX_EIGHTHS)),
                colour(paint),
            ),
            (_, None) => " ".into(),
        });
    }
    spans
}

fn label(store: &Store, item: BarItem, width: usize) -> String {
    let event = event(store, item);
    let name = match item {
        BarItem::Pass(_, phase) => phase.to_string(),
        BarItem::Op(id) => store.op(id).op.shape().op.clone(),
        _ => event.as_ref().map(|event| short_name(event.name).to_owned()).unwrap_or_default(),
    };
    let more = match item {
        BarItem::Pass(number, _) => format!("#{number}"),
        BarItem::Op(id) => store.op(id).op.shape().dims.clone(),
        _ => event.as_ref().map(|event| event.span.info().to_string()).unwrap_or_default(),
    };
    let whole = printable(&format!("{name} {more}")).into_owned();
    match (width, event) {
        _ if whole.len() < width => whole,
        // Without colour, nothing else tells a narrow bar's kind.
        (..=LETTER_WIDTH, Some(Event { span, .. })) => letter(span.kind()).to_string(),
        _ => name,
    }
}
