//! Whatever lines a slower run loses, it is never faster and never within the faster run's budget.

use std::io::Cursor;

use fastrand::Rng;
use hexprof_analyzer::budget::Budget;
use hexprof_analyzer::diff::{Diff, DiffOptions, Run, Sampler, Verdict, compare};
use hexprof_analyzer::{Selection, Stream};
use hexprof_collector::Reader;

const TRIALS: u64 = 400;
const LAYERS: u64 = 4;
const MHZ: u64 = 2000;
const SLOWDOWN: f64 = 1.15;

#[derive(Clone, Copy, Debug, PartialEq)]
enum BatchLines {
    Before,
    After,
    None,
}

#[derive(Clone, Copy, Debug)]
struct Workload {
    batch_lines: BatchLines,
    batch_ops: usize,
    mode: u8,
    has_layers: bool,
    has_prompt: bool,
    tokens: u64,
    /// Attention gets more keys after this many tokens.
    growth: u64,
}

/// A line of the log, and what it belongs to.
struct Line {
    text: String,
    batch: usize,
    /// An op's place in its pass.
    op: Option<usize>,
}

struct TimedOp {
    text: String,
    usec: u64,
}

impl Workload {
    fn random(rng: &mut Rng) -> Self {
        Self {
            batch_lines: [BatchLines::Before, BatchLines::After, BatchLines::None][rng.usize(..3)],
            batch_ops: [2, 5, 12][rng.usize(..3)],
            mode: rng.u8(1..=3),
            has_layers: rng.u8(..4) > 0,
            has_prompt: rng.bool(),
            tokens: [1, 2, 3, 8][rng.usize(..4)],
            growth: [1, 3, 100][rng.usize(..3)],
        }
    }

    ///  The first layer is the slowest, so losing it would lower a mean.
    fn pass(self, rows: u64, keys: u64) -> Vec<TimedOp> {
        let mut ops = Vec::new();
        for layer in 0..LAYERS {
            let [weight, attention, sum] = if self.has_layers {
                [format!("blk.{layer}.ffn_up.weight"), format!("fattn-{layer}"), format!("l_out-{layer}")]
            } else {
                ["w", "a", "s"].map(|letter| format!("{letter}{layer}"))
            };
            let keys = if self.has_layers { keys } else { 256 };
            let product =
                format!("MUL_MAT|{weight} x x -> y|64:64 x 64:{rows} -> 64:{rows}|f32 x f32 -> f32");
            let attention = format!(
                "FLASH_ATTN_EXT|q x k x v -> {attention}|64:{rows} x 64:{keys} x 64:{keys} -> 64:1:{rows}:1|\
                 f32 x f16 x f16 -> f32"
            );
            ops.push(TimedOp {
                text: format!("{product}|4:256 x 4:256 -> 4:256"),
                usec: if layer == 0 { 900 } else { 200 },
            });
            ops.push(TimedOp {
                text: format!("{attention}|4:256 x 2:128 x 2:128 -> 4:256:256:256"),
                usec: keys / 2,
            });
            ops.push(TimedOp {
                text: format!("SCALE|y -> {sum}|64:{rows} -> 64:{rows}|f32 -> f32|4:256 -> 4:256"),
                usec: 100,
            });
        }
        ops
    }

    fn lines(self, factor: f64) -> Vec<Line> {
        let prompt = self.has_prompt.then(|| self.pass(64, 256));
        let tokens = (0..self.tokens).map(|token| self.pass(1, 256 * (1 + token / self.growth)));
        let mut log = Log { workload: self, lines: Vec::new(), batch: 0, now: 1000 };
        for mut pass in prompt.into_iter().chain(tokens) {
            for TimedOp { usec, .. } in &mut pass {
                *usec = (*usec as f64 * factor) as u64;
            }
            for (index, ops) in pass.chunks(self.batch_ops).enumerate() {
                log.add_batch(ops, index * self.batch_ops);
            }
        }
        log.lines
    }
}

struct Log {
    workload: Workload,
    lines: Vec<Line>,
    batch: usize,
    now: u64,
}

