//! The selected op's code: a list of its hot places, over the source around the one at the cursor.

mod rows;
mod source;

use hexprof_analyzer::LabelledOp;
use hexprof_analyzer::code::{self, CodeView};
use hexprof_exporters::code::{HOW_TO_GET_PROFILES, Sources, vtcm_document};
use hexprof_model::setting;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Span, Text};
use ratatui::widgets::Widget;

use self::rows::List;
use super::{Effect, Pane, op, step};
use crate::keys::Action;
use crate::model::Model;
use crate::theme::{CHOSEN, LABEL};
use crate::widgets::{Hints, Scroll, document_lines, notice, ruled};

const TAB_WIDTH: usize = 12;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum CodePage {
    #[default]
    Lines,
    Functions,
    Loops,
    Transfers,
    Vtcm,
}

const PAGES: [(CodePage, &str); 5] = [
    (CodePage::Lines, "Lines"),
    (CodePage::Functions, "Functions"),
    (CodePage::Loops, "Loops"),
    (CodePage::Transfers, "DMA"),
    (CodePage::Vtcm, "VTCM"),
];

#[derive(Default)]
pub(super) struct CodePane {
    sources: Sources,
    page: CodePage,
    /// The log's line of the op that `view` and `list` are of.
    line: Option<u64>,
    view: CodeView,
    list: List,
    cursor: usize,
    scroll: Scroll,
    /// As last drawn.
    tabs_row: u16,
}

impl CodePane {
    pub(super) fn new(sources: Sources) -> Self {
        Self { sources, ..Self::default() }
    }

    /// One op's profile is small, so this takes less than a frame.
    fn load(&mut self, op: LabelledOp) {
        let is_first = self.line.is_none();
        if self.line.replace(op.op.line) == Some(op.op.line) {
            return;
        }
        if let Some(library) = op.batch.run.setting(setting::LIBRARY) {
            self.sources.look_beside(library.as_ref());
        }
        let mut fold = code::Code::default();
        fold.add_op(op.op);
        self.view = fold.view();
        self.turn_to(if is_first && self.view.lines.is_empty() { CodePage::Functions } else { self.page });
    }

    fn turn_to(&mut self, page: CodePage) {
        self.page = page;
        self.cursor = 0;
        self.scroll = Scroll::default();
        self.list = match page {
            CodePage::Lines => List::of_lines(&self.view),
            CodePage::Functions => List::of_functions(&self.view),
            CodePage::Loops => List::of_loops(&self.view),
            CodePage::Transfers => List::of_transfers(&self.view),
            CodePage::Vtcm => List::default(),
        };
    }

    fn draw_map(&mut self, area: Rect, buffer: &mut Buffer) {
        let Some(map) = &self.view.vtcm else { return notice("This op touched no VTCM.", area, buffer) };
        let width = usize::from(area.width) - 1;
        self.scroll.draw_lines(document_lines(&vtcm_document(map, usize::MAX, width), width), area, buffer);
    }

    fn draw_list(&mut self, area: Rect, buffer: &mut Buffer) {
        let Some(row) = self.list.rows.get(self.cursor) else {
            return notice(&self.list.why_empty, area, buffer);
        };
        // Without lines there is no source to leave room for.
        let max_rows = if self.view.lines.is_empty() { area.height - 1 } else { area.height / 3 };
        let height = self.list.rows.len().min(max_rows.into()) as u16;
        let [titles, rows, rest] =
            Layout::vertical([Constraint::Length(1), Constraint::Length(height), Constraint::Fill(1)])
                .areas(area);
        let width = usize::from(area.width) - 1;
        self.list.titles(width).render(titles, buffer);
        self.scroll.reveal(self.cursor..self.cursor + 1, rows);
        self.scroll.draw(self.list.rows.len(), rows, buffer, |place| {
            self.list.line(place, place == self.cursor, width)
        });
        source::draw(row, &self.view, &mut self.sources, rest, buffer);
    }
}

impl Pane for CodePane {
    fn hints(&self) -> Hints {
        &[("←→", "page"), ("↑↓", "move"), ("[ ]", "op"), ("n N", "in group"), ("Esc", "back")]
    }

    fn act(&mut self, action: Action, model: &mut Model) -> Option<Effect> {
        let page = match action {
            Action::Left => self.page as usize + PAGES.len() - 1,
            Action::Right | Action::Open => self.page as usize + 1,
            Action::Click(at) if at.y == self.tabs_row => {
                Some(usize::from(at.x) / TAB_WIDTH).filter(|tab| *tab < PAGES.len())?
            }
            Action::Click(at) => {
                self.cursor = self.scroll.row_at(at)?;
                return None;
            }
            _ if self.page == CodePage::Vtcm && self.scroll.act(action) => return None,
            _ => {
                self.cursor = action
                    .moves(self.cursor, self.list.rows.len(), self.scroll.page())
                    .unwrap_or(self.cursor);
                return step(action, model)?.err();
            }
        };
        self.turn_to(PAGES[page % PAGES.len()].0);
        None
    }

    fn draw(&mut self, model: &Model, area: Rect, buffer: &mut Buffer) {
        let Some(op) = model.selected_op().filter(|op| op.op.code.is_some()) else {
            return notice(
                &format!("This op has no profile of its code. {HOW_TO_GET_PROFILES}"),
                area,
                buffer,
            );
        };
        self.load(op);
        let [heading, tabs, body] =
            Layout::vertical([Constraint::Length(2), Constraint::Length(1), Constraint::Fill(1)]).areas(area);
        Text::from(op::caption(op, area.width.into())).render(heading, buffer);
        let tab = |(page, name): (CodePage, &str)| {
            if page == self.page {
                Span::styled(format!("{:^TAB_WIDTH$}", format!("[{name}]")), CHOSEN)
            } else {
                Span::styled(format!("{name:^TAB_WIDTH$}"), LABEL)
            }
        };
        ruled(PAGES.into_iter().map(tab).collect(), area.width).render(tabs, buffer);
        self.tabs_row = tabs.y;
        if self.page == CodePage::Vtcm { self.draw_map(body, buffer) } else { self.draw_list(body, buffer) }
    }
}
