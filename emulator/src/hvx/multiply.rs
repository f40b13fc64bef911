//! Integer multiplies, and the sums that run on the multipliers.
//!
//! In the type parameters `D` is the result's lane, `A` the part of `Vu` and `B` the part of `Vv` or `Rt`.

use super::catalog::{Catalog, Forms};
use super::register::Lane;
use super::sources::Sources;

pub(super) fn add(catalog: &mut Catalog) {
    let mut hot = catalog.hot();
    byte_dot::<i32, i8, i8, VECTOR>(&mut hot);
    byte_dot::<i32, u8, i8, VECTOR>(&mut hot);
    byte_dot::<u32, u8, u8, VECTOR>(&mut hot);
    byte_dot::<i32, u8, i8, SCALAR>(&mut hot);
    byte_dot::<u32, u8, u8, SCALAR>(&mut hot);
    let mut cold = catalog.cold();
    widening::<i16, i8, i8, VECTOR>(&mut cold);
    widening::<i16, u8, i8, VECTOR>(&mut cold);
    widening::<u16, u8, u8, VECTOR>(&mut cold);
    widening::<i32, i16, i16, VECTOR>(&mut cold);
    widening::<i32, i16, u16, VECTOR>(&mut cold);
    widening::<u32, u16, u16, VECTOR>(&mut cold);
    widening::<i16, u8, i8, SCALAR>(&mut cold);
    widening::<u16, u8, u8, SCALAR>(&mut cold);
    widening::<i32, i16, i16, SCALAR>(&mut cold);
    widening::<u32, u16, u16, SCALAR>(&mut cold);
    widening_add::<i16, u8>(&mut cold);
    widening_add::<i32, i16>(&mut cold);
    widening_add::<i32, u16>(&mut cold);
    multiply_add::<i16, u8, i8>(&mut cold);
    multiply_add::<i16, u8, u8>(&mut cold);
    multiply_add::<i32, i16, i8>(&mut cold);
    multiply_add::<i32, u16, i8>(&mut cold);
    pair_multiply_add::<i8>(&mut cold);
    pair_multiply_add::<u8>(&mut cold);
    by_scalar_parts::<i16, i8>(&mut cold);
    by_scalar_parts::<i32, i8>(&mut cold);
    by_scalar_parts::<i32, u8>(&mut cold);
    by_scalar_parts::<i32, i16>(&mut cold);
    saturating_dot::<i16, VECTOR>(&mut cold);
    saturating_dot::<i16, SCALAR>(&mut cold);
    saturating_dot::<u16, SCALAR>(&mut cold);
    halfwords(&mut cold);
    words_by_halfwords(&mut cold);
    piecewise(&mut catalog.hot());
}

/// The second operand is `Vv`.
const VECTOR: bool = false;
/// The second operand is `Rt`.
const SCALAR: bool = true;

fn call<A: Lane, B: Lane>(name: &str, is_scalar: bool) -> String {
    format!("{name}(Vu.{},{}.{})", A::NAME, if is_scalar { "Rt" } else { "Vv" }, B::NAME)
}

/// The product of part `k` of the two operands' lane `i`.
#[inline(always)]
fn product<D: Lane, A: Lane, B: Lane, const IS_SCALAR: bool>(s: &Sources, i: usize, k: usize) -> i64 {
    s.u().part::<D, A>(i, k)
        * if IS_SCALAR { s.t::<B>(i * D::WIDTH / B::WIDTH + k) } else { s.v().part::<D, B>(i, k) }
}

/// The even parts go to the low vector, and the odd ones to the high.
fn widening<D: Lane, A: Lane, B: Lane, const IS_SCALAR: bool>(forms: &mut Forms<false>) {
    forms.double_sum::<D>(&call::<A, B>("vmpy", IS_SCALAR), |s, half, i| {
        product::<D, A, B, IS_SCALAR>(s, i, half)
    });
}

fn widening_add<D: Lane, A: Lane>(forms: &mut Forms<false>) {
    forms.double_sum::<D>(&call::<A, A>("vadd", VECTOR), |s, half, i| {
        s.u().part::<D, A>(i, half) + s.v().part::<D, A>(i, half)
    });
    forms.double(&format!("Vdd.{} = {}", D::NAME, call::<A, A>("vsub", VECTOR)), |s, half, i| {
        D::wrap(s.u().part::<D, A>(i, half) - s.v().part::<D, A>(i, half))
    });
}

