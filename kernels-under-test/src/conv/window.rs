//! The planners of the WINDOW path, and of its folded form.
//!
//! The padded images lie end to end as one line of positions. The input is converted to fp16 once, and
//! HMX reads it at a shifted position for each kernel tap. Folding moves the kernel's columns into the
//! channels, which fills a tile better when there are few channels.

use std::ops::Range;

use super::buffers::{
    Blocking, Extent, MAX_CHUNK_TILES, MAX_STEP_TILES, OUTPUT_STAGE_BYTES, SIDE, TILE_BYTES,
};
use super::line::Line;
use super::{FOLDED, WINDOW};
use crate::error::require;
use crate::geometry::Geometry;
use crate::plan::check_fit;
use crate::sizes::{F32_BYTES, VECTOR_BYTES};
use crate::split::{halvings, halvings_up, length, pieces, share};
use crate::{Knob, OpSpec, Plan, PlanError, PlanOptions, Planner};

const PLAIN_SLICES: [u64; 5] = [2, 4, 8, 16, 32];
const MAX_SLICE_TAPS: u64 = 16;
const WEIGHT_SCRATCH_BYTES: u64 = 256 << 10;
/// The scratch for a plain kernel is so many buffers of raw weights, and a fixed part. Upstream counts a smaller
/// fixed part when it chooses the slice than when it lays out VTCM.
const PLAIN_SCRATCH_BUFFERS: u64 = 3;
const PLAIN_EXTRA_BYTES: u64 = 8320;
const PLAIN_EXTRA_BYTES_IN_CHOICE: u64 = 8192;
/// What upstream adds to an input buffer, unless the input is WHCN and not folded.
const STAGE_EXTRA_BYTES: u64 = 256;
/// The limits of the folded path.
const FOLDED_MAX_WIDTH: u64 = 63;
const FOLDED_MAX_TAPS: u64 = 16;
const FOLDED_MIN_COUT: u64 = 16;
/// The planners start from a chunk of at least so many halos, and from at most so many chunks.
const HALOS_PER_CHUNK: u64 = 4;
const USUAL_CHUNKS: u64 = 4;
/// The first-fit planner starts from a chunk of at least this many tiles.
const LEAST_USUAL_CHUNK_TILES: u64 = 8;
/// It halves a chunk down to this before it shrinks anything else.
const SMALL_CHUNK_TILES: u64 = 64;
const USUAL_STEP_TILES: u64 = 8;

