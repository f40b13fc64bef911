//! Integer multiplies. Each family scales, accumulates, rounds and saturates as its marks say.

use super::mode::{B, H, Lanes, UB, UH, W};
use super::operation::{StepContext, op};
use super::vector::sum;
use crate::translate::Exec;

/// The operations that are found by their whole text.
pub(super) fn exact(key: &str) -> Option<Exec> {
    Some(match key {
        "R = mpyi(R,R)" | "R = +mpyi(R,R)" => op!(|a: u32, b: u32| a.wrapping_mul(b)),
        "R = -mpyi(R,R)" => op!(|a: u32, b: u32| a.wrapping_mul(b).wrapping_neg()),
        "R += mpyi(R,R)" => op!(cx, |a: u32, b: u32| (cx.old as u32).wrapping_add(a.wrapping_mul(b))),
        "R = mpyu(R,R)" => op!(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        "R = mpysu(R,R)" => op!(|a: i32, b: u32| (product(a, b) >> 32) as i32),
        "RR = mpy(R,R)" => op!(|a: i32, b: i32| product(a, b)),
        "RR = mpyu(R,R)" => op!(|a: u32, b: u32| u64::from(a) * u64::from(b)),
        "RR = pmpyw(R,R)" => op!(|a: u32, b: u32| carryless(a.into(), b.into())),
        // The halves of the two products are interleaved.
        "RR = vpmpyh(R,R)" => {
            op!(|a: u32, b: u32| H.build(|n| carryless(UH.get(a, n % 2), UH.get(b, n % 2)) >> (n / 2 * 16)))
        }
        _ => return None,
    })
}

/// The operations that read their marks from the mode.
pub(super) fn family(key: &str) -> Option<Exec> {
    Some(match key {
        "R = mpy(H,H)" => op!(cx, |a: i32, b: i32| into_word(cx, cx.scale(product(a, b)) + cx.half(16))),
        "R = mpyu(H,H)" => op!(cx, |a: u32, b: u32| into_word(cx, cx.scale(product(a as u16, b as u16)))),
        "RR = mpy(H,H)" => op!(cx, |a: i32, b: i32| cx.total(cx.scale(product(a, b)) + cx.half(16))),
        "RR = mpyu(H,H)" => op!(cx, |a: u32, b: u32| cx.total(cx.scale(product(a as u16, b as u16)))),
        "R = mpy(R,H)" => op!(cx, |a: i32, b: i32| into_word(cx, upper(cx, product(a, b), 16))),
        "R = mpy(R,R)" => op!(cx, |a: i32, b: i32| into_word(cx, upper(cx, product(a, b), 32))),

        "RR = vmpybu(R,R)" => op!(cx, |a: u32, b: u32| dots(cx, H, 1, |n| UB.get(a, n) * UB.get(b, n))),
        "RR = vmpybsu(R,R)" => op!(cx, |a: u32, b: u32| dots(cx, H, 1, |n| B.get(a, n) * UB.get(b, n))),
        "RR = vdmpybsu(RR,RR)" => op!(cx, |a: u64, b: u64| dots(cx, H, 2, |n| B.get(a, n) * UB.get(b, n))),
        "RR = vrmpybu(RR,RR)" => op!(cx, |a: u64, b: u64| dots(cx, W, 4, |n| UB.get(a, n) * UB.get(b, n))),
        "RR = vrmpybsu(RR,RR)" => op!(cx, |a: u64, b: u64| dots(cx, W, 4, |n| B.get(a, n) * UB.get(b, n))),

        "RR = vmpyh(R,R)" => op!(cx, |a: u32, b: u32| dots(cx, W, 1, |n| H.get(a, n) * H.get(b, n))),
        "RR = vmpyhsu(R,R)" => op!(cx, |a: u32, b: u32| dots(cx, W, 1, |n| H.get(a, n) * UH.get(b, n))),
        "RR = vmpyeh(RR,RR)" => {
            op!(cx, |a: u64, b: u64| dots(cx, W, 1, |n| H.get(a, 2 * n) * H.get(b, 2 * n)))
        }
        "RR = vdmpy(RR,RR)" => op!(cx, |a: u64, b: u64| dots(cx, W, 2, |n| H.get(a, n) * H.get(b, n))),
        "R = vmpyh(R,R)" => op!(cx, |a: u32, b: u32| pack(dots(cx, W, 1, |n| H.get(a, n) * H.get(b, n)))),
        "R = vdmpy(RR,RR)" => op!(cx, |a: u64, b: u64| pack(dots(cx, W, 2, |n| H.get(a, n) * H.get(b, n)))),
        "RR = vrmpyh(RR,RR)" => op!(cx, |a: u64, b: u64| cx.total(sum(0..4, |n| H.get(a, n) * H.get(b, n)))),

        // Words by the even or the odd halfwords.
        "RR = vmpywe_(RR,RR)" => op!(cx, |a: u64, b: u64| words_by_halves(cx, a, b)),
        "RR = vmpywo_(RR,RR)" => op!(cx, |a: u64, b: u64| words_by_halves(cx, a, b >> 16)),
        "RR = vrmpyweh(RR,RR)" => op!(cx, |a: u64, b: u64| sum_words_by_halves(cx, a, b)),
        "RR = vrmpywoh(RR,RR)" => op!(cx, |a: u64, b: u64| sum_words_by_halves(cx, a, b >> 16)),
        _ => return None,
    })
}

#[inline(always)]
fn product(a: impl Into<i64>, b: impl Into<i64>) -> i64 {
    a.into() * b.into()
}

fn carryless(a: i64, b: i64) -> i64 {
    (0..32).filter(|bit| b >> bit & 1 == 1).fold(0, |sum, bit| sum ^ a << bit)
}

/// Accumulates into a single register, and saturates under `:sat`.
pub(super) fn into_word(cx: &mut StepContext, value: i64) -> i32 {
    cx.word(cx.onto(W.get(cx.old, 0), value))
}

/// A product, scaled and rounded, without its low `bits`.
pub(super) fn upper(cx: &StepContext, product: impl Into<i128>, bits: u32) -> i64 {
    ((product.into() * i128::from(cx.scale(1)) + i128::from(cx.half(bits))) >> bits) as i64
}

/// Makes each lane from the next `terms` products. A `:rnd` is for [`pack`].
pub(super) fn dots(cx: &mut StepContext, lanes: Lanes, terms: u32, product: impl Fn(u32) -> i64) -> u64 {
    cx.accumulate(lanes, |cx, n| cx.scale(sum(n * terms..(n + 1) * terms, &product)) + cx.half(16))
}

/// The high halves of two words.
pub(super) fn pack(words: u64) -> u32 {
    H.first(2, |n| W.get(words, n) >> 16) as u32
}

fn words_by_halves(cx: &mut StepContext, words: u64, halves: u64) -> u64 {
    cx.accumulate(W, |cx, n| upper(cx, W.get(words, n) * cx.lanes().get(halves, 2 * n), 16))
}

fn sum_words_by_halves(cx: &StepContext, words: u64, halves: u64) -> i64 {
    cx.total(cx.scale(sum(0..2, |n| W.get(words, n) * H.get(halves, 2 * n))))
}
