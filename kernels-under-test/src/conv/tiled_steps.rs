//! The kernel of the TILED path.

use std::ops::Range;

use hexprof_executor::{Buffer, Cost, Ddr, Dma, Fault, Hmx, Thread};
use hexprof_model::EventKind;

use super::buffers::{Blocking, Extent, SIDE};
use super::line::PixelRun;
use super::pipeline::{OutputStage, OutputStep, PixelChunk, Steps, WeightWork, zero_padding};
use super::ring::{Ring, prefetching};
use super::tiled::{RowSegment, Tiled, TiledTiling};
use super::weights::{Ranges, WeightUnit};
use crate::geometry::{Geometry, INPUT};
use crate::sizes::F32_BYTES;
use crate::split::{length, pieces, share};

pub(super) struct TiledSteps {
    pub(super) shape: Tiled,
    pub(super) tiling: TiledTiling,
}

impl TiledSteps {
    /// The units that pack these row tiles: each group of weights, a piece at a time.
    fn units_of(&self, row_tiles: Range<u64>) -> impl Iterator<Item = WeightUnit> + use<> {
        let Tiled { g, extent, group, .. } = self.shape;
        let groups = g.taps() * g.cin / group;
        let piece = self.shape.weight_piece();
        let padded = group.next_multiple_of(SIDE);
        let parts = (0..groups).flat_map(move |index| pieces(0..group, piece).map(move |part| (index, part)));
        parts.map(move |(index, part)| {
            let group_end = if index + 1 == groups { SIDE * extent.depth } else { (index + 1) * padded };
            let first = index * padded + part.start;
            WeightUnit {
                info: first,
                row_tiles: row_tiles.clone(),
                fetched: Ranges::one(index * group + part.start..index * group + part.end),
                slots: Ranges::one(first..if part.end == group { group_end } else { first + piece }),
            }
        })
    }

    /// The steps between a staged value and that of the next column, channel and kernel row.
    fn stage_strides(&self) -> [u64; 3] {
        let g = &self.shape.g;
        let row = self.shape.stage_row_bytes(self.tiling.seg) / F32_BYTES;
        if g.cwhn { [g.cin, 1, row] } else { [1, row / g.cin, row] }
    }

    /// A kernel row that lies in the padding gets a placeholder.
    fn fetch(
        &self,
        thread: &mut Thread,
        ring: &mut Ring,
        step: &RowSegment,
        stage: Buffer,
    ) -> Result<(), Fault> {
        let g = &self.shape.g;
        let [column_stride, channel_stride, row_stride] = self.stage_strides();
        let columns = g.columns_read(&step.columns);
        let plane = g.iw * g.ih;
        let rows = (0..g.kh).map(|kh| g.input_row(step.row, kh));
        let span = (length(&step.columns) - 1) * g.s0 + (g.kw - 1) * g.d0 + 1;
        let padding = g.kh * span - rows.clone().flatten().count() as u64 * length(&columns);
        zero_padding(thread, stage, padding.next_multiple_of(SIDE) * g.cin)?;
        let margin = (columns.start + g.p0).saturating_sub(step.columns.start * g.s0);
        for (kh, row) in (0..).zip(rows) {
            let pixel = row.unwrap_or(0) * g.iw + columns.start;
            let from = Ddr::at(INPUT, F32_BYTES * (step.image * plane * g.cin + pixel * column_stride));
            let to = stage.skip(F32_BYTES * (kh * row_stride + margin * column_stride));
            let read = Dma::new(from, to, row.map_or(0, |_| F32_BYTES * length(&columns) * column_stride));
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
        step: &RowSegment,
        stage: Buffer,
    ) -> Result<(), Fault> {
        let g = &self.shape.g;
        let vectors = length(&step.tiles) * SIDE * self.shape.extent.depth;
        let shuffled = if g.cwhn || g.s0 > 1 { vectors / 2 } else { 0 };
        let costs = [Cost::Pack(vectors), Cost::Transpose(shuffled)];
        thread.hvx(EventKind::HVX_A_PREP, step.tiles.start, &costs, |memory| {
            let [column_stride, channel_stride, row_stride] = self.stage_strides();
            self.fill(memory, stage, chunk, &step.tiles, |slot| {
                let start = self.weight_at(slot).map(|k| {
                    let tap = if g.cwhn { k / g.cin } else { k % g.taps() };
                    let channel = if g.cwhn { k % g.cin } else { k / g.taps() };
                    tap / g.kw * row_stride + tap % g.kw * g.d0 * column_stride + channel * channel_stride
                });
                move |pixel| (pixel < length(&step.columns)).then_some(start? + pixel * g.s0 * column_stride)
            })
        })
    }
}

impl Steps for TiledSteps {
    const PIXELS_ARE_ROWS: bool = false;

