//! Threads: how they begin, wait and end.

use std::ops::Range;

use super::Machine;
use super::load::THREAD_EXIT;
use crate::dma::ENGINES;
use crate::memory::WORD_BYTES;
use crate::processor::slots::THREAD_POINTER;
use crate::processor::{Context, LINK_REGISTER, STACK_POINTER, Spin};
use crate::time::Ticks;
use crate::{Fault, Stall};

const REGISTER_ARGUMENTS: usize = 6;
/// For a thread that the host starts. The host provides only the pages that are touched.
const STACK_BYTES: u32 = 8 << 20;
const STACK_ALIGNMENT: u32 = 8;

/// A thread's number, in order of creation from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ThreadId(pub u32);

/// What a blocked thread waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Key {
    System(u64),
    Driver(u64),
    Exit(ThreadId),
}

#[derive(Clone, Debug)]
pub(super) enum ThreadState {
    Ready,
    /// Put aside until a word that it reads changes.
    Spinning(Spin),
    /// In `dmwait`.
    AwaitingDma,
    /// In an import, which is called again when it wakes.
    Blocked {
        key: Key,
        until: Option<Ticks>,
    },
}

/// An import that has called a guest function.
#[derive(Clone, Copy, Debug)]
pub(super) struct Suspended {
    pub trap: u32,
    pub return_address: u32,
    pub step: u32,
}

#[derive(Clone)]
pub(super) struct Thread {
    /// A blank while the thread runs, since the core then has it.
    pub context: Context,
    pub id: ThreadId,
    pub name: String,
    pub state: ThreadState,
    /// Where the import that it is in goes on.
    pub step: u32,
    pub timed_out: bool,
    pub suspended: Vec<Suspended>,
    /// A stack that the machine made, and frees.
    pub own_stack: Option<u32>,
    /// Its block of thread-local variables.
    pub locals: Option<Range<u32>>,
    pub turns: u32,
}

impl Machine {
    pub(super) fn spawn_call(&mut self, address: u32, arguments: &[u32]) -> Result<ThreadId, Fault> {
        let thread = self.spawn(address, arguments, None, "", self.now)?;
        if let Some((hazards, new)) = self.core.hazards.as_mut().zip(self.threads.last()) {
            hazards.start_from_host(new.context.slot);
        }
        Ok(thread)
    }

    /// Without `stack`, the machine makes one.
    pub(super) fn spawn(
        &mut self,
        entry: u32,
        arguments: &[u32],
        stack: Option<Range<u32>>,
        name: &str,
        clock: Ticks,
    ) -> Result<ThreadId, Fault> {
        let slot =
            self.free_slot().ok_or(Fault::Unsupported(format!("more than {ENGINES} threads at once")))?;
        let memory = &mut self.core.memory;
        let mut own_stack = None;
        let stack = if let Some(stack) = stack {
            memory.mark_as_data(stack.start, stack.len() as u32, false);
            stack
        } else {
            own_stack = memory.map_zeroed(STACK_BYTES);
            let start = own_stack.ok_or(Fault::Aborted("there is no room for a thread's stack".into()))?;
            start..start + STACK_BYTES
        };
        let (in_registers, on_stack) = arguments.split_at(arguments.len().min(REGISTER_ARGUMENTS));
        let top =
            stack.end.wrapping_sub(WORD_BYTES * on_stack.len() as u32) / STACK_ALIGNMENT * STACK_ALIGNMENT;
        memory.write(top, &on_stack.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())?;

        let locals = self.make_thread_locals()?;

        let id = ThreadId(self.threads_made);
        self.threads_made += 1;
        let mut context = Context::default();
        context.pc = entry;
        context.clock = clock;
        context.number = id.0;
        context.slot = slot;
        context.tallies.is_recorded = self.options.activity;
        context.scalars.words[..in_registers.len()].copy_from_slice(in_registers);
        context.scalars.words[usize::from(STACK_POINTER)] = top;
        context.scalars.words[usize::from(LINK_REGISTER)] = THREAD_EXIT;
        context.scalars.words[usize::from(THREAD_POINTER)] = locals.as_ref().map_or(0, |block| block.end);
        self.threads.push(Thread {
            context,
            id,
            name: name.into(),
            state: ThreadState::Ready,
            step: 0,
            timed_out: false,
            suspended: Vec::new(),
            own_stack,
            locals,
            turns: 0,
        });
        Ok(id)
    }

