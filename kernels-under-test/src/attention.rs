//! Upstream's plans for FLASH_ATTN_EXT. No kernel here runs them: they are held against logs.
//!
//! On HMX, the heads that share a KV head are stacked as rows, and a block is `br` tokens by `bc` keys. On HVX,
//! each row of queries streams all its keys and values, 64 at a time.

use hexprof_executor::TILE_BYTES;
use hexprof_model::{Region, Shape, Tensor};

use crate::sizes::{F16_BYTES, F32_BYTES, RegionSize, SCALE_BYTES, VECTOR_BYTES, VECTOR_PAIR_BYTES};
use crate::{PlanOptions, PlanSummary, Planner, Tiling};

const TILE: u64 = 32;
const KEY_STEP: u64 = 64;
/// On HMX, the size of a key and of a value is padded to a multiple of this.
const HEAD_SIZE_STEP: u64 = 64;
const HVX_MASK_CACHE_BYTES: u64 = 16 << 10;
/// On HMX, the blocks of a mask that VTCM holds if all heads share that mask.
const MASK_CACHE_SLOTS: u64 = 4;
/// The VTCM that the later planner leaves free.
const LATER_RESERVED_BYTES: u64 = 128;
/// The later planner limits `bc` for an op with at most so many tokens and keys.
const SMALL_OP_TOKENS: u64 = 16;
const SMALL_OP_KEYS: u64 = 2048;
const SMALL_OP_MAX_BC: u64 = 256;
/// The threads share the softmax in tasks of this many rows.
const SOFTMAX_TASK_ROWS: u64 = 64;
/// What upstream's cost model charges for a block of tokens, a block of keys, and each softmax task of a thread.
const QUERY_BLOCK_COST: u64 = 800;
const KEY_BLOCK_COST: u64 = 200;
const SOFTMAX_TASK_COST: u64 = 600;
/// A pipeline needs this many blocks of keys.
const PIPELINE_BLOCKS: u64 = 3;
/// The two inputs that an op may lack.
const MASK_INPUT: usize = 3;
const SINKS_INPUT: usize = 4;
/// With no dim beyond these, no size overflows and the search stays short.
const LONGEST: u64 = 1 << 20;
const WIDEST: u64 = 1 << 10;

/// Which of upstream's planners for attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AttentionPlanner {
    /// That of August 2026.
    August,
    /// Later builds: heads of any multiple of 8, a mask cache only where there is a mask, and sinks.
    Later,
}

/// How one attention op is cut into blocks and laid out in VTCM.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AttentionPlan {
    /// The path is `hmx-pipe`, `hmx-seq` or `hvx`.
    pub summary: PlanSummary,
    /// `query blocks` and `key blocks`.
    pub counts: Vec<(&'static str, u64)>,
    /// Only their sizes are upstream's.
    pub regions: Vec<Region>,
    /// How often each key and value is fetched.
    pub key_fetches: u64,
}

/// The dims of one attention op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attention {
    /// The queries of one head and sequence.
    pub tokens: u64,
    /// The keys of one head and sequence.
    pub keys: u64,
    /// The KV heads of all sequences.
    pub kv_heads: u64,
    /// The query heads that share one KV head.
    pub group: u64,
    key_size: u64,
    value_size: u64,
    query_element_bytes: u64,
    /// 0 without a mask.
    mask_heads: u64,
    sink_bytes: u64,
    /// Of the keys and values, and of all other operands.
    kv_bytes: u64,
    other_bytes: u64,
}

#[derive(Clone, Copy)]
struct Blocks {
    br: u64,
    bc: u64,
    /// More than one only in a pipeline.
    threads: u64,
}

fn down(value: u64, step: u64) -> u64 {
    value / step * step
}

fn up(value: u64, step: u64) -> u64 {
    value.next_multiple_of(step)
}

/// The room for a row of fp16 values, in whole vectors.
fn half_row_bytes(elements: u64) -> u64 {
    up(F16_BYTES * elements, VECTOR_BYTES)
}

impl Attention {
    /// `None` for another op, and for dims that no attention has.
    pub fn of(shape: &Shape) -> Option<Self> {
        let queries = shape.input(0)?;
        let keys = shape.input(1)?;
        let values = shape.input(2)?;
        let [key_size, tokens, heads, sequences] = queries.dims;
        let is_sane = [tokens, keys.dims[1]].iter().all(|length| (1..=LONGEST).contains(length))
            && [key_size, values.dims[0], heads, sequences, keys.dims[2]]
                .iter()
                .all(|size| (1..=WIDEST).contains(size));
        if shape.op != "FLASH_ATTN_EXT" || !is_sane || !heads.is_multiple_of(keys.dims[2]) {
            return None;
        }
        let mask = shape.input(MASK_INPUT);
        let mask_bytes = mask.map_or(Some(0), Tensor::bytes)?;
        Some(Self {
            tokens,
            keys: keys.dims[1],
            kv_heads: keys.dims[2] * sequences,
            group: heads / keys.dims[2],
            key_size,
            value_size: values.dims[0],
            query_element_bytes: queries.ty.bytes(1)?,
            mask_heads: mask.map_or(0, |mask| mask.dims[2]),
            sink_bytes: shape.input(SINKS_INPUT).map_or(0, |_| up(F32_BYTES * heads, VECTOR_BYTES)),
            kv_bytes: keys.bytes()?.checked_add(values.bytes()?)?,
            other_bytes: queries.bytes()?.checked_add(shape.output()?.bytes()?)?.checked_add(mask_bytes)?,
        })
    }

