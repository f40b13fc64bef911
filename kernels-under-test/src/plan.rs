//! A plan is a pure value: everything that follows exactly from an op, a tiling and a VTCM size.

use std::fmt::{self, Write};
use std::str::FromStr;

use hexprof_model::chip::{Chip, Constant};
use hexprof_model::{KernelParams, NSEC_PER_USEC, Region};
use serde::Serialize;

use crate::{ConvParams, OpKind, OpSpec, PlanError, Settings};

/// A revision of upstream's planners. They differ for CONV_2D and for copies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Planner {
    /// From llama.cpp b12179: it keeps more weights resident where that costs less, and takes any stride.
    #[default]
    Cost,
    /// The first CONV_2D: it shrinks the tiling until it fits. That build transposes element by element.
    FirstFit,
    /// ggml of 2026-08-21. It has no convolutions, and copies without DMA.
    August,
}

impl Planner {
    /// Those that have convolutions, the newest first.
    pub const ALL: &[Self] = &[Self::Cost, Self::FirstFit];
}

impl fmt::Display for Planner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cost => "cost",
            Self::FirstFit => "first-fit",
            Self::August => "august",
        })
    }
}

impl FromStr for Planner {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::ALL.iter().chain(&[Self::August]).find(|planner| planner.to_string() == text);
        found.copied().ok_or_else(|| "the planners are cost, first-fit and august".to_owned())
    }
}

/// What a planner is given beside the op.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlanOptions {
    /// The VTCM that the plan may use.
    pub vtcm_bytes: u64,
    /// The HVX threads that the plan may use.
    pub hvx_threads: u64,
    /// The revision of upstream's planner that chooses the tiling.
    pub planner: Planner,
    /// The path and the parameters that replace the planner's choices.
    pub settings: Settings,
}

impl PlanOptions {
    /// The newest planner, with nothing overridden.
    pub fn new(vtcm_bytes: u64, hvx_threads: u64) -> Self {
        Self { vtcm_bytes, hvx_threads, planner: Planner::default(), settings: Settings::default() }
    }

    /// All of the chip's VTCM and threads.
    pub fn for_chip(chip: &Chip) -> Self {
        Self::new(chip.vtcm_bytes, chip.hvx_threads.into())
    }
}

/// How one op is cut into tiles and laid out in VTCM.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// Which kernels run it.
    pub kind: OpKind,
    /// One of [`OpKind::paths`].
    pub path: &'static str,
    /// The revision of upstream's planner that made it.
    pub planner: Planner,
    /// The stride, padding and dilation that it is for. `None` unless the op is a convolution.
    pub conv: Option<ConvParams>,
    /// Every tiling parameter, the two main ones first. [`Settings`] can replace each.
    pub params: Vec<(&'static str, u64)>,
    /// Counts that follow from them, such as `chunks` or `halo`.
    pub counts: Vec<(&'static str, u64)>,
    /// In the order of their offsets.
    pub regions: Vec<Region>,
    /// The sum of the regions' sizes.
    pub vtcm_bytes: u64,
    /// The jobs that the kernel pushes to HMX.
    pub hmx_jobs: u64,
    /// Multiplies of one 32x32 tile by another.
    pub tile_multiplies: u64,
    /// The bytes read from or written to DDR for each input, and then each output.
    pub ddr_bytes: Vec<u64>,
    /// Of those, bytes that are certain to move while HMX is idle.
    pub(crate) exposed_ddr_bytes: u64,
}

impl Plan {
    /// A plan without regions or work, for a planner to fill.
    pub(crate) fn new(op: &OpSpec, options: &PlanOptions, path: &'static str) -> Self {
        Self {
            kind: op.kind,
            path,
            planner: options.planner,
            conv: op.kind.is_convolution().then_some(op.conv),
            params: Vec::new(),
            counts: Vec::new(),
            regions: Vec::new(),
            vtcm_bytes: 0,
            hmx_jobs: 0,
            tile_multiplies: 0,
            ddr_bytes: Vec::new(),
            exposed_ddr_bytes: 0,
        }
    }

    /// Puts a region after the last one.
    pub(crate) fn add_region(&mut self, name: impl Into<String>, bytes: u64) {
        self.regions.push(Region::new(name, self.vtcm_bytes, bytes));
        self.vtcm_bytes += bytes;
    }

    /// The value of a tiling parameter. `None` if this path has none of that name.
    pub fn param(&self, name: &str) -> Option<u64> {
        self.params.iter().find(|param| param.0 == name).map(|param| param.1)
    }

    /// One of [`Self::counts`]. `None` if this path has none of that name.
    pub fn count(&self, name: &str) -> Option<u64> {
        self.counts.iter().find(|count| count.0 == name).map(|count| count.1)
    }

    /// The bytes read from and written to DDR, over all operands.
    pub fn total_ddr_bytes(&self) -> u64 {
        self.ddr_bytes.iter().sum()
    }

    /// No run of it can take less: HMX must do every multiply, and DDR must move every byte.
    pub fn least_usec(&self, chip: &Chip) -> f64 {
        let moving = |bytes: u64| bytes as f64 / chip[Constant::DdrBandwidth];
        let multiplying = self.tile_multiplies as f64 * chip[Constant::HmxTile];
        let nanoseconds = moving(self.total_ddr_bytes()).max(multiplying + moving(self.exposed_ddr_bytes));
        nanoseconds / NSEC_PER_USEC as f64 + chip[Constant::OpFixed] / chip[Constant::Clock]
    }

    /// The settings that give this plan under any planner that takes the op.
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.set_path(self.path);
        for (name, value) in &self.params {
            settings.set(name, *value);
        }
        settings
    }

    /// The options that give this plan and no more room than it needs.
    pub(crate) fn options(&self) -> PlanOptions {
        let hvx_threads = self.param("nth").unwrap_or(1);
        PlanOptions {
            vtcm_bytes: self.vtcm_bytes,
            hvx_threads,
            planner: self.planner,
            settings: self.settings(),
        }
    }

    /// As a `# hexprof plan` line has it: `window planner cost stride 1 pad 1 dilation 1 rb 2 … vtcm N`.
    /// [`Settings::from_logged`] and [`crate::StatedConv::from_plan_text`] read it back.
    pub fn text(&self) -> KernelParams {
        let mut text = format!("{} planner {}", self.path, self.planner);
        if let Some(conv) = self.conv {
            let _ = write!(text, " {conv}");
        }
        for (name, value) in self.params.iter().chain(&[("vtcm", self.vtcm_bytes)]) {
            let _ = write!(text, " {name} {value}");
        }
        KernelParams::new(&text)
    }
}

/// One tiling parameter, and its legal values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Knob {
    /// The key that `--set` takes, such as `ct`.
    pub name: &'static str,
    /// Such as "pixel tiles per chunk".
    pub meaning: &'static str,
    /// Rising. Each is in range, but a combination may still overflow VTCM.
    pub values: Vec<u64>,
}

impl Knob {
    pub(crate) fn new(
        name: &'static str,
        meaning: &'static str,
        values: impl IntoIterator<Item = u64>,
    ) -> Self {
        Self { name, meaning, values: values.into_iter().collect() }
    }

    pub(crate) fn threads(options: &PlanOptions) -> Self {
        Self::new("nth", "HVX threads", 1..=options.hvx_threads)
    }
}

pub(crate) fn check_fit(needed: u64, options: &PlanOptions) -> Result<(), PlanError> {
    let available = options.vtcm_bytes;
    if needed <= available { Ok(()) } else { Err(PlanError::Vtcm { needed, available }) }
}
