//! One thread's events become spans.

use hexprof_model::{Cycles, EventKind, Span};

const DMA_SLOTS: usize = 256;
/// Spans nest two or three deep; more open ones than this have lost their stops.
const DEEPEST_NESTING: usize = 16;

#[derive(Clone, Copy)]
struct Open {
    index: usize,
    printed_as_stop: bool,
}

/// A span is stored at its start, which keeps them in order, and gets its end at its stop.
#[derive(Default)]
pub(super) struct Pairing {
    spans: Vec<Span>,
    /// For each ring slot, 1 more than the index of its open span, or 0.
    open_dma: Vec<u32>,
    open_dma_count: usize,
    open_work: Vec<Open>,
    unpaired: Vec<usize>,
    pub(super) events: u64,
    /// The time of the last event.
    pub(super) latest: Cycles,
}

pub(super) struct Paired {
    pub(super) spans: Vec<Span>,
    /// Events without a partner, as spans of no length.
    pub(super) unpaired: Vec<Span>,
}

impl Pairing {
    #[inline]
    pub(super) fn add(&mut self, kind: EventKind, info: u16, is_stop: bool, time: Cycles) {
        self.latest = time;
        if kind == EventKind::DMA {
            self.add_dma(info, is_stop, time);
        } else {
            self.add_work(kind, info, is_stop, time);
        }
    }

    #[inline]
    fn add_dma(&mut self, info: u16, is_stop: bool, time: Cycles) {
        if self.open_dma.len() <= usize::from(info) {
            self.open_dma.resize(DMA_SLOTS.max(usize::from(info) + 1), 0);
        }
        let open = (std::mem::take(&mut self.open_dma[usize::from(info)]) as usize).checked_sub(1);
        self.open_dma_count -= usize::from(open.is_some());
        match open {
            Some(index) if is_stop => return self.close(index, time),
            Some(index) => self.unpaired.push(index),
            None => {}
        }
        if is_stop {
            self.unpaired.push(self.spans.len());
        } else {
            self.open_dma[usize::from(info)] = self.spans.len() as u32 + 1;
            self.open_dma_count += 1;
        }
        self.spans.push(Span::new(EventKind::DMA, info, time, time));
    }

    /// An info with bit 15 set makes both ends print `stop`, so a stop with nothing open starts a span.
    #[inline]
    fn add_work(&mut self, kind: EventKind, info: u16, is_stop: bool, time: Cycles) {
        for depth in (0..self.open_work.len()).rev() {
            let open = self.open_work[depth];
            let span = self.spans[open.index];
            let same_key = span.kind() == kind && span.info() == info;
            // Only fences nest within their own kind, so otherwise that stop was a stray one.
            let was_stray = open.printed_as_stop && span.kind() == kind && kind != EventKind::FENCE;
            if same_key && is_stop {
                // Nearly always the innermost, which takes no call to move the others.
                if depth + 1 == self.open_work.len() {
                    self.open_work.pop();
                } else {
                    self.open_work.remove(depth);
                }
                return self.close(open.index, time);
            } else if same_key || was_stray || (depth == 0 && self.open_work.len() >= DEEPEST_NESTING) {
                self.unpaired.push(self.open_work.remove(depth).index);
            }
        }
        self.open_work.push(Open { index: self.spans.len(), printed_as_stop: is_stop });
        self.spans.push(Span::new(kind, info, time, time));
    }

    #[inline]
    fn close(&mut self, index: usize, time: Cycles) {
        let span = self.spans[index];
        if time < span.start() {
            self.unpaired.push(index);
        }
        self.spans[index] = Span::new(span.kind(), span.info(), span.start(), time);
    }

    /// No later event may close what is open now.
    pub(super) fn abandon_open(&mut self) {
        if !self.open_work.is_empty() {
            self.unpaired.extend(self.open_work.drain(..).map(|open| open.index));
        }
        if std::mem::take(&mut self.open_dma_count) > 0 {
            self.unpaired.extend(self.open_dma.drain(..).filter_map(|entry| (entry as usize).checked_sub(1)));
        }
    }

    pub(super) fn finish(mut self) -> Paired {
        self.abandon_open();
        self.unpaired.sort_unstable();
        let unpaired: Vec<Span> = self.unpaired.iter().map(|&index| self.spans[index]).collect();
        if !unpaired.is_empty() {
            let mut indices = 0..;
            let mut dropped = self.unpaired.iter().copied().peekable();
            self.spans.retain(|_| indices.next().is_some_and(|index| dropped.next_if_eq(&index).is_none()));
        }
        if !self.spans.is_sorted_by_key(|span| span.start()) {
            self.spans.sort_by_key(|span| span.start());
        }
        Paired { spans: self.spans, unpaired }
    }
}
