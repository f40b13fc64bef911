//! How often `phases` and `tiling` infer rightly on a build of llama.cpp, with the emulator's truth.
//!
//! Usage: `inference HEXPROF PACKAGE`. The package needs a v75 library, its `ggml.h`, and the knobs `mc`, `nc` and
//! `d` in its MUL_MAT planner, whose lines tell the true tiling. docs/phases.md and docs/tiling.md give the rates.

mod cases;
mod run;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use hexprof_analyzer::phases::{Analyser, Limit};
use hexprof_analyzer::tiling::{OpTiling, Outcome, TilingOptions};
use hexprof_model::chip::{Chip, Constant};
use hexprof_model::code::{CodeProfile, IntervalKind};

use self::run::{Bench, Ran};

/// An engine clearly limits an op if doubling its speed saves this share, and so many times as much as any other's.
const CLEAR_SAVING: f64 = 0.15;
const CLEAR_LEAD: f64 = 2.0;
/// How near to the truth an inferred time must be, in per cent of the op's time.
const HMX_TOLERANCE_PERCENT: u64 = 5;
const DMA_TOLERANCE_PERCENT: u64 = 10;
const TILE_SIDE: u64 = 32;
const ENGINES: [Limit; 3] = [Limit::Hmx, Limit::Hvx, Limit::Dma];
const OTHER_TILING: [&str; 3] = ["MC=64", "NC=96", "D=4"];

/// For each claim, whether it held in each try.
#[derive(Default)]
struct Rates(BTreeMap<String, Vec<bool>>);

impl Rates {
    fn note(&mut self, claim: impl Into<String>, holds: bool) {
        self.0.entry(claim.into()).or_default().push(holds);
    }

    /// A miss is worth a look, so it names the op.
    fn expect(&mut self, claim: &str, holds: bool, ran: &Ran) {
        if !holds {
            println!("missed: {claim}: {}", ran.op().node.text);
        }
        self.note(claim, holds);
    }
}

fn main() -> Result<()> {
    let [_, hexprof, package] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: inference HEXPROF PACKAGE");
    };
    let bench = Bench::new(hexprof, package, &cases::log())?;
    let chip = Chip::preset("v75").context("no such preset")?;
    let planned = bench.run(&chip, &[], "")?;
    let mut rates = Rates::default();
    for ran in planned.iter().chain(&bench.run(&chip, &OTHER_TILING, "MUL_MAT")?) {
        check_spans(ran, &mut rates)?;
        check_tiling(ran, &mut rates)?;
    }
    let quicker = std::thread::scope(|scope| {
        let run = |engine| bench.run(&with_twice_as_fast(&chip, engine), &[], "");
        ENGINES.map(|engine| scope.spawn(move || run(engine))).map(|run| run.join().expect("a run panicked"))
    });
    let quicker = quicker.into_iter().collect::<Result<Vec<_>>>()?;
    for (index, ran) in planned.iter().enumerate() {
        let saving = |(engine, run): (Limit, &Vec<Ran>)| Saving {
            engine,
            share: 1.0 - run[index].op().cycles.0 as f64 / ran.op().cycles.0 as f64,
        };
        check_verdict(ran, ENGINES.into_iter().zip(&quicker).map(saving).collect(), &mut rates);
    }
    println!("{} ops ran", planned.len());
    for (claim, tries) in &rates.0 {
        println!("{claim}: {} of {}", tries.iter().filter(|held| **held).count(), tries.len());
    }
    Ok(())
}

/// HVX is all that a thread does by itself, with its own loads and stores. DDR's bandwidth is DMA's.
fn with_twice_as_fast(chip: &Chip, engine: Limit) -> Chip {
    let engine_of = |constant: Constant| match constant {
        Constant::HmxTile | Constant::HmxStore | Constant::HmxJob => Some(Limit::Hmx),
        Constant::DmaDescriptor
        | Constant::DmaRow
        | Constant::DmaCall
        | Constant::DmaStart
        | Constant::DdrBandwidth => Some(Limit::Dma),
        // The emulator has no use for the executor's other costs of HVX.
        Constant::HvxDdrBandwidth => Some(Limit::Hvx),
        _ => (constant.is_emulator_only() && constant != Constant::Wake).then_some(Limit::Hvx),
    };
    let mut chip = chip.clone();
    for &constant in Constant::ALL.iter().filter(|constant| engine_of(**constant) == Some(engine)) {
        chip.figure_mut(constant).value *= if constant.is_rate() { 2.0 } else { 0.5 };
    }
    chip
}

/// The share of an op's time that goes if one engine is twice as fast.
#[derive(Clone, Copy, Debug)]
struct Saving {
    engine: Limit,
    share: f64,
}

