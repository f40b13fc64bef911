//! Shifts, the narrowing that goes with them, and counts of bits.

use super::catalog::{Catalog, Forms};
use super::register::{BYTES, Lane, Register, join};
use super::sources::Sources;

pub(super) fn add(catalog: &mut Catalog) {
    shifts::<i16, u16>(catalog);
    shifts::<i32, u32>(catalog);
    let mut hot = catalog.hot();
    // As halfwords, since few hosts can shift bytes.
    hot.single("Vd.ub = vlsr(Vu.ub,Rt)", |s, i| {
        s.u().get::<u16>(i) >> (s.rt() & 7) & ((0xff >> (s.rt() & 7)) * 0x0101)
    });
    let mut cold = catalog.cold();
    narrowing::<i8, i16>(&mut cold);
    narrowing::<u8, i16>(&mut cold);
    narrowing::<u8, u16>(&mut cold);
    narrowing::<i16, i32>(&mut cold);
    narrowing::<u16, i32>(&mut cold);
    narrowing::<u16, u32>(&mut cold);
    narrowing_by_vector::<u8, u16>(&mut cold);
    narrowing_by_vector::<u16, i32>(&mut cold);
    saturation::<u8, i16>(&mut cold);
    saturation::<i16, i32>(&mut cold);
    saturation::<u16, u32>(&mut cold);
    prefix_sum::<i8>(&mut cold);
    prefix_sum::<i16>(&mut cold);
    prefix_sum::<i32>(&mut cold);
    cold.single("Vd.h = vasr(Vu.w,Vv.w,Rt8)", |s, i| {
        narrow::<i16, i32>(s, i, |lane| i16::wrap(lane >> (s.rt() & 15)))
    });
    cold.single("Vd.uw = vrotr(Vu.uw,Vv.uw)", |s, i| s.u().get::<u32>(i).rotate_right(s.v().get(i)));
    cold.single("Vd.h = vpopcount(Vu.h)", |s, i| s.u().get::<u16>(i).count_ones() as u16);
    cold.double("Vxx.w = vasrinto(Vu.w,Vv.w)", |s, half, i| u32::wrap(overlay(s, i) >> (32 * half)));
}

/// `S` and `U` are the signed and the unsigned lane of one width.
fn shifts<S: Lane, U: Lane>(catalog: &mut Catalog) {
    let t = S::NAME;
    let u = U::NAME;
    let amount = |s: &Sources| s.rt() as usize % S::WIDTH;
    let mut hot = catalog.hot();
    hot.sum::<S>(&format!("vasl(Vu.{t},Rt)"), move |s, i| s.u().at::<S>(i) << amount(s));
    hot.sum::<S>(&format!("vasr(Vu.{t},Rt)"), move |s, i| s.u().at::<S>(i) >> amount(s));
    hot.single(&format!("Vd.{u} = vlsr(Vu.{u},Rt)"), move |s, i| U::wrap(s.u().at::<U>(i) >> amount(s)));
    let by_vector = |name: &str| format!("Vd.{t} = {name}(Vu.{t},Vv.{t})");
    hot.single(&by_vector("vasl"), |s, i| S::wrap(shift_lane(s.u().at::<S>(i), -signed_amount::<S>(s, i))));
    hot.single(&by_vector("vasr"), |s, i| S::wrap(shift_lane(s.u().at::<S>(i), signed_amount::<S>(s, i))));
    catalog.cold().single(&by_vector("vlsr"), |s, i| {
        U::wrap(shift_right(s.u().at::<U>(i), signed_amount::<S>(s, i).into()))
    });
    let zeros = |lane: i64| i64::from((lane as u32).leading_zeros()) - (32 - S::WIDTH as i64);
    let sign_bits = move |s: &Sources, i| zeros(s.u().at::<S>(i) ^ s.u().at::<S>(i) >> 63);
    catalog.hot().single(&format!("Vd.{u} = vcl0(Vu.{u})"), move |s, i| U::wrap(zeros(s.u().at::<U>(i))));
    let mut cold = catalog.cold();
    cold.single(&format!("Vd.{t} = vnormamt(Vu.{t})"), move |s, i| S::wrap(sign_bits(s, i) - 1));
    cold.single(&format!("Vd.{t} = vadd(vclb(Vu.{t}),Vv.{t})"), move |s, i| {
        S::wrap(sign_bits(s, i) + s.v().at::<S>(i))
    });
}

