//! The groups of one kind of pass, while their ops are still coming.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hexprof_model::{Cycles, Micros, Shape};

use super::census::PASSES_OPEN;
use super::internals::OpInternals;
use super::run::{GroupDetail, GroupKey, NodeMean, PassSet, SampledGroup};
use super::times::{Jitter, Mean, TimeBins, WallTime, Weighted};
use super::whole::{Assurance, Judged, PassState};

/// A group's further nodes are averaged as one.
const NODE_LIMIT: usize = 1024;

/// One run of an op.
#[derive(Clone, Copy, Default)]
pub(super) struct Execution {
    /// The hash of its weights' names or else its result's.
    pub(super) tensor: u64,
    pub(super) usec: Micros,
    pub(super) cycles: Cycles,
    /// The op before it was the same node, as in a benchmark.
    pub(super) is_repeat: bool,
    /// Its pass has lost ops, so its place in the graph is not sure.
    pub(super) is_stray: bool,
}

#[derive(Default)]
pub(super) struct OpenSet {
    /// Each pass's number in the log.
    pub(super) passes: Vec<u32>,
    groups: BTreeMap<u64, Box<OpenGroup>>,
}

impl OpenSet {
    /// Counts an op of the pass with this number, in the group with this number, which `open` makes if it is new.
    pub(super) fn add(
        &mut self,
        pass: u32,
        group: u64,
        open: impl FnOnce() -> OpenGroup,
        execution: Execution,
    ) -> &mut SampledGroup {
        let mut recent = self.passes.iter().enumerate().rev().take(PASSES_OPEN);
        let known = recent.find(|(_, number)| **number == pass).map(|(index, _)| index);
        let index = known.unwrap_or_else(|| {
            self.passes.push(pass);
            self.passes.len() - 1
        });
        let open = self.groups.entry(group).or_insert_with(|| Box::new(open()));
        open.add(index, execution);
        &mut open.group
    }

    /// For a source that has left out its damaged passes itself.
    pub(super) fn all_whole(&self) -> Judged {
        let assurance = Assurance::default();
        Judged { states: vec![PassState::WHOLE; self.passes.len()], assurance }
    }

    pub(super) fn close(self, judged: Judged, wall: Option<WallTime>, jitter: Jitter) -> PassSet {
        let has_gaps = judged.assurance.has_gaps;
        let lost_lines = has_gaps || judged.states.iter().any(|pass| !pass.is_whole);
        let groups = self.groups.into_values().map(|open| open.close(jitter, lost_lines, has_gaps)).collect();
        PassSet { passes: judged.states, assurance: judged.assurance, wall, groups }
    }
}

/// A place in the graph. Ops whose tensors have one name, or none, are told apart by their order in a pass.
struct OpenNode {
    tensor: u64,
    latest_pass: usize,
    times: TimeBins,
}

#[derive(Default)]
pub(super) struct OpenGroup {
    group: SampledGroup,
    nodes: Vec<OpenNode>,
    /// The node of the latest op, its pass, and the group's ops in that pass.
    latest_node: usize,
    latest_pass: usize,
    ops_in_pass: usize,
    /// The ops of passes that lost lines. They are used only if the group has no other ops.
    strays: TimeBins,
}

impl OpenGroup {
    /// Without a `shape` it is only timed, as one node.
    pub(super) fn new(key: GroupKey, shape: Option<Arc<Shape>>) -> Self {
        let detail = shape.map(|shape| Box::new(GroupDetail { shape, internals: OpInternals::default() }));
        Self { group: SampledGroup { key, detail, ..SampledGroup::default() }, ..Self::default() }
    }

    fn add(&mut self, pass: usize, execution: Execution) {
        self.group.slowest = self.group.slowest.max(execution.usec);
        self.group.schedule.add(pass);
        if execution.is_stray {
            return self.strays.add(execution.usec, execution.cycles);
        }
        if pass != self.latest_pass {
            self.latest_pass = pass;
            self.ops_in_pass = 0;
        }
        if !execution.is_repeat || self.ops_in_pass == 0 {
            self.latest_node = self.node_for(pass, execution.tensor);
            self.ops_in_pass += 1;
        }
        let node = &mut self.nodes[self.latest_node];
        node.latest_pass = pass;
        node.times.add(execution.usec, execution.cycles);
    }

    /// The next node of that name which this pass has not run yet. It is nearly always the first one tried.
    fn node_for(&mut self, pass: usize, tensor: u64) -> usize {
        let all = self.nodes.len();
        let first = if self.ops_in_pass == 0 { 0 } else { self.latest_node + 1 };
        let is_free =
            |index: &usize| self.nodes[*index].tensor == tensor && self.nodes[*index].latest_pass != pass;
        let known = (self.ops_in_pass < all).then(|| (first..all).chain(0..first).find(is_free)).flatten();
        known.unwrap_or_else(|| {
            if all == 0 || (all < NODE_LIMIT && self.group.detail.is_some()) {
                // Most groups have one node or a few, and a log can have a million groups.
                self.nodes.reserve_exact(usize::from(all == 0));
                self.nodes.push(OpenNode { tensor, latest_pass: pass, times: TimeBins::default() });
            }
            self.nodes.len() - 1
        })
    }

    /// With `lost_lines` each node weighs the same, so that losing the slow ones' lines lowers no mean.
    /// With `has_gaps`, nodes that only their order tells apart may have got each other's executions.
    fn close(self, jitter: Jitter, lost_lines: bool, has_gaps: bool) -> SampledGroup {
        let names = || self.nodes.iter().map(|node| node.tensor).collect::<BTreeSet<_>>().len();
        let is_mixed = self.group.detail.is_none() && self.group.key.node.is_none();
        let mean = if is_mixed || (has_gaps && names() < self.nodes.len()) {
            Mean::of_mixture
        } else {
            Mean::of_node
        };
        let mean_of = |node: &OpenNode| NodeMean { tensor: node.tensor, mean: mean(&node.times, jitter) };
        let nodes: Vec<NodeMean> = self.nodes.iter().map(mean_of).collect();
        let weight = |mean: &Mean| if lost_lines { 1.0 } else { mean.executions };
        let mean = match nodes.len() {
            0 => Mean::of_node(&self.strays, jitter),
            _ => Mean::weighted(
                nodes.iter().map(|node| Weighted { mean: node.mean, weight: weight(&node.mean) }),
            ),
        };
        let nodes = if self.group.detail.is_some() { nodes } else { Vec::new() };
        let mut group = SampledGroup { mean, nodes, ..self.group };
        group.kernels.shrink_to_fit();
        group.schedule.shrink_to_fit();
        group
    }
}
