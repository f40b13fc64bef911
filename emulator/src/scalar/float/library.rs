//! The parts from which library routines build a division, a square root and a product of doubles.

use super::ieee::{Class, DOUBLE, Number, SINGLE};
use super::{SINGLE_SIGN, class, fused, product};
use crate::scalar::operation::{Flagged, StepContext, op};
use crate::scalar::status::{DIVIDED_BY_ZERO, INVALID, ROUNDING};
use crate::translate::Exec;

const NAN: u32 = u32::MAX;
const ONE: u32 = 1.0_f32.to_bits();
const INFINITY: u32 = f32::INFINITY.to_bits();
/// What a double's high word holds of its significand, and the one that it leaves unwritten.
const HIGH_FRACTION: u64 = 0xf_ffff;
const HIDDEN_ONE: u64 = HIGH_FRACTION + 1;
/// Where a single has the 7 bits that pick an entry of each table.
const RECIPROCAL_INDEX_SHIFT: u32 = 16;
const ROOT_INDEX_SHIFT: u32 = 17;
const INDEX_MASK: u32 = 0x7f;
/// Puts an entry's 8 bits at the top of a single's fraction.
const ENTRY_SHIFT: u32 = 15;

/// The top 8 bits of the fraction of a reciprocal, by the top 7 of the denominator's.
const RECIPROCALS: [u8; 128] = [
    0xfe, 0xfa, 0xf6, 0xf2, 0xef, 0xeb, 0xe7, 0xe4, 0xe0, 0xdd, 0xd9, 0xd6, 0xd2, 0xcf, 0xcc, 0xc9, 0xc6,
    0xc2, 0xbf, 0xbc, 0xb9, 0xb6, 0xb3, 0xb1, 0xae, 0xab, 0xa8, 0xa5, 0xa3, 0xa0, 0x9d, 0x9b, 0x98, 0x96,
    0x93, 0x91, 0x8e, 0x8c, 0x8a, 0x87, 0x85, 0x83, 0x80, 0x7e, 0x7c, 0x7a, 0x78, 0x75, 0x73, 0x71, 0x6f,
    0x6d, 0x6b, 0x69, 0x67, 0x65, 0x63, 0x61, 0x5f, 0x5e, 0x5c, 0x5a, 0x58, 0x56, 0x54, 0x53, 0x51, 0x4f,
    0x4e, 0x4c, 0x4a, 0x49, 0x47, 0x45, 0x44, 0x42, 0x40, 0x3f, 0x3d, 0x3c, 0x3a, 0x39, 0x37, 0x36, 0x34,
    0x33, 0x32, 0x30, 0x2f, 0x2d, 0x2c, 0x2b, 0x29, 0x28, 0x27, 0x25, 0x24, 0x23, 0x21, 0x20, 0x1f, 0x1e,
    0x1c, 0x1b, 0x1a, 0x19, 0x17, 0x16, 0x15, 0x14, 0x13, 0x12, 0x11, 0x0f, 0x0e, 0x0d, 0x0c, 0x0b, 0x0a,
    0x09, 0x08, 0x07, 0x06, 0x05, 0x04, 0x03, 0x02, 0x00,
];

/// The same for an inverse square root, by the exponent's lowest bit and the top 6 of the fraction.
const INVERSE_ROOTS: [u8; 128] = [
    0x69, 0x66, 0x63, 0x61, 0x5e, 0x5b, 0x59, 0x57, 0x54, 0x52, 0x50, 0x4d, 0x4b, 0x49, 0x47, 0x45, 0x43,
    0x41, 0x3f, 0x3d, 0x3b, 0x39, 0x37, 0x36, 0x34, 0x32, 0x30, 0x2f, 0x2d, 0x2c, 0x2a, 0x28, 0x27, 0x25,
    0x24, 0x22, 0x21, 0x1f, 0x1e, 0x1d, 0x1b, 0x1a, 0x19, 0x17, 0x16, 0x15, 0x14, 0x12, 0x11, 0x10, 0x0f,
    0x0d, 0x0c, 0x0b, 0x0a, 0x09, 0x08, 0x07, 0x06, 0x05, 0x04, 0x03, 0x02, 0x01, 0xfe, 0xfa, 0xf6, 0xf3,
    0xef, 0xeb, 0xe8, 0xe4, 0xe1, 0xde, 0xdb, 0xd7, 0xd4, 0xd1, 0xce, 0xcb, 0xc9, 0xc6, 0xc3, 0xc0, 0xbe,
    0xbb, 0xb8, 0xb6, 0xb3, 0xb1, 0xaf, 0xac, 0xaa, 0xa8, 0xa5, 0xa3, 0xa1, 0x9f, 0x9d, 0x9b, 0x99, 0x97,
    0x95, 0x93, 0x91, 0x8f, 0x8d, 0x8b, 0x89, 0x87, 0x86, 0x84, 0x82, 0x80, 0x7f, 0x7d, 0x7b, 0x7a, 0x78,
    0x77, 0x75, 0x74, 0x72, 0x71, 0x6f, 0x6e, 0x6c, 0x6b,
];

