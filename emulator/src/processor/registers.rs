//! The scalar registers of one hardware thread.

use super::slots::{CONTROL, PREDICATES};

pub(crate) const STACK_POINTER: u8 = 29;
pub(crate) const LINK_REGISTER: u8 = 31;
/// How many registers of each file a program can name.
const GENERAL_COUNT: usize = 32;
const PREDICATE_COUNT: usize = 4;
const CONTROL_COUNT: usize = 32;
/// A byte numbers them.
const SLOT_COUNT: usize = 1 << u8::BITS;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Scalars {
    /// `r0` to `r31`, then the rest as [`super::slots`] lays it out.
    pub words: [u32; SLOT_COUNT],
}

impl Default for Scalars {
    fn default() -> Self {
        Self { words: [0; _] }
    }
}

impl Scalars {
    /// Whether the registers that a program can see are equal. The spares are not among them.
    pub(crate) fn same_as(&self, other: &Self) -> bool {
        let agree =
            |first: u8, count| self.words[first.into()..][..count] == other.words[first.into()..][..count];
        agree(0, GENERAL_COUNT) && agree(PREDICATES, PREDICATE_COUNT) && agree(CONTROL, CONTROL_COUNT)
    }
}

impl super::Core {
    /// A general register, or any other slot.
    #[inline(always)]
    pub(crate) fn r(&self, slot: u8) -> u32 {
        self.thread.scalars.words[usize::from(slot)]
    }

    #[inline(always)]
    pub(crate) fn set_r(&mut self, slot: u8, value: u32) {
        self.thread.scalars.words[usize::from(slot)] = value;
    }

    /// The pair whose low half is the even register `index`.
    #[inline(always)]
    pub(crate) fn rr(&self, index: u8) -> u64 {
        u64::from(self.r(index)) | u64::from(self.r(index | 1)) << u32::BITS
    }

    #[inline(always)]
    pub(crate) fn set_rr(&mut self, index: u8, value: u64) {
        self.set_r(index, value as u32);
        self.set_r(index | 1, (value >> u32::BITS) as u32);
    }

    #[inline(always)]
    pub(crate) fn p(&self, index: u8) -> u8 {
        self.r(PREDICATES | index) as u8
    }

    #[inline(always)]
    pub(crate) fn c(&self, index: u8) -> u32 {
        self.r(CONTROL | index)
    }
}
