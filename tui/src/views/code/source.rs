//! The source around a row's line, with each line's share in the margin.

use std::collections::BTreeMap;

use hexprof_analyzer::code::CodeView;
use hexprof_exporters::code::{SourceFile, Sources};
use hexprof_model::code::SourceFrame;
use hexprof_model::figures::percent;
use hexprof_model::text::printable;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::Widget;

use super::rows::CodeRow;
use crate::theme::{BLUE, FAINT, HEADING};
use crate::widgets::{gauge, notice, pointer, section};

const GAUGE_WIDTH: usize = 4;

pub(super) fn draw(row: &CodeRow, view: &CodeView, sources: &mut Sources, area: Rect, buffer: &mut Buffer) {
    let [heading, body] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
    let frame = row.frame.as_ref().filter(|frame| frame.line.is_some());
    let file = frame.and_then(|frame| sources.file(frame));
    let changed = if file.is_some_and(|file| file.is_newer) { " (changed since the capture)" } else { "" };
    let title = frame.and_then(SourceFrame::place).unwrap_or_else(|| "no line".to_owned()) + changed;
    section(&printable(&title), &printable(&row.remark), area.width).render(heading, buffer);
    match (frame, file) {
        (Some(frame), Some(file)) => around(frame, file, view, body.height.into()).render(body, buffer),
        (Some(frame), None) => {
            let path = frame.file.as_deref().unwrap_or_default();
            notice(&format!("{path} was not found. Name its folder with --source-dir."), body, buffer);
        }
        _ => {}
    }
}

fn around(frame: &SourceFrame, file: &SourceFile, view: &CodeView, height: usize) -> Text<'static> {
    let in_file = view.lines.iter().filter(|line| line.frame.file == frame.file);
    let shares: BTreeMap<_, _> = in_file.map(|line| (line.frame.line, line.usage.share)).collect();
    let middle = frame.line.unwrap_or(1) as usize;
    let first = middle.saturating_sub(height / 2 + 1).min(file.lines.len().saturating_sub(height));
    let line = |(number, text): (u32, &String)| {
        let share = shares.get(&Some(number)).copied();
        let is_chosen = frame.line == Some(number);
        Line::from(vec![
            pointer(is_chosen),
            format!("{:>6} ", share.map(percent).unwrap_or_default()).into(),
            gauge(share.unwrap_or(0.0), GAUGE_WIDTH, BLUE),
            Span::styled(format!("{number:>5}  "), FAINT),
            Span::styled(printable(text).into_owned(), if is_chosen { HEADING } else { Style::new() }),
        ])
    };
    (1..).zip(&file.lines).skip(first).take(height).map(line).collect()
}
