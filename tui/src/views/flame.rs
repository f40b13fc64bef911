//! The flamegraph, with its root at the top, and the children of the cursor's frame listed under it.

use hexprof_analyzer::stacks::{Frame, FrameKind, Level};
use hexprof_analyzer::views::CostMetric;
use hexprof_model::figures::{count, duration, percent};
use hexprof_model::text::printable;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::style::Color;
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::Widget;

use super::{Effect, Pane, open_selection};
use crate::keys::Action;
use crate::model::Model;
use crate::theme::{self, CHOSEN, FAINT, GREY, HEADING, LABEL, OpColour};
use crate::widgets::{Hints, bar_text, cut, cut_start, gauge, labelled_bar, notice, section};
use crate::worker::Anchor;

/// The rows that the graph leaves for the list under it.
const MIN_LIST_ROWS: usize = 6;
const GAUGE_WIDTH: usize = 10;
const MIN_AMOUNT_WIDTH: usize = 8;

/// A frame is named by the path to it, which holds while a live log reorders its siblings.
#[derive(Default)]
pub(super) struct FlamePane {
    cursor: Vec<String>,
    /// The depth of the frame on the cursor's path that has the whole width.
    zoom: usize,
    /// The selection and the levels as this view last knew them. The cursor follows a change made elsewhere.
    known: Option<Situation>,
    /// As last drawn.
    frames: Vec<DrawnFrame>,
}

/// What the cursor's place depends on.
#[derive(PartialEq)]
struct Situation {
    selected: Anchor,
    levels: Vec<Level>,
}

struct DrawnFrame {
    area: Rect,
    path: Vec<String>,
}

/// The root, and each frame of `path` that exists.
fn lineage<'a>(root: &'a Frame, path: &[String]) -> Vec<&'a Frame> {
    let mut frames = vec![root];
    for name in path {
        let Some(child) = frames[frames.len() - 1].children.iter().find(|child| child.name == *name) else {
            break;
        };
        frames.push(child);
    }
    frames
}

fn situation(model: &Model) -> Option<Situation> {
    Some(Situation { selected: model.selected()?.anchor, levels: model.arrangement.levels.clone() })
}

fn depth_of(frame: &Frame) -> usize {
    1 + frame.children.iter().map(depth_of).max().unwrap_or(0)
}

impl FlamePane {
    fn go_sideways(&mut self, action: Action, frames: &[&Frame]) -> Option<()> {
        let [.., parent, frame] = frames else { return None };
        let place = parent.children.iter().position(|child| child.name == frame.name)?;
        let place = if action == Action::Left { place.checked_sub(1)? } else { place + 1 };
        self.cursor.last_mut()?.clone_from(&parent.children.get(place)?.name);
        Some(())
    }

    /// True for a click on the cursor's own frame.
    fn click(&mut self, at: Position) -> Option<bool> {
        let path = &self.frames.iter().rfind(|frame| frame.area.contains(at))?.path;
        Some(*path == std::mem::replace(&mut self.cursor, path.clone()))
    }
}

impl Pane for FlamePane {
    fn hints(&self) -> Hints {
        &[
            ("arrows", "move"),
            ("+ -", "zoom"),
            ("Enter", "slowest op"),
            ("b", "stack by"),
            ("/", "search"),
            ("e", "export"),
        ]
    }

    fn act(&mut self, action: Action, model: &mut Model) -> Option<Effect> {
        let frames = lineage(&model.digest.flame, &self.cursor);
        let depth = frames.len() - 1;
        let mut opens = action == Action::Open;
        self.cursor.truncate(depth);
        match action {
            Action::Up => drop(self.cursor.pop()),
            Action::Down => self.cursor.push(frames[depth].children.first()?.name.clone()),
            Action::Left | Action::Right => self.go_sideways(action, &frames)?,
            Action::First => self.cursor.clear(),
            Action::Click(at) => opens = self.click(at)?,
            Action::ZoomIn | Action::Fit => self.zoom = depth,
            Action::WheelUp(at) => self.zoom = self.click(at).map(|_| self.zoom + 1)?,
            Action::ZoomOut | Action::WheelDown(_) => self.zoom = self.zoom.saturating_sub(1),
            Action::Open => {}
            _ => return None,
        }
        self.zoom = self.zoom.min(self.cursor.len());
        model.select(anchor_of(lineage(&model.digest.flame, &self.cursor).last()?)?);
        self.known = situation(model);
        if opens { open_selection(model) } else { None }
    }

    fn draw(&mut self, model: &Model, area: Rect, buffer: &mut Buffer) {
        if let Some(inspection) =
            model.inspection().filter(|_| model.is_chosen && situation(model) != self.known)
        {
            self.cursor = inspection.frames.clone();
            self.zoom = 0;
            self.known = situation(model);
        }
        let root = &model.digest.flame;
        if root.weight == 0 {
            return notice("The selected ops took no time that the profile can show.", area, buffer);
        }
        let frames = lineage(root, &self.cursor);
        let cursor = &self.cursor[..frames.len() - 1];
        let zoom = self.zoom.min(frames.len() - 1);
        let height = depth_of(root).min(usize::from(area.height) - MIN_LIST_ROWS);
        let [graph, details] =
            Layout::vertical([Constraint::Length(height as u16), Constraint::Fill(1)]).spacing(1).areas(area);
        let matches = (!model.search().is_empty()).then(|| model.matcher());
        let first_depth = frames.len().saturating_sub(height);
        let mut painter = Painter {
            buffer,
            area: graph,
            first_depth,
            cursor,
            zoom,
            matches,
            path: Vec::new(),
            drawn: Vec::new(),
        };
        painter.paint(root, 0.0, f64::from(graph.width), GREY);
        self.frames = painter.drawn;
        describe(&frames, model.digest.metric, model.search(), details).render(details, buffer);
    }
}

