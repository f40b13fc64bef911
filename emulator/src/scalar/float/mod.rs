//! Floating point in general registers.

mod ieee;
mod library;

use std::cmp::Ordering;

use self::ieee::{Class, DOUBLE, Float, Format, Number, SINGLE, compare};
use super::operation::{StepContext, op};
use super::status::{INEXACT, ROUNDING};
use crate::translate::Exec;

const SINGLE_SIGN: u32 = 1 << 31;
const DOUBLE_SIGN: u64 = 1 << 63;

/// The operations that are found by their whole text.
pub(super) fn exact(key: &str) -> Option<Exec> {
    Some(match key {
        "R = sfadd(R,R)" => op!(cx, |a: u32, b: u32| add_singles(cx, a, b)),
        "R = sfsub(R,R)" => op!(cx, |a: u32, b: u32| add_singles(cx, a, b ^ SINGLE_SIGN)),
        "R = sfmpy(R,R)" => op!(cx, |a: u32, b: u32| multiply_singles(cx, a, b)),
        "R += sfmpy(R,R)" => op!(cx, |a: u32, b: u32| multiply_add(cx, a, b)),
        "R -= sfmpy(R,R)" => op!(cx, |a: u32, b: u32| multiply_add(cx, a ^ SINGLE_SIGN, b)),
        "R = sfmin(R,R)" => op!(cx, |a: u32, b: u32| extreme(cx, a, b, Ordering::Less) as u32),
        "R = sfmax(R,R)" => op!(cx, |a: u32, b: u32| extreme(cx, a, b, Ordering::Greater) as u32),
        "R = sfmake(#):pos" => op!(|bits: u32| make(SINGLE, bits) as u32),
        "R = sfmake(#):neg" => op!(|bits: u32| make(SINGLE, bits) as u32 | SINGLE_SIGN),
        "P = sfcmp.eq(R,R)" => op!(cx, |a: u32, b: u32| compare(cx, a, b).is_some_and(Ordering::is_eq)),
        "P = sfcmp.gt(R,R)" => op!(cx, |a: u32, b: u32| compare(cx, a, b).is_some_and(Ordering::is_gt)),
        "P = sfcmp.ge(R,R)" => op!(cx, |a: u32, b: u32| compare(cx, a, b).is_some_and(Ordering::is_ge)),
        "P = sfcmp.uo(R,R)" => op!(cx, |a: u32, b: u32| compare(cx, a, b).is_none()),
        "P = sfclass(R,#)" => {
            op!(|a: u32, classes: u32| classes >> SINGLE.peek(a.into()).class as u32 & 1 == 1)
        }

        "RR = dfadd(RR,RR)" => op!(cx, |a: u64, b: u64| add_doubles(cx, a, b)),
        "RR = dfsub(RR,RR)" => op!(cx, |a: u64, b: u64| add_doubles(cx, a, b ^ DOUBLE_SIGN)),
        "RR = dfmin(RR,RR)" => op!(cx, |a: u64, b: u64| extreme(cx, a, b, Ordering::Less)),
        "RR = dfmax(RR,RR)" => op!(cx, |a: u64, b: u64| extreme(cx, a, b, Ordering::Greater)),
        "RR = dfmake(#):pos" => op!(|bits: u32| make(DOUBLE, bits)),
        "RR = dfmake(#):neg" => op!(|bits: u32| make(DOUBLE, bits) | DOUBLE_SIGN),
        "P = dfcmp.eq(RR,RR)" => op!(cx, |a: u64, b: u64| compare(cx, a, b).is_some_and(Ordering::is_eq)),
        "P = dfcmp.gt(RR,RR)" => op!(cx, |a: u64, b: u64| compare(cx, a, b).is_some_and(Ordering::is_gt)),
        "P = dfcmp.ge(RR,RR)" => op!(cx, |a: u64, b: u64| compare(cx, a, b).is_some_and(Ordering::is_ge)),
        "P = dfcmp.uo(RR,RR)" => op!(cx, |a: u64, b: u64| compare(cx, a, b).is_none()),
        "P = dfclass(RR,#)" => op!(|a: u64, classes: u32| classes >> DOUBLE.peek(a).class as u32 & 1 == 1),
        _ => return library::exact(key),
    })
}

/// The conversions, which read `:chop` from the mode.
pub(super) fn family(key: &str) -> Option<Exec> {
    Some(match key {
        "RR = convert_sf2df(R)" => op!(cx, |a: u32| convert(cx, a, DOUBLE)),
        "R = convert_df2sf(RR)" => op!(cx, |a: u64| convert(cx, a, SINGLE) as u32),

        "R = convert_w2sf(R)" => op!(cx, |a: i32| single_of(cx, a.into())),
        "R = convert_uw2sf(R)" => op!(cx, |a: u32| single_of(cx, a.into())),
        "R = convert_d2sf(RR)" => op!(cx, |a: i64| SINGLE.write(cx, Number::integer(a)) as u32),
        "R = convert_ud2sf(RR)" => op!(cx, |a: u64| SINGLE.write(cx, Number::integer(a)) as u32),
        "RR = convert_w2df(R)" => op!(|a: i32| f64::from(a).to_bits()),
        "RR = convert_uw2df(R)" => op!(|a: u32| f64::from(a).to_bits()),
        "RR = convert_d2df(RR)" => op!(cx, |a: i64| DOUBLE.write(cx, Number::integer(a))),
        "RR = convert_ud2df(RR)" => op!(cx, |a: u64| DOUBLE.write(cx, Number::integer(a))),

        "R = convert_sf2w(R)" => op!(cx, |a: u32| integer(cx, a, i32::MIN, i32::MAX) as u32),
        "R = convert_sf2uw(R)" => op!(cx, |a: u32| integer(cx, a, u32::MIN, u32::MAX) as u32),
        "RR = convert_sf2d(R)" => op!(cx, |a: u32| integer(cx, a, i64::MIN, i64::MAX)),
        "RR = convert_sf2ud(R)" => op!(cx, |a: u32| integer(cx, a, u64::MIN, u64::MAX)),
        "R = convert_df2w(RR)" => op!(cx, |a: u64| integer(cx, a, i32::MIN, i32::MAX) as u32),
        "R = convert_df2uw(RR)" => op!(cx, |a: u64| integer(cx, a, u32::MIN, u32::MAX) as u32),
        "RR = convert_df2d(RR)" => op!(cx, |a: u64| integer(cx, a, i64::MIN, i64::MAX)),
        "RR = convert_df2ud(RR)" => op!(cx, |a: u64| integer(cx, a, u64::MIN, u64::MAX)),
        _ => return None,
    })
}

