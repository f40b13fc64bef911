//! Records become batches, in the order of the log.

mod at;
mod groups;
mod open_batch;
mod other_lines;
mod pairing;
mod records;
mod sessions;
mod trace_loss;
mod unwrap;
mod usual;

use std::collections::VecDeque;
use std::sync::Arc;

use hexprof_model::{Batch, HostTime, Marker, RunInfo, Warning, setting};
use regex::bytes::Regex;

use self::at::At;
use self::groups::Groups;
use self::open_batch::{Framing, OpenBatch};
use self::sessions::{SessionHistory, Sessions};
use crate::ReadError;
use crate::context::{Context, TestCases};
use crate::host_time::Stamp;
use crate::interner::Interner;
use crate::losses::{Loss, Losses};
use crate::scan::{Record, Scanned, find_keyword};

/// Later runs than this are read, but what they say of themselves is only in their batches.
const MAX_RUNS_KEPT: usize = 1024;
/// How test-backend-ops ends after it has run all its cases, if some failed.
const TESTS_FAILED: &str = "exit 1";
/// Enough of a damaged line to reach past its tensors' names.
const QUOTED_CHARACTERS: usize = 200;
/// An op line's `->`, as HTML and JSON spell it.
const ESCAPED_ARROWS: [&str; 3] = ["-&gt;", "-&amp;gt;", "-\\u003e"];

/// A line that tells of a crash if nothing follows it.
struct LastWords {
    line: u64,
    words: String,
}

#[derive(Default)]
pub(crate) struct Assembler {
    watched: Vec<Regex>,
    interner: Interner,
    context: Context,
    test_cases: TestCases,
    /// A sign of a crash that no batch has followed yet.
    last_words: Option<LastWords>,
    sessions: Sessions,
    groups: Groups,
    losses: Losses,
    first_damaged_line: Option<String>,
    has_ops: bool,
    ready: VecDeque<Batch>,
    run: Arc<RunInfo>,
    earlier_runs: Vec<Arc<RunInfo>>,
    run_has_batches: bool,
    has_crashed: bool,
    /// The session of the latest record.
    session: usize,
    /// The number of the line before the chunk at hand.
    lines_before: u64,
    /// For the next batch that opens.
    markers: Vec<Marker>,
    arrival: Option<HostTime>,
    latest_time: Option<HostTime>,
}

impl Assembler {
    pub(crate) fn new(watched: Vec<Regex>) -> Self {
        Self { watched, ..Self::default() }
    }

    pub(crate) fn take_batch(&mut self) -> Option<Batch> {
        self.ready.pop_front()
    }

    pub(crate) fn warnings(&self) -> Vec<Warning> {
        let mut losses = self.losses.clone();
        // A line that was merely cut can hold generated text, and warnings get published. So it is quoted
        // only where the log has nothing else to show.
        if let Some(quote) = &self.first_damaged_line
            && (!self.has_ops || ESCAPED_ARROWS.iter().any(|arrow| quote.contains(arrow)))
        {
            losses.quote_damaged_line(quote);
        }
        losses.warnings()
    }

    pub(crate) fn runs(&self) -> Vec<Arc<RunInfo>> {
        self.earlier_runs.iter().chain([&self.run]).cloned().collect()
    }

    pub(crate) fn read_chunk(&mut self, scanned: &mut Scanned) -> Result<(), ReadError> {
        if scanned.chunk.follows_long_line {
            self.lines_before += 1;
            self.losses
                .add(Loss::LongLine, self.lines_before, || "this line is over the limit of 1 MiB".into());
        }
        self.read_lines(scanned)?;
        self.lines_before += u64::from(scanned.newlines);
        if scanned.chunk.source_idle {
            self.close_where(scanned, |open| open.is_whole() || open.framing == Framing::None);
        }
        match scanned.chunk.error.take() {
            Some(error) if error.raw_os_error().is_some() => return Err(error.into()),
            Some(error) => {
                let what = || format!("the compressed file is cut or damaged here ({error})");
                self.losses.add(Loss::DamagedFile, self.lines_before + 1, what);
            }
            None => {}
        }
        Ok(())
    }

