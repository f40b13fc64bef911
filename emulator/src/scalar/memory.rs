//! Loads and stores, in every addressing mode.
//!
//! A step knows two modes: an address that is `s + i + (t << j)`, and one that is `s`, after which `s` grows by
//! `t + j`. The rare modes are one of those, with a step before or after it.

use super::lowering::{Kind, Lowering, Source, operation_of};
use super::operation::{Input, Output, is_enabled, op};
use crate::processor::Core;
use crate::processor::slots::{CIRCULAR_STARTS, MODIFIERS};
use crate::translate::{Exec, Operands};

/// An addressing mode with its operands.
#[derive(Clone, Copy)]
struct Address {
    /// What a step's `s + i` holds.
    base: Source,
    /// What its `t` and `j` hold: an index and its shift, or an increment.
    second: Source,
    increments: bool,
    afterwards: Option<Update>,
}

/// A change to an address register that takes a step of its own.
#[derive(Clone, Copy)]
enum Update {
    Set {
        register: Source,
    },
    Add {
        register: Source,
        increment: Source,
    },
    /// With no increment, the modifier holds one.
    Circular {
        increment: Option<Source>,
        modifier: Source,
    },
}

/// Picks the step for a mode from a function that is generic over it.
macro_rules! by_mode {
    ($function:ident::<$($argument:literal),*>, $increments:expr, $is_conditional:expr) => {
        match ($increments, $is_conditional) {
            (false, false) => $function::<$($argument),*, false, false> as Exec,
            (false, true) => $function::<$($argument),*, false, true>,
            (true, false) => $function::<$($argument),*, true, false>,
            (true, true) => $function::<$($argument),*, true, true>,
        }
    };
}