impl Log {
    fn add(&mut self, text: &str, op: Option<usize>) {
        self.lines.push(Line { text: format!("ggml-hex: HTP0 {text}\n"), batch: self.batch, op });
    }

    fn timings(&self, usec: u64) -> String {
        format!("usec {usec} cycles {} start {} mhz {MHZ}.0", usec * MHZ, self.now)
    }

    fn add_batch(&mut self, ops: &[TimedOp], first: usize) {
        let Workload { batch_lines, mode, .. } = self.workload;
        let has_events = mode == 3 && batch_lines == BatchLines::Before;
        let count = ops.len();
        let usec = ops.iter().map(|op| op.usec).sum::<u64>() + 1;
        if batch_lines == BatchLines::Before {
            let events = if has_events { format!("evt-cnt {},0", 2 * count) } else { "----".to_owned() };
            self.add(
                &format!("profile-op OPBATCH|----|n-ops {count}|{events}|----|----|{}", self.timings(usec)),
                None,
            );
        }
        let mut events = Vec::new();
        for (index, TimedOp { text, usec }) in ops.iter().enumerate() {
            let pmu = if mode == 2 { " pmu [1,2,3,4,5,6,7,8]" } else { "" };
            self.add(&format!("profile-op {text}|----|{}{pmu}", self.timings(*usec)), Some(first + index));
            events.extend([format!("start {}", self.now + 10), format!("stop {}", self.now + 1000)]);
            self.now += usec * MHZ;
        }
        for event in events.iter().filter(|_| has_events) {
            self.add(&format!("trace-evt HVX_COMP: thread 0 info 0 {event}"), None);
        }
        if batch_lines == BatchLines::After {
            self.add(&format!("profile-batch n-ops {count} batch-dur-usec {usec} htp-ops-usec {usec}"), None);
        }
        self.now += 10_000;
        self.batch += 1;
    }
}

#[derive(Clone, Copy, Debug)]
enum Loss {
    Scattered,
    Burst,
    Batches,
    Start,
    End,
    /// The same op of every pass.
    OneOp,
    OneOpMostly,
    OneLayer,
    AllBatchLinesAndMore,
}

impl Loss {
    const ALL: [Self; 9] = [
        Self::Scattered,
        Self::Burst,
        Self::Batches,
        Self::Start,
        Self::End,
        Self::OneOp,
        Self::OneOpMostly,
        Self::OneLayer,
        Self::AllBatchLinesAndMore,
    ];

    /// Whether a run can show such a loss by itself. The others leave a smaller graph.
    fn leaves_a_sign(self, workload: Workload) -> bool {
        let is_counted = workload.batch_lines != BatchLines::None && workload.batch_ops == 12;
        is_counted && workload.has_layers && !matches!(self, Self::AllBatchLinesAndMore)
    }

    fn apply(self, mut lines: Vec<Line>, rng: &mut Rng) -> Vec<Line> {
        let rate = [0.02, 0.25, 0.6][rng.usize(..3)];
        let place = rng.usize(..=lines.len());
        let length = rng.usize(1..30);
        let op = rng.usize(..12);
        let lost_batches: Vec<bool> = (0..100).map(|_| rng.f64() < rate).collect();
        let mut numbers = 0..;
        lines.retain(|line| {
            let number = numbers.next().unwrap();
            !match self {
                Self::Scattered => rng.f64() < rate,
                Self::Burst => (place..place + length).contains(&number),
                Self::Batches => lost_batches[line.batch],
                Self::Start => number < place,
                Self::End => number >= place,
                Self::OneOp => line.op == Some(op),
                Self::OneOpMostly => line.op == Some(0) && rng.f64() < 0.7,
                Self::OneLayer => line.op.is_some_and(|own| own / 3 == op / 3),
                Self::AllBatchLinesAndMore => line.op.is_none() || rng.f64() < rate,
            }
        });
        lines
    }
}

fn read(lines: &[Line]) -> Run {
    let text: String = lines.iter().map(|line| line.text.as_str()).collect();
    let mut reader = Reader::new(Cursor::new(text)).unwrap();
    let mut sampler = Sampler::default();
    for labelled in Stream::new(Selection::default()).label(&mut reader) {
        sampler.add(&labelled.unwrap());
    }
    sampler.finish(&reader.runs()).warned_of(&reader.warnings())
}

