//! The stacks of a profile's flamegraph. Their weights are cycles.

use hexprof_model::Cycles;
use hexprof_model::nodes::{Inference, Node, Profile};

use super::inferences::{is_warmup, whole_inferences};
use crate::stacks::{FrameKind, Stack};

/// A stack for each node that took any cycles, with its cycles over all inferences.
pub fn stacks(profile: &Profile) -> Vec<Stack> {
    stacks_of(profile, &profile.inferences)
}

/// The stacks of `after` with those of `before` beside them, scaled to the same number of inferences. The
/// warm-up and inferences that were cut are left out.
pub fn stacks_against(after: &Profile, before: &Profile) -> Vec<Stack> {
    let earlier = compared_inferences(before);
    let later = compared_inferences(after);
    let scale = later.len() as f64 / earlier.len().max(1) as f64;
    Stack::compare(stacks_of(before, earlier), scale, stacks_of(after, later))
}

/// A node's frames, from the root. They are the parts of its name, which follow the model's modules. A name
/// without parts stands under its op.
pub fn frames_of(node: &Node) -> Vec<String> {
    stack_of(node).frames
}

/// The node's stack, without a weight.
fn stack_of(node: &Node) -> Stack {
    let mut frames: Vec<String> =
        node.name.split('/').filter(|part| !part.is_empty()).map(str::to_owned).collect();
    let stands_under_op = frames.len() <= 1 && frames.first() != Some(&node.op);
    if stands_under_op {
        frames.insert(0, node.op.clone());
    }
    let mut kinds = vec![FrameKind::Other; frames.len()];
    kinds[if stands_under_op { 0 } else { frames.len() - 1 }] = FrameKind::Op;
    Stack { kinds, ..Stack::new(frames, 0) }
}

fn compared_inferences(profile: &Profile) -> Vec<&Inference> {
    let mut inferences = whole_inferences(profile);
    if inferences.len() > 1 {
        inferences.retain(|inference| !is_warmup(inference, profile));
    }
    inferences
}

fn stacks_of<'a>(profile: &Profile, inferences: impl IntoIterator<Item = &'a Inference>) -> Vec<Stack> {
    let mut totals = vec![Cycles(0); profile.nodes.len()];
    for sample in inferences.into_iter().flat_map(|inference| &inference.samples) {
        totals[sample.node] += sample.cycles;
    }
    let busy = totals.into_iter().enumerate().filter(|(_, cycles)| cycles.0 > 0);
    let stack = |(place, cycles): (usize, Cycles)| Stack {
        weight: cycles.0,
        node: Some(place),
        ..stack_of(&profile.nodes[place])
    };
    busy.map(stack).collect()
}
