//! An op's map of VTCM.

use hexprof_analyzer::hotspots::Group;
use hexprof_analyzer::phases::Specimen;
use hexprof_analyzer::tiling::Source;
use hexprof_model::Region;
use hexprof_model::figures::memory;

use super::Bundle;
use super::html::{Text, colour, each, legend, segment};

const MAX_REGIONS: usize = 256;

pub(super) fn map(group: &Group, typical: Option<&Specimen>, bundle: &Bundle) -> Option<String> {
    let mut rows = bundle.tilings.ops.iter().filter(|row| row.identity == group.identity);
    // A group can mix tilings, and the map should be that of the op in the timeline.
    let of_typical = rows.clone().find(|row| row.typical_line == typical.map(|typical| typical.op().line));
    let plan = of_typical.or_else(|| rows.next()).and_then(|row| row.tiling.plan.as_ref());
    if let Some(plan) = plan.filter(|plan| !plan.regions.is_empty()) {
        let source = format!("{} ({})", plan.summary.params, plan.source.name());
        return Some(regions(&plan.regions, plan.vtcm_limit, &source));
    }
    let logged = &typical?.op().truth.as_ref()?.regions;
    (!logged.is_empty()).then(|| regions(logged, bundle.report.chip.vtcm_bytes, Source::Simulated.name()))
}

/// `thread 2 input 1` is an `input`, like the other threads' and the other half of its double buffer.
fn purpose(region: &Region) -> String {
    let is_telling = |word: &&str| *word != "thread" && word.parse::<u64>().is_err();
    region.name.split(' ').filter(is_telling).collect::<Vec<_>>().join(" ")
}

/// The bar spans what is used, so that the regions of a small plan can still be seen.
fn regions(regions: &[Region], limit: Option<u64>, source: &str) -> String {
    let used = regions.iter().map(|region| region.offset.saturating_add(region.bytes)).max().unwrap_or(0);
    let share = |bytes: u64| bytes as f64 / used.max(1) as f64;
    let mut kinds: Vec<(String, Vec<u64>)> = Vec::new();
    let segments = each(regions.iter().take(MAX_REGIONS), |region| {
        let purpose = purpose(region);
        let kind = kinds.iter().position(|(seen, _)| *seen == purpose).unwrap_or_else(|| {
            kinds.push((purpose, Vec::new()));
            kinds.len() - 1
        });
        kinds[kind].1.push(region.bytes);
        let title = format!("{}: {}", region.name, memory(region.bytes));
        segment(&colour(kind), share(region.offset), share(region.bytes), &title)
    });
    let entry = |(kind, (purpose, sizes)): (usize, &(String, Vec<u64>))| {
        let size = match sizes[..] {
            [first, _, ..] if sizes.iter().all(|size| *size == first) => {
                format!("{} × {}", sizes.len(), memory(first))
            }
            _ => memory(sizes.iter().copied().fold(0, u64::saturating_add)),
        };
        (colour(kind), format!("{purpose}: {size}"))
    };
    let of_limit = limit.map_or(String::new(), |limit| format!(" of {}", memory(limit)));
    format!(
        "<div class=\"lanes\"><span>VTCM</span><div class=\"bar\">{segments}</div><span></span>\n<span></span>\
         <div class=\"scale\"><span>{}</span><span>{}{of_limit}</span></div></div>\n{}",
        Text(source),
        memory(used),
        legend(kinds.iter().enumerate().map(entry)),
    )
}
