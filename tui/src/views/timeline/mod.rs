//! Passes, ops and each engine's events on one clock.

mod lanes;
mod notes;
mod ruler;
mod viewport;

use std::ops::Range;

use hexprof_model::text::printable;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::Widget;

use self::lanes::LaneRow;
use self::notes::Legend;
use self::viewport::{CENTRE, Viewport, length, middle};
use super::{Effect, Pane, View, step};
use crate::keys::Action;
use crate::model::Model;
use crate::store::{BarItem, Columns, OpId};
use crate::theme::{FAINT, HEADING, LABEL};
use crate::widgets::{Hints, NOTHING_SELECTED, Scroll, fit, notice, section};

const TITLE_WIDTH: u16 = 7;
const CAPTION_ROWS: u16 = 3;
/// The axis, the legend and the rule.
const FRAME_ROWS: u16 = 3;
/// The stretch in view shrinks by these factors, and grows by their inverses.
const KEY_ZOOM_IN: f64 = 0.5;
const WHEEL_ZOOM_IN: f64 = 0.7;
/// A key pans by this share of the stretch in view.
const KEY_PAN: f64 = 0.2;
/// Going from the whole log to its end zooms in by this factor.
const NEWEST_ZOOM: u64 = 4;

#[derive(Default)]
pub(super) struct TimelinePane {
    viewport: Viewport,
    /// The selection as this view last knew it. One made elsewhere is brought into view.
    known: Option<OpId>,
    /// The event that was clicked.
    event: Option<BarItem>,
    grip: Option<Position>,
    scroll: Scroll,
    /// As last drawn.
    plot: Rect,
    rows: Vec<LaneRow>,
}

fn chosen(model: &Model) -> Option<OpId> {
    model.selected()?.op.filter(|_| model.is_chosen)
}

impl TimelinePane {
    pub(super) fn time(&self, model: &Model) -> Option<Range<u64>> {
        Some(self.viewport.time(&model.store.extent()?))
    }

    pub(super) fn fit(&mut self, model: &Model) {
        if let Some((id, extent)) =
            model.selected().and_then(|selected| selected.op).zip(model.store.extent())
        {
            self.viewport = Viewport::fitting(&model.store.window(id), &extent);
            self.known = Some(id);
            self.event = None;
        }
    }

    /// Shows the selected op at the same zoom, if it can be made out at that zoom.
    fn follow(&mut self, model: &Model) -> Option<()> {
        let window = model.store.window(chosen(model)?);
        let time = self.time(model)?;
        if length(&window) > length(&time)
            || length(&window) < length(&time) / u64::from(self.plot.width.max(1))
        {
            self.fit(model);
        } else if window.start < time.start || window.end > time.end {
            self.viewport = Viewport::around(middle(&window), CENTRE, length(&time), &model.store.extent()?);
        }
        Some(())
    }

    /// The selected op's part in view; `None` if it is out of view.
    fn selection_in_view(&self, model: &Model) -> Option<Range<u64>> {
        let window = model.store.window(model.selected()?.op?);
        let time = self.time(model)?;
        (window.start <= time.end && window.end >= time.start)
            .then(|| window.start.max(time.start)..window.end.min(time.end))
    }

    /// Once the selected op has left the view, the one in the middle takes its place.
    fn keep_selection_in_view(&self, model: &mut Model) -> Option<()> {
        if self.selection_in_view(model).is_none() {
            let session = model.selected_op()?.batch.session.id;
            model.select_op(model.store.op_near(session, middle(&self.time(model)?))?);
        }
        Some(())
    }

    fn time_at(&self, at: Position, time: &Range<u64>) -> u64 {
        let share = (f64::from(at.x.saturating_sub(self.plot.x)) + 0.5) / f64::from(self.plot.width.max(1));
        time.start.saturating_add((length(time) as f64 * share.min(1.0)) as u64)
    }

    fn click(&mut self, at: Position, model: &mut Model) -> Option<Effect> {
        self.grip = Some(at).filter(|at| self.plot.contains(*at));
        let time = self.time(model)?;
        let row = &self.rows[self.scroll.row_at(self.grip?)?];
        let session = match row {
            LaneRow::Session(session) | LaneRow::Marker(session) => Some(*session),
            LaneRow::Lanes(lanes) => lanes[0].session,
        };
        let item = match row {
            LaneRow::Session(_) | LaneRow::Marker(_) => None,
            LaneRow::Lanes(lanes) => {
                let cells =
                    lanes::paint(&model.store, lanes, || Columns::new(time.clone(), self.plot.width.into()));
                cells[usize::from(at.x - self.plot.x)].bar.map(|bar| bar.item)
            }
        };
        let session = session.or(model.selected_op().map(|op| op.batch.session.id))?;
        let id = if let Some(BarItem::Op(id)) = item {
            id
        } else {
            model.store.op_near(session, self.time_at(at, &time))?
        };
        let opens = item == Some(BarItem::Op(id)) && chosen(model) == Some(id);
        self.event = item;
        model.select_op(id);
        opens.then_some(Effect::Open(View::Op))
    }

