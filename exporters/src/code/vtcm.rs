//! What an op touched of VTCM: a bar for each pair of writer and reader.

use std::cmp::Reverse;

use hexprof_analyzer::code::{VtcmMap, VtcmRegion, VtcmUser};
use hexprof_model::figures::{count, counted, memory};

use crate::document::Document;

const SIZE_WIDTH: usize = 9;
/// A bar takes one part in so many of the width, within the two limits.
const BAR_PARTS: usize = 3;
const MIN_BAR_WIDTH: usize = 16;
const MAX_BAR_WIDTH: usize = 48;

/// A drawing of the `top` largest regions, `width` characters wide.
pub fn vtcm_document(map: &VtcmMap, top: usize, width: usize) -> Document {
    let mut regions: Vec<_> = map.regions.iter().collect();
    regions.sort_by_key(|region| Reverse(region.bytes));
    regions.truncate(top);
    regions.sort_by_key(|region| region.pieces.first());
    let columns = (width / BAR_PARTS).clamp(MIN_BAR_WIDTH, MAX_BAR_WIDTH);
    let rows = regions.iter().flat_map(|region| {
        let start = format!("|{}| {:>SIZE_WIDTH$}", bar(region, map.end, columns), memory(region.bytes));
        let indent = " ".repeat(start.len());
        [
            format!("{start}  written {}", user(region.writer.as_ref())),
            format!("{indent}  read {}", user(region.reader.as_ref())),
        ]
    });
    let hidden = match map.regions.len() - regions.len() {
        0 => String::new(),
        hidden => format!(" {} not shown.", counted(hidden as u64, "smaller region")),
    };
    let mut page = Document::new();
    page.heading(format!("VTCM of {} (line {})", map.op, count(map.line))).drawing(rows).note(format!(
        "It touched {} of the first {}, counted in blocks of 2 KiB. Each block shows the last code that wrote it \
         and the last that read it.{hidden}",
        memory(map.touched_bytes),
        memory(map.end.into())
    ));
    page
}

fn bar(region: &VtcmRegion, end: u32, columns: usize) -> String {
    let mut bar = vec![' '; columns];
    let column = |offset: u32| (u64::from(offset) * columns as u64 / u64::from(end.max(1))) as usize;
    for &[start, end] in &region.pieces {
        bar[column(start)..=column(end - 1)].fill('#');
    }
    bar.into_iter().collect()
}

fn user(user: Option<&VtcmUser>) -> String {
    user.map_or("by nothing".to_owned(), |user| format!("by {} in {}", user.engine.label(), user.function))
}
