//! IEEE 754 arithmetic with Hexagon's rounding modes, sticky flags and default NaN.
//!
//! The host's floats give no flags and round one way only, so this computes the exact result in integers and
//! rounds it once.

use std::cmp::Ordering;

use crate::scalar::mode::Mode;
use crate::scalar::operation::StepContext;
use crate::scalar::status::{FLOAT_OVERFLOW, INEXACT, INVALID, ROUNDING, ROUNDING_SHIFT, UNDERFLOW};

/// Single or double precision.
#[derive(Clone, Copy)]
pub(super) struct Format {
    pub fraction_bits: u32,
    exponent_bits: u32,
}

pub(super) const SINGLE: Format = Format { fraction_bits: 23, exponent_bits: 8 };
pub(super) const DOUBLE: Format = Format { fraction_bits: 52, exponent_bits: 11 };

/// The kinds of float, in the order of the bits of `sfclass`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Zero,
    Normal,
    Subnormal,
    Infinite,
    Nan,
}

/// An exact value: `significand` times 2 to the `exponent`, unless it is infinite or NaN.
#[derive(Clone, Copy)]
pub(super) struct Number {
    pub class: Class,
    pub negative: bool,
    pub significand: u128,
    pub exponent: i32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rounding {
    Nearest,
    ToZero,
    Down,
    Up,
}

impl Rounding {
    fn of(cx: &StepContext) -> Self {
        let chosen = [Self::Nearest, Self::ToZero, Self::Down, Self::Up]
            [((cx.usr & ROUNDING) >> ROUNDING_SHIFT) as usize];
        if cx.mode.has(Mode::CHOPPED) { Self::ToZero } else { chosen }
    }

    fn goes_outwards(self, negative: bool) -> bool {
        self == if negative { Self::Down } else { Self::Up }
    }
}

impl Format {
    pub(super) fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    pub(super) fn sign(self, negative: bool) -> u64 {
        u64::from(negative) << (self.fraction_bits + self.exponent_bits)
    }

    pub(super) fn infinity(self) -> u64 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    /// The exponent's field.
    pub(super) fn biased_exponent(self, bits: u64) -> i32 {
        ((bits & self.infinity()) >> self.fraction_bits) as i32
    }

    /// The exponent of the last place of a subnormal.
    fn least_exponent(self) -> i32 {
        1 - self.bias() - self.fraction_bits as i32
    }

    /// The value of `bits`, without raising a flag.
    pub(super) fn peek(self, bits: u64) -> Number {
        let fraction = bits & ((1 << self.fraction_bits) - 1);
        let biased = self.biased_exponent(bits);
        let class = match (biased, fraction) {
            (0, 0) => Class::Zero,
            (0, _) => Class::Subnormal,
            _ if bits & self.infinity() != self.infinity() => Class::Normal,
            (_, 0) => Class::Infinite,
            _ => Class::Nan,
        };
        Number {
            class,
            negative: bits & self.sign(true) != 0,
            significand: (fraction | u64::from(biased != 0) << self.fraction_bits).into(),
            exponent: self.least_exponent() + (biased - 1).max(0),
        }
    }

    /// The value of an operand. A signalling NaN is invalid.
    pub(super) fn read(self, cx: &mut StepContext, bits: impl Into<u64>) -> Number {
        let number = self.peek(bits.into());
        let is_quiet = number.significand >> (self.fraction_bits - 1) & 1 == 1;
        if number.class == Class::Nan && !is_quiet { Number::invalid(cx) } else { number }
    }

    /// The bits of `number`, rounded. Tininess is judged before rounding.
    pub(super) fn write(self, cx: &mut StepContext, number: Number) -> u64 {
        let sign = self.sign(number.negative);
        match number.class {
            Class::Nan => return self.sign(true) | (self.sign(true) - 1),
            Class::Infinite => return sign | self.infinity(),
            Class::Zero => return sign,
            Class::Normal | Class::Subnormal => {}
        }
        let wanted = number.exponent + number.significand.ilog2() as i32 - self.fraction_bits as i32;
        let last_place = wanted.max(self.least_exponent());
        let rounded = number.round_at(cx, last_place);
        if rounded.is_inexact {
            cx.usr |= if wanted < last_place { INEXACT | UNDERFLOW } else { INEXACT };
        }
        // The leading 1 carries into the exponent's field, and so does a significand that rounding overflowed.
        let magnitude =
            (((last_place - self.least_exponent()) as u128) << self.fraction_bits) + rounded.magnitude;
        if magnitude < self.infinity().into() {
            return sign | magnitude as u64;
        }
        cx.usr |= FLOAT_OVERFLOW | INEXACT;
        let rounding = Rounding::of(cx);
        let is_infinite = rounding == Rounding::Nearest || rounding.goes_outwards(number.negative);
        sign | (self.infinity() - u64::from(!is_infinite))
    }
}

struct Rounded {
    magnitude: u128,
    is_inexact: bool,
}

impl Number {
    const NAN: Self = Self { class: Class::Nan, negative: false, significand: 0, exponent: 0 };
    /// Two significands of doubles fit side by side in this many more bits, with room to round.
    const ALIGNMENT_BITS: u32 = 64;

    pub(super) fn finite(negative: bool, significand: u128, exponent: i32) -> Self {
        Self {
            class: if significand == 0 { Class::Zero } else { Class::Normal },
            negative,
            significand,
            exponent,
        }
    }