/// The dot product of the four bytes in each word.
fn byte_dot<D: Lane, A: Lane, B: Lane, const IS_SCALAR: bool>(forms: &mut Forms<true>) {
    forms.sum::<D>(&call::<A, B>("vrmpy", IS_SCALAR), |s, i| {
        let term = |k| product::<D, A, B, IS_SCALAR>(s, i, k);
        term(0) + term(1) + term(2) + term(3)
    });
}

/// The dot product of the two halfwords in each word.
fn saturating_dot<B: Lane, const IS_SCALAR: bool>(forms: &mut Forms<false>) {
    let call = call::<i16, B>("vdmpy", IS_SCALAR);
    let dot = |s: &Sources, i| {
        product::<i32, i16, B, IS_SCALAR>(s, i, 0) + product::<i32, i16, B, IS_SCALAR>(s, i, 1)
    };
    forms.single(&format!("Vd.w = {call}:sat"), move |s, i| i32::saturate(dot(s, i)));
    forms.single(&format!("Vx.w += {call}:sat"), move |s, i| i32::saturate(s.x().at::<i32>(i) + dot(s, i)));
}

/// Weighs the two vectors of a pair by two bytes of the scalar.
fn multiply_add<D: Lane, A: Lane, B: Lane>(forms: &mut Forms<false>) {
    forms.double_sum::<D>(&format!("vmpa(Vuu.{},Rt.{})", A::NAME, B::NAME), |s, half, i| {
        let term = |k: usize| s.uu(k).part::<D, A>(i, half) * s.t::<B>(2 * half + k);
        term(0) + term(1)
    });
}

fn pair_multiply_add<B: Lane>(forms: &mut Forms<false>) {
    forms.double(&format!("Vdd.h = vmpa(Vuu.ub,Vvv.{})", B::NAME), |s, half, i| {
        let term = |k: usize| s.uu(k).part::<u16, u8>(i, half) * s.vv(k).part::<u16, B>(i, half);
        i16::wrap(term(0) + term(1))
    });
}

/// Whole lanes by the scalar's parts in turn.
fn by_scalar_parts<D: Lane, B: Lane>(forms: &mut Forms<false>) {
    forms.sum::<D>(&call::<D, B>("vmpyi", SCALAR), |s, i| s.u().at::<D>(i) * s.t::<B>(i));
}

fn halfwords(forms: &mut Forms<false>) {
    let fraction = |u: i64, v: i64, rounding: i64| i16::saturate((2 * u * v + rounding) >> 16);
    forms
        .single("Vd.h = vmpy(Vu.h,Rt.h):<<1:sat", move |s, i| fraction(s.u().at::<i16>(i), s.t::<i16>(i), 0));
    forms.single("Vd.h = vmpy(Vu.h,Rt.h):<<1:rnd:sat", move |s, i| {
        fraction(s.u().at::<i16>(i), s.t::<i16>(i), 0x8000)
    });
    forms.single("Vd.h = vmpy(Vu.h,Vv.h):<<1:rnd:sat", move |s, i| {
        fraction(s.u().at::<i16>(i), s.v().at::<i16>(i), 0x8000)
    });
    forms.single("Vd.uh = vmpy(Vu.uh,Vv.uh):>>16", |s, i| {
        u16::wrap((s.u().at::<u16>(i) * s.v().at::<u16>(i)) >> 16)
    });
    forms.sum::<i16>("vmpyi(Vu.h,Vv.h)", |s, i| s.u().at::<i16>(i) * s.v().at::<i16>(i));
    forms.sum::<u32>("vmpye(Vu.uh,Rt.uh)", |s, i| product::<u32, u16, u16, SCALAR>(s, i, 0));
    forms.single("Vd.w = vmpyieo(Vu.h,Vv.h)", |s, i| {
        i32::wrap((s.u().part::<i32, i16>(i, 0) * s.v().part::<i32, i16>(i, 1)) << 16)
    });
    forms.double("Vxx.w += vmpy(Vu.h,Rt.h):sat", |s, half, i| {
        i32::saturate(s.xx(half).at::<i32>(i) + product::<i32, i16, i16, SCALAR>(s, i, half))
    });
}

