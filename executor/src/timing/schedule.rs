//! Each thread runs ahead on its own clock until it needs the bus, and the bus then advances to the next
//! end of a flow. Whatever that wakes starts no earlier, so the bus never has to go back.

use std::collections::VecDeque;

use hexprof_model::chip::{Chip, Constant};
use hexprof_model::{Direction, EventKind, WaitCause};

use super::bus::{Bus, Flow, Served};
use super::rates::Rates;
use super::trace::Trace;
use super::{Timing, whole};
use crate::Program;
use crate::program::Command;

#[derive(Clone, Default)]
struct ThreadState {
    next: usize,
    now: f64,
    awake: bool,
    /// Cycles towards the next step of work.
    spent: f64,
    /// A step that is on the bus, and then the time that it ended.
    step_on_bus: bool,
    step_end: Option<f64>,
    pushed: usize,
    popped: usize,
    /// The end of each unpopped descriptor; `None` while the bus has it.
    ends: VecDeque<Option<f64>>,
}

/// The time in one kind of span, summed over the threads.
pub(super) struct PhaseCycles {
    pub(super) kind: EventKind,
    pub(super) cycles: f64,
}

pub(super) struct Scheduler<'a> {
    program: &'a Program,
    chip: &'a Chip,
    rates: Rates<'a>,
    trace: Option<&'a mut Trace>,
    threads: Vec<ThreadState>,
    bus: Bus,
    /// Workers of the present parallel step that have not finished, and the latest finish of the others.
    unjoined: usize,
    last_park: f64,
    job_ends: VecDeque<f64>,
    jobs: u16,
    hmx_free: f64,
    hmx_busy: f64,
    hvx_busy: f64,
    /// By [`WaitCause`].
    waits: [f64; 3],
    pub(super) phases: Vec<PhaseCycles>,
}

impl<'a> Scheduler<'a> {
    pub(super) fn new(program: &'a Program, chip: &'a Chip, trace: Option<&'a mut Trace>) -> Self {
        Self {
            program,
            chip,
            rates: Rates::of(chip),
            trace,
            threads: vec![ThreadState::default(); program.threads.len()],
            bus: Bus::new(program.threads.len()),
            unjoined: 0,
            last_park: 0.0,
            job_ends: VecDeque::new(),
            jobs: 0,
            hmx_free: 0.0,
            hmx_busy: 0.0,
            hvx_busy: 0.0,
            waits: [0.0; _],
            phases: Vec::new(),
        }
    }

    pub(super) fn run(&mut self) -> Timing {
        let Some(main) = self.threads.first_mut() else { return Timing::default() };
        main.now = self.chip[Constant::OpFixed];
        main.awake = true;
        self.resume(0);
        while let Some(served) = self.bus.serve() {
            let thread = self.deliver(&served);
            self.resume(thread);
            if thread != 0 && self.unjoined == 0 {
                self.resume(0);
            }
        }
        // The op's closing stamp comes after its last event.
        let end = self.threads[0].now + 1.0;
        let [dma_wait, hmx_wait, join_wait] = self.waits.map(whole);
        Timing {
            cycles: whole(end),
            usec: end / self.chip[Constant::Clock],
            hmx_busy: whole(self.hmx_busy),
            hvx_busy: whole(self.hvx_busy),
            dma_busy: whole(self.bus.dma_busy),
            dma_wait,
            hmx_wait,
            join_wait,
        }
    }

    /// Tells a flow's thread that it has ended, and returns that thread.
    fn deliver(&mut self, served: &Served) -> usize {
        if let Some(thread) = served.channel.checked_sub(self.threads.len()) {
            self.threads[thread].step_end = Some(served.end);
            return thread;
        }
        let state = &mut self.threads[served.channel];
        if let Some(index) = state.ends.iter().position(Option::is_none) {
            state.ends[index] = Some(served.end);
            if let Some(trace) = &mut self.trace {
                trace.transferred(served.channel, state.popped + index, served.start, served.end);
            }
        }
        served.channel
    }

    fn resume(&mut self, thread: usize) {
        let commands = &self.program.threads[thread];
        while let Some(&command) = commands.get(self.threads[thread].next) {
            if !self.threads[thread].awake || self.execute(thread, command).is_none() {
                break;
            }
            self.threads[thread].next += 1;
        }
    }

