//! HMX, the matrix unit: it multiplies tiles in VTCM, sums them in one of two accumulators, and converts the sums.
//!
//! Plain fp16 products are checked by upstream's tests. The other forms follow Qualcomm's description in its fork
//! of QEMU, and nothing has checked them.

mod convert;
mod grid;
mod operation;
mod product;
mod store;
#[cfg(test)]
mod tests;
mod tiles;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::LazyLock;

use bytemuck::cast_slice_mut;
use half::f16;
use hexprof_isa::Instruction;

use self::convert::{Bias, Converted, IntegerSums};
use self::grid::{CHANNELS, POSITIONS};
use self::operation::{ActivationType, Operation};
use self::product::{Activations, Product, Weights};
use self::tiles::{Multiply, SIDE, Sums, TILE_BYTES, Tile};
use crate::memory::{Page, VECTOR_BYTES};
use crate::processor::Core;
use crate::time::Ticks;
use crate::translate::{Operands, Step};
use crate::{Accessor, Fault, Stall};

const BIAS_SETS: usize = 4;
/// How far `mxshl` shifts each integer sum.
const SHIFT_LEFT_BITS: u32 = 16;

/// By the id of a form.
static OPERATIONS: LazyLock<Vec<Option<Operation>>> = LazyLock::new(|| {
    let is_hmx = |form: &&hexprof_isa::Form| form.unit == hexprof_isa::Unit::Hmx;
    hexprof_isa::forms().iter().map(|form| Operation::of(&Some(form).filter(is_hmx)?.syntax)).collect()
});

/// Bank 0 is the accumulator in use, and bank 1 the other.
#[derive(Clone)]
struct Accumulators {
    halves: [Sums; 2],
    integers: [IntegerSums; 2],
    current: usize,
}

impl Accumulators {
    fn halves(&mut self, bank: usize) -> &mut Sums {
        &mut self.halves[(self.current + bank) % 2]
    }

    fn integers(&mut self, bank: usize) -> &mut IntegerSums {
        &mut self.integers[(self.current + bank) % 2]
    }

    fn clear(&mut self, number: ActivationType, bank: usize) {
        match number {
            ActivationType::Half => *self.halves(bank) = Sums::default(),
            ActivationType::Byte => *self.integers(bank) = [[0; _]; _],
        }
    }

    fn swap(&mut self) {
        self.current ^= 1;
    }
}

#[derive(Clone)]
pub(crate) struct Hmx {
    accumulators: Box<Accumulators>,
    biases: Box<[Bias; BIAS_SETS]>,
    /// The latest results, and those before them.
    converted: Box<[Converted; 2]>,
    /// Loaded for the weights in the same packet.
    activations: Option<Activations>,
    busy_until: Ticks,
    multiply: Multiply,
}

impl Default for Hmx {
    fn default() -> Self {
        let accumulators =
            Accumulators { halves: [Sums::default(); 2], integers: [[[0; _]; _]; 2], current: 0 };
        Self {
            accumulators: Box::new(accumulators),
            biases: Box::new([[0; CHANNELS]; BIAS_SETS]),
            converted: Box::new([[[0; CHANNELS]; POSITIONS]; 2]),
            activations: None,
            busy_until: 0,
            multiply: tiles::fastest(),
        }
    }
}

pub(crate) fn bind(instruction: &Instruction) -> Option<Step> {
    OPERATIONS[instruction.form.id]?;
    let exec = |core: &mut Core, operands: &Operands| {
        let Some(operation) = OPERATIONS[operands.i as usize] else { return };
        let result = core.run_hmx(operation, core.r(operands.s), core.r(operands.t));
        result.unwrap_or_else(|fault| core.fail(fault));
    };
    Some(Step { exec, operands: Operands { i: instruction.form.id as u32, ..Operands::of(instruction) } })
}

impl Core {
    fn run_hmx(&mut self, operation: Operation, rs: u32, rt: u32) -> Result<(), Fault> {
        self.thread.uses_hmx = true;
        let accumulators = &mut self.hmx.accumulators;
        match operation {
            Operation::Activations { number, layout, taps } => {
                self.hmx.activations = Some(Activations { number, layout, taps, rs, rt });
            }
            Operation::Weights { kind, taps } => {
                let lacks =
                    || Fault::Unsupported("HMX weights without activations before them in the packet".into());
                let activations = self.hmx.activations.take().ok_or_else(lacks)?;
                self.multiply(&Product::new(activations, Weights { kind, taps, rs, rt })?)?;
            }
            Operation::LoadBias { vectors } => self.load_bias(rs, vectors)?,
            Operation::StoreBias { vectors } => self.store_bias(rs, vectors)?,
            Operation::Clear(number) => (0..2).for_each(|bank| accumulators.clear(number, bank)),
            Operation::Swap => accumulators.swap(),
            Operation::ShiftLeft => {
                accumulators
                    .integers
                    .as_flattened_mut()
                    .as_flattened_mut()
                    .iter_mut()
                    .for_each(|sum| *sum <<= SHIFT_LEFT_BITS);
            }
            Operation::Convert(output) => self.convert_as_told(output, rs)?,
            Operation::StoreConverted(layout) => self.store_converted(layout, rs, rt)?,
            Operation::ConvertAndStore { output, layout, before, retains, saturates } => {
                self.convert(output, 0, convert::Narrowing { saturates, centres: false }, retains);
                self.store_part(output, layout, before, rs, rt)?;
            }
        }
        Ok(())
    }

