//! Sums and products of one lane, in 32-bit integers and without branches, so that they vectorise.
//!
//! A result is first made in quarters of its last place. Its lowest bit is set if anything below was lost, which
//! is all that rounding needs. A result is not normalised: its exponent comes from the operands' exponents.

use super::format::{Format, Unpacked, hidden, negate_if, top_bit};

/// The bits kept below a result's last place.
const GUARD: u32 = 2;

/// One lane of a result.
#[derive(Clone, Copy)]
pub(super) struct Packed {
    /// In the low bits.
    pub bits: u32,
    /// Four bits for a `qf32`, and two for a `qf16`.
    pub hidden: u32,
}

/// A result before rounding.
#[derive(Clone, Copy)]
struct Exact {
    quarters: i32,
    exponent: i32,
    /// -1 if the rounded result is to be inverted.
    negated: i32,
}

/// Whether a result is an infinity or a NaN instead, and with which sign.
#[derive(Clone, Copy)]
struct Special {
    applies: bool,
    is_nan: bool,
    sign: i32,
}

/// `a + b`, both with the fraction bits of `F`.
#[inline(always)]
pub(super) fn add<F: Format, const EXTENDED: bool>(a: Unpacked, b: Unpacked) -> Packed {
    let negated = a.negated & b.negated;
    let a_leads = a.exponent > b.exponent;
    let a_value = negate_if(a.significand, a.negated ^ negated) << GUARD;
    let b_value = negate_if(b.significand, b.negated ^ negated) << GUARD;
    let leader = if a_leads { a.significand } else { b.significand };
    let high = a.exponent.max(b.exponent);
    let low = a.exponent.min(b.exponent);
    // The operand with the greater exponent is normalised, as far as the other's exponent allows. From v79 a
    // difference gets one more bit.
    let top = if EXTENDED {
        top_bit((leader ^ leader >> 31) as f32).max(-1) + (a.sign() ^ b.sign())
    } else {
        top_bit(leader.abs() as f32)
    };
    let exponent = if leader == 0 { low } else { low.max(high + top - F::FRACTION.cast_signed()) };
    let larger = if a_leads { a_value } else { b_value }.wrapping_shl((high - exponent).cast_unsigned());
    let smaller =
        shift_sticky(if a_leads { b_value } else { a_value }, (exponent - low).cast_unsigned().min(31));
    let exact = Exact { quarters: larger + smaller, exponent, negated };
    if !EXTENDED {
        return round_to_odd::<F>(exact);
    }
    // A positive NaN wins over a negative one, and opposite infinities make a positive one.
    let has_nan = a.is_nan | b.is_nan;
    let a_counts = a.is_nan | a.is_infinite & !has_nan;
    let b_counts = b.is_nan | b.is_infinite & !has_nan;
    let special = Special {
        applies: a_counts | b_counts,
        is_nan: has_nan | a_counts & b_counts & (a.sign() != b.sign()),
        sign: (a.sign() | -i32::from(!a_counts)) & (b.sign() | -i32::from(!b_counts)),
    };
    round_to_even::<F>(exact, special)
}

/// `a * b`, both with the fraction bits of `A`, as a `D`.
#[inline(always)]
pub(super) fn multiply<D: Format, A: Format, const EXTENDED: bool>(a: Unpacked, b: Unpacked) -> Packed {
    // From v79 a significand may be -2, and only the negated square of that fits.
    let flip = if EXTENDED { (a.significand | b.significand) >> 31 } else { 0 };
    let quarters = product::<D, A>(negate_if(a.significand, flip), b.significand);
    let exact = Exact { quarters, exponent: a.exponent + b.exponent, negated: a.negated ^ b.negated ^ flip };
    if !EXTENDED {
        return round_to_odd::<D>(exact);
    }
    let is_zero = quarters == 0;
    let has_nan = a.is_nan | b.is_nan;
    let special = Special {
        applies: has_nan | a.is_infinite | b.is_infinite,
        is_nan: has_nan | is_zero,
        sign: a.sign() ^ b.sign(),
    };
    let exponent = if is_zero { D::least_exponent(true) } else { exact.exponent };
    round_to_even::<D>(Exact { exponent, ..exact }, special)
}

/// The product of two significands of `A`, in quarters of the last place of `D`.
#[inline(always)]
fn product<D: Format, A: Format>(a: i32, b: i32) -> i32 {
    /// Adding this leaves the whole part of a small float in its low bits.
    const WHOLE: f32 = (3 << 22) as f32;
    /// The low bits that the estimate does without, to be that small.
    const SPARED: u32 = 6;
    let low = a.wrapping_mul(b);
    let Some(dropped) = (2 * A::FRACTION).checked_sub(D::FRACTION + GUARD) else {
        return low << (D::FRACTION + GUARD).saturating_sub(2 * A::FRACTION);
    };
    if A::PER_WORD == 2 {
        return shift_sticky(low, dropped);
    }
    // The product has 50 bits. A float estimates its top to within 2^7, and the low word has the 11 bits that
    // correct the estimate.
    let scaled = a as f32 * b as f32 / (1 << (dropped + SPARED)) as f32 + WHOLE;
    let estimate = (scaled.to_bits().cast_signed() - WHOLE.to_bits().cast_signed()) << SPARED;
    let error = low.wrapping_sub(estimate << dropped);
    (estimate + (error >> dropped)) | i32::from(low << (32 - dropped) != 0)
}

/// Shifts right, and sets the lowest bit if any that was dropped was set.
#[inline(always)]
fn shift_sticky(value: i32, amount: u32) -> i32 {
    let kept = value >> amount;
    kept | i32::from(kept << amount != value)
}

