//! An observed op, planned and run once on the executor, ready to be timed on any chip.

use hexprof_analyzer::tiling::{Outcome, require_known_path};
use hexprof_executor::Program;
use hexprof_kernels_under_test::{ConvParams, OpKind, OpSpec, Plan, PlanOptions, Settings, StatedConv};
use hexprof_model::EventKind;
use hexprof_model::chip::{Chip, Constant};
use hexprof_model::figures::BYTES_PER_MIB;

use super::observe::{Median, Observation};
use super::replay::{PhaseRow, PlannerVerdict, ReplayOptions, Row};

/// Less than this in a phase is mostly the rounding of its stamps.
const SHORTEST_PHASE_USEC: f64 = 0.5;

/// Why a shape is not replayed or fitted.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Obstacle {
    /// The executor has no plan for it.
    #[error("{0}")]
    NoPlan(String),
    /// The executor stopped while it ran the plan.
    #[error("{0}")]
    Fault(String),
    /// A fit would bend the constants until the wrong number of tiles took the measured time.
    #[error("its events refute the planner's tiling ({0})")]
    Refuted(String),
    #[error("left out to save time: costlier shapes came first, or it has too many steps")]
    NoRoom,
}

pub(super) struct FitSample<'a> {
    pub(super) seen: &'a Observation,
    pub(super) program: Program,
    pub(super) plan: Plan,
    pub(super) verdict: PlannerVerdict,
    /// How the op's events differ from the plan.
    pub(super) refutation: Option<String>,
    conv_inferred: bool,
    pub(super) measured: Median,
}

/// The executor's times for a sample on one chip.
struct Prediction {
    usec: f64,
    /// Each phase that the log or the executor has. Empty if the log has no events.
    phases: Vec<PhaseTimes>,
}

/// One execution's time in one kind of span. It is 0 on a side that has no such span.
struct PhaseTimes {
    kind: EventKind,
    measured_usec: f64,
    predicted_usec: f64,
}

impl<'a> FitSample<'a> {
    pub(super) fn new(seen: &'a Observation, chip: &Chip, options: ReplayOptions) -> Result<Self, Obstacle> {
        let no_plan = |reason: &str| Obstacle::NoPlan(reason.to_owned());
        let measured = seen
            .times
            .median()
            .filter(|median| median.usec > 0.0)
            .ok_or_else(|| no_plan("it took no measurable time"))?;
        if seen.shape.types.is_none() {
            return Err(no_plan("this dialect of the log prints no types"));
        }
        let mut chip = chip.clone().as_in_run(&seen.run);
        // The log states VTCM in whole megabytes.
        if let Some(planned) =
            seen.plan.vtcm_bytes().filter(|bytes| bytes.saturating_sub(chip.vtcm_bytes) < BYTES_PER_MIB)
        {
            chip.vtcm_bytes = chip.vtcm_bytes.max(planned);
        }
        let candidates = conv_candidates(seen, options);
        let conv = candidates.first().ok_or_else(|| {
            no_plan("no stride, padding and dilation give its output size: check those flags")
        })?;
        let conv_inferred = candidates.len() > 1;
        let op =
            OpSpec::from_shape(&seen.shape, *conv).map_err(|error| Obstacle::NoPlan(error.to_string()))?;
        let mut planning = PlanOptions::for_chip(&chip);
        planning.planner =
            seen.plan.value("planner").and_then(|name| name.parse().ok()).unwrap_or(options.planner);
        planning.settings = settings(seen, op.kind).map_err(Obstacle::NoPlan)?;
        let plan = op.plan(&planning).map_err(|error| Obstacle::NoPlan(error.to_string()))?;
        let program = op.program(&plan, &chip).map_err(|error| Obstacle::Fault(error.to_string()))?;
        let judgement = seen.events.judge(&plan, &seen.shape, Some(&seen.plan));
        let verdict = match judgement.outcome {
            Outcome::Confirmed => PlannerVerdict::Confirmed,
            Outcome::Refuted => PlannerVerdict::Refuted,
            _ => PlannerVerdict::Unchecked,
        };
        let refutation = judgement.refuted_by_events.then_some(judgement.reason);
        Ok(Self { seen, program, plan, verdict, refutation, conv_inferred, measured })
    }

