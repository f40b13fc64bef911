//! Op, event and batch lines.

use std::sync::Arc;

use hexprof_model::figures::{count, counted};
use hexprof_model::{Cycles, Micros, Node, Op, limits};

use super::at::At;
use super::open_batch::{Framing, OpenBatch};
use super::sessions::{SessionHistory, UnbatchedOp};
use super::{Assembler, unwrap};
use crate::ReadError;
use crate::host_time::Stamp;
use crate::losses::{Loss, Losses};
use crate::scan::{Detail, Scanned, Timings, TraceEvent, event_name, glued_record};

/// Ops without an OPBATCH line flow in chunks of at most this many, far above any op limit in use.
pub(super) const CHUNK_OPS: usize = 1 << 15;
/// No Hexagon runs this slowly, so fewer cycles per microsecond mean that digits are missing.
const SLOWEST_MHZ: u64 = 300;
/// For an op that may have outlasted a wrap, where no shorter op shows the rate.
const USUAL_MHZ: u64 = 1800;
/// No Hexagon runs faster, so an op cannot hold more wraps than this rate allows.
const FASTEST_MHZ: u64 = 2600;
/// The whole microseconds of a shorter op are too coarse to show the clock.
const SHORTEST_RATED_USEC: u32 = 20;
/// A shorter op takes less time than the counter needs to wrap.
const LONG_OP_USEC: u32 = 1_000_000;
/// More host time than this between two ops is not just the call and its line.
const HOST_GAP: Micros = Micros(300);

/// The clock, from an op that is long enough to show it and too short to have wrapped.
#[inline]
fn rate_of(usec: u32, cycles: u64) -> Option<f64> {
    (SHORTEST_RATED_USEC..LONG_OP_USEC).contains(&usec).then(|| cycles as f64 / f64::from(usec))
}

fn first_rate_in(scanned: &Scanned) -> Option<f64> {
    let mut details = scanned.lines.iter().filter_map(|line| scanned.detail(line));
    details.find_map(|detail| rate_of(detail.timings.usec?, detail.timings.cycles?))
}

impl SessionHistory {
    #[inline]
    pub(super) fn note_rate(&mut self, usec: u32, cycles: u64) {
        if let Some(mhz) = rate_of(usec, cycles) {
            self.mhz = Some(mhz);
            self.mhz_is_assumed = false;
        }
    }
}

/// An op's times as its line prints them.
#[derive(Clone, Copy)]
pub(super) struct OpTimes {
    pub(super) line: u64,
    pub(super) usec: u32,
    pub(super) cycles: u32,
    pub(super) stamp: Option<u32>,
}

impl OpTimes {
    /// Unwraps them, and adds their op to the batch.
    #[inline(always)]
    #[expect(clippy::inline_always, reason = "a call copies the op, and that is most of the work")]
    pub(super) fn add_op<'a>(
        self,
        node: Arc<Node>,
        open: &'a mut OpenBatch,
        history: &mut SessionHistory,
        losses: &mut Losses,
    ) -> &'a mut Op {
        let usec = Micros(self.usec.into());
        let printed = u64::from(self.cycles);
        let cycles = history.mhz.map_or(Cycles(printed), |mhz| unwrap::whole_cycles(printed, usec, mhz));
        if let Some(stamp) = self.stamp.filter(|_| open.framing != Framing::Header) {
            history.op_counter = unwrap::forward(0, history.op_counter, stamp);
            open.batch.counter_start.get_or_insert(history.op_counter);
            // The next start is then less than a wrap away.
            history.op_counter += cycles - Cycles(unwrap::WRAP / 2);
        }
        let start = open.place_op(self.stamp, cycles);
        if start.is_none() && self.stamp.is_some() {
            losses.add(Loss::MisplacedStamp, self.line, || "this op starts outside its batch".into());
        }
        let op = open.batch.ops.push_mut(Op::new(node));
        op.line = self.line;
        op.usec = usec;
        op.cycles = cycles;
        op.start = start;
        op
    }

    /// Whether the op's cycles depend on the assumed clock rate: that rate added a wrap, or a faster one would.
    fn depend_on_clock(self, whole: Cycles) -> bool {
        let printed = u64::from(self.cycles);
        whole.0 > printed || printed + unwrap::WRAP <= u64::from(self.usec) * FASTEST_MHZ
    }
}

#[cold]
pub(super) fn note_misplaced_event(framing: Framing, follows_op: bool, line: u64, losses: &mut Losses) {
    // Without the OPBATCH line, the events before the first op have no place; that is warned of.
    if framing == Framing::Header || follows_op {
        losses.add(Loss::MisplacedStamp, line, || "this event lies outside its batch".into());
    }
}

