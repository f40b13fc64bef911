//! What an instruction acts on: the running thread's registers, and its way to memory and the engines.
//!
//! An instruction returns no error. At a fault it calls [`Core::fail`], or an accessor does so and gives
//! zeros, and the run stops when the packet ends.

mod access;
mod code;
mod counters;
mod registers;
mod run;
pub(crate) mod slots;
mod trial;
mod vector_access;

use std::io;

use hexprof_model::chip::Chip;

pub(crate) use code::{Code, TRAPS};
pub(crate) use counters::Pmu;
pub(crate) use registers::{LINK_REGISTER, STACK_POINTER, Scalars};
pub(crate) use trial::{Spin, Trial};

use crate::activity::{CallStack, Recorder, Site, Tallies};
use crate::dma::Dma;
use crate::hazards::Hazards;
use crate::hmx::Hmx;
use crate::time::{Caches, Costs, Pipeline, Ticks};
use crate::{Fault, Memory, Options, Stall, hvx};

/// The state of one thread. The running thread's is in [`Core::thread`].
#[derive(Clone, Default)]
pub(crate) struct Context {
    pub scalars: Scalars,
    pub vectors: Box<hvx::Registers>,
    /// The address of the present packet.
    pub pc: u32,
    pub clock: Ticks,
    /// Its number in order of creation.
    pub number: u32,
    /// Its DMA queue and its place in vector clocks. A later thread may get the same.
    pub slot: usize,
    pub calls: CallStack,
    pub tallies: Tallies,
    /// Whether it has locked or used HMX.
    pub uses_hmx: bool,
    reservation: Option<access::Reservation>,
    pipeline: Pipeline,
}

/// Why a thread gives way before its turn is over.
#[derive(Clone, Debug)]
pub(crate) enum Exit {
    Fault {
        fault: Fault,
        address: u32,
    },
    /// It reached an address that stands for an import.
    Trap,
    /// It polls, and may be spinning.
    Poll {
        pause: Ticks,
    },
    /// It waits until its DMA engine is idle.
    DmaWait,
    /// It read the timer.
    Timer,
}

pub(crate) struct Core {
    pub thread: Context,
    /// Where the thread goes after this packet. A taken jump sets it.
    pub next_pc: u32,
    /// 75 for v75.
    pub arch: u32,
    pub memory: Memory,
    pub costs: Costs,
    pub caches: Caches,
    pub dma: Dma,
    pub hmx: Hmx,
    pub pmu: Pmu,
    pub recorder: Recorder,
    pub hazards: Option<Box<Hazards>>,
    pub exit: Option<Exit>,
    /// The thread runs until its clock reaches this.
    deadline: Ticks,
    /// What a packet costs with the threads that now run.
    packet_cost: Ticks,
    /// Set while packets are only tried, and will be undone.
    trial: Option<Trial>,
    /// Whether accesses must go the slow way, for hazards or a trial.
    observed: bool,
}

impl Core {
    pub(crate) fn new(chip: &Chip, options: &Options) -> io::Result<Self> {
        let vtcm_bytes = u32::try_from(chip.vtcm_bytes).map_err(io::Error::other)?;
        let memory = Memory::new(vtcm_bytes)?;
        let costs = Costs::of(chip);
        Ok(Self {
            thread: Context::default(),
            next_pc: 0,
            arch: chip.arch,
            costs,
            caches: Caches::new(),
            dma: Dma::new(chip),
            hmx: Hmx::default(),
            pmu: Pmu::default(),
            recorder: Recorder::new(memory.vtcm(), options.activity),
            hazards: options.hazards.then(|| Box::new(Hazards::new(memory.vtcm()))),
            memory,
            exit: None,
            deadline: 0,
            packet_cost: costs.packet,
            trial: None,
            observed: options.hazards,
        })
    }

    /// Stops the run when this packet ends. The first fault counts.
    #[cold]
    pub(crate) fn fail(&mut self, fault: Fault) {
        if let Some(trial) = &mut self.trial {
            trial.spoil();
        } else if !self.has_failed() {
            self.exit = Some(Exit::Fault { fault, address: self.thread.pc });
            self.end_turn();
        }
    }

    /// `pause(#cycles)`.
    pub(crate) fn pause(&mut self, cycles: u32) {
        let pause = crate::time::ticks(cycles.into());
        match &mut self.trial {
            Some(trial) => trial.pause += pause,
            None => self.give_way(Exit::Poll { pause }),
        }
    }

    /// Holds the thread up, and charges the time to the present packet.
    #[inline]
    pub(crate) fn stall(&mut self, cause: Stall, ticks: Ticks) {
        if ticks != 0 {
            self.thread.clock += ticks;
            self.thread.tallies.stall(cause, ticks);
        }
    }

    /// Work that takes longer than its packet, such as an import's.
    #[inline]
    pub(crate) fn spend(&mut self, ticks: Ticks) {
        self.thread.clock += ticks;
        self.thread.tallies.spend(ticks);
    }

    /// The present packet, with the calls that led to it.
    #[inline]
    pub(crate) fn site(&self) -> Site {
        Site { address: self.thread.pc, stack: self.thread.calls.id() }
    }

    pub(crate) fn give_way(&mut self, exit: Exit) {
        self.exit.get_or_insert(exit);
        self.end_turn();
    }

    /// Lets the scheduler look at the other threads and the bus after this packet.
    pub(crate) fn end_turn(&mut self) {
        self.deadline = 0;
    }

    /// Swaps the hazard detector for another, or for none.
    pub(crate) fn replace_hazards(&mut self, hazards: Option<Box<Hazards>>) -> Option<Box<Hazards>> {
        self.observed = hazards.is_some();
        std::mem::replace(&mut self.hazards, hazards)
    }

    pub(crate) fn has_failed(&self) -> bool {
        matches!(self.exit, Some(Exit::Fault { .. }))
    }

    pub(crate) fn trial_mut(&mut self) -> Option<&mut Trial> {
        self.trial.as_mut()
    }
}
