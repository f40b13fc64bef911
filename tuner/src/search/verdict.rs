//! Whether one tiling is really better than another, and why.

use hexprof_executor::Program;
use hexprof_kernels_under_test::{OpKind, Plan};
use hexprof_model::Cycles;
use hexprof_model::chip::{Basis, Chip, Constant};
use hexprof_model::figures::{PERCENT, count, counted, percent, traffic};
use rayon::prelude::*;

use super::explorer::TilingRun;

/// Less than this is not worth a change, whatever the model's error.
const LEAST_GAIN: f64 = 0.01;
/// Nor is a gain that a log's whole microseconds cannot show.
const LEAST_GAIN_USEC: f64 = 1.0;
/// A count of multiplies, transfers or bytes explains a gain only if it falls by one part in this many.
const TELLING_PARTS: u64 = 10;

/// Compares other tilings with the best one.
pub(super) struct TieJudge {
    /// The executor's median error on a device, where it is known for this op and chip.
    error: Option<f64>,
    usec: f64,
    variants: Vec<ChangedChip>,
}

/// The chip with one doubtful constant halved or doubled.
struct ChangedChip {
    chip: Chip,
    /// That change, in words.
    change: String,
    /// The best tiling's time on this chip.
    best_usec: f64,
}

impl TieJudge {
    pub(super) fn new(kind: OpKind, chip: &Chip, best: &Program) -> Self {
        let error = chip.mul_mat_error.filter(|_| kind.has_stated_error()).map(|error| error.median);
        // A constant that was fitted to matmuls is only an assumption for other ops.
        let is_doubtful = |constant: &&Constant| match chip.figure(**constant).basis {
            Basis::Measured => false,
            Basis::Fitted => error.is_none(),
            _ => !constant.is_roof(),
        };
        let doubtful =
            Constant::ALL.iter().filter(|constant| !constant.is_emulator_only()).filter(is_doubtful);
        let changes: Vec<_> = doubtful.flat_map(|c| [(*c, 0.5, "halved"), (*c, 2.0, "doubled")]).collect();
        let variants = changes.into_par_iter().map(|(constant, factor, change)| {
            let mut variant = chip.clone();
            variant.figure_mut(constant).value *= factor;
            let usec = best.time(&variant).usec;
            let change = format!("{} {} is {change}", chip.figure(constant).basis, constant.key());
            ChangedChip { chip: variant, change, best_usec: usec }
        });
        Self { error, usec: best.time(chip).usec, variants: variants.collect() }
    }

    /// Why the best tiling cannot be called better than a run of `usec`, or `None` if it can.
    pub(super) fn tie(&self, usec: f64, program: impl FnOnce() -> Option<Program>) -> Option<String> {
        let gain = usec - self.usec;
        if let Some(error) = self.error.filter(|error| gain <= error * usec) {
            return Some(format!("the gain is under {}, the model's error for MUL_MAT", percent(error)));
        } else if gain <= LEAST_GAIN * usec {
            return Some(format!("the gain is under {:.0}%", PERCENT * LEAST_GAIN));
        } else if gain < LEAST_GAIN_USEC {
            return Some(format!("the gain is under {LEAST_GAIN_USEC} µs"));
        }
        let program = program()?;
        let lost = self
            .variants
            .par_iter()
            .find_first(|changed| program.time(&changed.chip).usec <= changed.best_usec);
        lost.map(|changed| format!("the gain is lost if the {}", changed.change))
    }
}

pub(super) fn hmx_occupancy(run: &TilingRun) -> Option<f64> {
    (run.plan.hmx_jobs > 0).then(|| run.timing.hmx_busy.0 as f64 / run.timing.cycles.0 as f64)
}

/// One sentence on where `best` gains over `default`.
pub(super) fn reason(default: &TilingRun, default_plan: &Plan, best: &TilingRun, best_plan: &Plan) -> String {
    let effect = match hmx_occupancy(default).zip(hmx_occupancy(best)) {
        Some((before, after)) if after > before => {
            format!("; HMX is busy {} of the time, not {}", percent(after), percent(before))
        }
        _ => String::new(),
    };
    let cause = if default_plan.path == best_plan.path {
        exact_cause(default_plan, best_plan).unwrap_or_else(|| simulated_cause(default, best))
    } else {
        other_path(default, best)
    };
    format!("It {cause}{effect}.")
}

fn other_path(old: &TilingRun, new: &TilingRun) -> String {
    let counts = [
        ("tile multiplies", new.plan.tile_multiplies, old.plan.tile_multiplies),
        ("DMA transfers", new.descriptors, old.descriptors),
    ];
    let fewer = counts.into_iter().find(|(_, new, old)| (1..old - old / TELLING_PARTS).contains(new));
    let detail = fewer.map(|(what, new, old)| format!(", with {} {what}, not {}", count(new), count(old)));
    let path = new.plan.params.path;
    let old_path = old.plan.params.path;
    format!("takes the {path} path in place of {old_path}{}", detail.unwrap_or_default())
}

fn exact_cause(old: &Plan, new: &Plan) -> Option<String> {
    let before = old.total_ddr_bytes();
    let after = new.total_ddr_bytes();
    let moves = format!("moves {}, not {}", traffic(after), traffic(before));
    let fewer_blocks = old.count("blocks").zip(new.count("blocks")).filter(|(old, new)| new < old);
    if after as f64 > (1.0 - 1.0 / TELLING_PARTS as f64) * before as f64 {
        None
    } else if let Some((old, new)) = fewer_blocks {
        let times = |blocks| if blocks == 1 { "once".to_owned() } else { counted(blocks, "time") };
        Some(format!(
            "keeps more weights in VTCM, so it reads the input {}, not {}, and {moves}",
            times(new),
            times(old)
        ))
    } else {
        Some(format!("fetches less data twice, and {moves}"))
    }
}

fn simulated_cause(old: &TilingRun, new: &TilingRun) -> String {
    let threads = |run: &TilingRun| {
        run.plan.params.values.iter().find(|param| param.0 == "nth").map_or(1, |param| param.1)
    };
    let saved = |cycles: fn(&TilingRun) -> Cycles, shared: bool| {
        let each = |run: &TilingRun| (cycles(run).0 / if shared { threads(run) } else { 1 }).cast_signed();
        each(old) - each(new)
    };
    if new.plan.hmx_jobs > old.plan.hmx_jobs {
        return format!(
            "cuts the work into {}, not {}, so less is prepared before the first and left after the last",
            counted(new.plan.hmx_jobs, "HMX job"),
            old.plan.hmx_jobs
        );
    } else if threads(new) > threads(old) {
        return format!("works on {} threads, not {}", threads(new), threads(old));
    }
    let dma = if new.descriptors < old.descriptors {
        format!(
            "waits less for DMA, with {} transfers, not {}",
            count(new.descriptors),
            count(old.descriptors)
        )
    } else {
        "hides more of its DMA behind vector work".to_owned()
    };
    let savings = [
        (saved(|run| run.timing.dma_wait, true), dma),
        (saved(|run| run.timing.hvx_busy, true), "leaves each thread less vector work".to_owned()),
        (
            saved(|run| run.timing.join_wait, false),
            "shares the work more evenly between the threads".to_owned(),
        ),
        (saved(|run| run.timing.hmx_wait, false), "overlaps HMX's work with more of the threads'".to_owned()),
    ];
    savings.into_iter().max_by_key(|saving| saving.0).map(|saving| saving.1).unwrap_or_default()
}
