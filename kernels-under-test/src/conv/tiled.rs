//! The planners of the TILED path, where HVX builds im2col tiles and every output row is padded to
//! whole tiles.

use std::ops::Range;

use super::TILED;
use super::buffers::{Blocking, Extent, MAX_STEP_TILES, OUTPUT_STAGE_BYTES, SIDE, TILE_BYTES};
use super::ring::RING_SLOTS;
use crate::error::require;
use crate::geometry::Geometry;
use crate::plan::check_fit;
use crate::sizes::{F32_BYTES, LANES};
use crate::split::{halvings, halvings_up, length, share};
use crate::{Knob, OpSpec, Plan, PlanError, PlanOptions, Planner};

const USUAL_CHUNK_TILES: u64 = 64;
const USUAL_STEP_TILES: u64 = 8;
const LONGEST_WEIGHT_PIECE: u64 = 512;
const LARGEST_DOUBLED_STAGE: u64 = 128 << 10;
/// The first-fit planner halves a chunk down to this before it shrinks anything else.
const SMALL_CHUNK_TILES: u64 = 8;
/// What upstream adds to a thread's area for a CWHN input, beside an fp16 copy of one input buffer.
const CWHN_EXTRA_BYTES: u64 = 8448;
/// Upstream's scratch for packing weights: so many bytes for each weight of a piece, and a fixed part.
const PLAIN_SCRATCH_PER_WEIGHT: u64 = 384;
const COUT_FIRST_SCRATCH_PER_WEIGHT: u64 = 512;
const COUT_FIRST_EXTRA_BYTES: u64 = 12288;

#[derive(Clone, Copy, Debug)]
pub(super) struct Tiled {
    pub(super) g: Geometry,
    pub(super) extent: Extent,
    /// The weights that lie together in memory. Each such group is padded to whole tiles.
    pub(super) group: u64,
    pub(super) tiles_per_row: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct TiledTiling {
    pub(super) blocking: Blocking,
    /// Tiles per step.
    pub(super) seg: u64,
    /// Input buffers per thread.
    pub(super) ns: u64,
}

/// The tiles of one step, which lie in one output row.
pub(super) struct RowSegment {
    pub(super) tiles: Range<u64>,
    pub(super) image: u64,
    pub(super) row: u64,
    pub(super) columns: Range<u64>,
}

impl Tiled {
    pub(super) fn new(g: Geometry, planner: Planner) -> Result<Self, PlanError> {
        require(g.s0 == 1 || planner != Planner::FirstFit, || {
            format!("the first-fit planner takes only stride 1 along the width, not {}: use cost", g.s0)
        })?;
        require(g.kh <= RING_SLOTS || planner == Planner::FirstFit, || {
            format!("the tiled path takes at most {RING_SLOTS} kernel rows, one for each DMA slot")
        })?;
        let same_order = g.taps() == 1 || g.cin == 1;
        require(g.cwhn == g.cout_first || (!g.cwhn && same_order), || {
            "the tiled path, which any stride over 1 needs, takes WHCN with a plain kernel or CWHN with a \
             Cout-first one"
                .to_owned()
        })?;
        let k = g.taps() * g.cin;
        let group = match (g.cwhn, g.d0) {
            (false, _) => k,
            (true, 1) => g.kw * g.cin,
            (true, _) => g.cin,
        };
        let depth = (k / group * group.div_ceil(SIDE)).next_multiple_of(2);
        let tiles_per_row = g.ow.div_ceil(SIDE);
        let pixel_tiles = g.images * g.oh * tiles_per_row;
        let extent = Extent { row_tiles: g.cout.div_ceil(SIDE), pixel_tiles, depth, planes: depth, halo: 0 };
        Ok(Self { g, extent: extent.checked()?, group, tiles_per_row })
    }

