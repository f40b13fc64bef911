//! A list of choices, with a cursor.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::{Choice, Reaction, open_box};
use crate::keys::Action;
use crate::theme::CHOSEN;
use crate::widgets::{Scroll, pointer};

/// The columns beside a label: the pointer and some space.
const MARGIN: usize = 4;

/// One line of a menu.
pub(super) struct MenuItem {
    label: String,
    choice: Choice,
}

impl MenuItem {
    pub(super) fn new(label: &str, choice: Choice) -> Self {
        Self { label: label.to_owned(), choice }
    }
}

pub(crate) struct Menu {
    title: &'static str,
    items: Vec<MenuItem>,
    cursor: usize,
    scroll: Scroll,
}

impl Menu {
    pub(super) fn new(title: &'static str, items: Vec<MenuItem>, usual: &Choice) -> Self {
        let cursor = items.iter().position(|item| item.choice == *usual).unwrap_or(0);
        Self { title, items, cursor, scroll: Scroll::default() }
    }

    pub(super) fn react(&mut self, action: Action) -> Reaction {
        let chosen = match action {
            Action::Open => Some(self.cursor),
            Action::Click(at) => self.scroll.row_at(at),
            _ => {
                self.cursor =
                    action.moves(self.cursor, self.items.len(), self.scroll.page()).unwrap_or(self.cursor);
                return Reaction::Stay;
            }
        };
        chosen.map_or(Reaction::Close, |place| Reaction::Choose(self.items[place].choice.clone()))
    }

    pub(super) fn draw(&mut self, area: Rect, buffer: &mut Buffer) {
        let width = self.items.iter().map(|item| item.label.width()).max().unwrap_or(0).max(self.title.len())
            + MARGIN;
        let inside = open_box(self.title, width, self.items.len(), area, buffer);
        self.scroll.reveal(self.cursor..self.cursor + 1, inside);
        self.scroll.draw(self.items.len(), inside, buffer, |place| {
            let line =
                Line::from(vec![pointer(place == self.cursor), self.items[place].label.as_str().into()]);
            if place == self.cursor { line.style(CHOSEN) } else { line }
        });
    }
}
