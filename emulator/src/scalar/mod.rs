//! The scalar instructions.
//!
//! There are some 1,500 forms but far fewer ideas, so an instruction's meaning is read from its syntax.
//! `if (!P) R = add(R,#)` is a condition and an operation; `R |= lsr(R,#)` is a shift, then an `or`;
//! `memh(R++M) = R.h` is a shift, a store and an increment. [`lower`] takes the text apart, once for each packet,
//! and looks the parts up in the modules here. Combinations that compilers use all the time have a step of their own.

mod arithmetic;
mod bits;
mod cabac;
mod compare;
mod complex;
mod control;
mod float;
mod flow;
mod lookup;
mod lowering;
mod memory;
mod mode;
mod multiply;
mod operation;
mod shift;
mod status;
mod system;
mod vector;

use hexprof_isa::Operand;

pub(crate) use self::flow::loop_end;
use self::lowering::Lowering;
pub(crate) use self::mode::Mode;
use self::operation::op;
use crate::translate::Step;

/// A scalar instruction, or one half of a compound.
pub(crate) struct Statement<'a> {
    /// Its part of the form's shape, such as `R = add(R,#)`.
    pub shape: &'a str,
    /// Its operands in the order of the shape, then the implicit ones.
    pub operands: &'a [Operand],
    /// The addresses of its packet.
    pub packet: std::ops::Range<u32>,
    /// It is a packet's second branch, and so acts only if the first is not taken.
    pub follows_branch: bool,
}

/// Adds the steps that run `statement`. `None` if the emulator does not know it.
pub(crate) fn lower(statement: &Statement<'_>, steps: &mut Vec<Step>) -> Option<()> {
    let mut lowering = Lowering::new(statement, steps);
    let text = lowering.take_condition(statement.shape)?;
    let has = |part: &str| text.contains(part);
    if has("jump") || has("call") || has("loop") {
        lowering.branch(text)
    } else if has("alloc") {
        lowering.frame(text)
    } else if has("mem") {
        lowering.access(text)
    } else if !has("=") {
        lowering.system(text)
    } else if text.starts_with('C') || text.ends_with(['C', 'G']) {
        lowering.transfer(text)
    } else {
        lowering.assign(text)
    }
}

/// The step that copies one scalar slot to another.
pub(crate) fn copy(to: u8, from: u8) -> Step {
    lookup::between_slots(op!(|a: u32| a), to, from)
}

/// The step that ANDs one predicate's slot into another.
pub(crate) fn and_into(to: u8, from: u8) -> Step {
    lookup::between_slots(op!(|a: u32, b: u32| a & b), to, from)
}
