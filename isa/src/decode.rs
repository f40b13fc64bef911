//! Words to packets: parse bits, constant extenders, duplexes and new-value operands.

use std::fmt;

use crate::form::{Field, Form, Group, Unit, gather};
use crate::instruction::Instruction;
use crate::operand::{File, Operand, Register, Value};
use crate::table;

/// The most words that a packet has.
pub const MAX_PACKET_WORDS: usize = 4;

const WORD_BYTES: u32 = 4;
/// They are 0 in a constant extender.
const CLASS_BITS: u32 = 0xf000_0000;
const PARSE_BITS: u32 = 0xc000;
const PARSE_DUPLEX: u32 = 0;
const PARSE_LOOP_END: u32 = 0x8000;
const EXTENDER_BITS: u32 = 0x0fff_3fff;
/// An extended instruction keeps this many bits of its own immediate.
const KEPT_BITS: u32 = 6;
const DUPLEX_CLASS_BITS: u32 = 0xe000_2000;
const HALF_BITS: u32 = 0x1fff;

/// The groups of a duplex's high half (slot 1) and low half (slot 0), by its class.
const DUPLEX_GROUPS: [[Group; 2]; 15] = {
    use Group::{A, L1, L2, S1, S2};
    [
        [L1, L1],
        [L1, L2],
        [L2, L2],
        [A, A],
        [A, L1],
        [A, L2],
        [A, S1],
        [A, S2],
        [L1, S1],
        [L2, S1],
        [S1, S1],
        [S1, S2],
        [L1, S2],
        [L2, S2],
        [S2, S2],
    ]
};

/// Why some words are no packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// No table has this word.
    #[error("unknown instruction {word:#010x} at {address:#x}")]
    Unknown {
        /// The word.
        word: u32,
        /// Its own address, which may be past the packet's.
        address: u32,
    },
    /// The words ran out before the packet's end.
    #[error("the code ends inside a packet")]
    Truncated,
    /// Four words went by without an end.
    #[error("a packet has more than four words")]
    TooLong,
    /// An extender is last in its packet, or the next instruction has nothing to extend.
    #[error("a constant extender has nothing to extend")]
    StrayExtender,
    /// A `.new` operand counts back to no instruction that writes such a register.
    #[error("no instruction in the packet makes the value of a .new operand")]
    NoProducer,
}

/// Up to four instructions that run together.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Packet {
    /// The address of its first word.
    pub address: u32,
    /// How many words it has, with its constant extenders.
    pub words: usize,
    /// Its instructions from the highest slot down, as they lie in memory, without the extenders.
    pub instructions: Vec<Instruction>,
    /// Whether it is the last packet of the inner and of the outer hardware loop.
    pub ends_loop: [bool; 2],
}

impl Packet {
    /// The address of the next packet.
    pub fn end(&self) -> u32 {
        self.address.wrapping_add(WORD_BYTES * self.words as u32)
    }

    /// What follows the closing brace in a listing, such as `:endloop0`.
    pub fn suffix(&self) -> &'static str {
        match self.ends_loop {
            [false, false] => "",
            [true, false] => ":endloop0",
            [false, true] => ":endloop1",
            [true, true] => ":endloop01",
        }
    }
}

impl fmt::Display for Packet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let texts: Vec<String> = self.instructions.iter().map(Instruction::to_string).collect();
        write!(f, "{{ {} }}{}", texts.join("; "), self.suffix())
    }
}

/// Decodes the packet at the start of `words`, which lie at `address`. It does not check that the instructions
/// fit the slots, or that an architecture has them: see [`Form::since`].
pub fn decode(words: &[u32], address: u32) -> Result<Packet, DecodeError> {
    let is_last = |word: &u32| matches!(word & PARSE_BITS, PARSE_BITS | PARSE_DUPLEX);
    let words = match words.iter().take(MAX_PACKET_WORDS).position(is_last) {
        Some(last) => &words[..=last],
        None if words.len() < MAX_PACKET_WORDS => return Err(DecodeError::Truncated),
        None => return Err(DecodeError::TooLong),
    };
    let ends_loop = [0, 1].map(|at| words.get(at).is_some_and(|word| word & PARSE_BITS == PARSE_LOOP_END));
    let mut packet = Packet { address, words: words.len(), instructions: Vec::new(), ends_loop };
    let mut extender = None;
    for (at, &word) in words.iter().enumerate() {
        let unknown = DecodeError::Unknown { word, address: address.wrapping_add(WORD_BYTES * at as u32) };
        if word & PARSE_BITS == PARSE_DUPLEX {
            let groups = DUPLEX_GROUPS.get(gather(word, DUPLEX_CLASS_BITS) as usize).ok_or(unknown)?;
            for (group, half) in groups.iter().zip([word >> u16::BITS & HALF_BITS, word & HALF_BITS]) {
                let form = table::find_half(*group, half).ok_or(unknown)?;
                packet.push(form, word, half, extender.take())?;
            }
        } else if word & CLASS_BITS != 0 {
            let form = table::find(word, extender.is_some()).ok_or(unknown)?;
            packet.push(form, word, word, extender.take())?;
        } else if extender.replace(gather(word, EXTENDER_BITS) << KEPT_BITS).is_some() {
            return Err(DecodeError::StrayExtender);
        }
    }
    if extender.is_some() { Err(DecodeError::StrayExtender) } else { Ok(packet) }
}