/// Whether `quarters` lies outside `-2^power` up to, but without, `2^power`.
#[inline(always)]
fn exceeds<F: Format>(quarters: i32, power: u32) -> bool {
    quarters ^ quarters >> 31 >= 1 << (F::FRACTION + GUARD + power)
}

/// Rounds as v73 and v75 do. A significand is odd, so its neighbours lie two places apart.
#[inline(always)]
fn round_to_odd<F: Format>(exact: Exact) -> Packed {
    let Exact { quarters, exponent, negated } = exact;
    let least = F::least_exponent(false);
    let greatest = F::greatest_exponent(false);
    let is_large = exceeds::<F>(quarters, 1);
    let must_halve = is_large | (exponent < least);
    // Twice an odd number lies between two neighbours. The next exponent reaches it, so it is taken if nearer.
    let is_near_even = ((quarters - 7) & 15 < 4) & (exponent < greatest);
    let halves = i32::from(must_halve | is_near_even);
    let fraction = quarters >> (3 + halves);
    // A tie goes to the even fraction. Without halving only the greatest exponent has ties.
    let is_tie = quarters & ((8 << halves) - 1) == 0;
    let fraction = fraction & !i32::from(is_tie);
    let exponent = exponent + halves;
    let sign = quarters >> 31;
    let fraction = if exponent > greatest { ((1 << F::FRACTION) - 1) ^ sign } else { fraction };
    let fraction = if exponent < least { sign } else { fraction };
    let field = if quarters == 0 { 0 } else { exponent.min(greatest).max(least) - least };
    Packed { bits: pack::<F>(fraction ^ negated, field), hidden: 0 }
}

/// Rounds as v79 and v81 do: to the nearest, ties to even, with the increment left for the reader to add.
#[inline(always)]
fn round_to_even<F: Format>(exact: Exact, special: Special) -> Packed {
    let least = F::least_exponent(true);
    let greatest = F::greatest_exponent(true);
    let halves = exceeds::<F>(exact.quarters, 1);
    let quarters = if halves { exact.quarters >> 1 | exact.quarters & 1 } else { exact.quarters };
    let exponent = exact.exponent + i32::from(halves);
    // The code is the significand, then `ROUNDED_UP`, then `STICKY`: 00 is exact, 01 rounded down, 10 rounded up.
    let code = quarters - (quarters >> 1 & (quarters | !(quarters >> 2)) & 1);
    let infinity = ((2 << F::FRACTION) - 1) << GUARD;
    let sign = quarters >> 31;
    let overflows = exponent + i32::from(exceeds::<F>(quarters, 0)) > greatest;
    let code = if overflows { (infinity | 1) ^ sign } else { code };
    let code = if exponent < least { 1 ^ sign } else { code };
    let special_code = if special.is_nan { infinity | 3 } else { infinity } ^ special.sign;
    let code = if special.applies { special_code } else { code ^ exact.negated };
    let exponent = if special.applies { greatest } else { exponent.min(greatest).max(least) };
    let field = exponent + F::BIAS;
    let bits = pack::<F>(code >> 3, field & F::EXPONENT_FIELD.cast_signed());
    let code = code.cast_unsigned();
    if F::PER_WORD == 2 {
        return Packed { bits, hidden: code >> 1 & 3 };
    }
    let in_range = if field.cast_unsigned() <= F::EXPONENT_FIELD { hidden::IN_RANGE } else { 0 };
    Packed { bits, hidden: code << 1 & (hidden::LOW | hidden::ROUNDED_UP) | in_range | code & hidden::STICKY }
}

#[inline(always)]
fn pack<F: Format>(fraction: i32, field: i32) -> u32 {
    (fraction << F::EXPONENT_BITS | field).cast_unsigned() & (u32::MAX >> (32 - F::WIDTH))
}

/// The IEEE float of format `D` nearest to `number`, which has the fraction bits of `A`. Ties go to even.
#[inline(always)]
pub(super) fn to_ieee<D: Format, A: Format, const EXTENDED: bool>(number: Unpacked) -> u32 {
    const SINGLE_FRACTION: u32 = f32::MANTISSA_DIGITS - 1;
    let magnitude = number.significand.abs() as f32;
    let field = top_bit(magnitude) - A::FRACTION.cast_signed() + number.exponent + D::BIAS;
    let normalised = magnitude.to_bits() & ((1 << SINGLE_FRACTION) - 1) | 1 << SINGLE_FRACTION;
    let nudge = if number.is_inexact { number.significand >> 31 | 1 } else { 0 };
    let quarters = (normalised << GUARD).wrapping_add_signed(nudge);
    let subnormal_shift = (1 - field).max(0).cast_unsigned();
    let dropped = (GUARD + SINGLE_FRACTION - D::FRACTION + subnormal_shift).min(31);
    let rounded = (quarters + (1 << (dropped - 1)) - 1 + (quarters >> dropped & 1)) >> dropped;
    // The significand's top bit adds 1 to the field.
    let below = (field - 1).max(0).cast_unsigned().min(D::EXPONENT_FIELD);
    let all_ones = u32::MAX >> (33 - D::WIDTH);
    let infinity = D::EXPONENT_FIELD << D::FRACTION;
    // Before v79 the field of infinities and NaNs counts as one more power of two.
    let bits = ((below << D::FRACTION) + rounded).min(if EXTENDED { infinity } else { all_ones });
    let bits = if EXTENDED & (number.significand == 0) { 0 } else { bits };
    let bits = if number.is_nan { all_ones } else { bits };
    bits | number.sign().cast_unsigned() & (all_ones + 1)
}
