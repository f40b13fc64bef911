//! A logged op as the planners take it.

use hexprof_kernels_under_test::{
    ConvParams, OpKind, OpSpec, Plan, PlanError, PlanOptions, Planner, Settings, StatedConv,
};
use hexprof_model::chip::{Chip, MAX_HVX_THREADS};
use hexprof_model::{KernelParams, RunInfo, Shape};

/// Later candidates are unusual ones, whose values along the width and along the height differ.
const MAX_CANDIDATES: usize = 48;
/// Any tiling that a device ran fits in this.
const ROOMY_VTCM: u64 = 1 << 32;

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

/// The VTCM and the threads that the log states, or else the chip's.
pub(super) fn hardware(run: &RunInfo, options: &TilingOptions) -> Option<PlanOptions> {
    let chip = options.chip.as_ref();
    let vtcm = run.vtcm_bytes.filter(|bytes| (1..ROOMY_VTCM).contains(bytes));
    let threads = run.hvx_threads.filter(|threads| (1..=MAX_HVX_THREADS).contains(threads));
    let threads = threads.or(chip.map(|chip| chip.hvx_threads))?;
    Some(PlanOptions::new(vtcm.or(chip.map(|chip| chip.vtcm_bytes))?, threads.into()))
}

pub(super) struct Subject<'a> {
    pub(super) shape: &'a Shape,
    pub(super) kind: OpKind,
    /// The most usual first. An op that is no convolution has one, which means nothing.
    pub(super) candidates: Vec<ConvParams>,
    pub(super) is_stated: bool,
    /// The VTCM bytes and the HVX threads, where they are known.
    pub(super) hardware: Option<PlanOptions>,
}

impl<'a> Subject<'a> {
    /// `None` for an op that is not tiled. `simulated` is the plan that the executor logged.
    pub(super) fn of(
        shape: &'a Shape,
        run: &RunInfo,
        simulated: Option<&KernelParams>,
        options: &TilingOptions,
    ) -> Option<Self> {
        let kind = OpKind::of(&shape.op)?;
        let stated = simulated.map(StatedConv::from_plan_text).unwrap_or_default().or(options.conv);
        let mut candidates =
            if kind.is_convolution() { stated.candidates(shape) } else { vec![ConvParams::default()] };
        candidates.truncate(MAX_CANDIDATES);
        let hardware = hardware(run, options);
        let is_stated = stated.stride.and(stated.pad).and(stated.dilation).is_some();
        Some(Self { shape, kind, candidates, is_stated, hardware })
    }

    pub(super) fn max_threads(&self) -> u64 {
        self.hardware.as_ref().map_or(MAX_HVX_THREADS.into(), |hardware| hardware.hvx_threads)
    }

    /// `None` if the hardware is unknown.
    pub(super) fn plan(
        &self,
        conv: ConvParams,
        planner: Planner,
        settings: Settings,
    ) -> Option<Result<Plan, PlanError>> {
        let mut options = self.hardware.clone()?;
        options.planner = planner;
        options.settings = settings;
        Some(OpSpec::from_shape(self.shape, conv).and_then(|op| op.plan(&options)))
    }

    /// For what follows from a tiling whatever the chip.
    pub(super) fn roomy_plan(&self, conv: ConvParams, settings: Settings) -> Option<Plan> {
        let mut options = PlanOptions::new(ROOMY_VTCM, MAX_HVX_THREADS.into());
        options.settings = settings;
        OpSpec::from_shape(self.shape, conv).ok()?.plan(&options).ok()
    }
}
