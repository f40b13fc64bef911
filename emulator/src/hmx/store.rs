//! Converting the accumulator, and storing the results as a tile.
//!
//! The position in a store's `Rs` shifts the results right and down. It lets a convolution's output, which an
//! x tap has moved, land in whole tiles.

use super::BIAS_SETS;
use super::convert::{self, Narrowing};
use super::grid::{CHANNELS, Grid, POSITIONS, TileOrder, WORD_POSITIONS};
use super::operation::{ActivationType, ResultType};
use super::tiles::TILE_BYTES;
use crate::Fault;
use crate::processor::Core;

/// Bits of the `Rs` of `cvt = acc(Rs)`.
const RETAIN: u32 = 1;
const WRAP: u32 = 2;
const BIAS_SET_SHIFT: u32 = 12;
/// `usr`, and its bit that lets fp16 results be infinite.
const STATUS_REGISTER: u8 = 8;
const KEEP_INFINITY: u32 = 1 << 20;

impl Core {
    pub(super) fn convert_as_told(&mut self, output: ResultType, rs: u32) -> Result<(), Fault> {
        let set = (rs >> BIAS_SET_SHIFT) as usize % BIAS_SETS;
        if rs & !(RETAIN | WRAP) != (set as u32) << BIAS_SET_SHIFT {
            return Err(Fault::Unsupported(format!(
                "an HMX conversion with the modes {rs:#x}, such as feedback"
            )));
        }
        self.convert(output, set, Narrowing { saturates: rs & WRAP == 0, centres: true }, rs & RETAIN != 0);
        Ok(())
    }

    /// Unless it `retains` the sums, it clears them and goes on to the other accumulator.
    pub(super) fn convert(&mut self, output: ResultType, set: usize, narrowing: Narrowing, retains: bool) {
        let keeps_infinity = self.c(STATUS_REGISTER) & KEEP_INFINITY != 0;
        let bias = &self.hmx.biases[set];
        let accumulators = &mut self.hmx.accumulators;
        self.hmx.converted[1] = self.hmx.converted[0];
        self.hmx.converted[0] = match output {
            ResultType::Half => convert::halves(accumulators.halves(0), bias, keeps_infinity),
            ResultType::Byte => convert::bytes(accumulators.integers(0), bias, narrowing),
            ResultType::Halfword => convert::halfwords(accumulators.integers(0), bias, narrowing),
        };
        if !retains {
            accumulators.clear(
                if output == ResultType::Half { ActivationType::Half } else { ActivationType::Byte },
                0,
            );
            accumulators.swap();
        }
        self.occupy_hmx(self.costs.hmx_store, 0);
    }

    /// Stores the columns of the shifted tile that lie `before` the shift, or else those from it on.
    pub(super) fn store_part(
        &mut self,
        output: ResultType,
        layout: TileOrder,
        before: bool,
        rs: u32,
        rt: u32,
    ) -> Result<(), Fault> {
        let address = rs / TILE_BYTES * TILE_BYTES;
        let origin = layout.position(rs);
        if origin == 0 && !before {
            return self.store_whole(layout, address);
        }
        let Grid { x, y } = Grid::new(layout, rt, 1);
        if output != ResultType::Byte || y.coordinate(origin) != 0 {
            return Err(Fault::Unsupported(
                "an HMX store of part of a tile, but for bytes shifted along x".into(),
            ));
        }
        let shift = x.coordinate(origin);
        for position in (0..POSITIONS).filter(|&position| (x.coordinate(position) < shift) == before) {
            let source =
                y.position(y.coordinate(position)) | x.position(x.coordinate(position) + x.length() - shift);
            self.store_position(layout, address, position, self.hmx.converted[0][source])?;
        }
        Ok(())
    }

    /// The columns before the shift come from the results before the latest. The rows that fall off the bottom
    /// go into the tile that `Rt` points to.
    pub(super) fn store_converted(&mut self, layout: TileOrder, rs: u32, rt: u32) -> Result<(), Fault> {
        let address = rs / TILE_BYTES * TILE_BYTES;
        let origin = layout.position(rs);
        if origin == 0 {
            return self.store_whole(layout, address);
        }
        let Grid { x, y } = Grid::new(layout, rt, 1);
        for source in 0..POSITIONS {
            let across = x.coordinate(source) + x.coordinate(origin);
            let down = y.coordinate(source) + y.coordinate(origin);
            let distance = if down < y.length() { 0 } else { rt / TILE_BYTES * TILE_BYTES };
            let results = self.hmx.converted[across / x.length()][source];
            self.store_position(
                layout,
                address.wrapping_add(distance),
                y.position(down) | x.position(across),
                results,
            )?;
        }
        Ok(())
    }

    fn store_whole(&mut self, layout: TileOrder, address: u32) -> Result<(), Fault> {
        let converted = &self.hmx.converted[0];
        let mut tile = [0; TILE_BYTES as usize];
        match layout {
            TileOrder::ChannelMajor => tile.copy_from_slice(converted.as_flattened()),
            TileOrder::SpatialMajor => {
                let vectors = tile.as_chunks_mut::<WORD_POSITIONS>().0.as_chunks_mut::<CHANNELS>().0;
                for (vector, positions) in vectors.iter_mut().zip(converted.as_chunks::<WORD_POSITIONS>().0) {
                    *vector =
                        std::array::from_fn(|channel| std::array::from_fn(|byte| positions[byte][channel]));
                }
            }
        }
        self.write_with_hmx(address, &tile)
    }

    fn store_position(
        &mut self,
        layout: TileOrder,
        tile: u32,
        position: usize,
        results: [u8; CHANNELS],
    ) -> Result<(), Fault> {
        let mut channels = results.into_iter().enumerate();
        channels.try_for_each(|(channel, byte)| {
            self.write_with_hmx(tile + layout.offset(position, channel) as u32, &[byte])
        })
    }
}
