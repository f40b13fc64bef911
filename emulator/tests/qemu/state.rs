//! The registers and the memory that a case starts from or ends with, as the words that the program reads.

use crate::program::{DATA, VTCM};

/// The control registers of a state, after the 32 general ones.
pub(crate) const CONTROLS: [&str; 14] = [
    "sa0",
    "lc0",
    "sa1",
    "lc1",
    "p3:0",
    "m0",
    "m1",
    "usr",
    "ugp",
    "gp",
    "cs0",
    "cs1",
    "framekey",
    "framelimit",
];
/// The memory that scalar instructions may use. It is the start of the data.
pub(crate) const SCRATCH: u32 = DATA;
pub(crate) const SCRATCH_BYTES: u32 = 128;
/// The memory that vector instructions may use.
pub(crate) const VECTOR_SCRATCH: u32 = VTCM;
pub(crate) const VECTOR_SCRATCH_BYTES: u32 = 512;
pub(crate) const VECTOR_WORDS: usize = 32;

/// The word that says whether the same case has another state.
pub(crate) const MORE: usize = 32 + CONTROLS.len();
pub(crate) const MEMORY: usize = 64;
/// A scalar state ends here. A vector one goes on with 32 vectors, 4 predicates as bytes of 0 or 1, and its memory.
pub(crate) const VECTORS: usize = MEMORY + SCRATCH_BYTES as usize / 4;
pub(crate) const PREDICATES: usize = VECTORS + 32 * VECTOR_WORDS;
pub(crate) const VECTOR_MEMORY: usize = PREDICATES + 4 * VECTOR_WORDS;

/// Which registers a state has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    Scalar,
    Vector,
}

impl Extent {
    pub(crate) fn words(self) -> usize {
        match self {
            Self::Scalar => VECTORS,
            Self::Vector => VECTOR_MEMORY + VECTOR_SCRATCH_BYTES as usize / 4,
        }
    }
}

pub(crate) struct State(pub Vec<u32>);

impl State {
    pub(crate) fn general(&mut self, index: u8) -> &mut u32 {
        &mut self.0[usize::from(index)]
    }

    pub(crate) fn control(&mut self, name: &str) -> &mut u32 {
        &mut self.0[32 + CONTROLS.iter().position(|&control| control == name).expect("a control register")]
    }

    pub(crate) fn memory(&mut self, address: u32) -> &mut u32 {
        &mut self.0[MEMORY + (address - SCRATCH) as usize / 4]
    }

    pub(crate) fn vector(&mut self, index: u8) -> &mut [u32] {
        &mut self.0[VECTORS + usize::from(index) * VECTOR_WORDS..][..VECTOR_WORDS]
    }
}

/// What the word at this position holds.
pub(crate) fn name_of(at: usize) -> String {
    let lane = at % VECTOR_WORDS;
    match at {
        ..32 => format!("r{at}"),
        32..MORE => CONTROLS[at - 32].to_owned(),
        MORE..MEMORY => "padding".to_owned(),
        MEMORY..VECTORS => format!("memory+{}", 4 * (at - MEMORY)),
        VECTORS..PREDICATES => format!("v{}[{lane}]", (at - VECTORS) / VECTOR_WORDS),
        PREDICATES..VECTOR_MEMORY => format!("q{}[{lane}]", (at - PREDICATES) / VECTOR_WORDS),
        _ => format!("vtcm+{}", 4 * (at - VECTOR_MEMORY)),
    }
}