impl Lowering<'_> {
    /// Lowers a statement with a `mem` in it.
    pub(super) fn access(&mut self, text: &str) -> Option<()> {
        if let Some(exec) = super::system::ordered_access(text) {
            return self.with_all_sources(exec);
        }
        let (left, rest) = text.split_once(' ')?;
        let (operator, right) = rest.split_once(' ')?;
        let destination = if left.starts_with("mem") { None } else { Some(self.operand()?) };
        let (name, mode) =
            if destination.is_some() { right } else { left }.strip_suffix(')')?.split_once('(')?;
        let address = self.address(mode)?;
        let bytes = if let Some(destination) = destination {
            self.load(destination, name, address)?
        } else {
            let value = self.stored_value(name, address, operator, right)?;
            self.store(name, address, value)?
        };
        address.afterwards.map_or(Some(()), |update| self.update(update, address.base, bytes))
    }

    fn address(&mut self, mode: &str) -> Option<Address> {
        let first = self.operand()?;
        let plain = Address { base: first, second: Source::constant(0), increments: false, afterwards: None };
        if mode == "#" {
            return Some(plain);
        }
        let second = self.operand()?;
        Some(match mode {
            "R+#" | "C+#" => Address { base: Source { constant: second.constant, ..first }, ..plain },
            "R+R<<#" => Address { second: Source { constant: self.operand()?.constant, ..second }, ..plain },
            "R<<#+#" => {
                Address { base: self.operand()?, second: Source { slot: first.slot, ..second }, ..plain }
            }
            "R++#" | "R++M" => Address { second, increments: true, ..plain },
            "R=#" => Address { base: second, afterwards: Some(Update::Set { register: first }), ..plain },
            "R++M:brev" => {
                let base = self.temporary(Kind::Word)?;
                self.emit(
                    op!(|a: u32| a & !0xffff | u32::from((a as u16).reverse_bits())),
                    base.slot,
                    &[first],
                );
                Address {
                    base,
                    afterwards: Some(Update::Add { register: first, increment: second }),
                    ..plain
                }
            }
            "R++#:circ(M)" => {
                let update = Update::Circular { increment: Some(second), modifier: self.operand()? };
                Address { afterwards: Some(update), ..plain }
            }
            "R++I:circ(M)" => {
                Address { afterwards: Some(Update::Circular { increment: None, modifier: second }), ..plain }
            }
            _ => return None,
        })
    }

    fn update(&mut self, update: Update, base: Source, bytes: u32) -> Option<()> {
        match update {
            Update::Set { register } => self.apply(register, "copy", &[base]),
            Update::Add { register, increment } => self.apply(register, "add", &[register, increment]),
            Update::Circular { increment, modifier } => {
                let step = increment.map_or_else(|| self.temporary(Kind::Word), Some)?;
                if increment.is_none() {
                    let exec: Exec = op!(|modifier: u32, bytes: i32| circular_increment(modifier) * bytes);
                    self.emit(exec, step.slot, &[modifier, Source::constant(bytes)]);
                }
                let start = Source::at(Kind::Word, modifier.slot - MODIFIERS + CIRCULAR_STARTS);
                let exec: Exec = op!(cx, |step: u32, modifier: u32, start: u32| circle(
                    cx.old as u32,
                    step,
                    modifier,
                    start
                ));
                self.emit(exec, base.slot, &[step, modifier, start]);
                Some(())
            }
        }
    }

    /// Gives the number of bytes loaded.
    fn load(&mut self, destination: Source, name: &str, address: Address) -> Option<u32> {
        let is_conditional = self.condition.is_some();
        let exec = match name {
            "memb" => by_mode!(load::<1, true>, address.increments, is_conditional),
            "memub" => by_mode!(load::<1, false>, address.increments, is_conditional),
            "memh" => by_mode!(load::<2, true>, address.increments, is_conditional),
            "memuh" => by_mode!(load::<2, false>, address.increments, is_conditional),
            "memw" => by_mode!(load::<4, false>, address.increments, is_conditional),
            "memd" => by_mode!(load::<8, false>, address.increments, is_conditional),
            _ => return self.load_and_unpack(destination, name, address),
        };
        self.emit(exec, destination.slot, &[address.base, address.second]);
        bytes_moved_by(name)
    }

    /// The loads that widen bytes to halfwords, and those that shift a value into a pair from above.
    fn load_and_unpack(&mut self, destination: Source, name: &str, address: Address) -> Option<u32> {
        let plain = match (name, destination.kind) {
            ("memb_fifo", _) => "memub",
            ("membh" | "memubh", Kind::Pair) => "memw",
            ("membh" | "memubh" | "memh_fifo", _) => "memuh",
            _ => return None,
        };
        let loaded = self.temporary(Kind::Word)?;
        let bytes = self.load(loaded, plain, address)?;
        if name.ends_with("_fifo") {
            let sources = [Source { kind: Kind::Pair, ..loaded }, destination, Source::constant(bytes)];
            self.apply(destination, "valignb", &sources)?;
        } else {
            let halves =
                self.compute(Kind::Pair, if name == "membh" { "vsxtbh" } else { "vzxtbh" }, &[loaded])?;
            self.apply(destination, "copy", &[Source { kind: destination.kind, ..halves }])?;
        }
        Some(bytes)
    }

    /// The right side of a store. For an operation in place, that needs the old value first.
    fn stored_value(&mut self, name: &str, address: Address, operator: &str, right: &str) -> Option<Source> {
        let operation = match right.split_once('(') {
            Some((operation, _)) => operation,
            None if operator == "=" => return self.source(right, Kind::Word),
            None => operation_of(operator)?,
        };
        let old = self.temporary(Kind::Word)?;
        self.load(old, name, address)?;
        let operand = self.operand()?;
        self.compute(Kind::Word, operation, &[old, operand])
    }

    /// Gives the number of bytes stored.
    fn store(&mut self, name: &str, address: Address, value: Source) -> Option<u32> {
        let is_conditional = self.condition.is_some();
        let exec = match name {
            "memb" => by_mode!(store::<1>, address.increments, is_conditional),
            "memh" => by_mode!(store::<2>, address.increments, is_conditional),
            "memw" => by_mode!(store::<4>, address.increments, is_conditional),
            "memd" => by_mode!(store::<8>, address.increments, is_conditional),
            _ => return None,
        };
        self.emit(exec, 0, &[address.base, address.second, value]);
        bytes_moved_by(name)
    }
}

