//! CONV_2D_DW on HVX.

use crate::kernel::Family;
use crate::op::no_kernel;
use crate::{Knob, OpSpec, Plan, PlanError, PlanOptions};

pub(crate) struct Depthwise;

impl Family for Depthwise {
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
