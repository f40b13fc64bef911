//! The fold that makes a [`Run`] of a log.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use hexprof_model::{Micros, RunInfo};

use super::census::{CensusTaker, hash};
use super::flaws;
use super::group::{Execution, OpenGroup, OpenSet};
use super::run::{self, GroupKey, PassKind, PassKinds, PassSet, Run};
use super::times::{Jitter, WallTime};
use crate::memo::NodeMemo;
use crate::passes::{Passes, PassesView};
use crate::phases::Analyser;
use crate::{Labelled, LabelledOp, Phase, names};

/// Further tensors go without their names.
const NAME_LIMIT: usize = 1 << 16;

/// An op's further groups are only timed. Attention can have a new shape in every pass.
const DETAILED_GROUPS: usize = 4096;

/// Folds a log's batches into a [`Run`].
pub struct Sampler {
    /// The hash of each node's group key, which numbers the group.
    groups: NodeMemo<u64>,
    /// How many groups each op has, by its name.
    group_counts: HashMap<String, usize>,
    tensors: NodeMemo<u64>,
    kinds: BTreeMap<PassKind, OpenSet>,
    pass_kinds: PassKinds,
    census: CensusTaker,
    passes: Passes,
    analyser: Analyser,
    last_node: Option<u64>,
    /// The latest pass that lost ops.
    damaged_pass: Option<u32>,
    run: Run,
}

impl Default for Sampler {
    fn default() -> Self {
        Self {
            groups: NodeMemo::default(),
            group_counts: HashMap::default(),
            tensors: NodeMemo::default(),
            kinds: BTreeMap::new(),
            pass_kinds: PassKinds::default(),
            census: CensusTaker::default(),
            passes: Passes::detailed(),
            analyser: Analyser::default(),
            last_node: None,
            damaged_pass: None,
            run: Run::default(),
        }
    }
}

impl Sampler {
    /// Takes the log's next batch.
    pub fn add(&mut self, labelled: &Labelled) {
        self.run.code.add_measured(labelled);
        self.passes.add(labelled);
        self.census.add(labelled);
        for op in labelled.all_ops() {
            let is_repeat = self.last_node.replace(op.op.node.id) == Some(op.op.node.id);
            if labelled.batch.lost_ops {
                self.damaged_pass = Some(op.label.pass);
            }
            self.run.ops += 1;
            self.run.repeated_ops += u64::from(is_repeat);
            if op.label.selected && op.label.counted {
                self.add_op(op, is_repeat);
            }
        }
    }

    fn add_op(&mut self, labelled: LabelledOp, is_repeat: bool) {
        let LabelledOp { batch, op, label, .. } = labelled;
        let known_names = &mut self.run.tensor_names;
        let tensor = *self.tensors.get(&op.node, || {
            let name = names::tensor(&op.node);
            let tensor = hash(&name);
            if known_names.len() < NAME_LIMIT {
                known_names.insert(tensor, name);
            }
            tensor
        });
        let execution = Execution {
            tensor,
            usec: op.usec,
            cycles: op.cycles,
            is_repeat,
            is_stray: self.damaged_pass == Some(label.pass),
        };
        let set = self.kinds.entry(self.pass_kinds.of(label)).or_default();
        let shape = &op.node.shape;
        let number =
            *self.groups.get(&op.node, || hash((&shape.op, &shape.dims, &shape.types, shape.layout)));
        let open = || {
            let groups = self.group_counts.entry(shape.op.clone()).or_default();
            *groups += 1;
            OpenGroup::new(GroupKey::of(shape), (*groups <= DETAILED_GROUPS).then(|| Arc::clone(shape)))
        };
        let group = set.add(label.pass, number, open, execution);
        let path = op.shape().kernel.path();
        if group.kernels.iter().all(|known| known.as_deref() != path) {
            group.kernels.reserve_exact(1);
            group.kernels.push(path.map(str::to_owned));
        }
        if let Some(detail) = &mut group.detail {
            detail.internals.add(batch, op, &mut self.analyser);
        }
    }

    /// `infos` is what the log says of its runs. Logs that were appended to each other count as one run.
    pub fn finish(self, infos: &[Arc<RunInfo>]) -> Run {
        let view = self.passes.finish(infos);
        let census = self.census.finish();
        let jitter = if infos.iter().any(|info| info.simulated) { Jitter::NONE } else { Jitter::OF_OPS };
        let is_benchmark = run::is_benchmark(self.run.repeated_ops, self.run.ops);
        // The host then waits for the emulator, which says nothing of a device.
        let is_emulated = infos.iter().any(|info| info.is_emulated());
        let close = |(kind, set): (PassKind, OpenSet)| {
            let judged = census.judge(kind.phase, &set.passes, is_benchmark);
            let whole = set.passes.iter().zip(&judged.states).filter(|(_, state)| state.is_whole);
            let wall = wall_time(&view, whole.map(|(number, _)| *number)).filter(|_| !is_emulated);
            (kind, set.close(judged, wall, jitter))
        };
        let mut kinds = self.kinds.into_iter().map(close).collect();
        Run {
            scraps: remove_scraps(&mut kinds),
            kinds,
            infos: infos.to_vec(),
            flaws: flaws::of_infos(infos.iter().map(|info| &**info)),
            ..self.run
        }
    }
}

/// Of the passes with these numbers.
fn wall_time(view: &PassesView, numbers: impl Iterator<Item = u32>) -> Option<WallTime> {
    let place = |number| view.passes.binary_search_by_key(&number, |pass| pass.index).ok();
    let times: Vec<Micros> = numbers.filter_map(|number| view.passes[place(number)?].wall_usec).collect();
    if view.timed_on_arrival { WallTime::on_arrival(&times) } else { WallTime::median(times, 0.0) }
}

/// A model's pass that lost most of its lines shows no tokens, and is taken for a graph of another kind. Gives
/// the number of those.
fn remove_scraps(kinds: &mut BTreeMap<PassKind, PassSet>) -> usize {
    let other = PassKind::new(Phase::Other, None);
    let whole: usize = kinds.values().map(PassSet::whole_count).sum();
    let are_scraps = kinds.get(&other).is_some_and(|set| set.whole_count() == 0 && set.passes.len() <= whole);
    are_scraps.then(|| kinds.remove(&other)).flatten().map_or(0, |set| set.passes.len())
}
