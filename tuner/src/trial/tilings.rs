//! The executor's most promising tilings, tried on the real kernel.
//!
//! The executor ranks tilings of our copy of a kernel, and the user's kernel may differ from it in any way.
//! So its ranking only chooses what to try. The first run sets nothing: it gives the default's time, and shows
//! which knobs the build has. Each later run sets those knobs alone. A tiling wins only if its result is right.

use std::collections::BTreeMap;

use hexprof_kernels_under_test::{Case, OpNumbers, OpSpec, SimulationError, Workload};
use hexprof_model::chip::Chip;
use serde::Serialize;

use super::knobs::KnobLine;
use super::times::{CaseKey, CaseTimes};
use crate::search::{self, SearchOptions, Subjects, TunedOp};

/// One run on a device may drift from the next by this much.
const DEVICE_DRIFT: f64 = 0.10;

type Values = BTreeMap<String, i64>;

/// What one run of the case gave.
#[derive(Debug)]
#[non_exhaustive]
pub struct Attempt {
    /// How test-backend-ops ended.
    pub outcome: TrialOutcome,
    /// The ops of its capture.
    pub times: CaseTimes,
    /// The knobs' lines in its capture.
    pub knobs: Vec<KnobLine>,
}

impl Attempt {
    /// A run that logged no op and no knob.
    pub fn new(outcome: TrialOutcome) -> Self {
        Self { outcome, times: CaseTimes::default(), knobs: Vec::new() }
    }
}

/// Whether a tiling may be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum TrialOutcome {
    /// Its result matched the CPU's.
    Right,
    /// Its result did not.
    Wrong,
    /// The emulator found a hazard.
    Hazard,
    /// The program or the NPU stopped before a verdict.
    Crashed,
    /// The backend did not take the op, as when a plan does not fit in VTCM.
    Refused,
    /// The planner did not go on with the values that were set.
    KnobIgnored,
}

/// One op's trial.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TriedOp {
    /// Its name in a log.
    pub op: String,
    /// As a log prints them.
    pub dims: String,
    /// The parameters that the build has no knob for. They stay as its planner chose them.
    pub without_knob: Vec<&'static str>,
    /// The default first, and then in the executor's order.
    pub rows: Vec<TrialRow>,
    /// The index of the fastest row with a right result, if it beats a right default by more than `margin`.
    pub winner: Option<usize>,
    /// The share of the default's time that a winner must save.
    pub margin: f64,
}

/// One tiling.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TrialRow {
    /// Each knob's value. For the default they are the planner's own.
    pub knobs: BTreeMap<String, i64>,
    /// Whether no knob was set.
    pub default: bool,
    /// The executor's time for its own kernel with these values. `None` for the default.
    pub executor_usec: Option<f64>,
    /// The real kernel's median time. `None` if it did not run.
    pub usec: Option<u64>,
    /// Its mean cycles.
    pub cycles: Option<f64>,
    /// Its time over the default's, less 1.
    pub change: Option<f64>,
    /// Whether it may be used.
    pub outcome: TrialOutcome,
}

/// A tiling of the executor's, whole or only its two main parameters.
struct Promising {
    values: BTreeMap<&'static str, u64>,
    usec: f64,
}

/// One op that is ready to be tried.
pub struct Trial<'a> {
    tuned: &'a TunedOp,
    case: Case,
    /// The most promising first.
    promising: Vec<Promising>,
}

impl<'a> Trial<'a> {
    /// For an op that [`search::tune`] gave for these arguments. `None` for a fused op, which no case can be.
    pub fn new(
        tuned: &'a TunedOp,
        subjects: &Subjects,
        chip: &Chip,
        options: &SearchOptions,
    ) -> Result<Option<Self>, SimulationError> {
        let is_it = |op: &OpSpec| {
            let is_alike =
                op.op == tuned.op && op.dims_text() == tuned.dims && op.types_text() == tuned.types;
            is_alike && op.strides_text() == tuned.strides && tuned.conv.is_none_or(|conv| conv == op.conv)
        };
        let found = subjects.workload.stages.iter().flat_map(|stage| &stage.ops).find(|(op, _)| is_it(op));
        let Some((op, settings)) = found.filter(|(op, _)| !op.op.contains('+') && !op.op.ends_with("_NX"))
        else {
            return Ok(None);
        };
        let path = tuned.default.plan.params.path;
        let promising = if tuned.best.plan.params.path == path {
            promising(tuned)
        } else {
            // A knob cannot change the path, so the default's path is searched by itself.
            let mut options = options.clone();
            options.plan.settings.set_path(path);
            options.seed = None;
            let alone = Subjects::of_workload(Workload::of_ops(&op.op, [(op.clone(), settings.clone())]));
            search::tune(&alone, chip, &options, &|| ())?.0.ops.iter().flat_map(promising).collect()
        };
        let sources = op.inputs.iter().map(|input| input.tensor.clone()).collect();
        let case = Case::new(&op.op, sources, &op.output().tensor, tuned.conv, "tuned");
        Ok(Some(Self { tuned, case, promising }))
    }

