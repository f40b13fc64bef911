//! Goes through every legal tiling of a path without running it, and keeps those that could beat a time.
//!
//! A *cluster* is the tilings that share their main parameters. Each cluster gets a quick lower bound, and
//! only one that passes has its members bounded, more closely. No bound is ever shown as a time.

use std::sync::atomic::{AtomicU64, Ordering};

use hexprof_model::chip::{Chip, Constant};
use rayon::prelude::*;

use crate::{Knob, OpSpec, Plan, PlanOptions, RunError};

/// What it costs the host to plan a tiling, in a program's steps.
const PLANNING_STEPS: u64 = 200;
/// Keeps rounding from lifting a bound over the time that it bounds.
const ROUNDING: f64 = 1e-9;

/// A value for each knob, and a time that it cannot beat. A cluster is named by its smallest member.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BoundedTiling {
    /// A value for each knob, in the order of the knobs.
    pub point: Vec<u64>,
    /// A lower bound on its time, in microseconds.
    pub least_usec: f64,
}

impl BoundedTiling {
    /// Joins a tiling to a bound that was found for it earlier.
    pub fn new(point: Vec<u64>, least_usec: f64) -> Self {
        Self { point, least_usec }
    }
}

/// What is left after a round of pruning.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Survivors {
    /// The clusters or tilings that could still win.
    pub tilings: Vec<BoundedTiling>,
    /// What finding them cost the host, in a program's steps.
    pub work: u64,
}

/// The tilings of one op on one path.
#[derive(Clone)]
pub(crate) struct Tilings<'a> {
    pub(crate) op: &'a OpSpec,
    pub(crate) path: &'static str,
    pub(crate) knobs: &'a [Knob],
    pub(crate) options: &'a PlanOptions,
    pub(crate) chip: &'a Chip,
}

impl Tilings<'_> {
    pub(crate) fn plan(&self, point: &[u64]) -> Option<Plan> {
        self.op.plan_at(self.knobs, point, self.options).ok()
    }

    /// `point` with each value of the knob `name`, or alone if there is no such knob.
    pub(crate) fn along(&self, point: &[u64], name: &str) -> Vec<Vec<u64>> {
        let Some(knob) = self.knobs.iter().position(|knob| knob.name == name) else {
            return vec![point.to_vec()];
        };
        let with = |value: &u64| [&point[..knob], &[*value], &point[knob + 1..]].concat();
        self.knobs[knob].values.iter().map(with).collect()
    }

    /// The time of an op whose kernel takes `cycles`.
    pub(crate) fn usec(&self, cycles: f64) -> f64 {
        (1.0 - ROUNDING) * (cycles + self.chip[Constant::OpFixed] + 1.0) / self.chip[Constant::Clock]
    }

    /// The kernel's cycles in an op that takes `usec`.
    pub(crate) fn cycles(&self, usec: f64) -> f64 {
        usec * self.chip[Constant::Clock] - self.chip[Constant::OpFixed] - 1.0
    }
}

/// A kernel's lower bounds. VTCM must never shrink as a knob grows.
pub(crate) trait Bounds: Sync {
    /// Whether this knob varies within a cluster.
    fn is_minor(&self, knob: &str) -> bool;

    /// For every member of the cluster. `None` if not even the smallest fits. Adds its cost to `steps`.
    fn cluster_usec(&self, smallest: &[u64], steps: &mut u64) -> Option<f64>;

    /// The members whose bound is under `to_beat`. It may leave out one that is no faster than another
    /// member. Adds its cost to `steps`.
    fn members(
        &self,
        cluster: &BoundedTiling,
        to_beat: f64,
        steps: &mut u64,
    ) -> Result<Vec<BoundedTiling>, RunError>;
}

/// For any kernel: a plan's bytes and multiplies, and then the work of its threads and DMA queues, which
/// the depth `d` of a queue only puts in another order.
pub(crate) struct ByTotals<'a>(pub(crate) Tilings<'a>);

impl Bounds for ByTotals<'_> {
    fn is_minor(&self, knob: &str) -> bool {
        knob == "d"
    }

    fn cluster_usec(&self, smallest: &[u64], steps: &mut u64) -> Option<f64> {
        *steps += PLANNING_STEPS;
        Some(self.0.plan(smallest)?.least_usec(self.0.chip))
    }

    fn members(
        &self,
        cluster: &BoundedTiling,
        to_beat: f64,
        steps: &mut u64,
    ) -> Result<Vec<BoundedTiling>, RunError> {
        let Self(tilings) = self;
        let Some(plan) = tilings.plan(&cluster.point) else { return Ok(Vec::new()) };
        let program = tilings.op.program(&plan, tilings.chip)?;
        *steps += PLANNING_STEPS + program.steps() / 2;
        let least_usec = cluster.least_usec.max(tilings.usec(program.least_cycles(tilings.chip)));
        let points = if least_usec < to_beat { tilings.along(&cluster.point, "d") } else { Vec::new() };
        Ok(points.into_iter().map(|point| BoundedTiling { point, least_usec }).collect())
    }
}

