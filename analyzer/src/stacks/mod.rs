//! Op time as stacks of frames, for flamegraphs. The weights add up to exactly the op time.

mod level;
mod stack;
mod tree;

use std::collections::BTreeMap;

use hexprof_model::Micros;

use self::level::Inside;
pub use self::level::{FrameKind, Level};
pub use self::stack::Stack;
pub use self::tree::Frame;
use crate::code::CodeWeights;
use crate::hotspots::{Grouper, Identity, Key};
use crate::phases::{Analyser, Split};
use crate::{Labelled, LabelledOp, Phase};

/// An op's time and line. The slower op is the greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct TimedLine {
    usec: Micros,
    line: u64,
}

/// The passes of one phase.
#[derive(Clone, Copy, Debug)]
struct PassCount {
    count: u64,
    /// The highest of their numbers.
    latest: u32,
}

/// The frames of one stack, the outermost first, and what each stands for.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct FramePath {
    frames: Vec<String>,
    kinds: Vec<FrameKind>,
}

/// The sum of the groups that share one [`FramePath`].
#[derive(Default)]
struct PathSums {
    usec: Micros,
    slowest: TimedLine,
}

#[derive(Clone, Debug, Default)]
struct StackTimes {
    without_events: Micros,
    traced: Micros,
    /// Of the traced ops.
    split: Split,
    /// The ops that are stacked by their code, and not by their engines.
    code: CodeWeights,
    slowest: TimedLine,
}

/// The fold. Weights are microseconds.
#[derive(Clone, Debug)]
pub struct Stacks {
    levels: Vec<Level>,
    grouper: Grouper,
    analyser: Option<Analyser>,
    by_group: Vec<StackTimes>,
    passes: BTreeMap<Phase, PassCount>,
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
            let first = PassCount { count: 1, latest: op.label.pass };
            let passes = self.passes.entry(op.label.phase).or_insert(first);
            passes.count += u64::from(op.label.pass > passes.latest);
            passes.latest = op.label.pass.max(passes.latest);
            let group = self.grouper.group_of(op);
            if group == self.by_group.len() {
                self.by_group.push(StackTimes::default());
            }
            let times = &mut self.by_group[group];
            times.slowest = times.slowest.max(TimedLine { usec: op.op.usec, line: op.op.line });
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
            Some((ours, theirs)) => {
                (kept(phase, usec) as f64 * ours.count as f64 / theirs.count as f64).round() as u64
            }
            None => kept(phase, usec),
        });
        Stack::compare(before, 1.0, self.scaled(kept))
    }

    /// The frames above an op, down to its engines. It need not be an op that was added.
    pub fn frames_of(&self, op: LabelledOp) -> Vec<String> {
        let mut grouper = Grouper::new(self.grouper.keys());
        let group = grouper.group_of(op);
        FramePath::new(&self.levels_in_use(), &grouper.identities()[group], Inside::Whole).frames
    }

    fn levels_in_use(&self) -> Vec<Level> {
        self.levels.iter().copied().filter(|level| level.tells_any(self.grouper.identities())).collect()
    }

    fn scaled(&self, scale: impl Fn(Phase, u64) -> u64) -> Vec<Stack> {
        let levels = self.levels_in_use();
        let mut sums: BTreeMap<FramePath, PathSums> = BTreeMap::new();
        for (times, identity) in self.by_group.iter().zip(self.grouper.identities()) {
            let scale = |usec: Micros| scale(identity.phase.unwrap_or_default(), usec.0);
            let parts = times
                .split
                .shares(scale(times.traced))
                .into_iter()
                .map(|(part, usec)| (Inside::Engine(part), usec))
                .chain([(Inside::Whole, scale(times.without_events))])
                .map(|(inside, usec)| (FramePath::new(&levels, identity, inside), usec));
            let code = times.code.shares(scale(times.code.usec), |place| {
                FramePath::new(&levels, identity, Inside::Code(place))
            });
            for (path, usec) in parts.chain(code).filter(|(_, usec)| *usec > 0) {
                let sum = sums.entry(path).or_default();
                sum.usec += Micros(usec);
                sum.slowest = times.slowest.max(sum.slowest);
            }
        }
        let stack = |(path, sum): (FramePath, PathSums)| Stack {
            slowest: Some((sum.slowest.usec, sum.slowest.line)),
            kinds: path.kinds,
            ..Stack::new(path.frames, sum.usec.0)
        };
        sums.into_iter().map(stack).collect()
    }
}

impl FramePath {
    fn new(levels: &[Level], identity: &Identity, inside: Inside) -> Self {
        let mut path = Self::default();
        for level in levels {
            path.frames.extend(level.frames(identity, inside));
            path.kinds.resize(path.frames.len(), level.kind(identity, inside));
        }
        if path.frames.is_empty() {
            path.frames.push("ops".to_owned());
        }
        path
    }
}
