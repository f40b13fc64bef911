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

/// ggml's id, the name, elements per block, bytes per block.
const KNOWN: [(u32, &str, u64, u64); 36] = [
    (0, "f32", 1, 4),
    (1, "f16", 1, 2),
    (2, "q4_0", 32, 18),
    (3, "q4_1", 32, 20),
    (6, "q5_0", 32, 22),
    (7, "q5_1", 32, 24),
    (8, "q8_0", 32, 34),
    (9, "q8_1", 32, 36),
    (10, "q2_K", 256, 84),
    (11, "q3_K", 256, 110),
    (12, "q4_K", 256, 144),
    (13, "q5_K", 256, 176),
    (14, "q6_K", 256, 210),
    (15, "q8_K", 256, 292),
    (16, "iq2_xxs", 256, 66),
    (17, "iq2_xs", 256, 74),
    (18, "iq3_xxs", 256, 98),
    (19, "iq1_s", 256, 50),
    (20, "iq4_nl", 32, 18),
    (21, "iq3_s", 256, 110),
    (22, "iq2_s", 256, 82),
    (23, "iq4_xs", 256, 136),
    (24, "i8", 1, 1),
    (25, "i16", 1, 2),
    (26, "i32", 1, 4),
    (27, "i64", 1, 8),
    (28, "f64", 1, 8),
    (29, "iq1_m", 256, 56),
    (30, "bf16", 1, 2),
    (34, "tq1_0", 256, 54),
    (35, "tq2_0", 256, 66),
    (39, "mxfp4", 32, 17),
    (40, "nvfp4", 64, 36),
    (41, "q1_0", 128, 18),
    (42, "q2_0", 64, 18),
    (43, "f8_e4m3", 1, 1),
];

impl GgmlType {
    pub const F32: Self = Self(Repr::Known(0));
    pub const F16: Self = Self(Repr::Known(1));
    pub const Q4_0: Self = Self(Repr::Known(2));
    pub const Q8_0: Self = Self(Repr::Known(8));
    pub const I32: Self = Self(Repr::Known(26));

    /// A name that hexprof does not know is kept; its sizes are then unknown.
    pub fn named(name: &str) -> Self {
        let known = KNOWN.iter().find(|row| row.1 == name);
        Self(known.map_or_else(|| Repr::Unknown(name.into()), |row| Repr::Known(row.0)))
    }

    pub fn from_id(id: u32) -> Option<Self> {
        KNOWN.iter().any(|row| row.0 == id).then_some(Self(Repr::Known(id)))
    }

    /// The value of `enum ggml_type`.
    pub fn id(&self) -> Option<u32> {
        self.row().map(|row| row.0)
    }

    pub fn name(&self) -> &str {
        match &self.0 {
            Repr::Unknown(name) => name,
            Repr::Known(_) => self.row().map_or("?", |row| row.1),
        }
    }

    pub fn block_elements(&self) -> Option<u64> {
        self.row().map(|row| row.2)
    }

    pub fn block_bytes(&self) -> Option<u64> {
        self.row().map(|row| row.3)
    }

    /// The size of `elements` in a row, in whole blocks.
    pub fn bytes(&self, elements: u64) -> Option<u64> {
        elements.div_ceil(self.block_elements()?).checked_mul(self.block_bytes()?)
    }

    fn row(&self) -> Option<&'static (u32, &'static str, u64, u64)> {
        match self.0 {
            Repr::Known(id) => KNOWN.iter().find(|row| row.0 == id),
            Repr::Unknown(_) => None,
        }
    }
}

impl fmt::Display for GgmlType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
