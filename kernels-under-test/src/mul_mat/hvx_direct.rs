//! The HVX kernel for float weights that are batched or permuted. It uses neither DMA nor VTCM: each thread
//! reads both rows of each dot product from DDR, in one long event.

use std::ops::Range;

use hexprof_executor::{Cost, Ddr, Fault, Machine, Memory};
use hexprof_model::EventKind;

use super::SIDE;
use super::formats::Format;
use super::hvx::{REDUCTION_STEPS, float_dot};
use super::hvx_plan::rows_per_pass;
use super::problem::{Problem, RowPlace};
use crate::split::{length, share};

pub(super) fn run(problem: &Problem, nth: u64, machine: &mut Machine) -> Result<(), Fault> {
    let matrix = &problem.matrices[0];
    let all_columns = 0..matrix.n;
    let all_rows = 0..problem.m * problem.batch_count();
    // What a thread reads again is taken to be in the cache, so each operand crosses the bus once a pass.
    let weight_bytes = all_rows.end / rows_per_pass(problem) * matrix.n * problem.format.bytes(problem.k);
    let activation_bytes = all_rows.end * problem.activation_format.bytes(problem.k);
    let by_columns = all_columns.end > all_rows.end;
    let shared = if by_columns { &all_columns } else { &all_rows };
    machine.parallel(nth, |thread| {
        let own = share(shared, thread.index(), nth);
        if own.is_empty() {
            return Ok(());
        }
        let up_to =
            |bytes: u64, place: u64| (u128::from(bytes) * u128::from(place) / u128::from(shared.end)) as u64;
        let part = |bytes: u64| up_to(bytes, own.end) - up_to(bytes, own.start);
        let columns = if by_columns { &own } else { &all_columns };
        let rows = if by_columns { &all_rows } else { &own };
        let dots = length(rows) * length(columns);
        let [store, add] = problem.store_costs(matrix, dots);
        let costs = [
            Cost::Mac(dots * (problem.k.div_ceil(SIDE) + REDUCTION_STEPS)),
            Cost::Load { operand: matrix.operand, bytes: part(weight_bytes) },
            Cost::Load { operand: problem.activations.operand, bytes: part(activation_bytes) },
            store,
            add,
        ];
        thread.hvx(EventKind::HVX_COMP, columns.start, &costs, |memory| {
            rows.clone().try_for_each(|row| multiply_row(problem, memory, problem.row_at(row), columns))
        })
    })
}

fn multiply_row(
    problem: &Problem,
    memory: &mut Memory,
    place: RowPlace,
    columns: &Range<u64>,
) -> Result<(), Fault> {
    let RowPlace { row, batch } = place;
    let Problem { k, format, activation_format, .. } = *problem;
    let matrix = &problem.matrices[0];
    let activations = load_row(memory, activation_format, k, |at| problem.activations.at(at, row, batch))?;
    let mut sums = Vec::new();
    for column in columns.clone() {
        let weights = load_row(memory, format, k, |at| problem.weight_at(matrix, at, column, batch))?;
        sums.push(float_dot(format, &weights, activation_format, &activations));
    }
    problem.store(memory, matrix, columns.start, place, &mut sums)
}

fn load_row(
    memory: &mut Memory,
    format: Format,
    k: u64,
    address: impl Fn(u64) -> Ddr,
) -> Result<Vec<u8>, Fault> {
    let mut bytes = vec![0u8; format.bytes(k) as usize];
    for (at, element) in (0..).zip(bytes.chunks_mut(format.bytes(1) as usize)) {
        memory.load(address(at), element)?;
    }
    Ok(bytes)
}