/// The size of a plain load or store.
fn bytes_moved_by(name: &str) -> Option<u32> {
    match name {
        "memb" | "memub" => Some(1),
        "memh" | "memuh" => Some(2),
        "memw" => Some(4),
        "memd" => Some(8),
        _ => None,
    }
}

#[inline(always)]
fn address_of<const INCREMENTS: bool>(core: &Core, operands: &Operands) -> u32 {
    if INCREMENTS {
        return core.r(operands.s);
    }
    u32::read(core, operands.s, operands.i).wrapping_add(core.r(operands.t).wrapping_shl(operands.j))
}

#[inline(always)]
fn increment(core: &mut Core, operands: &Operands, address: u32) {
    core.set_r(operands.s, address.wrapping_add(u32::read(core, operands.t, operands.j)));
}

fn load<const BYTES: usize, const SIGNED: bool, const INCREMENTS: bool, const CONDITIONAL: bool>(
    core: &mut Core,
    operands: &Operands,
) {
    if CONDITIONAL && !is_enabled(core, operands) {
        return;
    }
    let address = address_of::<INCREMENTS>(core, operands);
    // No register changes before the access, since the hazard detector may run the step again.
    let value = core.load::<BYTES>(address);
    if INCREMENTS {
        increment(core, operands, address);
    }
    match (BYTES, SIGNED) {
        (1, true) => i32::from(value as i8).write(core, operands),
        (2, true) => i32::from(value as i16).write(core, operands),
        (8, _) => value.write(core, operands),
        _ => (value as u32).write(core, operands),
    }
}

fn store<const BYTES: usize, const INCREMENTS: bool, const CONDITIONAL: bool>(
    core: &mut Core,
    operands: &Operands,
) {
    if CONDITIONAL && !is_enabled(core, operands) {
        return;
    }
    let address = address_of::<INCREMENTS>(core, operands);
    let value = if BYTES == 8 { core.rr(operands.u) } else { u32::read(core, operands.u, operands.k).into() };
    core.store::<BYTES>(address, value);
    if INCREMENTS {
        increment(core, operands, address);
    }
}

/// The fields of a modifier register, as circular addressing reads it.
mod circular {
    use crate::bit_field::BitField;

    pub(super) const LENGTH: BitField = BitField::new(0, 17);
    pub(super) const INCREMENT_LOW: BitField = BitField::new(17, 7);
    pub(super) const ALIGNMENT_CODE: BitField = BitField::new(24, 4);
    pub(super) const INCREMENT_HIGH: BitField = BitField::new(28, 4);
}

/// The signed count of elements in a modifier.
fn circular_increment(modifier: u32) -> i32 {
    let high = modifier.cast_signed() >> circular::INCREMENT_HIGH.low;
    let low = circular::INCREMENT_LOW.of(modifier.into()) as i32;
    high << circular::INCREMENT_LOW.bits | low
}

/// The next address in a circular buffer.
fn circle(address: u32, step: u32, modifier: u32, start: u32) -> u32 {
    let length = circular::LENGTH.of(modifier.into()) as u32;
    // Code for old processors gives the buffer's alignment in place of its start.
    let alignment_code = circular::ALIGNMENT_CODE.of(modifier.into()) as u32;
    let buffer = if alignment_code == 0 && length >= 4 {
        start..start.wrapping_add(length)
    } else {
        let start = address & u32::MAX << (alignment_code + 2);
        start..start | length
    };
    match address.wrapping_add(step) {
        next if next >= buffer.end => next.wrapping_sub(length),
        next if next < buffer.start => next.wrapping_add(length),
        next => next,
    }
}
