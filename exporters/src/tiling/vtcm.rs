//! The map of VTCM: a bar for each region, at its place.

use hexprof_analyzer::tiling::PlanLayout;
use hexprof_model::Region;
use hexprof_model::figures::{count, memory, percent};

const SIZE_WIDTH: usize = 9;
/// The spaces and the two edges around a bar.
const BAR_MARGINS: usize = 4;
const MIN_BAR_WIDTH: usize = 10;

pub(super) fn map(plan: &PlanLayout, width: usize) -> Vec<String> {
    let used = plan.summary.vtcm_bytes;
    let whole = plan.vtcm_limit.unwrap_or(used).max(used).max(1);
    let mut rows: Vec<Region> = plan.regions.chunk_by(|a, b| a.stem() == b.stem()).flat_map(merged).collect();
    rows.extend((used < whole).then(|| Region::new("free", used, whole - used)));
    let name_width = rows.iter().map(|row| row.name.len()).max().unwrap_or(0);
    let columns = width.saturating_sub(name_width + SIZE_WIDTH + BAR_MARGINS).max(MIN_BAR_WIDTH) as u64;
    let bar = |region: &Region| {
        let first = (region.offset * columns / whole).min(columns - 1);
        let end = ((region.offset + region.bytes) * columns / whole).max(first + 1);
        let glyph = if region.offset == used { '.' } else { '#' };
        let bar: String =
            (0..columns).map(|at| if (first..end).contains(&at) { glyph } else { ' ' }).collect();
        format!("{:name_width$} {:>SIZE_WIDTH$} |{bar}|", region.name, memory(region.bytes))
    };
    let of_limit = plan
        .vtcm_limit
        .zip(plan.vtcm_share())
        .map(|(limit, share)| format!(", {} of {}", percent(share), memory(limit)));
    let title = format!("VTCM: {} bytes{}", count(used), of_limit.unwrap_or_default());
    [title].into_iter().chain(rows.iter().map(bar)).collect()
}

/// Each thread's own regions make one row.
fn merged(regions: &[Region]) -> Vec<Region> {
    let [first, _, .., last] = regions else { return regions.to_vec() };
    let highest = last.number().unwrap_or_default();
    vec![Region::new(
        format!("{} 0-{highest}", first.stem()),
        first.offset,
        last.offset + last.bytes - first.offset,
    )]
}
