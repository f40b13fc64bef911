//! Arithmetic and logic on whole registers and pairs.

use super::mode::{B, H, Mode, UB, UH, W};
use super::operation::{Flagged, StepContext, TRUE, join, op, predicate};
use crate::translate::Exec;

/// The operations that are found by their whole text.
pub(super) fn exact(key: &str) -> Option<Exec> {
    Some(match key {
        "R = copy(R)" => op!(|a: u32| a),
        "RR = copy(RR)" => op!(|a: u64| a),
        "P = copy(R)" => op!(|a: u32| a & TRUE),

        "R = add(R,R)" => op!(|a: u32, b: u32| a.wrapping_add(b)),
        "R = sub(R,R)" => op!(|a: u32, b: u32| a.wrapping_sub(b)),
        "R = and(R,R)" | "P = and(R,R)" => op!(|a: u32, b: u32| a & b),
        "R = or(R,R)" | "P = or(R,R)" => op!(|a: u32, b: u32| a | b),
        "R = xor(R,R)" | "P = xor(R,R)" => op!(|a: u32, b: u32| a ^ b),
        "R = not(R)" => op!(|a: u32| !a),
        "P = not(R)" => op!(|a: u32| a ^ TRUE),
        "R = abs(R)" => op!(|a: i32| a.wrapping_abs()),
        "R = min(R,R)" => op!(|a: i32, b: i32| a.min(b)),
        "R = max(R,R)" => op!(|a: i32, b: i32| a.max(b)),
        "R = minu(R,R)" => op!(|a: u32, b: u32| a.min(b)),
        "R = maxu(R,R)" => op!(|a: u32, b: u32| a.max(b)),
        "R = mux(R,R,R)" => op!(|p: u32, a: u32, b: u32| select(p, a, b)),
        "R += add(R,R)" => op!(cx, |a: u32, b: u32| (cx.old as u32).wrapping_add(a).wrapping_add(b)),

        "RR = add(RR,RR)" => op!(|a: u64, b: u64| a.wrapping_add(b)),
        "RR = sub(RR,RR)" => op!(|a: u64, b: u64| a.wrapping_sub(b)),
        "RR = and(RR,RR)" => op!(|a: u64, b: u64| a & b),
        "RR = or(RR,RR)" => op!(|a: u64, b: u64| a | b),
        "RR = xor(RR,RR)" => op!(|a: u64, b: u64| a ^ b),
        "RR = not(RR)" => op!(|a: u64| !a),
        "RR = neg(RR)" => op!(|a: i64| a.wrapping_neg()),
        "RR = abs(RR)" => op!(|a: i64| a.wrapping_abs()),
        "RR = min(RR,RR)" => op!(|a: i64, b: i64| a.min(b)),
        "RR = max(RR,RR)" => op!(|a: i64, b: i64| a.max(b)),
        "RR = minu(RR,RR)" => op!(|a: u64, b: u64| a.min(b)),
        "RR = maxu(RR,RR)" => op!(|a: u64, b: u64| a.max(b)),
        "RR = mux(R,RR,RR)" => op!(|p: u32, a: u64, b: u64| select(p, a, b)),
        "RR = add(RR,RR):sat" => op!(cx, |a: i64, b: i64| cx.saturating_add(a, b)),
        "RR = add(RR,RR):raw:lo" => op!(|a: u64, b: i64| b.wrapping_add(W.get(a, 0))),
        "RR = add(RR,RR):raw:hi" => op!(|a: u64, b: i64| b.wrapping_add(W.get(a, 1))),
        "RR = add(RR,RR,R):carry" => op!(|a: u64, b: u64, carry: u32| add_with_carry(a, b, carry)),
        "RR = sub(RR,RR,R):carry" => op!(|a: u64, b: u64, carry: u32| add_with_carry(a, !b, carry)),

        "R = sxtb(R)" => op!(|a: u32| i32::from(a as i8)),
        "R = sxth(R)" => op!(|a: u32| i32::from(a as i16)),
        "R = zxtb(R)" => op!(|a: u32| u32::from(a as u8)),
        "R = zxth(R)" => op!(|a: u32| u32::from(a as u16)),
        "RR = sxtw(R)" => op!(|a: i32| i64::from(a)),
        "R = aslh(R)" => op!(|a: u32| a << 16),
        "R = asrh(R)" => op!(|a: i32| a >> 16),
        "R = combine(H,H)" => op!(|high: u32, low: u32| high << 16 | low & 0xffff),
        "RR = combine(R,R)" => op!(|high: u32, low: u32| join(high, low)),

        "R = satb(R)" => op!(cx, |a: i32| cx.saturate(B, a.into()) as i32),
        "R = satub(R)" => op!(cx, |a: i32| cx.saturate(UB, a.into()) as i32),
        "R = sath(R)" => op!(cx, |a: i32| cx.saturate(H, a.into()) as i32),
        "R = satuh(R)" => op!(cx, |a: i32| cx.saturate(UH, a.into()) as i32),
        "R = sat(RR)" => op!(cx, |a: i64| cx.saturate(W, a) as i32),
        "R = clip(R,R)" => op!(|a: i32, bits: u32| clip(a.into(), bits) as i32),
        "RR = vclip(RR,R)" => op!(|a: u64, bits: u32| W.map(a, |a| clip(a, bits))),
        "R = modwrap(R,R)" => op!(|a: i32, modulus: u32| wrap(a, modulus)),

        "R = round(RR):sat" => op!(cx, |a: i64| (cx.saturating_add(a, 1 << 31) >> 32) as i32),
        "R = cround(R,R)" => op!(|a: i32, bits: u32| round_to_even(a.into(), bits % 32) as i32),
        "RR = cround(RR,R)" => op!(|a: i64, bits: u32| round_to_even(a, bits % 64)),
        _ => return None,
    })
}

