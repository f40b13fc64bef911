//! One member of a table's family: an encoding with its syntax.

use crate::operand::Operand;

/// The HVX resources that an instruction holds. One that names none of the three kinds runs on any of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[expect(clippy::struct_excessive_bools, reason = "an instruction may hold any of them together")]
pub struct HvxResources {
    /// It needs a free resource of any kind.
    pub alu: bool,
    /// It needs a multiplier.
    pub multiply: bool,
    /// It needs the shifter.
    pub shift: bool,
    /// It needs the permute network.
    pub permute: bool,
    /// It needs the load port.
    pub load: bool,
    /// It needs the store port.
    pub store: bool,
    /// It needs two resources of its kind.
    pub double: bool,
}

/// The part of the processor that runs an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// Simple 32-bit arithmetic, in any slot.
    Alu32,
    /// 64-bit arithmetic, shifts, multiplies and floats, in slots 2 and 3.
    Xtype,
    /// Scalar loads.
    Load,
    /// Scalar stores, and operations on memory in place.
    Store,
    /// Jumps, calls and compare-and-jumps.
    Jump,
    /// Control registers, loop set-up and logic on predicates.
    Control,
    /// Caches, barriers, traps and `pause`.
    System,
    /// The vector unit.
    Hvx(HvxResources),
    /// The user DMA engine.
    Dma,
    /// The matrix unit.
    Hmx,
}

/// An encoding with its syntax.
#[derive(Debug)]
#[non_exhaustive]
pub struct Form {
    /// Its position in [`crate::forms`].
    pub id: usize,
    /// The text with the manual's operand names, such as `Rx += mpyi(Rs,Rt)`.
    pub syntax: String,
    /// The text with each operand reduced to its kind, such as `R += mpyi(R,R)` or `RR = memd(R+#)`.
    pub shape: String,
    /// The first architecture that has it: 73 for all that are older.
    pub since: u32,
    /// What runs it.
    pub unit: Unit,
    /// Whether it reads memory.
    pub loads: bool,
    /// Whether it writes memory.
    pub stores: bool,
    /// The bits that are fixed, without the parse bits.
    pub mask: u32,
    /// The value of the fixed bits.
    pub bits: u32,
    pub(crate) group: Option<Group>,
    pub(crate) fields: Vec<Field>,
    /// The text before each printed operand, and after the last.
    pub(crate) texts: Vec<String>,
    /// The operand that holds the base address.
    pub(crate) base: Option<usize>,
}

impl Form {
    /// Whether it is half of a duplex, so that `mask` and `bits` cover 13 bits.
    pub fn is_duplex_half(&self) -> bool {
        self.group.is_some()
    }

    /// Whether a constant extender may stand before it.
    pub fn is_extendable(&self) -> bool {
        self.fields.iter().any(|field| field.number.extendable)
    }
}

/// The manual's groups of duplex halves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Group {
    A,
    L1,
    L2,
    S1,
    S2,
}

/// Where an operand lies in the word, and how to read it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    /// The operand, complete but for what the word says.
    pub operand: Operand,
    /// Its bits in the word: none if the syntax spells it out.
    pub mask: u32,
    /// Whether the bits count back to the instruction that makes the value.
    pub names_producer: bool,
    pub number: Number,
}

/// How the bits of an immediate make its value.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Number {
    pub signed: bool,
    pub scale: u32,
    pub extendable: bool,
}

/// Packs the bits of `word` that `mask` selects.
pub(crate) fn gather(word: u32, mask: u32) -> u32 {
    let selected = (0..u32::BITS).rev().filter(|bit| mask >> bit & 1 == 1);
    selected.fold(0, |packed, bit| packed << 1 | word >> bit & 1)
}

/// Spreads the low bits of `value` over the places that `mask` selects.
pub(crate) fn scatter(value: u32, mask: u32) -> u32 {
    let selected = (0..u32::BITS).filter(|bit| mask >> bit & 1 == 1);
    selected.enumerate().fold(0, |word, (from, to)| word | (value >> from & 1) << to)
}