impl Assembler {
    pub(super) fn read_batch_start(&mut self, at: At, timings: &Timings) -> Result<(), ReadError> {
        if timings.rare().op_count > Some(limits::RECORDS_PER_BATCH as u64) {
            return Err(ReadError::TooManyRecords { line: at.number });
        }
        let cut = !timings.has_mhz && at.scanned.is_unterminated(at.line());
        if cut || timings.start.is_none() {
            self.damaged(at);
            return Ok(());
        }
        let open = self.open(at, Framing::Header, timings.start);
        open.read_batch_line(timings, 0);
        open.latest_line = Some(*at.line());
        let mhz = open.batch.mhz();
        let history = &mut self.sessions.0[self.session].history;
        history.mhz = mhz;
        history.mhz_is_assumed = false;
        history.has_batch_lines = true;
        history.optional_keys = history.optional_keys.max(usize::from(timings.has_mhz) + 1);
        self.note_simulated(timings);
        Ok(())
    }

    pub(super) fn read_batch_end(&mut self, at: At, timings: &Timings) {
        if self.sessions.0[self.session].open.as_ref().is_none_or(|open| open.framing == Framing::Header) {
            self.open(at, Framing::Trailer, None);
        }
        self.note_simulated(timings);
        let state = &mut self.sessions.0[self.session];
        state.history.has_batch_lines = true;
        if let Some(open) = &mut state.open {
            open.read_batch_line(timings, state.history.ops_passed_on);
            open.latest_line = Some(*at.line());
        }
        self.close(self.session, at.scanned, true);
    }

    pub(super) fn read_op(&mut self, at: At, detail: &Detail) -> Result<(), ReadError> {
        let timings = &detail.timings;
        let node = self.interner.node(at.scanned.operands(at.line(), detail), at.number)?;
        let Some(node) = node.filter(|_| !self.is_cut(at, timings)) else { return self.salvage(at) };
        self.make_room_for_op(at, &node, timings);
        self.note_simulated(timings);
        if timings.unbatched {
            self.check_opsync(at, &node, timings);
            self.test_cases.read_prefix(at.scanned.prefix(at.line()));
        }
        let state = &mut self.sessions.0[self.session];
        let Some(open) = &mut state.open else { return Ok(()) };
        let history = &mut state.history;
        let figures = OpTimes {
            line: at.number,
            usec: timings.usec.unwrap_or(0),
            cycles: timings.cycles.unwrap_or(0) as u32,
            stamp: timings.start.map(|start| start as u32),
        };
        if open.framing != Framing::Header {
            history.note_rate(figures.usec, figures.cycles.into());
            if history.mhz.is_none() && figures.usec >= LONG_OP_USEC {
                let nearby = first_rate_in(at.scanned);
                history.mhz = nearby.or(Some(USUAL_MHZ as f64));
                history.mhz_is_assumed = nearby.is_none();
            }
        }
        let truth = state.truth.take().map(Arc::new);
        let code = state.code.take().unwrap_or_else(|_| {
            let what = || "some of the `# hexprof code` lines that this op needs are missing".into();
            self.losses.add(Loss::CodeProfile, at.number, what);
            None
        });
        history.optional_keys = timings.optional_keys();
        open.latest_line = Some(*at.line());
        open.records += 1 + truth.as_ref().map_or(0, |truth| truth.transfers.len() + truth.waits.len());
        let op = figures.add_op(node, open, history, &mut self.losses);
        let others = &timings.rare().others;
        op.pmu = timings.pmu;
        op.truth = truth;
        op.code = code.map(Arc::new);
        op.other_timings = (!others.is_empty()).then(|| others.as_str().into());
        if history.mhz_is_assumed && figures.depend_on_clock(op.cycles) {
            self.losses.add(Loss::AssumedClock, at.number, || {
                format!(
                    "this op is long enough to wrap the cycle counter and no shorter op shows the clock, so \
                     its wraps are inferred from an assumed {} MHz",
                    count(USUAL_MHZ)
                )
            });
        }
        if open.records > limits::RECORDS_PER_BATCH {
            Err(ReadError::TooManyRecords { line: at.number })
        } else {
            Ok(())
        }
    }

    pub(super) fn read_event(&mut self, at: At, event: TraceEvent) -> Result<(), ReadError> {
        let kind = event.kind.or_else(|| self.unlisted_event_kind(at));
        let Some((kind, open)) = kind.zip(self.sessions.0[self.session].open.as_mut()) else {
            self.read_stray_event(at);
            return Ok(());
        };
        open.latest_line = Some(*at.line());
        open.records += 1;
        if open.records > limits::RECORDS_PER_BATCH {
            return Err(ReadError::TooManyRecords { line: at.number });
        }
        let may_be_cut = at.scanned.is_unterminated(at.line());
        match open.add_event(event, kind, may_be_cut) {
            true => {}
            false if may_be_cut => self.damaged(at),
            false => note_misplaced_event(open.framing, event.follows_op, at.number, &mut self.losses),
        }
        Ok(())
    }

    #[cold]
    fn unlisted_event_kind(&mut self, at: At) -> Option<hexprof_model::EventKind> {
        let name = String::from_utf8_lossy(event_name(at.scanned.record_text(at.line())));
        self.run.event_kind(&name).or_else(|| Arc::make_mut(&mut self.run).add_event_name(&name))
    }

