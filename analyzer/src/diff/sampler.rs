//! The fold that makes a [`Run`] of a log.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use hexprof_model::{Cycles, Micros, Node, RunInfo, Shape};

use super::flaws;
use super::run::{Group, GroupKey, Kind, PassSet, Run};
use super::times::{Jitter, Mean, Times, WallTime};
use crate::hotspots::{Grouper, Key};
use crate::memo::NodeMemo;
use crate::passes::Passes;
use crate::phases::Analyser;
use crate::{Labelled, LabelledOp, names};

/// A group's further nodes are averaged as one.
const MOST_NODES_IN_GROUP: usize = 1024;
/// Sessions' pieces of a pass come no further apart than this many passes.
const PASSES_OPEN: usize = 32;

/// Hashes that tell a node. Its id can change within a log.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// Of all its text.
    node: u64,
    /// Of its weights' names or else its result's, which other builds share.
    tensor: u64,
}

impl Place {
    fn of(node: &Node) -> Self {
        let hash = |text: &str| foldhash::fast::FixedState::default().hash_one(text);
        Self { node: hash(&node.text), tensor: hash(&names::tensor(node)) }
    }
}

pub struct Sampler {
    grouper: Grouper,
    places: NodeMemo<Place>,
    kinds: BTreeMap<Kind, OpenSet>,
    passes: Passes,
    analyser: Analyser,
    last_node: Option<u64>,
    run: Run,
}

impl Default for Sampler {
    fn default() -> Self {
        Self {
            grouper: Grouper::new(&[Key::Op, Key::Shape]),
            places: NodeMemo::default(),
            kinds: BTreeMap::new(),
            passes: Passes::detailed(),
            analyser: Analyser::default(),
            last_node: None,
            run: Run::default(),
        }
    }
}

impl Sampler {
    pub fn add(&mut self, labelled: &Labelled) {
        self.run.code.add_measured(labelled);
        self.passes.add(labelled);
        for op in &labelled.batch.ops {
            self.run.ops += 1;
            self.run.repeated_ops += u64::from(self.last_node.replace(op.node.id) == Some(op.node.id));
        }
        labelled.ops().for_each(|op| self.add_op(op));
    }

    fn add_op(&mut self, labelled: LabelledOp) {
        let LabelledOp { batch, op, label, .. } = labelled;
        let place = *self.places.get(&op.node, || Place::of(&op.node));
        let set = self.kinds.entry(Kind::new(label.phase, label.tokens)).or_default();
        let (open, pass) =
            set.count(label.pass, self.grouper.group_of(labelled), || OpenGroup::of(&op.node.shape));
        open.add(pass, place, op.usec, op.cycles);
        if open.last_shape.replace(op.shape().id) != Some(op.shape().id) {
            open.group.kernels.insert(op.shape().kernel.path().map(str::to_owned));
        }
        open.group.evidence.add(batch, op, &mut self.analyser);
    }

    /// `infos` is what the log says of its runs. Logs that were appended to each other count as one run.
    pub fn finish(self, infos: &[Arc<RunInfo>]) -> Run {
        let mut walls: BTreeMap<Kind, Vec<Micros>> = BTreeMap::new();
        let view = self.passes.finish(infos);
        for pass in view.passes {
            walls.entry(Kind::new(pass.phase, pass.tokens)).or_default().extend(pass.wall_usec);
        }
        let jitter = if infos.iter().any(|info| info.simulated) { Jitter::NONE } else { Jitter::OF_OPS };
        let close = |(kind, set): (Kind, OpenSet)| {
            let times = walls.remove(&kind).unwrap_or_default();
            let wall =
                if view.timed_on_arrival { WallTime::on_arrival(&times) } else { WallTime::median(times) };
            (kind, set.close(wall, jitter))
        };
        Run {
            kinds: self.kinds.into_iter().map(close).collect(),
            infos: infos.to_vec(),
            flaws: flaws::of_infos(infos.iter().map(|info| &**info)),
            ..self.run
        }
    }
}

#[derive(Default)]
pub(super) struct OpenSet {
    /// Each pass's number in the log, and its ops.
    passes: Vec<(u32, u64)>,
    groups: BTreeMap<usize, OpenGroup>,
}

impl OpenSet {
    /// Counts an op. Gives its group, and its pass's number within this set.
    pub(super) fn count(
        &mut self,
        pass: u32,
        group: usize,
        open: impl FnOnce() -> OpenGroup,
    ) -> (&mut OpenGroup, usize) {
        let mut recent = self.passes.iter().enumerate().rev().take(PASSES_OPEN);
        let known = recent.find(|(_, (number, _))| *number == pass).map(|(index, _)| index);
        let index = known.unwrap_or_else(|| {
            self.passes.push((pass, 0));
            self.passes.len() - 1
        });
        self.passes[index].1 += 1;
        (self.groups.entry(group).or_insert_with(open), index)
    }

    pub(super) fn close(self, wall: Option<WallTime>, jitter: Jitter) -> PassSet {
        let close = |open: OpenGroup| Group {
            mean: Mean::of(open.nodes.iter().map(|(_, times)| times), jitter),
            nodes: open
                .nodes
                .iter()
                .map(|(tensor, times)| (*tensor, Mean::of(std::iter::once(times), jitter)))
                .collect(),
            ..open.group
        };
        PassSet {
            sizes: self.passes.iter().map(|(_, ops)| *ops).collect(),
            wall,
            groups: self.groups.into_values().map(close).collect(),
        }
    }
}

#[derive(Default)]
pub(super) struct OpenGroup {
    group: Group,
    /// In order of appearance, so that sums come out the same every time.
    nodes: Vec<(u64, Times)>,
    node_at: HashMap<u64, usize>,
    last_shape: Option<usize>,
}

impl OpenGroup {
    fn of(shape: &Arc<Shape>) -> Self {
        let key = GroupKey {
            op: shape.op.clone(),
            node: None,
            dims: Some(shape.dims.clone()),
            types: shape.types.clone(),
            layout: shape.layout,
        };
        Self::new(key, Arc::clone(shape))
    }

    pub(super) fn new(key: GroupKey, shape: Arc<Shape>) -> Self {
        Self { group: Group { key, shape, ..Group::default() }, ..Self::default() }
    }

    pub(super) fn add(&mut self, pass: usize, place: Place, usec: Micros, cycles: Cycles) {
        let node = match self.nodes.len() {
            MOST_NODES_IN_GROUP => self.node_at.get(&place.node).copied().unwrap_or(MOST_NODES_IN_GROUP - 1),
            next => *self.node_at.entry(place.node).or_insert(next),
        };
        if node == self.nodes.len() {
            self.nodes.push((place.tensor, Times::default()));
        }
        self.nodes[node].1.add(usec, cycles);
        self.group.slowest = self.group.slowest.max(usec);
        self.group.schedule.add(pass);
    }
}
