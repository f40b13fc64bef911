//! The tiling of MUL_MAT_ID, with the experts that really ran.
//!
//! On HMX the experts run one after another, and the device plans each as a product of its own rows, with one
//! set of buffers. The VTCM size on the op's line is the host's and is not used, so only events check a plan.

use hexprof_kernels_under_test::{Plan, PlanOptions, WrittenOp};
use hexprof_model::Shape;
use hexprof_model::figures::{count, counted};

use super::recovered::{CountKind, SIDE};
use super::traced::{TracedOp, lacking_events};
use super::{Check, Chooser, OpTiling, Outcome, PlanLayout, PlanSource, Recovered, Spread, Traffic};
use crate::cost::{experts_run, possible_experts};

pub(super) fn tiling(
    shape: &Shape,
    hardware: Option<&PlanOptions>,
    sample: Option<TracedOp>,
) -> Option<OpTiling> {
    let rows = shape.output()?.rows()?;
    let tokens = shape.output()?.dims[2];
    let not_recovered = lacking_events(sample);
    let traced = sample.filter(|_| not_recovered.is_none());
    let ran = traced.and_then(|TracedOp { batch, op }| experts_run(batch, op));
    let recovered = traced.map(|TracedOp { batch, op }| {
        let mut recovered = Recovered { known_order: ran.is_some(), ..Recovered::of_engines(batch, op) };
        if let Some(ran) = ran {
            recovered.add_count(CountKind::Experts, ran);
        }
        recovered
    });
    let experts = ran.unwrap_or(*possible_experts(shape)?.end()).max(1);
    let jobs = recovered.as_ref().map(|found| found.hmx_jobs).filter(|jobs| *jobs > 0);
    let plan = match hardware {
        _ if shape.op != "MUL_MAT_ID" => Err("hexprof has no planner for fused experts".to_owned()),
        _ if shape.kernel.path().map_or(jobs.is_none(), |path| path != "hmx-tiled") => {
            Err("hexprof plans experts only on the path hmx-tiled".to_owned())
        }
        None => Err("the log names no chip: add --chip".to_owned()),
        Some(options) => {
            plan_of_one(shape, rows.div_ceil(experts), options).ok_or_else(|| "it gives no plan".to_owned())
        }
    };
    let mut check = Check::unchecked(Chooser::Upstream, "the log does not show which experts ran");
    match (&plan, jobs.filter(|_| ran.is_some())) {
        (Err(reason), _) => check.reason.clone_from(reason),
        (Ok(plan), Some(jobs)) if plan.hmx_jobs.checked_mul(experts) == Some(jobs) => {
            check.outcome = Outcome::Confirmed;
            check.reason = format!(
                "each of the {} has its {}",
                counted(experts, "expert"),
                counted(plan.hmx_jobs, "HMX job")
            );
        }
        // With so few tokens, every expert has exactly one tile of rows.
        (Ok(plan), Some(jobs)) if tokens <= SIDE => {
            check.outcome = Outcome::Refuted;
            let predicted = counted(plan.hmx_jobs.saturating_mul(experts), "HMX job");
            check.reason = format!("it predicts {predicted}; the events show {}", count(jobs));
        }
        (Ok(_), Some(_)) => "the plan is the mean expert's, and the log does not give each one's rows"
            .clone_into(&mut check.reason),
        (Ok(_), None) => {}
    }
    let known = PlanSource::of(check.outcome).zip(plan.ok());
    let layout = known.as_ref().map(|(source, plan)| {
        let mut layout = PlanLayout::of(*source, plan, hardware.map(|options| options.vtcm_bytes));
        layout.counts.push((CountKind::Experts.key(), experts));
        let summary = &mut layout.summary;
        for total in [&mut summary.hmx_jobs, &mut summary.tile_multiplies, &mut summary.ddr_bytes] {
            *total = total.saturating_mul(experts);
        }
        layout
    });
    Some(OpTiling {
        traffic: known.and_then(|(source, plan)| traffic(source, &plan, rows as f64 / experts as f64)),
        tile_count: jobs.or(layout.as_ref().map(|layout| layout.summary.hmx_jobs)),
        plan: layout,
        recovered,
        not_recovered,
        ..OpTiling::with_check(shape, check)
    })
}

/// For an expert with so many rows. The 4-bit types take the same room in VTCM, so q4_0 stands for all.
fn plan_of_one(shape: &Shape, rows: u64, options: &PlanOptions) -> Option<Plan> {
    let weights = shape.input(0)?;
    let [k, n, ..] = weights.dims;
    let ty = match weights.ty.name() {
        "q4_1" | "iq4_nl" | "mxfp4" => "q4_0",
        other => other,
    };
    let mut product =
        WrittenOp::new(format!("MUL_MAT {k}:{n} x {k}:{}", rows.checked_next_multiple_of(SIDE)?));
    product.types = Some(format!("{ty} x f32"));
    let mut options = options.clone();
    options.settings.set_path("hmx-tiled").set("b", 1);
    product.spec().ok()?.plan(&options).ok()
}

/// Of the experts that ran, each of which has `rows` on average.
fn traffic(source: PlanSource, plan: &Plan, rows: f64) -> Option<Traffic> {
    let blocks = Spread::exactly(plan.count("blocks")? as f64);
    let padded = (rows / SIDE as f64).ceil() * SIDE as f64;
    Some(Traffic {
        source,
        input_fetches: Spread::exactly(1.0),
        weight_fetches: blocks,
        over_minimum: Spread { least: 1.0, ..blocks },
        padding_waste: Some(Spread::exactly(1.0 - rows / padded.max(1.0))),
    })
}