    fn read_lines(&mut self, scanned: &Scanned) -> Result<(), ReadError> {
        let mut position = 0;
        while let lines @ [line, ..] = &scanned.lines[position..] {
            let taken = match line.record {
                Record::UsualOp(_) => self.read_usual_ops(scanned, lines),
                Record::Event(_) => self.read_usual_events(scanned, lines),
                _ => 0,
            };
            if taken == 0 {
                self.read_line(At {
                    scanned,
                    position,
                    number: self.lines_before + u64::from(line.index) + 1,
                })?;
            }
            position += taken.max(1);
        }
        for open in self.sessions.0.iter_mut().filter_map(|state| state.open.as_mut()) {
            note_last_line_time(open, scanned);
        }
        Ok(())
    }

    fn read_line(&mut self, at: At) -> Result<(), ReadError> {
        let line = at.line();
        if line.is_record() && !line.same_session {
            let Some(session) = self.sessions.of_record(at)? else {
                self.damaged(at);
                return Ok(());
            };
            self.session = session;
        }
        match (line.record, at.scanned.detail(line).as_deref()) {
            (Record::Event(event), _) => self.read_event(at, event)?,
            (Record::BatchStart(_), Some(detail)) => self.read_batch_start(at, &detail.timings)?,
            (Record::BatchEnd(_), Some(detail)) => self.read_batch_end(at, &detail.timings),
            (_, Some(detail)) => self.read_op(at, detail)?,
            (Record::Other, _) => self.read_other(at)?,
            (_, None) => self.damaged(at),
        }
        Ok(())
    }

    pub(crate) fn finish(&mut self) {
        self.end_run(&Scanned::default(), self.lines_before);
    }

    fn damaged(&mut self, at: At) {
        self.first_damaged_line.get_or_insert_with(|| {
            let text = at.scanned.text(at.line());
            let record = String::from_utf8_lossy(&text[find_keyword(text).unwrap_or(0)..]);
            record.chars().take(QUOTED_CHARACTERS).collect()
        });
        self.losses.add(Loss::DamagedLine, at.number, || "this profile line is cut or garbled".into());
    }

    /// Opens a batch of the current session at its first line, after closing what that line ends.
    fn open(&mut self, at: At, framing: Framing, counter: Option<u64>) -> &mut OpenBatch {
        self.close_where(at.scanned, |open| open.is_whole() || open.framing == Framing::None);
        self.close(self.session, at.scanned, true);
        let stamp = Stamp::find(at.scanned.prefix(at.line()));
        let next_line = at.scanned.lines.get(at.position + 1);
        let neighbour = next_line.and_then(|line| Stamp::find(at.scanned.prefix(line)));
        let printed = stamp.map(|stamp| stamp.near(neighbour.or(self.latest_time.map(Stamp::exact))));
        let arrival = self.arrival.take();
        let time = printed.or(arrival);
        let counter = counter.map(hexprof_model::Cycles);
        let history = &self.sessions.0[self.session].history;
        let restarted = match time.zip(history.batch_time) {
            Some((time, before)) => time < before,
            None => counter.is_some() && counter < history.batch_counter,
        };
        if restarted {
            self.repeat_run(at);
        }
        self.last_words = None;
        self.test_cases.read_prefix(at.scanned.prefix(at.line()));
        self.run_has_batches = true;
        self.latest_time = printed.or(self.latest_time);
        let state = &mut self.sessions.0[self.session];
        state.history.batch_time = time;
        state.history.batch_counter = counter;
        let mut batch = Batch::default();
        batch.session = state.session.clone();
        batch.line = at.number;
        batch.first_line_time = time;
        batch.timed_on_arrival = printed.is_none() && time.is_some();
        batch.markers = std::mem::take(&mut self.markers);
        if framing != Framing::Header {
            batch.ops.reserve(state.history.batch_ops);
        }
        state.open.insert(OpenBatch::new(batch, framing))
    }

