//! The 8-bit floats of v79: a sign, 4 bits of exponent with a bias of 8, and 3 of fraction.
//!
//! There is no infinity and no minus zero. The code of minus zero is the one NaN.

use half::f16;

use super::catalog::Catalog;
use super::ieee::{from_half as value_of_half, round_to_half};
use super::qfloat::{Format, Hf};
use super::register::join;
use super::sources::Sources;

const NAN: u8 = 0x80;
const SIGN: u8 = 0x80;
const GREATEST: u8 = 0x7f;
const FRACTION_BITS: u32 = 3;
/// The exponent of the least normal value.
const LEAST_EXPONENT: i32 = -7;
/// The bit of `usr` that makes a conversion saturate instead of giving NaN.
const USR_SATURATE: u32 = 1 << 24;

pub(super) fn add(catalog: &mut Catalog) {
    let mut forms = catalog.cold();
    let u = |s: &Sources, half: usize, i: usize| value(s.u().get(2 * i + half));
    let v = |s: &Sources, half: usize, i: usize| value(s.v().get(2 * i + half));
    forms.double("Vdd.hf = vcvt(Vu.f8)", move |s, half, i| round_to_half(u(s, half, i)));
    forms
        .double("Vdd.hf = vadd(Vu.f8,Vv.f8)", move |s, half, i| round_to_half(u(s, half, i) + v(s, half, i)));
    forms
        .double("Vdd.hf = vsub(Vu.f8,Vv.f8)", move |s, half, i| round_to_half(u(s, half, i) - v(s, half, i)));
    forms
        .double("Vdd.hf = vmpy(Vu.f8,Vv.f8)", move |s, half, i| round_to_half(u(s, half, i) * v(s, half, i)));
    forms.double("Vxx.hf += vmpy(Vu.f8,Vv.f8)", move |s, half, i| {
        round_to_half(u(s, half, i) * v(s, half, i) + value_of_half(s.xx(half).get(i)))
    });
    forms.single("Vd.f8 = vcvt(Vu.hf,Vv.hf)", |s, i| {
        let saturates = s.usr() & USR_SATURATE != 0;
        join::<u16, u8>(from_half(s.u().get(i), saturates), from_half(s.v().get(i), saturates))
    });
    forms.single("Vd.f8 = vfneg(Vu.f8)", |s, i| with_sign(s.u().get(i), !s.u().get::<u8>(i)));
    forms.single("Vd.f8 = vabs(Vu.f8)", |s, i| with_sign(s.u().get(i), 0));
    forms.single("Vd.f8 = vfmax(Vu.f8,Vv.f8)", |s, i| pick(s.u().get(i), s.v().get(i), f32::gt));
    forms.single("Vd.f8 = vfmin(Vu.f8,Vv.f8)", |s, i| pick(s.u().get(i), s.v().get(i), f32::lt));
}

fn value(code: u8) -> f32 {
    if code == NAN {
        return f32::NAN;
    }
    let field = (code & GREATEST) >> FRACTION_BITS;
    let significand = u32::from(code & 7 | field.min(1) << FRACTION_BITS);
    let steps = significand << (field.max(1) - 1);
    let magnitude = steps as f32 / (1 << (FRACTION_BITS.cast_signed() - LEAST_EXPONENT)) as f32;
    if code & SIGN == 0 { magnitude } else { -magnitude }
}

pub(super) fn to_half(code: u8) -> u16 {
    round_to_half(value(code))
}

/// The nearest code, ties to even.
pub(super) fn from_half(half: u16, saturates: bool) -> u8 {
    let number = f16::from_bits(half);
    let biased = u32::from(half) >> Hf::FRACTION & Hf::EXPONENT_FIELD;
    let exponent = (biased.cast_signed() - Hf::BIAS).max(LEAST_EXPONENT);
    let binades = (exponent - LEAST_EXPONENT).cast_unsigned();
    let steps = number.to_f32().abs() * (1 << (FRACTION_BITS.cast_signed() - LEAST_EXPONENT)) as f32;
    let code = (binades << FRACTION_BITS) as f32 + (steps / (1 << binades) as f32).round_ties_even();
    if number.is_nan() || code > GREATEST.into() && !saturates {
        return NAN;
    }
    with_sign((code as u8).min(GREATEST), (half >> 8) as u8)
}

/// `code` with the sign bit of `sign`, unless it is zero or NaN.
fn with_sign(code: u8, sign: u8) -> u8 {
    if code & GREATEST == 0 { code } else { code & GREATEST | sign & SIGN }
}

fn pick(a: u8, b: u8, wins: fn(&f32, &f32) -> bool) -> u8 {
    if a == NAN || wins(&value(a), &value(b)) { a } else { b }
}
