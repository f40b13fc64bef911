//! Counting bits, and moving bits, fields and lanes about.

use super::mode::{B, H, Lanes, UB, UH, UW, W};
use super::operation::{StepContext, join, op};
use super::shift::{amount, left, logical};
use crate::translate::Exec;

/// The operations on bits and fields, by their whole text.
pub(super) fn exact(key: &str) -> Option<Exec> {
    Some(match key {
        "R = cl0(R)" => op!(|a: u32| a.leading_zeros()),
        "R = cl1(R)" => op!(|a: u32| a.leading_ones()),
        "R = ct0(R)" => op!(|a: u32| a.trailing_zeros()),
        "R = ct1(R)" => op!(|a: u32| a.trailing_ones()),
        "R = clb(R)" => op!(|a: i32| sign_bits(a.into()) - 32),
        "R = normamt(R)" => op!(|a: i32| if a == 0 { 0 } else { sign_bits(a.into()) - 33 }),
        "R = cl0(RR)" => op!(|a: u64| a.leading_zeros()),
        "R = cl1(RR)" => op!(|a: u64| a.leading_ones()),
        "R = ct0(RR)" => op!(|a: u64| a.trailing_zeros()),
        "R = ct1(RR)" => op!(|a: u64| a.trailing_ones()),
        "R = clb(RR)" => op!(|a: i64| sign_bits(a)),
        "R = normamt(RR)" => op!(|a: i64| if a == 0 { 0 } else { sign_bits(a) - 1 }),
        "R = popcount(RR)" => op!(|a: u64| a.count_ones()),
        "R = parity(R,R)" => op!(|a: u32, b: u32| (a & b).count_ones() & 1),
        "R = parity(RR,RR)" => op!(|a: u64, b: u64| (a & b).count_ones() & 1),
        "RR = lfs(RR,RR)" => op!(|a: u64, taps: u64| a >> 1 | u64::from((a & taps).count_ones()) << 63),

        "R = setbit(R,R)" => op!(|a: u32, bit: u32| a | left(1, bit) as u32),
        "R = clrbit(R,R)" => op!(|a: u32, bit: u32| a & !left(1, bit) as u32),
        "R = togglebit(R,R)" => op!(|a: u32, bit: u32| a ^ left(1, bit) as u32),
        "R = brev(R)" => op!(|a: u32| a.reverse_bits()),
        "RR = brev(RR)" => op!(|a: u64| a.reverse_bits()),
        "R = swiz(R)" => op!(|a: u32| a.swap_bytes()),
        "RR = interleave(RR)" => op!(|a: u64| permute_bits(a, |to| to / 2 + to % 2 * 32)),
        "RR = deinterleave(RR)" => op!(|a: u64| permute_bits(a, |to| to % 32 * 2 + to / 32)),

        "R = mask(R,R)" => op!(|width: u32, offset: u32| (ones(width) << offset) as u32),
        "RR = bitsplit(R,R)" => op!(|a: u32, at: u32| join(a >> (at % 32), a & ones(at % 32) as u32)),
        "R = extractu(R,#,#)" => {
            op!(|a: u32, width: u32, offset: u32| a.wrapping_shr(offset) & ones(width) as u32)
        }
        "R = extractu(R,RR)" => op!(|a: u32, field: u64| Field::of(field).take(a.into()) as u32),
        "RR = extractu(RR,#,#)" => op!(|a: u64, width: u32, offset: i32| Field { width, offset }.take(a)),
        "RR = extractu(RR,RR)" => op!(|a: u64, field: u64| Field::of(field).take(a)),
        "R = extract(R,#,#)" => {
            op!(|a: u32, width: u32, offset: i32| Field { width, offset }.signed(a.into()) as u32)
        }
        "R = extract(R,RR)" => op!(|a: u32, field: u64| Field::of(field).signed(a.into()) as u32),
        "RR = extract(RR,#,#)" => op!(|a: u64, width: u32, offset: i32| Field { width, offset }.signed(a)),
        "RR = extract(RR,RR)" => op!(|a: u64, field: u64| Field::of(field).signed(a)),
        "R = insert(R,#,#)" => {
            op!(cx, |a: u32, width: u32, offset: i32| Field { width, offset }.put(cx.old, a.into()) as u32)
        }
        "R = insert(R,RR)" => op!(cx, |a: u32, field: u64| Field::of(field).put(cx.old, a.into()) as u32),
        "RR = insert(RR,#,#)" => {
            op!(cx, |a: u64, width: u32, offset: i32| Field { width, offset }.put(cx.old, a))
        }
        "RR = insert(RR,RR)" => op!(cx, |a: u64, field: u64| Field::of(field).put(cx.old, a)),
        "R = tableidxb(R,#,#):raw" => {
            op!(cx, |a: u32, width: u32, offset: i32| table_index(cx, a, width, offset, 0))
        }
        "R = tableidxh(R,#,#):raw" => {
            op!(cx, |a: u32, width: u32, offset: i32| table_index(cx, a, width, offset, 1))
        }
        "R = tableidxw(R,#,#):raw" => {
            op!(cx, |a: u32, width: u32, offset: i32| table_index(cx, a, width, offset, 2))
        }
        "R = tableidxd(R,#,#):raw" => {
            op!(cx, |a: u32, width: u32, offset: i32| table_index(cx, a, width, offset, 3))
        }
        _ => return permute(key),
    })
}