    /// The plan on HVX.
    pub fn on_hvx(&self, options: &PlanOptions) -> AttentionPlan {
        let threads = options.hvx_threads;
        let parts = [
            RegionSize::new("queries", up(self.key_size * self.query_element_bytes, VECTOR_BYTES)),
            RegionSize::new("keys", 2 * KEY_STEP * half_row_bytes(self.key_size)),
            RegionSize::new("values", 2 * KEY_STEP * half_row_bytes(self.value_size)),
            RegionSize::new("sums", up(F32_BYTES * self.value_size, VECTOR_BYTES)),
            RegionSize::new("mask cache", if self.mask_heads > 0 { HVX_MASK_CACHE_BYTES } else { 0 }),
        ];
        let parts = parts.map(|part| RegionSize { bytes: threads * part.bytes, ..part });
        let params = Tiling { path: "hvx", values: vec![("br", 1), ("bc", KEY_STEP), ("nth", threads)] };
        self.plan(params, &parts, self.tokens * self.group)
    }

    /// The plan on HMX. `None` if nothing fits, or if that planner would not take the op.
    pub fn on_hmx(&self, planner: AttentionPlanner, options: &PlanOptions) -> Option<AttentionPlan> {
        let padded = Self {
            key_size: up(self.key_size, HEAD_SIZE_STEP),
            value_size: up(self.value_size, HEAD_SIZE_STEP),
            ..*self
        };
        if planner == AttentionPlanner::August && padded != *self {
            return None;
        }
        let blocks = padded.search(planner, options)?;
        let path = if blocks.threads > 1 { "hmx-pipe" } else { "hmx-seq" };
        let params =
            Tiling { path, values: vec![("br", blocks.br), ("bc", blocks.bc), ("nth", blocks.threads)] };
        let query_blocks = self.tokens.div_ceil(blocks.br);
        let mut plan = self.plan(params, &padded.parts(planner, blocks), query_blocks);
        plan.summary.hmx_jobs = self.kv_heads * query_blocks * (2 * self.keys.div_ceil(blocks.bc) + 1);
        plan.summary.tile_multiplies = padded.tile_multiplies(blocks);
        Some(plan)
    }

    fn plan(&self, params: Tiling, parts: &[RegionSize], key_fetches: u64) -> AttentionPlan {
        let mut regions = Vec::new();
        let mut vtcm_bytes = 0;
        for &RegionSize { name, bytes } in parts.iter().filter(|part| part.bytes > 0) {
            regions.push(Region::new(name, vtcm_bytes, bytes));
            vtcm_bytes += bytes;
        }
        let counts = vec![
            ("query blocks", self.tokens.div_ceil(params.values[0].1)),
            ("key blocks", self.keys.div_ceil(params.values[1].1)),
        ];
        let summary = PlanSummary {
            planner: Planner::default(),
            conv: None,
            params,
            vtcm_bytes,
            hmx_jobs: 0,
            tile_multiplies: 0,
            ddr_bytes: self.kv_bytes.saturating_mul(key_fetches).saturating_add(self.other_bytes),
        };
        AttentionPlan { summary, counts, regions, key_fetches }
    }

    /// For each block of tokens, from the largest down, the largest block of keys that fits. The cheapest wins.
    fn search(&self, planner: AttentionPlanner, options: &PlanOptions) -> Option<Blocks> {
        let is_later = planner == AttentionPlanner::Later;
        let budget = options.vtcm_bytes.saturating_sub(if is_later { LATER_RESERVED_BYTES } else { 0 });
        let may_pipeline = self.keys >= PIPELINE_BLOCKS * KEY_STEP
            && options.hvx_threads > 1
            && !(is_later && self.mask_heads > 1);
        let mut widest =
            down(if may_pipeline { self.keys / PIPELINE_BLOCKS } else { self.keys }, KEY_STEP).max(KEY_STEP);
        if is_later && self.tokens <= SMALL_OP_TOKENS && self.keys <= SMALL_OP_KEYS {
            widest = widest.min(SMALL_OP_MAX_BC);
        }
        let threads_at = |bc: u64| {
            if may_pipeline && self.keys.div_ceil(bc) >= PIPELINE_BLOCKS { options.hvx_threads } else { 1 }
        };
        let fits =
            |blocks: Blocks| self.parts(planner, blocks).iter().map(|part| part.bytes).sum::<u64>() <= budget;
        let step = TILE.div_ceil(self.group);
        let mut candidates = Vec::new();
        let mut bc = 0;
        // A smaller block of tokens leaves at least as much room for keys.
        for br in (1..=(self.tokens / step).max(1)).rev().map(|steps| steps * step) {
            while bc < widest && fits(Blocks { br, bc: bc + KEY_STEP, threads: threads_at(bc + KEY_STEP) }) {
                bc += KEY_STEP;
            }
            candidates.extend((bc > 0).then(|| Blocks { br, bc, threads: threads_at(bc) }));
        }
        candidates.into_iter().min_by_key(|&Blocks { br, bc, threads }| {
            let softmax_tasks = (self.group * br).div_ceil(SOFTMAX_TASK_ROWS);
            let key_block =
                KEY_BLOCK_COST + SOFTMAX_TASK_COST * softmax_tasks.div_ceil(softmax_tasks.min(threads));
            let cost = self.tokens.div_ceil(br) * (QUERY_BLOCK_COST + self.keys.div_ceil(bc) * key_block);
            (cost, std::cmp::Reverse(br * bc))
        })
    }

