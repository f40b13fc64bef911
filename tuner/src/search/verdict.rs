//! Whether one tiling is really better than another, and why.

use hexprof_executor::Program;
use hexprof_kernels_under_test::{OpKind, Plan};
use hexprof_model::Cycles;
use hexprof_model::chip::{Basis, Chip, Constant};
use hexprof_model::figures::{count, counted, percent, traffic};
use rayon::prelude::*;

use super::explorer::Run;

/// Less than this is not worth a change, whatever the model's error.
const LEAST_GAIN: f64 = 0.01;
/// Nor is a gain that a log's whole microseconds cannot show.
const LEAST_GAIN_USEC: f64 = 1.0;

/// Compares other tilings with the best one.
pub(super) struct Judge {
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

impl Judge {
    pub(super) fn new(kind: OpKind, chip: &Chip, best: &Program) -> Self {
        let error = chip.mul_mat_error.filter(|_| kind == OpKind::MulMat).map(|error| error.median);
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
            return Some(format!("the gain is under {:.0}%", 100.0 * LEAST_GAIN));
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

pub(super) fn hmx_occupancy(run: &Run) -> Option<f64> {
    (run.plan.hmx_jobs > 0).then(|| run.timing.hmx_busy.0 as f64 / run.timing.cycles.0 as f64)
}

/// One sentence on where `best` gains over `default`.
pub(super) fn reason(default: (&Run, &Plan), best: (&Run, &Plan)) -> String {
    let effect = match hmx_occupancy(default.0).zip(hmx_occupancy(best.0)) {
        Some((before, after)) if after > before => {
            format!("; HMX is busy {} of the time, not {}", percent(after), percent(before))
        }
        _ => String::new(),
    };
    let cause = if default.1.path == best.1.path {
        exact_cause(default.1, best.1).unwrap_or_else(|| simulated_cause(default.0, best.0))
    } else {
        other_path(default.0, best.0)
    };
    format!("It {cause}{effect}.")
}

fn other_path(old: &Run, new: &Run) -> String {
    let counts = [
        ("tile multiplies", new.plan.tile_multiplies, old.plan.tile_multiplies),
        ("DMA transfers", new.descriptors, old.descriptors),
    ];
    let fewer = counts.into_iter().find(|(_, new, old)| (1..old - old / 10).contains(new));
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
    if after as f64 > 0.9 * before as f64 {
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

fn simulated_cause(old: &Run, new: &Run) -> String {
    let threads =
        |run: &Run| run.plan.params.values.iter().find(|param| param.0 == "nth").map_or(1, |param| param.1);
    let saved = |cycles: fn(&Run) -> Cycles, shared: bool| {
        let each = |run: &Run| (cycles(run).0 / if shared { threads(run) } else { 1 }).cast_signed();
        each(old) - each(new)
    };
    let jobs = (new.plan.hmx_jobs, old.plan.hmx_jobs);
    let transfers = (new.descriptors, old.descriptors);
    if jobs.0 > jobs.1 {
        return format!(
            "cuts the work into {}, not {}, so less is prepared before the first and left after the last",
            counted(jobs.0, "HMX job"),
            jobs.1
        );
    } else if threads(new) > threads(old) {
        return format!("works on {} threads, not {}", threads(new), threads(old));
    }
    let dma = if transfers.0 < transfers.1 {
        format!("waits less for DMA, with {} transfers, not {}", count(transfers.0), count(transfers.1))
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
