//! Whether the log bears out what a planner predicts.

use hexprof_kernels_under_test::{OpKind, Plan, Planner, Settings};
use hexprof_model::KernelParams;
use hexprof_model::figures::{count, counted};
use serde::Serialize;

use super::Recovered;
use super::subject::Subject;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome {
    /// All that the log shows agrees with the plan.
    Confirmed,
    Refuted,
    /// There is no plan, or nothing to check it against.
    Unchecked,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Confirmed => "confirmed",
            Self::Refuted => "refuted",
            Self::Unchecked => "unchecked",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// `cost` or `first-fit`; `upstream` where they are one; `stated` or `printed` for given parameters.
    pub name: String,
    pub outcome: Outcome,
    /// A clause.
    pub reason: String,
    #[serde(skip)]
    pub(super) plan: Option<Plan>,
}

/// All that the log says of an op's tiling.
pub(super) struct Evidence<'a> {
    pub(super) subject: &'a Subject<'a>,
    /// The executor's own plan, or else what the op's line prints. `None` if that is of part of the op.
    pub(super) logged: Option<&'a KernelParams>,
    pub(super) recovered: Option<&'a Recovered>,
}

impl Evidence<'_> {
    /// What the user states or a fork prints comes first, and then each of upstream's planners.
    pub(super) fn checks(&self, stated: &Settings) -> Vec<Check> {
        let (printed, is_conv) = (&self.subject.shape.kernel, self.subject.kind == OpKind::Conv2d);
        let mut given = Settings::from_logged(printed);
        // A product's path and thread count are settings of the backend, not choices of its planner.
        let planner_input = if is_conv { Settings::default() } else { given.clone() };
        let planners = if is_conv { Planner::ALL } else { &Planner::ALL[..1] };
        let of_planner = |planner: &Planner| {
            let name = if is_conv { planner.to_string() } else { "upstream".to_owned() };
            self.check(name, std::slice::from_ref(planner), &planner_input)
        };
        let mut checks: Vec<Check> = planners.iter().map(of_planner).collect();
        let is_stated = self.concerns(stated, &checks);
        if is_stated || (is_conv && !given.is_empty()) {
            let name = if is_stated { "stated" } else { "printed" };
            checks.insert(0, self.check(name.to_owned(), planners, given.merge(stated)));
        }
        checks
    }

    /// One `--set` serves a whole log, and each op takes the keys that it has.
    fn concerns(&self, stated: &Settings, checks: &[Check]) -> bool {
        let text = stated.to_string();
        let mut keys = checks.iter().flat_map(|check| &check.plan).flat_map(|plan| &plan.params);
        let path = text.split(',').find_map(|item| item.strip_prefix("path="));
        keys.any(|(key, _)| stated.get(key).is_some())
            || path.is_some_and(|path| self.subject.kind.paths().contains(&path))
    }

    /// One planner and one stride and padding that agree with the log are enough.
    fn check(&self, name: String, planners: &[Planner], settings: &Settings) -> Check {
        let mut variants = vec![settings.clone()];
        // A fork prints `hmx-win` for the folded form too.
        if self.subject.shape.kernel.path() == Some("hmx-win") && !settings.is_empty() {
            variants.insert(0, settings.clone().set_path("folded").clone());
        }
        let mut best = (Outcome::Unchecked, "no stride and padding give this output size".to_owned(), None);
        let tries =
            planners.iter().flat_map(|planner| self.subject.candidates.iter().map(move |c| (*planner, *c)));
        for ((planner, conv), settings) in tries.flat_map(|pair| variants.iter().map(move |v| (pair, v))) {
            match self.subject.plan(conv, planner, settings.clone()) {
                Some(Ok(plan)) => {
                    let (outcome, reason) = self.judge(&plan);
                    if best.2.is_none() || outcome < best.0 {
                        best = (outcome, reason, Some(plan));
                    }
                    if outcome != Outcome::Refuted {
                        break;
                    }
                }
                Some(Err(error)) if best.2.is_none() => best.1 = format!("it gives no plan: {error}"),
                Some(Err(_)) => {}
                None => "the log names no chip: add --chip".clone_into(&mut best.1),
            }
        }
        Check { name, outcome: best.0, reason: best.1, plan: best.2 }
    }

    fn judge(&self, plan: &Plan) -> (Outcome, String) {
        let logged = self.logged.filter(|logged| logged.vtcm_bytes().is_some());
        let of_events = self.recovered.and_then(|recovered| against_events(plan, recovered));
        if let Some(difference) = of_events.or_else(|| against_logged(plan, logged?)) {
            return (Outcome::Refuted, difference);
        }
        match (logged, self.recovered) {
            (Some(_), Some(_)) => (Outcome::Confirmed, "its VTCM size and the events agree".to_owned()),
            (Some(_), None) => (Outcome::Confirmed, "its VTCM size is the logged one".to_owned()),
            (None, Some(_)) => (Outcome::Confirmed, "the events agree".to_owned()),
            (None, None) => (Outcome::Unchecked, "the log has no VTCM size or events to check".to_owned()),
        }
    }
}

impl Recovered {
    /// The first difference from any plan of this op, as a clause.
    pub fn refutation(&self, plan: &Plan) -> Option<String> {
        // Paths and sizes were worked out for certain strides and paddings. Counts hold for any.
        let has_same_conv = plan.conv.is_none_or(|conv| self.candidates.contains(&conv));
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

fn against_logged(plan: &Plan, logged: &KernelParams) -> Option<String> {
    let settings = Settings::from_logged(logged);
    let of_params = plan.params.iter().find_map(|&(name, predicted)| {
        let seen = settings.get(name).filter(|seen| *seen != predicted)?;
        Some(format!("it predicts {name}={predicted}; the log has {seen}"))
    });
    of_params.or_else(|| {
        let seen = logged.vtcm_bytes().filter(|seen| *seen != plan.vtcm_bytes)?;
        Some(format!("it predicts {} bytes of VTCM; the log has {}", count(plan.vtcm_bytes), count(seen)))
    })
}