/// The operations, by their whole text.
pub(super) fn exact(key: &str) -> Option<Exec> {
    Some(match key {
        "R,P = sfrecipa(R,R)" => op!(cx, |a: u32, b: u32| division(cx, a, b).estimate),
        "R = sffixupn(R,R)" => op!(cx, |a: u32, b: u32| division(cx, a, b).numerator),
        "R = sffixupd(R,R)" => op!(cx, |a: u32, b: u32| division(cx, a, b).denominator),
        "R,P = sfinvsqrta(R)" => op!(cx, |a: u32| root(cx, a).estimate),
        "R = sffixupr(R)" => op!(cx, |a: u32| root(cx, a).radicand),
        "R += sfmpy(R,R):lib" => op!(cx, |a: u32, b: u32| refine(cx, a, b)),
        "R -= sfmpy(R,R):lib" => op!(cx, |a: u32, b: u32| refine(cx, a ^ SINGLE_SIGN, b)),
        "R += sfmpy(R,R,R):scale" => {
            op!(cx, |a: u32, b: u32, power: u32| keep_zero(cx, a, b, (power as i8).into()))
        }

        "RR = dfmpyfix(RR,RR)" => op!(cx, |a: u64, b: u64| balance(cx, a, b)),
        "RR = dfmpyll(RR,RR)" => op!(|a: u64, b: u64| {
            let product = u64::from(a as u32) * u64::from(b as u32);
            product >> 32 << 1 | u64::from(product as u32 != 0)
        }),
        "RR = dfmpylh(RR,RR)" => {
            op!(|a: u64, b: u64| (u64::from(a as u32) * (b >> 32 & HIGH_FRACTION | HIDDEN_ONE)) << 1)
        }
        "RR += dfmpyhh(RR,RR)" => op!(cx, |a: u64, b: u64| finish_product(cx, a, b)),
        _ => return None,
    })
}

/// A division made safe for Newton's method: operands scaled away from the ends of the range, a first
/// reciprocal, and as its predicate the power of two that undoes the scaling.
struct Division {
    numerator: u32,
    denominator: u32,
    estimate: Flagged<u32>,
}

fn division(cx: &mut StepContext, numerator: u32, denominator: u32) -> Division {
    let sign = (numerator ^ denominator) & SINGLE_SIGN;
    let decided = |quotient| Division { numerator: quotient, denominator: ONE, estimate: Flagged(ONE, 0) };
    let undefined = Division { numerator: NAN, denominator: NAN, estimate: Flagged(NAN, 0) };
    match (SINGLE.read(cx, numerator).class, SINGLE.read(cx, denominator).class) {
        (Class::Nan, _) | (_, Class::Nan) => undefined,
        (Class::Infinite, Class::Infinite) | (Class::Zero, Class::Zero) => {
            cx.usr |= INVALID;
            undefined
        }
        (Class::Infinite, _) => decided(sign | INFINITY),
        (_, Class::Zero) => {
            cx.usr |= DIVIDED_BY_ZERO;
            decided(sign | INFINITY)
        }
        (Class::Zero, _) | (_, Class::Infinite) => decided(sign),
        _ => {
            let quotient_exponent = exponent(numerator) - exponent(denominator) + SINGLE.bias();
            let [up, down] = match (quotient_exponent, exponent(numerator), exponent(denominator)) {
                (..=23, _, _) => [64, -64],
                (231.., _, _) => [-32, 32],
                (_, ..=25, _) => [64, 64],
                (_, _, ..=1) => [32, 32],
                (_, _, 253..) => [-32, -32],
                _ => [0, 0],
            };
            let denominator = scale(cx, denominator, down);
            let index = denominator >> RECIPROCAL_INDEX_SHIFT & INDEX_MASK;
            let fraction = u32::from(RECIPROCALS[index as usize]) << ENTRY_SHIFT | 1;
            let estimate = assemble(denominator, 2 * SINGLE.bias() - 1 - exponent(denominator), fraction);
            let undo = u32::from((down - up) as u8);
            Division { numerator: scale(cx, numerator, up), denominator, estimate: Flagged(estimate, undo) }
        }
    }
}

/// The like of [`Division`] for a square root.
struct Root {
    radicand: u32,
    estimate: Flagged<u32>,
}

