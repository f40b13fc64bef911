//! Shifts. An amount in a register is a signed 7-bit number, and a negative one shifts the other way.

use super::mode::{H, Mode, UB, W};
use super::operation::{StepContext, op};
use crate::translate::Exec;

/// The operations that are found by their whole text.
pub(super) fn exact(key: &str) -> Option<Exec> {
    Some(match key {
        "R = asl(R,#)" => op!(|a: u32, by: u32| a.wrapping_shl(by)),
        "R = asr(R,#)" => op!(|a: i32, by: u32| a.wrapping_shr(by)),
        "R = lsr(R,#)" => op!(|a: u32, by: u32| a.wrapping_shr(by)),
        "R = rol(R,#)" => op!(|a: u32, by: u32| a.rotate_left(by)),
        "R += asl(R,#)" => op!(cx, |a: u32, by: u32| (cx.old as u32).wrapping_add(a.wrapping_shl(by))),
        "R |= asl(R,#)" => op!(cx, |a: u32, by: u32| cx.old as u32 | a.wrapping_shl(by)),
        "R = addasl(R,R,#)" => op!(|a: u32, b: u32, by: u32| a.wrapping_add(b.wrapping_shl(by))),
        "RR = rol(RR,#)" => op!(|a: u64, by: u32| a.rotate_left(by)),

        "R = asl(R,R)" => op!(|a: i32, by: u32| left(a.into(), by) as i32),
        "R = asr(R,R)" => op!(|a: i32, by: u32| right(a.into(), by) as i32),
        "R = lsl(R,R)" => op!(|a: u32, by: u32| left(a.into(), by) as u32),
        "R = lsr(R,R)" => op!(|a: u32, by: u32| right(a.into(), by) as u32),
        "RR = asl(RR,R)" => op!(|a: i64, by: u32| left(a, by)),
        "RR = asr(RR,R)" => op!(|a: i64, by: u32| right(a, by)),
        "RR = lsl(RR,R)" => op!(|a: u64, by: u32| logical(a, amount(by))),
        "RR = lsr(RR,R)" => op!(|a: u64, by: u32| logical(a, -amount(by))),

        "R = asr(R,#):rnd" => op!(|a: i32, by: u32| rounded(a.into(), by) as i32),
        "RR = asr(RR,#):rnd" => op!(|a: i64, by: u32| rounded(a, by)),
        "R = asl(R,R):sat" => op!(cx, |a: i32, by: u32| saturated(cx, a, amount(by))),
        "R = asr(R,R):sat" => op!(cx, |a: i32, by: u32| saturated(cx, a, -amount(by))),

        "R = vasrw(RR,R)" => op!(|a: u64, by: u32| H.first(2, |n| right(W.get(a, n), by)) as u32),
        "RR = vasrh(RR,#):raw" => op!(|a: u64, by: u32| H.map(a, |a| rounded(a, by))),
        _ => return None,
    })
}

/// The operations that read their marks and lane type from the mode.
pub(super) fn family(key: &str) -> Option<Exec> {
    Some(match key {
        "RR = vasl_(RR,R)" => op!(cx, |a: u64, by: u32| cx.lanes().map(a, |a| left(a, by))),
        "RR = vasr_(RR,R)" => op!(cx, |a: u64, by: u32| cx.lanes().map(a, |a| right(a, by))),
        "RR = vlsl_(RR,R)" => op!(cx, |a: u64, by: u32| cx.lanes().unsigned().map(a, |a| left(a, by))),
        "RR = vlsr_(RR,R)" => op!(cx, |a: u64, by: u32| cx.lanes().unsigned().map(a, |a| right(a, by))),
        // Both forms saturate. The one without `:sat` in its text also rounds.
        "R = vasrhub(RR,R)" => op!(cx, |a: u64, by: u32| {
            let shift = if cx.mode.has(Mode::SATURATED) { right } else { rounded };
            UB.first(4, |n| cx.saturate(UB, shift(H.get(a, n), by))) as u32
        }),
        _ => return None,
    })
}

/// The signed amount in a register's low 7 bits.
#[inline(always)]
pub(super) fn amount(register: u32) -> i32 {
    const UNUSED_BITS: u32 = u32::BITS - 7;
    (register << UNUSED_BITS) as i32 >> UNUSED_BITS
}

#[inline(always)]
pub(super) fn left(value: i64, by: u32) -> i64 {
    arithmetic(value, amount(by))
}

#[inline(always)]
pub(super) fn right(value: i64, by: u32) -> i64 {
    arithmetic(value, -amount(by))
}

#[inline(always)]
fn arithmetic(value: i64, left: i32) -> i64 {
    let by = left.unsigned_abs();
    if left < 0 { value.unbounded_shr(by) } else { value.unbounded_shl(by) }
}

#[inline(always)]
pub(super) fn logical(value: u64, left: i32) -> u64 {
    let by = left.unsigned_abs();
    if left < 0 { value.unbounded_shr(by) } else { value.unbounded_shl(by) }
}

/// Shifts right by one more than `by`, and rounds a half up.
fn rounded(value: i64, by: u32) -> i64 {
    (value >> by >> 1) + (value >> by & 1)
}

fn saturated(cx: &mut StepContext, value: i32, left: i32) -> i32 {
    // 32 places overflow whatever is not 0.
    cx.saturate(W, arithmetic(value.into(), left.min(32))) as i32
}
