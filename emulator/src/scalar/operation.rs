//! Turns a pure function of up to three values into a step.
//!
//! A source is a register plus a constant. For a register the constant is 0, and for an immediate the register
//! is one that holds 0. So one step serves `add(Rs,Rt)` and `add(Rs,#s16)`, without a branch.

use super::mode::{Lanes, Mode, W};
use super::status;
use crate::processor::Core;
use crate::processor::slots::USR;
use crate::translate::Operands;

/// A value that an operation reads from one register or from a pair.
pub(super) trait Input {
    fn read(core: &Core, slot: u8, constant: u32) -> Self;
}

impl Input for u32 {
    #[inline(always)]
    fn read(core: &Core, slot: u8, constant: u32) -> Self {
        core.r(slot).wrapping_add(constant)
    }
}

impl Input for i32 {
    #[inline(always)]
    fn read(core: &Core, slot: u8, constant: u32) -> Self {
        u32::read(core, slot, constant) as Self
    }
}

impl Input for u64 {
    #[inline(always)]
    fn read(core: &Core, slot: u8, _: u32) -> Self {
        core.rr(slot)
    }
}

impl Input for i64 {
    #[inline(always)]
    fn read(core: &Core, slot: u8, _: u32) -> Self {
        u64::read(core, slot, 0) as Self
    }
}

/// What an operation makes. Its type decides how many registers are written.
pub(super) trait Output {
    fn write(self, core: &mut Core, operands: &Operands);
}

impl Output for u32 {
    #[inline(always)]
    fn write(self, core: &mut Core, operands: &Operands) {
        core.set_r(operands.d, self);
    }
}

impl Output for i32 {
    #[inline(always)]
    fn write(self, core: &mut Core, operands: &Operands) {
        (self as u32).write(core, operands);
    }
}

impl Output for u64 {
    #[inline(always)]
    fn write(self, core: &mut Core, operands: &Operands) {
        core.set_rr(operands.d, self);
    }
}

impl Output for i64 {
    #[inline(always)]
    fn write(self, core: &mut Core, operands: &Operands) {
        (self as u64).write(core, operands);
    }
}

/// A predicate whose eight bits are all the same.
impl Output for bool {
    #[inline(always)]
    fn write(self, core: &mut Core, operands: &Operands) {
        predicate(self).write(core, operands);
    }
}

/// A value and a predicate.
pub(super) struct Flagged<T>(pub T, pub u32);

impl<T: Output> Output for Flagged<T> {
    #[inline(always)]
    fn write(self, core: &mut Core, operands: &Operands) {
        self.0.write(core, operands);
        core.set_r(operands.e, self.1);
    }
}

/// A predicate that is true.
pub(super) const TRUE: u32 = 0xff;

#[inline(always)]
pub(super) fn predicate(holds: bool) -> u32 {
    u32::from(holds) * TRUE
}

#[inline(always)]
pub(super) fn join(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// Whether the condition of a conditional step holds.
#[inline(always)]
pub(super) fn is_enabled(core: &Core, operands: &Operands) -> bool {
    (core.r(operands.p) & 1 == 1) != operands.mode.has(Mode::NEGATED)
}

/// What an operation may need besides its sources.
pub(super) struct StepContext {
    /// The user status register, which is written back.
    pub usr: u32,
    pub mode: Mode,
    /// The destination before the step. Of a single register, only the low word counts.
    pub old: u64,
}

impl StepContext {
    #[inline(always)]
    pub(super) fn of(core: &Core, operands: &Operands) -> Self {
        Self { usr: core.r(USR), mode: operands.mode, old: u64::read(core, operands.d, 0) }
    }

    /// The lane type that the mnemonic ends in.
    pub(super) fn lanes(&self) -> Lanes {
        self.mode.lanes()
    }

    /// `value` as far as it fits a lane. The sticky overflow bit notes when it does not.
    pub(super) fn saturate(&mut self, lanes: Lanes, value: i64) -> i64 {
        let span = 1_i64 << lanes.bits;
        let least = if lanes.signed { -span / 2 } else { 0 };
        let fitted = value.clamp(least, least + span - 1);
        self.overflow_if(fitted != value);
        fitted
    }

    /// Saturates only under `:sat`.
    pub(super) fn fit(&mut self, lanes: Lanes, value: i64) -> i64 {
        if self.mode.has(Mode::SATURATED) { self.saturate(lanes, value) } else { value }
    }

    /// A word, saturated under `:sat`.
    pub(super) fn word(&mut self, value: i64) -> i32 {
        self.fit(W, value) as i32
    }

    pub(super) fn saturating_add(&mut self, a: i64, b: i64) -> i64 {
        self.overflow_if(a.checked_add(b).is_none());
        a.saturating_add(b)
    }

    pub(super) fn overflow_if(&mut self, overflowed: bool) {
        if overflowed {
            self.usr |= status::OVERFLOW;
        }
    }

    /// Doubles under `:<<1`.
    pub(super) fn scale(&self, value: i64) -> i64 {
        value << u32::from(self.mode.has(Mode::DOUBLED))
    }

    /// Under `:rnd`, half of what a shift right by `bits` drops.
    pub(super) fn half(&self, bits: u32) -> i64 {
        i64::from(self.mode.has(Mode::ROUNDED)) << (bits - 1)
    }

    /// Applies `=`, `+=` or `-=` to an old value.
    pub(super) fn onto(&self, old: i64, value: i64) -> i64 {
        let old = if self.mode.has(Mode::ACCUMULATED) { old } else { 0 };
        if self.mode.has(Mode::SUBTRACTED) { old.wrapping_sub(value) } else { old.wrapping_add(value) }
    }

    /// Accumulates `lane(n)` into each lane of the destination, and saturates under `:sat`.
    pub(super) fn accumulate(&mut self, lanes: Lanes, lane: impl Fn(&Self, u32) -> i64) -> u64 {
        lanes.build(|n| self.fit(lanes, self.onto(lanes.get(self.old, n), lane(self, n))))
    }

    /// Accumulates into the whole pair.
    pub(super) fn total(&self, value: i64) -> i64 {
        self.onto(self.old as i64, value)
    }
}

/// The step for a closure whose parameters' types say how its sources are read. A name before the closure is
/// bound to the [`StepContext`].
macro_rules! op {
    (|$($name:ident: $type:ty),*| $body:expr) => {
        |core: &mut $crate::processor::Core, operands: &$crate::translate::Operands| {
            op!(@read core operands [s i t j u k] $($name: $type,)*);
            $crate::scalar::operation::Output::write($body, core, operands);
        }
    };
    ($context:ident, |$($name:ident: $type:ty),*| $body:expr) => {
        |core: &mut $crate::processor::Core, operands: &$crate::translate::Operands| {
            op!(@read core operands [s i t j u k] $($name: $type,)*);
            let $context = &mut $crate::scalar::operation::StepContext::of(core, operands);
            let result = $body;
            core.set_r($crate::processor::slots::USR, $context.usr);
            $crate::scalar::operation::Output::write(result, core, operands);
        }
    };
    (@read $core:ident $operands:ident [$($unused:ident)*]) => {};
    (@read $core:ident $operands:ident [$slot:ident $constant:ident $($fields:ident)*] $name:ident: $type:ty, $($rest:tt)*) => {
        let $name = <$type as $crate::scalar::operation::Input>::read($core, $operands.$slot, $operands.$constant);
        op!(@read $core $operands [$($fields)*] $($rest)*);
    };
}

pub(super) use op;
