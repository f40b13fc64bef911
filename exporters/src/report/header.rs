//! The fields above the findings: the chip, the sessions and the totals.

use hexprof_analyzer::report::{Device, ReportView};
use hexprof_model::Micros;
use hexprof_model::figures::{count, counted, duration, memory, number};

use crate::document::Document;

/// The chip, the sessions, the totals, and the verdicts of any tests. Where no op is selected, only the totals and
/// the verdicts.
pub fn header(view: &ReportView) -> Document {
    let op_time = ("Op time", totals(view));
    let mut page = Document::new();
    if view.totals.ops == 0 {
        page.fields([op_time]);
    } else {
        let sessions_label = if view.sessions.len() == 1 { "Session" } else { "Sessions" };
        page.fields([
            ("Chip", chip(&view.chip)),
            (sessions_label, format!("{}; {}", sessions(view), mode(view))),
            op_time,
            ("Passes", passes(view)),
        ]);
    }
    if let Some(tests) = &view.tests {
        page.append(crate::test_verdicts::document(tests));
    }
    page
}

fn totals(view: &ReportView) -> String {
    let totals = view.totals;
    let mut counts = vec![counted(totals.ops, "op")];
    counts.extend((totals.batches > 0).then(|| counted(totals.batches, "batch")));
    counts.extend((totals.events > 0).then(|| counted(totals.events, "event")));
    counts.extend((view.runs > 1).then(|| counted(view.runs as u64, "run")));
    format!("{} µs: {}", count(totals.op_usec.0), counts.join(", "))
}

fn mode(view: &ReportView) -> &'static str {
    match view.mode {
        Some(1) => "mode 1 (times)",
        Some(2) => "mode 2 (PMU counters)",
        Some(_) => "mode 3 (trace events)",
        None => "mode unknown",
    }
}

fn sessions(view: &ReportView) -> String {
    if let [only] = &view.sessions[..] {
        return only.name.clone();
    }
    let each = view.sessions.iter().map(|session| format!("{} ({})", session.name, time(session.op_usec)));
    each.collect::<Vec<_>>().join(", ")
}

fn passes(view: &ReportView) -> String {
    let each = view.phases.iter().map(|account| {
        let title = crate::passes::title(account, &view.phases);
        format!("{} {title} ({})", count(account.passes), time(account.total_op_usec))
    });
    each.collect::<Vec<_>>().join(", ")
}

pub(crate) fn chip(chip: &Device) -> String {
    let mut parts = vec![match &chip.name {
        Some(name) if chip.named_by_log => name.clone(),
        Some(name) => format!("{name} (stated)"),
        None => "unknown (state it with --chip for roofs)".to_owned(),
    }];
    if let Some((threads, bytes)) = chip.hvx_threads.zip(chip.vtcm_bytes) {
        let assumed = if chip.hardware_from_log { "" } else { " (assumed)" };
        parts.push(format!("{threads} HVX threads and {} VTCM{assumed}", memory(bytes).replace(".00", "")));
    }
    parts.extend(chip.mhz.map(|mhz| format!("{} MHz", number(mhz))));
    parts.extend(chip.power_mode.clone());
    parts.join(", ")
}

fn time(usec: Micros) -> String {
    duration(usec.0 as f64)
}
