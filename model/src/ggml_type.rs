//! ggml's element types, and the sizes of their blocks.

use std::fmt;
use std::sync::Arc;

/// A ggml element type. Quantised types store a block of elements at a time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GgmlType(Repr);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Repr {
    Known(u32),
    Unknown(Arc<str>),
}

struct KnownType {
    /// The value of `enum ggml_type`.
    id: u32,
    name: &'static str,
    block_elements: u64,
    block_bytes: u64,
}

const fn known(id: u32, name: &'static str, block_elements: u64, block_bytes: u64) -> KnownType {
    KnownType { id, name, block_elements, block_bytes }
}

const KNOWN: [KnownType; 36] = [
    known(0, "f32", 1, 4),
    known(1, "f16", 1, 2),
    known(2, "q4_0", 32, 18),
    known(3, "q4_1", 32, 20),
    known(6, "q5_0", 32, 22),
    known(7, "q5_1", 32, 24),
    known(8, "q8_0", 32, 34),
    known(9, "q8_1", 32, 36),
    known(10, "q2_K", 256, 84),
    known(11, "q3_K", 256, 110),
    known(12, "q4_K", 256, 144),
    known(13, "q5_K", 256, 176),
    known(14, "q6_K", 256, 210),
    known(15, "q8_K", 256, 292),
    known(16, "iq2_xxs", 256, 66),
    known(17, "iq2_xs", 256, 74),
    known(18, "iq3_xxs", 256, 98),
    known(19, "iq1_s", 256, 50),
    known(20, "iq4_nl", 32, 18),
    known(21, "iq3_s", 256, 110),
    known(22, "iq2_s", 256, 82),
    known(23, "iq4_xs", 256, 136),
    known(24, "i8", 1, 1),
    known(25, "i16", 1, 2),
    known(26, "i32", 1, 4),
    known(27, "i64", 1, 8),
    known(28, "f64", 1, 8),
    known(29, "iq1_m", 256, 56),
    known(30, "bf16", 1, 2),
    known(34, "tq1_0", 256, 54),
    known(35, "tq2_0", 256, 66),
    known(39, "mxfp4", 32, 17),
    known(40, "nvfp4", 64, 36),
    known(41, "q1_0", 128, 18),
    known(42, "q2_0", 64, 18),
    known(43, "f8_e4m3", 1, 1),
];

impl GgmlType {
    /// 32-bit floats.
    pub const F32: Self = Self(Repr::Known(0));
    /// 16-bit floats.
    pub const F16: Self = Self(Repr::Known(1));
    /// Blocks of 32 four-bit values with one scale.
    pub const Q4_0: Self = Self(Repr::Known(2));
    /// Blocks of 32 eight-bit values with one scale.
    pub const Q8_0: Self = Self(Repr::Known(8));
    /// 32-bit signed integers.
    pub const I32: Self = Self(Repr::Known(26));

    /// A name that hexprof does not know is kept; its sizes are then unknown.
    pub fn named(name: &str) -> Self {
        let known = KNOWN.iter().find(|row| row.name == name);
        Self(known.map_or_else(|| Repr::Unknown(name.into()), |row| Repr::Known(row.id)))
    }

    /// From a value of `enum ggml_type`. `None` if hexprof does not know it.
    pub fn from_id(id: u32) -> Option<Self> {
        KNOWN.iter().any(|row| row.id == id).then_some(Self(Repr::Known(id)))
    }

    /// The value of `enum ggml_type`.
    pub fn id(&self) -> Option<u32> {
        self.row().map(|row| row.id)
    }

    /// As ggml prints it, such as `q4_0`.
    pub fn name(&self) -> &str {
        match &self.0 {
            Repr::Unknown(name) => name,
            Repr::Known(_) => self.row().map_or("?", |row| row.name),
        }
    }

    /// The elements in one block: 1 for a type that is not quantised. `None` for an unknown type.
    pub fn block_elements(&self) -> Option<u64> {
        self.row().map(|row| row.block_elements)
    }

    /// The size of one block. `None` for an unknown type.
    pub fn block_bytes(&self) -> Option<u64> {
        self.row().map(|row| row.block_bytes)
    }

    /// The size of `elements` in a row, in whole blocks.
    pub fn bytes(&self, elements: u64) -> Option<u64> {
        elements.div_ceil(self.block_elements()?).checked_mul(self.block_bytes()?)
    }

    fn row(&self) -> Option<&'static KnownType> {
        match self.0 {
            Repr::Known(id) => KNOWN.iter().find(|row| row.id == id),
            Repr::Unknown(_) => None,
        }
    }
}

impl fmt::Display for GgmlType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
