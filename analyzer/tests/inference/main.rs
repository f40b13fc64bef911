//! Inference against the truth: the executor's log without its `# hexprof` lines is what a device prints.
//! `-- --nocapture` shows the rates that docs/phases.md and docs/tiling.md give.

mod cases;

use std::collections::BTreeMap;

use hexprof_analyzer::phases::{Analyser, Limit};
use hexprof_analyzer::tiling::{OpTiling, Outcome, Spread, Stage, Tile, TilingOptions};
use hexprof_model::{Cycles, Direction, EventKind, WaitCause};

use self::cases::Case;

const CASES: u64 = 300;

#[derive(Clone, Copy, Default)]
struct Rate {
    held: u64,
    tried: u64,
}

/// By claim.
#[derive(Default)]
struct Rates(BTreeMap<String, Rate>);

impl Rates {
    fn note(&mut self, claim: impl Into<String>, holds: bool) {
        let rate = self.0.entry(claim.into()).or_default();
        rate.held += u64::from(holds);
        rate.tried += 1;
    }

    fn require(&self, claim: &str, share: f64, tries: u64) {
        let Rate { held, tried } = self.0[claim];
        assert!(tried >= tries && held as f64 >= share * tried as f64, "{claim}: {held} of {tried}");
    }
}

#[test]
fn what_is_inferred_from_a_devices_lines_is_true() {
    let mut rates = Rates::default();
    for seed in 0..CASES {
        let case = Case::seeded(seed);
        let tiling = OpTiling::of(&case.stripped, &case.stripped.ops[0], &TilingOptions::default()).unwrap();
        rates.note(format!("cases on {}", case.plan.path), true);
        check_recovered(&case, &tiling, &mut rates);
        check_traffic(&case, &tiling);
        check_planner(&case, &tiling, &mut rates);
        check_tiles(&case, &mut rates);
        check_phases(&case, &mut rates);
    }
    for (claim, Rate { held, tried }) in &rates.0 {
        println!("{claim}: {held} of {tried}");
    }
    rates.require("verdict right", 0.9, 100);
    rates.require("other tiling refuted", 0.8, 100);
    rates.require("transfer in the right stage", 0.995, 10_000);
    rates.require("HMX job with its input and output steps", 0.995, 1000);
    rates.require("tiled step in the right chunk", 0.98, 1000);
    rates.require("CONV_2D ct exact", 0.7, 100);
    rates.require("CONV_2D path exact", 0.9, 100);
}

fn check_recovered(case: &Case, tiling: &OpTiling, rates: &mut Rates) {
    let plan = &case.plan;
    let op = &case.spec.op;
    let recovered = tiling.recovered.as_ref().unwrap();
    assert!(recovered.known_order && recovered.paths.contains(&plan.path), "{case}: {recovered:?}");
    assert_eq!(recovered.hmx_jobs, plan.hmx_jobs, "{case}");
    rates.note(format!("{op} path exact"), recovered.paths.len() == 1);
    for (name, count) in &recovered.counts {
        assert_eq!(Some(*count), plan.count(name), "{case}: {name}");
    }
    for (name, bounds) in &recovered.params {
        assert!(bounds.contains(plan.param(name).unwrap()), "{case}: {name} {bounds}");
        rates.note(format!("{op} {name} exact"), bounds.exact().is_some());
    }
    if let Some(candidates) = &tiling.candidates {
        assert!(candidates.contains(&case.spec.conv), "{case}");
        rates.note(format!("{op} stride and padding exact"), candidates.len() == 1);
    }
}

/// Against the bytes that the executor moved and the multiplies that it ran.
fn check_traffic(case: &Case, tiling: &OpTiling) {
    let traffic = tiling.traffic.as_ref().unwrap_or_else(|| panic!("{case}: no traffic"));
    let holds = |spread: Spread, truth: f64| spread.least - 1e-9 <= truth && truth <= spread.most + 1e-9;
    for (operand, spread) in [traffic.weight_fetches, traffic.input_fetches].into_iter().enumerate() {
        let truth = case.program.ddr_bytes[operand] as f64 / case.spec.inputs[operand].bytes() as f64;
        assert!(holds(spread, truth), "{case}: operand {operand} is fetched {truth} times, not {spread:?}");
    }
    assert_eq!(traffic.padding_waste.is_some(), case.program.tile_multiplies > 0, "{case}");
    if let Some(waste) = traffic.padding_waste {
        let flops = hexprof_analyzer::Cost::of(case.stripped.ops[0].shape()).flops.unwrap();
        assert!(holds(waste, 1.0 - flops as f64 / (65536 * case.program.tile_multiplies) as f64), "{case}");
    }
}

