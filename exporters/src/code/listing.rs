//! A function's packets under their source lines.

use hexprof_analyzer::code::{AnnotatedListing, AnnotatedPacket};
use hexprof_model::code::SourceFrame;
use hexprof_model::figures::{count, counted};

use super::stalls;
use crate::document::Document;

const CYCLES_WIDTH: usize = 11;
const RUNS_WIDTH: usize = 9;
const ADDRESS_WIDTH: usize = 6;
/// Remarks start in this column of the instructions, unless one is longer.
const REMARK_COLUMN: usize = 36;

pub(super) fn document(function: &AnnotatedListing) -> Document {
    let mut page = Document::new();
    let cycles = function.cycles.map(|cycles| format!(", {}", counted(cycles, "cycle"))).unwrap_or_default();
    let packets = counted(function.packets.len() as u64, "packet");
    page.heading(format!("{} at {:#x}: {packets}{cycles}", function.name, function.address));
    page.drawing(lines(function));
    page.note(match function.cycles {
        Some(_) => {
            "Each bar is a loop. A call's cycles include the system's function, but not the library's own. \
             Packets that did not run are left out."
        }
        None => "Each bar is a loop.",
    });
    page
}

fn lines(function: &AnnotatedListing) -> Vec<String> {
    let timed = function.cycles.is_some();
    let figures = |cycles: &str, runs: &str| {
        if timed { format!("{cycles:>CYCLES_WIDTH$} {runs:>RUNS_WIDTH$} ") } else { String::new() }
    };
    let is_shown = |packet: &AnnotatedPacket| !timed || packet.usage.is_some();
    let mut lines = Vec::new();
    lines.extend(timed.then(|| format!("{}{:>ADDRESS_WIDTH$}", figures("cycles", "runs"), "offset")));
    let mut latest: &[SourceFrame] = &[];
    for run in function.packets.chunk_by(|a, b| is_shown(a) == is_shown(b)) {
        if !is_shown(&run[0]) {
            lines.push(format!("{}{:>ADDRESS_WIDTH$}", figures("", ""), "..."));
            continue;
        }
        for packet in run {
            let site = &packet.packet.site;
            if site.frames != latest && site.frames.first().is_some_and(|frame| frame.line.is_some()) {
                lines.push(source_line(packet));
                latest = &site.frames;
            }
            let cycles = packet.usage.as_ref().map(|usage| count(usage.cycles)).unwrap_or_default();
            let start = figures(&cycles, &packet.runs.map(count).unwrap_or_default());
            let start = format!("{start}{:ADDRESS_WIDTH$x}", site.address.unwrap_or(0));
            let bars = "|".repeat(site.loops.len());
            for (index, text) in instructions(packet).into_iter().enumerate() {
                let margin = if index == 0 { start.as_str() } else { "" };
                lines.push(format!("{margin:width$} {bars} {text}", width = start.len()));
            }
        }
    }
    lines
}

/// `conv.c:21  return index % width;  [column_of, from conv.c:28]`
fn source_line(packet: &AnnotatedPacket) -> String {
    let [innermost, outer @ ..] = packet.packet.site.frames.as_slice() else { return String::new() };
    let mut parts = vec![innermost.place().unwrap_or_default()];
    parts.extend(packet.source.clone());
    if !outer.is_empty() {
        let callers: Vec<_> = outer.iter().filter_map(SourceFrame::place).collect();
        parts.push(format!("[{}, from {}]", innermost.function, callers.join(", ")));
    }
    parts.join("  ")
}

fn instructions(annotated: &AnnotatedPacket) -> Vec<String> {
    let packet = &annotated.packet;
    let last = packet.text.len().saturating_sub(1);
    let braced = packet.text.iter().enumerate().map(|(index, text)| {
        let end = if index == last { format!(" }}{}", packet.suffix) } else { String::new() };
        format!("{} {text}{end}", if index == 0 { '{' } else { ' ' })
    });
    let mut lines: Vec<_> = braced.collect();
    let remarks = [
        packet.helper.map(|helper| helper.label().to_owned()),
        (packet.site.vector_spills > 0).then(|| "spill".to_owned()),
        (packet.unknown_words > 0).then(|| "unknown".to_owned()),
        annotated.usage.as_ref().map(|usage| stalls(usage, 1)).filter(|text| !text.is_empty()),
    ];
    let remarks: Vec<_> = remarks.into_iter().flatten().collect();
    if let Some(first) = lines.first_mut().filter(|_| !remarks.is_empty()) {
        *first = format!("{first:REMARK_COLUMN$} // {}", remarks.join(", "));
    }
    lines
}
