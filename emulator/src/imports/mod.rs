//! The DSP's system, as far as a library imports it.

use crate::{Call, Fault, Memory, Outcome};

pub(crate) type Function = fn(&mut Call<'_>) -> Result<Outcome, Fault>;

/// What the imports remember.
#[derive(Clone, Default)]
pub(crate) struct State {}

pub(crate) fn find(_name: &str) -> Option<Function> {
    None
}

/// Places a variable that a library imports, and gives its address.
pub(crate) fn data(_name: &str, _state: &mut State, _memory: &mut Memory) -> Option<u32> {
    None
}