pub(super) fn folds(g: &Geometry) -> bool {
    g.kw > 1
        && g.kw * g.cin <= SIDE
        && g.ow <= FOLDED_MAX_WIDTH
        && g.taps() <= FOLDED_MAX_TAPS
        && g.cout >= FOLDED_MIN_COUT
        && (!g.cwhn || g.d0 == 1)
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    pub(super) g: Geometry,
    pub(super) folded: bool,
    pub(super) extent: Extent,
    /// The input as it is staged, and the output among the positions that HMX computes.
    pub(super) input: Line,
    pub(super) output: Line,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct WindowTiling {
    pub(super) blocking: Blocking,
    /// Tiles per input step.
    pub(super) sb: u64,
    /// Tiles per output step.
    pub(super) st: u64,
    /// A unit of weight packing: channels of a plain kernel, or taps of a Cout-first one.
    pub(super) cs: u64,
}

impl Window {
    pub(super) fn new(g: Geometry, folded: bool) -> Result<Self, PlanError> {
        require(g.s0 == 1 && g.s1 == 1, || "the window and folded paths need stride 1".to_owned())?;
        require(!folded || folds(&g), || {
            "the folded path needs KW > 1, KW*Cin <= 32, KW*KH <= 16, Cout >= 16, an output under 64 wide, \
             and no dilation along the width of a CWHN input"
                .to_owned()
        })?;
        let channels = if folded { g.kw * g.cin } else { g.cin };
        let taps = if folded { g.kh } else { g.taps() };
        let pitch = if folded { g.ow } else { g.iw + 2 * g.p0 };
        let across = if folded { 0 } else { (g.kw - 1) * g.d0 };
        let image_rows = g.ih + 2 * g.p1;
        let positions = ((g.images - 1) * image_rows + g.oh - 1).saturating_mul(pitch).saturating_add(g.ow);
        let planes = channels.div_ceil(SIDE);
        let extent = Extent {
            row_tiles: g.cout.div_ceil(SIDE),
            pixel_tiles: positions.div_ceil(SIDE),
            depth: taps * planes,
            planes,
            halo: ((g.kh - 1) * g.d1 * pitch + across) / SIDE + 1,
        };
        let output = Line { pitch, image_rows, margin: [0, 0], size: [g.ow, g.oh], images: g.images };
        let pitch = if folded { g.iw } else { pitch };
        let left = if folded { 0 } else { g.p0 };
        let input = Line { pitch, margin: [left, g.p1], size: [g.iw, g.ih], ..output };
        Ok(Self { g, folded, extent: extent.checked()?, input, output })
    }

    /// One of a thread's two input buffers.
    pub(super) fn stage_bytes(&self, sb: u64) -> u64 {
        let g = &self.g;
        let pixels = if self.folded { g.iw * ((SIDE * sb).div_ceil(g.ow) + 1) } else { SIDE * sb };
        let extra = if self.folded || g.cwhn { STAGE_EXTRA_BYTES } else { 0 };
        (F32_BYTES * g.cin * pixels + extra).next_multiple_of(VECTOR_BYTES)
    }

    /// One of a thread's two buffers for weights as they are in DDR.
    pub(super) fn raw_weight_bytes(&self, cs: u64) -> u64 {
        let g = &self.g;
        let vectors = if g.cout_first { cs } else { (cs * g.taps() * g.weight_bytes).div_ceil(VECTOR_BYTES) };
        SIDE * vectors * VECTOR_BYTES
    }

    pub(super) fn private_bytes(&self, tiling: &WindowTiling) -> u64 {
        let raw = self.raw_weight_bytes(tiling.cs);
        let weights =
            if self.g.cout_first { 2 * raw } else { PLAIN_SCRATCH_BUFFERS * raw + PLAIN_EXTRA_BYTES };
        let streaming = 2 * self.stage_bytes(tiling.sb) + OUTPUT_STAGE_BYTES * tiling.st;
        streaming.max(weights).next_multiple_of(TILE_BYTES)
    }

    fn vtcm_bytes(&self, tiling: &WindowTiling) -> u64 {
        self.extent.vtcm_bytes(tiling.blocking, self.private_bytes(tiling))
    }

    /// The units of weight packing for one row tile and 32 channels.
    pub(super) fn slices(&self, cs: u64) -> u64 {
        if self.g.cout_first { self.g.taps().div_ceil(cs) } else { SIDE / cs }
    }

    /// Rising. A folded kernel is packed in one way only.
    fn legal_slices(&self) -> Vec<u64> {
        match (self.folded, self.g.cout_first) {
            (true, true) => vec![self.g.kw],
            (true, false) => vec![SIDE],
            (false, true) => (1..=self.g.taps().min(MAX_SLICE_TAPS)).collect(),
            (false, false) => PLAIN_SLICES.to_vec(),
        }
    }

    /// The largest slice that its scratch allows, halved until every thread has a unit to pack.
    fn planned_slice(&self, nth: u64) -> u64 {
        let legal = self.legal_slices();
        let scratch =
            |cs: u64| PLAIN_SCRATCH_BUFFERS * self.raw_weight_bytes(cs) + PLAIN_EXTRA_BYTES_IN_CHOICE;
        let has_room = |cs: &u64| self.g.cout_first || scratch(*cs) <= WEIGHT_SCRATCH_BYTES;
        let mut cs = legal.iter().copied().rfind(has_room).unwrap_or(legal[0]);
        while cs > legal[0] && self.extent.row_tiles * self.extent.planes * self.slices(cs) < nth {
            cs = cs.div_ceil(2);
        }
        cs
    }

    fn usual_chunk(&self, least: u64) -> u64 {
        let Extent { pixel_tiles, halo, .. } = self.extent;
        let wanted = (HALOS_PER_CHUNK * halo).max(pixel_tiles.div_ceil(USUAL_CHUNKS));
        wanted.max(least).min(MAX_CHUNK_TILES).min(pixel_tiles)
    }

    /// Shrinks one thing after another until the tiling fits, or nothing is left to shrink.
    fn first_fit(&self, options: &PlanOptions) -> WindowTiling {
        let g = &self.g;
        let vtcm = options.vtcm_bytes;
        let nth = options.hvx_threads.min(g.oh * g.cout * g.images);
        let rb = halvings_up(self.extent.row_tiles).find(|rb| self.extent.weight_bytes(*rb) <= vtcm / 2);
        let mut tiling = WindowTiling {
            blocking: Blocking { rb: rb.unwrap_or(1), ct: self.usual_chunk(LEAST_USUAL_CHUNK_TILES), nth },
            sb: USUAL_STEP_TILES,
            st: g.ow.div_ceil(SIDE).clamp(USUAL_STEP_TILES, MAX_STEP_TILES),
            cs: self.planned_slice(nth),
        };
        while self.vtcm_bytes(&tiling) > vtcm {
            let WindowTiling { blocking: Blocking { rb, ct, .. }, sb, st, .. } = &mut tiling;
            if *ct > SMALL_CHUNK_TILES {
                *ct /= 2;
            } else if *rb > 1 {
                *rb = rb.div_ceil(2);
            } else if *sb > 1 || *st > 1 {
                *sb = (*sb / 2).max(1);
                *st = (*st / 2).max(1);
            } else if *ct > 1 {
                *ct /= 2;
            } else {
                break;
            }
        }
        tiling
    }

    /// The cheapest tiling with the most resident weights that costs less than `first`.
    fn cheaper_than(&self, first: &WindowTiling, options: &PlanOptions) -> Option<WindowTiling> {
        let cost = |tiling: &WindowTiling| {
            self.extent.blocks(tiling.blocking.rb).saturating_mul(self.extent.packing_cost(tiling.blocking))
        };
        let mut larger = halvings_up(self.extent.row_tiles).take_while(|rb| *rb > first.blocking.rb);
        larger.find_map(|rb| {
            let steps = halvings(first.blocking.nth)
                .flat_map(|nth| halvings(USUAL_STEP_TILES).map(move |sb| (nth, sb)));
            let candidates = steps.flat_map(|(nth, sb)| {
                let with = move |ct| WindowTiling { blocking: Blocking { rb, ct, nth }, sb, ..*first };
                let private = self.private_bytes(&with(0));
                let fitting = self.extent.largest_chunk(with(0).blocking, private, options.vtcm_bytes);
                let ct = fitting.min(self.usual_chunk(1));
                let even = ct.saturating_sub((ct + self.extent.halo) % nth);
                [ct, even].into_iter().filter(|ct| *ct > 0).map(with)
            });
            candidates.min_by_key(cost).filter(|best| cost(best) < cost(first))
        })
    }

    pub(super) fn can_fit(&self, options: &PlanOptions) -> bool {
        self.vtcm_bytes(&self.first_fit(options)) <= options.vtcm_bytes
    }

    pub(super) fn tiling(&self, options: &PlanOptions) -> Result<WindowTiling, PlanError> {
        let first = self.first_fit(options);
        let searches = options.planner == Planner::Cost && !self.folded;
        let planned = searches.then(|| self.cheaper_than(&first, options)).flatten().unwrap_or(first);
        let settings = &options.settings;
        let step = |key, planned| settings.or_planned(key, planned, 1..=MAX_STEP_TILES, "the largest step");
        let cs = settings.get("cs").unwrap_or(planned.cs);
        let legal = self.legal_slices();
        if !legal.contains(&cs) {
            return Err(PlanError::Setting(format!("cs={cs} is out of range: it must be one of {legal:?}")));
        }
        let blocking = self.extent.stated(planned.blocking, options)?;
        Ok(WindowTiling { blocking, sb: step("sb", planned.sb)?, st: step("st", planned.st)?, cs })
    }

    pub(super) fn plan(&self, op: &OpSpec, options: &PlanOptions) -> Result<Plan, PlanError> {
        let tiling = self.tiling(options)?;
        check_fit(self.vtcm_bytes(&tiling), options)?;
        let WindowTiling { blocking, sb, st, cs } = tiling;
        let Blocking { rb, ct, nth } = blocking;
        let mut plan = Plan::new(op, options, if self.folded { FOLDED } else { WINDOW });
        plan.params = vec![("rb", rb), ("ct", ct), ("sb", sb), ("st", st), ("cs", cs), ("nth", nth)];
        let fetched = |chunk| self.pixels_fetched(&tiling, chunk);
        let written = |chunk: Range<u64>| self.output.pixels_in(&(SIDE * chunk.start..SIDE * chunk.end));
        self.extent.describe(&mut plan, op, blocking, self.private_bytes(&tiling), fetched, written);
        let multiplied = self.extent.pixel_tiles - self.tiles_between_images();
        plan.tile_multiplies = self.extent.row_tiles * multiplied * self.extent.depth;
        Ok(plan)
    }

    pub(super) fn knobs(&self, options: &PlanOptions) -> Vec<Knob> {
        let own = [
            Knob::new("sb", "tiles per input step", 1..=MAX_STEP_TILES),
            Knob::new("st", "tiles per output step", 1..=MAX_STEP_TILES),
            Knob::new("cs", "channels or taps per unit of weight packing", self.legal_slices()),
        ];
        self.extent.knobs(own, options)
    }

    /// Each chunk fetches its halo again.
    fn pixels_fetched(&self, tiling: &WindowTiling, chunk: Range<u64>) -> u64 {
        let packed = chunk.start..chunk.end + self.extent.halo;
        let nth = tiling.blocking.nth;
        let fetched = |tiles: Range<u64>| self.input.pixels_in(&self.staged(&tiles));
        if self.folded {
            (0..nth).flat_map(|thread| pieces(share(&packed, thread, nth), tiling.sb)).map(fetched).sum()
        } else {
            fetched(packed)
        }
    }

    /// The positions of the input that packing these tiles needs. Folding needs whole rows.
    pub(super) fn staged(&self, tiles: &Range<u64>) -> Range<u64> {
        let positions = SIDE * tiles.start..SIDE * tiles.end;
        let rows = self.output.rows_under(&positions);
        if self.folded { rows.start * self.input.pitch..rows.end * self.input.pitch } else { positions }
    }

    /// The whole tiles between the last output of an image and the first of the next. HMX skips them.
    fn tiles_between_images(&self) -> u64 {
        let g = &self.g;
        let Line { pitch, image_rows, .. } = self.output;
        let gaps = (1..g.images).map(|next| {
            let last_row = (next - 1) * image_rows + g.oh - 1;
            (last_row * pitch + g.ow).div_ceil(SIDE)..next * image_rows * pitch / SIDE
        });
        gaps.map(|gap| length(&gap)).sum()
    }

    pub(super) fn is_between_images(&self, tile: u64) -> bool {
        let Line { pitch, image_rows, .. } = self.output;
        let start = SIDE * tile % (image_rows * pitch);
        start >= (self.g.oh - 1) * pitch + self.g.ow && start + SIDE <= image_rows * pitch
    }
}
