//! The selected op in detail, on five pages.

mod phases;
mod tiles;
mod vtcm;

use hexprof_analyzer::LabelledOp;
use hexprof_model::text::printable;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::Widget;

pub(super) use self::phases::parts;
use super::{Effect, Pane, step};
use crate::keys::Action;
use crate::model::Model;
use crate::theme::{CHOSEN, HEADING, LABEL};
use crate::widgets::{Hints, Scroll, cut, document_lines, notice, ruled, wrap};
use crate::worker::{Inspection, circumstances, operands};

const TAB_WIDTH: usize = 10;
const NOT_TILED: &str =
    "hexprof knows the tilings of 2D convolutions, products, attention and copies, and not this op's.";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum OpPage {
    #[default]
    Phases,
    Tiles,
    Vtcm,
    Plan,
    Operands,
}

const PAGES: [(OpPage, &str); 5] = [
    (OpPage::Phases, "Phases"),
    (OpPage::Tiles, "Tiles"),
    (OpPage::Vtcm, "VTCM"),
    (OpPage::Plan, "Plan"),
    (OpPage::Operands, "Operands"),
];

#[derive(Default)]
pub(super) struct OpPane {
    page: OpPage,
    /// Until the inspection shows whether there are tiles to turn to.
    seeks_tiles: bool,
    scroll: Scroll,
    /// As last drawn.
    tabs_row: u16,
}

impl OpPane {
    pub(super) fn turn_to_tiles(&mut self) {
        self.seeks_tiles = true;
    }

    fn turn_to(&mut self, page: OpPage) {
        self.page = page;
        self.seeks_tiles = false;
        self.scroll = Scroll::default();
    }

    fn draw_page(&mut self, op: LabelledOp, inspection: &Inspection, area: Rect, buffer: &mut Buffer) {
        let width = usize::from(area.width) - 1;
        let lines = match (self.page, &inspection.tiling) {
            (OpPage::Phases, _) => phases::lines(inspection, width),
            (OpPage::Operands, _) => document_lines(&operands(op), width),
            (OpPage::Vtcm, tiling) => vtcm::lines(op, tiling.as_ref(), width),
            (_, None) => sentences(NOT_TILED, width),
            (OpPage::Plan, Some(_)) => document_lines(&inspection.plan, width),
            (OpPage::Tiles, Some(tiling)) if tiling.tiles.is_empty() => {
                let why = tiling.not_recovered.unwrap_or("its events show none");
                sentences(
                    &format!("No tiles can be told apart: {why}. The Plan page has what is known."),
                    width,
                )
            }
            (OpPage::Tiles, Some(tiling)) => {
                return tiles::draw(op.op, tiling, inspection, &mut self.scroll, area, buffer);
            }
        };
        self.scroll.draw_lines(lines, area, buffer);
    }
}

impl Pane for OpPane {
    fn hints(&self) -> Hints {
        &[
            ("←→", "page"),
            ("↑↓", "scroll"),
            ("[ ]", "op"),
            ("n N", "in group"),
            ("Esc", "back"),
            ("e", "export"),
        ]
    }

    fn act(&mut self, action: Action, model: &mut Model) -> Option<Effect> {
        let page = match action {
            Action::Left => self.page as usize + PAGES.len() - 1,
            Action::Right | Action::Open => self.page as usize + 1,
            Action::Click(at) if at.y == self.tabs_row => {
                Some(usize::from(at.x) / TAB_WIDTH).filter(|tab| *tab < PAGES.len())?
            }
            _ if self.scroll.act(action) => return None,
            _ => return step(action, model)?.err(),
        };
        self.turn_to(PAGES[page % PAGES.len()].0);
        None
    }

    fn draw(&mut self, model: &Model, area: Rect, buffer: &mut Buffer) {
        let width = usize::from(area.width);
        let Some(op) = model.selected_op() else {
            return match model.inspection() {
                Some(node) => self.scroll.draw_lines(document_lines(&node.page, width - 1), area, buffer),
                None if model.selected().is_none() => notice(crate::widgets::NOTHING_SELECTED, area, buffer),
                None => {}
            };
        };
        if let Some(inspection) = model.inspection().filter(|_| self.seeks_tiles) {
            self.turn_to(if inspection.stages.is_empty() { OpPage::Phases } else { OpPage::Tiles });
        }
        let [heading, tabs, body] =
            Layout::vertical([Constraint::Length(2), Constraint::Length(1), Constraint::Fill(1)]).areas(area);
        Text::from(caption(op, width)).render(heading, buffer);
        let tab = |(page, name): (OpPage, &str)| {
            let name = if page == self.page { format!("[{name}]") } else { name.to_owned() };
            let style = if page == self.page { CHOSEN } else { LABEL };
            Span::styled(format!("{name:^TAB_WIDTH$}"), style)
        };
        ruled(PAGES.into_iter().map(tab).collect(), area.width).render(tabs, buffer);
        self.tabs_row = tabs.y;
        if let Some(inspection) = model.inspection() {
            self.draw_page(op, inspection, body, buffer);
        }
    }
}

fn sentences(text: &str, width: usize) -> Vec<Line<'static>> {
    wrap(text, width).into_iter().map(Line::from).collect()
}

/// Two lines: what the op is, and when it ran.
pub(super) fn caption(op: LabelledOp, width: usize) -> Vec<Line<'static>> {
    let shape = op.op.shape();
    let words = [Some(shape.dims.as_str()), shape.kernel.path(), shape.types.as_deref()];
    let name = Span::styled(cut(&printable(&shape.op), width), HEADING);
    let rest: String = words.into_iter().flatten().flat_map(|word| ["  ", word]).collect();
    let rest = cut(&printable(&rest), width - name.width());
    vec![Line::from(vec![name, rest.into()]), cut(&printable(&circumstances(op)), width).into()]
}
