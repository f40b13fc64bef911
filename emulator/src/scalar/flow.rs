//! Jumps, calls, stack frames and hardware loops.

use super::lowering::{Condition, Kind, Lowering, Source};
use super::operation::{Input, TRUE, is_enabled, join, op};
use super::status::{WARM_UP, WARM_UP_SHIFT};
use crate::Fault;
use crate::processor::slots::{FRAME_KEY, FRAME_LIMIT, LOOPS, PREDICATES, TAKEN, USR};
use crate::processor::{Core, LINK_REGISTER, STACK_POINTER};
use crate::translate::{Exec, Operands, Step};

const FRAME_POINTER: u8 = 30;
/// The saved frame pointer and link register.
const FRAME_RECORD_BYTES: u32 = 8;
/// The predicate that a software-pipelined loop sets once it is warm.
const WARM_PREDICATE: u8 = PREDICATES + 3;

impl Lowering<'_> {
    /// Lowers a jump, a call or the set-up of a loop.
    pub(super) fn branch(&mut self, text: &str) -> Option<()> {
        if let Some((prefix, rest)) = text.split_once("loop") {
            return self.set_up_loop(prefix, u8::from(rest.starts_with('1')));
        }
        self.yield_to_first_branch()?;
        let sources = [self.operand()?, Source::constant(self.statement.packet.end)];
        self.emit(if text.starts_with("call") { call } else { jump }, 0, &sources);
        Some(())
    }

    /// Makes a packet's second branch depend on the first not being taken.
    fn yield_to_first_branch(&mut self) -> Option<()> {
        if !self.statement.follows_branch {
            return Some(());
        }
        let mut slot = TAKEN;
        if let Some(own) = self.condition {
            slot = self.temporary(Kind::Word)?.slot;
            let refuses = Source { constant: u32::from(!own.is_negated), ..Source::at(Kind::Word, own.slot) };
            self.emit(
                op!(|refuses: u32, taken: u32| refuses | taken),
                slot,
                &[refuses, Source::at(Kind::Word, TAKEN)],
            );
        }
        self.condition = Some(Condition { slot, is_negated: true });
        Some(())
    }

    /// `prefix` is empty, or like `P = sp2` for a loop whose first turns only fill its pipeline.
    fn set_up_loop(&mut self, prefix: &str, level: u8) -> Option<()> {
        if let Some(turns) = prefix.strip_prefix("P = sp") {
            let predicate = self.operand()?;
            self.apply(predicate, "copy", &[Source::constant(0)])?;
            let sources = [Source::at(Kind::Word, USR), Source::constant(turns.parse().ok()?)];
            self.emit(op!(|usr: u32, turns: u32| usr & !WARM_UP | turns << WARM_UP_SHIFT), USR, &sources);
        }
        let exec: Exec = if level == 0 && prefix.is_empty() {
            op!(cx, |start: u32, count: u32| {
                cx.usr &= !WARM_UP;
                join(count, start & !3)
            })
        } else {
            op!(|start: u32, count: u32| join(count, start & !3))
        };
        let sources = [self.operand()?, self.operand()?];
        self.emit(exec, LOOPS + 2 * level, &sources);
        Some(())
    }

    /// Lowers `allocframe`, `deallocframe` or `dealloc_return`, whose text may leave their registers out.
    pub(super) fn frame(&mut self, text: &str) -> Option<()> {
        let general = || self.registers().filter(|register| register.file == hexprof_isa::File::General);
        let read =
            |width| general().find(|register| register.read && register.width == width).map(Source::of);
        let destination = general().find(|register| register.written)?.index;
        let base = read(1)?;
        if text.starts_with("alloc") {
            let size = self.statement.operands.iter().find_map(hexprof_isa::Operand::number)?;
            self.emit(push_frame, destination, &[base, read(2)?, Source::constant(size)]);
        } else {
            self.yield_to_first_branch()?;
            self.emit(
                if text.contains("return") { pop_frame::<true> } else { pop_frame::<false> },
                destination,
                &[base],
            );
        }
        Some(())
    }
}

/// Whether a branch is taken, which a second branch in the packet will ask.
#[inline(always)]
fn decide(core: &mut Core, operands: &Operands) -> bool {
    let is_taken = is_enabled(core, operands);
    core.set_r(TAKEN, is_taken.into());
    is_taken
}

fn jump(core: &mut Core, operands: &Operands) {
    if decide(core, operands) {
        core.next_pc = target(core, operands);
    }
}

fn call(core: &mut Core, operands: &Operands) {
    if decide(core, operands) {
        core.next_pc = target(core, operands);
        core.set_r(LINK_REGISTER, operands.j);
    }
}

/// An extended offset may have low bits, which do not count. A register's do, and stop the run.
#[inline(always)]
fn target(core: &Core, operands: &Operands) -> u32 {
    u32::read(core, operands.s, operands.i & !3)
}

/// A frame's record keeps the return address scrambled with a key.
fn scramble(core: &Core, record: u64) -> u64 {
    record ^ join(core.r(FRAME_KEY), 0)
}

fn push_frame(core: &mut Core, operands: &Operands) {
    let frame = core.r(operands.s).wrapping_sub(FRAME_RECORD_BYTES);
    let top = frame.wrapping_sub(operands.k);
    if top < core.r(FRAME_LIMIT) {
        return core.fail(Fault::Aborted(format!(
            "the stack overflowed: a frame at {top:#010x} is below framelimit"
        )));
    }
    core.store::<8>(frame, scramble(core, core.rr(operands.t)));
    core.set_r(FRAME_POINTER, frame);
    core.set_r(operands.d, top);
}

fn pop_frame<const RETURNS: bool>(core: &mut Core, operands: &Operands) {
    if RETURNS && !decide(core, operands) {
        return;
    }
    let frame = core.r(operands.s);
    let record = core.load::<8>(frame);
    let record = scramble(core, record);
    core.set_rr(operands.d, record);
    core.set_r(STACK_POINTER, frame.wrapping_add(FRAME_RECORD_BYTES));
    if RETURNS {
        core.next_pc = (record >> 32) as u32;
    }
}

/// The last step of a packet that ends the inner loop, the outer loop, or both.
pub(crate) fn loop_end(ends: [bool; 2]) -> Option<Step> {
    let exec: Exec = match ends {
        [false, false] => return None,
        [true, false] => |core, _| _ = repeat_inner(core),
        [false, true] => |core, _| _ = repeat(core, LOOPS + 2),
        [true, true] => |core, _| _ = repeat_inner(core) || repeat(core, LOOPS + 2),
    };
    Some(Step { exec, operands: Operands::default() })
}

#[inline(always)]
fn repeat_inner(core: &mut Core) -> bool {
    let usr = core.r(USR);
    if usr & WARM_UP != 0 {
        core.set_r(USR, usr - (1 << WARM_UP_SHIFT));
        if core.r(USR) & WARM_UP == 0 {
            core.set_r(WARM_PREDICATE, TRUE);
        }
    }
    repeat(core, LOOPS)
}

/// Goes round again if the count, which lies after the loop's `start`, allows it.
#[inline(always)]
fn repeat(core: &mut Core, start: u8) -> bool {
    let count = core.r(start + 1);
    if count > 1 {
        core.set_r(start + 1, count - 1);
        core.next_pc = core.r(start);
    }
    count > 1
}
