//! The kernel of the WINDOW path and its folded form.

use std::ops::Range;

use hexprof_executor::{Buffer, Cost, Ddr, Dma, Fault, Hmx, Thread};
use hexprof_model::EventKind;

use super::buffers::{Blocking, Extent, SIDE};
use super::pipeline::{OutputStage, OutputStep, PixelChunk, Steps, WeightWork, zero_padding};
use super::ring::{Ring, prefetching};
use super::weights::{Ranges, WeightUnit};
use super::window::{Window, WindowTiling};
use crate::geometry::{Geometry, INPUT};
use crate::sizes::F32_BYTES;
use crate::split::{length, pieces, share};

/// Channels are packed this many at a time.
const CHANNEL_GROUP: u64 = 8;

pub(super) struct WindowSteps {
    pub(super) shape: Window,
    pub(super) tiling: WindowTiling,
}

impl WindowSteps {
    fn channels(&self) -> u64 {
        let g = &self.shape.g;
        if self.shape.folded { g.kw * g.cin } else { g.cin }
    }

    /// The unit of a block that has the number `info`. It packs a slice of one plane's channels, for one row tile.
    fn weight_unit(&self, block: &Range<u64>, info: u64) -> WeightUnit {
        let g = &self.shape.g;
        let cs = self.tiling.cs;
        let planes = self.shape.extent.planes;
        let slices = self.shape.slices(cs);
        let row_tile = block.start + info / (planes * slices);
        let row_tiles = row_tile..row_tile + 1;
        let plane = info / slices % planes;
        let slice = info % slices;
        let tap_slots = SIDE * planes;
        if g.cout_first {
            let tap = slice * cs;
            let channel = SIDE * plane;
            let count = cs.min(g.taps() - tap);
            let fetched = Ranges {
                first: tap * g.cin + channel,
                length: SIDE.min(g.cin - channel),
                count,
                stride: g.cin,
            };
            let slots = if self.shape.folded {
                Ranges::one(SIDE * slice..SIDE * (slice + 1))
            } else {
                Ranges { first: tap * tap_slots + channel, length: SIDE, count, stride: tap_slots }
            };
            WeightUnit { info, row_tiles, fetched, slots }
        } else {
            let channel = SIDE * plane + slice * cs;
            let count = self.shape.extent.depth / planes;
            let fetched = Ranges::one(channel * g.taps()..g.cin.min(channel + cs) * g.taps());
            let slots = Ranges { first: channel, length: cs, count, stride: tap_slots };
            WeightUnit { info, row_tiles, fetched, slots }
        }
    }

    /// The step between a staged value and that of the next position.
    fn position_stride(&self) -> u64 {
        if self.shape.g.cwhn { self.shape.g.cin } else { 1 }
    }

    /// The step between a staged value and that of the next channel.
    fn channel_stride(&self, staged: &Range<u64>) -> u64 {
        if self.shape.g.cwhn { 1 } else { length(staged) }
    }

    fn fetch(
        &self,
        thread: &mut Thread,
        ring: &mut Ring,
        tiles: &Range<u64>,
        stage: Buffer,
    ) -> Result<(), Fault> {
        let g = &self.shape.g;
        let input = &self.shape.input;
        let staged = self.shape.staged(tiles);
        let plane = g.iw * g.ih;
        let position_stride = self.position_stride();
        let channel_stride = self.channel_stride(&staged);
        zero_padding(
            thread,
            stage,
            (length(&staged) - input.pixels_in(&staged)).next_multiple_of(SIDE) * g.cin,
        )?;
        for run in input.runs(staged.clone()) {
            let from = Ddr::at(INPUT, F32_BYTES * (run.image * plane * g.cin + run.pixel * position_stride));
            let to = stage.skip(F32_BYTES * (run.position - staged.start) * position_stride);
            let read = Dma::new(from, to, F32_BYTES * run.pixels * position_stride);
            ring.push(
                thread,
                if g.cwhn { read } else { read.rows(g.cin, F32_BYTES * plane, F32_BYTES * channel_stride) },
            )?;
        }
        Ok(())
    }

