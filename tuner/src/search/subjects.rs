//! What a search works on: the distinct ops of a workload, or the hottest of a log.

use hexprof_analyzer::tiling::{Outcome, require_known_path};
use hexprof_kernels_under_test::{
    ConvParams, OpKind, OpSpec, Plan, PlanError, PlanOptions, Settings, StatedConv, Workload,
};
use hexprof_model::Warning;
use hexprof_model::chip::Chip;

use super::logged::{LoggedOps, OpInLog};

/// Ops to tune. Each op's own settings give its default plan.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Subjects {
    /// The ops, each with the settings of its default plan.
    pub workload: Workload,
    /// For each op that came from a log.
    pub(super) logged: Vec<LoggedTime>,
    /// The chip that ran the log, if the search has less of it.
    pub(super) device: Option<Chip>,
}

/// What a log says of an op.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct LoggedTime {
    pub(super) count: u64,
    pub(super) total_usec: f64,
    /// As much of its tiling as the log gives.
    pub(super) settings: Settings,
}

impl Subjects {
    /// The ops of a workload, which have no measured times.
    pub fn of_workload(workload: Workload) -> Self {
        Self { workload, logged: Vec::new(), device: None }
    }

    /// Names the whole chip that ran the log. The executor is held against the log's times on that chip, so
    /// that a smaller budget for the search does not count as an error.
    #[must_use]
    pub fn measured_on(self, device: Chip) -> Self {
        Self { device: Some(device), ..self }
    }

    /// The `most` costliest ops that a kernel runs. The workload's warnings say which were passed over, and
    /// what was assumed; it has no ops if none can be tuned.
    pub fn of_log(
        name: &str,
        ops: &LoggedOps,
        stated: StatedConv,
        options: &PlanOptions,
        most: usize,
    ) -> Self {
        let mut chosen = Vec::new();
        let mut logged = Vec::new();
        let mut warnings = Vec::new();
        for op in ops.hottest_first().into_iter().filter(|op| OpKind::of(&op.shape().op).is_some()) {
            if chosen.len() == most {
                break;
            }
            match subject(op, stated, options, &mut warnings) {
                Ok(Subject { spec, settings }) => {
                    chosen.push((spec, settings));
                    logged.push(LoggedTime {
                        count: op.count,
                        total_usec: op.total.0 as f64,
                        settings: op.settings(),
                    });
                }
                Err(cause) => {
                    warn(&mut warnings, "ops-left-out", &format!("{} is left out: {cause}.", op.title()));
                }
            }
        }
        let mut workload = Workload::of_ops(name, chosen);
        workload.warnings = warnings;
        Self { workload, logged, device: None }
    }
}

/// One warning stands for every case of its kind.
pub(super) fn warn(warnings: &mut Vec<Warning>, code: &'static str, message: &str) {
    const MAX_TOLD: u64 = 3;
    let Some(warning) = warnings.iter_mut().find(|warning| warning.code == code) else {
        return warnings.push(Warning::new(code, message));
    };
    warning.count += 1;
    if warning.count <= MAX_TOLD {
        warning.message = format!("{} {message}", warning.message);
    } else if warning.count == MAX_TOLD + 1 {
        warning.message.push_str(" There are more like these.");
    }
}

/// An op, with the settings of its default plan.
struct Subject {
    spec: OpSpec,
    settings: Settings,
}

fn subject(
    op: &OpInLog,
    stated: StatedConv,
    options: &PlanOptions,
    warnings: &mut Vec<Warning>,
) -> Result<Subject, String> {
    require_known_path(op.shape())?;
    let is_convolution = OpKind::of(&op.shape().op).is_some_and(OpKind::is_convolution);
    let candidates = if is_convolution { op.conv_candidates(stated)? } else { vec![ConvParams::default()] };
    let mut attempts = candidates.iter().map(|conv| {
        let spec = OpSpec::from_node(&op.node, *conv)?;
        // The log's own tiling may not fit a smaller budget.
        let plan = plan_with(&spec, &op.settings(), options).or_else(|_| spec.plan(options))?;
        Ok::<_, PlanError>((spec, plan))
    });
    let first = attempts.next().ok_or("it has no params")?;
    let (spec, plan) = first.or_else(|error| attempts.flatten().next().ok_or(error.to_string()))?;
    if let Some(message) = op.assumption(spec.conv, &candidates) {
        warn(warnings, "conv-params-assumed", &message);
    }
    let judgement = op.events.judge(&plan, op.shape(), op.plan.as_ref());
    if judgement.outcome == Outcome::Refuted {
        let message = format!(
            "{} ran in another tiling than its default plan here ({}), so the gain is not over the device's \
             tiling. `hexprof tiling` shows what ran.",
            op.title(),
            judgement.reason,
        );
        warn(warnings, "other-default", &message);
    }
    Ok(Subject { spec, settings: plan.settings() })
}

fn plan_with(op: &OpSpec, own: &Settings, options: &PlanOptions) -> Result<Plan, PlanError> {
    let mut options = options.clone();
    options.settings = own.clone().merge(&options.settings).clone();
    op.plan(&options)
}
