//! How often verdicts and intervals are right, on made-up runs whose truth is known.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use hexprof_model::{Cycles, Micros};

use super::compare::{DiffOptions, compare};
use super::figures::Figures;
use super::group::{Execution, OpenGroup, OpenSet};
use super::run::{GroupKey, PassKind, Run};
use super::statistics::Verdict;
use super::times::Jitter;
use super::view::Diff;
use crate::Phase;

const TRIALS: usize = 1000;
/// Each op's true time, and its noise from one execution to the next. Tiny ops are the noisiest.
const OPS: [(f64, f64); 12] = [
    (2.0, 0.15),
    (5.0, 0.10),
    (12.0, 0.10),
    (25.0, 0.05),
    (40.0, 0.05),
    (80.0, 0.05),
    (150.0, 0.03),
    (200.0, 0.03),
    (300.0, 0.03),
    (500.0, 0.03),
    (800.0, 0.02),
    (2000.0, 0.02),
];
const PASSES: u32 = 20;
const DRIFT: f64 = 0.04;
const OUTLIER_RATE: f64 = 0.01;
const OUTLIER_FACTOR: f64 = 5.0;
const MHZ: f64 = 2000.0;
const SLOWDOWN: f64 = 0.25;

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

/// `shared` is the part of the drift's variance that all ops have in common.
fn run(rng: &mut Rng, shared: f64, slowed: Option<usize>) -> Run {
    let common = normal(rng);
    let mut set = OpenSet::default();
    let drifts = OPS.map(|_| 1.0 + DRIFT * (shared.sqrt() * common + (1.0 - shared).sqrt() * normal(rng)));
    for pass in 0..PASSES {
        for (index, (usec, noise)) in OPS.into_iter().enumerate() {
            let outlier = if rng.f64() < OUTLIER_RATE { OUTLIER_FACTOR } else { 1.0 };
            let slowdown = if slowed == Some(index) { 1.0 + SLOWDOWN } else { 1.0 };
            let usec = usec * drifts[index] * (1.0 + noise * normal(rng)) * outlier * slowdown;
            let open = || {
                OpenGroup::new(
                    GroupKey { op: index.to_string(), ..GroupKey::default() },
                    Some(Arc::default()),
                )
            };
            let cycles = Cycles((usec * MHZ) as u64);
            set.add(
                pass,
                index as u64,
                open,
                Execution { usec: Micros(usec as u64), cycles, ..Execution::default() },
            );
        }
    }
    let judged = set.all_whole();
    Run {
        kinds: BTreeMap::from([(
            PassKind::new(Phase::Decode, Some(1)),
            set.close(judged, None, Jitter::OF_OPS),
        )]),
        ..Run::default()
    }
}

fn covers(figures: &Figures, truth: f64) -> usize {
    let [low, high] = figures.estimate.interval.unwrap();
    usize::from((low..=high).contains(&truth))
}

/// As shares: false alarms, slowdowns found, and the intervals of rows and of totals that cover the truth.
fn rates(seed: u64, shared: f64) -> [f64; 4] {
    let rng = &mut Rng::with_seed(seed);
    let mut alarms = 0;
    let mut found = 0;
    let mut rows_covered = 0;
    let mut totals_covered = 0;
    for trial in 0..TRIALS {
        let slowed = trial % OPS.len();
        let [before, unchanged, slower] =
            [None, None, Some(slowed)].map(|slowed| [(); 3].map(|()| run(rng, shared, slowed)));
        let [unchanged, slower]: [Diff; 2] =
            [unchanged, slower].map(|after| compare(&before, &after, DiffOptions::default()).unwrap());
        alarms += usize::from(unchanged.regressed);
        for row in &slower.rows {
            let is_slowed = row.op == slowed.to_string();
            found += usize::from(is_slowed && row.verdict() == Verdict::Slower);
            rows_covered += covers(&row.figures, if is_slowed { SLOWDOWN } else { 0.0 });
        }
        totals_covered +=
            covers(&slower.total, SLOWDOWN * OPS[slowed].0 / OPS.iter().map(|op| op.0).sum::<f64>());
    }
    [alarms as f64, found as f64, rows_covered as f64 / OPS.len() as f64, totals_covered as f64]
        .map(|count| count / TRIALS as f64)
}

fn assert_sound(seed: u64, shared: f64) {
    let [alarms, found, rows, totals] = rates(seed, shared);
    println!(
        "shared {shared}: false alarms {alarms:.3}, found {found:.3}, coverage {rows:.3} and {totals:.3}"
    );
    assert!(alarms < 0.05 && found > 0.95);
    // Three standard deviations of a share of 0.95 among 1,000.
    assert!((rows - 0.95).abs() < 0.021 && (totals - 0.95).abs() < 0.021);
}

#[test]
fn when_all_ops_drift_together() {
    assert_sound(1, 1.0);
}

#[test]
fn when_half_of_the_drift_is_shared() {
    assert_sound(2, 0.5);
}

#[test]
fn when_each_op_drifts_alone() {
    assert_sound(3, 0.0);
}