impl Packet {
    /// Adds the instruction whose fields are in `bits`: all of `word`, or half of it.
    fn push(
        &mut self,
        form: &'static Form,
        word: u32,
        bits: u32,
        extender: Option<u32>,
    ) -> Result<(), DecodeError> {
        if extender.is_some() && !form.is_extendable() {
            return Err(DecodeError::StrayExtender);
        }
        let operands = form.fields.iter().map(|field| {
            let value =
                self.value(field, gather(bits, field.mask), extender).ok_or(DecodeError::NoProducer)?;
            Ok(Operand { value, ..field.operand })
        });
        let operands = operands.collect::<Result<_, _>>()?;
        self.instructions.push(Instruction { form, word, packet_address: self.address, extender, operands });
        Ok(())
    }

    fn value(&self, field: &Field, raw: u32, extender: Option<u32>) -> Option<Value> {
        Some(match field.operand.value {
            spelled_out if field.mask == 0 => spelled_out,
            Value::Register(register) if field.names_producer => {
                Value::Register(self.produced(register, raw)?)
            }
            Value::Register(register) => {
                Value::Register(Register { index: register_index(register, field, raw as u8), ..register })
            }
            Value::Immediate(_) => Value::Immediate(number(field, raw, extender)),
            Value::Target(_) => Value::Target(self.address.wrapping_add(number(field, raw, extender) as u32)),
        })
    }

    /// Resolves `Nt.new` or `Os.new`. Its upper bits count back through the instructions, only the vector ones
    /// for a vector, and its low bit picks one of two results.
    fn produced(&self, register: Register, raw: u32) -> Option<Register> {
        let is_vector = register.file == File::Vector;
        let earlier = self.instructions.iter().rev();
        let mut counted = earlier.filter(|other| !is_vector || matches!(other.form.unit, Unit::Hvx(_)));
        let producer = counted.nth((raw as usize >> 1).checked_sub(1)?)?;
        let fits =
            |result: &Register| result.file == register.file || is_vector && result.file == File::Gathered;
        let results: Vec<Register> = producer.writes().filter(fits).collect();
        let odd = raw as u8 & 1;
        let index = match results[..] {
            [first, second] if is_vector => [second.index, first.index][usize::from(odd)],
            [pair] if is_vector && pair.width == 2 => pair.index & !1 | odd,
            [single, ..] if single.width == 1 && odd == 0 => single.index,
            _ => return None,
        };
        Some(Register { file: results[0].file, index, ..register })
    }
}

fn register_index(register: Register, field: &Field, raw: u8) -> u8 {
    // The short fields of duplexes and compounds reach r0 to r7 and r16 to r23.
    let short = |index: u8| index & 7 | (index & 8) << 1;
    match (register.file, register.width, field.mask.count_ones()) {
        (File::General, 1, 4) => short(raw),
        (File::General, 2, 3) => short(raw << 1),
        (File::Vector, 2, _) => raw,
        (_, width, _) => raw & !(width - 1),
    }
}

fn number(field: &Field, raw: u32, extender: Option<u32>) -> i64 {
    let unused = u32::BITS - field.mask.count_ones();
    let bits = match extender {
        Some(upper) if field.number.extendable => upper | raw & ((1 << KEPT_BITS) - 1),
        _ if field.number.signed => {
            ((raw << unused).cast_signed() >> unused).cast_unsigned() << field.number.scale
        }
        _ => raw << field.number.scale,
    };
    if field.number.signed { bits.cast_signed().into() } else { bits.into() }
}
