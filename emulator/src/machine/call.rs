//! An import's view of the thread that called it.

use std::ops::Range;

use hexprof_model::chip::Chip;

use super::load::{Binding, RESUME};
use super::schedule::Turn;
use super::threads::{Key, Suspended, ThreadId, ThreadState};
use super::{Driver, Machine, Message, Stream};
use crate::memory::WORD_BYTES;
use crate::processor::{Core, LINK_REGISTER, STACK_POINTER};
use crate::time::{TICKS_PER_CYCLE, whole_cycles};
use crate::{Fault, Memory, Stall, imports};

const REGISTER_ARGUMENTS: u32 = 6;
const NOMINAL_PACKET_CYCLES: u64 = 2;
/// Far beyond any run, and far from an overflow.
const LONGEST_CYCLES: u64 = 1 << 44;

/// How an import goes on. Where it is called again, [`Call::step`] gives `step` back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants' comments explain their fields")]
pub enum Outcome {
    /// Returns this in `r0`.
    Return(u32),
    /// Returns this in `r1:0`.
    Return64(u64),
    /// Returns to `r31` with the registers as they are.
    Done,
    /// Like `Done`, but returns to this address.
    ReturnTo(u32),
    /// Blocks until `key` is woken or `timeout` cycles pass, and is then called again.
    Block { key: u64, timeout: Option<u64>, step: u32 },
    /// Blocks until a thread ends, and is then called again.
    Join { thread: ThreadId, step: u32 },
    /// Calls a guest function with the registers as they are, and is called again when that returns.
    CallGuest { address: u32, step: u32 },
    /// Ends the thread with this result.
    ExitThread(u32),
}

/// One call of an import. Its accesses take time and are checked for hazards, like the thread's own.
pub struct Call<'a> {
    machine: &'a mut Machine,
    index: usize,
    /// A driver's keys and the system's are apart.
    key: fn(u64) -> Key,
    messages: Vec<Message>,
}

impl Call<'_> {
    /// A 32-bit argument, from 0: `r0` to `r5`, then the stack. A 64-bit one takes an even pair of these.
    pub fn argument(&self, index: u32) -> Result<u32, Fault> {
        let core = &self.machine.core;
        match index.checked_sub(REGISTER_ARGUMENTS) {
            None => Ok(core.r(index as u8)),
            Some(word) => {
                core.memory.read_word(core.r(STACK_POINTER).wrapping_add(word.wrapping_mul(WORD_BYTES)))
            }
        }
    }

    /// 0 at first, and afterwards the `step` of the last [`Outcome`].
    pub fn step(&self) -> u32 {
        self.machine.threads[self.index].step
    }

    /// Whether the last [`Outcome::Block`] ended by its timeout.
    pub fn timed_out(&self) -> bool {
        self.machine.threads[self.index].timed_out
    }

    /// The calling thread.
    pub fn thread(&self) -> ThreadId {
        self.machine.threads[self.index].id
    }

    /// The calling thread's clock.
    pub fn cycle(&self) -> u64 {
        whole_cycles(self.machine.core.thread.clock)
    }

    /// The chip that is emulated.
    pub fn chip(&self) -> &Chip {
        &self.machine.chip
    }

    /// The heap and the mappings, and accesses that neither take time nor are checked.
    pub fn memory(&mut self) -> &mut Memory {
        &mut self.machine.core.memory
    }

    /// Reads guest memory.
    pub fn read(&mut self, address: u32, bytes: u32) -> Result<Vec<u8>, Fault> {
        self.machine.core.touch_range(address, bytes, false)?;
        let mut data = vec![0; bytes as usize];
        self.memory().read(address, &mut data)?;
        Ok(data)
    }

    /// Writes guest memory.
    pub fn write(&mut self, address: u32, data: &[u8]) -> Result<(), Fault> {
        self.machine.core.touch_range(address, data.len() as u32, true)?;
        self.memory().write(address, data)
    }

    /// Adds the import's own work to the thread's time. `cycles` are those of a core that takes two for each
    /// packet, and the chip's `packet_cycles` scales them.
    pub fn spend(&mut self, cycles: u64) {
        let core = &mut self.machine.core;
        core.spend(cycles.min(u32::MAX.into()) * core.costs.packet / NOMINAL_PACKET_CYCLES);
    }

    /// Hands text to the [`Driver`].
    pub fn print(&mut self, stream: Stream, bytes: Vec<u8>) {
        self.messages.push(Message { stream, bytes, cycle: self.cycle() });
    }

    /// Wakes at most `most` of the threads that are blocked on `key`, and gives their number.
    pub fn wake(&mut self, key: u64, most: u32) -> u32 {
        self.machine.wake_blocked((self.key)(key), most, self.machine.core.thread.clock)
    }

    /// Says that this thread has taken a request from the host. It leads from now on.
    pub fn begin_request(&mut self) {
        self.machine.lead(self.thread());
        let core = &mut self.machine.core;
        if let Some(hazards) = &mut core.hazards {
            hazards.start_from_host(core.thread.slot);
        }
    }

    /// Says that this thread has answered the host. All that it did is ordered before later requests.
    pub fn end_request(&mut self) {
        let core = &mut self.machine.core;
        if let Some(hazards) = &mut core.hazards {
            hazards.tell_host(core.thread.slot);
        }
    }

    /// Makes [`Machine::run`] return after this import.
    pub fn yield_to_host(&mut self) {
        self.machine.yielding = true;
    }
}

