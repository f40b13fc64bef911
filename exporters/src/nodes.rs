//! The result of `report` for a profile of nodes.

use hexprof_analyzer::nodes::{NodeReport, OpTypeShare};
use hexprof_model::figures::{count, counted, duration, memory, or_unknown, percent, traffic};
use hexprof_model::nodes::{Detail, Latency};
use hexprof_model::{Cycles, Micros};

use crate::document::{Column, Document, Table};

const OP_TYPES_SHOWN: usize = 8;

/// The header, the findings, the latencies and the tables of op types and hotspots.
pub fn document(report: &NodeReport) -> Document {
    let mut page = Document::new();
    page.fields(header(report));
    if !report.findings.is_empty() {
        page.heading("Findings").list(report.findings.iter().map(|finding| finding.message.clone()));
    }
    page.append(latency(report)).append(threads(report));
    if report.groups.iter().all(|group| group.node.is_some()) {
        let title = if report.ops_inferred { "Op types, inferred from names" } else { "Op types" };
        page.append(op_types(title, &report.op_types));
    }
    page.append(op_types(report.source.runtime().kernels, &report.kernels)).append(groups(report));
    page
}

fn time(usec: Micros) -> String {
    duration(usec.0 as f64)
}

fn header(report: &NodeReport) -> Vec<(&'static str, String)> {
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
        let of_what = if report.critical_path { " of the critical path" } else { ", summed over threads" };
        ("Work", format!("{inferences} of {nodes}: {cycles} cycles{of_what}"))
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
    fields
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

fn cycles_cell(cycles: Option<Cycles>) -> String {
    cycles.map(|cycles| count(cycles.0)).unwrap_or_default()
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

fn groups(report: &NodeReport) -> Document {
    let mut page = Document::new();
    let Some(first) = report.groups.first() else { return page };
    let names = [Column::code("op"), Column::code("node").foldable()];
    let numbers = ["share", "cycles", "count", "median", "p95", "max"].map(Column::number);
    let of_path = [Column::number("wait"), Column::number("overlap"), Column::code("engines").foldable()];
    let mut table = Table::new(names.into_iter().chain(numbers).chain(detail_columns()).chain(of_path));
    let has_spread = report.groups.iter().any(|group| group.count > 1);
    for group in &report.groups {
        let name = group.node.clone().unwrap_or_default();
        let cells = [group.op.clone(), name, or_unknown(group.share, percent), count(group.total_cycles.0)];
        let spread = [group.count, group.median_cycles.0, group.p95_cycles.0, group.max_cycles.0]
            .map(|value| if has_spread { count(value) } else { String::new() });
        let of_path = [
            cycles_cell(group.waits.wait_cycles),
            cycles_cell(group.waits.overlap_cycles),
            group.engines.join(", "),
        ];
        table.row(cells.into_iter().chain(spread).chain(detail_cells(group.detail)).chain(of_path));
    }
    let title = if first.node.is_some() { "Hotspots by node" } else { "Hotspots by op" };
    page.heading(format!("{title}{}", extent(report.groups.len(), report.group_count))).table(table);
    page.note(if report.critical_path {
        "Cycles are each node's part of the critical path, and shares are of the whole path. A node's wait is for \
         the scheduler, and its overlap is what other nodes ran beside it. Ops are inferred from the nodes' names."
    } else if report.ops_inferred {
        "Cycles are summed over threads, so they are not latency. Ops are inferred from the nodes' names."
    } else {
        "Cycles are summed over threads, so they are not latency. The dominant path is the chain of work that \
         set the inference's length: only shortening that makes it faster."
    });
    page
}