    /// The input bytes of one kernel row in a thread's input buffer.
    pub(super) fn stage_row_bytes(&self, seg: u64) -> u64 {
        let g = &self.g;
        let span = SIDE * seg * g.s0 + (g.kw - 1) * g.d0;
        let values = if g.cwhn {
            (span * g.cin).next_multiple_of(2 * LANES)
        } else {
            g.cin * span.next_multiple_of(LANES)
        };
        F32_BYTES * values
    }

    pub(super) fn stage_bytes(&self, seg: u64) -> u64 {
        self.g.kh * self.stage_row_bytes(seg)
    }

    /// The weights per output channel that one descriptor fetches.
    pub(super) fn weight_piece(&self) -> u64 {
        (SIDE * self.extent.depth).min(LONGEST_WEIGHT_PIECE)
    }

    pub(super) fn private_bytes(&self, TiledTiling { seg, ns, .. }: TiledTiling) -> u64 {
        let stage = self.stage_bytes(seg);
        let converted = if self.g.cwhn { stage / 2 + CWHN_EXTRA_BYTES } else { 0 };
        let weights = if self.g.cout_first {
            COUT_FIRST_SCRATCH_PER_WEIGHT * self.weight_piece() + COUT_FIRST_EXTRA_BYTES
        } else {
            PLAIN_SCRATCH_PER_WEIGHT * self.weight_piece()
        };
        (ns * stage + OUTPUT_STAGE_BYTES * seg + converted).max(weights).next_multiple_of(TILE_BYTES)
    }

    fn vtcm_bytes(&self, tiling: TiledTiling) -> u64 {
        self.extent.vtcm_bytes(tiling.blocking, self.private_bytes(tiling))
    }

    /// Shrinks one thing after another until the tiling fits, or nothing is left to shrink.
    fn first_fit(&self, options: &PlanOptions) -> TiledTiling {
        let ct = self.extent.pixel_tiles.min(USUAL_CHUNK_TILES);
        let blocking = Blocking { rb: self.extent.row_tiles, ct, nth: options.hvx_threads };
        let mut tiling = TiledTiling { blocking, seg: self.tiles_per_row.min(USUAL_STEP_TILES), ns: 1 };
        while self.vtcm_bytes(tiling) > options.vtcm_bytes {
            let TiledTiling { blocking: Blocking { rb, ct, .. }, seg, .. } = &mut tiling;
            if *ct > SMALL_CHUNK_TILES {
                *ct /= 2;
            } else if *seg > 1 {
                *seg -= 1;
            } else if *rb > 1 {
                *rb = rb.div_ceil(2);
            } else if *ct > 1 {
                *ct /= 2;
            } else {
                break;
            }
        }
        tiling
    }

    /// The cheapest tiling with the most resident weights; the smallest of all if none fits.
    fn cheapest(&self, options: &PlanOptions) -> TiledTiling {
        let segs = (1..=self.tiles_per_row.min(USUAL_STEP_TILES)).rev();
        let best = halvings_up(self.extent.row_tiles).find_map(|rb| {
            let steps = halvings(options.hvx_threads).flat_map(|nth| segs.clone().map(move |seg| (nth, seg)));
            let candidates = steps.flat_map(|(nth, seg)| {
                let with = move |ct| TiledTiling { blocking: Blocking { rb, ct, nth }, seg, ns: 1 };
                let private = self.private_bytes(with(0));
                let fitting = self.extent.largest_chunk(with(0).blocking, private, options.vtcm_bytes);
                let ct = fitting.min(self.extent.pixel_tiles).min(USUAL_CHUNK_TILES);
                [ct, ct - ct % nth].into_iter().filter(move |ct| seg <= ct.div_ceil(nth)).map(with)
            });
            candidates.min_by_key(|tiling| self.extent.packing_cost(tiling.blocking))
        });
        best.unwrap_or(TiledTiling { blocking: Blocking { rb: 1, ct: 1, nth: 1 }, seg: 1, ns: 1 })
    }