/// The operations that move whole lanes.
fn permute(key: &str) -> Option<Exec> {
    Some(match key {
        "R = vsplatb(R)" => op!(|a: u32| B.build(|_| a.into()) as u32),
        "RR = vsplatb(R)" => op!(|a: u32| B.build(|_| a.into())),
        "RR = vsplath(R)" => op!(|a: u32| H.build(|_| a.into())),
        "RR = vsxtbh(R)" => op!(|a: u32| H.build(|n| B.get(a, n))),
        "RR = vzxtbh(R)" => op!(|a: u32| H.build(|n| UB.get(a, n))),
        "RR = vsxthw(R)" => op!(|a: u32| W.build(|n| H.get(a, n))),
        "RR = vzxthw(R)" => op!(|a: u32| W.build(|n| UH.get(a, n))),

        "R = vtrunehb(RR)" => op!(|a: u64| alternate(B, a, 0)),
        "R = vtrunohb(RR)" => op!(|a: u64| alternate(B, a, 1)),
        "RR = vtrunehb(RR,RR)" => op!(|a: u64, b: u64| join(alternate(B, a, 0), alternate(B, b, 0))),
        "RR = vtrunohb(RR,RR)" => op!(|a: u64, b: u64| join(alternate(B, a, 1), alternate(B, b, 1))),
        "RR = vtrunewh(RR,RR)" => op!(|a: u64, b: u64| join(alternate(H, a, 0), alternate(H, b, 0))),
        "RR = vtrunowh(RR,RR)" => op!(|a: u64, b: u64| join(alternate(H, a, 1), alternate(H, b, 1))),
        "RR = shuffeb(RR,RR)" => op!(|a: u64, b: u64| shuffle(B, a, b, 0)),
        "RR = shuffob(RR,RR)" => op!(|a: u64, b: u64| shuffle(B, a, b, 1)),
        "RR = shuffeh(RR,RR)" => op!(|a: u64, b: u64| shuffle(H, a, b, 0)),
        "RR = shuffoh(RR,RR)" => op!(|a: u64, b: u64| shuffle(H, a, b, 1)),
        "RR = packhl(R,R)" | "RR = packhl(R,R):deprecated" => {
            op!(|a: u32, b: u32| H.build(|n| H.get(if n % 2 == 1 { a } else { b }, n / 2)))
        }
        "RR = valignb(RR,RR,R)" => op!(|high: u64, low: u64, bytes: u32| {
            ((u128::from(high) << 64 | u128::from(low)) >> (bytes % 8 * 8)) as u64
        }),
        "RR = vspliceb(RR,RR,R)" => {
            op!(|low: u64, high: u64, bytes: u32| high << (bytes % 8 * 8) | low & ones(bytes % 8 * 8))
        }

        "R = vsathb(R)" => op!(cx, |a: u32| narrow(cx, H, B, a.into())),
        "R = vsathub(R)" => op!(cx, |a: u32| narrow(cx, H, UB, a.into())),
        "R = vsathb(RR)" => op!(cx, |a: u64| narrow(cx, H, B, a)),
        "R = vsathub(RR)" => op!(cx, |a: u64| narrow(cx, H, UB, a)),
        "R = vsatwh(RR)" => op!(cx, |a: u64| narrow(cx, W, H, a)),
        "R = vsatwuh(RR)" => op!(cx, |a: u64| narrow(cx, W, UH, a)),
        "RR = vsathb(RR)" => op!(cx, |a: u64| H.map(a, |a| cx.saturate(B, a))),
        "RR = vsathub(RR)" => op!(cx, |a: u64| H.map(a, |a| cx.saturate(UB, a))),
        "RR = vsatwh(RR)" => op!(cx, |a: u64| W.map(a, |a| cx.saturate(H, a))),
        "RR = vsatwuh(RR)" => op!(cx, |a: u64| W.map(a, |a| cx.saturate(UH, a))),
        _ => return None,
    })
}

