//! One thread's part of an op as steps that never overlap: its spans, and its inferred DMA waits.
//!
//! A DMA span runs from the push of a descriptor to its pop, so it says nothing of waiting. A thread can
//! have waited only since its previous event, and only if no other span was open.

use hexprof_model::{Cycles, EventKind, Op, Span, ThreadTrace};

/// A pop of data that is ready still takes some cycles.
const SHORTEST_STALL: u64 = 200;
/// A wait is a stall only if it is at least one part in so many of its transfer's time in the queue.
const STALL_PARTS: u64 = 10;

/// An op's place in its batch. Everything here counts cycles from its start, and ends with it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Window {
    start: Cycles,
    pub(super) length: u64,
}

impl Window {
    pub(super) fn of(op: &Op) -> Self {
        Self { start: op.start.unwrap_or_default(), length: op.cycles.0 }
    }

    #[inline]
    pub(super) fn offset(self, time: Cycles) -> u64 {
        (time - self.start).0.min(self.length)
    }

    #[inline]
    fn holds_end_of(self, span: Span) -> bool {
        (span.end() - self.start).0 <= self.length
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ThreadStep {
    pub(super) start: u64,
    pub(super) end: u64,
    /// When its engine began the work. A transfer that stalls a thread began before the wait did.
    pub(super) since: u64,
    /// `DMA` is a wait.
    pub(super) kind: EventKind,
    pub(super) info: u16,
}

impl ThreadStep {
    pub(super) fn is_wait(&self) -> bool {
        self.kind == EventKind::DMA
    }
}

/// A step, with the number of its thread.
#[derive(Clone, Copy)]
pub(super) struct StepOnThread<'a> {
    pub(super) thread: u16,
    pub(super) step: &'a ThreadStep,
}

#[derive(Clone, Debug, Default)]
pub(super) struct ThreadSteps {
    pub(super) number: u16,
    pub(super) is_hmx: bool,
    pub(super) steps: Vec<ThreadStep>,
    /// The latest time at which the thread is known not to have waited.
    occupied_until: u64,
    last_stall: u64,
}

impl ThreadSteps {
    /// `transfers` is only working memory, which saves an allocation.
    pub(super) fn read(
        &mut self,
        trace: &ThreadTrace,
        spans: &[Span],
        window: Window,
        transfers: &mut Vec<Span>,
    ) {
        self.number = trace.thread;
        self.is_hmx = trace.is_hmx;
        self.occupied_until = 0;
        self.last_stall = 0;
        self.steps.clear();
        transfers.clear();
        transfers.extend(spans.iter().filter(|span| ends_a_wait(**span) && window.holds_end_of(**span)));
        if !transfers.is_sorted_by_key(|span| span.end()) {
            transfers.sort_by_key(|span| span.end());
        }
        let mut pending = transfers.iter().peekable();
        for &span in spans {
            while let Some(transfer) = pending.next_if(|transfer| transfer.end() <= span.start()) {
                self.pop(*transfer, window);
            }
            let start = window.offset(span.start()).max(self.occupied_until);
            let end = if ends_a_wait(span) { start } else { window.offset(span.end()).max(start) };
            if start < end && span.kind() != EventKind::HMX_WAIT {
                self.steps.push(ThreadStep {
                    start,
                    end,
                    since: start,
                    kind: span.kind(),
                    info: span.info(),
                });
            }
            self.occupied_until = end;
        }
        pending.for_each(|transfer| self.pop(*transfer, window));
    }

    #[inline]
    fn pop(&mut self, transfer: Span, window: Window) {
        let pushed = window.offset(transfer.start());
        let end = window.offset(transfer.end());
        let start = self.occupied_until.max(pushed);
        if start >= end {
            return;
        }
        // The queue has worked since the push. Its time up to the last stall is already counted for that stall.
        let queued = pushed.max(self.last_stall);
        let is_stall = end - start >= SHORTEST_STALL.max((end - queued) / STALL_PARTS);
        let since = if is_stall { queued } else { start };
        self.steps.push(ThreadStep { start, end, since, kind: EventKind::DMA, info: transfer.info() });
        self.occupied_until = end;
        if is_stall {
            self.last_stall = end;
        }
    }
}

/// Some forks have an event for the wait itself.
#[inline]
fn ends_a_wait(span: Span) -> bool {
    matches!(span.kind(), EventKind::DMA | EventKind::DMA_WAIT)
}