    /// `None` if the thread must wait for the bus, and try the command again.
    #[inline]
    fn execute(&mut self, thread: usize, command: Command) -> Option<()> {
        match command {
            Command::Spend(constant, count) => {
                self.threads[thread].spent += self.chip[constant] * count as f64;
            }
            Command::Work { event, info, ddr_bytes } => self.work(thread, event, info, ddr_bytes)?,
            Command::Init => self.span(0, EventKind::INIT, 0, self.threads[0].now / 2.0, self.threads[0].now),
            Command::DmaPush { direction, operand, descriptors, rows, bytes } => {
                let flow = self.rates.dma(direction, descriptors, rows, bytes);
                self.dma_push(thread, direction, operand, bytes, flow);
            }
            Command::DmaPop => self.dma_pop(thread)?,
            Command::HmxPush { multiplies, stores } => self.hmx_push(multiplies, stores),
            Command::HmxPop => {
                let end = self.job_ends.pop_front().unwrap_or_default();
                self.wait(0, WaitCause::Hmx, end);
            }
            Command::Fork { threads } => self.fork(threads),
            Command::Park => {
                self.threads[thread].awake = false;
                self.last_park = self.last_park.max(self.threads[thread].now);
                self.unjoined -= 1;
            }
            Command::Join if self.unjoined > 0 => return None,
            Command::Join => {
                self.wait(0, WaitCause::Join, self.last_park);
                self.threads[0].now += self.chip[Constant::Fork] / 2.0;
            }
        }
        Some(())
    }

    fn fork(&mut self, threads: usize) {
        self.threads[0].now += self.chip[Constant::Fork] / 2.0;
        self.unjoined = threads - 1;
        for worker in 1..threads {
            self.threads[worker].now = self.threads[0].now;
            self.threads[worker].awake = true;
            self.resume(worker);
        }
    }

    fn work(&mut self, thread: usize, event: Option<EventKind>, info: u16, ddr_bytes: u64) -> Option<()> {
        let channel = self.threads.len() + thread;
        let state = &mut self.threads[thread];
        let start = state.now;
        let cycles = state.spent + self.chip[Constant::HvxStep];
        if ddr_bytes > 0 && !state.step_on_bus {
            state.step_on_bus = true;
            self.bus.submit(channel, start, self.rates.direct(cycles, ddr_bytes));
        }
        let end = if state.step_on_bus { state.step_end.take()? } else { start + cycles };
        state.now = end;
        state.spent = 0.0;
        state.step_on_bus = false;
        self.hvx_busy += end - start;
        if let Some(event) = event {
            self.span(thread, event, info, start, end);
        }
        Some(())
    }

    fn dma_push(&mut self, thread: usize, direction: Direction, operand: u8, bytes: u64, flow: Flow) {
        let state = &mut self.threads[thread];
        let pushed_at = state.now;
        state.now += self.chip[Constant::DmaCall];
        state.ends.push_back((bytes == 0).then_some(pushed_at));
        if bytes > 0 {
            self.bus.submit(thread, state.now, flow);
        }
        if let Some(trace) = &mut self.trace {
            trace.event(thread, EventKind::DMA, state.pushed as u16, false, pushed_at);
            trace.transfer(thread, direction, operand, bytes);
            trace.transferred(thread, state.pushed, pushed_at, pushed_at);
        }
        state.pushed += 1;
    }

    fn dma_pop(&mut self, thread: usize) -> Option<()> {
        let end = (*self.threads[thread].ends.front()?)?;
        self.wait(thread, WaitCause::Dma, end);
        let state = &mut self.threads[thread];
        state.ends.pop_front();
        if let Some(trace) = &mut self.trace {
            trace.event(thread, EventKind::DMA, state.popped as u16, true, state.now);
        }
        state.now += self.chip[Constant::DmaCall];
        state.popped += 1;
        Some(())
    }

    /// A job that finds the HMX thread asleep has to wake it first.
    fn hmx_push(&mut self, multiplies: u64, stores: u64) {
        let now = self.threads[0].now;
        let start = self.hmx_free.max(now + self.rates.hmx_waking());
        let cycles = self.rates.hmx(multiplies, stores);
        self.hmx_free = start + cycles;
        self.hmx_busy += cycles;
        self.job_ends.push_back(self.hmx_free);
        self.span(self.threads.len(), EventKind::HMX_COMP, self.jobs, start, self.hmx_free);
        self.jobs = self.jobs.wrapping_add(1);
    }

    fn wait(&mut self, thread: usize, cause: WaitCause, until: f64) {
        let now = self.threads[thread].now;
        if until > now {
            self.threads[thread].now = until;
            self.waits[cause as usize] += until - now;
            if let Some(trace) = &mut self.trace {
                trace.wait(thread, cause, now, until);
            }
        }
    }

    fn span(&mut self, thread: usize, kind: EventKind, info: u16, start: f64, end: f64) {
        match self.phases.iter_mut().find(|phase| phase.kind == kind) {
            Some(phase) => phase.cycles += end - start,
            None => self.phases.push(PhaseCycles { kind, cycles: end - start }),
        }
        if let Some(trace) = &mut self.trace {
            trace.span(thread, kind, info, start, end);
        }
    }
}
