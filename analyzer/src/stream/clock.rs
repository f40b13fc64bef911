//! Puts the batches of all sessions and runs on one clock.
//!
//! The cycle counter almost stops between batches, and each NPU has its own. So a batch is placed by the
//! host's clock where the log has it: it had ended when its first line was written. Batches that were
//! queued together are printed in a burst, so each must also have ended before the next one began.

use std::collections::VecDeque;

use hexprof_model::{Batch, Cycles, HostTime, NSEC_PER_USEC, Op};

use super::label::Labelled;
use super::placement::{Basis, Placement, Printed};

/// For a batch whose ops all took under a microsecond, until any batch shows the real rate.
const NOMINAL_MHZ: f64 = 2000.0;

#[derive(Clone, Copy, Default)]
struct SessionEnd {
    ns: u64,
    counter: Option<Cycles>,
    npu: Option<u32>,
}

#[derive(Default)]
pub(super) struct Clock {
    mhz: Option<f64>,
    run: usize,
    /// Added to the host's times, so that none is negative and a run follows the run before it.
    host_offset_ns: Option<i128>,
    run_start_ns: u64,
    latest_end_ns: u64,
    sessions: Vec<Option<SessionEnd>>,
}

impl Clock {
    /// The batch's rate and length, starting at 0 until [`Self::place`].
    pub(super) fn measure(&mut self, batch: &Batch) -> Placement {
        self.mhz = batch.mhz().or(self.mhz);
        let mut placement = Placement {
            ns_per_cycle: NSEC_PER_USEC as f64 / self.mhz.unwrap_or(NOMINAL_MHZ),
            ..Placement::default()
        };
        let ops_end = match batch.ops.last().and_then(Op::end) {
            Some(end) => Some(placement.at(end)),
            None => placement.windows(&batch.ops).last().map(|window| window.end),
        };
        placement.end_ns = placement.at(batch.cycles.unwrap_or_default()).max(ops_end.unwrap_or(0));
        placement
    }

    pub(super) fn place(&mut self, labelled: &mut Labelled, later: &VecDeque<Labelled>) {
        let batch = &labelled.batch;
        let length = labelled.placement.length_ns();
        if batch.run.index != self.run {
            *self = Self {
                mhz: self.mhz,
                run: batch.run.index,
                run_start_ns: self.latest_end_ns,
                ..Self::default()
            };
            self.latest_end_ns = self.run_start_ns;
        }
        if self.sessions.len() <= batch.session.id {
            self.sessions.resize(batch.session.id + 1, None);
        }
        let previous = self.sessions[batch.session.id];
        let npu = previous.map_or_else(|| physical_npu(batch), |end| end.npu);
        let basis;
        let start = if let Some(host_start) = latest_host_start(labelled, later) {
            let offset = *self.host_offset_ns.get_or_insert_with(|| {
                let peers =
                    later.iter().filter(|next| next.batch.run.index == self.run).filter_map(own_host_start);
                (i128::from(self.run_start_ns) - peers.fold(host_start, i128::min)).max(0)
            });
            basis = Basis::HostTime;
            u64::try_from((host_start + offset).max(0)).unwrap_or(u64::MAX)
        } else if let Some(start) = self.start_by_counter(labelled, npu) {
            basis = Basis::Counter;
            start
        } else {
            let alongside = batch.counter_start.is_some() || batch.group.is_some();
            let first = previous.map_or_else(|| self.first_start(labelled, npu, later), |end| end.ns);
            basis = Basis::Order;
            if alongside { first } else { self.latest_end_ns }
        };
        let start = start.max(previous.map_or(0, |end| end.ns));
        let since_start = |time: Option<HostTime>| {
            u64::try_from(
                i128::from(time?.0) * i128::from(NSEC_PER_USEC) + self.host_offset_ns? - i128::from(start),
            )
            .ok()
        };
        let printed = since_start(batch.first_line_time).zip(since_start(batch.last_line_time));
        let is_printed_at_end = batch.has_batch_line || batch.counter_start.is_some();
        let placement = &mut labelled.placement;
        let printed = printed.map(|(first_ns, last_ns)| Printed { first_ns, last_ns });
        placement.printed =
            printed.filter(|printed| is_printed_at_end && printed.first_ns <= printed.last_ns);
        placement.start_ns = start;
        placement.end_ns = start.saturating_add(length);
        placement.basis = basis;
        let cycles = batch.cycles.or_else(|| batch.ops.last()?.end());
        let counter = batch.counter_start.zip(cycles).map(|(start, cycles)| start + cycles);
        self.sessions[batch.session.id] = Some(SessionEnd { ns: placement.end_ns, counter, npu });
        self.latest_end_ns = self.latest_end_ns.max(placement.end_ns);
    }

