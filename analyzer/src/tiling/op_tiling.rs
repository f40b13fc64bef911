//! All that can be said of one op's tiling.

use hexprof_kernels_under_test::{ConvParams, OpKind, Plan, Settings, StatedConv};
use hexprof_model::chip::Chip;
use hexprof_model::{Batch, Op, OpClass, RunInfo, Shape};
use serde::Serialize;

use super::checks::Checker;
use super::subject::{Subject, hardware};
use super::{
    Check, Chooser, Layout, Outcome, Pipeline, Recovered, Source, Tile, TileCost, Traffic, attention,
    experts, require_known_path, tiles,
};

/// One execution of an op, with its batch.
pub(super) type TracedOp<'a> = Option<(&'a Batch, &'a Op)>;

/// What the user knows of an op and the log does not say.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TilingOptions {
    /// For a log that does not state its VTCM size and thread count.
    pub chip: Option<Chip>,
    /// A convolution's stride, padding and dilation.
    pub conv: StatedConv,
    /// The tiling of someone who is testing their own.
    pub settings: Settings,
}

impl TilingOptions {
    /// With no convolution's parameters and no tiling stated.
    pub fn new(chip: Option<&Chip>) -> Self {
        Self { chip: chip.cloned(), ..Self::default() }
    }
}

/// All that is known of how one op was cut up.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OpTiling {
    /// That of the stated tiling if there is one, or else the best of the checks.
    pub planner: Outcome,
    /// Each plan that was held against the log.
    pub checks: Vec<Check>,
    /// The kernel params on the op's line.
    pub printed: Option<String>,
    /// For a convolution, the strides and paddings that fit the sizes and the events, the most usual first.
    pub candidates: Option<Vec<ConvParams>>,
    /// Whether the user or the executor gave all of stride, padding and dilation.
    pub candidates_stated: bool,
    /// What the op's events show of its tiling, without any planner.
    pub recovered: Option<Recovered>,
    /// Why nothing was recovered, as a clause.
    pub not_recovered: Option<&'static str>,
    /// `None` if every plan was refuted.
    pub plan: Option<Layout>,
    /// What the tiling fetches more than once. `None` where too little is known of it.
    pub traffic: Option<Traffic>,
    /// How the op's time divides around its compute steps. `None` without tiles.
    pub pipeline: Option<Pipeline>,
    /// As the events show it, or else as the plan has it.
    pub tile_count: Option<u64>,
    /// The time of each tile's stages, from the events.
    pub tiles: Vec<TileCost>,
}

impl OpTiling {
    /// `None` unless the op is a 2D convolution, a product, attention or a copy. It runs planners, which can take
    /// milliseconds: in a loop over a log, keep the result for each shape.
    pub fn of(batch: &Batch, op: &Op, options: &TilingOptions) -> Option<Self> {
        Self::new(op.shape(), &batch.run, Some((batch, op)), options)
    }

    /// Only from what the op's line says.
    pub(crate) fn of_line(shape: &Shape, run: &RunInfo, options: &TilingOptions) -> Option<Self> {
        Self::new(shape, run, None, options)
    }

    /// With nothing known but one check.
    pub(super) fn with_check(shape: &Shape, check: Check) -> Self {
        Self {
            planner: check.outcome,
            checks: vec![check],
            printed: Some(shape.kernel.text().to_owned()).filter(|text| !text.is_empty()),
            candidates: None,
            candidates_stated: false,
            recovered: None,
            not_recovered: None,
            plan: None,
            traffic: None,
            pipeline: None,
            tile_count: None,
            tiles: Vec::new(),
        }
    }

    /// As the events show them, or else as the plan has them.
    pub(crate) fn hmx_jobs(&self) -> Option<u64> {
        let planned = self.plan.as_ref().map(|plan| plan.summary.hmx_jobs);
        self.recovered.as_ref().map(|recovered| recovered.hmx_jobs).or(planned)
    }