/// For the emulator's own imports.
impl Call<'_> {
    /// The registers, the counters and the accessors.
    pub(crate) fn core(&mut self) -> &mut Core {
        &mut self.machine.core
    }

    pub(crate) fn system(&mut self) -> &mut imports::SystemState {
        &mut self.machine.system
    }

    /// Where the calling thread's thread-local variables start.
    pub(crate) fn thread_locals(&self) -> u32 {
        self.machine.threads[self.index].locals.as_ref().map_or(0, |block| block.start)
    }

    pub(crate) fn environment(&self) -> &[(String, String)] {
        &self.machine.options.environment
    }

    /// `memcpy`, for ranges that do not overlap.
    pub(crate) fn copy(&mut self, to: u32, from: u32, bytes: u32) -> Result<(), Fault> {
        self.machine.core.touch_range(from, bytes, false)?;
        self.machine.core.touch_range(to, bytes, true)?;
        self.memory().copy(to, from, bytes)
    }

    /// Writes back and drops every line of the caches.
    pub(crate) fn flush_caches(&mut self) {
        let core = self.core();
        core.caches.invalidate_all();
        core.stall(Stall::CacheMiss, core.costs.flush_all);
    }

    /// Starts a thread. Without `stack`, the machine makes one.
    pub(crate) fn spawn(
        &mut self,
        entry: u32,
        argument: u32,
        stack: Option<Range<u32>>,
        name: &str,
    ) -> Result<ThreadId, Fault> {
        let machine = &mut *self.machine;
        let start = machine.core.thread.clock + machine.core.costs.wake;
        let thread = machine.spawn(entry, &[argument], stack, name, start)?;
        if let Some((hazards, new)) = machine.core.hazards.as_mut().zip(machine.threads.last()) {
            hazards.fork(machine.core.thread.slot, new.context.slot);
        }
        Ok(thread)
    }

    pub(crate) fn is_alive(&self, thread: ThreadId) -> bool {
        self.machine.threads.iter().any(|own| own.id == thread)
    }

    /// What an ended thread returned. All that it did is then ordered before what the caller does.
    pub(crate) fn join(&mut self, thread: ThreadId) -> Option<u32> {
        let result = self.machine.take_result(thread)?;
        let core = self.core();
        if let Some(hazards) = &mut core.hazards {
            hazards.join(core.thread.slot, thread.0);
        }
        Some(result as u32)
    }

    /// Orders all that this thread has done before a later [`Self::acquire`] of `object`: a mutex's unlock.
    pub(crate) fn release(&mut self, object: u32) {
        let core = self.core();
        if let Some(hazards) = &mut core.hazards {
            hazards.release(core.thread.slot, object);
        }
    }

    pub(crate) fn acquire(&mut self, object: u32) {
        let core = self.core();
        if let Some(hazards) = &mut core.hazards {
            hazards.acquire(core.thread.slot, object);
        }
    }
}

impl Machine {
    /// Runs the import at the running thread's address.
    pub(super) fn serve_import(&mut self, index: usize, driver: &mut dyn Driver) -> Result<Turn, Fault> {
        let trap = self.core.thread.pc;
        let import = self.import_at(trap).cloned().ok_or(Fault::NoCode { address: trap })?;
        let key: fn(u64) -> Key =
            if matches!(import.binding, Binding::Driver) { Key::Driver } else { Key::System };
        let mut call = Call { machine: self, index, key, messages: Vec::new() };
        let outcome = match import.binding {
            Binding::System(function) => function(&mut call),
            Binding::Driver => {
                // The driver's work cannot be done twice.
                call.machine.before_op = None;
                driver.import(&import.name, &mut call)
            }
            Binding::Missing => Err(Fault::MissingImport(import.name.to_string())),
            Binding::ThreadExit => return Ok(Turn::Ended(self.core.rr(0))),
            Binding::Resume => return self.resume_import(index),
        };
        call.messages.into_iter().for_each(|message| driver.message(message));
        if let Some(crate::processor::Exit::Fault { fault, .. }) = &self.core.exit {
            return Err(fault.clone());
        }
        let core = &mut self.core;
        let thread = &mut self.threads[index];
        thread.timed_out = false;
        thread.step = 0;
        let mut back = core.r(LINK_REGISTER);
        match outcome? {
            Outcome::Return(value) => core.set_r(0, value),
            Outcome::Return64(value) => core.set_rr(0, value),
            Outcome::Done => {}
            Outcome::ReturnTo(address) => back = address,
            Outcome::ExitThread(result) => return Ok(Turn::Ended(result.into())),
            Outcome::Block { key: word, timeout, step } => {
                let until =
                    timeout.map(|cycles| core.thread.clock + cycles.min(LONGEST_CYCLES) * TICKS_PER_CYCLE);
                thread.state = ThreadState::Blocked { key: key(word), until };
                thread.step = step;
                return Ok(Turn::Usual);
            }
            Outcome::Join { thread: other, step } => {
                thread.state = ThreadState::Blocked { key: Key::Exit(other), until: None };
                thread.step = step;
                return Ok(Turn::Usual);
            }
            Outcome::CallGuest { address, step } => {
                thread.suspended.push(Suspended { trap, return_address: core.r(LINK_REGISTER), step });
                core.set_r(LINK_REGISTER, RESUME);
                core.next_pc = address;
                core.enter_function(RESUME);
                core.thread.pc = address;
                return Ok(Turn::Usual);
            }
        }
        core.next_pc = back;
        core.leave_function();
        core.thread.pc = core.next_pc;
        Ok(Turn::Usual)
    }

    fn resume_import(&mut self, index: usize) -> Result<Turn, Fault> {
        let thread = &mut self.threads[index];
        let suspended = thread.suspended.pop().ok_or(Fault::NoCode { address: RESUME })?;
        thread.step = suspended.step;
        self.core.set_r(LINK_REGISTER, suspended.return_address);
        self.core.thread.pc = suspended.trap;
        Ok(Turn::Usual)
    }
}
