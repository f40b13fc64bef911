//! Tunes one op, and puts what its runs showed into a result.

use hexprof_kernels_under_test::{OpSpec, Plan, PlanError, PlanOptions, RunError};
use hexprof_model::Micros;
use hexprof_model::chip::Chip;

use super::explorer::{TilingExplorer, TilingRun};
use super::space::Space;
use super::verdict::{self, TieJudge};
use super::{
    Axis, Candidate, Check, Coverage, HeatMap, SearchOptions, TunedOp, TuningVerdict, Value, strategy,
};

/// A step of the trade-off must save this much of the time of the step before it.
const TRADEOFF_STEP: f64 = 0.05;
const MAX_TRADEOFF_STEPS: usize = 8;
/// Each step needs less than this share of the VTCM of the step before it.
const TRADEOFF_VTCM_PERCENT: u64 = 75;

pub(super) fn tune(
    op: &OpSpec,
    default: &Plan,
    chip: &Chip,
    options: &SearchOptions,
    progress: &(dyn Fn() + Sync),
) -> Result<TunedOp, RunError> {
    // The explorer passes over a tiling that cannot run. For the default, the user needs to know why.
    op.program(default, chip)?;
    let spaces = spaces(op, default, &options.plan);
    let mut explorer = TilingExplorer::new(op, chip, &spaces, progress);
    let lost = || PlanError::Unsupported("its plan does not follow from its own parameters".to_owned());
    let default_run =
        explorer.try_all(0, std::slice::from_ref(&spaces[0].planned), None, u64::MAX).ok_or_else(lost)?;
    let floor = strategy::search(&mut explorer, &default_run, options.effort)?;

    let faster = explorer.best(|run| run.timing.cycles < default_run.timing.cycles);
    let best_run = faster.as_ref().unwrap_or(&default_run);
    let best = explorer.plan_of(best_run).ok_or_else(lost)?;
    let judge = TieJudge::new(op.kind, chip, &op.program(&best, chip)?);
    let found = Found { explorer: &explorer, judge: &judge, default: &default_run, best: best_run };
    let coverage = found.coverage(floor);
    let why_tied = found.tie(&default_run);
    let verdict = match (&faster, &why_tied) {
        (None, _) => TuningVerdict::Default,
        (Some(_), Some(_)) => TuningVerdict::Tie,
        (Some(_), None) => TuningVerdict::Better,
    };
    let reason = match (&faster, why_tied) {
        (None, _) if coverage.complete => "No tiling is faster than the default.".to_owned(),
        (None, _) => "No tiling that ran is faster than the default.".to_owned(),
        (Some(_), Some(why)) => format!("It is a tie: {why}."),
        (Some(best_run), None) => verdict::reason(&default_run, default, best_run, &best),
    };
    let checked = options.seed.map(|seed| op.check(&best, chip, seed)).transpose()?;
    let tie = faster.is_some().then_some(verdict == TuningVerdict::Tie);
    let default_candidate = Candidate { tie, ..found.candidate(&default_run) };
    Ok(TunedOp {
        op: op.op.clone(),
        dims: op.dims_text(),
        types: op.types_text(),
        strides: op.strides_text(),
        conv: best.conv,
        count: 1,
        logged_usec: None,
        replayed_usec: None,
        replay_error: None,
        verdict,
        reason,
        best: found.candidate(best_run),
        values: if verdict == TuningVerdict::Tie { Vec::new() } else { found.values() },
        upstream: crate::trial::UpstreamNames::of(&op.op, best.path),
        confirm: op.kind.tile_events().map(|_| confirming_arguments(op, &best)),
        check: checked.map(|it| Check { nmse: it.nmse, threshold: it.threshold, passed: it.passed() }),
        coverage,
        candidates: found.candidates(options.candidates, &default_candidate),
        default: default_candidate,
        tradeoff: found.tradeoff(),
        heat_map: found.heat_map(),
        best_settings: best.settings(),
    })
}

/// The default's path first, then each other one that the op can take.
fn spaces<'a>(op: &'a OpSpec, default: &Plan, options: &PlanOptions) -> Vec<Space<'a>> {
    let is_open = options.settings.path() != Some(default.path);
    let others = op.kind.paths().iter().filter(|path| is_open && **path != default.path).filter_map(|path| {
        let mut options = options.clone();
        options.settings.set_path(path);
        // A path that lacks a stated parameter would escape the statement.
        let keeps = |plan: &Plan| {
            default
                .params
                .iter()
                .all(|(name, _)| options.settings.get(name).is_none() || plan.param(name).is_some())
        };
        op.plan(&options).ok().filter(keeps)
    });
    std::iter::once(default.clone()).chain(others).map(|plan| Space::around(op, &plan, options)).collect()
}

