//! Whether a log agrees with a plan. `tiling`, `replay`, `calibrate` and `tune` all ask here.
//!
//! The events refute a plan by any count or size that differs. So do the parameters that the log prints. A
//! VTCM size that differs refutes it only where upstream's layout is known: elsewhere the fault may be ours.

use hexprof_kernels_under_test::{OpKind, Plan, Settings};
use hexprof_model::figures::{count, counted};
use hexprof_model::{KernelParams, Shape};
use serde::Serialize;

use super::Recovered;

/// What a log says of a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome {
    /// All that the log shows agrees with the plan.
    Confirmed,
    /// The device ran another tiling.
    Refuted,
    /// There is no plan, or nothing to check it against.
    Unchecked,
}

impl Outcome {
    /// As JSON spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Confirmed => "confirmed",
            Self::Refuted => "refuted",
            Self::Unchecked => "unchecked",
        }
    }
}

/// An [`Outcome`] with its reason.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Judgement {
    /// Whether the log agrees with the plan.
    pub outcome: Outcome,
    /// A clause.
    pub reason: String,
    /// The events refute the plan, and not only what the op's line prints.
    pub refuted_by_events: bool,
}

impl Judgement {
    /// `logged` is the executor's own plan, or else what the op's line prints; `None` if that is of a part of
    /// the op. `events` are from any executions of the op.
    pub fn of(plan: &Plan, shape: &Shape, logged: Option<&KernelParams>, events: &[&Recovered]) -> Self {
        let new =
            |outcome, reason: &str| Self { outcome, reason: reason.to_owned(), refuted_by_events: false };
        if let Some(difference) = events.iter().find_map(|recovered| recovered.refutation(plan)) {
            return Self { refuted_by_events: true, ..new(Outcome::Refuted, &difference) };
        }
        let printed = logged.and_then(KernelParams::vtcm_bytes);
        if let Some(difference) =
            logged.filter(|_| printed.is_some()).and_then(|logged| against_params(plan, logged))
        {
            return new(Outcome::Refuted, &difference);
        }
        let has_events = !events.is_empty();
        match printed {
            Some(bytes) if bytes == plan.vtcm_bytes && has_events => {
                new(Outcome::Confirmed, "its VTCM size and the events agree")
            }
            Some(bytes) if bytes == plan.vtcm_bytes => {
                new(Outcome::Confirmed, "its VTCM size is the logged one")
            }
            Some(bytes) if plan.kind.has_known_layout(shape) => {
                let reason = format!(
                    "it predicts {} bytes of VTCM; the log has {}",
                    count(plan.vtcm_bytes),
                    count(bytes)
                );
                new(Outcome::Refuted, &reason)
            }
            _ if has_events => new(Outcome::Confirmed, "the events agree"),
            Some(_) => new(
                Outcome::Unchecked,
                "upstream's VTCM layout for this op is not known, and there are no events",
            ),
            None => new(Outcome::Unchecked, "the log has no VTCM size or events to check"),
        }
    }
}

impl Recovered {
    /// The first difference from any plan of this op, as a clause.
    pub fn refutation(&self, plan: &Plan) -> Option<String> {
        // Paths and sizes were worked out for certain strides and paddings. Counts hold for any.
        let has_same_conv =
            self.candidates.is_empty() || plan.conv.is_none_or(|conv| self.candidates.contains(&conv));
        if has_same_conv { against_events(plan, self) } else { against_counts(plan, self) }
    }
}

fn differs(predicted: &str, seen: &str) -> String {
    format!("it predicts {predicted}; the events show {seen}")
}

/// The first difference.
fn against_events(plan: &Plan, recovered: &Recovered) -> Option<String> {
    if !recovered.paths.is_empty() && !recovered.paths.contains(&plan.path) {
        return Some(differs(&format!("the path {}", plan.path), &recovered.paths.join(" or ")));
    }
    against_counts(plan, recovered).or_else(|| {
        recovered.params.iter().find_map(|&(name, seen)| {
            let predicted = plan.param(name).filter(|predicted| !seen.contains(*predicted))?;
            Some(differs(&format!("{name}={predicted}"), &seen.to_string()))
        })
    })
}

fn against_counts(plan: &Plan, recovered: &Recovered) -> Option<String> {
    if plan.hmx_jobs != recovered.hmx_jobs {
        return Some(differs(&counted(plan.hmx_jobs, "HMX job"), &count(recovered.hmx_jobs)));
    }
    recovered.counts.iter().find_map(|&(name, seen)| {
        let predicted = plan.count(name).filter(|predicted| *predicted != seen)?;
        Some(differs(&format!("{name}: {}", count(predicted)), &count(seen)))
    })
}

fn against_params(plan: &Plan, logged: &KernelParams) -> Option<String> {
    let is_other =
        |path: &&str| plan.kind == OpKind::Copy && plan.kind.paths().contains(path) && *path != plan.path;
    if let Some(path) = logged.path().filter(is_other) {
        return Some(format!("it predicts the path {}; the log has {path}", plan.path));
    }
    let settings = Settings::from_logged(logged);
    plan.params.iter().find_map(|&(name, predicted)| {
        let seen = settings.get(name).filter(|seen| *seen != predicted)?;
        Some(format!("it predicts {name}={predicted}; the log has {seen}"))
    })
}
