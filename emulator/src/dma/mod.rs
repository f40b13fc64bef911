//! User DMA. Each thread has an engine that works through a chain of descriptors, and all share the bus.
//!
//! A descriptor is read when it is pushed, and its data moves when it ends. So a program that does not wait
//! sees old data, as it would on a device.

mod descriptor;

use std::collections::VecDeque;

use hexprof_executor::DmaQueues;
use hexprof_isa::{Form, Instruction};
use hexprof_model::Direction;
use hexprof_model::chip::Chip;

pub(crate) use descriptor::{ByteRun, DONE, Descriptor, STATE_OFFSET, TransferSide};

use crate::activity::Site;
use crate::hazards::Release;
use crate::memory::{Page, WORD_BYTES};
use crate::processor::{Core, Exit};
use crate::time::{Ticks, exact_cycles, ticks, whole_cycles};
use crate::translate::{Operands, Step};
use crate::{Accessor, Fault, Transfer};

/// The most threads that can live at once, since each needs an engine.
pub(crate) const ENGINES: usize = DmaQueues::COUNT;
/// A longer chain must be a ring, which would never end.
const LONGEST_CHAIN: usize = 1 << 20;
const IDLE: u32 = 0;
const RUNNING: u32 = 1;

#[derive(Clone)]
struct PendingTransfer {
    descriptor: Descriptor,
    thread: u32,
    site: Site,
    direction: Direction,
    pushed: Ticks,
    completion: Option<Release>,
}

#[derive(Clone, Default)]
struct Engine {
    pending: VecDeque<PendingTransfer>,
    /// When its latest transfer ended.
    idle_since: Ticks,
    /// Since when its thread has waited for it.
    awaited_since: Option<Ticks>,
}

#[derive(Clone)]
pub(crate) struct Dma {
    queues: DmaQueues,
    engines: Vec<Engine>,
    pending: usize,
}

impl Dma {
    pub(crate) fn new(chip: &Chip) -> Self {
        Self { queues: DmaQueues::new(chip), engines: vec![Engine::default(); ENGINES], pending: 0 }
    }

    pub(crate) fn busy_cycles(&self) -> u64 {
        self.queues.busy_cycles() as u64
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.pending == 0
    }

    pub(crate) fn is_running(&self, slot: usize) -> bool {
        !self.engines[slot].pending.is_empty()
    }

    /// Whether the word at `address` says when one of the engine's transfers is done.
    pub(crate) fn will_write(&self, slot: usize, address: u32) -> bool {
        self.engines[slot]
            .pending
            .iter()
            .any(|pending| pending.descriptor.address + STATE_OFFSET == address & !(WORD_BYTES - 1))
    }

    pub(crate) fn is_awaited(&self, slot: usize) -> bool {
        self.engines[slot].awaited_since.is_some()
    }

    pub(crate) fn set_awaited(&mut self, slot: usize, since: Option<Ticks>) {
        self.engines[slot].awaited_since = since;
    }
}

pub(crate) fn only_polls(form: &Form) -> bool {
    form.shape.ends_with("dmpoll")
}

pub(crate) fn bind(instruction: &Instruction) -> Option<Step> {
    let exec: fn(&mut Core, &Operands) = match instruction.form.shape.as_str() {
        "dmstart(R)" => |core, operands| core.start_chain(None, core.r(operands.s)),
        "dmlink(R,R)" => |core, operands| core.start_chain(Some(core.r(operands.s)), core.r(operands.t)),
        "R = dmpoll" => |core, operands| {
            let status = core.poll_dma();
            core.set_r(operands.d, status);
        },
        "R = dmwait" => |core, operands| {
            core.wait_for_dma();
            core.set_r(operands.d, IDLE);
        },
        _ => return None,
    };
    Some(Step { exec, operands: Operands::of(instruction) })
}