struct Painter<'a, M> {
    buffer: &'a mut Buffer,
    area: Rect,
    /// Of the top row, in a graph that is deeper than the screen.
    first_depth: usize,
    cursor: &'a [String],
    zoom: usize,
    matches: Option<M>,
    path: Vec<String>,
    drawn: Vec<DrawnFrame>,
}

impl<M: Fn(&str) -> bool> Painter<'_, M> {
    /// `left` and `width` are in cells. A frame narrower than one is left out, unless the cursor is on or under it.
    fn paint(&mut self, frame: &Frame, left: f64, width: f64, inherited: Color) {
        let depth = self.path.len();
        let colour = colour_of(frame).unwrap_or(inherited);
        if depth >= self.first_depth + usize::from(self.area.height) {
            return;
        }
        if let Some(row) = depth.checked_sub(self.first_depth) {
            let x = (left.round() as u16).min(self.area.width - 1);
            let cells = ((left + width).round() as u16).saturating_sub(x).clamp(1, self.area.width - x);
            self.draw_frame(frame, Rect::new(self.area.x + x, self.area.y + row as u16, cells, 1), colour);
        }
        let on_cursors_path = self.cursor.starts_with(&self.path);
        let mut next = left;
        let mut last = None;
        for child in &frame.children {
            let own = width * child.weight as f64 / frame.weight.max(1) as f64;
            if on_cursors_path && self.cursor.get(depth) == Some(&child.name) {
                last = Some(if depth < self.zoom { (child, left, width) } else { (child, next, own) });
            } else if depth >= self.zoom && (next + own).round() > next.round() {
                self.paint_child(child, next, own, colour);
            }
            next += own;
        }
        if let Some((child, left, width)) = last {
            self.paint_child(child, left, width, colour);
        }
    }

    fn paint_child(&mut self, child: &Frame, left: f64, width: f64, colour: Color) {
        self.path.push(child.name.clone());
        self.paint(child, left, width, colour);
        self.path.pop();
    }

    fn draw_frame(&mut self, frame: &Frame, area: Rect, colour: Color) {
        let width = usize::from(area.width);
        let bar = if self.path == self.cursor {
            Span::styled(bar_text('›', &frame.name, width), CHOSEN.patch(HEADING))
        } else if self.matches.as_ref().is_some_and(|matches| !matches(&self.path.join(" "))) {
            Span::styled(bar_text('▏', &frame.name, width), FAINT)
        } else {
            labelled_bar(&frame.name, width, colour)
        };
        bar.render(area, self.buffer);
        self.drawn.push(DrawnFrame { area, path: self.path.clone() });
    }
}

/// `None` for a frame that takes its parent's.
fn colour_of(frame: &Frame) -> Option<Color> {
    match frame.kind {
        FrameKind::Op => Some(OpColour::of(&frame.name).colour()),
        FrameKind::Phase(phase) => Some(theme::of_phase(phase)),
        FrameKind::Engine(part) => Some(theme::of_part(part)),
        _ => None,
    }
}

/// The slowest op under the frame, or the costliest node.
fn anchor_of(frame: &Frame) -> Option<Anchor> {
    frame.slowest_line.or(frame.costliest_node.map(|node| node as u64)).map(Anchor)
}

fn spell(weight: u64, metric: CostMetric) -> String {
    if metric.is_time() { duration(weight as f64) } else { format!("{} cycles", count(weight)) }
}

fn describe(frames: &[&Frame], metric: CostMetric, search: &str, area: Rect) -> Text<'static> {
    let root = frames[0];
    let frame = frames[frames.len() - 1];
    let width = usize::from(area.width);
    let share = |part: &Frame, whole: &Frame| part.weight as f64 / whole.weight as f64;
    let whole = match metric {
        CostMetric::OpTime => "op time",
        CostMetric::BusyCycles(_) => "the listed nodes' cycles, summed over threads",
        CostMetric::PathCycles(_) => "the listed nodes' cycles on the critical path",
    };
    let search = if search.is_empty() { String::new() } else { format!("  /{}", printable(search)) };
    let path: Vec<_> = frames.iter().map(|frame| printable(&frame.name)).collect();
    let mut lines = vec![
        section(
            &spell(frame.weight, metric),
            &format!("{} of {whole}{search}", percent(share(frame, root))),
            area.width,
        ),
        Line::styled(cut_start(&path.join(" › "), width), LABEL),
    ];
    let amount_width = spell(frame.weight, metric).len().max(MIN_AMOUNT_WIDTH);
    lines.extend(frame.children.iter().take(area.height.into()).map(|child| {
        let colour =
            colour_of(child).or(frames.iter().rev().find_map(|frame| colour_of(frame))).unwrap_or(GREY);
        let line = Line::from(vec![
            format!("{:>8} ", percent(share(child, frame))).into(),
            gauge(share(child, frame), GAUGE_WIDTH, colour),
            format!(" {:>amount_width$}  ", spell(child.weight, metric)).into(),
        ]);
        let name = cut(&printable(&child.name), width.saturating_sub(line.width()));
        line + Span::from(name)
    }));
    lines.into()
}