    pub(super) fn integer(value: impl Into<i128>) -> Self {
        let value = value.into();
        Self::finite(value < 0, value.unsigned_abs(), 0)
    }

    pub(super) fn invalid(cx: &mut StepContext) -> Self {
        cx.usr |= INVALID;
        Self::NAN
    }

    pub(super) fn scaled(self, power: i32) -> Self {
        Self { exponent: self.exponent + power, ..self }
    }

    /// The magnitude in units of 2 to the `last_place`. The caller sees to it that this fits.
    fn round_at(self, cx: &StepContext, last_place: i32) -> Rounded {
        let Ok(dropped @ 1..) = u32::try_from(last_place - self.exponent) else {
            return Rounded {
                magnitude: self.significand << (self.exponent - last_place),
                is_inexact: false,
            };
        };
        // Two more bits tell nothing, less than a half, a half and more than a half apart.
        let extended = shift_sticky(self.significand << 2, dropped);
        let rest = extended & 3;
        let goes_up = match Rounding::of(cx) {
            Rounding::Nearest => rest > 2 || rest == 2 && extended & 4 != 0,
            rounding => rest != 0 && rounding.goes_outwards(self.negative),
        };
        Rounded { magnitude: (extended >> 2) + u128::from(goes_up), is_inexact: rest != 0 }
    }

    pub(super) fn times(self, cx: &mut StepContext, other: Self) -> Self {
        let negative = self.negative != other.negative;
        match (self.class, other.class) {
            (Class::Nan, _) | (_, Class::Nan) => Self::NAN,
            (Class::Infinite, Class::Zero) | (Class::Zero, Class::Infinite) => Self::invalid(cx),
            (Class::Infinite, _) | (_, Class::Infinite) => Self { class: Class::Infinite, negative, ..self },
            _ => Self::finite(negative, self.significand * other.significand, self.exponent + other.exponent),
        }
    }

    /// The sum, exact but for a sticky lowest bit far below the place of any rounding.
    pub(super) fn plus(self, cx: &mut StepContext, other: Self) -> Self {
        let are_opposed = self.negative != other.negative;
        let cancelled = Self::finite(Rounding::of(cx) == Rounding::Down, 0, 0);
        match (self.class, other.class) {
            (Class::Nan, _) | (_, Class::Nan) => Self::NAN,
            (Class::Infinite, Class::Infinite) if are_opposed => Self::invalid(cx),
            (Class::Zero, Class::Zero) if are_opposed => cancelled,
            (Class::Infinite, _) | (_, Class::Zero) => self,
            (_, Class::Infinite) | (Class::Zero, _) => other,
            _ => {
                let exponent = self.exponent.max(other.exponent) - Self::ALIGNMENT_BITS as i32;
                let sum = self.signed_at(exponent) + other.signed_at(exponent);
                if sum == 0 { cancelled } else { Self::integer(sum).scaled(exponent) }
            }
        }
    }

    fn signed_at(self, exponent: i32) -> i128 {
        let magnitude = match u32::try_from(self.exponent - exponent) {
            Ok(up) => self.significand << up,
            Err(_) => shift_sticky(self.significand, exponent.abs_diff(self.exponent)),
        };
        if self.negative { -(magnitude as i128) } else { magnitude as i128 }
    }

    /// The nearest integer in `range` by the rounding mode. NaN gives all ones, and for an unsigned result any
    /// number below 0 is invalid, even one that rounds to 0.
    pub(super) fn to_integer(self, cx: &mut StepContext, range: std::ops::RangeInclusive<i128>) -> i128 {
        let is_huge = self.class == Class::Infinite || self.exponent > u64::BITS as i32;
        let is_below = self.negative && self.class != Class::Zero && *range.start() == 0;
        if self.class != Class::Nan && !is_huge && !is_below {
            let rounded = self.round_at(cx, 0);
            let value = Self::finite(self.negative, rounded.magnitude, 0).signed_at(0);
            if range.contains(&value) {
                cx.usr |= if rounded.is_inexact { INEXACT } else { 0 };
                return value;
            }
        }
        cx.usr |= INVALID;
        match self.class {
            Class::Nan => -1,
            _ if self.negative => *range.start(),
            _ => *range.end(),
        }
    }
}

/// Shifts right, and keeps in the lowest bit whether anything was lost.
fn shift_sticky(value: u128, by: u32) -> u128 {
    let kept = value.unbounded_shr(by);
    kept | u128::from(kept.unbounded_shl(by) != value)
}

/// The order of two floats, of which a signalling NaN is invalid.
#[inline(always)]
pub(super) fn compare<T: Float>(cx: &mut StepContext, a: T, b: T) -> Option<Ordering> {
    let order = a.host().partial_cmp(&b.host());
    if order.is_none() {
        T::FORMAT.read(cx, a);
        T::FORMAT.read(cx, b);
    }
    order
}

/// The bits of a single or a double.
pub(super) trait Float: Copy + Into<u64> {
    const FORMAT: Format;
    /// The value, exactly.
    fn host(self) -> f64;
}

impl Float for u32 {
    const FORMAT: Format = SINGLE;

    fn host(self) -> f64 {
        f32::from_bits(self).into()
    }
}

impl Float for u64 {
    const FORMAT: Format = DOUBLE;

    fn host(self) -> f64 {
        f64::from_bits(self)
    }
}
