//! The fields of `usr`, the user status register.

/// A saturation changed a value. Like the flags of floats, it stays set.
pub(super) const OVERFLOW: u32 = 1;
pub(super) const INVALID: u32 = 1 << 1;
pub(super) const DIVIDED_BY_ZERO: u32 = 1 << 2;
pub(super) const FLOAT_OVERFLOW: u32 = 1 << 3;
pub(super) const UNDERFLOW: u32 = 1 << 4;
pub(super) const INEXACT: u32 = 1 << 5;

/// The turns left before a software-pipelined loop sets `p3`.
pub(super) const WARM_UP_SHIFT: u32 = 8;
pub(super) const WARM_UP: u32 = 3 << WARM_UP_SHIFT;

/// How floats are rounded: to nearest, to zero, down or up.
pub(super) const ROUNDING_SHIFT: u32 = 22;
pub(super) const ROUNDING: u32 = 3 << ROUNDING_SHIFT;
