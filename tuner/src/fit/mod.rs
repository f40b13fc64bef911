//! The executor held against a device: [`Observations`] of a log, their [`Replay`], and the
//! [`Calibration`] of a chip to them.

mod calibrate;
mod choice;
mod least_squares;
mod observe;
mod replay;
mod roofs;
mod sample;
mod select;

pub use calibrate::{CalibrateError, Calibration, ConstantFit};
pub(crate) use calibrate::{calibrated_name, rounded};
pub use observe::Observations;
pub use replay::{PhaseRow, PlannerVerdict, Replay, ReplayOptions, Row, Skipped};

/// A log rounds its times down to whole microseconds, and so takes this off on average.
pub(crate) const MEAN_ROUNDING_USEC: f64 = 0.5;
/// Beyond this median error, simulated times say little of the device.
pub(crate) const POOR_MATCH: f64 = 0.25;
