//! Complex numbers, each a real part in an even lane and an imaginary part in the lane above it.

use super::mode::{B, H, Lanes, Mode, UB, UW, W};
use super::multiply::{dots, into_word, pack, upper};
use super::operation::{StepContext, op};
use super::vector::sum;
use crate::translate::Exec;

/// The index of a part in a number.
const REAL: u32 = 0;
const IMAGINARY: u32 = 1;

/// The operations, which all read their marks from the mode.
pub(super) fn family(key: &str) -> Option<Exec> {
    Some(match key {
        "RR = cmpy(R,R)" => op!(cx, |a: u32, b: u32| whole(cx, a, b)),
        "R = cmpy(R,R)" => op!(cx, |a: u32, b: u32| pack(whole(cx, a, b))),
        "RR = cmpyr(R,R)" => op!(cx, |a: u32, b: u32| cx.total(halves(cx.mode, a.into(), b.into(), 0, REAL))),
        "RR = cmpyi(R,R)" => {
            op!(cx, |a: u32, b: u32| cx.total(halves(cx.mode, a.into(), b.into(), 0, IMAGINARY)))
        }
        "RR = vcmpyr(RR,RR)" => op!(cx, |a: u64, b: u64| each(cx, a, b, REAL)),
        "RR = vcmpyi(RR,RR)" => op!(cx, |a: u64, b: u64| each(cx, a, b, IMAGINARY)),
        "RR = vrcmpyr(RR,RR)" => {
            op!(cx, |a: u64, b: u64| cx.total(sum(0..2, |n| halves(cx.mode, a, b, n, REAL))))
        }
        "RR = vrcmpyi(RR,RR)" => {
            op!(cx, |a: u64, b: u64| cx.total(sum(0..2, |n| halves(cx.mode, a, b, n, IMAGINARY))))
        }
        "RR = vrcmpys(RR,RR)" => op!(cx, |a: u64, b: u64| weighted(cx, a, b)),
        "R = vrcmpys(RR,RR)" => op!(cx, |a: u64, b: u64| pack(weighted(cx, a, b))),

        "RR = cmpyrw(RR,RR)" => {
            op!(cx, |a: u64, b: u64| cx.total(words(cx, a, number(W, b, 0), REAL) as i64))
        }
        "RR = cmpyiw(RR,RR)" => {
            op!(cx, |a: u64, b: u64| cx.total(words(cx, a, number(W, b, 0), IMAGINARY) as i64))
        }
        "R = cmpyrw(RR,RR)" => op!(cx, |a: u64, b: u64| fraction(cx, a, W, b, REAL)),
        "R = cmpyiw(RR,RR)" => op!(cx, |a: u64, b: u64| fraction(cx, a, W, b, IMAGINARY)),
        "R = cmpyrwh(RR,R)" => op!(cx, |a: u64, b: u32| fraction(cx, a, H, b.into(), REAL)),
        "R = cmpyiwh(RR,R)" => op!(cx, |a: u64, b: u32| fraction(cx, a, H, b.into(), IMAGINARY)),

        "RR = vconj(RR)" => op!(cx, |a: u64| H.build(|n| cx.fit(H, H.get(a, n) * sign(n)))),
        "RR = vxaddsub_(RR,RR)" => op!(cx, |a: u64, b: u64| cross(cx, a, b, 1)),
        "RR = vxsubadd_(RR,RR)" => op!(cx, |a: u64, b: u64| cross(cx, a, b, -1)),
        "RR = vcrotate(RR,R)" => {
            op!(cx, |a: u64, turns: u32| H.build(|n| cx.saturate(H, rotated(H, a, turns, n / 2, n % 2))))
        }
        "RR = vrcrotate(RR,R,R)" => op!(cx, |a: u64, turns: u32, byte: u32| {
            cx.accumulate(W, |_, part| sum(0..4, |n| rotated(B, a, UB.get(turns, byte) as u32, n, part)))
        }),
        _ => return None,
    })
}

fn number(lanes: Lanes, vector: u64, n: u32) -> [i64; 2] {
    [lanes.get(vector, 2 * n), lanes.get(vector, 2 * n + 1)]
}

/// 1 for a real lane and -1 for an imaginary one.
fn sign(lane: u32) -> i64 {
    if lane % 2 == REAL { 1 } else { -1 }
}

/// One part of a product.
fn multiply(mode: Mode, a: [i64; 2], b: [i64; 2], part: u32) -> i128 {
    let [a_real, a_imaginary] = a.map(i128::from);
    let [b_real, b_imaginary] = b.map(i128::from);
    let b_imaginary = if mode.has(Mode::CONJUGATED) { -b_imaginary } else { b_imaginary };
    if part == REAL {
        a_real * b_real - a_imaginary * b_imaginary
    } else {
        a_imaginary * b_real + a_real * b_imaginary
    }
}

/// One part of the product of the `n`th numbers of two vectors of halfwords.
fn halves(mode: Mode, a: u64, b: u64, n: u32, part: u32) -> i64 {
    multiply(mode, number(H, a, n), number(H, b, n), part) as i64
}

fn words(cx: &StepContext, a: u64, b: [i64; 2], part: u32) -> i128 {
    multiply(cx.mode, number(W, a, 0), b, part)
}

fn whole(cx: &mut StepContext, a: u32, b: u32) -> u64 {
    let mode = cx.mode;
    dots(cx, W, 1, |part| halves(mode, a.into(), b.into(), 0, part))
}

fn each(cx: &mut StepContext, a: u64, b: u64, part: u32) -> u64 {
    let mode = cx.mode;
    dots(cx, W, 1, |n| halves(mode, a, b, n, part))
}

/// The upper word of one part of a product, where `b` is a number of `lanes`.
fn fraction(cx: &mut StepContext, a: u64, lanes: Lanes, b: u64, part: u32) -> i32 {
    into_word(cx, upper(cx, words(cx, a, number(lanes, b, 0), part), lanes.bits))
}

/// The sum of two numbers, each times a real weight from one word of `weights`.
fn weighted(cx: &mut StepContext, numbers: u64, weights: u64) -> u64 {
    let weights = UW.get(weights, cx.mode.has(Mode::HIGH).into()) as u64;
    dots(cx, W, 1, |part| sum(0..2, |n| H.get(numbers, 2 * n + part) * H.get(weights, n)))
}

/// `a` plus `b` with its parts swapped and one negated. `:rnd` also halves.
fn cross(cx: &mut StepContext, a: u64, b: u64, direction: i64) -> u64 {
    let lanes = cx.lanes();
    lanes.build(|n| {
        let value = lanes.get(a, n) + direction * sign(n) * lanes.get(b, n ^ 1);
        cx.saturate(lanes, if cx.mode.has(Mode::ROUNDED) { (value + 1) >> 1 } else { value })
    })
}

/// One part of number `n` times 1, -j, j or -1, as two bits of `turns` say.
fn rotated(lanes: Lanes, vector: u64, turns: u32, n: u32, part: u32) -> i64 {
    let factor = [[1, 0], [0, -1], [0, 1], [-1, 0]][(turns >> (2 * n) & 3) as usize];
    multiply(Mode::default(), number(lanes, vector, n), factor, part) as i64
}
