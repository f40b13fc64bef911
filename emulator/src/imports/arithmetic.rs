//! What the compiler calls where Hexagon has no instruction: division, some floats, and half floats.

use half::{bf16, f16};

use super::Table;
use super::guest::{double_bits, float_bits};
use crate::{Call, Fault, Outcome};

/// A division shifts and subtracts once for each bit of the quotient: a packet for 32 bits, two for 64.
const DIVIDE_CYCLES: u64 = 10;
const BIT_CYCLES: u64 = 2;
const CONVERT_CYCLES: u64 = 30;
const ADD_CYCLES: u64 = 20;
const MULTIPLY_CYCLES: u64 = 30;
const DIVIDE_FLOAT_CYCLES: u64 = 30;
const DIVIDE_DOUBLE_CYCLES: u64 = 80;
const COMPLEX_DOUBLE_CYCLES: u64 = 4 * DIVIDE_DOUBLE_CYCLES;

pub(super) const INTEGERS: Table = &[
    ("__hexagon_udivsi3", |call| divide_words(call, u32::into).map(|result| result.quotient.low())),
    ("__hexagon_umodsi3", |call| divide_words(call, u32::into).map(|result| result.remainder.low())),
    ("__hexagon_divsi3", |call| divide_words(call, signed_word).map(|result| result.quotient.low())),
    ("__hexagon_modsi3", |call| divide_words(call, signed_word).map(|result| result.remainder.low())),
    ("__hexagon_udivdi3", |call| divide_pairs(call, u64::into).map(|result| result.quotient.pair())),
    ("__hexagon_umoddi3", |call| divide_pairs(call, u64::into).map(|result| result.remainder.pair())),
    ("__hexagon_divdi3", |call| divide_pairs(call, signed_pair).map(|result| result.quotient.pair())),
    ("__hexagon_moddi3", |call| divide_pairs(call, signed_pair).map(|result| result.remainder.pair())),
];

pub(super) const FLOATS: Table = &[
    ("__hexagon_adddf3", add),
    ("__hexagon_fast_adddf3", add),
    ("__hexagon_subdf3", subtract),
    ("__hexagon_fast_subdf3", subtract),
    ("__hexagon_muldf3", multiply),
    ("__hexagon_fast_muldf3", multiply),
    ("__hexagon_divdf3", divide_doubles),
    ("__hexagon_fast_divdf3", divide_doubles),
    ("__hexagon_divsf3", divide_floats),
    ("__hexagon_fast_divsf3", divide_floats),
    ("__hexagon_sqrtf", root_of_float),
    ("__hexagon_fast2_sqrtf", root_of_float),
    ("__hexagon_sqrtdf2", root_of_double),
    ("__hexagon_fast2_sqrtdf2", root_of_double),
    ("__extendhfsf2", widen_half),
    ("__gnu_h2f_ieee", widen_half),
    ("__extendhfdf2", |call| call.finish(CONVERT_CYCLES, f16::from_bits(call.argument(0)? as u16).to_f64())),
    ("__truncsfhf2", |call| to_half(call, call.float(0)?)),
    ("__gnu_f2h_ieee", |call| to_half(call, call.float(0)?)),
    ("__truncdfhf2", |call| to_half(call, rounded_to_odd(call.double(0)?))),
    ("__truncsfbf2", |call| to_brain(call, call.float(0)?)),
    ("__truncdfbf2", |call| to_brain(call, rounded_to_odd(call.double(0)?))),
    ("__powisf2", |call| call.finish(DIVIDE_DOUBLE_CYCLES, power(call.float(0)?, call.int(1)?))),
    ("__powidf2", |call| call.finish(2 * DIVIDE_DOUBLE_CYCLES, power(call.double(0)?, call.int(2)?))),
    ("__mulsc3", |call| complex_floats(call, product)),
    ("__divsc3", |call| complex_floats(call, quotient)),
    ("__muldc3", |call| complex_doubles(call, product)),
    ("__divdc3", |call| complex_doubles(call, quotient)),
];

struct QuotientAndRemainder {
    quotient: Wide,
    remainder: Wide,
}

/// Wide enough for every operand and result, signed or not.
struct Wide(i128);

impl Wide {
    fn low(self) -> Outcome {
        Outcome::Return(self.0 as u32)
    }

    fn pair(self) -> Outcome {
        Outcome::Return64(self.0 as u64)
    }
}

fn signed_word(word: u32) -> i128 {
    word.cast_signed().into()
}

fn signed_pair(pair: u64) -> i128 {
    pair.cast_signed().into()
}

fn divide_words(call: &mut Call<'_>, widen: fn(u32) -> i128) -> Result<QuotientAndRemainder, Fault> {
    Ok(divide(call, widen(call.argument(0)?), widen(call.argument(1)?), BIT_CYCLES))
}