fn words_by_halfwords(forms: &mut Forms<false>) {
    let even = |s: &Sources, i| s.u().at::<i32>(i) * s.v().part::<i32, u16>(i, 0);
    let odd = |s: &Sources, i| s.u().at::<i32>(i) * s.v().part::<i32, i16>(i, 1);
    let fraction = |value: i64, rounding: i64| i32::saturate(((value >> 14) + rounding) >> 1);
    forms.sum::<i32>("vmpyie(Vu.w,Vv.uh)", even);
    forms.single("Vx.w += vmpyie(Vu.w,Vv.h)", |s, i| {
        i32::wrap(s.x().at::<i32>(i) + s.u().at::<i32>(i) * s.v().part::<i32, i16>(i, 0))
    });
    forms.single("Vd.w = vmpyio(Vu.w,Vv.h)", move |s, i| i32::wrap(odd(s, i)));
    forms.single("Vd.w = vmpye(Vu.w,Vv.uh)", move |s, i| i32::wrap(even(s, i) >> 16));
    forms.single("Vd.w = vmpyo(Vu.w,Vv.h):<<1:sat", move |s, i| fraction(odd(s, i), 0));
    forms.single("Vd.w = vmpyo(Vu.w,Vv.h):<<1:rnd:sat", move |s, i| fraction(odd(s, i), 1));
    forms.single("Vx.w += vmpyo(Vu.w,Vv.h):<<1:sat:shift", move |s, i| {
        fraction(s.x().at::<i32>(i) + odd(s, i), 0)
    });
    forms.single("Vx.w += vmpyo(Vu.w,Vv.h):<<1:rnd:sat:shift", move |s, i| {
        fraction(s.x().at::<i32>(i) + odd(s, i), 1)
    });
    // These two in turn make a 64-bit product.
    forms.double("Vdd = vmpye(Vu.w,Vv.uh)", move |s, half, i| i32::wrap((even(s, i) << 16) >> (32 * half)));
    forms.double("Vxx += vmpyo(Vu.w,Vv.h)", move |s, half, i| {
        let upper = odd(s, i) + s.xx(1).at::<i32>(i);
        i32::wrap((upper << 16 | s.xx(0).part::<u32, u16>(i, 1)) >> (32 * half))
    });
}

/// The top two bits of each lane pick one of the four halfwords of `Rtt`.
fn piecewise(forms: &mut Forms<true>) {
    const SECOND_BIT_FROM_TOP: i16 = 0x4000;
    let entry = |s: &Sources, i| {
        let lane = s.u().get::<i16>(i);
        let pick =
            |pair: u32| if lane & SECOND_BIT_FROM_TOP == 0 { pair as u16 } else { (pair >> 16) as u16 };
        if lane < 0 { pick((s.rtt() >> 32) as u32) } else { pick(s.rtt() as u32) }
    };
    // The low 15 bits of the product cannot reach the result, and without them the sum fits 32 bits.
    let scaled = |s: &Sources, i| (i32::from(s.x().get::<i16>(i)) * i32::from(s.u().get::<u16>(i))) >> 15;
    let halve = |sum: i32| (sum >> 1).clamp(i16::MIN.into(), i16::MAX.into()) as i16;
    forms.single("Vd.h = vlut4(Vu.uh,Rtt.h)", entry);
    forms.single("Vx.h = vmpa(Vx.h,Vu.h,Rtt.h):sat", move |s, i| {
        let product = i32::from(s.x().get::<i16>(i)) * i32::from(s.u().get::<i16>(i));
        halve((product >> 14) + i32::from(entry(s, i).cast_signed()))
    });
    forms.single("Vx.h = vmpa(Vx.h,Vu.uh,Rtt.uh):sat", move |s, i| {
        halve(scaled(s, i) + i32::from(entry(s, i)))
    });
    forms.single("Vx.h = vmps(Vx.h,Vu.uh,Rtt.uh):sat", move |s, i| {
        halve(scaled(s, i) - i32::from(entry(s, i)))
    });
}
