//! The operands of a decoded instruction.

use std::fmt;

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum File {
    /// `r0` to `r31`.
    General,
    /// `p0` to `p3`.
    Predicate,
    /// `c0` to `c31`.
    Control,
    /// `m0` and `m1`, which are `c6` and `c7`.
    Modifier,
    /// `v0` to `v31`.
    Vector,
    /// `q0` to `q3`.
    VectorPredicate,
    /// `vtmp`, which a gather fills for the store in its packet.
    Gathered,
    /// `g0` to `g31`, of which user code may read the counters.
    Guest,
}

/// A register, or a group of two or four.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts about one use")]
pub struct Register {
    /// Its file.
    pub file: File,
    /// The register that holds the low part. Part `n` is in `index ^ n`, as a vector pair may be reversed.
    pub index: u8,
    /// How many registers it covers: 1, 2 or 4.
    pub width: u8,
    /// Whether the instruction reads it.
    pub read: bool,
    /// Whether the instruction writes it.
    pub written: bool,
    /// `.new`: the value read is the one that this packet makes.
    pub new: bool,
    /// `.cur`: the rest of the packet reads the value written.
    pub cur: bool,
    /// `.tmp`: the rest of the packet reads the value written, and the register then keeps its old one.
    pub tmp: bool,
}

impl Register {
    /// A register that is neither read nor written yet.
    pub fn at(file: File, index: u8, width: u8) -> Self {
        Self { file, index, width, read: false, written: false, new: false, cur: false, tmp: false }
    }

    /// The single registers that it covers, the low part first.
    pub fn parts(self) -> impl Iterator<Item = u8> {
        (0..self.width).map(move |part| self.index ^ part)
    }
}

/// What an operand stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// A register.
    Register(Register),
    /// A constant, scaled, extended, and negative if its field is signed.
    Immediate(i64),
    /// The absolute address of a branch's target or a loop's start.
    Target(u32),
}

/// An operand of a decoded instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operand {
    /// The letter of its field: `d` for `Rdd`, `i` and `j` for immediates. `None` for one without a field, such
    /// as the `r29` or `#1` of a duplex half, or the link register of a call.
    pub letter: Option<char>,
    /// What it stands for.
    pub value: Value,
}

impl Operand {
    /// A register that no field names.
    pub fn implicit(register: Register) -> Self {
        Self { letter: None, value: Value::Register(register) }
    }

    /// The register, if it is one.
    pub fn register(&self) -> Option<Register> {
        match self.value {
            Value::Register(register) => Some(register),
            _ => None,
        }
    }

    /// The 32 bits of the constant or the target, if it is one.
    pub fn number(&self) -> Option<u32> {
        match self.value {
            Value::Register(_) => None,
            Value::Immediate(value) => Some(value as u32),
            Value::Target(address) => Some(address),
        }
    }
}

/// The names of the control registers, as LLVM prints them. The rest go by number.
#[rustfmt::skip]
pub(crate) const CONTROL_NAMES: [&str; 32] = [
    "sa0", "lc0", "sa1", "lc1", "p3:0", "c5", "m0", "m1",
    "usr", "pc", "ugp", "gp", "cs0", "cs1", "upcyclelo", "upcyclehi",
    "framelimit", "framekey", "pktcountlo", "pktcounthi", "c20", "c21", "c22", "c23",
    "c24", "c25", "c26", "c27", "c28", "c29", "utimerlo", "utimerhi",
];

#[rustfmt::skip]
const GUEST_NAMES: [&str; 32] = [
    "gelr", "gsr", "gosp", "gbadva", "g4", "g5", "g6", "g7",
    "g8", "g9", "g10", "g11", "g12", "g13", "g14", "g15",
    "gpmucnt4", "gpmucnt5", "gpmucnt6", "gpmucnt7", "g20", "g21", "g22", "g23",
    "gpcyclelo", "gpcyclehi", "gpmucnt0", "gpmucnt1", "gpmucnt2", "gpmucnt3", "g30", "g31",
];

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |names: &[&'static str]| names.get(usize::from(self.index)).copied().unwrap_or("?");
        let prefix = match self.file {
            File::Control if self.width == 1 => return f.write_str(name(&CONTROL_NAMES)),
            File::Guest if self.width == 1 => return f.write_str(name(&GUEST_NAMES)),
            File::Gathered => return f.write_str("vtmp"),
            File::General => 'r',
            File::Predicate => 'p',
            File::Control => 'c',
            File::Modifier => 'm',
            File::Vector => 'v',
            File::VectorPredicate => 'q',
            File::Guest => 'g',
        };
        match self.width {
            0 | 1 => write!(f, "{prefix}{}", self.index),
            width => write!(f, "{prefix}{}:{}", self.index ^ (width - 1), self.index),
        }
    }
}
