//! Scrolling, with a scroll bar.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use ratatui::widgets::Widget;

use crate::keys::Action;
use crate::theme::FAINT;

/// A window on more rows than fit. Only those in view are ever made.
#[derive(Default)]
pub(crate) struct Scroll {
    top: usize,
    /// As last drawn.
    rows: usize,
    area: Rect,
}

impl Scroll {
    pub(crate) fn page(&self) -> usize {
        usize::from(self.area.height)
    }

    /// False for an action that is no scrolling.
    pub(crate) fn act(&mut self, action: Action) -> bool {
        let tops = self.rows.saturating_sub(self.page()) + 1;
        action.moves(self.top, tops, self.page().saturating_sub(1)).map(|top| self.top = top).is_some()
    }

    /// Scrolls as little as it takes to have these rows in `area`.
    pub(crate) fn reveal(&mut self, rows: Range<usize>, area: Rect) {
        self.top = self.top.max(rows.end.saturating_sub(area.height.into())).min(rows.start);
    }

    pub(crate) fn row_at(&self, at: Position) -> Option<usize> {
        self.area
            .contains(at)
            .then(|| self.top + usize::from(at.y - self.area.y))
            .filter(|row| *row < self.rows)
    }

    pub(crate) fn draw_lines(&mut self, mut lines: Vec<Line>, area: Rect, buffer: &mut Buffer) {
        self.draw(lines.len(), area, buffer, |row| std::mem::take(&mut lines[row]));
    }

    /// The last column is the scroll bar's.
    pub(crate) fn draw<'a>(
        &mut self,
        rows: usize,
        area: Rect,
        buffer: &mut Buffer,
        mut line: impl FnMut(usize) -> Line<'a>,
    ) {
        self.rows = rows;
        self.area = area;
        let hidden = rows.saturating_sub(self.page());
        self.top = self.top.min(hidden);
        for (row, strip) in (self.top..rows).zip(area.rows()) {
            line(row).render(Rect { width: strip.width.saturating_sub(1), ..strip }, buffer);
        }
        if hidden > 0 && !area.is_empty() {
            let length = (self.page() * self.page() / rows).max(1);
            let start = (self.top * (self.page() - length)).div_ceil(hidden);
            for (place, y) in (area.top()..area.bottom()).enumerate() {
                let symbol = if (start..start + length).contains(&place) { "┃" } else { "╎" };
                buffer.set_string(area.right() - 1, y, symbol, FAINT);
            }
        }
    }
}
