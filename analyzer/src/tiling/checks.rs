//! Runs each planner that could have cut an op, and compares its plan with the log.

use hexprof_kernels_under_test::{OpKind, Plan, Planner, Settings};
use hexprof_model::KernelParams;
use serde::Serialize;

use super::subject::Subject;
use super::{Judgement, Outcome, Recovered, require_known_path};

/// Who chose the tiling that a [`Check`] compares with the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Chooser {
    /// The user, with `--set`.
    User,
    /// A fork, which prints its parameters on the op's line.
    Log,
    /// One revision of upstream's planner, where they differ for this op.
    Revision(Planner),
    /// Upstream's planner.
    Upstream,
}

/// One plan compared with the log.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// `cost` or `first-fit`; `upstream` where they are one; `stated` or `printed` for given parameters.
    pub name: String,
    /// What `name` stands for.
    #[serde(skip)]
    pub chooser: Chooser,
    /// Whether the log agrees with the plan.
    pub outcome: Outcome,
    /// A clause.
    pub reason: String,
    #[serde(skip)]
    pub(super) plan: Option<Plan>,
}

impl Check {
    /// One that has no plan yet.
    pub(super) fn unchecked(chooser: Chooser, reason: impl Into<String>) -> Self {
        let name = match chooser {
            Chooser::User => "stated".to_owned(),
            Chooser::Log => "printed".to_owned(),
            Chooser::Revision(planner) => planner.to_string(),
            Chooser::Upstream => "upstream".to_owned(),
        };
        Self { name, chooser, outcome: Outcome::Unchecked, reason: reason.into(), plan: None }
    }
}

/// All that the log says of an op's tiling.
pub(super) struct Checker<'a> {
    pub(super) subject: &'a Subject<'a>,
    /// The executor's own plan, or else what the op's line prints. `None` if that is of part of the op.
    pub(super) logged: Option<&'a KernelParams>,
    pub(super) recovered: Option<&'a Recovered>,
}

impl Checker<'_> {
    /// What the user states or a fork prints comes first, and then each of upstream's planners.
    pub(super) fn checks(&self, stated: &Settings) -> Vec<Check> {
        if let Err(reason) = require_known_path(self.subject.shape) {
            return vec![Check::unchecked(Chooser::Upstream, reason)];
        }
        let is_conv = self.subject.kind == OpKind::Conv2d;
        let mut given = Settings::from_logged(&self.subject.shape.kernel);
        // A product's path and thread count are settings of the backend, not choices of its planner.
        let planner_input = if is_conv { Settings::default() } else { given.clone() };
        let has_revisions = self.subject.kind.has_planner_revisions();
        let planners = if has_revisions { Planner::ALL } else { &Planner::ALL[..1] };
        let of_planner = |planner: &Planner| {
            let chooser = if has_revisions { Chooser::Revision(*planner) } else { Chooser::Upstream };
            self.check(chooser, std::slice::from_ref(planner), &planner_input)
        };
        let mut checks: Vec<Check> = planners.iter().map(of_planner).collect();
        if self.concerns(stated, &checks) {
            checks.insert(0, self.check(Chooser::User, planners, given.merge(stated)));
        } else if is_conv && !given.is_empty() {
            checks.insert(0, self.check(Chooser::Log, planners, given.merge(stated)));
        }
        checks
    }

    /// One `--set` serves a whole log, and each op takes the keys that it has.
    fn concerns(&self, stated: &Settings, checks: &[Check]) -> bool {
        let mut keys = checks.iter().flat_map(|check| &check.plan).flat_map(|plan| &plan.params);
        // Where no planner's own tiling fits, a stated one still may.
        let has_no_plan = checks.iter().all(|check| check.plan.is_none());
        keys.any(|(key, _)| stated.get(key).is_some())
            || stated.path().is_some_and(|path| self.subject.kind.paths().contains(&path))
            || (has_no_plan && !stated.is_empty())
    }

    /// One planner and one stride and padding that agree with the log are enough.
    fn check(&self, chooser: Chooser, planners: &[Planner], settings: &Settings) -> Check {
        let mut variants = vec![settings.clone()];
        // A fork prints `hmx-win` for the folded form too.
        if self.subject.shape.kernel.path() == Some("hmx-win") && !settings.is_empty() {
            variants.insert(0, settings.clone().set_path("folded").clone());
        }
        let mut best = Check::unchecked(chooser, "no stride and padding give this output size");
        let tries =
            planners.iter().flat_map(|planner| self.subject.candidates.iter().map(move |c| (*planner, *c)));
        for ((planner, conv), settings) in tries.flat_map(|pair| variants.iter().map(move |v| (pair, v))) {
            match self.subject.plan(conv, planner, settings.clone()) {
                Some(Ok(plan)) => {
                    let Judgement { outcome, reason, .. } =
                        Judgement::of(&plan, self.subject.shape, self.logged, self.recovered.as_slice());
                    if best.plan.is_none() || outcome < best.outcome {
                        best = Check { outcome, reason, plan: Some(plan), ..best };
                    }
                    if outcome != Outcome::Refuted {
                        break;
                    }
                }
                Some(Err(error)) if best.plan.is_none() => best.reason = format!("it gives no plan: {error}"),
                Some(Err(_)) => {}
                None => "the log names no chip: add --chip".clone_into(&mut best.reason),
            }
        }
        best
    }
}
