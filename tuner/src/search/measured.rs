//! Holds a search against the time that a log measured for the op.
//!
//! The executor ranks tilings by its own model. Where it cannot give the time of the tiling that really ran,
//! the device is held up by something that the model lacks, and the ranking says nothing.

use hexprof_kernels_under_test::{OpSpec, PlanOptions, Planner};
use hexprof_model::chip::Chip;
use hexprof_model::figures::{PERCENT, duration};

use super::subjects::LoggedTime;
use super::{TunedOp, TuningVerdict};

/// Beyond this error there is no verdict.
const LARGEST_ERROR: f64 = 0.25;
/// A log rounds its times down to this.
const ROUNDING_USEC: f64 = 1.0;

impl LoggedTime {
    /// The executor's time for the tiling that the log ran on `device`. `None` if it cannot run that.
    pub(super) fn replay(&self, op: &OpSpec, device: &Chip, planner: Planner) -> Option<f64> {
        let mut options = PlanOptions::for_chip(device);
        options.planner = planner;
        options.settings = self.settings.clone();
        let plan = op.plan(&options).ok()?;
        Some(op.program(&plan, device).ok()?.time(device).usec)
    }
}

impl TunedOp {
    /// With its mean time in the log, and without a verdict if the executor misses that.
    pub(super) fn held_against(mut self, logged_usec: f64, replayed_usec: f64) -> Self {
        let measured = replayed_usec.clamp(logged_usec, logged_usec + ROUNDING_USEC);
        let error = replayed_usec / measured - 1.0;
        self.logged_usec = Some(logged_usec);
        self.replayed_usec = Some(replayed_usec);
        self.replay_error = Some(error);
        if error.abs() > LARGEST_ERROR {
            self.verdict = TuningVerdict::Unknown;
            self.reason = format!(
                "No verdict: the op took {} in the log, and the executor gives {} for it, which is {:.0}% too {}. \
                 It does not model what this build or chip does, so it cannot rank the tilings. Check --chip and \
                 --planner, or fit a chip with `hexprof calibrate`.",
                duration(logged_usec),
                duration(replayed_usec.floor()),
                PERCENT * error.abs(),
                if error < 0.0 { "fast" } else { "slow" },
            );
            self.values.clear();
            self.confirm = None;
        }
        self
    }
}
