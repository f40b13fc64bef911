//! Where each token's time went.

mod account;
mod assumption;
mod open_pass;
mod outliers;
mod pass;
mod projection;

use std::collections::BTreeMap;
use std::sync::Arc;

use hexprof_model::{BenchRow, GraphSplit, HostTime, Micros, RunInfo};
use serde::Serialize;

pub use self::account::{Account, ClockTrend};
use self::account::{ClockWatch, Ledger};
pub use self::assumption::{Assumption, Assumptions};
use self::open_pass::{BatchAnswer, OpenPass};
use self::outliers::Outliers;
pub use self::outliers::{Outlier, SlowOps};
use self::pass::ModelPhase;
pub use self::pass::Pass;
pub use self::projection::Projection;
use crate::{Labelled, Phase};

/// Sessions' pieces of a pass come no further apart than this many passes.
const PASSES_OPEN: usize = 32;
/// A program that leaves the NPU alone for this long before a pass is waiting for input.
const IDLE: Micros = Micros(2_000_000);

/// Of the batches that hold a selected op.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SessionLoad {
    /// Such as `HTP0`.
    pub name: String,
    /// The physical NPU, where the log settles it.
    pub npu: Option<u32>,
    /// The time of its selected ops.
    pub op_usec: Micros,
    /// Its op time as a share of the busiest session's.
    pub load: Option<f64>,
    /// Waiting for other sessions, in FENCE events or ops. `None` for a member of a group that was not
    /// traced.
    pub fence_wait_usec: Option<f64>,
    /// In ALLREDUCE ops, which wait for the other NPUs and also move data.
    pub all_reduce_usec: Micros,
}

/// Where a log's time went, by phase, by pass and by session.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PassesView {
    /// One for each phase of each model.
    pub phases: Vec<Account>,
    /// Language models take turns, as in speculative decoding. The log does not say which tokens were kept.
    pub speculative: bool,
    /// What would follow from the user's assumptions, for each of `phases` that they change.
    pub assumed: Vec<Projection>,
    /// Those that hold a selected op.
    pub passes: Vec<Pass>,
    /// Passes that were much slower than others like them.
    pub outliers: Vec<Outlier>,
    /// `None` where the passes do not show the clock's course.
    pub clock: Option<ClockTrend>,
    /// How the op time is shared among the sessions.
    pub sessions: Vec<SessionLoad>,
    /// Host times are when batches reached `hexprof record`, so they hold the link's delay.
    pub timed_on_arrival: bool,
    /// llama-bench's own results, if the log has them.
    pub bench: Vec<BenchRow>,
    /// The scheduler's count of graph splits, as printed.
    pub split_count: Option<String>,
    /// Of the last graph that the scheduler printed.
    pub splits: Vec<GraphSplit>,
}

impl PassesView {
    /// Whether some passes may have tried tokens that were not kept, so that their speed is unknown.
    pub fn may_discard_tokens(&self) -> bool {
        let has_several =
            |account: &Account| account.phase == Phase::Decode && account.tokens > Some(account.passes);
        self.speculative || self.phases.iter().any(has_several)
    }
}

/// The order in which language models run.
#[derive(Clone, Debug, Default)]
struct Turns {
    run: usize,
    /// Those of the present run, the latest last.
    models: Vec<u8>,
    /// A model came back after another had run.
    alternate: bool,
}

impl Turns {
    fn add(&mut self, pass: &Pass, run: usize) {
        if std::mem::replace(&mut self.run, run) != run {
            self.models.clear();
        }
        if matches!(pass.phase, Phase::Prefill | Phase::Decode) && self.models.last() != Some(&pass.model) {
            if self.models.contains(&pass.model) {
                self.alternate = true;
            } else {
                self.models.push(pass.model);
            }
        }
    }
}

/// What the next pass needs to know of the last one that was closed.
#[derive(Clone, Copy, Debug)]
struct ClosedPass {
    index: u32,
    run: usize,
    end: Option<BatchAnswer>,
}

#[derive(Clone, Debug, Default)]
struct SessionSums {
    load: SessionLoad,
    /// When the host had the answer to its latest batch.
    answered: Option<HostTime>,
}

/// The fold that makes a [`PassesView`].
#[derive(Clone, Debug, Default)]
pub struct Passes {
    /// `None` for a summary.
    outliers: Option<Outliers>,
    listed: Vec<Pass>,
    open: BTreeMap<u32, OpenPass>,
    previous: Option<ClosedPass>,
    ledgers: BTreeMap<ModelPhase, Ledger>,
    turns: Turns,
    clock: ClockWatch,
    sessions: Vec<SessionSums>,
    batches: u64,
    /// `--tail` sends some batches late, so no pass is known to be over before the end.
    out_of_order: bool,
    timed_on_arrival: bool,
}

impl Passes {
    /// Lists every pass, and finds the outliers.
    pub fn detailed() -> Self {
        Self { outliers: Some(Outliers::default()), ..Self::default() }
    }

    /// Only the accounts, the clock and the sessions, in memory that does not grow.
    pub fn summary() -> Self {
        Self::default()
    }

    /// Takes the next batch, whether or not it has a selected op.
    pub fn add(&mut self, labelled: &Labelled) {
        self.out_of_order |= labelled.serial != self.batches;
        self.batches += 1;
        self.timed_on_arrival |= labelled.batch.timed_on_arrival;
        let overhead = self.add_to_session(labelled);
        let mut start = 0;
        for labels in labelled.labels.chunk_by(|a, b| a.pass == b.pass) {
            self.open.entry(labels[0].pass).or_default().add(labelled, start..start + labels.len(), overhead);
            start += labels.len();
        }
        if let Some(outliers) = &mut self.outliers {
            outliers.add(labelled);
        }
        while self.open.len() > PASSES_OPEN && !self.out_of_order {
            self.close_oldest();
        }
    }