    fn navigate(&mut self, action: Action, model: &mut Model) -> Option<()> {
        let extent = model.store.extent()?;
        let time = self.time(model)?;
        let pivot = middle(&self.selection_in_view(model).unwrap_or(time.clone()));
        match action {
            Action::Up | Action::ZoomIn => self.viewport.zoom(KEY_ZOOM_IN, pivot, &extent),
            Action::Down | Action::ZoomOut => self.viewport.zoom(1.0 / KEY_ZOOM_IN, pivot, &extent),
            Action::WheelUp(at) => self.viewport.zoom(WHEEL_ZOOM_IN, self.time_at(at, &time), &extent),
            Action::WheelDown(at) => {
                self.viewport.zoom(1.0 / WHEEL_ZOOM_IN, self.time_at(at, &time), &extent);
            }
            Action::Left => self.viewport.pan(-KEY_PAN, &extent),
            Action::Right => self.viewport.pan(KEY_PAN, &extent),
            Action::Drag(at) => {
                let columns = f64::from(self.grip?.x) - f64::from(at.x);
                self.viewport.pan(columns / f64::from(self.plot.width), &extent);
                self.grip = Some(at);
            }
            Action::First => self.viewport = Viewport::Whole,
            Action::Last => {
                let is_whole = self.viewport == Viewport::Whole;
                self.viewport = Viewport::Newest(length(&time) / if is_whole { NEWEST_ZOOM } else { 1 });
            }
            Action::Fit => self.fit(model),
            Action::PageUp | Action::PageDown => drop(self.scroll.act(action)),
            _ => return None,
        }
        self.keep_selection_in_view(model)
    }

    fn draw_lanes(&mut self, model: &Model, time: &Range<u64>, area: Rect, buffer: &mut Buffer) -> Legend {
        let store = &model.store;
        let width = usize::from(self.plot.width);
        let blank = || Columns::new(time.clone(), width);
        let selected = self.selection_in_view(model).zip(model.selected_op().map(|op| op.batch.session.id));
        let mut legend = Legend::default();

        self.scroll.draw(self.rows.len(), area, buffer, |place| match &self.rows[place] {
            LaneRow::Session(session) => section(&printable(&store.sessions()[session]), "", area.width),
            LaneRow::Marker(session) => match &selected {
                Some((window, owner)) if owner == session => bracket(window, &blank()),
                _ => Line::default(),
            },
            LaneRow::Lanes(lanes) => {
                let cells = lanes::paint(store, lanes, blank);
                legend.add(&cells);
                let title = Span::styled(fit(&lanes::title(lanes), TITLE_WIDTH.into()), LABEL);
                std::iter::once(title).chain(lanes::spans(store, &cells)).collect()
            }
        });
        legend
    }
}

impl Pane for TimelinePane {
    fn hints(&self) -> Hints {
        &[
            ("←→", "pan"),
            ("↑↓", "zoom"),
            ("[ ]", "op"),
            ("Enter", "tiles"),
            ("f", "fit"),
            ("g", "all"),
            ("G", "newest"),
            ("n N", "in group"),
            ("e", "export"),
        ]
    }

    fn act(&mut self, action: Action, model: &mut Model) -> Option<Effect> {
        self.event.take_if(|_| !matches!(action, Action::Drag(_)));
        let effect = match (action, step(action, model)) {
            (_, Some(stepped)) => stepped.map(|()| self.follow(model)).err(),
            (Action::Open, _) => Some(Effect::Open(View::Op)),
            (Action::Click(at), _) => self.click(at, model),
            _ => self.navigate(action, model).and(None),
        };
        self.known = chosen(model);
        effect
    }

    fn draw(&mut self, model: &Model, area: Rect, buffer: &mut Buffer) {
        if chosen(model).is_some_and(|id| Some(id) != self.known) {
            self.fit(model);
        }
        let Some(time) = self.time(model) else {
            let why = model.digest.offer.no_timeline.as_deref().unwrap_or(NOTHING_SELECTED);
            return notice(why, area, buffer);
        };
        let room = area.height - FRAME_ROWS - CAPTION_ROWS;
        self.rows = LaneRow::all(&model.store, &time, room.into());
        let one = Constraint::Length(1);
        let lanes = Constraint::Length(self.rows.len().min(room.into()) as u16);
        let [axis, body, legend, rule, caption] =
            Layout::vertical([one, lanes, one, one, Constraint::Fill(1)]).areas(area);
        self.plot = Rect { x: body.x + TITLE_WIDTH, width: body.width - TITLE_WIDTH - 1, ..body };
        buffer.set_string(self.plot.x, axis.y, ruler::ticks(&time, self.plot.width.into()), FAINT);
        self.draw_lanes(model, &time, body, buffer).draw(model, legend, buffer);
        notes::draw_rule(&self.viewport, &time, model, rule, buffer);
        Text::from(notes::caption(model, self.event, caption)).render(caption, buffer);
    }
}

fn bracket(window: &Range<u64>, columns: &Columns) -> Line<'static> {
    let last = columns.cells.len();
    let [from, to] = [window.start, window.end].map(|time| columns.position(time).round() as usize);
    let mark =
        if to >= from + 2 { format!("╰{}╯", "─".repeat(to - from - 2)) } else { "▲".to_owned() };
    Line::styled(" ".repeat(usize::from(TITLE_WIDTH) + from.min(last - 1)) + &mark, HEADING)
}
