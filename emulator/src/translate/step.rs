//! A step: a function, and the operands that it is called with.

use hexprof_isa::{File, Instruction};

use crate::processor::Core;
use crate::scalar::Mode;

/// What a step does.
pub(crate) type Exec = fn(&mut Core, &Operands);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub exec: Exec,
    pub operands: Operands,
}

/// Register numbers and constants, named by the manual's letters.
///
/// A scalar step takes its sources by position instead: `s + i`, `t + j` and `u + k`. Its results are `d` and `e`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Operands {
    pub d: u8,
    pub e: u8,
    pub s: u8,
    pub t: u8,
    pub u: u8,
    pub v: u8,
    pub w: u8,
    pub x: u8,
    pub y: u8,
    /// `Mu`: 0 or 1.
    pub m: u8,
    /// The predicate after `if`.
    pub p: u8,
    pub mode: Mode,
    pub i: u32,
    pub j: u32,
    pub k: u32,
}

impl Operands {
    /// The operands of an instruction by their letters. One that it lacks is 0.
    pub(crate) fn of(instruction: &Instruction) -> Self {
        let index = |letter| instruction.register(letter).map_or(0, |register| register.index);
        let modifier = instruction.registers().find(|register| register.file == File::Modifier);
        let condition = instruction.registers().next().filter(|_| instruction.is_conditional());
        Self {
            d: index('d'),
            e: index('e'),
            s: index('s'),
            t: index('t'),
            u: index('u'),
            v: index('v'),
            w: index('w'),
            x: index('x'),
            y: index('y'),
            m: modifier.map_or(0, |register| register.index),
            p: condition.map_or(0, |register| register.index),
            i: instruction.immediate('i').unwrap_or(0),
            j: instruction.immediate('j').unwrap_or(0),
            ..Self::default()
        }
    }
}
