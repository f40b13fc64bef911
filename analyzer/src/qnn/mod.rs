//! Cycles by node and by op type, for QNN profiles. They are summed over threads, so nothing here turns
//! them into time.

mod findings;
mod report;

use hexprof_model::Cycles;
use hexprof_model::qnn::{Inference, Profile};

pub use self::findings::QnnFinding;
pub use self::report::{OpTypeShare, QnnGroup, QnnOptions, QnnReport, QnnTotals};
use crate::Selection;
use crate::stacks::Stack;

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

/// The first inference powers the NPU on, so it is the warm-up if others follow.
pub(crate) fn is_warmup(inference: &Inference, profile: &Profile) -> bool {
    inference.index == 0 && profile.inferences.len() > 1
}

/// If all lack rows, as in a file that was trimmed to some nodes, they still compare with each other.
pub(crate) fn whole_inferences(profile: &Profile) -> Vec<&Inference> {
    let mut all: Vec<_> =
        profile.inferences.iter().filter(|inference| !inference.samples.is_empty()).collect();
    // A selection leaves no stated totals, but a cut inference is still the beginning of the one before.
    if let [.., earlier, last] = all[..]
        && last.samples.len() < earlier.samples.len()
        && last.samples.iter().zip(&earlier.samples).all(|(own, other)| own.node == other.node)
    {
        all.pop();
    }
    if !all.iter().all(|inference| inference.lacks_rows()) {
        all.retain(|inference| !inference.lacks_rows());
    }
    all
}

/// The stacks of `after` with those of `before` beside them, scaled to the same number of inferences. The
/// warm-up and inferences that were cut are left out.
pub fn stacks_against(after: &Profile, before: &Profile) -> Vec<Stack> {
    let [before, after] = [before, after].map(|profile| {
        let mut inferences = whole_inferences(profile);
        if inferences.len() > 1 {
            inferences.retain(|inference| !is_warmup(inference, profile));
        }
        let stacks = stacks_of(profile, inferences.iter().copied());
        (stacks.into_iter().map(|(frames, cycles)| Stack::new(frames, cycles.0)).collect(), inferences.len())
    });
    Stack::compare(before.0, after.1 as f64 / before.1.max(1) as f64, after.0)
}

/// For each node that took any cycles, its frames from the root and its cycles over all inferences. The
/// frames are the parts of its name, which follow the model's modules; a name without parts stands under
/// its op.
pub fn stacks(profile: &Profile) -> Vec<(Vec<String>, Cycles)> {
    stacks_of(profile, profile.inferences.iter())
}

fn stacks_of<'a>(
    profile: &Profile,
    inferences: impl Iterator<Item = &'a Inference>,
) -> Vec<(Vec<String>, Cycles)> {
    let mut totals = vec![Cycles(0); profile.nodes.len()];
    for sample in inferences.flat_map(|inference| &inference.samples) {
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
