//! What the paths share: the blocking of the work, and the map of VTCM.

use std::ops::Range;

pub(super) use hexprof_executor::TILE_BYTES;
use hexprof_model::figures::count;

use crate::error::require;
use crate::sizes::{F32_BYTES, SCALE_BYTES};
use crate::split::pieces;
use crate::{Knob, OpSpec, Plan, PlanError, PlanOptions};

/// The side of a tile, in elements.
pub(super) const SIDE: u64 = 32;
/// One tile of f32 in each of a thread's two output buffers.
pub(super) const OUTPUT_STAGE_BYTES: u64 = 8192;
pub(super) const MAX_CHUNK_TILES: u64 = 512;
/// The most tiles in one step of a thread.
pub(super) const MAX_STEP_TILES: u64 = 32;
const MAX_PIXEL_TILES: u64 = 1 << 22;
/// What upstream's cost model charges for a chunk beside its packing.
const CHUNK_COST: u64 = 8;

/// The size of the whole op, in tiles.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub(super) row_tiles: u64,
    pub(super) pixel_tiles: u64,
    /// The multiplies that make one output tile.
    pub(super) depth: u64,
    /// The activation tiles for one pixel tile.
    pub(super) planes: u64,
    /// The pixel tiles past its own that a chunk reads.
    pub(super) halo: u64,
}

/// The parameters that every path has.
#[derive(Clone, Copy, Debug)]
pub(super) struct Blocking {
    pub(super) rb: u64,
    pub(super) ct: u64,
    pub(super) nth: u64,
}

impl Extent {
    pub(super) fn checked(self) -> Result<Self, PlanError> {
        require(self.pixel_tiles.max(self.halo) <= MAX_PIXEL_TILES, || {
            format!("the image has more than {} pixel tiles, the limit for CONV_2D", count(MAX_PIXEL_TILES))
        })?;
        Ok(self)
    }

    pub(super) fn weight_bytes(&self, rb: u64) -> u64 {
        TILE_BYTES * rb * self.depth
    }

    /// The bytes of the scales, the weights, one activation buffer and one output buffer.
    fn shared_bytes(&self, Blocking { rb, ct, .. }: Blocking) -> [u64; 4] {
        [
            (SCALE_BYTES * rb).next_multiple_of(TILE_BYTES),
            self.weight_bytes(rb),
            (TILE_BYTES * self.planes).saturating_mul(ct + self.halo),
            TILE_BYTES * rb * ct,
        ]
    }

    pub(super) fn vtcm_bytes(&self, blocking: Blocking, private_bytes: u64) -> u64 {
        let [scales, weights, activations, output] = self.shared_bytes(blocking);
        let private = private_bytes.saturating_mul(blocking.nth);
        activations.saturating_mul(2).saturating_add(private).saturating_add(scales + weights + 2 * output)
    }

    /// The largest `ct` that fits `vtcm_bytes`, which is 0 if none does.
    pub(super) fn largest_chunk(&self, blocking: Blocking, private_bytes: u64, vtcm_bytes: u64) -> u64 {
        let fixed = self.vtcm_bytes(Blocking { ct: 0, ..blocking }, private_bytes);
        vtcm_bytes.saturating_sub(fixed) / (2 * TILE_BYTES * (self.planes + blocking.rb))
    }

    /// The `cost` planner's estimate of the packing for one weight block.
    pub(super) fn packing_cost(&self, Blocking { ct, nth, .. }: Blocking) -> u64 {
        let chunk = |tiles: u64| self.planes * (tiles + self.halo).div_ceil(nth) + CHUNK_COST;
        let rest = self.pixel_tiles % ct;
        self.pixel_tiles / ct * chunk(ct) + if rest > 0 { chunk(rest) } else { 0 }
    }

    pub(super) fn blocks(&self, rb: u64) -> u64 {
        self.row_tiles.div_ceil(rb)
    }

    pub(super) fn chunks(&self, ct: u64) -> impl Iterator<Item = Range<u64>> + Clone + use<> {
        pieces(0..self.pixel_tiles, ct)
    }

    fn max_chunk_tiles(&self) -> u64 {
        self.pixel_tiles.min(MAX_CHUNK_TILES)
    }

    /// `planned`, with what the user states in its place.
    pub(super) fn stated(&self, planned: Blocking, options: &PlanOptions) -> Result<Blocking, PlanError> {
        let settings = &options.settings;
        let chunk_bound = "the op's pixel tiles or 512, whichever is less";
        Ok(Blocking {
            rb: settings.or_planned("rb", planned.rb, 1..=self.row_tiles, "the op's row tiles")?,
            ct: settings.or_planned("ct", planned.ct, 1..=self.max_chunk_tiles(), chunk_bound)?,
            nth: settings.or_planned("nth", planned.nth, 1..=options.hvx_threads, "the HVX threads")?,
        })
    }

    /// `rb` and `ct`, then a path's own knobs, then `nth`.
    pub(super) fn knobs(&self, own: impl IntoIterator<Item = Knob>, options: &PlanOptions) -> Vec<Knob> {
        let main = [
            Knob::new("rb", "row tiles whose weights are resident", 1..=self.row_tiles),
            Knob::new("ct", "pixel tiles per chunk", 1..=self.max_chunk_tiles()),
        ];
        main.into_iter().chain(own).chain([Knob::threads(options)]).collect()
    }

    pub(super) fn lay_out(&self, plan: &mut Plan, blocking: Blocking, private_bytes: u64) {
        let [scales, weights, activations, output] = self.shared_bytes(blocking);
        plan.add_region("scales", scales);
        plan.add_region("weights", weights);
        plan.add_region("activations 0", activations);
        plan.add_region("activations 1", activations);
        plan.add_region("output 0", output);
        plan.add_region("output 1", output);
        for thread in 0..blocking.nth {
            plan.add_region(format!("thread {thread}"), private_bytes);
        }
    }

    /// Fills in the regions, the counts and the traffic. The closures count a chunk's pixels: those that it
    /// fetches of the input, and those that it writes.
    pub(super) fn describe(
        &self,
        plan: &mut Plan,
        op: &OpSpec,
        blocking: Blocking,
        private_bytes: u64,
        fetched: impl Fn(Range<u64>) -> u64,
        written: impl Fn(Range<u64>) -> u64,
    ) {
        self.lay_out(plan, blocking, private_bytes);
        let blocks = self.blocks(blocking.rb);
        let chunks = self.pixel_tiles.div_ceil(blocking.ct);
        plan.counts = vec![
            ("row_tiles", self.row_tiles),
            ("pixel_tiles", self.pixel_tiles),
            ("blocks", blocks),
            ("chunks", chunks),
            ("halo", self.halo),
        ];
        plan.hmx_jobs = blocks * chunks;
        let kernel = op.inputs[0].bytes();
        let [_, _, cin, cout] = op.inputs[0].dims();
        let input = |pixels: u64| (F32_BYTES * cin * blocks).saturating_mul(pixels);
        plan.ddr_bytes =
            vec![kernel, input(self.chunks(blocking.ct).map(&fetched).sum()), op.output().bytes()];
        // HMX waits for each block's weights and first chunk, and is done before its last is written.
        let last = (chunks - 1) * blocking.ct..self.pixel_tiles;
        plan.exposed_ddr_bytes = kernel + input(fetched(0..blocking.ct)) + F32_BYTES * cout * written(last);
    }
}
