//! HMX, the matrix unit: products of 32x32 fp16 tiles in VTCM, summed in one accumulator.
//!
//! Only the forms whose behaviour is public are run. Any other stops the run by name.

mod tiles;
#[cfg(target_arch = "x86_64")]
mod x86;

use bytemuck::cast_slice_mut;
use half::f16;
use half::slice::HalfFloatSliceExt;
use hexprof_isa::Instruction;

use self::tiles::{Multiply, SIDE, Sums, TILE_BYTES, Tile, cell};
use crate::processor::Core;
use crate::time::Ticks;
use crate::translate::{Operands, Step};
use crate::{Fault, Stall, Unit};

/// The instruction's bits without its registers and parse bits.
const OPCODE_BITS: u32 = 0xffe0_20ff;
const ACTIVATION: u32 = 0x9200_00e4;
const DEEP_ACTIVATION: u32 = 0x9200_00e2;
const WEIGHT: u32 = 0x9200_20ef;
/// With the bits in which the others name `Rt`.
const BIAS: u32 = 0x9200_03fe;
const CLEAR: u32 = 0xa6e0_0013;
const STORE: u32 = 0xa6e0_2004;
const RT_BITS: u32 = 0x1f00;

const TILES_PER_LOAD: u32 = 32;
const BIAS_BYTES: u32 = 256;

/// The tiles that one load names.
#[derive(Clone, Copy)]
struct Tiles {
    address: u32,
    count: u32,
}

#[derive(Clone)]
pub(crate) struct Hmx {
    sums: Box<Sums>,
    scales: [f32; SIDE],
    biases: [f32; SIDE],
    /// The two loads of a multiply share a packet, in either order.
    activations: Option<Tiles>,
    weights: Option<Tiles>,
    busy_until: Ticks,
    multiply: Multiply,
}

impl Default for Hmx {
    fn default() -> Self {
        Self {
            sums: Box::default(),
            scales: [0.0; SIDE],
            biases: [0.0; SIDE],
            activations: None,
            weights: None,
            busy_until: 0,
            multiply: tiles::fastest(),
        }
    }
}

pub(crate) fn bind(instruction: &Instruction) -> Option<Step> {
    let opcode = instruction.word & OPCODE_BITS;
    let exec: fn(&mut Core, &Operands) = match opcode {
        ACTIVATION | DEEP_ACTIVATION => |core, operands| {
            core.hmx.activations = core.named_tiles(operands);
            core.run_hmx(Core::multiply_tiles);
        },
        WEIGHT => |core, operands| {
            core.hmx.weights = core.named_tiles(operands);
            core.run_hmx(Core::multiply_tiles);
        },
        CLEAR => |core, _| *core.hmx.sums = Sums::default(),
        STORE => |core, operands| {
            let address = core.r(operands.s);
            let shape = core.r(operands.t);
            core.run_hmx(|core| core.store_tile(address, shape));
        },
        _ if opcode | instruction.word & RT_BITS == BIAS => |core, operands| {
            let address = core.r(operands.s);
            core.run_hmx(|core| core.load_bias(address));
        },
        _ => return None,
    };
    Some(Step { exec, operands: Operands::of(instruction) })
}

impl Core {
    fn run_hmx(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Fault>) {
        self.thread.uses_hmx = true;
        work(self).unwrap_or_else(|fault| self.fail(fault));
    }

    /// `Rs` is the first tile, and `Rt` the distance to the last byte.
    fn named_tiles(&mut self, operands: &Operands) -> Option<Tiles> {
        let address = self.r(operands.s);
        let range = self.r(operands.t);
        let count = range / TILE_BYTES + 1;
        if count > TILES_PER_LOAD || range % TILE_BYTES != TILE_BYTES - 1 {
            let what = format!("an HMX load with the range {range:#x}, which is not 1 to 32 whole tiles");
            self.fail(Fault::Unsupported(what));
            return None;
        }
        Some(Tiles { address, count })
    }

    fn multiply_tiles(&mut self) -> Result<(), Fault> {
        let (Some(activations), Some(weights)) = (self.hmx.activations, self.hmx.weights) else {
            return Ok(());
        };
        self.hmx.activations = None;
        self.hmx.weights = None;
        if activations.count != weights.count {
            return Err(Fault::Unsupported("an HMX multiply of unequal numbers of tiles".into()));
        }
        for tiles in [activations, weights] {
            self.reach_with_hmx(tiles.address, tiles.count * TILE_BYTES, TILE_BYTES, false)?;
        }
        let mut left: Tile = [f16::ZERO; _];
        let mut right = left;
        for offset in (0..weights.count).map(|tile| tile * TILE_BYTES) {
            self.memory.read(activations.address + offset, cast_slice_mut(&mut left))?;
            self.memory.read(weights.address + offset, cast_slice_mut(&mut right))?;
            (self.hmx.multiply)(&mut self.hmx.sums, &left, &right);
        }
        let count = u64::from(weights.count);
        self.occupy_hmx(count * self.costs.hmx_tile, count);
        Ok(())
    }

    /// A word for each column: the scale in the low half, and the bias in the high.
    fn load_bias(&mut self, address: u32) -> Result<(), Fault> {
        self.reach_with_hmx(address, BIAS_BYTES, BIAS_BYTES, false)?;
        let mut columns = [[f16::ZERO; 2]; SIDE];
        self.memory.read(address, cast_slice_mut(&mut columns))?;
        self.hmx.scales = columns.map(|[scale, _]| scale.to_f32());
        self.hmx.biases = columns.map(|[_, bias]| bias.to_f32());
        Ok(())
    }

    /// Scales the sums, rounds them into a tile, and clears them.
    fn store_tile(&mut self, address: u32, shape: u32) -> Result<(), Fault> {
        if shape != 0 {
            return Err(Fault::Unsupported(format!(
                "an HMX store with the shape {shape:#x}, which is not 0"
            )));
        }
        self.reach_with_hmx(address, TILE_BYTES, TILE_BYTES, true)?;
        let mut scaled = [0.0; SIDE * SIDE];
        for (row, sums) in std::mem::take(&mut *self.hmx.sums).0.iter().enumerate() {
            for (column, sum) in sums.iter().enumerate() {
                let value = sum * self.hmx.scales[column] + self.hmx.biases[column];
                // Hosts differ in the NaN that they make.
                scaled[cell(row, column)] = if value.is_nan() { f32::NAN } else { value };
            }
        }
        let mut tile: Tile = [f16::ZERO; _];
        tile.convert_from_f32_slice(&scaled);
        self.memory.write(address, cast_slice_mut(&mut tile))?;
        self.occupy_hmx(self.costs.hmx_store, 0);
        Ok(())
    }

    fn reach_with_hmx(
        &mut self,
        address: u32,
        bytes: u32,
        alignment: u32,
        writes: bool,
    ) -> Result<(), Fault> {
        if let Some(address) = self.memory.first_without(address, bytes, crate::memory::Page::VTCM) {
            return Err(Fault::OutsideVtcm { user: "HMX", address });
        }
        if !address.is_multiple_of(alignment) {
            let what = format!("an HMX address, {address:#010x}, that is not a multiple of {alignment}");
            return Err(Fault::Unsupported(what));
        }
        let site = self.site();
        self.recorder.touch_range(address, bytes, site, Unit::Hmx, writes);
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