fn check_verdict(ran: &Ran, mut savings: Vec<Saving>, rates: &mut Rates) {
    savings.sort_by(|a, b| b.share.total_cmp(&a.share));
    let Saving { engine: limit, share } = savings[0];
    if share < CLEAR_SAVING || share < CLEAR_LEAD * savings[1].share {
        return;
    }
    let verdict = Analyser::default().profile(&ran.batch, ran.op(), 0).verdict;
    rates.note("verdict withheld", verdict.limit == Limit::NotEnoughData);
    rates.note(format!("verdict right where {} limits", limit.name()), verdict.limit == limit);
    rates.expect("verdict right", verdict.limit == limit, ran);
    if verdict.limit != limit {
        println!("  savings {savings:.2?}. {}", verdict.sentence());
    }
}

fn truth(ran: &Ran) -> Result<&CodeProfile> {
    ran.op().code.as_deref().context("the capture has no profile of the code")
}

fn check_spans(ran: &Ran, rates: &mut Rates) -> Result<()> {
    let truth = truth(ran)?;
    let profile = Analyser::default().profile(&ran.batch, ran.op(), 0);
    let jobs = truth.intervals.iter().filter(|interval| matches!(interval.kind, IntervalKind::Hmx(_)));
    let hmx: u64 = jobs.map(|job| job.cycles.end - job.cycles.start).sum();
    if hmx > 0 {
        let traced = profile.hmx_cycles.unwrap_or_default().0;
        rates.expect(
            "HMX time within 5% of the op's of the true one",
            traced.abs_diff(hmx) * 100 <= HMX_TOLERANCE_PERCENT * profile.cycles.0,
            ran,
        );
    }
    let mut waits = BTreeMap::<u32, u64>::new();
    for descriptor in &truth.descriptors {
        *waits.entry(descriptor.thread).or_default() += descriptor.waited;
    }
    if let Some(longest) = waits.into_values().max() {
        let inferred = profile.dma_wait_cycles.unwrap_or_default().0;
        rates.expect("DMA wait is at least the true one", inferred >= longest, ran);
        rates.note(
            "DMA wait within 10% of the op's time",
            inferred.abs_diff(longest) * 100 <= DMA_TOLERANCE_PERCENT * profile.cycles.0,
        );
    }
    Ok(())
}

fn check_tiling(ran: &Ran, rates: &mut Rates) -> Result<()> {
    // Only the products have knobs, and so a known truth.
    if ran.op().shape().op != "MUL_MAT" {
        return Ok(());
    }
    let tiling =
        OpTiling::of(&ran.batch, ran.op(), &TilingOptions::default()).context("a product has no tiling")?;
    if ran.knobs.iter().all(|knob| knob.used == knob.planned) {
        rates.expect("upstream's tiling confirmed", tiling.planner == Outcome::Confirmed, ran);
        for knob in &ran.knobs {
            let values = tiling.plan.iter().flat_map(|plan| &plan.summary.params.values);
            let is_true = values
                .into_iter()
                .any(|(name, value)| *name == knob.name && value.cast_signed() == knob.used);
            rates.expect("a confirmed plan's value is the true one", is_true, ran);
        }
    } else {
        rates.expect("other tiling refuted", tiling.planner == Outcome::Refuted, ran);
    }
    let Some(recovered) = tiling.recovered else { return Ok(()) };
    let [weights, activations] =
        [0, 1].map(|index| ran.op().shape().inputs[index].as_ref().map_or(0, |it| it.dims[1]));
    for knob in &ran.knobs {
        // A chunk that is larger than the op runs as one of the op's own size.
        let whole = match knob.name.as_str() {
            "mc" => activations.next_multiple_of(TILE_SIDE),
            "nc" => weights.next_multiple_of(TILE_SIDE),
            _ => u64::MAX,
        };
        let bounds = recovered.params.iter().find(|param| param.0 == knob.name).map(|param| param.1);
        rates.note(
            format!("{} narrowed to one value", knob.name),
            bounds.is_some_and(|it| it.exact().is_some()),
        );
        if let Some(bounds) = bounds {
            rates.expect(
                "a range holds the true value",
                bounds.contains(whole.min(knob.used.cast_unsigned())),
                ran,
            );
        }
    }
    if let Some(plan) = tiling.plan.filter(|plan| plan.summary.tile_multiplies > 0) {
        let multiplies = truth(ran)?
            .intervals
            .iter()
            .map(|it| if let IntervalKind::Hmx(tiles) = it.kind { tiles } else { 0 });
        rates.expect(
            "a confirmed plan's tile multiplies are exact",
            multiplies.sum::<u64>() == plan.summary.tile_multiplies,
            ran,
        );
    }
    Ok(())
}