    /// Without a `sample`, only from what the op's line says.
    pub(super) fn new(
        shape: &Shape,
        run: &RunInfo,
        sample: Option<(&Batch, &Op)>,
        options: &TilingOptions,
    ) -> Option<Self> {
        match shape.class() {
            OpClass::Attention => return attention::tiling(shape, hardware(run, options).as_ref(), sample),
            OpClass::ExpertProduct => return experts::tiling(shape, hardware(run, options).as_ref(), sample),
            _ => {}
        }
        let simulated = sample.and_then(|(_, op)| op.truth.as_ref()).map(|truth| &truth.plan);
        let simulated = simulated.filter(|plan| plan.path().is_some());
        let mut subject = Subject::of(shape, run, simulated, options)?;
        let TracedTiles { tiles, not_recovered } = tiles_of(sample);
        let recovered = Recovered::of(&subject, &tiles).filter(|_| not_recovered.is_none());
        if let Some(left) = recovered.as_ref().map(|found| &found.candidates).filter(|left| !left.is_empty())
        {
            subject.candidates.retain(|conv| left.contains(conv));
        }
        let is_shared = sample.is_some_and(|(batch, _)| batch.group.is_some());
        let logged = simulated.or((!is_shared).then_some(&shape.kernel));
        let checks =
            Checker { subject: &subject, logged, recovered: recovered.as_ref() }.checks(&options.settings);
        let deciding = deciding(&checks)?;
        let own = simulated.zip(subject.candidates.first());
        let own = own.and_then(|(plan, conv)| subject.roomy_plan(*conv, Settings::from_logged(plan)));
        let known = own
            .map(|plan| (Source::Simulated, plan))
            .or_else(|| Source::of(deciding.outcome).zip(deciding.plan.clone()));
        let planned_tiles = || planned_tiles(&known.as_ref()?.1, shape);
        let tile_count = recovered.is_some().then_some(tiles.len() as u64).or_else(planned_tiles);
        let vtcm_limit = subject.hardware.map(|(vtcm, _)| vtcm);
        Some(Self {
            planner: deciding.outcome,
            printed: Some(shape.kernel.text().to_owned()).filter(|text| !text.is_empty()),
            plan: known.as_ref().map(|(source, plan)| Layout::of(*source, plan, vtcm_limit)),
            traffic: traffic(&subject, known, recovered.as_ref(), &checks),
            candidates_stated: subject.is_stated,
            candidates: subject.kind.is_convolution().then_some(subject.candidates),
            pipeline: sample.and_then(|(_, op)| Pipeline::of(&tiles, op)),
            tile_count,
            tiles: sample.map_or_else(Vec::new, |(_, op)| tiles::costs(&tiles, op)),
            checks,
            recovered,
            not_recovered,
        })
    }

    /// `blocks`, `chunks`, `tasks` or `fetches`: as the events show it, or else as the plan has it.
    pub fn count(&self, name: &str) -> Option<u64> {
        let planned = || self.plan.as_ref()?.counts.iter().find(|count| count.0 == name).map(|count| count.1);
        self.recovered.as_ref().and_then(|recovered| recovered.count(name)).or_else(planned)
    }
}

/// Why the sample's events are not those of the whole op, as a clause.
pub(super) fn lacking_events(sample: TracedOp) -> Option<&'static str> {
    let Some((batch, op)) = sample else {
        return Some("its events were not kept in so large a log: select it with --filter");
    };
    let reasons = [
        (!batch.traced, "the log has no trace events (record with GGML_HEXAGON_PROFILE=3)"),
        (!op.complete, "some of its events were lost"),
        (batch.spans_of(op).next().is_none(), "its kernel traced nothing"),
        (batch.group.is_some(), "several NPUs shared it, and these events are of one share"),
    ];
    reasons.into_iter().find(|reason| reason.0).map(|reason| reason.1)
}

/// The tiles that an op's events show.
pub(super) struct TracedTiles {
    pub(super) tiles: Vec<Tile>,
    /// Why they say nothing of the whole op's tiling, as a clause.
    pub(super) not_recovered: Option<&'static str>,
}

pub(super) fn tiles_of(sample: TracedOp) -> TracedTiles {
    let Some((batch, op)) = sample else {
        return TracedTiles { tiles: Vec::new(), not_recovered: lacking_events(sample) };
    };
    let tiles = if op.complete { Tile::all_of(batch, op) } else { Vec::new() };
    let reasons = [
        (OpKind::of(&op.shape().op) == Some(OpKind::Copy), "a copy's events do not show its tiles"),
        (require_known_path(op.shape()).is_err(), "the order of this kernel's events is not known"),
        (tiles.is_empty(), "its kernel traced no compute step"),
    ];
    let of_kernel = reasons.into_iter().find(|reason| reason.0).map(|reason| reason.1);
    TracedTiles { tiles, not_recovered: lacking_events(sample).or(of_kernel) }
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
    known: Option<(Source, Plan)>,
    recovered: Option<&Recovered>,
    checks: &[Check],
) -> Option<Traffic> {
    let of_one = |(source, plan): (Source, Plan)| Traffic::of(source, subject.shape, &[plan]);
    if matches!(known, Some((Source::Simulated, _))) {
        return known.and_then(of_one);
    }
    let tilings = recovered.into_iter().flat_map(|recovered| &recovered.tilings);
    let plans: Option<Vec<_>> =
        tilings.map(|(conv, settings)| subject.roomy_plan(*conv, settings.clone())).collect();
    let printed = || {
        let check = checks.first().filter(|check| check.chooser == Chooser::Log && recovered.is_none())?;
        Some((Source::Printed, check.plan.clone()?))
    };
    let of_events = plans.and_then(|plans| Traffic::of(Source::Events, subject.shape, &plans));
    of_events.or_else(|| known.or_else(printed).and_then(of_one))
}