    /// The case file, or why there can be none.
    pub fn file(&self, numbers: &OpNumbers) -> Result<String, String> {
        Ok(self.case.line(numbers)? + "\n")
    }

    /// Tries the default and up to `most` tilings. `attempt` runs the case with some variables set; it also gets
    /// a name for the run, such as `default` or `ct=16`. `is_exact` says that the target has no noise.
    pub fn run<E>(
        &self,
        most: usize,
        is_exact: bool,
        mut attempt: impl FnMut(&str, &[(String, String)]) -> Result<Attempt, E>,
    ) -> Result<TriedOp, E> {
        let first = attempt("default", &[])?;
        let parameters = self.tuned.default.plan.params.values.iter().map(|(name, _)| *name);
        let mut planned = used_values(&first);
        planned.retain(|name, _| parameters.clone().any(|parameter| parameter == name));
        let mut rows = vec![self.row(planned.clone(), None, &first)];
        for tiling in &self.promising {
            let mut values = planned.clone();
            let with_knob = tiling.values.iter().filter(|(name, _)| planned.contains_key(**name));
            values.extend(with_knob.map(|(name, value)| ((*name).to_owned(), value.cast_signed())));
            if rows.len() > most || rows.iter().any(|row| row.knobs == values) {
                continue;
            }
            let label: Vec<_> = values.iter().map(|(name, value)| format!("{name}={value}")).collect();
            let variables: Vec<_> =
                values.iter().map(|(name, value)| (KnobLine::variable(name), value.to_string())).collect();
            rows.push(self.row(values, Some(tiling.usec), &attempt(&label.join(","), &variables)?));
        }
        // Whole microseconds are too coarse for the emulator, and a device's clock may change between runs.
        let time = |row: &TrialRow| if is_exact { row.cycles } else { row.usec.map(|usec| usec as f64) };
        let default_time = time(&rows[0]).filter(|time| *time > 0.0);
        for row in &mut rows[1..] {
            row.change = time(row).zip(default_time).map(|(own, default)| own / default - 1.0);
        }
        let margin = if is_exact { 0.0 } else { DEVICE_DRIFT };
        Ok(TriedOp {
            op: self.tuned.op.clone(),
            dims: self.tuned.dims.clone(),
            without_knob: parameters.filter(|name| !planned.contains_key(*name)).collect(),
            winner: winner(&rows, margin),
            rows,
            margin,
        })
    }

    fn row(&self, knobs: Values, executor_usec: Option<f64>, attempt: &Attempt) -> TrialRow {
        let times = attempt.times.get(&CaseKey::of_case(&self.case));
        let used = used_values(attempt);
        let outcome = match attempt.outcome {
            TrialOutcome::Right if times.is_none() => TrialOutcome::Refused,
            TrialOutcome::Right if knobs.iter().any(|(name, value)| used.get(name) != Some(value)) => {
                TrialOutcome::KnobIgnored
            }
            outcome => outcome,
        };
        TrialRow {
            knobs,
            default: executor_usec.is_none(),
            executor_usec,
            usec: times.map(super::times::ShapeTimes::median_usec),
            cycles: times.map(super::times::ShapeTimes::mean_cycles),
            change: None,
            outcome,
        }
    }
}

/// A planner may run several times for one op. Its last run made the plan.
fn used_values(attempt: &Attempt) -> Values {
    attempt.knobs.iter().map(|knob| (knob.name.clone(), knob.used)).collect()
}

fn winner(rows: &[TrialRow], margin: f64) -> Option<usize> {
    let right = rows.iter().enumerate().filter(|(_, row)| row.outcome == TrialOutcome::Right);
    let faster =
        right.filter_map(|(index, row)| Some((index, row.change.filter(|change| *change < -margin)?)));
    let fastest = faster.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index);
    fastest.filter(|_| rows[0].outcome == TrialOutcome::Right)
}

/// The fastest tilings, and then the heat map's cells, which lie further apart.
fn promising(tuned: &TunedOp) -> Vec<Promising> {
    let map = &tuned.heat_map;
    let mut cells = Vec::new();
    for (row, times) in map.rows.values.iter().zip(&map.usec) {
        for (column, usec) in map.columns.values.iter().zip(times) {
            let values = BTreeMap::from([(map.rows.name, *row), (map.columns.name, *column)]);
            cells.extend(usec.map(|usec| Promising { values, usec }));
        }
    }
    cells.sort_by(|a, b| a.usec.total_cmp(&b.usec));
    let on_path = tuned.candidates.iter().filter(|candidate| candidate.plan.params.path == map.path);
    let whole = on_path.map(|it| Promising {
        values: it.plan.params.values.iter().copied().collect(),
        usec: it.usec.0 as f64,
    });
    whole.chain(cells).collect()
}
