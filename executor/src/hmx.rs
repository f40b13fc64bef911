//! The matrix unit: 32x32 fp16 tiles, one wide accumulator, one rounding.

use bytemuck::{cast_slice, cast_slice_mut};
use half::f16;
use half::slice::HalfFloatSliceExt;

use crate::hazards::Access;
use crate::memory::{Data, check_typed};
use crate::vtcm::Regions;
use crate::{Actor, Buffer, Fault};

/// The size of one HMX tile: 32 by 32 fp16 values.
pub const TILE_BYTES: u64 = 2048;
pub(crate) const RING_SLOTS: u64 = 16;

const SIDE: usize = 32;
const ROW_PAIR: usize = 2 * SIDE;
type Matrix = [[f32; SIDE]; SIDE];
/// 32 rows that may start in the middle of a pair, widened but still interleaved.
type Rows = [f32; SIDE * SIDE + ROW_PAIR];

/// The halfword of a tile that holds an element: rows are interleaved in pairs. Rows from 32 on lie in the
/// tiles that follow, so a run of tiles is one tall matrix of 32 columns.
#[inline]
pub const fn tile_index(row: usize, column: usize) -> usize {
    ROW_PAIR * (row / 2) + 2 * column + row % 2
}

/// What one HMX job can do. The accumulator starts at zero and cannot be loaded.
pub struct Hmx<'m, 'a> {
    data: &'m mut Data<'a>,
    regions: &'m Regions,
    actor: Actor,
    accumulator: Matrix,
    /// The activations and the weights of the present multiply.
    operands: [Rows; 2],
    accesses: Vec<Access>,
    multiplies: u64,
    stores: u64,
}

impl<'m, 'a> Hmx<'m, 'a> {
    pub(crate) fn new(data: &'m mut Data<'a>, regions: &'m Regions, actor: Actor) -> Self {
        let accumulator = [[0.0; _]; _];
        let operands = [[0.0; _]; _];
        Self { data, regions, actor, accumulator, operands, accesses: Vec::new(), multiplies: 0, stores: 0 }
    }

    /// Adds `activations(first_row + r, k) * weights(k, c)`, summed over k, to the accumulator's `(r, c)`.
    /// `activations` starts a run of tiles and `weights` is one tile; see [`tile_index`].
    pub fn multiply(&mut self, activations: Buffer, first_row: u64, weights: Buffer) -> Result<(), Fault> {
        let odd = first_row % 2;
        let pair_bytes = 2 * ROW_PAIR as u64;
        let rows = activations.slice(first_row / 2 * pair_bytes, TILE_BYTES + odd * pair_bytes);
        for (operand, pairs) in [rows, weights.slice(0, TILE_BYTES)].into_iter().enumerate() {
            self.touch(pairs, false)?;
            let halves: &[f16] = cast_slice(self.data.vtcm(pairs));
            halves.convert_to_f32_slice(&mut self.operands[operand][..halves.len()]);
        }
        accumulate(&mut self.accumulator, &self.operands, odd == 1);
        self.multiplies += 1;
        Ok(())
    }

    /// Scales the accumulator, rounds it to fp16 into one tile, and clears it.
    pub fn store(&mut self, tile: Buffer, scale: f32) -> Result<(), Fault> {
        let tile = tile.slice(0, TILE_BYTES);
        self.touch(tile, true)?;
        let mut scaled = [0.0; SIDE * SIDE];
        for (row, sums) in std::mem::take(&mut self.accumulator).iter().enumerate() {
            for (column, sum) in sums.iter().enumerate() {
                scaled[tile_index(row, column)] = sum * scale;
            }
        }
        cast_slice_mut::<u8, f16>(self.data.vtcm_mut(tile)).convert_from_f32_slice(&scaled);
        self.stores += 1;
        Ok(())
    }

    /// The arguments are what the job declared, and is timed for.
    pub(crate) fn finish(self, multiplies: u64, stores: u64) -> Result<(), Fault> {
        if self.multiplies != multiplies || self.stores != stores {
            return Err(Fault::Miscounted {
                actor: self.actor,
                declared: (multiplies, stores),
                performed: (self.multiplies, self.stores),
            });
        }
        self.data.hazards.get_mut().push_job(self.accesses, self.regions)
    }

    fn touch(&mut self, buffer: Buffer, writes: bool) -> Result<(), Fault> {
        check_typed::<f16>(self.regions, self.actor, buffer)?;
        self.accesses.push(Access::new(self.actor, buffer, writes));
        Ok(())
    }
}

/// A row of sums stays in the host's vector registers for all of k.
fn accumulate(accumulator: &mut Matrix, [activations, interleaved]: &[Rows; 2], starts_odd: bool) {
    let mut weights: Matrix = [[0.0; SIDE]; SIDE];
    for ([even, odd], pair) in weights.as_chunks_mut().0.iter_mut().zip(interleaved.as_chunks::<ROW_PAIR>().0)
    {
        for column in 0..SIDE {
            even[column] = pair[2 * column];
            odd[column] = pair[2 * column + 1];
        }
    }
    for (row, stored) in (usize::from(starts_odd)..).zip(accumulator) {
        let activations = &activations[tile_index(row, 0)..][..ROW_PAIR - 1];
        let mut sums = *stored;
        for (k, weights) in weights.iter().enumerate() {
            for column in 0..SIDE {
                sums[column] += activations[2 * k] * weights[column];
            }
        }
        *stored = sums;
    }
}
