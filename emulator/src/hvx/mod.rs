//! The vector unit.

/// One thread's vector and predicate registers.
#[derive(Clone, Default)]
pub(crate) struct Registers;
