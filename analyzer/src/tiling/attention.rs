//! The tiling of FLASH_ATTN_EXT: what its events show, and whether they and its VTCM size agree with a plan.

use hexprof_kernels_under_test::{Attention, AttentionPlan, AttentionPlanner, PlanOptions};
use hexprof_model::figures::{count, counted};
use hexprof_model::{Batch, EventKind, Op, Shape};

use super::layout::FLOPS_PER_TILE_MULTIPLY;
use super::recovered::{CountKind, spans_of_kind};
use super::traced::{TracedOp, lacking_events};
use super::{Bounds, Check, Chooser, OpTiling, Outcome, PlanLayout, PlanSource, Recovered, Spread, Traffic};
use crate::Cost;

const PATHS: [&str; 3] = ["hmx-pipe", "hmx-seq", "hvx"];
/// For a line that names no path: upstream's planner of August takes HMX for more tokens than this.
const MAX_TOKENS_ON_HVX: u64 = 4;
/// Each block of tokens has this many HMX jobs for each block of keys, and one more at its end.
const JOBS_PER_KEY_BLOCK: u64 = 2;

pub(super) fn tiling(
    shape: &Shape,
    hardware: Option<&PlanOptions>,
    sample: Option<TracedOp>,
) -> Option<OpTiling> {
    let attention = Attention::of(shape)?;
    let path = shape.kernel.path();
    let is_known = path.is_none_or(|path| PATHS.contains(&path));
    let not_recovered =
        lacking_events(sample).or((!is_known).then_some("the order of this kernel's events is not known"));
    let recovered = sample
        .filter(|_| not_recovered.is_none())
        .map(|TracedOp { batch, op }| recover(&attention, batch, op));
    let is_shared = sample.is_some_and(|sample| sample.batch.group.is_some());
    let on_hmx =
        recovered.as_ref().map(|found| found.hmx_jobs > 0).or(path.map(|path| path.starts_with("hmx")));
    let on_hmx = on_hmx.unwrap_or(attention.tokens > MAX_TOKENS_ON_HVX);
    let plans = match hardware {
        _ if !is_known => Err(format!("hexprof has no planner for the path {}", path.unwrap_or_default())),
        None => Err("the log names no chip: add --chip".to_owned()),
        Some(options) if on_hmx => {
            let planners = [AttentionPlanner::August, AttentionPlanner::Later].into_iter();
            Ok(planners.filter_map(|planner| attention.on_hmx(planner, options)).collect())
        }
        Some(options) => Ok(vec![attention.on_hvx(options)]),
    };
    let printed = shape.kernel.vtcm_bytes().filter(|_| !is_shared);
    let judged = plans.and_then(|plans: Vec<AttentionPlan>| {
        let judged = plans.into_iter().map(|plan| (judge(&plan, printed, recovered.as_ref()), plan));
        judged.min_by_key(|(check, _)| check.outcome).ok_or_else(|| "no tiling fits VTCM".to_owned())
    });
    let mut plan = None;
    let check = match judged {
        Ok((check, best)) => {
            plan = Some(best);
            check
        }
        Err(reason) => Check::unchecked(Chooser::Upstream, reason),
    };
    let known = PlanSource::of(check.outcome).zip(plan);
    let planned_jobs = known.as_ref().map(|(_, plan)| plan.summary.hmx_jobs);
    Some(OpTiling {
        traffic: known.as_ref().and_then(|(source, plan)| traffic(*source, shape, plan)),
        tile_count: recovered.as_ref().map(|found| found.hmx_jobs).or(planned_jobs).filter(|jobs| *jobs > 0),
        plan: known.map(|(source, plan)| PlanLayout {
            source,
            summary: plan.summary,
            counts: plan.counts,
            regions: plan.regions,
            vtcm_limit: hardware.map(|options| options.vtcm_bytes),
        }),
        recovered,
        not_recovered,
        ..OpTiling::with_check(shape, check)
    })
}

/// A unit is one block of tokens for one KV head. Thread 0 prepares its queries once.
fn recover(attention: &Attention, batch: &Batch, op: &Op) -> Recovered {
    let mut recovered = Recovered::of_engines(batch, op);
    if recovered.hmx_jobs == 0 {
        recovered.paths.push("hvx");
        recovered.known_order = true;
        return recovered;
    }
    let units = spans_of_kind(batch, op, EventKind::known(b"HVX_Q_PREP"))
        .filter(|thread| *thread == 0)
        .count() as u64;
    let jobs = recovered
        .hmx_jobs
        .checked_div(units)
        .filter(|jobs| jobs * units == recovered.hmx_jobs && jobs % JOBS_PER_KEY_BLOCK == 1);
    if let Some(jobs) = jobs.filter(|_| units.is_multiple_of(attention.kv_heads)) {
        let query_blocks = units / attention.kv_heads;
        let key_blocks = jobs / JOBS_PER_KEY_BLOCK;
        recovered.add_count(CountKind::QueryBlocks, query_blocks);
        recovered.add_count(CountKind::KeyBlocks, key_blocks);
        let unpadded =
            |bounds: Bounds| if query_blocks == 1 { Bounds::at_least(bounds.least) } else { bounds };
        recovered.add("br", Bounds::of_piece(attention.tokens, query_blocks).map(unpadded));
        recovered.add("bc", Bounds::of_piece(attention.keys, key_blocks));
        recovered.known_order = true;
    }
    recovered
}

fn judge(plan: &AttentionPlan, printed: Option<u64>, recovered: Option<&Recovered>) -> Check {
    let check = |outcome, reason: &str| Check { outcome, ..Check::unchecked(Chooser::Upstream, reason) };
    let jobs = plan.summary.hmx_jobs;
    let other_counts = recovered.is_some_and(|found| !found.counts.is_empty() && found.counts != plan.counts);
    match (printed, recovered.map(|found| found.hmx_jobs)) {
        (_, Some(seen)) if seen != jobs => check(
            Outcome::Refuted,
            &format!("it predicts {}; the events show {}", counted(jobs, "HMX job"), count(seen)),
        ),
        _ if other_counts => check(Outcome::Refuted, "the events show other blocks"),
        (Some(bytes), _) if bytes != plan.summary.vtcm_bytes => check(
            Outcome::Refuted,
            &format!(
                "it predicts {} bytes of VTCM; the log has {}",
                count(plan.summary.vtcm_bytes),
                count(bytes)
            ),
        ),
        (Some(_), Some(1..)) => check(Outcome::Confirmed, "its VTCM size and the events agree"),
        (Some(_), _) => check(Outcome::Confirmed, "its VTCM size is the logged one"),
        (None, Some(1..)) => check(Outcome::Confirmed, "the events agree"),
        (None, _) => check(Outcome::Unchecked, "the log has no VTCM size or HMX jobs to check"),
    }
}

/// The keys and values stand for the weights.
fn traffic(source: PlanSource, shape: &Shape, plan: &AttentionPlan) -> Option<Traffic> {
    let cost = Cost::of(shape);
    let multiplied = plan.summary.tile_multiplies as f64 * FLOPS_PER_TILE_MULTIPLY;
    let useful = cost.flops? as f64;
    Some(Traffic {
        source,
        input_fetches: Spread::exactly(1.0),
        weight_fetches: Spread::exactly(plan.key_fetches as f64),
        over_minimum: Spread::exactly(plan.summary.ddr_bytes as f64 / cost.bytes?.max(1) as f64),
        padding_waste: (multiplied > 0.0).then(|| Spread::exactly((1.0 - useful / multiplied).max(0.0))),
    })
}