    /// `is_final` is false where a batch line may still come and cover these ops.
    fn close(&mut self, session: usize, scanned: &Scanned, is_final: bool) {
        let state = &mut self.sessions.0[session];
        let Some(mut open) = state.open.take() else { return };
        note_last_line_time(&mut open, scanned);
        let uncovered = open.framing == Framing::Trailer && !open.batch.has_batch_line;
        self.has_ops |= !open.batch.ops.is_empty();
        state.history.batch_ops = open.batch.ops.len();
        state.history.ops_passed_on += open.batch.ops.len() as u64;
        if is_final || !uncovered {
            state.history.ops_passed_on = 0;
        }
        let mode = match open.batch.ops.first() {
            _ if open.batch.traced => RunInfo::EVENTS_MODE,
            Some(op) if op.pmu.is_some() => RunInfo::COUNTERS_MODE,
            _ => RunInfo::TIMES_MODE,
        };
        if self.run.profile_mode < Some(mode) {
            Arc::make_mut(&mut self.run).profile_mode = Some(mode);
        }
        open.batch.run = Arc::clone(&self.run);
        let mut batch =
            open.finish(uncovered && is_final, &mut state.history.trace_buffers, &mut self.losses);
        // The host's clock timed the emulator, not an NPU.
        if self.run.is_emulated() {
            batch.first_line_time = None;
            batch.last_line_time = None;
            batch.round_trip = None;
        }
        self.groups.pass(batch, &mut self.ready, &mut self.losses);
    }

    /// Closes the open batches that `is_due` picks, the oldest first.
    fn close_where(&mut self, scanned: &Scanned, is_due: impl Fn(&OpenBatch) -> bool) {
        loop {
            let open = self.sessions.0.iter().filter_map(|state| state.open.as_ref());
            let Some(oldest) = open.filter(|open| is_due(open)).min_by_key(|open| open.batch.line) else {
                return;
            };
            self.close(oldest.batch.session.id, scanned, true);
        }
    }

    fn end_run(&mut self, scanned: &Scanned, line: u64) {
        self.close_where(scanned, |_| true);
        self.groups.finish(&mut self.ready, &mut self.losses);
        self.heed_last_words();
        if self.run.setting(crate::capture::OUTPUT_LEFT_OPEN).is_some() {
            let what = || "a child of the program still ran long after it, and was stopped".into();
            self.losses.add(Loss::OutputLeftOpen, line, what);
        }
        let ending = self.run.setting(setting::ENDED);
        let has_failed_tests = self.run.tests.as_ref().is_some_and(|tests| tests.failed > 0);
        // The failed cases have their own warning, and the run is whole.
        let is_whole =
            ending == Some(setting::ENDED_WELL) || (has_failed_tests && ending == Some(TESTS_FAILED));
        if self.run.setting(setting::TARGET).is_some() && !is_whole {
            self.losses.add(Loss::UnfinishedCapture, line, || match ending {
                Some(how) => format!("the capture did not end well: {how}"),
                None => "the capture stops here without saying how the run ended".into(),
            });
        }
    }

    /// A line that only the start of a program prints has come.
    fn start_run(&mut self, at: At) {
        if !self.run_has_batches {
            return;
        }
        self.markers.retain(|marker| matches!(marker, Marker::Watched(_)));
        // One capture's command can run several programs, all under its settings.
        if self.run.setting(setting::TARGET).is_some() && self.run.setting(setting::ENDED).is_none() {
            self.repeat_run(at);
        } else {
            self.start_log(at);
        }
    }

    /// Another log was appended to this one.
    fn start_log(&mut self, at: At) {
        if self.run_has_batches || self.run.setting(setting::TARGET).is_some() {
            self.end_run(at.scanned, at.number);
            self.switch_run(self.run.next_run());
        }
    }

    /// The program started again, on what is taken to be the same device.
    fn repeat_run(&mut self, at: At) {
        self.close_where(at.scanned, |_| true);
        self.groups.finish(&mut self.ready, &mut self.losses);
        self.heed_last_words();
        let mut run = RunInfo::clone(&self.run);
        run.index += 1;
        run.prompt_eval = None;
        run.eval = None;
        run.tests = None;
        run.bench_rows.clear();
        self.switch_run(run);
    }

    fn switch_run(&mut self, run: RunInfo) {
        let ended = std::mem::replace(&mut self.run, Arc::new(run));
        self.has_crashed = false;
        if self.earlier_runs.len() < MAX_RUNS_KEPT {
            self.earlier_runs.push(ended);
        }
        self.run_has_batches = false;
        self.latest_time = None;
        self.sessions.0.iter_mut().for_each(|state| state.history = SessionHistory::default());
    }
}

/// Only a batch's first and last timestamps matter, so the others are never parsed.
fn note_last_line_time(open: &mut OpenBatch, scanned: &Scanned) {
    if let Some(line) = open.latest_line.take() {
        let first = open.batch.first_line_time.map(Stamp::exact);
        open.batch.last_line_time = Stamp::find(scanned.prefix(&line)).map(|stamp| stamp.near(first));
    }
}
