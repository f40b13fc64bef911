//! Which shapes a replay and a fit have the time for.
//!
//! Where attention runs as MUL_MAT, every length of context is a new shape, and a log has thousands. The
//! limits are in steps and not in seconds, so that a log gives the same result on every machine.

use std::cmp::Reverse;
use std::collections::HashMap;

use hexprof_model::chip::Chip;
use hexprof_model::figures::{counted, percent};
use hexprof_model::{Micros, Warning};
use rayon::prelude::*;

use super::observe::{Observation, Observations};
use super::replay::{ReplayOptions, Row};
use super::sample::{FitSample, Obstacle};

/// Programs that are made and timed once: a few seconds' work.
const STEPS_TO_RUN: u64 = 40_000_000;
/// Planning a shape takes about as long as this many steps.
const STEPS_TO_PLAN: u64 = 2_000;
/// Shapes that run side by side. It is fixed, so that the number of cores does not change which ones run.
const AT_ONCE: usize = 4;

/// A fit times every sample some thousand times.
const MAX_SHAPES_TO_FIT: usize = 200;
const STEPS_TO_FIT: u64 = 1_000_000;
/// The limit for all of a log that has many shapes, and for attention's products in any log.
const STEPS_TO_FIT_OF_MANY: u64 = 80_000;
const MANY_SHAPES: usize = 64;
/// Of many shapes, more that are nearly the same teach a fit nothing.
const MAX_ALIKE: usize = 2;

/// What became of one shape.
pub(super) struct ShapeOutcome<'a, T> {
    pub(super) seen: &'a Observation,
    pub(super) result: Result<T, Obstacle>,
}

/// The costliest first.
pub(super) type Outcomes<'a, T> = Vec<ShapeOutcome<'a, T>>;

/// Shapes whose dims are within a factor of two of each other's.
#[derive(PartialEq, Eq, Hash)]
struct SizeClass<'a> {
    op: &'a str,
    types: Option<&'a str>,
    path: Option<&'a str>,
    magnitudes: Vec<Option<u32>>,
}

impl Observation {
    fn size_class(&self) -> SizeClass<'_> {
        let shape = &*self.shape;
        let dims = shape.inputs.iter().flatten().flat_map(|tensor| tensor.dims);
        SizeClass {
            op: &shape.op,
            types: shape.types.as_deref(),
            path: shape.kernel.path(),
            magnitudes: dims.map(u64::checked_ilog2).collect(),
        }
    }

    /// A product with a matrix for each head.
    fn is_attention(&self) -> bool {
        self.shape.matmul_operands().is_some_and(|(weights, _)| weights[0].dims[2] > 1)
    }
}

fn steps_spent(outcome: &Result<FitSample, Obstacle>) -> u64 {
    STEPS_TO_PLAN
        + match outcome {
            Ok(sample) => sample.program.steps(),
            // The executor gives up on a program only after very many steps.
            Err(Obstacle::Fault(_)) => STEPS_TO_RUN / 2,
            Err(_) => 0,
        }
}

impl Observations {
    fn by_cost(&self) -> Vec<&Observation> {
        let mut by_cost: Vec<_> = self.ops.iter().collect();
        by_cost.sort_by_key(|seen| Reverse(seen.total));
        by_cost
    }

    pub(super) fn rows(
        &self,
        chip: &Chip,
        options: ReplayOptions,
        tick: &(dyn Fn() + Sync),
    ) -> Outcomes<'_, Row> {
        let by_cost = self.by_cost();
        let mut outcomes = Vec::new();
        let mut spent = 0;
        for group in by_cost.chunks(if options.all { usize::MAX } else { AT_ONCE }) {
            if spent > STEPS_TO_RUN {
                outcomes
                    .extend(group.iter().map(|seen| ShapeOutcome { seen, result: Err(Obstacle::NoRoom) }));
                continue;
            }
            let run = |seen: &&Observation| {
                let sample = FitSample::new(seen, chip, options);
                tick();
                (steps_spent(&sample), sample.map(|sample| sample.row(chip)))
            };
            for (seen, (steps, result)) in group.iter().zip(group.par_iter().map(run).collect::<Vec<_>>()) {
                spent += steps;
                outcomes.push(ShapeOutcome { seen, result });
            }
        }
        outcomes
    }

    /// The shapes to fit.
    pub(super) fn samples(
        &self,
        chip: &Chip,
        options: ReplayOptions,
        tick: &(dyn Fn() + Sync),
    ) -> Outcomes<'_, FitSample<'_>> {
        let is_crowded = self.ops.len() > MANY_SHAPES && !options.all;
        let mut room = if is_crowded { STEPS_TO_FIT_OF_MANY } else { STEPS_TO_FIT };
        let mut room_for_attention = if options.all { STEPS_TO_FIT } else { STEPS_TO_FIT_OF_MANY };
        let mut tried: HashMap<SizeClass, usize> = HashMap::new();
        let mut taken = 0;
        let mut spent = 0;
        let mut choose = |seen| {
            tick();
            let alike = tried.entry(Observation::size_class(seen)).or_default();
            *alike += 1;
            if taken == MAX_SHAPES_TO_FIT
                || (is_crowded && *alike > MAX_ALIKE)
                || (spent > STEPS_TO_RUN && !options.all)
            {
                return Err(Obstacle::NoRoom);
            }
            let outcome = FitSample::new(seen, chip, options);
            spent += steps_spent(&outcome);
            let sample = outcome?;
            if let Some(difference) = &sample.refutation {
                return Err(Obstacle::Refuted(difference.clone()));
            }
            let steps = sample.program.steps();
            let steps_of_attention = if seen.is_attention() { steps } else { 0 };
            if steps > room || steps_of_attention > room_for_attention {
                // Those that are nearly the same would not fit either.
                *alike = alike.saturating_add(MAX_ALIKE);
                return Err(Obstacle::NoRoom);
            }
            room -= steps;
            room_for_attention -= steps_of_attention;
            taken += 1;
            Ok(sample)
        };
        self.by_cost().into_iter().map(|seen| ShapeOutcome { seen, result: choose(seen) }).collect()
    }
}

/// Says how much was left out for lack of time, if anything was.
pub(super) fn warning<T>(outcomes: &Outcomes<T>, op_usec: Micros, options: ReplayOptions) -> Option<Warning> {
    let left_out = || outcomes.iter().filter(|outcome| matches!(outcome.result, Err(Obstacle::NoRoom)));
    let usec: Micros = left_out().map(|outcome| outcome.seen.total).sum();
    let shapes = left_out().count() as u64;
    let message = format!(
        "to save time, the costliest shapes were taken first, and {} with {} of the op time left out. Choose ops with \
         --filter{}.",
        counted(shapes, "shape"),
        percent(usec.0 as f64 / op_usec.0 as f64),
        if options.all { "" } else { ", or take the time with --all" }
    );
    (shapes > 0).then(|| Warning::new("shapes-left-out", message))
}