/// The low bits of `Vv`'s lane, as an amount from minus the lane's width to just under it.
#[inline(always)]
fn signed_amount<S: Lane>(s: &Sources, i: usize) -> i32 {
    let unused = 31 - S::WIDTH.ilog2();
    (s.v().at::<S>(i) as i32) << unused >> unused
}

/// [`shift_right`] for a signed lane, in the 32 bits that vectorise well.
#[inline(always)]
fn shift_lane(value: i64, amount: i32) -> i64 {
    let value = value as i32;
    if amount < 0 { value.unbounded_shl(amount.unsigned_abs()) } else { value >> amount.min(31) }.into()
}

/// A negative amount shifts left.
#[inline(always)]
fn shift_right(value: i64, amount: i64) -> i64 {
    if amount < 0 { value << -amount } else { value >> amount }
}

#[inline(always)]
fn round_right(value: i64, amount: usize) -> i64 {
    (value + (1 << amount >> 1)) >> amount
}

/// `Vv` makes the even lanes of the result, and `Vu` the odd ones.
#[inline(always)]
fn narrow<D: Lane, A: Lane>(s: &Sources, i: usize, reduce: impl Fn(i64) -> D) -> A {
    join(reduce(s.v().at::<A>(i)), reduce(s.u().at::<A>(i)))
}

fn narrowing<D: Lane, A: Lane>(forms: &mut Forms<false>) {
    let d = D::NAME;
    let a = A::NAME;
    forms.single(&format!("Vd.{d} = vasr(Vu.{a},Vv.{a},Rt8):sat"), |s, i| {
        narrow::<D, A>(s, i, |lane| D::saturate(lane >> (s.rt() as usize % D::WIDTH)))
    });
    forms.single(&format!("Vd.{d} = vasr(Vu.{a},Vv.{a},Rt8):rnd:sat"), |s, i| {
        narrow::<D, A>(s, i, |lane| D::saturate(round_right(lane, s.rt() as usize % D::WIDTH)))
    });
    forms.single(&format!("Vd.{d} = vround(Vu.{a},Vv.{a}):sat"), |s, i| {
        narrow::<D, A>(s, i, |lane| D::saturate(round_right(lane, D::WIDTH)))
    });
}

fn narrowing_by_vector<D: Lane, A: Lane>(forms: &mut Forms<false>) {
    let call = format!("Vd.{d} = vasr(Vuu.{},Vv.{d})", A::NAME, d = D::NAME);
    let lane = |s: &Sources, i: usize| s.uu(i % 2).at::<A>(i / 2);
    let amount = |s: &Sources, i| s.v().at::<D>(i) as usize % D::WIDTH;
    forms.single(&format!("{call}:sat"), move |s, i| D::saturate(lane(s, i) >> amount(s, i)));
    forms.single(&format!("{call}:rnd:sat"), move |s, i| D::saturate(round_right(lane(s, i), amount(s, i))));
}

fn saturation<D: Lane, A: Lane>(forms: &mut Forms<false>) {
    forms.single(&format!("Vd.{} = vsat(Vu.{a},Vv.{a})", D::NAME, a = A::NAME), |s, i| {
        narrow::<D, A>(s, i, D::saturate)
    });
}

/// Each lane counts the predicate's bits up to its own last byte.
fn prefix_sum<D: Lane>(forms: &mut Forms<false>) {
    forms.whole(&format!("Vd.{} = prefixsum(Qv4)", D::NAME), |s| {
        let mut result = Register::default();
        let mut count = 0;
        for byte in 0..BYTES {
            count += s.qv().at::<u8>(byte) & 1;
            result.set(byte / size_of::<D>(), D::wrap(count));
        }
        result
    });
}

/// Shifts `Vu`'s lane, as the high word of 64 bits, over the old low word.
fn overlay(s: &Sources, i: usize) -> i64 {
    // The amount is signed, and in the lane's low 7 bits.
    const UNUSED_BITS: u32 = i64::BITS - 7;
    let amount = s.v().at::<i32>(i) << UNUSED_BITS >> UNUSED_BITS;
    if amount == -64 {
        return 0;
    }
    let old = s.x().at::<i32>(i) << 32 | s.x().at::<u32>(i);
    shift_right(s.u().at::<i32>(i) << 32, amount) | old & shift_right(u32::MAX.into(), amount)
}