/// Whether the host's result may stand. It may in the usual state: rounding is to nearest, the sticky inexact
/// flag is set already, and the result is too far from both ends of the range to raise another.
#[inline(always)]
fn is_usual(cx: &StepContext, format: Format, result: u64) -> bool {
    cx.usr & (ROUNDING | INEXACT) == INEXACT
        && (2..=2 * format.bias()).contains(&format.biased_exponent(result))
}

#[inline(always)]
fn add_singles(cx: &mut StepContext, a: u32, b: u32) -> u32 {
    let quick = (f32::from_bits(a) + f32::from_bits(b)).to_bits();
    if is_usual(cx, SINGLE, quick.into()) { quick } else { add(cx, SINGLE, a.into(), b.into()) as u32 }
}

#[inline(always)]
fn add_doubles(cx: &mut StepContext, a: u64, b: u64) -> u64 {
    let quick = (f64::from_bits(a) + f64::from_bits(b)).to_bits();
    if is_usual(cx, DOUBLE, quick) { quick } else { add(cx, DOUBLE, a, b) }
}

fn add(cx: &mut StepContext, format: Format, a: u64, b: u64) -> u64 {
    let a = format.read(cx, a);
    let b = format.read(cx, b);
    let sum = a.plus(cx, b);
    format.write(cx, sum)
}

#[inline(always)]
fn multiply_singles(cx: &mut StepContext, a: u32, b: u32) -> u32 {
    let quick = (f32::from_bits(a) * f32::from_bits(b)).to_bits();
    if is_usual(cx, SINGLE, quick.into()) {
        return quick;
    }
    let exact = product(cx, a, b);
    SINGLE.write(cx, exact) as u32
}

fn product(cx: &mut StepContext, a: u32, b: u32) -> Number {
    let a = SINGLE.read(cx, a);
    let b = SINGLE.read(cx, b);
    a.times(cx, b)
}

/// Adds a product to the destination, with one rounding.
#[inline(always)]
fn multiply_add(cx: &mut StepContext, a: u32, b: u32) -> u32 {
    let quick = f32::from_bits(a).mul_add(f32::from_bits(b), f32::from_bits(cx.old as u32)).to_bits();
    if is_usual(cx, SINGLE, quick.into()) { quick } else { fused(cx, a, b, 0) }
}

/// The destination plus a product, times 2 to the `power`.
fn fused(cx: &mut StepContext, a: u32, b: u32, power: i32) -> u32 {
    let addend = SINGLE.read(cx, cx.old as u32);
    let sum = product(cx, a, b).plus(cx, addend);
    SINGLE.write(cx, sum.scaled(power)) as u32
}

/// The lesser or the greater. A number wins over a NaN, and -0 is less than +0.
fn extreme<T: Float>(cx: &mut StepContext, a: T, b: T, wanted: Ordering) -> u64 {
    let takes_first = match compare(cx, a, b) {
        Some(_) => a.host().total_cmp(&b.host()) == wanted,
        None if a.host().is_nan() && b.host().is_nan() => return convert(cx, a, T::FORMAT),
        None => b.host().is_nan(),
    };
    if takes_first { a.into() } else { b.into() }
}

/// The float whose 10 bits are 4 of an exponent from -6 on, and the top 6 of a fraction.
fn make(format: Format, bits: u32) -> u64 {
    (((format.bias() - 6) as u64) << format.fraction_bits) + (u64::from(bits) << (format.fraction_bits - 6))
}

fn convert<T: Float>(cx: &mut StepContext, value: T, to: Format) -> u64 {
    let number = T::FORMAT.read(cx, value);
    to.write(cx, number)
}

#[inline(always)]
fn single_of(cx: &mut StepContext, integer: i64) -> u32 {
    let quick = (integer as f32).to_bits();
    let is_exact = integer.unsigned_abs() <= 1 << f32::MANTISSA_DIGITS;
    if is_exact || is_usual(cx, SINGLE, quick.into()) {
        quick
    } else {
        SINGLE.write(cx, Number::integer(integer)) as u32
    }
}

fn integer<T: Float, I: Into<i128>>(cx: &mut StepContext, value: T, least: I, most: I) -> u64 {
    T::FORMAT.peek(value.into()).to_integer(cx, least.into()..=most.into()) as u64
}

fn class(single: u32) -> Class {
    SINGLE.peek(single.into()).class
}
