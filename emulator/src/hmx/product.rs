//! A multiply in general: a convolution of activation tiles with a stream of weight rows.
//!
//! A row holds one input channel's weights for the 32 output channels. The rows come in the order of tile,
//! y tap, accumulator, x tap and channel. A y tap reads further down, into a second tile. An x tap writes
//! further right, into the other accumulator.

use std::ops::Range;

use half::f16;

use super::Accumulators;
use super::grid::{Axis, CHANNELS, Grid, TileOrder};
use super::operation::{ActivationType, Taps, WeightType};
use super::tiles::TILE_BYTES;
use crate::Fault;
use crate::memory::VECTOR_BYTES;

const TILES_PER_LOAD: u32 = 32;
/// In a weight's `Rs`, for halves.
const NEGATE: u32 = 1 << 5;
/// A load names its channels in groups of this many.
const CHANNEL_GROUP: usize = 4;
const BYTES_PER_WORD: usize = 4;
const BYTE_BITS: usize = u8::BITS as usize;
const WORD_BITS: usize = u32::BITS as usize;

#[derive(Clone, Copy, Debug)]
pub(super) struct Activations {
    pub number: ActivationType,
    pub layout: TileOrder,
    pub taps: Taps,
    pub rs: u32,
    pub rt: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Weights {
    pub kind: WeightType,
    pub taps: Taps,
    pub rs: u32,
    pub rt: u32,
}

/// One row of weights, and the activations that it multiplies.
struct WeightRow {
    tile: usize,
    y_tap: usize,
    x_tap: usize,
    /// 1 for the other accumulator.
    bank: usize,
    channel: usize,
}

pub(super) struct Product {
    activations: Activations,
    weights: Weights,
    grid: Grid,
}

impl Product {
    pub(super) fn new(activations: Activations, weights: Weights) -> Result<Self, Fault> {
        let Activations { number, layout, rs, rt, .. } = activations;
        let step = if number == ActivationType::Half { 2 } else { 1 };
        let product = Self { activations, weights, grid: Grid::new(layout, rt, step) };
        let problem = if (number == ActivationType::Half) != (weights.kind == WeightType::Half) {
            "an HMX multiply of floats by integers"
        } else if product.depth() > TILES_PER_LOAD {
            "an HMX load of more than 32 tiles"
        } else if layout.channel(rs) > layout.channel(rt) && product.depth() == 1 {
            "HMX's grouped convolution"
        } else {
            return Ok(product);
        };
        Err(Fault::Unsupported(problem.into()))
    }

    /// The number of tile pairs, if it is nothing but a sum of their products in fp16.
    pub(super) fn plain_tiles(&self) -> Option<u32> {
        let Activations { number, layout, taps, rs, rt } = self.activations;
        let is_whole = rs.is_multiple_of(TILE_BYTES) && layout.channel(rt) == CHANNELS - 1;
        let is_plain = matches!(taps, Taps::UpTo | Taps::Deep) && self.weights.taps == Taps::UpTo;
        let has_weights = self.weight_bytes() >= self.depth() * TILE_BYTES && self.weights.rs & NEGATE == 0;
        (number == ActivationType::Half && is_whole && is_plain && has_weights).then(|| self.depth())
    }

    /// The addresses of the activation tiles that it reads.
    pub(super) fn tile_addresses(&self) -> Vec<u32> {
        let first = self.first_tile();
        let mut tiles: Vec<u32> =
            (0..self.depth()).map(|tile| first.wrapping_add(tile * TILE_BYTES)).collect();
        if self.y_taps().iter().any(|&tap| tap != 0) {
            tiles.push(first.wrapping_add(self.activations.rt / TILE_BYTES * TILE_BYTES));
        }
        tiles
    }

    pub(super) fn first_tile(&self) -> u32 {
        self.activations.rs / TILE_BYTES * TILE_BYTES
    }

    pub(super) fn weight_address(&self) -> u32 {
        self.weights.rs / VECTOR_BYTES * VECTOR_BYTES
    }

    /// The bytes of weights that it reads.
    pub(super) fn used_weight_bytes(&self) -> u32 {
        let vectors = self.rows().len().div_ceil(self.rows_per_vector()) as u32;
        self.weight_bytes().min(vectors * VECTOR_BYTES)
    }

    /// Adds the product to the accumulators, and gives the number of rows that it took.
    pub(super) fn add_to(&self, accumulators: &mut Accumulators, tiles: &[u8], weights: &[u8]) -> usize {
        let mut rows = self.rows();
        rows.truncate(weights.len() / VECTOR_BYTES as usize * self.rows_per_vector());
        for (index, row) in rows.iter().enumerate() {
            let vector = &weights[index / self.rows_per_vector() * VECTOR_BYTES as usize..];
            let words: [u32; CHANNELS] =
                std::array::from_fn(|column| u32::from_le_bytes(vector.as_chunks().0[column]));
            let part = index % self.rows_per_vector();
            if self.weights.kind == WeightType::Half {
                let sign = if self.weights.rs & NEGATE == 0 { 1.0 } else { -1.0 };
                let factors = words.map(|word| {
                    sign * f16::from_bits((word >> (bits(WeightType::Half) * part)) as u16).to_f32()
                });
                self.each_position(row, |offset, bank, position| {
                    let value = f16::from_le_bytes([tiles[offset], tiles[offset + 1]]).to_f32();
                    let sums = &mut accumulators.halves(bank).0[position / 2];
                    sums.iter_mut().zip(factors).for_each(|(sum, factor)| *sum += value * factor);
                });
            } else {
                let factors = words.map(|word| integer_weight(self.weights.kind, word, part));
                self.each_position(row, |offset, bank, position| {
                    let value = i32::from(tiles[offset]);
                    let sums = &mut accumulators.integers(bank)[position];
                    sums.iter_mut()
                        .zip(factors)
                        .for_each(|(sum, factor)| *sum = sum.wrapping_add(value * factor));
                });
            }
        }
        rows.len()
    }

