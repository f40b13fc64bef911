//! Comparisons and tests, which make predicates.

use super::mode::{Lanes, UB, UW};
use super::operation::{StepContext, TRUE, op};
use super::shift::left;
use crate::translate::Exec;

/// The operations that are found by their whole text.
pub(super) fn exact(key: &str) -> Option<Exec> {
    Some(match key {
        "P = cmp.eq(R,R)" => op!(|a: u32, b: u32| a == b),
        "P = cmp.gt(R,R)" => op!(|a: i32, b: i32| a > b),
        "P = cmp.gtu(R,R)" => op!(|a: u32, b: u32| a > b),
        "R = cmp.eq(R,R)" => op!(|a: u32, b: u32| u32::from(a == b)),
        "P = cmp.eq(RR,RR)" => op!(|a: u64, b: u64| a == b),
        "P = cmp.gt(RR,RR)" => op!(|a: i64, b: i64| a > b),
        "P = cmp.gtu(RR,RR)" => op!(|a: u64, b: u64| a > b),

        // A register is cut to the size compared, but an extended constant is not.
        "P = cmpb.eq(R,R)" => op!(|a: u32, b: u32| a as u8 == b as u8),
        "P = cmpb.gt(R,R)" => op!(|a: u32, b: u32| a as i8 > b as i8),
        "P = cmpb.gtu(R,R)" => op!(|a: u32, b: u32| a as u8 > b as u8),
        "P = cmpb.gtu(R,#)" => op!(|a: u32, b: u32| u32::from(a as u8) > b),
        "P = cmph.eq(R,R)" => op!(|a: u32, b: u32| a as u16 == b as u16),
        "P = cmph.eq(R,#)" => op!(|a: u32, b: i32| i32::from(a as i16) == b),
        "P = cmph.gt(R,R)" => op!(|a: u32, b: u32| a as i16 > b as i16),
        "P = cmph.gt(R,#)" => op!(|a: u32, b: i32| i32::from(a as i16) > b),
        "P = cmph.gtu(R,R)" => op!(|a: u32, b: u32| a as u16 > b as u16),
        "P = cmph.gtu(R,#)" => op!(|a: u32, b: u32| u32::from(a as u16) > b),

        "P = tstbit(R,R)" => op!(|a: u32, bit: u32| a & left(1, bit) as u32 != 0),
        "P = bitsset(R,R)" => op!(|a: u32, mask: u32| a & mask == mask),
        "P = bitsclr(R,R)" => op!(|a: u32, mask: u32| a & mask == 0),
        "P = boundscheck(RR,RR):raw:lo" => op!(|a: u64, bounds: u64| is_within(UW.get(a, 0), bounds)),
        "P = boundscheck(RR,RR):raw:hi" => op!(|a: u64, bounds: u64| is_within(UW.get(a, 1), bounds)),
        "P = tlbmatch(RR,R)" => op!(|entry: u64, page: u32| matches_page(entry, page)),

        "P = any8(R)" => op!(|a: u32| a != 0),
        "P = all8(R)" => op!(|a: u32| a == TRUE),
        "P = fastcorner9(R,R)" => op!(|high: u32, low: u32| has_nine_in_a_ring((high << 8 | low) as u16)),
        "R = vitpack(R,R)" => op!(|even: u32, odd: u32| even & 0x55 | odd & 0xaa),
        "RR = mask(R)" => op!(|p: u32| byte_mask(p)),
        "RR = vmux(R,RR,RR)" => op!(|p: u32, a: u64, b: u64| a & byte_mask(p) | b & !byte_mask(p)),
        _ => return None,
    })
}

/// The operations that read their lane type from the mode.
pub(super) fn family(key: &str) -> Option<Exec> {
    Some(match key {
        "P = vcmp_.eq(RR,RR)" => op!(cx, |a: u64, b: u64| each(cx.lanes(), a, b, i64::eq)),
        "P = vcmp_.gt(RR,RR)" => op!(cx, |a: u64, b: u64| each(cx.lanes(), a, b, i64::gt)),
        "P = vcmp_.gtu(RR,RR)" => op!(cx, |a: u64, b: u64| each(cx.lanes().unsigned(), a, b, i64::gt)),
        "P = vcmp_.eq(RR,R)" => op!(cx, |a: u64, b: i32| each(cx.lanes(), a, splat(cx, b), i64::eq)),
        "P = vcmp_.gt(RR,R)" => op!(cx, |a: u64, b: i32| each(cx.lanes(), a, splat(cx, b), i64::gt)),
        "P = vcmp_.gtu(RR,R)" => {
            op!(cx, |a: u64, b: i32| each(cx.lanes().unsigned(), a, splat(cx, b), i64::gt))
        }
        _ => return None,
    })
}

/// A predicate with a bit for each byte: whether `holds` for the lanes that the byte is in.
pub(super) fn each(lanes: Lanes, a: u64, b: u64, holds: fn(&i64, &i64) -> bool) -> u32 {
    let holds_at = |n: u32| holds(&lanes.get(a, n), &lanes.get(b, n));
    (0..8).map(|byte| u32::from(holds_at(byte * 8 / lanes.bits)) << byte).sum()
}

fn splat(cx: &StepContext, value: i32) -> u64 {
    cx.lanes().build(|_| value.into())
}

fn byte_mask(predicate: u32) -> u64 {
    UB.build(|n| -i64::from(predicate >> n & 1))
}

fn is_within(value: i64, bounds: u64) -> bool {
    (UW.get(bounds, 0)..UW.get(bounds, 1)).contains(&value)
}

/// Whether a TLB entry is valid and covers a page. The lowest set bit of its low word gives its size.
fn matches_page(entry: u64, page: u32) -> bool {
    const ADDRESS_SPACE_AND_PAGE: u32 = 0x07ff_ffff;
    let mask = ADDRESS_SPACE_AND_PAGE & u32::MAX << (2 * (entry as u32).trailing_zeros().min(6));
    let high = (entry >> 32) as u32;
    high >> 31 == 1 && high & mask == page & mask
}

fn has_nine_in_a_ring(ring: u16) -> bool {
    (0..u16::BITS).any(|start| ring.rotate_right(start).trailing_ones() >= 9)
}
