//! What a report says of a whole graph: its header, and the tables before its hotspots.

use hexprof_analyzer::nodes::{NodeReport, OpTypeShare};
use hexprof_model::Micros;
use hexprof_model::figures::{count, counted, duration, memory, or_unknown, percent, traffic};
use hexprof_model::nodes::{Detail, Latency};

use crate::document::{Column, Document, Table};

const OP_TYPES_SHOWN: usize = 8;

/// The latencies, the threads, the op types and the kernels.
pub(super) fn tables(report: &NodeReport) -> Document {
    let mut page = latency(report);
    page.append(threads(report));
    // A table of hotspots by op already lists the op types.
    if report.groups.iter().all(|group| group.node.is_some()) {
        let title = if report.ops_inferred { "Op types, inferred from names" } else { "Op types" };
        page.append(op_types(title, &report.op_types));
    }
    page.append(op_types(report.source.runtime().kernels, &report.kernels));
    page
}

/// The work, its cycles and the median latencies.
pub(super) fn brief(report: &NodeReport) -> Document {
    let totals = report.totals;
    let runtime = report.source.runtime();
    let work = format!("{} of {}", counted(totals.inferences, "inference"), counted(totals.nodes, "node"));
    let call = report.latency.call_usec().map(|usec| format!("{} in the {runtime} call", time(usec)));
    let inside = report.latency.accelerator_usec.map(|usec| format!("{} in the accelerator", time(usec)));
    let times = call.into_iter().chain(inside).reduce(|call, inside| format!("{call}, {inside}"));
    let mut page = Document::new();
    page.fields([
        (runtime.name, work),
        ("Cycles", format!("{}{}", count(totals.cycles.0), kind_of_cycles(report))),
        ("Latency", or_unknown(times, |times| format!("{times} (medians)"))),
    ]);
    page
}

/// The words that follow a number of cycles.
fn kind_of_cycles(report: &NodeReport) -> &'static str {
    if report.critical_path { " of the critical path" } else { ", summed over threads" }
}

fn time(usec: Micros) -> String {
    duration(usec.0 as f64)
}

pub(super) fn header(report: &NodeReport) -> Document {
    let kind = report.source.description().title;
    let threads =
        report.hvx_threads.map_or(String::new(), |threads| format!(", {}", counted(threads, "HVX thread")));
    let totals = report.totals;
    let mut fields = vec![("Profile", format!("{kind}{threads}"))];
    fields.extend((!report.graphs.is_empty()).then(|| ("Graph", report.graphs.join(", "))));
    let inferences = counted(totals.inferences, "inference");
    fields.push(if totals.nodes == 0 {
        ("Work", inferences)
    } else {
        let nodes = counted(totals.nodes, "node");
        let cycles = count(totals.cycles.0);
        ("Work", format!("{inferences} of {nodes}: {cycles} cycles{}", kind_of_cycles(report)))
    });
    if let Some(analysis) = &report.analysis {
        let vtcm = or_unknown(analysis.peak_vtcm_bytes, memory);
        let dram = or_unknown(analysis.dram_bytes, traffic);
        fields.push(("Memory", format!("{vtcm} of VTCM at the peak, {dram} to and from DRAM")));
    }
    if let Some(longest) = report.compile_stages.iter().max_by_key(|stage| stage.usec) {
        let stages = counted(report.compile_stages.len() as u64, "stage");
        fields
            .push(("Compile", format!("{stages}; the longest is {} ({})", longest.name, time(longest.usec))));
    }
    let mut page = Document::new();
    page.fields(fields);
    page
}

fn latency(report: &NodeReport) -> Document {
    let runtime = report.source.runtime();
    let call = format!("{runtime} call");
    let parts = |latency: Latency| {
        [
            (runtime.runner, latency.net_run_usec),
            (call.as_str(), latency.call_usec()),
            ("RPC", latency.rpc_usec),
            ("accelerator", latency.accelerator_usec),
            ("executing", latency.execute_usec),
            ("power-on", latency.power_on_usec),
        ]
    };
    let mut table = Table::new(
        std::iter::once(Column::words("inference"))
            .chain(parts(report.latency).map(|(title, _)| Column::number(title))),
    );
    let steady = match report.totals.inferences - u64::from(report.first_latency.is_some()) {
        1 if report.first_latency.is_some() => "the other".to_owned(),
        1 => "the only one".to_owned(),
        others => format!("median of {}", count(others)),
    };
    let first = report.first_latency.map(|latency| ("first".to_owned(), latency));
    for (name, latency) in first.into_iter().chain([(steady, report.latency)]) {
        table.row(
            std::iter::once(name).chain(parts(latency).map(|(_, usec)| usec.map_or(String::new(), time))),
        );
    }
    let mut page = Document::new();
    if report.latency != Latency::default() {
        page.heading(format!("Latency, as {runtime} timed it")).table(table);
    }
    page
}

fn threads(report: &NodeReport) -> Document {
    let mut page = Document::new();
    let Some(analysis) = report.analysis.as_ref().filter(|analysis| !analysis.threads.is_empty()) else {
        return page;
    };
    let numbers = ["busy", "cycles", "DRAM", "VTCM"].map(Column::number);
    let mut table = Table::new(std::iter::once(Column::words("thread")).chain(numbers));
    for thread in &analysis.threads {
        table.row([
            format!("{} {}", thread.engine, thread.id.map_or(String::new(), |id| id.to_string())),
            or_unknown(thread.busy_share, percent),
            or_unknown(thread.busy_cycles, |cycles| count(cycles.0)),
            or_unknown(thread.dram_bytes, traffic),
            or_unknown(thread.vtcm_bytes, traffic),
        ]);
    }
    page.heading("Threads").table(table);
    page
}

fn detail_columns() -> [Column; 3] {
    ["dominant path", "DRAM", "VTCM"].map(Column::number)
}

fn detail_cells(detail: Detail) -> [String; 3] {
    let path = detail.dominant_path_cycles.map(|cycles| count(cycles.0));
    [path, detail.dram_bytes.map(traffic), detail.vtcm_bytes.map(traffic)].map(Option::unwrap_or_default)
}

fn extent(shown: usize, all: usize) -> String {
    if shown < all { format!(": {shown} of {}", count(all as u64)) } else { String::new() }
}

fn op_types(title: &str, types: &[OpTypeShare]) -> Document {
    let columns = [Column::code("op"), Column::number("share"), Column::number("cycles")];
    let mut page = Document::new();
    let mut table = Table::new(columns.into_iter().chain(detail_columns()));
    for op in types.iter().take(OP_TYPES_SHOWN) {
        let cells = [op.op.clone(), or_unknown(op.share, percent), count(op.total_cycles.0)];
        table.row(cells.into_iter().chain(detail_cells(op.detail)));
    }
    if !types.is_empty() {
        page.heading(format!("{title}{}", extent(OP_TYPES_SHOWN, types.len()))).table(table);
    }
    page
}