    fn parts(&self, planner: AttentionPlanner, Blocks { br, bc, threads }: Blocks) -> [RegionSize; 7] {
        let tiles = |elements: u64| up(F16_BYTES * elements, TILE_BYTES);
        let rows = up(self.group * br, TILE);
        let sets = if threads > 1 { 2 } else { 1 };
        let column = up(F32_BYTES * rows, VECTOR_PAIR_BYTES);
        let one_set = tiles(bc * self.key_size) + tiles(bc * self.value_size) + 2 * tiles(rows * bc);
        let compute = sets * one_set + 2 * column + 2 * threads * up(F16_BYTES * bc, VECTOR_PAIR_BYTES);
        let raw_queries = up(rows * self.key_size * self.query_element_bytes, VECTOR_BYTES);
        let raw_row = half_row_bytes(self.key_size) + half_row_bytes(self.value_size);
        let mask_slots = match (planner, self.mask_heads) {
            (AttentionPlanner::August, _) | (_, 1) => MASK_CACHE_SLOTS,
            (_, 0) => 0,
            _ => self.group,
        };
        let sinks = if planner == AttentionPlanner::August { 0 } else { self.sink_bytes };
        [
            RegionSize::new("query tiles", tiles(rows * self.key_size)),
            RegionSize::new("output", 2 * tiles(rows * self.value_size)),
            RegionSize::new("diagonals", (sets + 1) * (rows / TILE) * TILE_BYTES),
            RegionSize::new("tiles and scores", compute.max(raw_queries)),
            RegionSize::new("raw keys, values", 2 * bc * raw_row),
            RegionSize::new("softmax state", 2 * column + 2 * SCALE_BYTES + half_row_bytes(rows) + sinks),
            RegionSize::new("mask cache", mask_slots * up(br * half_row_bytes(bc), VECTOR_PAIR_BYTES)),
        ]
    }

    /// For each row of tiles: the scores, the update of the output for each block of keys, and its scaling.
    fn tile_multiplies(&self, Blocks { br, bc, .. }: Blocks) -> u64 {
        let row_tiles = self.tokens / br * (self.group * br).div_ceil(TILE)
            + (self.group * (self.tokens % br)).div_ceil(TILE);
        let key_tiles = self.keys.div_ceil(TILE);
        let each = key_tiles * self.key_size / TILE
            + self.value_size / TILE * (key_tiles + self.keys.div_ceil(bc) + 1);
        (self.kv_heads * row_tiles).saturating_mul(each)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The figures are from upstream's own header.
    #[test]
    fn plans_are_upstreams() {
        let cases = [
            ([4, 64, 512, 512, 4], "hmx-pipe br=512 bc=128 nth=4", 3971584),
            ([4, 64, 208, 768, 4], "hmx-pipe br=208 bc=256 nth=4", 2890880),
            ([4, 128, 512, 4096, 6], "hmx-pipe br=176 bc=832 nth=6", 8271744),
            ([1, 128, 1024, 1024, 8], "hmx-pipe br=1024 bc=320 nth=8", 6912512),
            ([8, 256, 1, 2048, 6], "hmx-pipe br=4 bc=640 nth=6", 2878080),
            ([4, 128, 16, 128, 6], "hmx-seq br=16 bc=128 nth=1", 305280),
        ];
        for ([group, size, tokens, keys, threads], params, vtcm_bytes) in cases {
            let attention = Attention {
                tokens,
                keys,
                kv_heads: 8,
                group,
                key_size: size,
                value_size: size,
                query_element_bytes: 4,
                mask_heads: 1,
                sink_bytes: 0,
                kv_bytes: 0,
                other_bytes: 0,
            };
            let plan = attention
                .on_hmx(AttentionPlanner::August, &PlanOptions::new(8 << 20, threads))
                .unwrap()
                .summary;
            assert_eq!((plan.params.to_string().as_str(), plan.vtcm_bytes), (params, vtcm_bytes));
        }
    }
}
