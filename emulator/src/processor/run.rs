//! The run loop: one thread's turn, packet by packet.

use super::code::{Code, Translated};
use super::{Core, LINK_REGISTER};
use crate::Stall;
use crate::time::Ticks;

impl Core {
    /// Runs the thread until its clock reaches `deadline` or it gives way. `others` also run meanwhile.
    pub(crate) fn run_turn(&mut self, code: &mut Code, deadline: Ticks, others: u64) {
        self.deadline = deadline;
        if let Some(hazards) = &mut self.hazards {
            hazards.now = self.thread.clock;
        }
        self.packet_cost = self.costs.packet + others * self.costs.sharing;
        let packets_before = self.thread.tallies.packets;
        loop {
            let is_over =
                if self.hazards.is_some() { self.run::<true>(code) } else { self.run::<false>(code) };
            if is_over {
                break;
            }
            if let Err(fault) = code.add(self.thread.pc, &self.memory, self.arch) {
                self.fail(fault);
                break;
            }
        }
        self.pmu.packets += self.thread.tallies.packets - packets_before;
    }

    /// False where it needs a packet that is not translated yet.
    fn run<const HAZARDS: bool>(&mut self, code: &mut Code) -> bool {
        loop {
            let Some(packet) = code.get(self.thread.pc) else { return false };
            self.issue(packet);
            let mut done = 0;
            for step in &packet.steps {
                (step.exec)(self, &step.operands);
                done += 1;
                if HAZARDS && self.has_question() {
                    break;
                }
            }
            if HAZARDS && self.has_question() {
                self.finish_with_questions(code, done);
            } else {
                self.retire(packet);
            }
            if self.thread.clock >= self.deadline {
                return true;
            }
        }
    }

    #[inline(always)]
    fn issue(&mut self, packet: &Translated) {
        let site = self.site();
        self.thread.tallies.enter(packet.index, site, self.packet_cost);
        self.thread.clock += self.packet_cost;
        let fetch = self.caches.fetch_code(self.thread.pc, self.thread.clock, &self.costs);
        self.stall(Stall::CacheMiss, fetch);
        let interlocks = self.thread.pipeline.issue(&packet.dependencies);
        if interlocks.scalar {
            self.stall(Stall::Interlock, self.costs.interlock);
        }
        if packet.is_vector {
            self.issue_to_vector_unit(interlocks.vector);
        }
        self.next_pc = packet.end;
    }

    /// The vector unit is slower than the core, which runs scalar packets meanwhile.
    #[inline(always)]
    fn issue_to_vector_unit(&mut self, is_interlocked: bool) {
        let unit_is_free = self.thread.pipeline.vector_end + self.costs.vector_packet;
        self.spend(unit_is_free.saturating_sub(self.thread.clock));
        if is_interlocked {
            let result_is_there = unit_is_free + self.costs.vector_interlock;
            self.stall(Stall::Interlock, result_is_there.saturating_sub(self.thread.clock));
        }
        self.pmu.vector_packets += 1;
        self.thread.tallies.note_vector_packet(self.thread.clock, self.packet_cost);
    }

    #[inline(always)]
    fn retire(&mut self, packet: &Translated) {
        if packet.is_vector {
            self.thread.pipeline.vector_end = self.thread.clock;
        }
        if packet.branches && self.next_pc != packet.end && !self.has_failed() {
            self.spend(self.costs.branch);
            if packet.calls && self.r(LINK_REGISTER) == packet.end {
                self.enter_function(packet.end);
            } else {
                self.leave_function();
            }
        }
        self.thread.pc = self.next_pc;
    }

    /// Notes a call of `next_pc` that will return to `return_address`.
    pub(crate) fn enter_function(&mut self, return_address: u32) {
        let stack = self.recorder.stack_below(self.site(), self.thread.calls.depth());
        self.thread.calls.push(stack, self.next_pc, return_address, self.thread.clock);
    }

    /// Notes a return, if `next_pc` is where one goes.
    #[inline]
    pub(crate) fn leave_function(&mut self) {
        if self.thread.calls.returns_to(self.next_pc) {
            self.recorder.unwind(&mut self.thread, self.next_pc);
        }
    }

    #[inline(always)]
    fn has_question(&self) -> bool {
        self.hazards.as_ref().is_some_and(|hazards| hazards.question.is_some())
    }

    /// Runs the rest of a packet in which the thread has read what another thread or its engine did.
    #[cold]
    fn finish_with_questions(&mut self, code: &mut Code, mut done: usize) {
        loop {
            if let Some(question) = self.hazards.as_mut().and_then(|hazards| hazards.question.take()) {
                self.answer(code, done - 1, &question);
            }
            let Some(packet) = code.get(self.thread.pc) else { return };
            let Some(step) = packet.steps.get(done) else { return self.retire(packet) };
            (step.exec)(self, &step.operands);
            done += 1;
        }
    }
}