    fn convert(
        &self,
        thread: &mut Thread,
        chunk: &PixelChunk,
        tiles: &Range<u64>,
        stage: Buffer,
    ) -> Result<(), Fault> {
        let Window { g, folded, .. } = &self.shape;
        let vectors =
            length(tiles) * self.channels().next_multiple_of(if g.cwhn { SIDE } else { CHANNEL_GROUP });
        let costs = [Cost::Pack(vectors), Cost::Transpose(if g.cwhn { 0 } else { vectors / 2 })];
        thread.hvx(EventKind::HVX_A_PREP, tiles.start - chunk.tiles.start, &costs, |memory| {
            let staged = self.shape.staged(tiles);
            let position_stride = self.position_stride();
            let channel_stride = self.channel_stride(&staged);
            let unfolded = |pixel: u64, kw: u64| {
                let position = SIDE * tiles.start + pixel;
                Some(position / g.ow * g.iw + g.input_column(position % g.ow, kw)? - staged.start)
            };
            self.fill(memory, stage, chunk, tiles, |k| {
                let is_padding = k >= self.channels();
                let kw = k / g.cin;
                let channel = k % g.cin;
                move |pixel| {
                    let position = if *folded { unfolded(pixel, kw)? } else { pixel };
                    (!is_padding).then_some(position * position_stride + channel * channel_stride)
                }
            })
        })
    }
}

impl Steps for WindowSteps {
    const PIXELS_ARE_ROWS: bool = true;

    fn geometry(&self) -> &Geometry {
        &self.shape.g
    }

    fn extent(&self) -> &Extent {
        &self.shape.extent
    }

    fn blocking(&self) -> Blocking {
        self.tiling.blocking
    }

    /// With so few channels, most of each activation tile is zeroed once and for all.
    fn needs_clearing(&self) -> bool {
        !self.shape.g.cwhn && self.channels() <= CHANNEL_GROUP
    }

    fn weight_at(&self, slot: u64) -> Option<u64> {
        let g = &self.shape.g;
        let tap_slots = SIDE * self.shape.extent.planes;
        let tap = slot / tap_slots;
        let k = slot % tap_slots;
        let tap = if self.shape.folded { tap * g.kw + k / g.cin } else { tap };
        let channel = if self.shape.folded { k % g.cin } else { k };
        (k < self.channels())
            .then(|| if g.cout_first { tap * g.cin + channel } else { channel * g.taps() + tap })
    }

    fn weight_units(&self, block: &Range<u64>, thread: u64) -> WeightWork {
        let planes = self.shape.extent.planes;
        let slices = self.shape.slices(self.tiling.cs);
        let own = (thread..length(block) * planes * slices).step_by(self.tiling.blocking.nth as usize);
        let units = own.map(|info| self.weight_unit(block, info));
        WeightWork { units: units.collect(), buffer_bytes: self.shape.raw_weight_bytes(self.tiling.cs) }
    }

    fn pack(&self, thread: &mut Thread, chunk: &PixelChunk, private: Buffer) -> Result<(), Fault> {
        let WindowTiling { blocking, sb, .. } = self.tiling;
        let with_halo = chunk.tiles.start..chunk.tiles.end + self.shape.extent.halo;
        let steps = pieces(share(&with_halo, thread.index(), blocking.nth), sb);
        let stage_bytes = self.shape.stage_bytes(sb);
        prefetching(
            thread,
            steps,
            2,
            |thread, ring, tiles, side| self.fetch(thread, ring, tiles, private.piece(side, stage_bytes)),
            |thread, tiles, side| self.convert(thread, chunk, tiles, private.piece(side, stage_bytes)),
        )
    }

    fn is_multiplied(&self, pixel_tile: u64) -> bool {
        !self.shape.is_between_images(pixel_tile)
    }

    fn multiply(&self, hmx: &mut Hmx, chunk: &PixelChunk, tile: u64, weights: Buffer) -> Result<(), Fault> {
        let Window { g, extent, output, folded, .. } = &self.shape;
        let columns = if *folded { 1 } else { g.kw };
        (0..extent.depth).try_for_each(|index| {
            let tap = index / extent.planes;
            let plane = index % extent.planes;
            let shift = tap / columns * g.d1 * output.pitch + tap % columns * g.d0;
            hmx.multiply(chunk.plane(plane), SIDE * tile + shift, weights.tile(index))
        })
    }

    fn output_stage(&self) -> OutputStage {
        OutputStage { offset: 2 * self.shape.stage_bytes(self.tiling.sb), tiles: self.tiling.st }
    }

    fn output_steps(&self, chunk: &PixelChunk, run: Range<u64>) -> impl Iterator<Item = OutputStep> {
        pieces(run, self.tiling.st).map(|tiles| OutputStep {
            info: tiles.start - chunk.tiles.start,
            runs: self.shape.output.runs(SIDE * tiles.start..SIDE * tiles.end).collect(),
            tiles,
        })
    }
}
