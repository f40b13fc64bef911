//! Lower bounds on time, for a search that cannot afford to time every tiling.
//!
//! Sharing the bus only ever delays a flow. So a thread takes at least as long as it would alone, and
//! threads together take at least as long as the bus needs for all their flows.

use std::collections::VecDeque;

use hexprof_model::chip::{Chip, Constant, MAX_HVX_THREADS};

use super::bus::Flow;
use super::rates::Rates;
use crate::program::Command;
use crate::{Fault, Machine, Program, Thread};

/// One thread's commands with the bus to itself, in cycles.
#[derive(Clone, Copy, Debug, Default)]
struct Solo {
    whole: f64,
    on_bus: f64,
    /// Before its first flow can start.
    lead: f64,
    /// What it has left to do once its last flow has ended.
    trail: f64,
}

/// What one walk through a thread's commands finds.
struct ThreadWalk {
    solo: Solo,
    /// The least that it takes if it never had to wait for its own DMA queue, nor the queue for it.
    unhindered: f64,
}

impl ThreadWalk {
    fn of(commands: &[Command], chip: &Chip) -> Self {
        let rates = Rates::of(chip);
        let call = chip[Constant::DmaCall];
        let mut solo = Solo::default();
        let mut ends = VecDeque::new();
        let mut spent = 0.0;
        let mut queue_free = 0.0_f64;
        let mut queue_busy = 0.0;
        let mut thread_busy = 0.0_f64;
        for command in commands {
            let cycles = match *command {
                Command::Spend(constant, count) => {
                    spent += chip[constant] * count as f64;
                    continue;
                }
                Command::Work { ddr_bytes, .. } => {
                    let cycles = std::mem::take(&mut spent) + chip[Constant::HvxStep];
                    if ddr_bytes > 0 {
                        let flow = rates.direct(cycles, ddr_bytes);
                        solo.add_flow(solo.whole, flow);
                        solo.trail = -flow.alone;
                        flow.alone
                    } else {
                        cycles
                    }
                }
                Command::DmaPush { bytes: 0, .. } => {
                    ends.push_back(None);
                    call
                }
                Command::DmaPush { direction, descriptors, rows, bytes, .. } => {
                    let flow = rates.dma(direction, descriptors, rows, bytes);
                    solo.add_flow(solo.whole + call, flow);
                    queue_free = queue_free.max(solo.whole + call) + flow.alone;
                    queue_busy += flow.alone;
                    ends.push_back(Some(queue_free));
                    call
                }
                Command::DmaPop => {
                    if let Some(end) = ends.pop_front().flatten() {
                        solo.whole = solo.whole.max(end);
                        solo.trail = 0.0;
                    }
                    call
                }
                _ => continue,
            };
            solo.whole += cycles;
            solo.trail += cycles;
            thread_busy += cycles;
        }
        Self { unhindered: thread_busy.max(queue_busy), solo }
    }
}

impl Solo {
    fn add_flow(&mut self, ready: f64, flow: Flow) {
        if self.on_bus == 0.0 {
            self.lead = ready;
        }
        self.on_bus += flow.on_bus;
    }

    fn then(self, next: Self) -> Self {
        Self {
            whole: self.whole + next.whole,
            on_bus: self.on_bus + next.on_bus,
            lead: if self.on_bus > 0.0 { self.lead } else { self.whole + next.lead },
            trail: if next.on_bus > 0.0 { next.trail } else { self.trail + next.whole },
        }
    }
}

/// What a parallel step asks of the threads and the bus. The default is no step at all.
#[derive(Clone, Debug, Default)]
pub struct Demand {
    threads: Vec<Solo>,
    /// Time on the bus that is not known to be any one thread's.
    unassigned: f64,
    fork: f64,
    commands: u64,
}

impl Demand {
    /// A step of which nothing is known but that it moves at least these bytes.
    pub fn of_bytes(chip: &Chip, threads: u64, bytes: u64) -> Self {
        let fork = if threads > 1 { chip[Constant::Fork] } else { 0.0 };
        Self { unassigned: bytes as f64 * Rates::of(chip).cycles_per_byte, fork, ..Self::default() }
    }

    /// As [`Program::steps`]: the host's work in finding it.
    pub fn steps(&self) -> u64 {
        self.commands
    }

    /// The step cannot take less, from its fork to its join.
    pub fn least_cycles(&self) -> f64 {
        self.least_cycles_with(&Self::default())
    }

    /// The same for one step in which each thread does its part of this, and then its part of `next`.
    pub fn least_cycles_with(&self, next: &Self) -> f64 {
        let mut threads = [Solo::default(); MAX_HVX_THREADS as usize];
        let threads = &mut threads[..self.threads.len().max(next.threads.len())];
        let mut least = 0.0_f64;
        let mut on_bus = self.unassigned + next.unassigned;
        for (index, thread) in threads.iter_mut().enumerate() {
            let part = |demand: &Self| demand.threads.get(index).copied().unwrap_or_default();
            *thread = part(self).then(part(next));
            least = least.max(thread.whole);
            on_bus += thread.on_bus;
        }
        // Of any set of threads, one is the first to use the bus and one is the last.
        threads.sort_unstable_by(|a, b| b.trail.total_cmp(&a.trail));
        let mut lead = f64::INFINITY;
        let mut shared = 0.0;
        for thread in threads.iter().filter(|thread| thread.on_bus > 0.0) {
            lead = lead.min(thread.lead);
            shared += thread.on_bus;
            least = least.max(lead + shared + thread.trail);
        }
        least.max(on_bus) + self.fork.max(next.fork)
    }
}

/// An HMX job's own cycles, and those from its push to its end if HMX was idle.
pub fn hmx_job_cycles(chip: &Chip, multiplies: u64, stores: u64) -> [f64; 2] {
    let rates = Rates::of(chip);
    let own = rates.hmx(multiplies, stores);
    [own, rates.hmx_waking() + own]
}

impl Machine<'_> {
    /// What [`Self::parallel`] would ask for this job, which must leave its DMA ring empty. It forgets all
    /// that the machine has done, so use a timing-only machine that is kept for this.
    pub fn rehearse(
        &mut self,
        chip: &Chip,
        threads: u64,
        job: impl FnMut(&mut Thread) -> Result<(), Fault>,
    ) -> Result<Demand, Fault> {
        self.program.threads.iter_mut().for_each(Vec::clear);
        self.program.commands = 0;
        self.parallel(threads, job)?;
        let solos = self.program.threads[..threads as usize].iter().map(|it| ThreadWalk::of(it, chip).solo);
        Ok(Demand {
            threads: solos.collect(),
            commands: self.program.commands,
            ..Demand::of_bytes(chip, threads, 0)
        })
    }
}

impl Program {
    /// The time of its busiest thread, its busiest DMA queue or the bus, as if none ever waited for another.
    /// It also bounds every program that does the same things in another order.
    pub fn least_cycles(&self, chip: &Chip) -> f64 {
        let mut on_bus = 0.0;
        let mut busiest = 0.0_f64;
        for commands in &self.threads {
            let walk = ThreadWalk::of(commands, chip);
            on_bus += walk.solo.on_bus;
            busiest = busiest.max(walk.unhindered);
        }
        busiest.max(on_bus)
    }
}