    fn geometry(&self) -> &Geometry {
        &self.shape.g
    }

    fn extent(&self) -> &Extent {
        &self.shape.extent
    }

    fn blocking(&self) -> Blocking {
        self.tiling.blocking
    }

    fn weight_at(&self, slot: u64) -> Option<u64> {
        let Tiled { g, group, .. } = &self.shape;
        let padded = group.next_multiple_of(SIDE);
        let weight = slot / padded * group + slot % padded;
        (slot % padded < *group && weight < g.taps() * g.cin).then_some(weight)
    }

    /// A plain kernel is shared out by row tile, and a Cout-first one by piece, for two row tiles at once.
    fn weight_units(&self, block: &Range<u64>, thread: u64) -> WeightWork {
        let thread = thread as usize;
        let nth = self.tiling.blocking.nth as usize;
        let buffer_bytes = F32_BYTES * SIDE * self.shape.weight_piece();
        if self.shape.g.cout_first {
            let units = pieces(block.clone(), 2).flat_map(|pair| self.units_of(pair));
            WeightWork { units: units.skip(thread).step_by(nth).collect(), buffer_bytes: 2 * buffer_bytes }
        } else {
            let own = pieces(block.clone(), 1).skip(thread).step_by(nth);
            WeightWork { units: own.flat_map(|row_tile| self.units_of(row_tile)).collect(), buffer_bytes }
        }
    }

    fn pack(&self, thread: &mut Thread, chunk: &PixelChunk, private: Buffer) -> Result<(), Fault> {
        let TiledTiling { blocking, seg, ns } = self.tiling;
        let steps = self.shape.segments(share(&chunk.tiles, thread.index(), blocking.nth), seg);
        let stage_bytes = self.shape.stage_bytes(seg);
        prefetching(
            thread,
            steps,
            ns,
            |thread, ring, step, side| self.fetch(thread, ring, step, private.piece(side, stage_bytes)),
            |thread, step, side| self.convert(thread, chunk, step, private.piece(side, stage_bytes)),
        )
    }

    fn multiply(&self, hmx: &mut Hmx, chunk: &PixelChunk, tile: u64, weights: Buffer) -> Result<(), Fault> {
        let mut planes = 0..self.shape.extent.planes;
        planes.try_for_each(|plane| hmx.multiply(weights.tile(plane), 0, chunk.plane(plane).tile(tile)))
    }

    fn output_stage(&self) -> OutputStage {
        let TiledTiling { seg, ns, .. } = self.tiling;
        OutputStage { offset: ns * self.shape.stage_bytes(seg), tiles: seg }
    }

    fn output_steps(&self, _: &PixelChunk, run: Range<u64>) -> impl Iterator<Item = OutputStep> {
        self.shape.segments(run, self.tiling.seg).map(|RowSegment { tiles, image, row, columns }| {
            let pixel = row * self.shape.g.ow + columns.start;
            let run = PixelRun { position: SIDE * tiles.start, image, pixel, pixels: length(&columns) };
            OutputStep { info: tiles.start, runs: vec![run], tiles }
        })
    }
}
