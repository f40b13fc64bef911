//! The scalar registers of one hardware thread.

/// Indices from 32 on are spares, in which the translator keeps a packet's old values.
const GENERAL_COUNT: usize = 64;
/// Indices from 4 on are spares.
const PREDICATE_COUNT: usize = 16;
const CONTROL_COUNT: usize = 64;

pub(crate) const STACK_POINTER: u8 = 29;
pub(crate) const LINK_REGISTER: u8 = 31;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Scalars {
    pub general: [u32; GENERAL_COUNT],
    pub predicates: [u8; PREDICATE_COUNT],
    /// Without those that only show something else: `p3:0`, `pc` and the counters.
    pub control: [u32; CONTROL_COUNT],
}

impl Default for Scalars {
    fn default() -> Self {
        Self { general: [0; _], predicates: [0; _], control: [0; _] }
    }
}

impl Scalars {
    /// Whether the registers that a program can see are equal. The spares are not among them.
    pub(crate) fn same_as(&self, other: &Self) -> bool {
        self.general[..32] == other.general[..32]
            && self.predicates[..4] == other.predicates[..4]
            && self.control[..32] == other.control[..32]
    }
}

/// An index wraps around, which spares the hot path a bounds check.
impl super::Core {
    #[inline(always)]
    pub(crate) fn r(&self, index: u8) -> u32 {
        self.thread.scalars.general[usize::from(index) % GENERAL_COUNT]
    }

    #[inline(always)]
    pub(crate) fn set_r(&mut self, index: u8, value: u32) {
        self.thread.scalars.general[usize::from(index) % GENERAL_COUNT] = value;
    }

    /// The pair whose low half is the even register `index`.
    #[inline(always)]
    pub(crate) fn rr(&self, index: u8) -> u64 {
        u64::from(self.r(index)) | u64::from(self.r(index | 1)) << 32
    }

    #[inline(always)]
    pub(crate) fn set_rr(&mut self, index: u8, value: u64) {
        self.set_r(index, value as u32);
        self.set_r(index | 1, (value >> 32) as u32);
    }

    #[inline(always)]
    pub(crate) fn p(&self, index: u8) -> u8 {
        self.thread.scalars.predicates[usize::from(index) % PREDICATE_COUNT]
    }

    #[inline(always)]
    pub(crate) fn set_p(&mut self, index: u8, value: u8) {
        self.thread.scalars.predicates[usize::from(index) % PREDICATE_COUNT] = value;
    }

    #[inline(always)]
    pub(crate) fn c(&self, index: u8) -> u32 {
        self.thread.scalars.control[usize::from(index) % CONTROL_COUNT]
    }

    #[inline(always)]
    pub(crate) fn set_c(&mut self, index: u8, value: u32) {
        self.thread.scalars.control[usize::from(index) % CONTROL_COUNT] = value;
    }
}
