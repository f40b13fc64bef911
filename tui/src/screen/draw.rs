//! The frame around the views.
//!
//! ```text
//! hexprof  run.log  SIMULATED                    state of the input
//! 1 Overview  2 Hotspots  3 Timeline  4 Op  5 Flame  6 PMU
//! the view, with any overlay on top
//! the search prompt, a message, or hints
//! ```

use hexprof_model::figures::counted;
use hexprof_model::text::printable;
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::Screen;
use crate::theme::{self, CHOSEN, HEADING, LABEL, NOTICE, RUNNING, TROUBLE};
use crate::views::View;
use crate::widgets::{cut_start, hints, left_and_right, notice, ruled};

const MIN_WIDTH: u16 = 60;
const MIN_HEIGHT: u16 = 16;
pub(super) const TABS_ROW: u16 = 1;

impl Screen {
    pub(crate) fn draw(&mut self, frame: &mut Frame) {
        let area = frame.area();
        let buffer = frame.buffer_mut();
        if area.width < MIN_WIDTH || area.height < MIN_HEIGHT {
            let text = format!("The terminal is too small: hexprof needs {MIN_WIDTH}x{MIN_HEIGHT}. q quits.");
            return notice(&text, area, buffer);
        }
        let rows = [Constraint::Length(1), Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)];
        let [title, tabs, body, footer] = Layout::vertical(rows).areas(area);
        self.draw_title(title, buffer);
        self.draw_tabs(tabs, buffer);
        if self.model.digest.has_ops {
            self.views.get(self.view).draw(&self.model, body, buffer);
        } else if self.options.live {
            let text =
                "Waiting for profile lines. The program needs GGML_HEXAGON_PROFILE and -v to print them.";
            notice(text, body, buffer);
        } else {
            notice("Reading…", body, buffer);
        }
        if let Some(overlay) = &mut self.overlay {
            overlay.draw(body, buffer);
        }
        self.draw_footer(footer, buffer);
        if !self.options.colour {
            theme::remove_colour(buffer);
        }
    }

    fn draw_title(&self, area: Rect, buffer: &mut Buffer) {
        let digest = &self.model.digest;
        let state = match (&digest.ending, digest.progress) {
            _ if self.is_paused => Some(Span::styled(" PAUSED ", NOTICE)),
            (None, _) if self.options.live => Some(Span::styled(" LIVE ", RUNNING)),
            (None, Some(read)) => Some(Span::styled(format!(" reading {:.0}% ", read * 100.0), RUNNING)),
            (None, None) => Some(Span::styled(" reading ", RUNNING)),
            (Some(Err(_)), _) => Some(Span::styled("cut short by an error", TROUBLE)),
            (Some(Ok(())), _) => self.options.live.then(|| match &digest.program_ending {
                Some(ending) => format!("ended: {}", printable(ending)).into(),
                None => "ended".into(),
            }),
        };
        let warnings = Some(digest.warnings.len() as u64).filter(|count| *count > 0);
        let badges = [
            warnings.map(|count| Span::styled(counted(count, "warning"), TROUBLE)),
            state,
            digest.simulated.then(|| Span::styled(" SIMULATED ", NOTICE)),
        ];
        let right: Line = badges.into_iter().flatten().flat_map(|badge| [" ".into(), badge]).collect();
        let room = usize::from(area.width).saturating_sub(right.width() + "hexprof ".len());
        let name = cut_start(&printable(&self.options.name), room);
        left_and_right(Line::from(vec![Span::styled("hexprof ", HEADING), name.into()]), right, area, buffer);
    }

    fn draw_tabs(&self, area: Rect, buffer: &mut Buffer) {
        let tab = |view| Span::styled(tab_title(view), if view == self.view { CHOSEN } else { LABEL });
        ruled(View::with_tabs(&self.model).iter().copied().map(tab).collect(), area.width)
            .render(area, buffer);
    }

    fn draw_footer(&mut self, area: Rect, buffer: &mut Buffer) {
        if self.is_typing {
            let typed = cut_start(&printable(self.model.search()), usize::from(area.width) / 2);
            let prompt = Line::from(vec![Span::styled("/", LABEL), typed.into(), Span::styled(" ", CHOSEN)]);
            return left_and_right(
                prompt,
                hints(&[("Enter", "keep"), ("Esc", "clear")], usize::MAX),
                area,
                buffer,
            );
        }
        if let Some(message) = &self.message {
            return message.render(area, buffer);
        }
        let pause = ("Space", if self.is_paused { "resume" } else { "pause" });
        let always = [pause, ("?", "help"), ("q", "quit")];
        let right = hints(&always[usize::from(self.model.digest.ending.is_some())..], usize::MAX);
        let keys = match &self.overlay {
            Some(overlay) => overlay.hints(),
            None if self.model.digest.offer.no_timeline.is_some() => self.view.hints_without_timeline(),
            None => self.views.get(self.view).hints(),
        };
        let left = hints(keys, usize::from(area.width).saturating_sub(right.width() + 2));
        left_and_right(left, right, area, buffer);
    }
}

fn tab_title(view: View) -> String {
    format!(" {} {} ", view as usize + 1, view.name())
}

pub(super) fn tab_at(at: Position, views: &[View]) -> Option<View> {
    let mut end = 0;
    views.iter().copied().find(|view| {
        end += tab_title(*view).len();
        usize::from(at.x) < end
    })
}
