//! A decoded packet, as steps that run one after another.

use hexprof_isa::{Instruction, Packet, Unit};

use crate::processor::Core;
use crate::{Fault, dma, hmx};

/// An instruction's registers, by the letters of their fields.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Operands {
    pub d: u8,
    pub s: u8,
    pub t: u8,
    pub e: u8,
    pub u: u8,
    pub v: u8,
    pub w: u8,
    pub x: u8,
    pub y: u8,
    pub m: u8,
    pub p: u8,
    pub i: u32,
    pub j: u32,
}

impl Operands {
    pub(crate) fn of(instruction: &Instruction) -> Self {
        let index = |letter| instruction.register(letter).map_or(0, |register| register.index);
        Self { d: index('d'), s: index('s'), t: index('t'), ..Self::default() }
    }
}

/// Reads its operands and writes straight to the registers.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub exec: fn(&mut Core, &Operands),
    pub operands: Operands,
}

pub(crate) fn translate(packet: &Packet, _arch: u32) -> Result<Vec<Step>, Fault> {
    let bind = |instruction: &Instruction| {
        let step = match instruction.form.unit {
            Unit::Dma => dma::bind(instruction),
            Unit::Hmx => hmx::bind(instruction),
            _ => None,
        };
        step.ok_or_else(|| Fault::Unsupported(format!("what `{instruction}` does")))
    };
    packet.instructions.iter().map(bind).collect()
}