    /// Calls `add` with an activation's offset in the tiles, and the accumulator and position of its sums.
    fn each_position(&self, row: &WeightRow, mut add: impl FnMut(usize, usize, usize)) {
        let Grid { x, y } = self.grid;
        let drops = self.weights.taps == Taps::Dropping;
        for down in 0..y.length() {
            let tile = row.tile + (down + row.y_tap) / y.length();
            let read_row = y.position(down + row.y_tap);
            let written_row = y.position(down);
            for across in 0..x.length() - if drops { row.x_tap } else { 0 } {
                let offset = self.activations.layout.offset(read_row | x.position(across), row.channel);
                let bank = row.bank + (across + row.x_tap) / x.length();
                add(tile * TILE_BYTES as usize + offset, bank, written_row | x.position(across + row.x_tap));
            }
        }
    }

    fn rows(&self) -> Vec<WeightRow> {
        let banks = if self.weights.taps == Taps::Deep { 2 } else { 1 };
        let x_taps = self.taps(self.grid.x, self.weights.taps);
        let mut rows = Vec::new();
        for tile in 0..self.depth() as usize {
            for y_tap in self.y_taps() {
                for (bank, &x_tap) in (0..banks).flat_map(|bank| x_taps.iter().map(move |tap| (bank, tap))) {
                    rows.extend(self.channels(tile).map(|channel| WeightRow {
                        tile,
                        y_tap,
                        x_tap,
                        bank,
                        channel,
                    }));
                }
            }
        }
        rows
    }

    /// `Rs` has the first channel of the first tile, and `Rt` the last of the last, in fours.
    fn channels(&self, tile: usize) -> Range<usize> {
        let Activations { layout, rs, rt, .. } = self.activations;
        let takes_all = self.rows_per_vector() > CHANNEL_GROUP;
        let start = if tile == 0 && !takes_all { layout.channel(rs) & !(CHANNEL_GROUP - 1) } else { 0 };
        let is_last = tile + 1 == self.depth() as usize;
        start..if is_last && !takes_all {
            (layout.channel(rt) + 1).next_multiple_of(CHANNEL_GROUP)
        } else {
            CHANNELS
        }
    }

    fn y_taps(&self) -> Vec<usize> {
        self.taps(self.grid.y, self.activations.taps)
    }

    fn taps(&self, axis: Axis, taps: Taps) -> Vec<usize> {
        let named = axis.coordinate(self.activations.layout.position(self.activations.rs));
        match taps {
            Taps::UpTo | Taps::Dropping => (0..=named).collect(),
            Taps::Dilated => (0..=named).step_by(2).collect(),
            Taps::Single => vec![named],
            Taps::Onwards => (named..axis.length()).collect(),
            Taps::Deep => vec![0],
        }
    }

    fn depth(&self) -> u32 {
        if self.activations.taps == Taps::Deep { self.activations.rt / TILE_BYTES + 1 } else { 1 }
    }

    /// `Rt` is the distance to the last vector. Rows beyond it are left out.
    fn weight_bytes(&self) -> u32 {
        (self.weights.rt / VECTOR_BYTES).saturating_add(1).saturating_mul(VECTOR_BYTES)
    }

    fn rows_per_vector(&self) -> usize {
        WORD_BITS / bits(self.weights.kind)
    }
}

fn bits(kind: WeightType) -> usize {
    match kind {
        WeightType::Half => 16,
        WeightType::Byte | WeightType::SignAndMagnitude => 8,
        WeightType::Nibble => 4,
        WeightType::Crumb | WeightType::CrumbWithoutZero => 2,
        WeightType::Bit | WeightType::SignBit => 1,
    }
}

/// A word holds one output channel's weights. Four rows take the low bits of its bytes, the next four the
/// bits above those, and so on.
fn integer_weight(kind: WeightType, word: u32, part: usize) -> i32 {
    let width = bits(kind);
    let low = part % BYTES_PER_WORD * BYTE_BITS + part / BYTES_PER_WORD * width;
    let field = word >> low & ((1 << width) - 1);
    let signed = (field << (WORD_BITS - width)) as i32 >> (WORD_BITS - width);
    match kind {
        // There is no negative zero: the magnitude 0 stands for -1.
        WeightType::SignAndMagnitude if signed < 0 => -1 - (signed & i32::from(i8::MAX)),
        WeightType::CrumbWithoutZero if signed == 0 => 2,
        WeightType::Bit => -signed,
        WeightType::SignBit => 1 + 2 * signed,
        _ => signed,
    }
}
