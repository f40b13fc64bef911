//! CONV_2D on HMX.

use crate::kernel::Family;
use crate::op::no_kernel;
use crate::{Knob, OpSpec, Plan, PlanError, PlanOptions};

pub(crate) struct Conv2d;

impl Family for Conv2d {
    fn paths(&self) -> &'static [&'static str] {
        &[]
    }

    fn plan(&self, op: &OpSpec, _: &PlanOptions) -> Result<Plan, PlanError> {
        Err(no_kernel(&op.op))
    }

    fn knobs(&self, _: &OpSpec, _: &Plan, _: &PlanOptions) -> Vec<Knob> {
        Vec::new()
    }
}
