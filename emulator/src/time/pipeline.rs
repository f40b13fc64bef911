//! Interlocks: a packet stalls if it needs, early, what the packet before it makes late.
//!
//! The HVX manual (4.7) has the rule for vectors: the sources of a multiply, a shift or a permute are early,
//! but an accumulator is not. For scalars, loads and the 64-bit unit give their results late.

use hexprof_isa::{File, Instruction, Packet, Register, Unit};

use super::Ticks;

/// In a mask, general registers have the low 32 bits and vector registers the high 32.
const VECTOR_BITS: u64 = !0 << REGISTERS_PER_FILE;
const REGISTERS_PER_FILE: u8 = 32;

/// What a packet needs early and makes late, as masks of registers.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Dependencies {
    early: u64,
    late: u64,
    /// What stays late across it: the vector unit sees only vector packets.
    kept: u64,
}

impl Dependencies {
    pub(crate) fn of(packet: &Packet) -> Self {
        let mut found = Self { early: 0, late: 0, kept: VECTOR_BITS };
        for instruction in &packet.instructions {
            if matches!(instruction.form.unit, Unit::Hvx(_)) {
                found.kept = 0;
            }
            for register in instruction.registers() {
                if is_early(instruction, register) {
                    found.early |= mask(register);
                }
                if is_late(instruction, register) {
                    found.late |= mask(register);
                }
            }
        }
        found
    }
}

/// One thread's results that are still on their way.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pipeline {
    late: u64,
    /// When its latest vector packet ended.
    pub vector_end: Ticks,
}

/// The kinds of result that a packet must wait for.
pub(crate) struct Interlocks {
    pub scalar: bool,
    pub vector: bool,
}

impl Pipeline {
    #[inline(always)]
    pub(crate) fn issue(&mut self, packet: &Dependencies) -> Interlocks {
        let awaited = self.late & packet.early;
        self.late = self.late & packet.kept | packet.late;
        Interlocks { scalar: awaited & !VECTOR_BITS != 0, vector: awaited & VECTOR_BITS != 0 }
    }
}

fn is_early(instruction: &Instruction, register: Register) -> bool {
    let is_source = register.read && !register.written && !register.new;
    match (register.file, instruction.form.unit) {
        (File::Vector, Unit::Hvx(needs)) => is_source && (needs.multiply || needs.shift || needs.permute),
        (File::General, _) => is_source,
        _ => false,
    }
}

fn is_late(instruction: &Instruction, register: Register) -> bool {
    let is_base = instruction.base() == Some(register.index);
    match (register.file, instruction.form.unit) {
        (File::Vector, _) => register.written && !register.tmp,
        (File::General, Unit::Load) => register.written && !is_base,
        (File::General, Unit::Xtype) => register.written,
        _ => false,
    }
}

fn mask(register: Register) -> u64 {
    let first_bit = if register.file == File::Vector { REGISTERS_PER_FILE } else { 0 };
    register.parts().fold(0, |mask, index| mask | 1 << (first_bit + index % REGISTERS_PER_FILE))
}
