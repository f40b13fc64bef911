//! A decoded instruction: its operands, its effect on the flow of control, and its text.

use std::fmt;

use crate::form::Form;
use crate::operand::{File, Operand, Register, Value};

const LINK_REGISTER: u8 = 31;

/// What an instruction does to the flow of control.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flow {
    /// Nothing.
    Next,
    /// A jump, with its target unless a register holds it.
    Jump(Option<u32>),
    /// A call, with its target unless a register holds it.
    Call(Option<u32>),
    /// `dealloc_return`, or a jump to the link register.
    Return,
    /// The set-up of a hardware loop.
    Loop {
        /// 0 for the inner loop, 1 for the outer.
        level: u8,
        /// The address of the loop's first packet.
        start: u32,
    },
}

/// A decoded instruction. A compound is one instruction; a duplex is two.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instruction {
    /// Its encoding and syntax.
    pub form: &'static Form,
    /// The word that holds it.
    pub word: u32,
    /// The address of its packet.
    pub packet_address: u32,
    /// The upper 26 bits that a constant extender gave it.
    pub extender: Option<u32>,
    /// The operands in the order of the syntax, then those that the syntax does not show.
    pub operands: Vec<Operand>,
}

impl Instruction {
    /// The operand whose field has this letter.
    pub fn operand(&self, letter: char) -> Option<&Operand> {
        self.operands.iter().find(|operand| operand.letter == Some(letter))
    }

    /// The register whose field has this letter: `'d'` for `Rd` or `Vdd`.
    pub fn register(&self, letter: char) -> Option<Register> {
        self.operand(letter)?.register()
    }

    /// The constant whose field has this letter: `'i'` for the first, `'j'` for the second.
    pub fn immediate(&self, letter: char) -> Option<u32> {
        self.operand(letter)?.number()
    }

    /// Every register that it uses, implicit ones too, but for the status bits in `usr`.
    pub fn registers(&self) -> impl Iterator<Item = Register> {
        self.operands.iter().filter_map(Operand::register)
    }

    /// The registers that it reads.
    pub fn reads(&self) -> impl Iterator<Item = Register> {
        self.registers().filter(|register| register.read)
    }

    /// The registers that it writes.
    pub fn writes(&self) -> impl Iterator<Item = Register> {
        self.registers().filter(|register| register.written)
    }

    /// The general register that holds the base address of its load or store.
    pub fn base(&self) -> Option<u8> {
        Some(self.operands.get(self.form.base?)?.register()?.index)
    }

    /// The address that it branches to, or at which its loop starts.
    pub fn target(&self) -> Option<u32> {
        self.operands.iter().find_map(|operand| match operand.value {
            Value::Target(address) => Some(address),
            _ => None,
        })
    }

    /// Whether it acts only if a predicate or a comparison holds.
    pub fn is_conditional(&self) -> bool {
        self.form.shape.contains("if (")
    }

    /// What it does to the flow of control.
    pub fn flow(&self) -> Flow {
        let mut words = self.form.shape.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let is_link = |register: Register| register.file == File::General && register.index == LINK_REGISTER;
        let sets_up = |level| self.target().map(|start| Flow::Loop { level, start });
        let flow = words.find_map(|word| match word {
            "jumpr" | "jumprh" if self.reads().any(is_link) => Some(Flow::Return),
            "dealloc_return" => Some(Flow::Return),
            "jump" | "jumpr" | "jumprh" => Some(Flow::Jump(self.target())),
            "call" | "callr" | "callrh" => Some(Flow::Call(self.target())),
            "loop0" | "sp1loop0" | "sp2loop0" | "sp3loop0" => sets_up(0),
            "loop1" => sets_up(1),
            _ => None,
        });
        flow.unwrap_or(Flow::Next)
    }
}

impl fmt::Display for Instruction {
    /// Prints it as `llvm-mc` does.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((last, texts)) = self.form.texts.split_last() else { return Ok(()) };
        for ((text, operand), field) in texts.iter().zip(&self.operands).zip(&self.form.fields) {
            let extended = field.number.extendable && self.extender.is_some();
            f.write_str(text)?;
            match operand.value {
                Value::Register(register) => write!(f, "{register}"),
                Value::Immediate(value) if extended => write!(f, "##{value}"),
                Value::Immediate(value) => write!(f, "#{value}"),
                Value::Target(address) => write!(f, "{address:#x}"),
            }?;
        }
        f.write_str(last)
    }
}