/// Rules out tilings of one op on one path by exact lower bounds on their time.
pub struct TilingPruner<'a> {
    knobs: &'a [Knob],
    bounds: Box<dyn Bounds + 'a>,
}

impl<'a> TilingPruner<'a> {
    /// `knobs` are those of `plan`'s path, with any of their values left out. `options` states that path.
    pub fn new(
        (op, plan): (&'a OpSpec, &Plan),
        knobs: &'a [Knob],
        options: &'a PlanOptions,
        chip: &'a Chip,
    ) -> Result<Self, RunError> {
        let tilings = Tilings { op, path: plan.path, knobs, options, chip };
        Ok(Self { knobs, bounds: op.kind.kernels().bounds(&tilings)? })
    }

    /// The clusters that could beat `to_beat` microseconds. `None` if finding them would take more work
    /// than `max_steps`.
    pub fn clusters(&self, to_beat: f64, max_steps: u64) -> Option<Survivors> {
        let major: Vec<_> =
            (0..self.knobs.len()).filter(|it| !self.bounds.is_minor(self.knobs[*it].name)).collect();
        let (first, others) = major.split_first()?;
        let walk = Walk { pruner: self, to_beat, max_steps, steps: AtomicU64::new(0) };
        let found = self.knobs[*first].values.par_iter().flat_map_iter(|value| {
            let mut point: Vec<_> = self.knobs.iter().map(|knob| knob.values[0]).collect();
            point[*first] = *value;
            let mut found = Vec::new();
            walk.through(others, &mut point, &mut found);
            found
        });
        let tilings = found.collect();
        let work = walk.steps.into_inner();
        (work <= max_steps).then_some(Survivors { tilings, work })
    }

    /// The tilings of one of those clusters that could beat `to_beat`. Of several that are known to differ only
    /// in one step's time, or not at all, it has the best.
    pub fn tilings_of(&self, cluster: &BoundedTiling, to_beat: f64) -> Result<Survivors, RunError> {
        let mut work = 0;
        let tilings = self.bounds.members(cluster, to_beat, &mut work)?;
        Ok(Survivors { tilings, work })
    }

    /// The earlier name of [`Self::clusters`], which gives a pair.
    pub fn families(&self, to_beat: f64, max_steps: u64) -> Option<(Vec<BoundedTiling>, u64)> {
        self.clusters(to_beat, max_steps).map(|found| (found.tilings, found.work))
    }

    /// The earlier name of [`Self::tilings_of`], which gives a pair.
    pub fn members(
        &self,
        cluster: &BoundedTiling,
        to_beat: f64,
    ) -> Result<(Vec<BoundedTiling>, u64), RunError> {
        self.tilings_of(cluster, to_beat).map(|found| (found.tilings, found.work))
    }
}

struct Walk<'a> {
    pruner: &'a TilingPruner<'a>,
    to_beat: f64,
    max_steps: u64,
    steps: AtomicU64,
}

impl Walk<'_> {
    /// Tries every value of `knobs`, which are at their smallest. Says whether anything fitted.
    fn through(&self, knobs: &[usize], point: &mut [u64], found: &mut Vec<BoundedTiling>) -> bool {
        let Some((knob, others)) = knobs.split_first() else { return self.visit(point, found) };
        let values = &self.pruner.knobs[*knob].values;
        let fitting = values.iter().take_while(|value| {
            point[*knob] = **value;
            self.through(others, point, found)
        });
        let any = fitting.count() > 0;
        point[*knob] = values[0];
        any
    }

    fn visit(&self, point: &[u64], found: &mut Vec<BoundedTiling>) -> bool {
        if self.steps.load(Ordering::Relaxed) > self.max_steps {
            return false;
        }
        let mut steps = 0;
        let least = self.pruner.bounds.cluster_usec(point, &mut steps);
        self.steps.fetch_add(steps, Ordering::Relaxed);
        let could_win = least.filter(|least| *least < self.to_beat);
        found.extend(could_win.map(|least_usec| BoundedTiling { point: point.to_vec(), least_usec }));
        least.is_some()
    }
}
