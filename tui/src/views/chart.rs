//! The running chart of token time.

use hexprof_model::figures::{count, duration};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use crate::theme::{BLUE, FAINT, GREY};
use crate::widgets::{EIGHTHS, left_and_right, level, section};
use crate::worker::{Anchor, PassBar, PassSeries};

const SCALE_WIDTH: u16 = 9;
const WIDEST_BAR: usize = 6;

#[derive(Default)]
pub(super) struct Chart {
    /// As last drawn: the plot, and the point in each of its columns.
    plot: Rect,
    columns: Vec<Option<PassBar>>,
}

impl Chart {
    pub(super) fn anchor_at(&self, at: Position) -> Option<Anchor> {
        let column = self.plot.contains(at).then(|| usize::from(at.x - self.plot.x))?;
        (*self.columns.get(column)?)?.anchor
    }

    /// A running chart shows the latest points. Otherwise all are there, with the tallest standing for
    /// those that share a column.
    pub(super) fn draw(&mut self, series: &PassSeries, is_running: bool, area: Rect, buffer: &mut Buffer) {
        let [heading, body, axis] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)]).areas(area);
        section(&series.title, &series.remark, area.width).render(heading, buffer);
        let tallest = |points: &[PassBar]| points.iter().map(PassBar::height).max().unwrap_or(0);
        let columns = Layout::horizontal([Constraint::Length(SCALE_WIDTH), Constraint::Fill(1)]);
        let [scale, plot] = columns.areas(body);
        let [_, axis] = columns.areas(axis);
        let width = usize::from(plot.width).max(1);
        let points = &series.points[if is_running { series.points.len().saturating_sub(width) } else { 0 }..];
        let Some(first) = points.first() else { return };
        let last = points.last().unwrap_or(first);

        let sharing = points.len().div_ceil(width);
        let top = tallest(points);
        let bar_width = (width / points.len()).clamp(1, WIDEST_BAR);
        let bars = points.chunks(sharing).map(|points| points.iter().copied().max_by_key(PassBar::height));
        let with_gap = |point| {
            (0..bar_width).map(move |column| if column > 0 && column + 1 == bar_width { None } else { point })
        };
        self.plot = plot;
        self.columns = bars.flat_map(with_gap).collect();
        for (x, point) in (plot.x..plot.right()).zip(&self.columns) {
            point.inspect(|point| draw_column(point, top, Rect { x, width: 1, ..plot }, buffer));
        }

        for (row, amount) in
            [(scale.rows().next_back(), "0".to_owned()), (scale.rows().next(), duration(top as f64))]
        {
            Line::styled(amount + " ", FAINT).right_aligned().render(row.unwrap_or_default(), buffer);
        }
        let [first, last] = [first, last].map(|point| count(point.number.into()));
        let each = if sharing > 1 { format!(", slowest of each {sharing}") } else { String::new() };
        let range = if first == last { format!("#{first}") } else { format!("#{first} to #{last}{each}") };
        left_and_right(Line::styled(range, FAINT), legend(points), axis, buffer);
    }
}

fn legend(points: &[PassBar]) -> Line<'static> {
    if points.iter().all(|point| point.whole.is_none()) {
        return Line::default();
    }
    let entry =
        |(colour, name): (Color, &'static str)| [Span::styled("█", colour), Span::styled(name, FAINT)];
    [(BLUE, " ops  "), (GREY, " rest of the wall time")].into_iter().flat_map(entry).collect()
}

fn draw_column(point: &PassBar, top: u64, column: Rect, buffer: &mut Buffer) {
    let eighths = |amount: u64| {
        (amount as f64 / top.max(1) as f64 * (usize::from(column.height) * EIGHTHS) as f64).round() as usize
    };
    let busy = eighths(point.busy).max(1);
    let whole = eighths(point.height());
    for (floor, y) in (0..).step_by(EIGHTHS).zip((column.top()..column.bottom()).rev()) {
        let busy = busy.saturating_sub(floor);
        let whole = whole.saturating_sub(floor);
        let symbol = level(if busy == 0 { whole } else { busy });
        let style = match busy {
            0 => Style::from(GREY),
            ..EIGHTHS if whole >= EIGHTHS => Style::from(BLUE).bg(GREY),
            _ => Style::from(BLUE),
        };
        buffer.set_string(column.x, y, symbol, style);
    }
}
