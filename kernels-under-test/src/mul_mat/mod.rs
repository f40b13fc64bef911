//! MUL_MAT and its fusions, on HMX and on HVX.

mod formats;
mod hmx;
mod hmx_bounds;
mod hmx_grouped;
mod hmx_plan;
mod hvx;
mod hvx_direct;
mod hvx_plan;
mod problem;
mod reference;

use hexprof_executor::{DdrTensor, Machine};

use self::problem::Problem;
use crate::kernel::{OpKernels, PRODUCT_MAX_NMSE};
use crate::pruner::{Bounds, ByTotals, Tilings};
use crate::{Knob, OpSpec, Plan, PlanError, PlanOptions, RunError};

pub(crate) const HMX: &str = "hmx-tiled";
pub(crate) const HVX: &str = "hvx-tiled";
/// The side of a tile, and the elements of a quantised block.
const SIDE: u64 = 32;

pub(crate) struct MulMat;

impl OpKernels for MulMat {
    fn paths(&self) -> &'static [&'static str] {
        &[HMX, HVX]
    }

    fn plan(&self, op: &OpSpec, options: &PlanOptions) -> Result<Plan, PlanError> {
        let problem = Problem::of(op)?;
        // Later builds say `flat` for weights that are not repacked, which here is a matter of their type.
        match options.settings.path_among(&[HMX, HVX, "hmx-flat", "hvx-flat"]) {
            Some(HMX | "hmx-flat") => hmx_plan::plan(op, &problem, options),
            None if hmx_plan::is_preferred(&problem, options) => hmx_plan::plan(op, &problem, options),
            _ => hvx_plan::plan(op, &problem, options),
        }
    }

    fn knobs(&self, op: &OpSpec, plan: &Plan, options: &PlanOptions) -> Vec<Knob> {
        match Problem::of(op) {
            Ok(problem) if plan.path == HMX => hmx_plan::knobs(&problem, plan, options),
            Ok(problem) => hvx_plan::knobs(&problem, plan, options),
            Err(_) => Vec::new(),
        }
    }

    fn bounds<'a>(&self, tilings: &Tilings<'a>) -> Result<Box<dyn Bounds + 'a>, RunError> {
        let problem = Problem::of(tilings.op)?;
        Ok(match tilings.path {
            HMX if !hmx_grouped::applies(&problem) => {
                Box::new(hmx_bounds::HmxBounds { problem, tilings: tilings.clone() })
            }
            _ => Box::new(ByTotals(tilings.clone())),
        })
    }

    fn run(&self, op: &OpSpec, plan: &Plan, machine: &mut Machine) -> Result<(), RunError> {
        let problem = Problem::of(op)?;
        machine.trace_init();
        for matrix in problem.matrices.iter().filter(|_| problem.format.is_quantised()) {
            machine.repack(matrix.operand, formats::repack);
        }
        let kernel = match plan.path {
            HMX if hmx_grouped::is_grouped(plan) => hmx_grouped::run,
            HMX => hmx::run,
            _ => hvx::run,
        };
        Ok(kernel(&problem, plan, machine)?)
    }

    fn reference(&self, op: &OpSpec, inputs: &[DdrTensor]) -> Vec<f32> {
        reference::multiply(op, inputs)
    }

    fn threshold(&self, _: &OpSpec) -> f64 {
        PRODUCT_MAX_NMSE
    }
}
