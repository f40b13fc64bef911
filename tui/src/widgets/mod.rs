//! Small pieces that several views draw with.

mod scroll;

use ansi_to_tui::IntoText;
use hexprof_exporters::document::{Document, TextStyle};
use hexprof_model::text::printable;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::Widget;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub(crate) use self::scroll::Scroll;
use crate::theme::{self, FAINT, HEADING, LABEL};

/// The steps in which block characters fill a cell.
pub(crate) const EIGHTHS: usize = 8;
/// A bar up to this wide shows its whole label or none.
const NO_LABEL_WIDTH: usize = 3;
/// In a bar up to this wide, a word is cut without an ellipsis.
const NO_ELLIPSIS_WIDTH: usize = 8;
/// For a view that has no op to show.
pub(crate) const NOTHING_SELECTED: &str = "No op is selected. Loosen the selection flags, or record a run with `hexprof record -o run.log -- PROGRAM`.";

/// A notice is wrapped to this many columns.
const MAX_NOTICE_WIDTH: usize = 64;

/// Keys and what they do, the most useful first.
pub(crate) type Hints = &'static [(&'static str, &'static str)];

/// As many as fit in `room`.
pub(crate) fn hints(keys: &[(&'static str, &'static str)], room: usize) -> Line<'static> {
    let mut line = Line::default();
    for (key, effect) in keys {
        let gap = if line.spans.is_empty() { "" } else { "  " };
        if line.width() + gap.len() + key.width() + 1 + effect.len() > room {
            break;
        }
        line.extend([gap.into(), Span::styled(*key, LABEL), " ".into(), Span::styled(*effect, FAINT)]);
    }
    line
}

pub(crate) fn left_and_right(left: Line, right: Line, area: Rect, buffer: &mut Buffer) {
    let split = area.width.saturating_sub(right.width() as u16);
    left.render(Rect { width: split, ..area }, buffer);
    right.render(Rect { x: area.x + split, width: area.width - split, ..area }, buffer);
}

/// A few sentences in the middle of an otherwise empty area.
pub(crate) fn notice(text: &str, area: Rect, buffer: &mut Buffer) {
    let text: Text = wrap(text, usize::from(area.width).min(MAX_NOTICE_WIDTH)).into_iter().collect();
    let middle = area.centered_vertically(Constraint::Length(text.height() as u16));
    text.centered().render(middle, buffer);
}

/// Also makes the text printable.
pub(crate) fn wrap(text: &str, width: usize) -> Vec<String> {
    let options = textwrap::Options::new(width.max(1)).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), options).into_iter().map(Into::into).collect()
}

/// Laid out as the other commands print it.
pub(crate) fn document_lines(document: &Document, width: usize) -> Vec<Line<'static>> {
    let text = document.to_text(TextStyle::new(width, true));
    let mut lines = text.into_text().map(|text| text.lines).unwrap_or_default();
    // A reset would undo the style of the line that holds it.
    for span in lines.iter_mut().flat_map(|line| &mut line.spans) {
        span.style = Style { fg: span.style.fg, add_modifier: span.style.add_modifier, ..Style::new() };
    }
    lines
}

/// A heading, with a rule to the edge.
pub(crate) fn section(title: &str, remark: &str, width: u16) -> Line<'static> {
    let remark = if remark.is_empty() { " ".to_owned() } else { format!("  {remark} ") };
    ruled(Line::from(vec![Span::styled(title.to_owned(), HEADING), remark.into()]), width)
}

pub(crate) fn ruled(line: Line<'static>, width: u16) -> Line<'static> {
    let rule = "─".repeat(usize::from(width).saturating_sub(line.width()));
    line + Span::styled(rule, FAINT)
}

/// Marks the cursor's row where neither colour nor reverse video shows.
pub(crate) fn pointer(is_here: bool) -> Span<'static> {
    (if is_here { "› " } else { "  " }).into()
}

fn within(letters: impl Iterator<Item = char>, mut room: usize) -> impl Iterator<Item = char> {
    letters.take_while(move |letter| {
        room.checked_sub(letter.width().unwrap_or(0)).map(|left| room = left).is_some()
    })
}

/// Ends in an ellipsis if it is too wide.
pub(crate) fn cut(text: &str, width: usize) -> String {
    match width.checked_sub(1) {
        _ if text.width() <= width => text.to_owned(),
        Some(room) => within(text.chars(), room).chain(['…']).collect(),
        None => String::new(),
    }
}

/// Keeps the end, which is where paths differ.
pub(crate) fn cut_start(text: &str, width: usize) -> String {
    cut(&text.chars().rev().collect::<String>(), width).chars().rev().collect()
}

/// Exactly `width` wide.
pub(crate) fn fit(text: &str, width: usize) -> String {
    let text = cut(text, width);
    let padding = " ".repeat(width.saturating_sub(text.width()));
    text + &padding
}

/// A bar that fills `share` of `width` cells, to an eighth of a cell.
pub(crate) fn gauge(share: f64, width: usize, colour: Color) -> Span<'static> {
    const PARTS: [&str; EIGHTHS] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = (share.clamp(0.0, 1.0) * (width * EIGHTHS) as f64).round() as usize;
    Span::styled(fit(&("█".repeat(eighths / EIGHTHS) + PARTS[eighths % EIGHTHS]), width), colour)
}

/// A cell that is filled from the bottom, by 0 to 8 eighths.
pub(crate) fn level(eighths: usize) -> &'static str {
    [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"][eighths.min(EIGHTHS)]
}

/// A solid bar with as much of its label as fits. Its left edge and its underline part it from its neighbours.
pub(crate) fn labelled_bar(label: &str, width: usize, colour: Color) -> Span<'static> {
    Span::styled(bar_text('▏', label, width), theme::on(colour).underlined())
}

/// Exactly `width` wide.
pub(crate) fn bar_text(edge: char, label: &str, width: usize) -> String {
    let text = format!("{edge}{}", printable(label));
    match width {
        ..=NO_LABEL_WIDTH if text.width() > width => fit(&edge.to_string(), width),
        // A short word cannot spare a cell for an ellipsis, but a number would mislead without one.
        ..=NO_ELLIPSIS_WIDTH
            if !label.ends_with(|letter: char| letter.is_ascii_digit()) && !label.contains(':') =>
        {
            fit(&within(text.chars(), width).collect::<String>(), width)
        }
        _ => fit(&text, width),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_by_its_width_on_the_screen() {
        assert_eq!([cut("層層層", 5), cut("abc", 3), cut("abc", 0)], ["層層…", "abc", ""]);
        assert_eq!([cut_start("logs/run.log", 8), fit("層層層", 4)], ["…run.log", "層… "]);
    }
}
