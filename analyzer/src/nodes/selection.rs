//! Applies the selection flags to a profile.

use hexprof_model::nodes::Profile;

use crate::Selection;

/// Keeps the nodes whose name or op matches the filter, in the inferences that `passes` numbers, and of
/// those the head or the tail. Gives whether anything was dropped.
pub fn select(profile: &mut Profile, selection: &Selection) -> bool {
    let size =
        |profile: &Profile| -> usize { profile.inferences.iter().map(|each| each.samples.len()).sum() };
    let before = size(profile);
    let passes = &selection.passes;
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
    let kept = first..selection.head.unwrap_or(u64::MAX);
    let mut positions = 0..;
    for inference in &mut profile.inferences {
        inference.samples.retain(|_| positions.next().is_some_and(|position| kept.contains(&position)));
    }
    let is_partial = size(profile) < before;
    if is_partial {
        // The file's own totals no longer describe what is left.
        profile.inferences.iter_mut().for_each(|inference| inference.stated_cycles = None);
        if let Some(analysis) = &mut profile.analysis {
            analysis.op_types = Vec::new();
            analysis.kernels = Vec::new();
        }
    }
    is_partial
}