/// A run of bits.
struct Field {
    width: u32,
    offset: i32,
}

impl Field {
    /// The field that a pair describes: the width in its high word and the offset in its low word.
    fn of(pair: u64) -> Self {
        Self { width: UW.get(pair, 1) as u32 % 64, offset: amount(pair as u32) }
    }

    fn take(&self, value: u64) -> u64 {
        logical(value, -self.offset) & ones(self.width)
    }

    fn signed(&self, value: u64) -> u64 {
        let sign = 1 << self.width >> 1;
        (self.take(value) ^ sign).wrapping_sub(sign)
    }

    /// A negative offset clears the whole destination.
    fn put(&self, into: u64, value: u64) -> u64 {
        let Ok(offset) = u32::try_from(self.offset) else { return 0 };
        let mask = ones(self.width) << offset;
        into & !mask | value << offset & mask
    }
}

#[inline(always)]
fn ones(count: u32) -> u64 {
    1_u64.wrapping_shl(count) - 1
}

fn sign_bits(value: i64) -> u32 {
    value.leading_zeros().max(value.leading_ones())
}

fn permute_bits(value: u64, from: fn(u32) -> u32) -> u64 {
    (0..u64::BITS).map(|to| (value >> from(to) & 1) << to).sum()
}

/// Puts a field of `value` into a table's address, as the index of an element of `1 << scale` bytes.
fn table_index(cx: &StepContext, value: u32, width: u32, offset: i32, scale: i32) -> u32 {
    let index = Field { width, offset: offset + scale }.take(value.into());
    Field { width, offset: scale }.put(cx.old, index) as u32
}

/// The even or the odd lanes.
fn alternate(lanes: Lanes, vector: u64, odd: u32) -> u32 {
    lanes.first(lanes.count() / 2, |n| lanes.get(vector, 2 * n + odd)) as u32
}

/// The even or the odd lanes of both, with those of `high` in the odd places.
fn shuffle(lanes: Lanes, high: u64, low: u64, odd: u32) -> u64 {
    lanes.build(|n| lanes.get(if n % 2 == 1 { high } else { low }, n & !1 | odd))
}

fn narrow(cx: &mut StepContext, from: Lanes, to: Lanes, vector: u64) -> u32 {
    to.first(from.count(), |n| cx.saturate(to, from.get(vector, n))) as u32
}