    fn multiply(&mut self, product: &Product) -> Result<(), Fault> {
        let tile_multiplies = match product.plain_tiles() {
            Some(count) => self.multiply_plainly(product, count).map(|()| count as usize)?,
            None => self.convolve(product)?.div_ceil(SIDE),
        } as u64;
        self.occupy_hmx(tile_multiplies * self.costs.hmx_tile, tile_multiplies);
        Ok(())
    }

    fn multiply_plainly(&mut self, product: &Product, count: u32) -> Result<(), Fault> {
        let activations = product.first_tile();
        let weights = product.weight_address();
        self.reach_with_hmx(activations, count * TILE_BYTES, false)?;
        self.reach_with_hmx(weights, count * TILE_BYTES, false)?;
        let mut left: Tile = [f16::ZERO; _];
        let mut right = left;
        for offset in (0..count).map(|tile| tile * TILE_BYTES) {
            self.memory.read(activations + offset, cast_slice_mut(&mut left))?;
            self.memory.read(weights + offset, cast_slice_mut(&mut right))?;
            (self.hmx.multiply)(self.hmx.accumulators.halves(0), &left, &right);
        }
        Ok(())
    }

    /// Gives the number of weight rows.
    fn convolve(&mut self, product: &Product) -> Result<usize, Fault> {
        let mut tiles = Vec::new();
        for address in product.tile_addresses() {
            tiles.extend(self.read_with_hmx(address, TILE_BYTES)?);
        }
        let weights = self.read_with_hmx(product.weight_address(), product.used_weight_bytes())?;
        Ok(product.add_to(&mut self.hmx.accumulators, &tiles, &weights))
    }

    /// The first vector has each entry's low word, and the second its high word. `Rs` also names the set.
    fn load_bias(&mut self, rs: u32, vectors: u32) -> Result<(), Fault> {
        let bytes = self.read_with_hmx(rs / VECTOR_BYTES * VECTOR_BYTES, vectors * VECTOR_BYTES)?;
        let entries = &mut self.hmx.biases[rs as usize % BIAS_SETS];
        for (index, &word) in bytes.as_chunks().0.iter().enumerate() {
            let shift = (index / CHANNELS) as u32 * u32::BITS;
            let entry = &mut entries[index % CHANNELS];
            *entry = *entry & !(u64::from(u32::MAX) << shift) | u64::from(u32::from_le_bytes(word)) << shift;
        }
        Ok(())
    }

    fn store_bias(&mut self, rs: u32, vectors: u32) -> Result<(), Fault> {
        let entries = self.hmx.biases[rs as usize % BIAS_SETS];
        let words =
            (0..vectors).flat_map(|vector| entries.map(|entry| (entry >> (u32::BITS * vector)) as u32));
        let bytes: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
        self.write_with_hmx(rs / VECTOR_BYTES * VECTOR_BYTES, &bytes)
    }

    fn read_with_hmx(&mut self, address: u32, bytes: u32) -> Result<Vec<u8>, Fault> {
        self.reach_with_hmx(address, bytes, false)?;
        let mut data = vec![0; bytes as usize];
        self.memory.read(address, &mut data)?;
        Ok(data)
    }

    fn write_with_hmx(&mut self, address: u32, data: &[u8]) -> Result<(), Fault> {
        self.reach_with_hmx(address, data.len() as u32, true)?;
        self.memory.write(address, data)
    }

    fn reach_with_hmx(&mut self, address: u32, bytes: u32, writes: bool) -> Result<(), Fault> {
        if let Some(address) = self.memory.first_without(address, bytes, Page::VTCM) {
            return Err(Fault::OutsideVtcm { user: "HMX", address });
        }
        let site = self.site();
        self.recorder.touch_range(address, bytes, site, Accessor::Hmx, writes);
        if let Some(hazards) = &mut self.hazards {
            hazards.access_range(self.thread.slot, site, address, bytes, writes);
        }
        Ok(())
    }

    /// The thread waits until the unit takes the instruction, and goes on while the unit works.
    fn occupy_hmx(&mut self, duration: Ticks, tile_multiplies: u64) {
        let start = self.hmx.busy_until.max(self.thread.clock);
        self.stall(Stall::Hmx, start - self.thread.clock);
        self.hmx.busy_until = start + duration;
        self.pmu.hmx_busy += duration;
        self.pmu.tile_multiplies += tile_multiplies;
        self.recorder.note_hmx(self.thread.number, start..start + duration, tile_multiplies);
    }
}
