//! From one op's spans to its measures, in time linear in the spans and without allocating.

use hexprof_model::chip::{Chip, MAX_HVX_THREADS};
use hexprof_model::{Batch, Cycles, EventKind, Op, Span};

use super::cover::{Cover, Union};
use super::critical::Walker;
use super::thread_steps::{ThreadSteps, Window};
use super::threads::{is_unknown, only_drives_dma, without_wrappers};
use super::{Bubble, Measures, Part, Profile, ThreadLoad, bubbles};

/// Keep one for a whole log: it reuses its memory from op to op.
#[derive(Clone, Debug, Default)]
pub struct Analyser {
    chip_threads: Option<u32>,
    /// The first `threads_used` are the present op's.
    threads: Vec<ThreadSteps>,
    threads_used: usize,
    kinds: Vec<KindUnion>,
    hvx: Union,
    waits: Union,
    /// Where any span but a DMA span is open.
    working: Cover,
    accounted: Cover,
    spare: Cover,
    transfers: Vec<Span>,
    unwrapped: Vec<Span>,
    walker: Walker,
    measures: Measures,
}

/// Where the spans of one kind are open.
#[derive(Clone, Debug)]
struct KindUnion {
    kind: EventKind,
    union: Union,
}

impl Analyser {
    /// `chip` gives the number of HVX threads, for a log that does not.
    pub fn new(chip: Option<&Chip>) -> Self {
        Self { chip_threads: chip.map(|chip| chip.hvx_threads), ..Self::default() }
    }

    /// `None` if the batch was not traced.
    pub fn measure(&mut self, batch: &Batch, op: &Op) -> Option<&Measures> {
        if !batch.traced {
            return None;
        }
        let window = Window::of(op);
        self.measures.reset(op.cycles, self.hvx_threads(batch));
        self.read_threads(batch, op, window);
        self.add_up_engines();
        self.split(lost_from(batch, op));
        self.walker.walk(&self.threads[..self.threads_used], 0, window.length, &mut self.measures.critical);
        Some(&self.measures)
    }

    /// Everything about one op, with its `bubbles` longest bubbles.
    pub fn profile(&mut self, batch: &Batch, op: &Op, bubbles: usize) -> Profile {
        let measures = self.measure(batch, op);
        let mut profile = Profile::new(measures, op.cycles, op.complete, Some(&op.shape().op), &batch.run);
        if batch.traced {
            profile.bubbles = self.bubbles(batch, op, bubbles);
        }
        profile
    }

    /// Of the op that was measured last.
    fn bubbles(&mut self, batch: &Batch, op: &Op, most: usize) -> Vec<Bubble> {
        let hmx = self.kinds.iter().find(|of_kind| of_kind.kind == EventKind::HMX_COMP);
        let scene = bubbles::Scene {
            run: &batch.run,
            threads: &self.threads[..self.threads_used],
            working: &self.working,
            hmx: hmx.map(|hmx| &hmx.union.all).filter(|_| self.measures.hmx.0 > 0),
            length: op.cycles.0,
            known_until: lost_from(batch, op).unwrap_or(op.cycles.0),
        };
        scene.longest(most, &mut self.walker)
    }

    fn hvx_threads(&self, batch: &Batch) -> u16 {
        let active =
            batch.threads.iter().filter(|trace| !trace.is_hmx && !trace.spans.iter().all(is_unknown));
        let seen = active.filter(|trace| !only_drives_dma(batch, trace)).count();
        let stated = batch.run.hvx_threads.filter(|threads| *threads <= MAX_HVX_THREADS);
        (stated.or(self.chip_threads).unwrap_or(0) as u16).max(seen as u16)
    }

