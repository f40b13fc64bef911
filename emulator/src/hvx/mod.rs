//! HVX, the vector unit, with vectors of 128 bytes.
//!
//! Each file states families of forms over lane types, keyed by the syntax in the `isa` tables. A form with no
//! entry is one that no public source defines, and the run stops at it.

#![expect(clippy::needless_bitwise_bool, reason = "a branch in a lane would stop vectorisation")]

mod alu;
#[cfg(target_arch = "x86_64")]
mod avx2;
mod catalog;
mod fp8;
mod histogram;
mod ieee;
mod lookup;
mod memory;
mod multiply;
mod network;
mod permute;
mod qfloat;
mod register;
mod scatter;
mod shift;
mod simd;
mod sources;
#[cfg(test)]
mod tests;
mod window;

use std::sync::LazyLock;

use catalog::Catalog;
use hexprof_isa::{File, Instruction};
use simd::Level;
pub(crate) use sources::Registers;

use crate::translate::{Exec, Operands, Step};

/// The first architecture whose registers have hidden bits for qfloat.
const FIRST_EXTENDED: u32 = 79;

static BEFORE_V79: LazyLock<Catalog> = LazyLock::new(|| catalog::<false>(Level::Wide));
static FROM_V79: LazyLock<Catalog> = LazyLock::new(|| catalog::<true>(Level::Wide));

fn catalog<const EXTENDED: bool>(limit: Level) -> Catalog {
    let mut catalog = Catalog::new(limit);
    let families = [
        alu::add,
        multiply::add,
        window::add,
        shift::add,
        permute::add,
        network::add,
        lookup::add,
        histogram::add,
        memory::add,
        scatter::add,
        qfloat::add::<EXTENDED>,
        ieee::add::<EXTENDED>,
        ieee::add_common,
        fp8::add,
        simd::add,
    ];
    for add in families {
        add(&mut catalog);
    }
    catalog
}

/// The step that runs `instruction` on the architecture `arch`, unless no public source says what it does.
pub(crate) fn bind(instruction: &Instruction, arch: u32) -> Option<Step> {
    bind_in(if arch >= FIRST_EXTENDED { &FROM_V79 } else { &BEFORE_V79 }, instruction)
}

fn bind_in(catalog: &Catalog, instruction: &Instruction) -> Option<Step> {
    let syntax = &instruction.form.syntax;
    let exec = if instruction.reads().any(|register| register.file == File::Gathered) {
        catalog.get(&syntax.replace("Os8", "vtmp"))
    } else {
        catalog.get(syntax)
    };
    let mut operands = Operands::of(instruction);
    // A shape writes to `d`, which for a form that accumulates is the register that it also reads as `x`.
    if instruction.register('d').is_none() {
        operands.d = operands.x;
    }
    Some(Step { exec: exec?, operands })
}
