//! Lines, functions, loops and transfers as one kind of list.

use hexprof_analyzer::code::{CodeView, Usage};
use hexprof_exporters::code::{HOW_TO_GET_LINES, stalls, whole_percent};
use hexprof_model::code::SourceFrame;
use hexprof_model::figures::{count, counted, number, percent, traffic};
use hexprof_model::text::printable;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::theme::{BLUE, CHOSEN, HEADING};
use crate::widgets::{fit, gauge, pointer};

const GAUGE_WIDTH: usize = 8;
const LEAST_NAME_WIDTH: usize = 14;

pub(super) struct CodeRow {
    name: String,
    share: f64,
    figures: String,
    /// The line to show in the source.
    pub(super) frame: Option<SourceFrame>,
    /// What has no room in the row.
    pub(super) remark: String,
}

#[derive(Default)]
pub(super) struct List {
    title: &'static str,
    figure_titles: String,
    pub(super) rows: Vec<CodeRow>,
    pub(super) why_empty: String,
}

impl List {
    pub(super) fn of_lines(view: &CodeView) -> Self {
        let rows = view.lines.iter().map(|line| {
            let outer = line.inlined_into.iter().map(|frame| format!(", inlined into {frame}"));
            let remark = format!("in {}{}", line.frame.function, outer.collect::<String>());
            usage_row(line.frame.place().unwrap_or_default(), &line.usage, Some(&line.frame), remark)
        });
        Self::of_usage("line", rows, format!("The library had no source lines. {HOW_TO_GET_LINES}"))
    }

    pub(super) fn of_functions(view: &CodeView) -> Self {
        let rows = view.functions.iter().map(|function| {
            let hottest = view.hottest_line_of(&function.name).map(|line| &line.frame);
            let remark = format!(
                "{}, {} with its callees",
                counted(function.usage.packets, "packet"),
                percent(view.share_of(function.total_cycles))
            );
            usage_row(function.name.clone(), &function.usage, hottest, remark)
        });
        Self::of_usage("function", rows, "No code ran in this op.".to_owned())
    }

    pub(super) fn of_loops(view: &CodeView) -> Self {
        let rows = view.loops.iter().map(|row| {
            let name = row.frame.place().unwrap_or_else(|| format!("{:#x} {}", row.address, row.symbol));
            let each = row.cycles_per_turn.map(|cycles| format!(" of {} cycles", number(cycles)));
            let remark = format!(
                "in {}, {}{}",
                row.frame.function,
                counted(row.turns, "turn"),
                each.unwrap_or_default()
            );
            usage_row(name, &row.usage, Some(&row.frame), remark)
        });
        Self::of_usage("loop", rows, "No loop ran in this op.".to_owned())
    }

    pub(super) fn of_transfers(view: &CodeView) -> Self {
        let columns = |[waited, way, transfers, bytes, row]: [&str; 5]| {
            format!("{waited:>12} {way:<6}{transfers:>9}{bytes:>9}{row:>10}")
        };
        let rows = view.transfers.iter().map(|row| CodeRow {
            name: row.frame.place().unwrap_or_else(|| row.frame.function.to_string()),
            share: view.share_of(row.wait_cycles),
            figures: columns([
                &count(row.wait_cycles),
                row.direction,
                &count(row.descriptors),
                &traffic(row.bytes),
                &count(row.row_bytes.round() as u64),
            ]),
            frame: Some(row.frame.clone()),
            remark: format!(
                "in {}, {} on the engines",
                row.frame.function,
                counted(row.engine_cycles, "cycle")
            ),
        });
        Self {
            title: "pushed by",
            figure_titles: columns(["waited", "way", "transfers", "bytes", "row bytes"]),
            rows: rows.collect(),
            why_empty: "This op pushed no transfer.".to_owned(),
        }
    }

    fn of_usage(title: &'static str, rows: impl Iterator<Item = CodeRow>, why_empty: String) -> Self {
        let figure_titles = usage_columns(["cycles", "slots", "HVX", "stalls"]);
        Self { title, figure_titles, rows: rows.collect(), why_empty }
    }

    /// That of the longest name, as far as the figures leave room.
    fn name_width(&self, width: usize) -> usize {
        /// The pointer, the share, the gauge, and the end of a stall's text.
        const OTHER_CELLS: usize = 18 + GAUGE_WIDTH;
        let room = width.saturating_sub(self.figure_titles.len() + OTHER_CELLS);
        self.rows.iter().map(|row| row.name.len()).max().unwrap_or(0).min(room).max(LEAST_NAME_WIDTH)
    }

    pub(super) fn titles(&self, width: usize) -> Line<'static> {
        let name = fit(self.title, self.name_width(width));
        Line::styled(format!("  {name}{:>7} {:GAUGE_WIDTH$}{}", "share", "", self.figure_titles), HEADING)
    }

    pub(super) fn line(&self, place: usize, is_chosen: bool, width: usize) -> Line<'static> {
        let row = &self.rows[place];
        let style = if is_chosen { CHOSEN } else { Style::new() };
        Line::from(vec![
            pointer(is_chosen),
            Span::styled(fit(&printable(&row.name), self.name_width(width)), style),
            format!("{:>7} ", percent(row.share)).into(),
            gauge(row.share, GAUGE_WIDTH, BLUE),
            row.figures.clone().into(),
        ])
    }
}

fn usage_columns([cycles, slots, hvx, stalls]: [&str; 4]) -> String {
    format!("{cycles:>12}{slots:>6}{hvx:>5}  {stalls}")
}

fn usage_row(name: String, usage: &Usage, frame: Option<&SourceFrame>, remark: String) -> CodeRow {
    let [slots, hvx] =
        [usage.packet_fill, usage.hvx_fill].map(|fill| fill.map(whole_percent).unwrap_or_default());
    let figures = usage_columns([&count(usage.cycles), &slots, &hvx, &stalls(usage, 2)]);
    CodeRow { name, share: usage.share, figures, frame: frame.cloned(), remark }
}
