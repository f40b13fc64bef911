//! What a pass would take if some of its time were saved.
//!
//! Saved op time is not all gain: a token also holds batch overhead and host time, and a profiled one the
//! printing. Those stay as they are, so this is inferred. It also assumes that the clock stays as it is.

use hexprof_model::USEC_PER_SECOND;
use serde::Serialize;

use super::Account;
use crate::Phase;

/// The mean pass of one model's phase, after a saving.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Projection {
    /// The phase of the passes.
    pub phase: Phase,
    /// As [`super::Pass::model`] numbers it.
    pub model: u8,
    /// What the mean pass saves. Negative for a loss.
    pub saved_usec: f64,
    /// `None` without host timestamps.
    pub wall_usec: Option<f64>,
    /// `None` also where passes try tokens that may not be kept.
    pub tokens_per_second: Option<f64>,
    /// Without the time of printing the profile. `None` where the log does not give that.
    pub unprofiled_wall_usec: Option<f64>,
    /// At that wall time.
    pub unprofiled_tokens_per_second: Option<f64>,
}

impl Account {
    /// The mean pass's part of op time that is saved over the whole log.
    pub(crate) fn part_of_pass(&self, total_usec: f64) -> f64 {
        total_usec * self.gain_per_usec
    }

    /// If the mean pass took `saved_usec` less.
    pub(crate) fn saving(&self, saved_usec: f64) -> Projection {
        let wall_usec = self.wall_usec.map(|wall| wall - saved_usec).filter(|wall| *wall > 0.0);
        let unprofiled = wall_usec.zip(self.printing_usec).map(|(wall, printing)| wall - printing);
        let unprofiled_wall_usec = unprofiled.filter(|wall| *wall > 0.0);
        let speed = |wall: Option<f64>| Some(self.kept_tokens? * USEC_PER_SECOND as f64 / wall?);
        Projection {
            phase: self.phase,
            model: self.model,
            saved_usec,
            wall_usec,
            tokens_per_second: speed(wall_usec),
            unprofiled_wall_usec,
            unprofiled_tokens_per_second: speed(unprofiled_wall_usec),
        }
    }
}
