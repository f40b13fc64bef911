//! The scheduler. The thread with the smallest clock runs for a short turn, so the order depends on nothing
//! but the program and the chip.

use std::mem::swap;

use super::threads::{ThreadId, ThreadState};
use super::{Driver, Machine};
use crate::processor::Exit;
use crate::time::{TICKS_PER_CYCLE, Ticks};
use crate::{Fault, Stall, Stop};

/// A thread can be this far ahead of the others, so a hand-over between two may be off by as much.
const TURN: Ticks = 256 * TICKS_PER_CYCLE;
/// A thread that has no other thread or transfer to keep in step with.
const LONE_TURN: Ticks = 64 * TURN;
/// A loop without `pause` or `dmpoll` is looked for once in this many turns.
const TURNS_PER_SPIN_CHECK: u32 = 16;
const TURNS_PER_INTERRUPT_CHECK: u32 = 256;

/// The thread whose turn is next.
#[derive(Clone, Copy)]
pub(super) struct Next {
    index: usize,
    at: Ticks,
}

/// How a turn ended, where the machine must act on it.
pub(super) enum Turn {
    Usual,
    Ended(u64),
    /// The leader read the timer between two ops.
    Boundary,
}

struct PacketFault {
    fault: Fault,
    /// That of the packet.
    address: u32,
}

impl Machine {
    /// Runs until `awaited` ends, an import yields, or nothing can go on.
    pub(super) fn schedule(
        &mut self,
        awaited: Option<ThreadId>,
        driver: &mut dyn Driver,
    ) -> Result<(), Stop> {
        if let Some(stop) = &self.stop {
            return Err(stop.clone());
        }
        self.yielding = false;
        // The host may have changed shared memory.
        self.wake_spinning(self.now, false);
        loop {
            self.begin_op();
            let boundary = self.take_turns(awaited, Ticks::MAX, driver);
            if boundary.is_ok() {
                self.check_for_stale_vtcm(awaited);
            }
            self.end_segment(boundary.clone().ok().flatten().unwrap_or(self.now), driver);
            if boundary?.is_none() {
                return Ok(());
            }
        }
    }

    /// The same, but it also stops at a boundary between ops, and gives its time. Passing `limit` interrupts it.
    pub(super) fn take_turns(
        &mut self,
        awaited: Option<ThreadId>,
        limit: Ticks,
        driver: &mut dyn Driver,
    ) -> Result<Option<Ticks>, Stop> {
        for count in (0..TURNS_PER_INTERRUPT_CHECK).cycle() {
            if count == 0 && (self.now > limit || driver.is_interrupted()) {
                return Err(self.halt(Fault::Interrupted));
            }
            if self.yielding {
                break;
            }
            let Some(next) = self.advance_dma()? else { break };
            match self.take_turn(next, driver) {
                Err(PacketFault { fault, address }) => {
                    return Err(self.stop_thread(next.index, fault, address));
                }
                Ok(Turn::Usual) => {}
                Ok(Turn::Boundary) => return Ok(Some(self.threads[next.index].context.clock)),
                Ok(Turn::Ended(result)) => {
                    self.yielding |= awaited == Some(self.threads[next.index].id);
                    self.end_thread(next.index, result);
                }
            }
        }
        Ok(None)
    }

    pub(super) fn earliest(&self) -> Option<Next> {
        let due = self.threads.iter().enumerate().filter_map(|(index, thread)| match thread.state {
            ThreadState::Ready => Some(Next { index, at: thread.context.clock }),
            ThreadState::Blocked { until, .. } => until.map(|at| Next { index, at }),
            ThreadState::Spinning(_) | ThreadState::AwaitingDma => None,
        });
        due.min_by_key(|next| next.at)
    }

    /// Ends the transfers that are due before the next turn, which they may bring forward.
    fn advance_dma(&mut self) -> Result<Option<Next>, Stop> {
        loop {
            let next = self.earliest();
            let Some(ended) = self.core.end_transfer_by(next.map(|next| next.at)) else { return Ok(next) };
            if let Some(Exit::Fault { fault, .. }) = self.core.exit.take() {
                return Err(self.halt(fault));
            }
            self.now = self.now.max(ended);
            self.wake_spinning(ended, false);
        }
    }