    fn predict(&self, chip: &Chip) -> Prediction {
        let (timing, predicted) = self.program.time_phases(chip);
        if self.seen.traced == 0 {
            return Prediction { usec: timing.usec, phases: Vec::new() };
        }
        let mut phases: Vec<_> = self
            .seen
            .phases
            .iter()
            .map(|(kind, usec)| PhaseTimes {
                kind: *kind,
                measured_usec: usec / self.seen.traced as f64,
                predicted_usec: 0.0,
            })
            .collect();
        for (kind, cycles) in predicted {
            let usec = cycles / chip[Constant::Clock];
            match phases.iter_mut().find(|phase| phase.kind == kind) {
                Some(phase) => phase.predicted_usec = usec,
                None => phases.push(PhaseTimes { kind, measured_usec: 0.0, predicted_usec: usec }),
            }
        }
        Prediction { usec: timing.usec, phases }
    }

    /// The logarithm of predicted over measured time: for the op, and then for each phase of HVX or HMX
    /// work that both have. Phases count half, since a device may draw their borders elsewhere.
    pub(super) fn residuals(&self, chip: &Chip) -> Vec<f64> {
        let Prediction { usec, phases } = self.predict(chip);
        let comparable = phases.into_iter().filter(|&PhaseTimes { kind, measured_usec, predicted_usec }| {
            (kind.is_hvx() || kind == EventKind::HMX_COMP)
                && measured_usec >= SHORTEST_PHASE_USEC
                && predicted_usec > 0.0
        });
        let phases = comparable.map(|phase| (phase.predicted_usec / phase.measured_usec).ln() / 2.0);
        std::iter::once((usec / self.measured.usec).ln()).chain(phases).collect()
    }

    pub(super) fn error(&self, chip: &Chip) -> f64 {
        self.program.time(chip).usec / self.measured.usec - 1.0
    }

    pub(super) fn row(&self, chip: &Chip) -> Row {
        let Observation { shape, run, .. } = self.seen;
        let Prediction { usec: predicted_usec, phases } = self.predict(chip);
        let phase = |PhaseTimes { kind, measured_usec, predicted_usec }| PhaseRow {
            phase: run.event_name(kind).to_owned(),
            measured_usec,
            predicted_usec,
            error: (measured_usec > 0.0 && predicted_usec > 0.0)
                .then(|| predicted_usec / measured_usec - 1.0),
        };
        Row {
            op: shape.op.clone(),
            dims: shape.dims.clone(),
            types: shape.types.clone().unwrap_or_default(),
            kernel: self.plan.path,
            params: self.plan.settings().to_string(),
            kernel_inferred: self
                .seen
                .plan
                .path()
                .or(shape.kernel.path())
                .is_none_or(|path| path == "unknown"),
            conv: self.plan.conv.map(|conv| conv.to_string()),
            conv_inferred: self.conv_inferred,
            planner: self.verdict,
            refutation: self.refutation.clone(),
            count: self.seen.times.count(),
            total_usec: self.seen.total,
            measured_usec: self.measured.whole_usec,
            measured_exact_usec: self.measured.usec,
            predicted_usec,
            error: predicted_usec / self.measured.usec - 1.0,
            left_out_error: None,
            phases: phases.into_iter().map(phase).collect(),
        }
    }
}

/// The params that give a convolution its size, the most usual first. Any other op has one.
fn conv_candidates(seen: &Observation, options: ReplayOptions) -> Vec<ConvParams> {
    let stated = StatedConv::from_plan_text(&seen.plan).or(options.conv);
    if OpKind::of(&seen.shape.op).is_some_and(OpKind::is_convolution) {
        stated.candidates(&seen.shape)
    } else {
        vec![stated.or_default()]
    }
}

/// The path and the parameters that the log names.
fn settings(seen: &Observation, kind: OpKind) -> Result<Settings, String> {
    let mut settings = Settings::from_logged(&seen.shape.kernel);
    if let Some(path) = seen.shape.kernel.path().filter(|path| kind.logs_its_path() && *path != "unknown") {
        require_known_path(&seen.shape)?;
        settings.set_path(if path.starts_with("hmx") { "hmx-tiled" } else { "hvx-tiled" });
    } else if let Some(path) = kind.path_without_hmx().filter(|_| seen.run.hmx_units == Some(0)) {
        settings.set_path(path);
    }
    settings.merge(&Settings::from_logged(&seen.plan));
    Ok(settings)
}
