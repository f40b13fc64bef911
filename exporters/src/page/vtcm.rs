//! An op's map of VTCM.

use hexprof_analyzer::hotspots::Group;
use hexprof_analyzer::phases::TypicalOp;
use hexprof_analyzer::tiling::PlanSource;
use hexprof_model::Region;
use hexprof_model::figures::memory;

use super::Bundle;
use super::html::{LegendEntry, colour, legend, segment};
use crate::markup::{Markup, html};
use crate::regions::purpose;

const MAX_REGIONS: usize = 256;

pub(super) fn map(group: &Group, typical: Option<&TypicalOp>, bundle: &Bundle) -> Option<Markup> {
    let mut rows = bundle.tilings.ops.iter().filter(|row| row.identity == group.identity);
    // A group can mix tilings, and the map should be that of the op in the timeline.
    let of_typical = rows.clone().find(|row| row.typical_line == typical.map(|typical| typical.op().line));
    let plan = of_typical.or_else(|| rows.next()).and_then(|row| row.tiling.plan.as_ref());
    if let Some(plan) = plan.filter(|plan| !plan.regions.is_empty()) {
        let source = format!("{} ({})", plan.summary.params, plan.source.name());
        return Some(regions(&plan.regions, plan.vtcm_limit, &source));
    }
    let logged = &typical?.op().truth.as_ref()?.regions;
    (!logged.is_empty()).then(|| regions(logged, bundle.report.chip.vtcm_bytes, PlanSource::Simulated.name()))
}

/// The regions that have one purpose. They share a colour and an entry in the legend.
struct RegionKind {
    purpose: String,
    /// In bytes.
    sizes: Vec<u64>,
}

impl RegionKind {
    fn label(&self) -> String {
        let size = match self.sizes[..] {
            [first, _, ..] if self.sizes.iter().all(|size| *size == first) => {
                format!("{} × {}", self.sizes.len(), memory(first))
            }
            _ => memory(self.sizes.iter().copied().fold(0, u64::saturating_add)),
        };
        format!("{}: {size}", self.purpose)
    }
}

/// The bar spans what is used, so that the regions of a small plan can still be seen.
fn regions(regions: &[Region], limit: Option<u64>, source: &str) -> Markup {
    let used = regions.iter().map(|region| region.offset.saturating_add(region.bytes)).max().unwrap_or(0);
    let share = |bytes: u64| bytes as f64 / used.max(1) as f64;
    let mut kinds: Vec<RegionKind> = Vec::new();
    let mut segments = Vec::new();
    for region in regions.iter().take(MAX_REGIONS) {
        let purpose = purpose(region);
        let index = kinds.iter().position(|kind| kind.purpose == purpose).unwrap_or_else(|| {
            kinds.push(RegionKind { purpose, sizes: Vec::new() });
            kinds.len() - 1
        });
        kinds[index].sizes.push(region.bytes);
        let title = format!("{}: {}", region.name, memory(region.bytes));
        segments.push(segment(colour(index), share(region.offset), share(region.bytes), &title));
    }
    let entries = kinds
        .iter()
        .enumerate()
        .map(|(index, kind)| LegendEntry { class: colour(index), label: kind.label() });
    let of_limit = limit.map(|limit| format!(" of {}", memory(limit)));
    html! {
        div(class = "lanes") {
            span : "VTCM";
            div(class = "bar") : Markup::from_iter(segments);
            span;
            span;
            div(class = "scale") {
                span : source;
                span { : memory(used); : of_limit; }
            }
        }
        : legend(entries);
    }
}