    fn read_threads(&mut self, batch: &Batch, op: &Op, window: Window) {
        let unions = self.kinds.iter_mut().map(|of_kind| &mut of_kind.union);
        unions.chain([&mut self.hvx, &mut self.waits]).for_each(|union| union.all.clear());
        self.threads_used = 0;
        let mut unwrapped = std::mem::take(&mut self.unwrapped);
        for (trace, logged) in batch.spans_of(op) {
            let spans = without_wrappers(batch, op, logged, &mut unwrapped);
            if spans.is_empty() && !logged.is_empty() {
                continue;
            }
            self.cover_spans(spans, window);
            if self.threads.len() == self.threads_used {
                self.threads.push(ThreadSteps::default());
            }
            let thread = &mut self.threads[self.threads_used];
            self.threads_used += 1;
            thread.read(trace, spans, window, &mut self.transfers);
            for wait in thread.steps.iter().filter(|step| step.is_wait()) {
                self.waits.thread.push(wait.start, wait.end);
            }
            for KindUnion { union, .. } in &mut self.kinds {
                union.finish_thread(&mut self.spare);
            }
            let load = ThreadLoad {
                thread: trace.thread,
                hvx_cycles: Cycles(self.hvx.finish_thread(&mut self.spare)),
                dma_wait_cycles: Cycles(self.waits.finish_thread(&mut self.spare)),
            };
            self.measures.dma_wait = self.measures.dma_wait.max(load.dma_wait_cycles);
            if load.hvx_cycles.0 > 0 || !(trace.is_hmx || only_drives_dma(batch, trace)) {
                self.measures.threads.push(load);
            }
        }
        self.unwrapped = unwrapped;
    }

    fn cover_spans(&mut self, spans: &[Span], window: Window) {
        for span in spans {
            let kind = span.kind();
            let start = window.offset(span.start());
            let end = window.offset(span.end());
            let index = self.kinds.iter().position(|entry| entry.kind == kind).unwrap_or_else(|| {
                self.kinds.push(KindUnion { kind, union: Union::default() });
                self.kinds.len() - 1
            });
            self.kinds[index].union.thread.push(start, end);
            if kind.is_hvx() {
                self.hvx.thread.push(start, end);
            }
        }
    }

    fn add_up_engines(&mut self) {
        let measures = &mut self.measures;
        measures.hmx = Cycles(0);
        measures.dma_in_flight = Cycles(0);
        measures.hvx = Cycles(self.hvx.all.length());
        for KindUnion { kind, union } in &self.kinds {
            match (*kind, Cycles(union.all.length())) {
                (_, Cycles(0)) => {}
                (EventKind::DMA, cycles) => measures.dma_in_flight = cycles,
                (EventKind::HMX_COMP, cycles) => measures.hmx = cycles,
                (kind, cycles) => measures.by_kind.add(kind, cycles),
            }
        }
    }

    /// Goes through the parts in order. Each gets the cycles that it covers and no earlier part does.
    fn split(&mut self, lost_from: Option<u64>) {
        let Self { measures, working, accounted, spare, .. } = self;
        working.clear();
        working.absorb(&self.hvx.all, spare);
        let mut covered = measures.hvx;
        let mut newly = |cover: &Cover| {
            let before = std::mem::replace(&mut covered, Cycles(cover.length()));
            covered - before
        };
        for part in [Part::Hmx, Part::Flush, Part::SetUp, Part::Fence, Part::Other] {
            for KindUnion { union, .. } in
                self.kinds.iter().filter(|of_kind| Part::of(of_kind.kind) == Some(part))
            {
                working.absorb(&union.all, spare);
                measures.split.add(part, newly(working));
            }
        }
        accounted.clear();
        accounted.absorb(working, spare);
        accounted.absorb(&self.waits.all, spare);
        measures.split.add(Part::DmaWait, newly(accounted));
        let known_until = lost_from.unwrap_or(measures.cycles.0);
        let untraced = Cycles(accounted.gaps(known_until).map(|gap| gap.end - gap.start).sum());
        measures.split.add(Part::Untraced, untraced);
        measures.split.add(Part::Lost, measures.cycles - covered - untraced);
        let overlap = measures.hmx - measures.split[Part::Hmx];
        measures.split.add(Part::Overlap, overlap);
        measures.split.add(Part::Hvx, measures.hvx - overlap);
    }
}

/// Since the op began. Where single lines went missing, any of its time may lack an event.
fn lost_from(batch: &Batch, op: &Op) -> Option<u64> {
    let window = Window::of(op);
    let earliest = batch.threads.iter().filter_map(|thread| thread.lost_from).min();
    let inside = earliest.map(|time| window.offset(time)).filter(|offset| *offset < window.length);
    (!op.complete).then(|| inside.unwrap_or(0))
}
