//! The formats that qfloat instructions read, and the number that they all unpack to.

use crate::hvx::register::Register;

/// A format of floats.
pub(in crate::hvx) trait Format: 'static {
    /// Its suffix in the manual's syntax.
    const NAME: &str;
    /// The bits of a significand that lie below its point.
    const FRACTION: u32;
    /// The bits of its exponent field.
    const EXPONENT_BITS: u32;
    const IS_QFLOAT: bool = false;

    const WIDTH: u32 = 1 + Self::EXPONENT_BITS + Self::FRACTION;
    /// How many lanes a word holds.
    const PER_WORD: usize = 32 / Self::WIDTH as usize;
    const BIAS: i32 = (1 << (Self::EXPONENT_BITS - 1)) - 1;
    /// All ones in the exponent field.
    const EXPONENT_FIELD: u32 = (1 << Self::EXPONENT_BITS) - 1;

    /// The least exponent of a qfloat. From v79 a hidden bit doubles the range of `qf32`.
    #[inline(always)]
    fn least_exponent(is_extended: bool) -> i32 {
        1 - Self::greatest_exponent(is_extended)
    }

    #[inline(always)]
    fn greatest_exponent(is_extended: bool) -> i32 {
        (Self::BIAS + 1) << u32::from(is_extended && Self::IS_QFLOAT && Self::PER_WORD == 1)
    }
}

macro_rules! formats {
    ($($(#[$doc:meta])* $type:ident $name:literal $exponent:literal $fraction:literal $is_qfloat:literal;)*) => {$(
        $(#[$doc])*
        pub(in crate::hvx) struct $type;
        impl Format for $type {
            const NAME: &str = $name;
            const EXPONENT_BITS: u32 = $exponent;
            const FRACTION: u32 = $fraction;
            const IS_QFLOAT: bool = $is_qfloat;
        }
    )*};
}
formats! {
    /// IEEE single precision.
    Sf "sf" 8 23 false;
    /// IEEE half precision.
    Hf "hf" 5 10 false;
    /// bfloat16.
    Bf "bf" 8 7 false;
    /// A two's complement fraction in bits 31:8, above the exponent.
    Qf32 "qf32" 8 23 true;
    /// A two's complement fraction in bits 15:5, above the exponent.
    Qf16 "qf16" 5 10 true;
}

/// The hidden bits of a `qf32`. A `qf16` has only the first two.
pub(super) mod hidden {
    /// The significand's lowest bit. Before v79 it is always 1.
    pub(in crate::hvx::qfloat) const LOW: u32 = 8;
    /// Rounding has added 1 to the significand.
    pub(in crate::hvx::qfloat) const ROUNDED_UP: u32 = 4;
    /// The exponent is within the range that the visible bits cover.
    pub(in crate::hvx::qfloat) const IN_RANGE: u32 = 2;
    /// Equals `ROUNDED_UP` if the result was exact.
    pub(in crate::hvx::qfloat) const STICKY: u32 = 1;
}

/// The value `significand * 2^(exponent - FRACTION)`, negated if `negated` says so.
///
/// The hardware keeps an IEEE operand's sign apart and applies it last, by inverting the result's bits. That
/// decides how ties round, so it is kept apart here too.
#[derive(Clone, Copy)]
pub(super) struct Unpacked {
    pub significand: i32,
    pub exponent: i32,
    /// -1 or 0, to serve as a mask.
    pub negated: i32,
    /// Whether the true value is a little above the significand. From v79.
    pub is_inexact: bool,
    /// From v79. Before it, infinities and NaNs are just large numbers.
    pub is_infinite: bool,
    pub is_nan: bool,
}

impl Unpacked {
    /// Part `k` of word `i` of the register.
    #[inline(always)]
    pub(super) fn read<F: Format, const EXTENDED: bool>(register: &Register, i: usize, k: usize) -> Self {
        // With the lane at the top of the word, both widths read alike.
        let top = register.get::<i32>(i) << (32 - F::WIDTH * (k as u32 + 1));
        let hidden = u32::from(register.hidden[i]) << (2 * (F::PER_WORD - 1 - k));
        if F::IS_QFLOAT {
            Self::of_qfloat::<F, EXTENDED>(top, hidden)
        } else {
            Self::of_ieee::<F, EXTENDED>(top)
        }
    }

    #[inline(always)]
    pub(super) fn of_ieee<F: Format, const EXTENDED: bool>(top: i32) -> Self {
        let bits = top.cast_unsigned() >> (32 - F::WIDTH);
        let field = (bits >> F::FRACTION & F::EXPONENT_FIELD).cast_signed();
        let fraction = (bits & ((1 << F::FRACTION) - 1)).cast_signed();
        let is_special = EXTENDED & (field == F::EXPONENT_FIELD.cast_signed());
        Self {
            significand: field.min(1) << F::FRACTION | fraction,
            exponent: field.max(1) - F::BIAS,
            negated: top >> 31,
            is_inexact: false,
            is_infinite: is_special & (fraction == 0),
            is_nan: is_special & (fraction != 0),
        }
    }

    #[inline(always)]
    fn of_qfloat<F: Format, const EXTENDED: bool>(top: i32, hidden: u32) -> Self {
        let upper = top >> (30 - F::FRACTION) & !1;
        let field = top >> (32 - F::WIDTH) & F::EXPONENT_FIELD.cast_signed();
        if !EXTENDED {
            return Self { significand: upper | 1, exponent: field - F::BIAS, ..Self::ZERO };
        }
        let has = |bit: u32| hidden & bit != 0;
        // Adding 1 is inverting and then negating.
        let negated = -i32::from(has(hidden::ROUNDED_UP));
        let significand = (upper | i32::from(has(hidden::LOW))) ^ negated;
        let is_wide = F::PER_WORD == 1;
        let exponent = if is_wide {
            ((field + 256 * i32::from(has(hidden::IN_RANGE)) - 128) & 511) + F::least_exponent(true)
        } else {
            field - F::BIAS
        };
        let is_special = exponent == F::greatest_exponent(true);
        Self {
            significand,
            exponent,
            negated,
            is_inexact: is_wide & (has(hidden::ROUNDED_UP) != has(hidden::STICKY)),
            is_infinite: is_special & (significand == (2 << F::FRACTION) - 1),
            is_nan: is_special & (significand == -2 << F::FRACTION),
        }
    }

    pub(super) const ZERO: Self = Self {
        significand: 0,
        exponent: 0,
        negated: 0,
        is_inexact: false,
        is_infinite: false,
        is_nan: false,
    };

    /// -1 if the value is negative or minus zero, or else 0.
    #[inline(always)]
    pub(super) fn sign(self) -> i32 {
        self.significand >> 31 ^ self.negated
    }

    /// The number with the other sign, if `mask` is -1.
    #[inline(always)]
    pub(super) fn negate_if(self, mask: i32) -> Self {
        Self { negated: self.negated ^ mask, ..self }
    }
}

/// `value`, negated if `mask` is -1.
#[inline(always)]
pub(super) fn negate_if(value: i32, mask: i32) -> i32 {
    (value ^ mask) - mask
}

/// The exponent of a float that is not negative: for a whole number below 2^24, its top bit's position. Few hosts
/// can count a vector's leading zeros, and all can convert it.
#[inline(always)]
pub(super) fn top_bit(value: f32) -> i32 {
    (value.to_bits() >> Sf::FRACTION).cast_signed() - Sf::BIAS
}
