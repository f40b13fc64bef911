//! Searches an op's tilings on the executor, and takes a log's ops back to a device.

mod explorer;
mod logged;
mod measured;
mod one_op;
mod proof;
mod repro;
mod result;
mod space;
mod strategy;
mod subjects;
mod verdict;

#[cfg(test)]
mod tests;

use hexprof_kernels_under_test::{PlanOptions, Simulation, SimulationError, Workload};
/// Results of the executor that the exporters present beside a search's own.
pub use hexprof_kernels_under_test::{Simulated, SimulatedOp};
use hexprof_model::chip::Chip;

pub use logged::LoggedOps;
pub use repro::{LeftOut, ReproducedOp, Reproduction};
/// The earlier name of [`TuningVerdict`].
pub use result::TuningVerdict as Verdict;
pub use result::{Axis, Candidate, Check, Coverage, HeatMap, TunedOp, Tuning, TuningVerdict, Value};
pub use subjects::Subjects;

const USUAL_CANDIDATES: usize = 5;

/// What a search may vary, and how far it goes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SearchOptions {
    /// The planner gives the default plan, and the settings stay fixed throughout the search.
    pub plan: PlanOptions,
    /// The most work for one op, where 1 is a second or two. `None` is no limit.
    pub effort: Option<u64>,
    /// The most ops to tune, the costliest first.
    pub ops: usize,
    /// The most candidates to list for each.
    pub candidates: usize,
    /// For checking the best tiling with real arithmetic. `None` skips that.
    pub seed: Option<u64>,
}

impl SearchOptions {
    /// The [`Self::effort`] of a search for which none is stated.
    pub const USUAL_EFFORT: u64 = 50;

    /// Tunes every op at the usual effort, lists five candidates, and checks the best.
    pub fn new(plan: PlanOptions) -> Self {
        Self {
            plan,
            effort: Some(Self::USUAL_EFFORT),
            ops: usize::MAX,
            candidates: USUAL_CANDIDATES,
            seed: Some(1),
        }
    }
}

/// Tunes the ops within the chip's VTCM and threads. `progress` is called for each tiling that runs.
/// Also returns the workload with the best tilings in place of its own.
pub fn tune(
    subjects: &Subjects,
    chip: &Chip,
    options: &SearchOptions,
    progress: &(dyn Fn() + Sync),
) -> Result<(Tuning, Workload), SimulationError> {
    let simulation = Simulation::plan(&subjects.workload, chip, &options.plan)?;
    let mut tuned = subjects.workload.clone();
    let mut ops = Vec::new();
    for OpShare { group, count, logged_usec, measured, .. } in
        costliest_first(subjects, &simulation, chip)?.take(options.ops)
    {
        let (op, plan) = &simulation.plans()[group];
        let found = one_op::tune(op, plan, chip, options, progress)
            .map_err(|error| SimulationError::of_op(op, error))?;
        let members = tuned.stages.iter_mut().flat_map(|stage| &mut stage.ops).zip(simulation.groups());
        for ((_, settings), _) in members.filter(|(_, member)| **member == group) {
            settings.clone_from(&found.best_settings);
        }
        let mut found = TunedOp { count, ..found };
        if let Some((total, measured)) = logged_usec.zip(measured) {
            let replayed =
                measured.replay(op, subjects.device.as_ref().unwrap_or(chip), options.plan.planner);
            let replayed = replayed.unwrap_or(found.default.usec.0 as f64);
            found = found.held_against(total / count as f64, replayed);
        }
        ops.push(found);
    }
    let tuning = Tuning {
        workload: subjects.workload.name.clone(),
        chip: chip.name.clone(),
        hvx_threads: chip.hvx_threads,
        vtcm_bytes: chip.vtcm_bytes,
        mul_mat_error: chip.mul_mat_error.map(|error| error.median),
        candidates: ops.first().map(|op| op.candidates.clone()).unwrap_or_default(),
        ops,
    };
    Ok((tuning, tuned))
}

/// A distinct op's part in the whole.
struct OpShare<'a> {
    group: usize,
    count: u64,
    logged_usec: Option<f64>,
    measured: Option<&'a subjects::LoggedTime>,
    usec: f64,
}

/// By their time in the log, or else by that of their default plans.
fn costliest_first<'a>(
    subjects: &'a Subjects,
    simulation: &Simulation,
    chip: &Chip,
) -> Result<impl Iterator<Item = OpShare<'a>>, SimulationError> {
    let share = |group| OpShare { group, count: 0, logged_usec: None, measured: None, usec: 0.0 };
    let mut shares: Vec<_> = (0..simulation.distinct_ops()).map(share).collect();
    for (index, group) in simulation.groups().iter().enumerate() {
        let share = &mut shares[*group];
        let logged = subjects.logged.get(index);
        share.count += logged.map_or(1, |logged| logged.count);
        share.logged_usec = logged.map(|logged| logged.total_usec + share.logged_usec.unwrap_or_default());
        share.measured = share.measured.or(logged);
    }
    for (share, (op, plan)) in shares.iter_mut().zip(simulation.plans()) {
        share.usec = if let Some(total) = share.logged_usec {
            total
        } else {
            let program = op.program(plan, chip).map_err(|error| SimulationError::of_op(op, error))?;
            program.time(chip).usec * share.count as f64
        };
    }
    shares.sort_by(|a, b| b.usec.total_cmp(&a.usec));
    Ok(shares.into_iter())
}
