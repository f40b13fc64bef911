//! Gathers the segment that is under way.

use std::ops::Range;

use foldhash::HashMap;

use super::calls::OpenCall;
use super::{
    Accessor, CallSpan, Segment, SegmentThread, Site, StackId, Stall, Touched, Transfer, UnitSpan, Wait,
};
use crate::processor::Context;
use crate::time::{TICKS_PER_CYCLE, Ticks, whole_cycles};

const BLOCK_BYTES: u32 = 2048;
const SHORTEST_CALL: Ticks = 2000 * TICKS_PER_CYCLE;
/// Multiplies that are further apart than this many cycles belong to two jobs.
const HMX_GAP_CYCLES: u64 = 200;
/// A deeper call shares the stack of its caller, and so does a call beyond this many stacks.
const DEEPEST_STACK: usize = 256;
const STACKS: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Use {
    site: Site,
    unit: Accessor,
}

pub(crate) struct Recorder {
    pub is_on: bool,
    /// The call that made each stack but the empty one.
    callers: Vec<Site>,
    stacks: HashMap<Site, StackId>,
    vtcm_start: u32,
    /// The last read and the last write of each block.
    blocks: Vec<[Option<Use>; 2]>,
    start: Ticks,
    segment: Segment,
}

impl Recorder {
    pub(crate) fn new(vtcm: Range<u32>, is_on: bool) -> Self {
        let blocks = if is_on { vtcm.len().div_ceil(BLOCK_BYTES as usize) } else { 0 };
        Self {
            is_on,
            callers: Vec::new(),
            stacks: HashMap::default(),
            vtcm_start: vtcm.start,
            blocks: vec![[None; 2]; blocks],
            start: 0,
            segment: Segment::default(),
        }
    }

    /// The stack inside the function that `call` calls.
    pub(crate) fn stack_below(&mut self, call: Site, depth: usize) -> StackId {
        if let Some(&stack) = self.stacks.get(&call) {
            return stack;
        }
        if depth >= DEEPEST_STACK || self.callers.len() >= STACKS {
            return call.stack;
        }
        self.callers.push(call);
        let stack = StackId(self.callers.len() as u32);
        self.stacks.insert(call, stack);
        stack
    }

    pub(crate) fn caller(&self, stack: StackId) -> Option<Site> {
        self.callers.get((stack.0 as usize).checked_sub(1)?).copied()
    }

    /// Ends the thread's calls down to the one that returns to `address`.
    pub(crate) fn unwind(&mut self, thread: &mut Context, address: u32) {
        while let Some(call) = thread.calls.pop() {
            self.note_call(thread.number, &call, thread.clock);
            if call.return_address == address {
                break;
            }
        }
    }

    #[inline(always)]
    pub(crate) fn touch(&mut self, address: u32, site: Site, unit: Accessor, writes: bool) {
        let block = address.wrapping_sub(self.vtcm_start) / BLOCK_BYTES;
        if let Some(uses) = self.blocks.get_mut(block as usize) {
            uses[usize::from(writes)] = Some(Use { site, unit });
        }
    }

    pub(crate) fn touch_range(&mut self, address: u32, bytes: u32, site: Site, unit: Accessor, writes: bool) {
        let first_block = address / BLOCK_BYTES * BLOCK_BYTES;
        for block in (first_block..address.saturating_add(bytes)).step_by(BLOCK_BYTES as usize) {
            self.touch(block, site, unit, writes);
        }
    }

    pub(crate) fn note_transfer(&mut self, transfer: Transfer) {
        if self.is_on {
            self.segment.transfers.push(transfer);
        }
    }

    pub(crate) fn note_hmx(&mut self, thread: u32, time: Range<Ticks>, tile_multiplies: u64) {
        let cycles = whole_cycles(time.start)..whole_cycles(time.end);
        let goes_on =
            |job: &UnitSpan| job.unit == Accessor::Hmx && cycles.start <= job.cycles.end + HMX_GAP_CYCLES;
        match self.segment.spans.last_mut() {
            Some(job) if goes_on(job) && job.thread == thread => {
                job.cycles.end = cycles.end;
                job.tile_multiplies += tile_multiplies;
            }
            _ if self.is_on => {
                self.segment.spans.push(UnitSpan { thread, unit: Accessor::Hmx, cycles, tile_multiplies });
            }
            _ => {}
        }
    }

    /// Moves a waiting thread's clock on to `until`.
    pub(crate) fn note_wait(&mut self, thread: &mut Context, cause: Stall, until: Ticks) {
        if until <= thread.clock {
            return;
        }
        if self.is_on {
            let site = Site { address: thread.pc, stack: thread.calls.id() };
            thread.tallies.wait(site, cause, until - thread.clock);
            thread.tallies.end_vector_span();
            let cycles = whole_cycles(thread.clock)..whole_cycles(until);
            self.segment.waits.push(Wait { thread: thread.number, cause, cycles });
        }
        thread.clock = until;
    }

    /// Takes in a thread's part of the segment, when either of them ends.
    pub(crate) fn collect(&mut self, thread: &mut Context, name: &str, leads: bool) {
        if !self.is_on {
            return;
        }
        let number = thread.number;
        let uses_hmx = thread.uses_hmx;
        self.segment.threads.push(SegmentThread { number, name: name.into(), leads, uses_hmx });
        self.segment.samples.extend(thread.tallies.take_samples(number));
        for span in thread.tallies.take_vector_spans() {
            let cycles = whole_cycles(span.start)..whole_cycles(span.end);
            self.segment.spans.push(UnitSpan {
                thread: number,
                unit: Accessor::Hvx,
                cycles,
                tile_multiplies: 0,
            });
        }
        for call in &thread.calls.open {
            self.note_call(number, call, thread.clock);
        }
    }

    /// Ends the segment, once every thread is collected.
    pub(crate) fn finish(&mut self, now: Ticks) -> Segment {
        let mut segment = std::mem::take(&mut self.segment);
        let end = now.max(self.start);
        segment.cycles = whole_cycles(self.start)..whole_cycles(end);
        segment.threads.sort_by_key(|thread| thread.number);
        segment.spans.sort_by_key(|span| (span.cycles.start, span.thread));
        for written in [true, false] {
            self.take_touched(written, &mut segment.touched);
        }
        self.start = end;
        segment
    }

    fn take_touched(&mut self, written: bool, touched: &mut Vec<Touched>) {
        for (uses, start) in self.blocks.iter_mut().zip((0..).step_by(BLOCK_BYTES as usize)) {
            let Some(Use { site, unit }) = uses[usize::from(written)].take() else { continue };
            let block = Touched { bytes: start..start + BLOCK_BYTES, site, unit, written };
            match touched.last_mut() {
                Some(last) if last.bytes.end == start && last.site == site && last.written == written => {
                    last.bytes.end = block.bytes.end;
                }
                _ => touched.push(block),
            }
        }
    }

    fn note_call(&mut self, thread: u32, call: &OpenCall, end: Ticks) {
        let start = call.start.max(self.start);
        if self.is_on && end >= start + SHORTEST_CALL {
            let callee = Site { address: call.callee, stack: call.stack };
            self.segment.calls.push(CallSpan {
                thread,
                callee,
                cycles: whole_cycles(start)..whole_cycles(end),
            });
        }
    }
}
