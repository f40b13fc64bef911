//! Cycles by node and by op type, for QNN profiles. They are summed over threads, so nothing here turns
//! them into time.

mod findings;
mod report;

use hexprof_model::Cycles;
use hexprof_model::qnn::Profile;

pub use self::findings::QnnFinding;
pub use self::report::{OpTypeShare, QnnGroup, QnnOptions, QnnReport, QnnTotals};
use crate::Selection;

/// Keeps the nodes whose name or op matches the filter, in the inferences that `passes` numbers, and of
/// those the head or the tail. Gives whether anything was dropped.
pub fn select(profile: &mut Profile, selection: &Selection) -> bool {
    let size =
        |profile: &Profile| -> usize { profile.inferences.iter().map(|each| each.samples.len()).sum() };
    let (before, passes) = (size(profile), &selection.passes);
    let matches = |text: &str| selection.filter.as_ref().is_none_or(|filter| filter.is_match(text));
    let wanted: Vec<bool> =
        profile.nodes.iter().map(|node| matches(&node.name) || matches(&node.op)).collect();
    profile
        .inferences
        .retain(|each| passes.is_empty() || passes.iter().any(|range| range.contains(&each.index)));
    for inference in &mut profile.inferences {
        inference.samples.retain(|sample| wanted[sample.node]);
    }
    let first = selection.tail.map_or(0, |tail| (size(profile) as u64).saturating_sub(tail));
    let (kept, mut positions) = (first..selection.head.unwrap_or(u64::MAX), 0..);
    for inference in &mut profile.inferences {
        inference.samples.retain(|_| positions.next().is_some_and(|position| kept.contains(&position)));
    }
    let is_partial = size(profile) < before;
    if is_partial {
        // The file's own totals no longer describe what is left.
        profile.inferences.iter_mut().for_each(|inference| inference.stated_cycles = None);
        if let Some(analysis) = &mut profile.analysis {
            (analysis.op_types, analysis.kernels) = (Vec::new(), Vec::new());
        }
    }
    is_partial
}

/// For each node that took any cycles, its frames from the root and its cycles over all inferences. The
/// frames are the parts of its name, which follow the model's modules; a name without parts stands under
/// its op.
pub fn stacks(profile: &Profile) -> Vec<(Vec<String>, Cycles)> {
    let mut totals = vec![Cycles(0); profile.nodes.len()];
    for sample in profile.inferences.iter().flat_map(|inference| &inference.samples) {
        totals[sample.node] += sample.cycles;
    }
    let busy = profile.nodes.iter().zip(totals).filter(|(_, cycles)| cycles.0 > 0);
    busy.map(|(node, cycles)| {
        let mut frames: Vec<String> =
            node.name.split('/').filter(|part| !part.is_empty()).map(str::to_owned).collect();
        if frames.len() <= 1 && frames.first() != Some(&node.op) {
            frames.insert(0, node.op.clone());
        }
        (frames, cycles)
    })
    .collect()
}
