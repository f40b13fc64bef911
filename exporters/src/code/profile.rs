//! The hot functions, loops, lines and transfers of an emulated run.

use hexprof_analyzer::code::{CodeView, FunctionRow, LineRow, Usage};
use hexprof_model::code::{SourceFrame, Stall};
use hexprof_model::figures::{count, counted, number, percent, traffic};

use super::{HOW_TO_GET_LINES, listing, stalls, vtcm_document, whole_percent};
use crate::document::{Column, Document, Table};

const ROOM_FOR_TWO_CAUSES: usize = 110;

/// The first `top` rows of each table of hot code, or the listings if any were asked for. Drawings are
/// `width` characters wide.
pub fn profile_document(view: &CodeView, top: usize, width: usize) -> Document {
    let mut page = Document::new();
    summary(&mut page, view);
    if view.listings.is_empty() {
        HotTables { view, top, causes: if width < ROOM_FOR_TWO_CAUSES { 1 } else { 2 } }.add_to(&mut page);
        if let Some(map) = &view.vtcm {
            page.append(vtcm_document(map, top, width));
        }
        page.note(
            "Cycles are summed over the threads, without idle time. slots and HVX: the part in use of a packet's \
             four slots and of the four vector units. total: with all that it calls. A loop or a line includes \
             the system's functions that it calls, such as memcpy and division.",
        );
    }
    for function in &view.listings {
        page.append(listing::document(function));
    }
    if view.lines.is_empty() && view.ops > 0 {
        page.note(format!("The library had no source lines, so this is by function. {HOW_TO_GET_LINES}"));
    }
    page
}

fn summary(page: &mut Document, view: &CodeView) {
    let totals = &view.totals;
    let mut threads =
        format!("{} on {}", counted(totals.cycles, "cycle"), counted(view.threads.len() as u64, "thread"));
    if view.idle_cycles > 0 {
        threads = format!("{threads}, besides {} idle", count(view.idle_cycles));
    }
    let fills = totals.packet_fill.zip(totals.hvx_fill).map(|(slots, hvx)| {
        format!(", with {} of their slots and {} of HVX in use", whole_percent(slots), whole_percent(hvx))
    });
    let stalls = Some(stalls(totals, Stall::ALL.len())).filter(|text| !text.is_empty());
    let fields = [
        ("Ops", format!("{} in {}", counted(view.ops, "op"), counted(view.op_cycles, "cycle"))),
        ("Threads", threads),
        ("Packets", format!("{}{}", count(totals.packets), fills.unwrap_or_default())),
    ];
    let without_line = (view.cycles_without_line > 0 && !view.lines.is_empty()).then(|| {
        format!(
            "{} of the cycles are in packets that the compiler ties to no line",
            percent(view.share_of(view.cycles_without_line))
        )
    });
    let optional = [stalls.map(|text| ("Stalls", text)), without_line.map(|text| ("No line", text))];
    page.fields(fields.into_iter().chain(optional.into_iter().flatten()));
}

struct HotTables<'a> {
    view: &'a CodeView,
    top: usize,
    /// How many causes of stalls a row names.
    causes: usize,
}

impl HotTables<'_> {
    fn add_to(&self, page: &mut Document) {
        let Self { view, top, .. } = *self;
        let mut section = |title: &str, rows: usize, table: Table| {
            if rows > 0 {
                let part = if rows > top {
                    format!(" (first {top} of {})", count(rows as u64))
                } else {
                    String::new()
                };
                page.heading(format!("{title}{part}")).table(table);
            }
        };
        section("Functions", view.functions.len(), self.functions(&view.functions));
        section("Loops", view.loops.len(), self.loops());
        section("Lines", view.lines.len(), self.lines());
        section("Inlined functions", view.inlined_functions.len(), self.functions(&view.inlined_functions));
        section("DMA transfers, by the line that pushed them", view.transfers.len(), transfers(view, top));
    }

    fn usage_cells(&self, usage: &Usage) -> [String; 6] {
        [
            count(usage.cycles),
            percent(usage.share),
            usage.packet_fill.map(whole_percent).unwrap_or_default(),
            usage.hvx_fill.map(whole_percent).unwrap_or_default(),
            stalls(usage, self.causes),
            count(usage.packets),
        ]
    }

    fn functions(&self, rows: &[FunctionRow]) -> Table {
        let total = Column::number("total").foldable_with_title().kept_if_room();
        let mut table = usage_table(Column::code("function"), [total]);
        for row in rows.iter().take(self.top) {
            let total = percent(self.view.share_of(row.total_cycles));
            let total = Some(total).filter(|total| *total != percent(row.usage.share));
            table.row([row.name.clone()].into_iter().chain(self.usage_cells(&row.usage)).chain(total));
        }
        table
    }

    fn loops(&self) -> Table {
        let last = [
            Column::code("in").foldable_with_title(),
            Column::number("turns").foldable_with_title(),
            Column::number("cycles a turn").foldable_with_title(),
        ];
        let mut table = usage_table(Column::code("loop"), last);
        for row in self.view.loops.iter().take(self.top) {
            let name = row.frame.place().unwrap_or_else(|| format!("{:#x}", row.address));
            let turn = row.cycles_per_turn.map(number).unwrap_or_default();
            let rest = [row.frame.function.to_string(), count(row.turns), turn];
            table.row([name].into_iter().chain(self.usage_cells(&row.usage)).chain(rest));
        }
        table
    }

    fn lines(&self) -> Table {
        let last = [Column::code("in").foldable_with_title(), Column::code("source").foldable()];
        let mut table = usage_table(Column::code("line"), last);
        for row in self.view.lines.iter().take(self.top) {
            let rest = [holder(row), row.source.clone().unwrap_or_default()];
            table.row(row.frame.place().into_iter().chain(self.usage_cells(&row.usage)).chain(rest));
        }
        table
    }
}

/// A table with the figures of [`Usage`] between its own columns.
fn usage_table(first: Column, last: impl IntoIterator<Item = Column>) -> Table {
    let usage = [
        Column::number("cycles"),
        Column::number("share"),
        Column::number("slots"),
        Column::number("HVX"),
        Column::words("stalls").foldable().kept_if_room(),
        Column::number("packets").foldable_with_title().kept_if_room(),
    ];
    Table::new([first.whole_if_room()].into_iter().chain(usage).chain(last))
}

/// `column_of, from conv.c:28`
fn holder(row: &LineRow) -> String {
    let callers: Vec<_> = row.inlined_into.iter().filter_map(SourceFrame::place).collect();
    match callers.as_slice() {
        [] => row.frame.function.to_string(),
        [only] => format!("{}, from {only}", row.frame.function),
        [first, .., last] => format!("{}, from {first} under {last}", row.frame.function),
    }
}

fn transfers(view: &CodeView, top: usize) -> Table {
    let mut table = Table::new([
        Column::code("pushed by").whole_if_room(),
        Column::words("way"),
        Column::number("transfers").foldable_with_title().kept_if_room(),
        Column::number("bytes"),
        Column::number("row bytes"),
        Column::number("waited cycles"),
        Column::number("engine cycles").foldable_with_title(),
        Column::code("in").foldable_with_title(),
    ]);
    for row in view.transfers.iter().take(top) {
        let function = row.frame.function.to_string();
        table.row([
            row.frame.place().unwrap_or_else(|| function.clone()),
            row.direction.to_owned(),
            count(row.descriptors),
            traffic(row.bytes),
            count(row.row_bytes.round() as u64),
            count(row.wait_cycles),
            count(row.engine_cycles),
            if row.frame.line.is_some() { function } else { String::new() },
        ]);
    }
    table
}
