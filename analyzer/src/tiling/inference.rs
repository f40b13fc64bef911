//! Works out an op's [`OpTiling`] from its events, its line and the planners.

use hexprof_kernels_under_test::{Plan, Settings};
use hexprof_model::{Batch, Op, OpClass, RunInfo, Shape};

use super::checks::Checker;
use super::op_tiling::OpTiling;
use super::subject::{Subject, TilingOptions, hardware};
use super::traced::{TracedOp, TracedTiles, tiles_of};
use super::{
    Check, Chooser, Pipeline, PlanLayout, PlanSource, Recovered, Traffic, attention, experts, tiles,
};

/// A plan that the log does not refute, and how it is known.
struct KnownPlan {
    source: PlanSource,
    plan: Plan,
}

impl OpTiling {
    /// `None` unless the op is a 2D convolution, a product, attention or a copy. It runs planners, which can take
    /// milliseconds: in a loop over a log, keep the result for each shape.
    pub fn of(batch: &Batch, op: &Op, options: &TilingOptions) -> Option<Self> {
        Self::new(op.shape(), &batch.run, Some(TracedOp { batch, op }), options)
    }

    /// Only from what the op's line says.
    pub(crate) fn of_line(shape: &Shape, run: &RunInfo, options: &TilingOptions) -> Option<Self> {
        Self::new(shape, run, None, options)
    }

    /// Without a `sample`, only from what the op's line says.
    pub(super) fn new(
        shape: &Shape,
        run: &RunInfo,
        sample: Option<TracedOp>,
        options: &TilingOptions,
    ) -> Option<Self> {
        match shape.class() {
            OpClass::Attention => return attention::tiling(shape, hardware(run, options).as_ref(), sample),
            OpClass::ExpertProduct => return experts::tiling(shape, hardware(run, options).as_ref(), sample),
            _ => {}
        }
        let simulated = sample.and_then(|sample| sample.op.truth.as_ref()).map(|truth| &truth.plan);
        let simulated = simulated.filter(|plan| plan.path().is_some());
        let mut subject = Subject::of(shape, run, simulated, options)?;
        let TracedTiles { tiles, not_recovered } = tiles_of(sample);
        let recovered = Recovered::of(&subject, &tiles).filter(|_| not_recovered.is_none());
        if let Some(left) = recovered.as_ref().map(|found| &found.candidates).filter(|left| !left.is_empty())
        {
            subject.candidates.retain(|conv| left.contains(conv));
        }
        let is_shared = sample.is_some_and(|sample| sample.batch.group.is_some());
        let logged = simulated.or((!is_shared).then_some(&shape.kernel));
        let checks =
            Checker { subject: &subject, logged, recovered: recovered.as_ref() }.checks(&options.settings);
        let deciding = deciding(&checks)?;
        let own = simulated.zip(subject.candidates.first());
        let own = own.and_then(|(plan, conv)| subject.roomy_plan(*conv, Settings::from_logged(plan)));
        let known = own.map(|plan| KnownPlan { source: PlanSource::Simulated, plan }).or_else(|| {
            Some(KnownPlan { source: PlanSource::of(deciding.outcome)?, plan: deciding.plan.clone()? })
        });
        let planned_tiles = || planned_tiles(&known.as_ref()?.plan, shape);
        let tile_count = recovered.is_some().then_some(tiles.len() as u64).or_else(planned_tiles);
        let vtcm_limit = subject.hardware.as_ref().map(|hardware| hardware.vtcm_bytes);
        Some(Self {
            planner: deciding.outcome,
            printed: Some(shape.kernel.text().to_owned()).filter(|text| !text.is_empty()),
            plan: known.as_ref().map(|known| PlanLayout::of(known.source, &known.plan, vtcm_limit)),
            traffic: traffic(&subject, known, recovered.as_ref(), &checks),
            candidates_stated: subject.is_stated,
            candidates: subject.kind.is_convolution().then_some(subject.candidates),
            pipeline: sample.and_then(|sample| Pipeline::of(&tiles, sample.op)),
            tile_count,
            tiles: sample.map_or_else(Vec::new, |sample| tiles::costs(&tiles, sample.op)),
            checks,
            recovered,
            not_recovered,
        })
    }
}

fn planned_tiles(plan: &Plan, shape: &Shape) -> Option<u64> {
    let [.., across, deep] = shape.output()?.dims;
    let fetches = || {
        [plan.count("blocks")?, across, deep].into_iter().try_fold(plan.count("fetches")?, u64::checked_mul)
    };
    Some(plan.hmx_jobs)
        .filter(|jobs| *jobs > 0)
        .or(plan.count("tasks"))
        .or(plan.count("tiles"))
        .or_else(fetches)
}

fn deciding(checks: &[Check]) -> Option<&Check> {
    let stated = checks.first().filter(|check| check.chooser == Chooser::User && check.plan.is_some());
    stated.or_else(|| checks.iter().min_by_key(|check| (check.outcome, check.plan.is_none())))
}

/// The events come before a confirmed plan, since other tilings can give the same ones.
fn traffic(
    subject: &Subject,
    known: Option<KnownPlan>,
    recovered: Option<&Recovered>,
    checks: &[Check],
) -> Option<Traffic> {
    let of_one = |KnownPlan { source, plan }| Traffic::of(source, subject.shape, &[plan]);
    if matches!(known, Some(KnownPlan { source: PlanSource::Simulated, .. })) {
        return known.and_then(of_one);
    }
    let tilings = recovered.into_iter().flat_map(|recovered| &recovered.tilings);
    let plans: Option<Vec<_>> =
        tilings.map(|tiling| subject.roomy_plan(tiling.conv, tiling.settings.clone())).collect();
    let printed = || {
        let check = checks.first().filter(|check| check.chooser == Chooser::Log && recovered.is_none())?;
        Some(KnownPlan { source: PlanSource::Printed, plan: check.plan.clone()? })
    };
    let of_events = plans.and_then(|plans| Traffic::of(PlanSource::Events, subject.shape, &plans));
    of_events.or_else(|| known.or_else(printed).and_then(of_one))
}
