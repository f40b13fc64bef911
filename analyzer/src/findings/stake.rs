//! What a finding could save, for one token or one pass over a prompt.

use std::fmt;

use hexprof_model::figures::{duration, number};
use serde::Serialize;

use crate::Phase;
use crate::passes::Account;

/// The most that acting on a finding could save in the mean pass of one phase. Inferred.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stake {
    /// The phase of that pass.
    pub phase: Phase,
    /// The time saved.
    pub usec_per_pass: f64,
    /// As it is, without the printing of the profile. `None` where the log has no real host time.
    pub tokens_per_second: Option<f64>,
    /// With that time saved.
    pub tokens_per_second_after: Option<f64>,
    #[serde(skip)]
    is_one_token: bool,
}

impl Stake {
    /// A simulated log's host time is made up, so it gives no speeds.
    pub(super) fn of(account: &Account, usec_per_pass: f64, simulated: bool) -> Self {
        let has_speed = !simulated && matches!(account.phase, Phase::Prefill | Phase::Decode);
        let after = account.saving(usec_per_pass).unprofiled_tokens_per_second;
        Self {
            phase: account.phase,
            usec_per_pass,
            tokens_per_second: account.unprofiled_tokens_per_second.filter(|_| has_speed),
            tokens_per_second_after: after.filter(|_| has_speed),
            is_one_token: account.tokens == Some(account.passes),
        }
    }
}

/// `4.20 ms a token (16.4 to 17.6 tokens/s)`.
impl fmt::Display for Stake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&duration(self.usec_per_pass.round()))?;
        match self.phase {
            Phase::Decode if self.is_one_token => f.write_str(" a token")?,
            Phase::Encoder => f.write_str(" an encoder pass")?,
            phase => write!(f, " a {phase} pass")?,
        }
        match self.tokens_per_second.zip(self.tokens_per_second_after) {
            Some((now, after)) => write!(f, " (from {} to {} tokens/s)", number(now), number(after)),
            None => Ok(()),
        }
    }
}