/// The operations that read their marks from the mode.
pub(super) fn family(key: &str) -> Option<Exec> {
    Some(match key {
        "R = add(R,R)" => op!(cx, |a: i32, b: i32| cx.word(i64::from(a) + i64::from(b))),
        "R = sub(R,R)" => op!(cx, |a: i32, b: i32| cx.word(i64::from(a) - i64::from(b))),
        "R = abs(R)" => op!(cx, |a: i32| cx.word(i64::from(a).abs())),
        "R = neg(R)" => op!(cx, |a: i32| cx.word(-i64::from(a))),
        "R = add(H,H)" => op!(cx, |a: i32, b: i32| place_half(cx, a + b)),
        "R = sub(H,H)" => op!(cx, |a: i32, b: i32| place_half(cx, a - b)),
        "R = round(R,R)" => op!(cx, |a: i32, bits: u32| {
            let bits = bits % 32;
            (cx.fit(W, i64::from(a) + (1 << bits >> 1)) >> bits) as i32
        }),
        _ => return None,
    })
}

/// Chooses by a predicate's lowest bit. The choice depends on data, so it must not become a branch.
#[inline(always)]
pub(super) fn select<T>(predicate: u32, if_true: T, if_false: T) -> T {
    std::hint::select_unpredictable(predicate & 1 == 1, if_true, if_false)
}

fn add_with_carry(a: u64, b: u64, carry: u32) -> Flagged<u64> {
    let sum = u128::from(a) + u128::from(b) + u128::from(carry & 1);
    Flagged(sum as u64, predicate(sum >> u64::BITS != 0))
}

fn place_half(cx: &mut StepContext, value: i32) -> i32 {
    let half = i32::from(cx.fit(H, value.into()) as i16);
    if cx.mode.has(Mode::HIGH) { half << 16 } else { half }
}

fn clip(value: i64, bits: u32) -> i64 {
    value.clamp(-(1 << bits), (1 << bits) - 1)
}

fn wrap(value: i32, modulus: u32) -> u32 {
    match u32::try_from(value) {
        Ok(value) => value.checked_sub(modulus).unwrap_or(value),
        Err(_) => modulus.wrapping_add_signed(value),
    }
}

/// Drops `bits` bits as `cround` does. Where all below the highest of them are 0, it rounds towards even.
fn round_to_even(value: i64, bits: u32) -> i64 {
    let value = i128::from(value);
    let half = 1 << bits >> 1;
    let is_tie_or_exact = half == 0 || value & (half - 1) == 0;
    let added = if is_tie_or_exact { value >> 1 & half } else { half };
    ((value + added) >> bits) as i64
}