    fn make_thread_locals(&mut self) -> Result<Option<Range<u32>>, Fault> {
        let Some(block) = self.library.as_ref().and_then(|library| library.thread_locals()) else {
            return Ok(None);
        };
        let memory = &mut self.core.memory;
        let start = memory.map_zeroed(block.bytes);
        let start = start.ok_or(Fault::Aborted("there is no room for a thread's variables".into()))?;
        memory.copy(start, self.base.wrapping_add(block.offset), block.initialised)?;
        Ok(Some(start..start + block.bytes))
    }

    /// Slots go round, so that a new thread is seldom taken for one that has just ended.
    fn free_slot(&self) -> Option<usize> {
        let is_taken = |slot: usize| {
            // The running thread's context is in the core, and the blank that replaces it has no code.
            let contexts = self.threads.iter().map(|thread| &thread.context).chain([&self.core.thread]);
            contexts.filter(|context| context.pc != 0).any(|context| context.slot == slot)
        };
        let slots = (0..ENGINES).map(|offset| (self.threads_made as usize + offset) % ENGINES);
        slots.into_iter().find(|&slot| !is_taken(slot) && !self.core.dma.is_running(slot))
    }

    pub(super) fn end_thread(&mut self, index: usize, result: u64) {
        let mut thread = self.threads.remove(index);
        let leads = self.leader == Some(thread.id);
        self.core.recorder.collect(&mut thread.context, &thread.name, leads);
        if let Some(hazards) = &mut self.core.hazards {
            hazards.end_thread(thread.context.slot, thread.id.0, thread.own_stack.is_some());
        }
        for mapping in thread.own_stack.into_iter().chain(thread.locals.as_ref().map(|block| block.start)) {
            self.core.memory.unmap_private(mapping);
        }
        self.results.insert(thread.id, result);
        self.wake_blocked(Key::Exit(thread.id), u32::MAX, thread.context.clock);
    }

    /// Gives the number of threads that woke.
    pub(super) fn wake_blocked(&mut self, key: Key, most: u32, at: Ticks) -> u32 {
        let mut woken = 0;
        for index in 0..self.threads.len() {
            let is_waiting =
                matches!(self.threads[index].state, ThreadState::Blocked { key: own, .. } if own == key);
            if is_waiting && woken < most {
                let waker_uses_hmx = self.core.thread.uses_hmx;
                self.resume(index, at + self.core.costs.wake, waker_uses_hmx);
                woken += 1;
            }
        }
        woken
    }

    /// Wakes the threads whose loop would now end, or whose engine has become idle.
    pub(super) fn wake_spinning(&mut self, at: Ticks, waker_uses_hmx: bool) {
        for index in 0..self.threads.len() {
            let Thread { context, state, .. } = &self.threads[index];
            let engine_is_idle = || !self.core.dma.is_running(context.slot);
            let period = match state {
                ThreadState::Spinning(spin) if spin.has_changed(&self.core.memory) => spin.period,
                ThreadState::Spinning(spin) if spin.polls_dma && engine_is_idle() => spin.period,
                ThreadState::AwaitingDma if engine_is_idle() => 1,
                _ => continue,
            };
            // It sees the change at the end of its loop's present turn.
            let waited = at.saturating_sub(context.clock).next_multiple_of(period.max(1));
            self.resume(index, context.clock + waited, waker_uses_hmx);
        }
    }

    pub(super) fn resume(&mut self, index: usize, at: Ticks, waker_uses_hmx: bool) {
        self.charge_wait(index, at, waker_uses_hmx);
        let thread = &mut self.threads[index];
        self.core.dma.set_awaited(thread.context.slot, None);
        thread.state = ThreadState::Ready;
    }

    pub(super) fn charge_wait(&mut self, index: usize, until: Ticks, waker_uses_hmx: bool) {
        let thread = &mut self.threads[index];
        let cause = match thread.state {
            _ if self.core.dma.is_awaited(thread.context.slot) => Stall::Dma,
            ThreadState::Blocked { key: Key::Driver(_), .. } => Stall::Idle,
            _ if self.leader != Some(thread.id) => Stall::Idle,
            _ if waker_uses_hmx => Stall::Hmx,
            _ => Stall::Join,
        };
        self.core.recorder.note_wait(&mut thread.context, cause, until);
    }
}
