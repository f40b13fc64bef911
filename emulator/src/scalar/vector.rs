//! Arithmetic on vectors of bytes, halfwords or words in a register or a pair.

use super::compare::each;
use super::mode::{H, Mode, UB, UH, W};
use super::operation::{Flagged, StepContext, join, op};
use crate::translate::Exec;

/// The operations that are found by their whole text.
pub(super) fn exact(key: &str) -> Option<Exec> {
    Some(match key {
        "RR,P = vminub(RR,RR)" => {
            op!(|a: u64, b: u64| Flagged(UB.zip(a, b, i64::min), each(UB, a, b, i64::gt)))
        }
        "RR,P = vacsh(RR,RR)" => op!(cx, |a: u64, b: u64| add_compare_select(cx, a, b)),
        "RR = decbin(RR,RR)" => op!(|coder: u64, context: u64| super::cabac::decode(coder, context)),
        "R = vaddhub(RR,RR):sat" => {
            op!(cx, |a: u64, b: u64| UB.first(4, |n| cx.saturate(UB, H.get(a, n) + H.get(b, n))) as u32)
        }
        "R = vraddh(RR,RR)" => op!(|a: u64, b: u64| sum(0..4, |n| H.get(a, n) + H.get(b, n)) as u32),
        "R = vradduh(RR,RR)" => op!(|a: u64, b: u64| sum(0..4, |n| UH.get(a, n) + UH.get(b, n)) as u32),
        "RR = vcnegh(RR,R)" => op!(cx, |a: u64, signs: u32| H.build(|n| cx.saturate(H, signed(a, signs, n)))),
        "RR = vrcnegh(RR,R)" => op!(|a: u64, signs: u32| sum(0..4, |n| signed(a, signs, n))),
        _ => return None,
    })
}

/// The operations that read their marks and lane type from the mode.
pub(super) fn family(key: &str) -> Option<Exec> {
    Some(match key {
        "RR = vadd_(RR,RR)" => op!(cx, |a: u64, b: u64| zip(cx, a, b, |_, a, b| a + b)),
        "RR = vsub_(RR,RR)" => op!(cx, |a: u64, b: u64| zip(cx, a, b, |_, a, b| a - b)),
        "RR = vavg_(RR,RR)" => op!(cx, |a: u64, b: u64| zip(cx, a, b, |cx, a, b| halve(cx, a + b))),
        "RR = vnavg_(RR,RR)" => op!(cx, |a: u64, b: u64| zip(cx, a, b, |cx, a, b| halve(cx, a - b))),
        "RR = vmin_(RR,RR)" => op!(cx, |a: u64, b: u64| zip(cx, a, b, |_, a, b| a.min(b))),
        "RR = vmax_(RR,RR)" => op!(cx, |a: u64, b: u64| zip(cx, a, b, |_, a, b| a.max(b))),
        "RR = vabsdiff_(RR,RR)" => op!(cx, |a: u64, b: u64| zip(cx, a, b, |_, a, b| (a - b).abs())),
        "RR = vabs_(RR)" => op!(cx, |a: u64| zip(cx, a, 0, |_, a, _| a.abs())),
        "R = vadd_(R,R)" => op!(cx, |a: u32, b: u32| zip(cx, a, b, |_, a, b| a + b) as u32),
        "R = vsub_(R,R)" => op!(cx, |a: u32, b: u32| zip(cx, a, b, |_, a, b| a - b) as u32),
        "R = vavg_(R,R)" => op!(cx, |a: u32, b: u32| zip(cx, a, b, |cx, a, b| halve(cx, a + b)) as u32),
        "R = vnavg_(R,R)" => op!(cx, |a: u32, b: u32| zip(cx, a, b, |cx, a, b| halve(cx, a - b)) as u32),
        "R = vrndwh(RR)" => op!(cx, |a: u64| H.first(2, |n| cx.fit(W, W.get(a, n) + 0x8000) >> 16) as u32),

        "RR = vraddub(RR,RR)" => op!(cx, |a: u64, b: u64| {
            cx.accumulate(W, |_, word| sum(4 * word..4 * word + 4, |n| UB.get(a, n) + UB.get(b, n)))
        }),
        "RR = vrsadub(RR,RR)" => op!(cx, |a: u64, b: u64| {
            cx.accumulate(W, |_, word| sum(4 * word..4 * word + 4, |n| (UB.get(a, n) - UB.get(b, n)).abs()))
        }),
        "RR = vrmax_(RR,R)" => op!(cx, |a: u64, address: u32| search(cx, a, address, i64::gt)),
        "RR = vrmin_(RR,R)" => op!(cx, |a: u64, address: u32| search(cx, a, address, i64::lt)),
        _ => return None,
    })
}

pub(super) fn sum(lanes: std::ops::Range<u32>, term: impl Fn(u32) -> i64) -> i64 {
    lanes.map(term).sum()
}

fn zip<T: Into<u64>>(cx: &mut StepContext, a: T, b: T, lane: fn(&StepContext, i64, i64) -> i64) -> u64 {
    let lanes = cx.lanes();
    lanes.zip(a.into(), b.into(), |a, b| cx.fit(lanes, lane(cx, a, b)))
}

fn halve(cx: &StepContext, value: i64) -> i64 {
    let is_odd_tie = value & 3 == 3;
    (value + cx.half(1) + i64::from(cx.mode.has(Mode::CONVERGENT) && is_odd_tie)) >> 1
}

/// Halfword `n`, negated if bit `n` of `signs` is set.
fn signed(vector: u64, signs: u32, n: u32) -> i64 {
    if signs >> n & 1 == 1 { -H.get(vector, n) } else { H.get(vector, n) }
}

/// Carries on a search: the destination holds the best value so far, and above it that value's address.
fn search(cx: &StepContext, vector: u64, address: u32, is_better: fn(&i64, &i64) -> bool) -> u64 {
    let lanes = cx.lanes();
    let mut best = lanes.get(cx.old, 0);
    let mut place = (cx.old >> 32) as u32;
    for n in 0..lanes.count() {
        if is_better(&lanes.get(vector, n), &best) {
            best = lanes.get(vector, n);
            place = address | (n * lanes.bits / 8);
        }
    }
    join(place, best as u32)
}

/// A step of the Viterbi algorithm. The predicate notes the lanes in which the destination's path won.
fn add_compare_select(cx: &mut StepContext, other: u64, metric: u64) -> Flagged<u64> {
    let mut won = 0;
    let best = H.build(|n| {
        let own = H.get(cx.old, n) + H.get(metric, n);
        let rival = H.get(other, n) - H.get(metric, n);
        won |= (u32::from(own > rival) * 3) << (2 * n);
        cx.saturate(H, own.max(rival))
    });
    Flagged(best, won)
}
