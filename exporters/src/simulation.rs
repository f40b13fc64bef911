//! The results of `sim`.

use hexprof_model::figures::{UNKNOWN, count, counted, duration, memory, traffic};
use hexprof_tuner::search::{Simulated, SimulatedOp};

use crate::document::{Column, Document, Table};

/// The result of `sim`, for people to read.
pub fn document(result: &Simulated) -> Document {
    let usec: u64 = result.ops.iter().map(|op| op.usec.0).sum();
    let repeats = if result.repeat > 1 { format!(", run {} times", result.repeat) } else { String::new() };
    let mut page = Document::new();
    page.fields([
        ("Workload", format!("{} ({}{repeats})", result.workload, counted(result.ops.len() as u64, "op"))),
        ("Chip", chip_text(&result.chip, result.hvx_threads.into(), result.vtcm_bytes)),
        ("Op time", format!("{}{}", duration(usec as f64), if repeats.is_empty() { "" } else { " a run" })),
        ("Results", verdict(&result.ops)),
    ]);
    page.table(table(&result.ops));
    page.note("Time is for one run of the op, and is simulated. The other columns are exact.");
    page
}

pub(crate) fn chip_text(name: &str, threads: u64, vtcm_bytes: u64) -> String {
    format!("{name}, {}, {} of VTCM", counted(threads, "HVX thread"), memory(vtcm_bytes))
}

pub(crate) fn nmse_text(nmse: f64) -> String {
    if nmse == 0.0 { "0".to_owned() } else { format!("{nmse:.1e}") }
}

fn verdict(ops: &[SimulatedOp]) -> String {
    match ops.iter().filter(|op| op.passed == Some(false)).count() {
        _ if ops.iter().any(|op| op.passed.is_none()) => "not checked: the arithmetic was skipped".to_owned(),
        0 => "all within test-backend-ops's thresholds".to_owned(),
        wrong => format!("WRONG in {}: beyond test-backend-ops's thresholds", counted(wrong as u64, "op")),
    }
}

/// Ops that differ only in their names share a row.
fn table(ops: &[SimulatedOp]) -> Table {
    let mut groups: Vec<(&SimulatedOp, u64)> = Vec::new();
    for op in ops {
        match groups.get_mut(op.group) {
            Some((_, runs)) => *runs += 1,
            None => groups.push((op, 1)),
        }
    }
    let numbers = ["Runs", "Time", "NMSE", "VTCM", "DDR", "HMX jobs", "Multiplies"].map(Column::number);
    let details = ["Dims", "Types", "Params", "Tiling"].map(|title| Column::code(title).foldable());
    let mut table = Table::new([Column::words("Op")].into_iter().chain(numbers).chain(details));
    for (op, runs) in groups {
        let mark = if op.passed == Some(false) { " WRONG" } else { "" };
        table.row([
            op.op.clone(),
            count(runs),
            duration(op.usec.0 as f64),
            op.nmse.map_or(UNKNOWN.to_owned(), nmse_text) + mark,
            memory(op.plan.vtcm_bytes),
            traffic(op.plan.ddr_bytes),
            count(op.plan.hmx_jobs),
            count(op.plan.tile_multiplies),
            op.dims.clone(),
            op.types.clone(),
            op.plan.conv.map(|conv| conv.to_string()).unwrap_or_default(),
            op.plan.params.to_string(),
        ]);
    }
    table
}