fn divide_pairs(call: &mut Call<'_>, widen: fn(u64) -> i128) -> Result<QuotientAndRemainder, Fault> {
    Ok(divide(call, widen(call.pair(0)?), widen(call.pair(2)?), 2 * BIT_CYCLES))
}

/// A device does not trap on a divisor of 0, and programs that never use such a result rely on that.
fn divide(call: &mut Call<'_>, dividend: i128, divisor: i128, bit_cycles: u64) -> QuotientAndRemainder {
    let quotient = dividend.checked_div(divisor).unwrap_or(-1);
    let bits = i128::BITS - quotient.unsigned_abs().leading_zeros();
    call.spend(DIVIDE_CYCLES + bit_cycles * u64::from(bits));
    QuotientAndRemainder { quotient: Wide(quotient), remainder: Wide(dividend - quotient * divisor) }
}

fn add(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    call.finish(ADD_CYCLES, call.double(0)? + call.double(2)?)
}

fn subtract(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    call.finish(ADD_CYCLES, call.double(0)? - call.double(2)?)
}

fn multiply(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    call.finish(MULTIPLY_CYCLES, call.double(0)? * call.double(2)?)
}

fn divide_doubles(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    call.finish(DIVIDE_DOUBLE_CYCLES, call.double(0)? / call.double(2)?)
}

fn divide_floats(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    call.finish(DIVIDE_FLOAT_CYCLES, call.float(0)? / call.float(1)?)
}

fn root_of_float(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    call.finish(DIVIDE_FLOAT_CYCLES, call.float(0)?.sqrt())
}

fn root_of_double(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    call.finish(DIVIDE_DOUBLE_CYCLES, call.double(0)?.sqrt())
}

fn widen_half(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    call.finish(CONVERT_CYCLES, f16::from_bits(call.argument(0)? as u16).to_f32().to_bits())
}

fn to_half(call: &mut Call<'_>, value: f32) -> Result<Outcome, Fault> {
    call.finish(CONVERT_CYCLES, u32::from(f16::from_f32(value).to_bits()))
}

fn to_brain(call: &mut Call<'_>, value: f32) -> Result<Outcome, Fault> {
    call.finish(CONVERT_CYCLES, u32::from(bf16::from_f32(value).to_bits()))
}

/// A float that rounds to a shorter type just as `value` does: an inexact one gets its lowest bit set.
fn rounded_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    match f64::from(nearest).abs().partial_cmp(&value.abs()) {
        Some(std::cmp::Ordering::Less) => f32::from_bits(nearest.to_bits() | 1),
        Some(std::cmp::Ordering::Greater) => f32::from_bits((nearest.to_bits() - 1) | 1),
        _ => nearest,
    }
}

/// By repeated squaring, in the order that gives the compiler's own rounding.
fn power<T: Copy + From<f32> + std::ops::Mul<Output = T> + std::ops::Div<Output = T>>(
    mut base: T,
    exponent: i32,
) -> T {
    let mut result = T::from(1.0);
    for bit in 0..u32::BITS - exponent.unsigned_abs().leading_zeros() {
        if exponent.unsigned_abs() >> bit & 1 == 1 {
            result = result * base;
        }
        base = base * base;
    }
    if exponent < 0 { T::from(1.0) / result } else { result }
}

/// Of two complex numbers. Unlike C's annex G, it does not recover an infinity from NaNs.
fn product([a, b, c, d]: [f64; 4]) -> [f64; 2] {
    [a * c - b * d, a * d + b * c]
}

fn quotient([a, b, c, d]: [f64; 4]) -> [f64; 2] {
    let (_, scale) = libm::frexp(c.abs().max(d.abs()));
    let [c, d] = [c, d].map(|part| libm::ldexp(part, -scale));
    product([a, b, c, -d]).map(|part| libm::ldexp(part / (c * c + d * d), -scale))
}

fn complex_floats(call: &mut Call<'_>, operation: fn([f64; 4]) -> [f64; 2]) -> Result<Outcome, Fault> {
    let operands = call.words().map(|word| f32::from_bits(word).into());
    let [real, imaginary] = operation(operands).map(|part| u64::from(float_bits(part as f32)));
    call.finish(DIVIDE_DOUBLE_CYCLES, real | imaginary << u32::BITS)
}

/// The result is too large for registers, so the first argument says where it goes.
fn complex_doubles(call: &mut Call<'_>, operation: fn([f64; 4]) -> [f64; 2]) -> Result<Outcome, Fault> {
    let result = operation([call.double(2)?, call.double(4)?, call.double(6)?, call.double(8)?]);
    call.spend(COMPLEX_DOUBLE_CYCLES);
    call.write(call.argument(0)?, result.map(|part| double_bits(part).to_le_bytes()).as_flattened())
        .map(|()| Outcome::Done)
}