impl Core {
    /// Moves the data of the next transfer that ends by `limit`, and gives the time of its end.
    pub(crate) fn end_transfer_by(&mut self, limit: Option<Ticks>) -> Option<Ticks> {
        if self.dma.is_idle() {
            return None;
        }
        let finished = self.dma.queues.finish_before(limit.map_or(f64::INFINITY, exact_cycles))?;
        let end = ticks(finished.end);
        let engine = &mut self.dma.engines[finished.queue];
        let pending = engine.pending.pop_front()?;
        let waited = engine.awaited_since.map_or(0, |since| end.saturating_sub(since.max(engine.idle_since)));
        engine.idle_since = end;
        self.dma.pending -= 1;
        self.pmu.descriptors += 1;
        self.pmu.dma_polling += waited;
        let PendingTransfer { descriptor, site, .. } = pending;
        if self.move_data(&descriptor).is_err() {
            self.fail(Fault::Aborted("a buffer was freed or unmapped while DMA still used it".into()));
        }
        if let (Some(hazards), Some(completion)) = (&mut self.hazards, pending.completion) {
            hazards.end_transfer(&self.memory, &descriptor, completion);
        }
        self.recorder.note_transfer(Transfer {
            thread: pending.thread,
            site,
            direction: pending.direction,
            source: descriptor.source.address,
            destination: descriptor.destination.address,
            row_bytes: descriptor.row_bytes,
            rows: descriptor.rows,
            pushed: whole_cycles(pending.pushed),
            cycles: finished.start as u64..whole_cycles(end),
            waited: whole_cycles(waited),
        });
        Some(end)
    }

    fn move_data(&mut self, descriptor: &Descriptor) -> Result<(), Fault> {
        let Descriptor { source, destination, .. } = *descriptor;
        for row in 0..descriptor.rows {
            self.memory.copy(destination.row(row), source.row(row), descriptor.row_bytes)?;
        }
        let state = descriptor.address + STATE_OFFSET;
        self.memory.write_word(state, self.memory.read_word(state)? | DONE)
    }

    /// `dmstart`, or with the descriptor to append to, `dmlink`.
    fn start_chain(&mut self, tail: Option<u32>, first: u32) {
        self.end_turn();
        self.push_chain(tail, first).unwrap_or_else(|fault| self.fail(fault));
    }

    fn push_chain(&mut self, tail: Option<u32>, first: u32) -> Result<(), Fault> {
        let site = self.site();
        if let Some(tail) = tail {
            self.memory.write_word(tail, first)?;
        }
        if let Some(hazards) = self.hazards.as_mut().filter(|_| first != 0) {
            hazards.start_chain(self.thread.slot, site, tail, first);
        }
        let mut address = first;
        for _ in 0..LONGEST_CHAIN {
            if address == 0 {
                return Ok(());
            }
            let descriptor = Descriptor::read(&self.memory, address, self.arch)?;
            self.push_descriptor(descriptor, site)?;
            address = descriptor.next;
        }
        Err(Fault::Aborted(format!("the chain of DMA descriptors at {first:#010x} has no end")))
    }

    fn push_descriptor(&mut self, descriptor: Descriptor, site: Site) -> Result<(), Fault> {
        for side in descriptor.sides() {
            let writes = side.is_written;
            let flag = if writes { Page::WRITE } else { Page::READ };
            for ByteRun { address: start, bytes } in descriptor.runs(side) {
                if let Some(address) = self.memory.first_without(start, bytes, flag) {
                    return Err(Fault::Transfer { address });
                }
                if self.is_vtcm(start) {
                    self.recorder.touch_range(start, bytes, site, Accessor::Dma, writes);
                }
            }
        }
        let direction = if self.is_vtcm(descriptor.destination.address) {
            Direction::Read
        } else if self.is_vtcm(descriptor.source.address) {
            Direction::Write
        } else {
            Direction::Copy
        };
        let slot = self.thread.slot;
        let pushed = self.thread.clock;
        let completion = self.hazards.as_mut().map(|hazards| hazards.push_transfer(slot, site, &descriptor));
        let ready = exact_cycles(pushed + self.costs.dma_start);
        self.dma.queues.push(slot, ready, direction, descriptor.rows, descriptor.moved_bytes());
        let thread = self.thread.number;
        self.dma.engines[slot].pending.push_back(PendingTransfer {
            descriptor,
            thread,
            site,
            direction,
            pushed,
            completion,
        });
        self.dma.pending += 1;
        Ok(())
    }

    fn poll_dma(&mut self) -> u32 {
        let slot = self.thread.slot;
        let mut is_running = self.dma.is_running(slot);
        if let Some(trial) = self.trial_mut() {
            trial.polls_dma |= is_running;
            is_running |= std::mem::take(&mut trial.imagines_dma);
        } else if is_running {
            self.give_way(Exit::Poll { pause: 0 });
        } else if let Some(hazards) = &mut self.hazards {
            hazards.find_engine_idle(&self.thread);
        }
        if is_running { RUNNING } else { IDLE }
    }

    fn wait_for_dma(&mut self) {
        if self.dma.is_running(self.thread.slot) {
            self.give_way(Exit::DmaWait);
        }
        if let Some(hazards) = &mut self.hazards {
            hazards.see_engine_idle(self.thread.slot);
        }
    }
}
