//! What a search works on: the distinct ops of a workload, or the hottest of a log.

use hexprof_kernels_under_test::{
    ConvParams, OpKind, OpSpec, Plan, PlanError, PlanOptions, Settings, StatedConv, Workload,
};
use hexprof_model::Warning;

use super::logged::{LoggedOp, LoggedOps};

/// Ops to tune. Each op's own settings give its default plan.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Subjects {
    pub workload: Workload,
    /// For each op that came from a log, its count and its total time there.
    pub(super) logged: Vec<(u64, f64)>,
}

impl Subjects {
    pub fn of_workload(workload: Workload) -> Self {
        Self { workload, logged: Vec::new() }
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
        let (mut chosen, mut logged, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for op in ops.hottest_first().into_iter().filter(|op| OpKind::of(&op.shape().op).is_some()) {
            if chosen.len() == most {
                break;
            }
            match subject(op, stated, options, &mut warnings) {
                Ok(subject) => {
                    chosen.push(subject);
                    logged.push((op.count, op.total.0 as f64));
                }
                Err(cause) => {
                    warn(&mut warnings, "ops-left-out", &format!("{} is left out: {cause}.", op.title()));
                }
            }
        }
        let mut workload = Workload::of_ops(name, chosen);
        workload.warnings = warnings;
        Self { workload, logged }
    }
}

/// One warning stands for every case of its kind.
pub(super) fn warn(warnings: &mut Vec<Warning>, code: &'static str, message: &str) {
    const MOST_TOLD: u64 = 3;
    let Some(warning) = warnings.iter_mut().find(|warning| warning.code == code) else {
        return warnings.push(Warning::new(code, message));
    };
    warning.count += 1;
    if warning.count <= MOST_TOLD {
        warning.message = format!("{} {message}", warning.message);
    } else if warning.count == MOST_TOLD + 1 {
        warning.message.push_str(" There are more like these.");
    }
}

fn subject(
    op: &LoggedOp,
    stated: StatedConv,
    options: &PlanOptions,
    warnings: &mut Vec<Warning>,
) -> Result<(OpSpec, Settings), String> {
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
    if let Some(printed) = op.shape().kernel.vtcm_bytes().filter(|printed| *printed != plan.vtcm_bytes) {
        let message = format!(
            "{} took {printed} bytes of VTCM in the log, and its default plan here takes {}: the device ran \
             another tiling.",
            op.title(),
            plan.vtcm_bytes
        );
        warn(warnings, "other-default", &message);
    } else if let Some(difference) = op.events.refutation(&plan) {
        let message = format!(
            "{} ran in another tiling than its default plan here ({difference}), so the gain is not over the \
             device's tiling. `hexprof tiling` shows what ran.",
            op.title()
        );
        warn(warnings, "other-default", &message);
    }
    Ok((spec, plan.settings()))
}

fn plan_with(op: &OpSpec, own: &Settings, options: &PlanOptions) -> Result<Plan, PlanError> {
    let mut options = options.clone();
    options.settings = own.clone().merge(&options.settings).clone();
    op.plan(&options)
}
