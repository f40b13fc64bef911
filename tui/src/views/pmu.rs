//! The selected op's counters beside its group's, and then what `hexprof pmu` prints.

use hexprof_analyzer::pmu::View;
use hexprof_exporters::document::{Column, Document, Table};
use hexprof_model::figures::{UNKNOWN, count, number, or_unknown};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Text;
use ratatui::widgets::Widget;

use super::{Effect, Pane, op, open_selection, step};
use crate::keys::Action;
use crate::model::Model;
use crate::widgets::{Hints, Scroll, document_lines, notice, ruled};
use crate::worker::Members;

const HEADING_ROWS: u16 = 3;

#[derive(Default)]
pub(super) struct PmuPane {
    scroll: Scroll,
}

impl Pane for PmuPane {
    fn hints(&self) -> Hints {
        &[("↑↓", "scroll"), ("←→", "group"), ("[ ]", "op"), ("n N", "in group"), ("e", "export")]
    }

    fn act(&mut self, action: Action, model: &mut Model) -> Option<Effect> {
        let row = match action {
            Action::Open => return open_selection(model),
            Action::Left => model.selected_row()?.checked_sub(1)?,
            Action::Right => model.selected_row().map_or(0, |row| row + 1),
            _ if self.scroll.act(action) => return None,
            _ => return step(action, model)?.err(),
        };
        model.select(model.row(row)?.anchor);
        None
    }

    fn draw(&mut self, model: &Model, area: Rect, buffer: &mut Buffer) {
        let Some(pmu) = &model.digest.pmu else {
            return notice(&model.digest.offer.no_counters, area, buffer);
        };
        let [heading, body] =
            Layout::vertical([Constraint::Length(HEADING_ROWS), Constraint::Fill(1)]).areas(area);
        let mut caption = model.selected_op().map_or_else(Vec::new, |op| op::caption(op, area.width.into()));
        caption.push(ruled(ratatui::text::Line::default(), area.width));
        Text::from(caption).render(heading, buffer);
        let mut page = selection(model, &pmu.view).unwrap_or_default();
        page.append(pmu.page.clone());
        self.scroll.draw_lines(document_lines(&page, usize::from(area.width) - 1), body, buffer);
    }
}

fn selection(model: &Model, view: &View) -> Option<Document> {
    let op = model.selected_op()?;
    let Members::Ops(grouper) = &model.digest.members else { return None };
    let identity = grouper.identities().get(model.selected()?.group)?;
    let group = view.groups.iter().find(|group| group.identity == *identity)?;
    let values = op.op.pmu?;
    let ids = op.batch.run.pmu_ids.or(view.logs.first()?.ids)?;
    let event = if view.ids_assumed { "Event (assumed)" } else { "Event" };
    let numbers = ["This op", "Its group", "Per cycle"].map(Column::number);
    let mut table = Table::new([Column::code("Id"), Column::code(event)].into_iter().chain(numbers));
    for (id, value) in ids.into_iter().zip(values) {
        let counter = group.figures.counters.iter().find(|counter| counter.id == id)?;
        table.row([
            format!("{id:#x}"),
            counter.name.unwrap_or(UNKNOWN).to_owned(),
            // Without a total the slot holds no count: the event is not modelled, or its values are impossible.
            or_unknown(counter.total.and(Some(value.into())), count),
            or_unknown(counter.total, count),
            or_unknown(counter.per_cycle, number),
        ]);
    }
    let mut page = Document::new();
    page.table(table);
    Some(page)
}