/// `None` if a run has no op left.
fn diff(before: &[Line], after: &[Line]) -> Option<Diff> {
    compare(&[read(before)], &[read(after)], DiffOptions::default()).ok()
}

fn for_each_trial(mut trial: impl FnMut(Workload, Loss, &mut Rng, &str)) {
    let trials = std::env::var("HEXPROF_TRIALS").map_or(TRIALS, |count| count.parse().unwrap());
    for seed in 0..trials {
        let rng = &mut Rng::with_seed(seed);
        let workload = Workload::random(rng);
        let loss = Loss::ALL[seed as usize % Loss::ALL.len()];
        trial(workload, loss, rng, &format!("seed {seed}: {loss:?} of {workload:?}"));
    }
}

fn assert_not_faster(diff: &Diff, what: &str) {
    assert_ne!(diff.verdict, Verdict::Faster, "{what}");
    assert!(diff.rows.iter().all(|row| row.verdict() != Verdict::Faster), "a row, {what}");
}

#[test]
fn a_slower_run_that_lost_lines_is_never_faster() {
    let mut verdicts = Vec::new();
    for_each_trial(|workload, loss, rng, what| {
        let after = loss.apply(workload.lines(SLOWDOWN), rng);
        let Some(diff) = diff(&workload.lines(1.0), &after) else { return };
        assert_not_faster(&diff, what);
        assert!(diff.refused.is_some() || diff.verdict != Verdict::Same, "{what}");
        verdicts.push(diff.verdict);
    });
    let slower = verdicts.iter().filter(|verdict| **verdict == Verdict::Slower).count();
    assert!(slower * 4 > verdicts.len(), "refusing everything is no answer: {slower} of {}", verdicts.len());
}

#[test]
fn nor_is_it_when_both_runs_lost_lines() {
    for_each_trial(|workload, loss, rng, what| {
        // One op that is missing from every pass, and another from the other run's, is a change of the graph.
        let is_systematic = matches!(loss, Loss::OneOp | Loss::OneLayer);
        // Nor can the remains of two single passes, or of two graphs without layers, be told from other graphs.
        let is_bare = workload.tokens == 1 || !workload.has_layers;
        if is_bare || (is_systematic && workload.batch_lines == BatchLines::None) {
            return;
        }
        let before = if is_systematic { Loss::End } else { loss }.apply(workload.lines(1.0), rng);
        let after = loss.apply(workload.lines(SLOWDOWN), rng);
        if let Some(diff) = diff(&before, &after) {
            assert_not_faster(&diff, what);
        }
    });
}

#[test]
fn whole_runs_always_get_their_verdict() {
    for_each_trial(|workload, _, _, what| {
        let diff = diff(&workload.lines(2.0), &workload.lines(1.0)).unwrap();
        assert_eq!(diff.verdict, Verdict::Faster, "{what}");
        // Without layers, a prompt and its first token read as one pass, and later tokens as a part of that.
        let is_ambiguous = workload.has_prompt && !workload.has_layers;
        assert!(diff.after.damaged_passes == 0 || is_ambiguous, "{what}");
    });
}

#[test]
fn lost_lines_bring_no_run_within_its_budget() {
    // This is exactly what a token of the faster run takes.
    let budget = Budget::from_toml("[[pass]]\nphase = 'decode'\nmax_op_usec = 2412").unwrap();
    for_each_trial(|workload, loss, rng, what| {
        if loss.leaves_a_sign(workload) {
            let steady = Workload { growth: 100, ..workload };
            assert!(budget.check(&read(&steady.lines(1.0)), &[]).passed, "{what}");
            let slower = loss.apply(steady.lines(SLOWDOWN), rng);
            let has_batch_line = slower.iter().any(|line| line.text.contains("n-ops"));
            assert!(!has_batch_line || !budget.check(&read(&slower), &[]).passed, "{what}");
        }
    });
}
