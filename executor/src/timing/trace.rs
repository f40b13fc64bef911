//! Everything that happened in one op, for a mode 3 log.

use std::collections::VecDeque;

use hexprof_model::{Cycles, Direction, EventKind, Span, Transfer, Wait, WaitCause};

use super::{Timing, whole};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Event {
    pub(crate) kind: EventKind,
    /// For DMA and HMX_COMP, the ring slot as if the op had started at slot 0.
    pub(crate) info: u16,
    pub(crate) stop: bool,
    pub(crate) time: Cycles,
}

pub(crate) struct Trace {
    pub(crate) timing: Timing,
    /// For each HVX thread and last the HMX thread, in order of time.
    pub(crate) events: Vec<Vec<Event>>,
    /// For each HVX thread, in the order of the pushes.
    pub(crate) transfers: Vec<Vec<Transfer>>,
    pub(crate) waits: Vec<Wait>,
}

impl Trace {
    pub(super) fn new(threads: usize) -> Self {
        Self {
            timing: Timing::default(),
            events: vec![Vec::new(); threads + 1],
            transfers: vec![Vec::new(); threads],
            waits: Vec::new(),
        }
    }

    pub(super) fn event(&mut self, thread: usize, kind: EventKind, info: u16, stop: bool, time: f64) {
        self.events[thread].push(Event { kind, info, stop, time: whole(time) });
    }

    pub(super) fn span(&mut self, thread: usize, kind: EventKind, info: u16, start: f64, end: f64) {
        self.event(thread, kind, info, false, start);
        self.event(thread, kind, info, true, end);
    }

    pub(super) fn transfer(&mut self, thread: usize, direction: Direction, operand: u8, bytes: u64) {
        let mut transfer = Transfer::default();
        transfer.thread = thread as u16;
        transfer.direction = direction;
        transfer.operand = operand;
        transfer.bytes = bytes;
        self.transfers[thread].push(transfer);
    }

    pub(super) fn transferred(&mut self, thread: usize, index: usize, start: f64, end: f64) {
        let transfer = &mut self.transfers[thread][index];
        transfer.start = whole(start);
        transfer.end = whole(end);
    }

    pub(super) fn wait(&mut self, thread: usize, cause: WaitCause, start: f64, end: f64) {
        let mut wait = Wait::default();
        wait.thread = thread as u16;
        wait.cause = cause;
        wait.start = whole(start);
        wait.end = whole(end);
        if wait.end > wait.start {
            self.waits.push(wait);
        }
    }

    /// Lines that it adds to a log.
    pub(crate) fn records(&self) -> usize {
        self.events.iter().map(Vec::len).chain(self.transfers.iter().map(Vec::len)).sum::<usize>()
            + self.waits.len()
    }

    /// DMA spans close in the order that they opened, and other spans never overlap.
    pub(super) fn spans(&self) -> Vec<Vec<Span>> {
        let pair = |events: &Vec<Event>| {
            let mut open: [VecDeque<Cycles>; 2] = Default::default();
            let mut spans = Vec::new();
            for event in events {
                let open = &mut open[usize::from(event.kind == EventKind::DMA)];
                if event.stop {
                    spans.extend(
                        open.pop_front().map(|start| Span::new(event.kind, event.info, start, event.time)),
                    );
                } else {
                    open.push_back(event.time);
                }
            }
            spans.sort_by_key(|span| span.start());
            spans
        };
        self.events.iter().map(pair).collect()
    }
}