    pub(super) fn tiling(&self, options: &PlanOptions) -> Result<TiledTiling, PlanError> {
        let is_first_fit = options.planner == Planner::FirstFit;
        let planned = if is_first_fit { self.first_fit(options) } else { self.cheapest(options) };
        let settings = &options.settings;
        let blocking = self.extent.stated(planned.blocking, options)?;
        let seg_bound = "the tiles of an output row or 32, whichever is less";
        let seg = settings.or_planned("seg", planned.seg, 1..=self.max_step_tiles(), seg_bound)?;
        let doubles = self.stage_bytes(seg) <= LARGEST_DOUBLED_STAGE
            && (is_first_fit || 2 * self.g.kh <= RING_SLOTS)
            && self.vtcm_bytes(TiledTiling { blocking, seg, ns: 2 }) <= options.vtcm_bytes;
        let ns = settings.or_planned("ns", 1 + u64::from(doubles), 1..=2, "double buffering")?;
        Ok(TiledTiling { blocking, seg, ns })
    }

    fn max_step_tiles(&self) -> u64 {
        self.tiles_per_row.min(MAX_STEP_TILES)
    }

    pub(super) fn plan(&self, op: &OpSpec, options: &PlanOptions) -> Result<Plan, PlanError> {
        let tiling = self.tiling(options)?;
        check_fit(self.vtcm_bytes(tiling), options)?;
        let TiledTiling { blocking, seg, ns } = tiling;
        let Blocking { rb, ct, nth } = blocking;
        let mut plan = Plan::new(op, options, TILED);
        plan.params = vec![("rb", rb), ("ct", ct), ("seg", seg), ("ns", ns), ("nth", nth)];
        let fetched = |chunk| self.pixels_fetched(tiling, &chunk);
        let written = |chunk| self.segments(chunk, seg).map(|step| length(&step.columns)).sum();
        self.extent.describe(&mut plan, op, blocking, self.private_bytes(tiling), fetched, written);
        plan.tile_multiplies = self.extent.row_tiles * self.extent.pixel_tiles * self.extent.depth;
        Ok(plan)
    }

    pub(super) fn knobs(&self, options: &PlanOptions) -> Vec<Knob> {
        let own = [
            Knob::new("seg", "tiles per step", 1..=self.max_step_tiles()),
            Knob::new("ns", "input buffers per thread", 1..=2),
        ];
        self.extent.knobs(own, options)
    }

    /// Cuts a thread's run into steps of at most `seg` tiles.
    pub(super) fn segments(&self, mut run: Range<u64>, seg: u64) -> impl Iterator<Item = RowSegment> + use<> {
        let Self { g, tiles_per_row, .. } = *self;
        std::iter::from_fn(move || {
            let line = run.start / tiles_per_row;
            let first = run.start % tiles_per_row;
            let count = seg.min(tiles_per_row - first).min(length(&run));
            run.start += count;
            (count > 0).then(|| RowSegment {
                tiles: run.start - count..run.start,
                image: line / g.oh,
                row: line % g.oh,
                columns: SIDE * first..g.ow.min(SIDE * (first + count)),
            })
        })
    }

    /// The kernel rows that lie inside the input, for this output row.
    pub(super) fn rows_fetched(&self, row: u64) -> u64 {
        (0..self.g.kh).filter_map(|kh| self.g.input_row(row, kh)).count() as u64
    }

    /// Each step fetches all its kernel rows.
    fn pixels_fetched(&self, TiledTiling { blocking, seg, .. }: TiledTiling, chunk: &Range<u64>) -> u64 {
        let nth = blocking.nth;
        let fetched =
            |step: RowSegment| self.rows_fetched(step.row) * length(&self.g.columns_read(&step.columns));
        (0..nth).flat_map(|thread| self.segments(share(chunk, thread, nth), seg)).map(fetched).sum()
    }
}