    /// Virtual sessions of one NPU read one counter, so the batch that last ended on any of them is the anchor.
    fn start_by_counter(&self, labelled: &Labelled, npu: Option<u32>) -> Option<u64> {
        let batch = &labelled.batch;
        let start = labelled.batch.counter_start?;
        let ends =
            self.sessions.iter().enumerate().filter_map(|(id, end)| Some((id == batch.session.id, (*end)?)));
        let (is_own, end) = ends
            .filter(|(is_own, end)| end.counter.is_some() && (*is_own || (npu.is_some() && end.npu == npu)))
            .max_by_key(|(is_own, end)| (end.ns, *is_own))?;
        let counter = end.counter?;
        let mut ahead = start - counter;
        let mut behind = if is_own { Cycles(0) } else { counter - start };
        if !is_own && batch.cycles.is_none() {
            // Without OPBATCH lines, sessions agree only in the counter's low 32 bits.
            let lead = (start.0.wrapping_sub(counter.0) as u32).cast_signed();
            ahead = Cycles(lead.max(0).unsigned_abs().into());
            behind = Cycles(lead.min(0).unsigned_abs().into());
        }
        let from = |start_ns| Placement { start_ns, ..labelled.placement };
        Some(from(end.ns).at(ahead).saturating_sub(from(0).at(behind)).max(self.run_start_ns))
    }

    /// Leaves room for batches of the same NPU that ran earlier and are printed later.
    fn first_start(&self, labelled: &Labelled, npu: Option<u32>, later: &VecDeque<Labelled>) -> u64 {
        let full_counter = |batch: &Batch| batch.counter_start.filter(|_| batch.cycles.is_some());
        let is_peer =
            |next: &&Batch| next.run.index == self.run && npu.is_some() && physical_npu(next) == npu;
        let earliest = later.iter().map(|next| &next.batch).filter(is_peer).filter_map(full_counter).min();
        let lead = full_counter(&labelled.batch).zip(earliest).map(|(own, earliest)| own - earliest);
        Placement { start_ns: self.run_start_ns, ..labelled.placement }.at(lead.unwrap_or_default())
    }
}

/// A bare `HTP1` can be NPU 1 or a second session of NPU 0, so only the log can settle it.
fn physical_npu(batch: &Batch) -> Option<u32> {
    let name = &*batch.session.name;
    let in_name = || name.strip_prefix("HTP")?.split_once(':')?.0.parse().ok();
    let npu = batch.run.physical_npus.get(name).copied().or_else(in_name).or((name == "HTP0").then_some(0));
    npu.filter(|_| batch.group.is_none())
}

fn own_host_start(labelled: &Labelled) -> Option<i128> {
    let printed = i128::from(labelled.batch.first_line_time?.0) * i128::from(NSEC_PER_USEC);
    // Without batches each line is printed as its op ends, so the first line marks the first op's end.
    let first_op =
        || labelled.placement.windows(&labelled.batch.ops).next().map(|window| window.end - window.start);
    let unbatched = !labelled.batch.has_batch_line && labelled.batch.counter_start.is_none();
    Some(printed - i128::from(first_op().filter(|_| unbatched).unwrap_or(labelled.placement.length_ns())))
}

fn latest_host_start(labelled: &Labelled, later: &VecDeque<Labelled>) -> Option<i128> {
    const DEEPEST_BURST: usize = 16;
    /// Other sessions' batches can lie between those of a burst.
    const BATCHES_SEARCHED: usize = 4 * DEEPEST_BURST;
    let batch = &labelled.batch;
    let same_session = |next: &&Labelled| {
        next.batch.session.id == batch.session.id && next.batch.run.index == batch.run.index
    };
    let mut start = own_host_start(labelled)?;
    let mut between = i128::from(labelled.placement.length_ns());
    for next in later.iter().take(BATCHES_SEARCHED).filter(same_session).take(DEEPEST_BURST) {
        start = own_host_start(next).map_or(start, |next_start| start.min(next_start - between));
        between += i128::from(next.placement.length_ns());
    }
    Some(start)
}