fn root(cx: &mut StepContext, radicand: u32) -> Root {
    let decided = |radicand, estimate| Root { radicand, estimate: Flagged(estimate, 0) };
    let number = SINGLE.read(cx, radicand);
    match number.class {
        Class::Nan => decided(NAN, NAN),
        Class::Zero => decided(radicand, ONE),
        _ if number.negative => {
            cx.usr |= INVALID;
            decided(NAN, NAN)
        }
        Class::Infinite => decided(SINGLE_SIGN | INFINITY, SINGLE_SIGN | INFINITY),
        Class::Normal | Class::Subnormal => {
            let up = if exponent(radicand) <= 24 { 64 } else { 0 };
            let radicand = scale(cx, radicand, up);
            let index = radicand >> ROOT_INDEX_SHIFT & INDEX_MASK;
            let fraction = u32::from(INVERSE_ROOTS[index as usize]) << ENTRY_SHIFT;
            let halved = (exponent(radicand) - SINGLE.bias()) >> 1;
            let estimate = assemble(radicand, SINGLE.bias() - 1 - halved, fraction);
            Root { radicand, estimate: Flagged(estimate, u32::from((-up / 2) as u8)) }
        }
    }
}

fn exponent(single: u32) -> i32 {
    SINGLE.biased_exponent(single.into())
}

fn scale(cx: &mut StepContext, single: u32, power: i32) -> u32 {
    if power == 0 { single } else { SINGLE.write(cx, SINGLE.peek(single.into()).scaled(power)) as u32 }
}

fn assemble(signed_like: u32, exponent: i32, fraction: u32) -> u32 {
    signed_like & SINGLE_SIGN | u32::from(exponent as u8) << SINGLE.fraction_bits | fraction
}

/// A fused multiply-add in which a product of 0 leaves a destination of 0 with its sign.
fn keep_zero(cx: &mut StepContext, a: u32, b: u32, power: i32) -> u32 {
    let old = cx.old as u32;
    if class(old) == Class::Zero && product(cx, a, b).class == Class::Zero {
        old
    } else {
        fused(cx, a, b, power)
    }
}

/// A step of Newton's method: it rounds to nearest, raises no flag, does not overflow, and infinities cancel.
fn refine(cx: &StepContext, a: u32, b: u32) -> u32 {
    let old = cx.old as u32;
    let quick = f32::from_bits(a).mul_add(f32::from_bits(b), f32::from_bits(old));
    if quick.is_normal() {
        return quick.to_bits();
    }
    let quiet = &mut StepContext { usr: cx.usr & !ROUNDING, ..*cx };
    let is_opposed = (a ^ b ^ old) & SINGLE_SIGN != 0;
    if class(old) == Class::Infinite && product(quiet, a, b).class == Class::Infinite && is_opposed {
        return 0;
    }
    let result = keep_zero(quiet, a, b, 0);
    let has_overflowed =
        class(result) == Class::Infinite && ![a, b, old].map(class).contains(&Class::Infinite);
    result - u32::from(has_overflowed)
}

/// Scales `a` so that a subnormal factor becomes normal at the cost of a large one.
fn balance(cx: &mut StepContext, a: u64, b: u64) -> u64 {
    let is_subnormal = |double| DOUBLE.peek(double).class == Class::Subnormal;
    let is_large =
        |double| DOUBLE.peek(double).class == Class::Normal && DOUBLE.biased_exponent(double) >= 512;
    let power = DOUBLE.fraction_bits as i32;
    if is_subnormal(a) && is_large(b) {
        DOUBLE.write(cx, DOUBLE.peek(a).scaled(power))
    } else if is_subnormal(b) && is_large(a) {
        DOUBLE.write(cx, DOUBLE.peek(a).scaled(-power))
    } else {
        a
    }
}

/// Multiplies the high words of two doubles, adds the partial products in the destination, and rounds.
fn finish_product(cx: &mut StepContext, a: u64, b: u64) -> u64 {
    let a = DOUBLE.read(cx, a);
    let b = DOUBLE.read(cx, b);
    let whole = a.times(cx, b);
    if whole.class != Class::Normal {
        return DOUBLE.write(cx, whole);
    }
    if a.class == Class::Subnormal || b.class == Class::Subnormal {
        // The product counts as far below the range, so only rounding outwards leaves more than a zero.
        return DOUBLE.write(cx, Number::finite(whole.negative, 1, -4 * DOUBLE.bias()));
    }
    // The partial products lack their low 31 bits, of which their lowest bit is the sticky trace.
    let high = ((a.significand >> 32) * (b.significand >> 32)) << 33;
    DOUBLE.write(cx, Number::finite(whole.negative, high + u128::from(cx.old), whole.exponent + 31))
}