fn check_planner(case: &Case, tiling: &OpTiling, rates: &mut Rates) {
    if case.is_upstreams {
        assert_eq!(tiling.planner, Outcome::Confirmed, "{case}: {:?}", tiling.checks);
        rates.note("upstream's tiling confirmed", true);
    } else {
        rates.note("other tiling refuted", tiling.planner == Outcome::Refuted);
        assert_eq!(tiling.plan.is_none(), tiling.planner == Outcome::Refuted, "{case}");
        let mut stated = TilingOptions::default();
        stated.settings = case.plan.settings();
        let stated = OpTiling::of(&case.stripped, &case.stripped.ops[0], &stated).unwrap();
        assert_eq!(stated.planner, Outcome::Confirmed, "{case}: {:?}", stated.checks);
    }
}

fn check_tiles(case: &Case, rates: &mut Rates) {
    let batch = &case.stripped;
    let op = &case.stripped.ops[0];
    let tiles = Tile::all_of(batch, op);
    let mut stages = BTreeMap::new();
    for tile in &tiles {
        let chain = tile.chain();
        assert!(chain.windows(2).all(|pair| pair[0].span.end() <= pair[1].span.start()), "{case}: {chain:?}");
        let prepared_and_written =
            chain.iter().filter(|step| matches!(step.stage, Stage::Prepare | Stage::Output));
        if case.plan.hmx_jobs > 0 {
            rates.note("HMX job with its input and output steps", prepared_and_written.count() == 2);
        }
        let steps =
            [Stage::Resident, Stage::Fetch, Stage::Store].into_iter().flat_map(|stage| tile.steps(stage));
        stages.extend(steps.map(|step| ((step.thread, step.span.start()), step.stage)));
    }
    if let (Some(ct), "tiled") = (case.plan.param("ct"), case.plan.path) {
        for (tile, chunk) in tiles.iter().zip((0..case.plan.count("chunks").unwrap()).cycle()) {
            for step in tile.steps(Stage::Prepare).chain(tile.steps(Stage::Output)) {
                rates.note("tiled step in the right chunk", u64::from(step.span.info()) / ct == chunk);
            }
        }
    }
    let streamed = u8::from(case.spec.kind.is_convolution());
    for (trace, spans) in batch.spans_of(op) {
        let transfers = case.truth.transfers.iter().filter(|transfer| transfer.thread == trace.thread);
        for (span, transfer) in spans.iter().filter(|span| span.kind() == EventKind::DMA).zip(transfers) {
            let truth = match transfer.direction {
                Direction::Write => Stage::Store,
                _ if transfer.operand == streamed => Stage::Fetch,
                _ => Stage::Resident,
            };
            if let Some(stage) = stages.get(&(trace.thread, span.start())).filter(|_| transfer.bytes > 0) {
                rates.note("transfer in the right stage", *stage == truth);
            }
        }
    }
}

fn check_phases(case: &Case, rates: &mut Rates) {
    let profile = Analyser::default().profile(&case.stripped, &case.stripped.ops[0], 0);
    let timing = case.program.time(&case.chip);
    // Each stamp is rounded to a cycle.
    let slack = |spans: u64| spans + 1;
    assert!(profile.hmx_cycles.unwrap().0.abs_diff(timing.hmx_busy.0) <= slack(case.plan.hmx_jobs), "{case}");
    let in_flight = profile.dma_in_flight_cycles.unwrap().0;
    assert!(in_flight + slack(case.program.descriptors) >= timing.dma_busy.0, "{case}");
    for load in &profile.threads {
        let waits = case.truth.waits.iter().filter(|w| w.thread == load.thread && w.cause == WaitCause::Dma);
        let waited: Cycles = waits.map(|wait| wait.end - wait.start).sum();
        assert!(waited <= load.dma_wait_cycles, "{case}: thread {} waited {waited:?}", load.thread);
    }
    if let Some(limit) = case.clear_limit() {
        let is_right = profile.verdict.limit == limit;
        rates.note("verdict right", is_right);
        rates.note(format!("verdict right where {} limits", limit.name()), is_right);
        rates.note("verdict withheld", profile.verdict.limit == Limit::NotEnoughData);
        if !is_right {
            println!("{case}: {} limits it. {}", limit.name(), profile.verdict.sentence());
        }
    }
}