fn confirming_arguments(op: &OpSpec, plan: &Plan) -> Vec<String> {
    let conv = plan
        .conv
        .into_iter()
        .flat_map(|conv| [("--stride", conv.stride), ("--pad", conv.pad), ("--dilation", conv.dilation)]);
    let flags = [("--filter", format!("{}.{}", op.dims_text(), op.types_text()))].into_iter();
    let flags = flags.chain(conv.map(|(flag, pair)| (flag, pair.to_string())));
    flags
        .chain([("--set", plan.settings().to_string())])
        .flat_map(|(flag, value)| [flag.to_owned(), value])
        .collect()
}

struct Found<'a> {
    explorer: &'a TilingExplorer<'a>,
    judge: &'a TieJudge,
    default: &'a TilingRun,
    best: &'a TilingRun,
}

fn is_same(a: &TilingRun, b: &TilingRun) -> bool {
    a.space == b.space && a.point == b.point
}

impl Found<'_> {
    fn tie(&self, run: &TilingRun) -> Option<String> {
        self.judge.tie(run.timing.usec, || self.explorer.program_of(run))
    }

    fn candidate(&self, run: &TilingRun) -> Candidate {
        Candidate {
            plan: run.plan.clone(),
            usec: Micros(run.timing.usec as u64),
            cycles: run.timing.cycles,
            hmx_occupancy: verdict::hmx_occupancy(run),
            default: is_same(run, self.default),
            tie: None,
        }
    }

    /// Tilings that take the very same cycles are nearly always one schedule in larger buffers, so only
    /// the smallest is listed.
    fn candidates(&self, most: usize, default: &Candidate) -> Vec<Candidate> {
        let mut runs: Vec<_> = self.explorer.runs.iter().collect();
        runs.sort_by_key(|run| (run.timing.cycles, !is_same(run, self.default), run.plan.vtcm_bytes));
        runs.dedup_by_key(|run| run.timing.cycles);
        let judged = runs.into_iter().take(most).map(|run| {
            if is_same(run, self.default) {
                return default.clone();
            }
            Candidate {
                tie: (!is_same(run, self.best)).then(|| self.tie(run).is_some()),
                ..self.candidate(run)
            }
        });
        let mut candidates: Vec<_> = judged.collect();
        if !candidates.iter().any(|candidate| candidate.default) {
            candidates.push(default.clone());
        }
        candidates
    }

    /// From the best downwards: each step is the fastest run that needs under three quarters of the VTCM
    /// of the step before. One that is hardly slower takes that step's place.
    fn tradeoff(&self) -> Vec<Candidate> {
        let mut steps = vec![self.best.clone()];
        let mut cap = self.best.plan.vtcm_bytes;
        while let Some(run) =
            self.explorer.best(|run| 100 * run.plan.vtcm_bytes < TRADEOFF_VTCM_PERCENT * cap)
        {
            cap = run.plan.vtcm_bytes;
            if let [_, .., last] = &steps[..]
                && run.timing.usec < last.timing.usec * (1.0 + TRADEOFF_STEP)
            {
                steps.pop();
            }
            steps.push(run);
        }
        steps.iter().take(MAX_TRADEOFF_STEPS).rev().map(|run| self.candidate(run)).collect()
    }

    fn heat_map(&self) -> HeatMap {
        let space = &self.explorer.spaces[self.best.space];
        let [rows, columns] = strategy::map_axes(self.explorer, self.best, self.default);
        let cell = |run: &TilingRun| {
            let place =
                |values: &[u64], knob: usize| values.iter().position(|value| *value == run.point[knob]);
            (run.space == self.best.space).then(|| place(&rows, 0).zip(place(&columns, 1)))?
        };
        let mut usec = vec![vec![None; columns.len()]; rows.len()];
        for run in &self.explorer.runs {
            if let Some((row, column)) = cell(run) {
                let least: &mut Option<f64> = &mut usec[row][column];
                *least = Some(least.map_or(run.timing.usec, |least| least.min(run.timing.usec)));
            }
        }
        let best = cell(self.best).unwrap_or_default();
        let default = cell(self.default);
        let axis = |knob: usize, values| Axis {
            name: space.knobs[knob].name,
            meaning: space.knobs[knob].meaning,
            values,
        };
        HeatMap { path: space.path, rows: axis(0, rows), columns: axis(1, columns), usec, best, default }
    }

    fn values(&self) -> Vec<Value> {
        let knobs = self.explorer.spaces[self.best.space].knobs.iter().enumerate();
        let values = knobs.map(|(index, knob)| Value {
            name: knob.name,
            meaning: knob.meaning,
            value: self.best.point[index],
            default: (self.default.space == self.best.space).then(|| self.default.point[index]),
        });
        values.collect()
    }

    fn coverage(&self, floor: Option<f64>) -> Coverage {
        let gap = floor.map(|floor| (1.0 - floor / self.explorer.best_usec).max(0.0));
        Coverage {
            paths: self.explorer.spaces.iter().map(|space| space.path).collect(),
            run: self.explorer.runs.len() as u64,
            complete: gap == Some(0.0),
            gap,
        }
    }
}