    /// The log starts in the middle of a batch, whose other events follow.
    #[cold]
    fn read_stray_event(&mut self, at: At) {
        if !std::mem::replace(&mut self.sessions.0[self.session].history.has_stray_events, true) {
            self.losses
                .add(Loss::IncompleteBatch, at.number, || "the events here have lost their ops".into());
        }
    }

    /// A line that was cut in its timings can still be parsed. It then has fewer keys than the line before, or too
    /// few cycles for its microseconds.
    fn is_cut(&self, at: At, timings: &Timings) -> bool {
        let state = &self.sessions.0[self.session];
        let unterminated = at.scanned.is_unterminated(at.line());
        let lost_keys = timings.optional_keys() < state.history.optional_keys;
        if !lost_keys && !unterminated {
            return false;
        }
        let too_slow = timings
            .usec
            .is_some_and(|usec| usec < LONG_OP_USEC && timings.cycles < Some(u64::from(usec) * SLOWEST_MHZ));
        let in_batch = state.open.as_ref().is_some_and(OpenBatch::expects_ops);
        let cut_in_figures = !timings.has_mhz && (too_slow || timings.start.is_some() || in_batch);
        cut_in_figures || (lost_keys && unterminated)
    }

    /// A damaged op line may be a cut one that ran into a whole one.
    fn salvage(&mut self, at: At) -> Result<(), ReadError> {
        self.damaged(at);
        let text = at.scanned.record_text(at.line());
        let Some(rest) = glued_record(text, 0) else { return Ok(()) };
        for open in self.sessions.0.iter_mut().filter_map(|state| state.open.as_mut()) {
            super::note_last_line_time(open, at.scanned);
        }
        let lines_before = std::mem::replace(&mut self.lines_before, at.number - 1);
        let session = self.session;
        let read = self.read_lines(&Scanned::of([&text[rest..], b"\n"].concat()));
        self.lines_before = lines_before;
        self.session = session;
        read
    }

    fn make_room_for_op(&mut self, at: At, node: &Node, timings: &Timings) {
        let open = self.sessions.0[self.session].open.as_ref();
        if open.is_some_and(OpenBatch::expects_ops) {
            return;
        }
        // No backend prints the pipe form without a start, so no batch line can be expected of it.
        let may_be_cut = open.is_none() && at.scanned.is_unterminated(at.line());
        let is_pipe_form = node.text.as_bytes().get(node.shape.op.len()) == Some(&b'|');
        let made_by_hand = is_pipe_form && timings.start.is_none() && !may_be_cut;
        let framing = if timings.unbatched || made_by_hand { Framing::None } else { Framing::Trailer };
        let host_took_over = timings.unbatched && self.host_took_over(at, node, timings);
        match self.sessions.0[self.session].open.as_ref().filter(|open| open.framing == framing) {
            Some(open) if open.batch.ops.len() < CHUNK_OPS && !host_took_over => return,
            Some(_) => self.close(self.session, at.scanned, false),
            None => {}
        }
        self.open(at, framing, None);
    }

    /// A chunk keeps only its first and last timestamps. So where each op is printed as it ends, a chunk ends
    /// at a gap in host time, and where the graph starts again.
    fn host_took_over(&mut self, at: At, node: &Node, timings: &Timings) -> bool {
        let state = &mut self.sessions.0[self.session];
        let before = state.history.op_time;
        let Some(stamp) = Stamp::find(at.scanned.prefix(at.line())) else { return false };
        let now = *state.history.op_time.insert(stamp.near(before.map(Stamp::exact)));
        let usec = Micros(timings.usec.unwrap_or(0).into());
        let is_gap = before.is_some_and(|before| now.since(before).is_none_or(|time| time - usec > HOST_GAP));
        let ops = state.open.as_ref().map_or(&[][..], |open| &open.batch.ops);
        let starts_again =
            matches!(ops, [first, .., last] if first.node.id == node.id && last.node.id != node.id);
        is_gap || (starts_again && node.output_names.iter().any(|name| !name.is_empty()))
    }

    fn note_simulated(&mut self, timings: &Timings) {
        if timings.simulated && !self.run.simulated {
            Arc::make_mut(&mut self.run).simulated = true;
        }
    }

    /// Without OPSYNC an op is printed when it is queued, with the figures of whichever op was answered last.
    fn check_opsync(&mut self, at: At, node: &Node, timings: &Timings) {
        let op = UnbatchedOp { node: node.id, timings: timings.clone() };
        let previous = self.sessions.0[self.session].history.unbatched_op.replace(op);
        let packets = |timings: &Timings| timings.rare().others.split(" call-usec").next().map(str::to_owned);
        let repeats = previous.is_some_and(|UnbatchedOp { node: other, timings: before }| {
            before.usec == timings.usec
                && before.cycles == timings.cycles
                && other != node.id
                && packets(&before) == packets(timings)
        });
        if repeats || timings.cycles == Some(0) {
            let sign =
                if repeats { "the very figures of the op before it".into() } else { counted(0, "cycle") };
            self.losses.add(Loss::NoOpsync, at.number, || format!("this op has {sign}"));
        }
    }
}
