//! Copies from DDR to DDR, without VTCM.

use std::ops::Range;

use hexprof_executor::{Cost, Dma, Fault, Machine};

use super::ELEMENTS;
use super::problem::Problem;
use crate::Plan;
use crate::split::{length, share};

/// One element of the scalar loop costs as much as copying this many vectors. It is set from one published copy
/// on a v79, which took 23 cycles an element, on what is assumed to be six threads.
pub(super) const SCALAR_STEPS: u64 = 46;

/// It traces nothing.
pub(super) fn run_scalar(problem: &Problem, plan: &Plan, machine: &mut Machine) -> Result<(), Fault> {
    let nth = plan.param("nth").unwrap_or(1);
    let Problem { from, to } = problem;
    machine.parallel(nth, |thread| {
        let own = share(&(0..problem.elements()), thread.index(), nth);
        let bytes = length(&own) * from.element.bytes();
        let costs = [
            Cost::Copy(SCALAR_STEPS * length(&own)),
            Cost::Load { operand: from.operand, bytes },
            Cost::Store { operand: to.operand, bytes },
        ];
        thread.hvx(None, 0, &costs, |memory| {
            let mut value = vec![0_u8; from.element.bytes() as usize];
            own.into_iter().try_for_each(|element| {
                memory.load(from.nth(element), &mut value)?;
                memory.store(&value, to.nth(element))
            })
        })
    })
}

pub(super) fn run(problem: &Problem, plan: &Plan, machine: &mut Machine) -> Result<(), Fault> {
    let [depth, nth] = ["d", "nth"].map(|name| plan.param(name).unwrap_or(1));
    let Problem { from, to } = problem;
    let [row, plane_rows, ..] = from.dims;
    let size = from.element.bytes();
    let run = |first: u64, elements: u64| Dma::new(from.nth(first), to.nth(first), elements * size);
    machine.parallel(nth, |thread| {
        let index = thread.index();
        let own = |units: u64| share(&(0..units), index, nth);
        let mut push = |dma| {
            if thread.dma_pending() == depth {
                thread.dma_pop();
            }
            thread.dma_push(dma)
        };
        if plan.path == ELEMENTS {
            own(problem.elements()).try_for_each(|element| push(run(element, 1)))?;
        } else if problem.is_contiguous() {
            let own = own(problem.elements());
            if !own.is_empty() {
                push(run(own.start, length(&own)))?;
            }
        } else {
            for rows in within_planes(own(problem.elements() / row), plane_rows, plane_rows) {
                push(run(rows.start * row, row).rows(length(&rows), from.strides[1], to.strides[1]))?;
            }
        }
        thread.dma_flush();
        Ok(())
    })
}

/// Cuts rows into runs of at most `most` that stay within a plane, since a descriptor has one stride.
pub(super) fn within_planes(
    mut rows: Range<u64>,
    plane_rows: u64,
    most: u64,
) -> impl Iterator<Item = Range<u64>> + Clone {
    std::iter::from_fn(move || {
        let end = rows.end.min(rows.start + most).min((rows.start + 1).next_multiple_of(plane_rows));
        (rows.start < end).then(|| std::mem::replace(&mut rows.start, end)..end)
    })
}
