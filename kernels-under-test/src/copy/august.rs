//! Copies as ggml of August 2026 makes them: straight from DDR to DDR, without DMA, VTCM or trace events.
//!
//! The threads share the source's dim 1, and each goes through its rows of every plane. A row moves in vectors
//! if it lands in one piece in one of the layouts that the kernel knows. Otherwise it moves element by element.

use hexprof_executor::{Cost, Fault, Machine, VECTOR_BYTES};

use super::direct::SCALAR_STEPS;
use super::problem::Problem;
use super::staged::convert;
use super::{SCALAR, VECTOR};
use crate::error::require;
use crate::split::{length, share};
use crate::{OpSpec, Operand, Plan, PlanError};

/// The path that the kernel takes, or why that build leaves the op to the CPU.
pub(super) fn path(op: &OpSpec, problem: &Problem) -> Result<&'static str, PlanError> {
    let Problem { from, to } = problem;
    require(op.op != "DUP" && from.element.is_float() && to.element.is_float(), || {
        format!(
            "builds of August 2026 run only CONT and CPY of f32 and f16, not {} of {}",
            op.op,
            op.types_text()
        )
    })?;
    let source = &op.inputs[0];
    let target = op.output();
    let is_transposed = |operand: &Operand| operand.strides()[0] > operand.strides()[1];
    let has_dense_rows =
        source.strides()[0] == from.element.bytes() && target.strides()[0] == to.element.bytes();
    if source.dims() == target.dims() && has_dense_rows && !is_transposed(source) && !is_transposed(target) {
        return Ok(VECTOR);
    }
    require(from.element == to.element, || {
        "builds of August 2026 convert only dense rows of one shape on both sides".to_owned()
    })?;
    let [row, rows, planes, _] = source.dims();
    let joins_rows = has_dense_rows && target.dims() == [row * rows, planes, 1, 1];
    Ok(if problem.is_contiguous() || joins_rows { VECTOR } else { SCALAR })
}

/// What the threads share. No more threads than this take part.
pub(super) fn shared_rows(op: &OpSpec) -> u64 {
    op.inputs[0].dims()[1]
}

pub(super) fn run(op: &OpSpec, problem: &Problem, plan: &Plan, machine: &mut Machine) -> Result<(), Fault> {
    let nth = plan.param("nth").unwrap_or(1);
    let Problem { from, to } = problem;
    let row = op.inputs[0].dims()[0];
    let rows = shared_rows(op);
    let planes = problem.elements() / row / rows;
    let widest = from.element.bytes().max(to.element.bytes());
    let steps_a_row =
        if plan.path == VECTOR { (row * widest).div_ceil(VECTOR_BYTES) } else { SCALAR_STEPS * row };
    machine.parallel(nth, |thread| {
        let own = share(&(0..rows), thread.index(), nth);
        let own_rows = length(&own) * planes;
        let costs = [
            Cost::Copy(steps_a_row * own_rows),
            Cost::Load { operand: from.operand, bytes: own_rows * row * from.element.bytes() },
            Cost::Store { operand: to.operand, bytes: own_rows * row * to.element.bytes() },
        ];
        thread.hvx(None, 0, &costs, |memory| {
            let mut read = vec![0_u8; from.element.bytes() as usize];
            let mut written = vec![0_u8; to.element.bytes() as usize];
            let own_in = |plane: u64| (plane * rows + own.start) * row..(plane * rows + own.end) * row;
            (0..planes).flat_map(own_in).try_for_each(|element| {
                memory.load(from.nth(element), &mut read)?;
                convert(from.element, to.element, &read, &mut written);
                memory.store(&written, to.nth(element))
            })
        })
    })
}