    fn take_turn(&mut self, next: Next, driver: &mut dyn Driver) -> Result<Turn, PacketFault> {
        let Next { index, at } = next;
        if !matches!(self.threads[index].state, ThreadState::Ready) {
            self.threads[index].timed_out = true;
            self.resume(index, at, false);
        }
        let running = self.threads.iter().filter(|thread| matches!(thread.state, ThreadState::Ready)).count();
        let is_alone = self.threads.len() == 1 && self.core.dma.is_idle();
        swap(&mut self.core.thread, &mut self.threads[index].context);
        self.core.run_turn(&mut self.code, at + if is_alone { LONE_TURN } else { TURN }, running as u64 - 1);
        let turn = self.after_turn(index, driver);
        let clock = self.core.thread.clock;
        let uses_hmx = self.core.thread.uses_hmx;
        swap(&mut self.core.thread, &mut self.threads[index].context);
        self.now = self.now.max(clock);
        self.wake_spinning(clock, uses_hmx);
        turn
    }

    fn after_turn(&mut self, index: usize, driver: &mut dyn Driver) -> Result<Turn, PacketFault> {
        let leads = self.leader == Some(self.threads[index].id);
        match self.core.exit.take() {
            Some(Exit::Fault { fault, address }) => return Err(PacketFault { fault, address }),
            Some(Exit::Trap) => {
                let address = self.core.thread.pc;
                let turn =
                    self.serve_import(index, driver).map_err(|fault| PacketFault { fault, address })?;
                // An import may read the timer too.
                let read_timer = matches!(self.core.exit.take(), Some(Exit::Timer));
                return Ok(if read_timer && leads { self.at_timer() } else { turn });
            }
            Some(Exit::Timer) if leads => return Ok(self.at_timer()),
            Some(Exit::DmaWait) => {
                self.threads[index].state = ThreadState::AwaitingDma;
                self.core.dma.set_awaited(self.core.thread.slot, Some(self.core.thread.clock));
            }
            Some(Exit::Poll { pause }) => {
                if !self.put_aside_if_spinning(index) {
                    self.core.stall(if leads { Stall::Join } else { Stall::Idle }, pause);
                }
            }
            Some(Exit::Timer) | None => {
                let turns = &mut self.threads[index].turns;
                *turns = turns.wrapping_add(1);
                if turns.is_multiple_of(TURNS_PER_SPIN_CHECK) {
                    self.put_aside_if_spinning(index);
                }
            }
        }
        Ok(Turn::Usual)
    }

    fn at_timer(&mut self) -> Turn {
        let depth = self.core.thread.calls.depth();
        let outermost = self.timing_depth.map_or(depth, |outermost| outermost.min(depth));
        self.timing_depth = Some(outermost);
        if depth == outermost { Turn::Boundary } else { Turn::Usual }
    }

    fn put_aside_if_spinning(&mut self, index: usize) -> bool {
        let Some(spin) = self.core.find_spin(&mut self.code) else { return false };
        let slot = self.core.thread.slot;
        let dma = &mut self.core.dma;
        if spin.polls_dma || spin.watches.iter().any(|watch| dma.will_write(slot, watch.address)) {
            dma.set_awaited(slot, Some(self.core.thread.clock));
        }
        self.threads[index].state = ThreadState::Spinning(spin);
        true
    }

    fn end_segment(&mut self, at: Ticks, driver: &mut dyn Driver) {
        if !self.options.activity {
            return;
        }
        for index in 0..self.threads.len() {
            if !matches!(self.threads[index].state, ThreadState::Ready) {
                self.charge_wait(index, at, false);
            }
            let thread = &mut self.threads[index];
            self.core.recorder.collect(&mut thread.context, &thread.name, self.leader == Some(thread.id));
        }
        let segment = self.core.recorder.finish(at);
        if !segment.samples.is_empty() {
            driver.segment(segment);
        }
    }
}
