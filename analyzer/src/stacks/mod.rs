//! Op time as stacks of frames, for flamegraphs. The weights add up to exactly the op time.

mod level;
mod tree;

use std::collections::BTreeMap;

use hexprof_model::Micros;

use self::level::Inside;
pub use self::level::Level;
pub use self::tree::Frame;
use crate::code::CodeWeights;
use crate::hotspots::{Grouper, Identity, Key};
use crate::phases::{Analyser, Split};
use crate::{Labelled, LabelledOp, Phase};

/// One line of a flame graph's input.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stack {
    /// The outermost first.
    pub frames: Vec<String>,
    /// The time in the innermost frame itself.
    pub weight: u64,
    /// In a comparison, its weight in the earlier run.
    pub base: Option<u64>,
    /// The time and the line of the slowest op under it.
    pub slowest: Option<(Micros, u64)>,
}

impl Stack {
    /// One that has no base and no slowest op.
    pub fn new(frames: Vec<String>, weight: u64) -> Self {
        Self { frames, weight, base: None, slowest: None }
    }

    /// Every stack of either side, with both its weights. Those of `before` are multiplied by `scale`.
    pub fn compare(before: Vec<Self>, scale: f64, after: Vec<Self>) -> Vec<Self> {
        let mut both: BTreeMap<_, (u64, u64)> = BTreeMap::new();
        for stack in before {
            let (base, _) = both.entry(stack.frames).or_default();
            *base = base.saturating_add((stack.weight as f64 * scale).round() as u64);
        }
        for stack in after {
            let (_, weight) = both.entry(stack.frames).or_default();
            *weight = weight.saturating_add(stack.weight);
        }
        both.into_iter()
            .map(|(frames, (base, weight))| Self { base: Some(base), ..Self::new(frames, weight) })
            .collect()
    }
}

#[derive(Clone, Debug, Default)]
struct StackTimes {
    without_events: Micros,
    traced: Micros,
    /// Of the traced ops.
    split: Split,
    /// The ops that are stacked by their code, and not by their engines.
    code: CodeWeights,
    slowest: (Micros, u64),
}

/// The fold. Weights are microseconds.
#[derive(Clone, Debug)]
pub struct Stacks {
    levels: Vec<Level>,
    grouper: Grouper,
    analyser: Option<Analyser>,
    by_group: Vec<StackTimes>,
    /// For each phase, how many passes it has, and the highest of their numbers.
    passes: BTreeMap<Phase, (u64, u32)>,
}

impl Default for Stacks {
    fn default() -> Self {
        Self::new(Level::DEFAULT)
    }
}

impl Stacks {
    /// `levels` has the outermost first.
    pub fn new(levels: &[Level]) -> Self {
        // A comparison scales by phase, whether or not that is a level.
        let keys: Vec<Key> = levels.iter().filter_map(|level| level.key()).chain([Key::Phase]).collect();
        Self {
            levels: levels.to_vec(),
            grouper: Grouper::new(&keys),
            analyser: levels.contains(&Level::Engine).then(Analyser::default),
            by_group: Vec::new(),
            passes: BTreeMap::new(),
        }
    }

    /// Takes the batch's selected ops.
    pub fn add(&mut self, labelled: &Labelled) {
        let by_code = self.levels.iter().any(|level| level.is_code());
        for op in labelled.ops() {
            let (count, latest) = self.passes.entry(op.label.phase).or_insert((1, op.label.pass));
            *count += u64::from(op.label.pass > *latest);
            *latest = op.label.pass.max(*latest);
            let group = self.grouper.group_of(op);
            if group == self.by_group.len() {
                self.by_group.push(StackTimes::default());
            }
            let times = &mut self.by_group[group];
            times.slowest = times.slowest.max((op.op.usec, op.op.line));
            if by_code && times.code.add(op.op) {
                continue;
            }
            let measures = self.analyser.as_mut().and_then(|analyser| analyser.measure(op.batch, op.op));
            match measures.filter(|measures| measures.cycles.0 > 0) {
                Some(measures) => {
                    times.traced += op.op.usec;
                    times.split.merge(&measures.split);
                }
                None => times.without_events += op.op.usec,
            }
        }
    }

    /// Whether a level asks for the code, and no op had a profile of it.
    pub fn lacks_code(&self) -> bool {
        self.levels.iter().any(|level| level.is_code())
            && self.by_group.iter().all(|times| times.code.is_empty())
    }

    /// In order of their frames.
    pub fn stacks(&self) -> Vec<Stack> {
        self.scaled(|_, usec| usec)
    }

    /// This run's stacks with `base`'s weights beside them. Those are scaled to this run's number of passes in
    /// each phase, so that a longer run does not look slower. Warm-up is left out where there is anything else.
    pub fn against(&self, base: &Self) -> Vec<Stack> {
        let has_more_than_warmup = |run: &Self| run.passes.keys().any(|phase| *phase != Phase::Warmup);
        let skips_warmup = has_more_than_warmup(self) && has_more_than_warmup(base);
        let kept = |phase, usec| if skips_warmup && phase == Phase::Warmup { 0 } else { usec };
        let before = base.scaled(|phase, usec| match self.passes.get(&phase).zip(base.passes.get(&phase)) {
            Some(((ours, _), (theirs, _))) => {
                (kept(phase, usec) as f64 * *ours as f64 / *theirs as f64).round() as u64
            }
            None => kept(phase, usec),
        });
        Stack::compare(before, 1.0, self.scaled(kept))
    }

    /// The frames above an op, down to its engines. It need not be an op that was added.
    pub fn frames_of(&self, op: LabelledOp) -> Vec<String> {
        let mut grouper = Grouper::new(self.grouper.keys());
        let group = grouper.group_of(op);
        frames(&self.levels_in_use(), &grouper.identities()[group], Inside::Whole)
    }

    fn levels_in_use(&self) -> Vec<Level> {
        self.levels.iter().copied().filter(|level| level.tells_any(self.grouper.identities())).collect()
    }

    fn scaled(&self, scale: impl Fn(Phase, u64) -> u64) -> Vec<Stack> {
        let levels = self.levels_in_use();
        let mut sums: BTreeMap<Vec<String>, (Micros, (Micros, u64))> = BTreeMap::new();
        for (times, identity) in self.by_group.iter().zip(self.grouper.identities()) {
            let scale = |usec: Micros| scale(identity.phase.unwrap_or_default(), usec.0);
            let parts = times
                .split
                .shares(scale(times.traced))
                .into_iter()
                .map(|(part, usec)| (Inside::Engine(part.name()), usec))
                .chain([(Inside::Whole, scale(times.without_events))])
                .map(|(inside, usec)| (frames(&levels, identity, inside), usec));
            let code = times
                .code
                .shares(scale(times.code.usec), |place| frames(&levels, identity, Inside::Code(place)));
            for (frames, usec) in parts.chain(code).filter(|(_, usec)| *usec > 0) {
                let (weight, slowest) = sums.entry(frames).or_default();
                *weight += Micros(usec);
                *slowest = times.slowest.max(*slowest);
            }
        }
        let stack = |(frames, (usec, slowest)): (_, (Micros, _))| Stack {
            slowest: Some(slowest),
            ..Stack::new(frames, usec.0)
        };
        sums.into_iter().map(stack).collect()
    }
}

fn frames(levels: &[Level], identity: &Identity, inside: Inside) -> Vec<String> {
    let frames: Vec<String> = levels.iter().flat_map(|level| level.frames(identity, inside)).collect();
    if frames.is_empty() { vec!["ops".to_owned()] } else { frames }
}
