//! The list of keys.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::open_box;
use crate::theme::{HEADING, LABEL};
use crate::widgets::Scroll;

const WIDTH: usize = 74;

/// The view, the keys, and what they do.
const KEYS: [(&str, &str, &str); 19] = [
    ("Anywhere", "1-7 Tab c", "change the view; c is an emulated op's code"),
    ("", "arrows hjkl", "move; also PgUp, PgDn, Home or g, End or G"),
    ("", "Enter", "group → its slowest op on the timeline → tiles"),
    ("", "Esc", "go back, or clear the search"),
    ("", "e", "export the selection as Markdown or a trace"),
    ("", "Space p", "pause or resume; nothing is lost meanwhile"),
    ("", "mouse", "click selects, a second click opens"),
    ("", "q Ctrl-C", "quit"),
    ("Hotspots", "s b", "sort; group by other keys"),
    ("", "/", "search for words, here or in the flamegraph"),
    ("Timeline", "←→ drag", "pan"),
    ("", "↑↓ + - wheel", "zoom"),
    ("", "f g G", "fit the op; the whole log; follow its end"),
    ("", "PgUp PgDn", "scroll the lanes"),
    ("and Op", "[ ]", "the previous or next op"),
    ("", "N n", "the previous or next op of its group"),
    ("Op", "←→", "phases, tiles, VTCM map, plan, operands"),
    ("Flame", "↑↓ ←→", "parent, child; siblings"),
    ("", "+ - g b", "zoom in; out; go to the root; stack by other keys"),
];

pub(super) fn draw(scroll: &mut Scroll, area: Rect, buffer: &mut Buffer) {
    let inside = open_box("Keys", WIDTH, KEYS.len(), area, buffer);
    scroll.draw(KEYS.len(), inside, buffer, |place| {
        let (view, keys, effect) = KEYS[place];
        Line::from(vec![
            Span::styled(format!("{view:10}"), HEADING),
            Span::styled(format!("{keys:14}"), LABEL),
            effect.into(),
        ])
    });
}
