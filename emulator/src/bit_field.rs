//! A run of bits in a register or a table's entry.

#[derive(Clone, Copy)]
pub(crate) struct BitField {
    /// The number of its lowest bit.
    pub low: u32,
    pub bits: u32,
}

impl BitField {
    pub(crate) const fn new(low: u32, bits: u32) -> Self {
        Self { low, bits }
    }

    #[inline]
    pub(crate) fn of(self, word: u64) -> u64 {
        word >> self.low & ((1 << self.bits) - 1)
    }
}