    /// Gives the batch's overhead.
    fn add_to_session(&mut self, labelled: &Labelled) -> Option<Micros> {
        let batch = &labelled.batch;
        if self.sessions.len() <= batch.session.id {
            self.sessions.resize_with(batch.session.id + 1, Default::default);
        }
        let has_peers = self.sessions.len() > 1;
        let SessionSums { load: session, answered } = &mut self.sessions[batch.session.id];
        if labelled.selected_ops().next().is_some() {
            if session.name.is_empty() {
                session.name = batch.session.name.to_string();
                session.fence_wait_usec = Some(0.0);
            }
            session.op_usec += labelled.selected_ops().map(|op| op.op.usec).sum();
            // A lone session waits for no other, and most logs have one: skip the search.
            if has_peers || self.batches <= PASSES_OPEN as u64 {
                let all_reduces = batch.ops.iter().filter(|op| op.shape().op.starts_with("ALLREDUCE"));
                session.all_reduce_usec += all_reduces.map(|op| op.usec).sum();
                session.fence_wait_usec =
                    session.fence_wait_usec.zip(open_pass::fence_wait_of(batch)).map(|(a, b)| a + b);
            }
        }
        open_pass::overhead_of(batch, std::mem::replace(answered, batch.first_line_time))
    }

    fn close_oldest(&mut self) {
        let Some((index, open)) = self.open.pop_first() else { return };
        let previous = self
            .previous
            .take()
            .filter(|before| before.index.checked_add(1) == Some(index) && before.run == open.run);
        let ends = previous.and_then(|before| before.end).zip(open.end);
        let path = open.critical_path();
        let gap =
            ends.zip(open.start).map(|((before, _), start)| start.since(before.time).unwrap_or_default());
        let own_printing =
            ends.and_then(|(_, own)| Some(open.printing? - own.printing? - path.hidden_printing));
        let pass = Pass {
            index,
            phase: open.phase,
            model: open.model,
            tokens: open.tokens,
            line: open.line,
            batches: open.batches,
            lost_ops: open.lost_ops,
            ops: open.selected_ops,
            op_usec: open.selected_usec,
            wall_usec: ends.and_then(|(before, own)| own.time.since(before.time)),
            npu_usec: path.op_usec,
            overhead_usec: path.overhead,
            printing_usec: ends.and_then(|(before, _)| Some(before.printing?.min(gap?) + own_printing?)),
            mhz: open.mhz(),
        };
        // Before a prompt, an image or a sound, the program may have waited for it.
        let wait = gap.filter(|gap| matches!(pass.phase, Phase::Prefill | Phase::Encoder) || *gap >= IDLE);
        let at_work = wait.map_or(pass, |wait| Pass {
            wall_usec: pass.wall_usec.map(|wall| wall - wait),
            printing_usec: own_printing,
            ..pass
        });
        let run = open.run;
        self.previous = Some(ClosedPass { index, run, end: open.end });
        self.turns.add(&pass, run);
        if pass.ops > 0 {
            self.ledgers
                .entry(ModelPhase { phase: pass.phase, model: pass.model })
                .or_default()
                .add(&pass, &at_work);
            self.clock.add(&pass, run);
            if let Some(outliers) = &mut self.outliers {
                outliers.close(&pass);
                self.listed.push(pass);
            }
        }
    }

    /// `runs` holds the program's own summaries. For a log that is still growing, finish a clone.
    pub fn finish(mut self, runs: &[Arc<RunInfo>]) -> PassesView {
        while !self.open.is_empty() {
            self.close_oldest();
        }
        let mut sessions: Vec<_> =
            self.sessions.into_iter().map(|sums| sums.load).filter(|s| !s.name.is_empty()).collect();
        sessions.sort_by(|a, b| a.name.cmp(&b.name));
        let busiest = sessions.iter().map(|session| session.op_usec.0).max().filter(|usec| *usec > 0);
        for session in &mut sessions {
            session.load = busiest.map(|busiest| session.op_usec.0 as f64 / busiest as f64);
            session.npu = runs.iter().find_map(|run| run.physical_npus.get(&session.name)).copied();
        }
        let speculative = self.turns.alternate;
        let account = |(&ModelPhase { phase, model }, ledger): (&ModelPhase, &Ledger)| {
            let mut account = ledger.account(phase, model, speculative);
            // The program's summary does not say of which model it is.
            if self.ledgers.keys().filter(|key| key.phase == phase).count() == 1 {
                account.program_tokens_per_second = account::program_speed(phase, runs);
            }
            account
        };
        PassesView {
            phases: self.ledgers.iter().map(account).collect(),
            speculative,
            assumed: Vec::new(),
            outliers: self.outliers.map(|outliers| outliers.among(&self.listed)).unwrap_or_default(),
            passes: self.listed,
            clock: self.clock.trend(),
            sessions,
            timed_on_arrival: self.timed_on_arrival,
            bench: runs.iter().flat_map(|run| run.bench_rows.clone()).collect(),
            split_count: runs.iter().rev().find_map(|run| run.split_count.clone()),
            splits: runs
                .iter()
                .rev()
                .map(|run| &run.splits)
                .find(|splits| !splits.is_empty())
                .cloned()
                .unwrap_or_default(),
        }
    }
}
