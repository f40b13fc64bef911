//! CONV_2D_DW on HVX. A *task* is `oc` output rows: of one channel for WHCN, and of all for CWHN.

mod kernel;
mod planner;

use hexprof_executor::{DdrTensor, Machine};

use crate::kernel::{OpKernels, USUAL_MAX_NMSE};
use crate::{Knob, OpSpec, Plan, PlanError, PlanOptions, RunError, conv};
use planner::ImageRows;

const WHCN: &str = "whcn";
const WHCN_FAST: &str = "whcn-fast";
const CHANNELS_FIRST: &str = "cwhn";

pub(crate) struct Depthwise;

impl OpKernels for Depthwise {
    fn paths(&self) -> &'static [&'static str] {
        &[WHCN, WHCN_FAST, CHANNELS_FIRST]
    }

    fn plan(&self, op: &OpSpec, options: &PlanOptions) -> Result<Plan, PlanError> {
        let rows = ImageRows::of(op)?;
        match options.settings.path_among(self.paths()) {
            Some(path) if path != rows.path() => Err(PlanError::Setting(format!(
                "path={path} cannot be chosen: this op's shape and layout give it the path {}",
                rows.path()
            ))),
            _ => rows.plan(op, options),
        }
    }

    fn knobs(&self, op: &OpSpec, _: &Plan, options: &PlanOptions) -> Vec<Knob> {
        vec![Knob::new("oc", "output rows per task", 1..=op.output().dims()[1]), Knob::threads(options)]
    }

    fn run(&self, op: &OpSpec, plan: &Plan, machine: &mut Machine) -> Result<(), RunError> {
        let [oc, nth] = ["oc", "nth"].map(|name| plan.param(name).unwrap_or(1));
        Ok(kernel::run(&ImageRows::of(op)?, &op.inputs[0], oc, nth, machine)?)
    }

    fn reference(&self, op: &OpSpec, inputs: &[DdrTensor]) -> Vec<f32> {
        conv::Conv2d.reference(op, inputs)
    }

    fn threshold(&self, _: &OpSpec) -> f64 {
        USUAL_MAX_NMSE
    }
}
