//! Puts a program into virtual time.

mod bus;
pub(crate) mod demand;
pub(crate) mod queues;
mod rates;
mod schedule;
pub(crate) mod trace;

use hexprof_model::chip::Chip;
use hexprof_model::{Cycles, EventKind, Span};

use self::schedule::Scheduler;
use self::trace::Trace;
use crate::Program;

/// An op's simulated times.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// As in the log.
    pub cycles: Cycles,
    /// Not rounded. The log rounds it down.
    pub usec: f64,
    /// Time in which HMX was running a job.
    pub hmx_busy: Cycles,
    /// Summed over the threads.
    pub hvx_busy: Cycles,
    /// Time in which any DMA queue was at work.
    pub dma_busy: Cycles,
    /// Summed over the threads.
    pub dma_wait: Cycles,
    /// Thread 0's time waiting for HMX.
    pub hmx_wait: Cycles,
    /// Thread 0's time waiting for the other threads.
    pub join_wait: Cycles,
}

impl Program {
    /// Only the chip's constants matter here, so one program can be timed under many of them.
    pub fn time(&self, chip: &Chip) -> Timing {
        Scheduler::new(self, chip, None).run()
    }

    /// Like [`Self::time`], with the cycles in each kind of span but DMA, summed over the threads.
    pub fn time_phases(&self, chip: &Chip) -> (Timing, Vec<(EventKind, f64)>) {
        let mut scheduler = Scheduler::new(self, chip, None);
        let timing = scheduler.run();
        (timing, scheduler.phases.into_iter().map(|phase| (phase.kind, phase.cycles)).collect())
    }

    /// The spans that a trace of it holds, for each HVX thread and last the HMX thread, in order of their starts.
    pub fn spans(&self, chip: &Chip) -> Vec<Vec<Span>> {
        self.trace(chip).spans()
    }

    pub(crate) fn trace(&self, chip: &Chip) -> Trace {
        let mut trace = Trace::new(self.threads.len());
        trace.timing = Scheduler::new(self, chip, Some(&mut trace)).run();
        trace
    }
}

fn whole(cycles: f64) -> Cycles {
    Cycles(cycles.round() as u64)
}
