//! CONT, CPY and DUP: element i in logical order goes to element i.

mod august;
mod direct;
mod planner;
mod problem;
mod staged;

use half::f16;
use hexprof_executor::{DdrTensor, Machine};

use self::problem::Problem;
use crate::kernel::{OpKernels, USUAL_MAX_NMSE};
use crate::{Knob, OpSpec, Plan, PlanError, PlanOptions, Planner, RunError, data};

/// Dense rows, by DMA from DDR to DDR.
const DMA: &str = "dma";
/// Short rows, packed together in VTCM, and converted if need be.
const GATHER: &str = "gather";
/// Dense rows, through VTCM into another type.
const CONVERT: &str = "convert";
/// A transpose of tiles in VTCM.
const TILED: &str = "tiled";
/// A DMA descriptor for each element.
const ELEMENTS: &str = "elements";
/// A loop over the elements, as builds up to August 2026 transpose.
const SCALAR: &str = "scalar";
/// Dense rows in vectors from DDR to DDR, as builds up to August 2026 copy and convert.
const VECTOR: &str = "vector";
/// In the order that the planner tries them.
const PATHS: &[&str] = &[GATHER, TILED, DMA, CONVERT, ELEMENTS, SCALAR, VECTOR];

/// The largest NMSE that `test-backend-ops` accepts for a CPY into another type.
const CONVERTING_MAX_NMSE: f64 = 1e-6;

pub(crate) struct Copy;

impl OpKernels for Copy {
    fn paths(&self) -> &'static [&'static str] {
        PATHS
    }

    fn plan(&self, op: &OpSpec, options: &PlanOptions) -> Result<Plan, PlanError> {
        planner::plan(op, &Problem::of(op)?, options)
    }

    fn knobs(&self, op: &OpSpec, plan: &Plan, options: &PlanOptions) -> Vec<Knob> {
        let knobs = |problem: Problem| planner::knobs(&problem.on_path(plan.path), plan.path, options);
        Problem::of(op).map(knobs).unwrap_or_default()
    }

    fn run(&self, op: &OpSpec, plan: &Plan, machine: &mut Machine) -> Result<(), RunError> {
        if plan.planner == Planner::August && matches!(plan.path, SCALAR | VECTOR) {
            return Ok(august::run(op, &Problem::of(op)?, plan, machine)?);
        }
        let kernel = match plan.path {
            DMA | ELEMENTS => direct::run,
            SCALAR => direct::run_scalar,
            _ => staged::run,
        };
        Ok(kernel(&Problem::of(op)?.on_path(plan.path), plan, machine)?)
    }

    fn reference(&self, op: &OpSpec, inputs: &[DdrTensor]) -> Vec<f32> {
        let narrow: fn(f32) -> f32 = match op.output().tensor.ty.name() {
            "f16" => |value| f16::from_f32(value).to_f32(),
            "i32" => f32::trunc,
            _ => |value| value,
        };
        data::values(&inputs[0]).into_iter().map(narrow).collect()
    }

    fn threshold(&self, op: &OpSpec) -> f64 {
        match op.op.as_str() {
            "CPY" if op.inputs[0].tensor.ty == op.output().tensor.ty => 0.0,
            "CPY" => CONVERTING_MAX_NMSE,
            _ => USUAL_MAX_NMSE,
        }
    }
}
