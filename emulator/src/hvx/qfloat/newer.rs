//! The qfloat forms that v79 and v81 add.

use super::arithmetic::{self, Packed, multiply, to_ieee};
use super::format::{Bf, Format, Hf, Qf16, Qf32, Sf, Unpacked, top_bit};
use super::shapes::form;
use super::{COLD, HOT, difference, narrowing};
use crate::hvx::catalog::{Catalog, Forms};
use crate::hvx::fp8;
use crate::hvx::register::{Register, mask};
use crate::hvx::sources::Sources;

pub(super) fn add(catalog: &mut Catalog) {
    difference::<Qf32, Sf, Qf32, COLD, true>(catalog);
    difference::<Qf16, Hf, Qf16, COLD, true>(catalog);
    scalar_product::<Qf32, Sf, Sf>(catalog);
    scalar_product::<Qf16, Hf, Hf>(catalog);
    scalar_product::<Qf16, Qf16, Hf>(catalog);
    narrowing::<Bf, COLD, true>(catalog);
    unary::<Qf32, Sf, HOT>(catalog);
    unary::<Qf32, Qf32, COLD>(catalog);
    unary::<Qf16, Hf, COLD>(catalog);
    unary::<Qf16, Qf16, COLD>(catalog);
    eight_bits(catalog.cold());
    hidden_bits(catalog.cold());
}

fn scalar_product<D: Format, A: Format, B: Format>(catalog: &mut Catalog) {
    let syntax = format!("Vd.{} = vmpy(Vu.{},Rt.{})", D::NAME, A::NAME, B::NAME);
    form::<D, COLD, true>(catalog, &syntax, |s, i, k| {
        let scalar = Unpacked::of_ieee::<B, true>((s.rt() << (32 - B::WIDTH * (k as u32 + 1))).cast_signed());
        multiply::<D, A, true>(Unpacked::read::<A, true>(s.u(), i, k), scalar)
    });
}

/// Adding minus zero, with the least exponent, normalises a number and changes nothing else.
#[inline(always)]
fn normalise<D: Format>(number: Unpacked) -> Packed {
    arithmetic::add::<D, true>(
        number,
        Unpacked { exponent: D::least_exponent(true), negated: -1, ..Unpacked::ZERO },
    )
}

fn unary<D: Format, A: Format, const IS_HOT: bool>(catalog: &mut Catalog) {
    let d = D::NAME;
    let a = A::NAME;
    form::<D, IS_HOT, true>(
        catalog,
        &format!("Vd.{d} = Vu.{a}"),
        #[inline(always)]
        |s, i, k| normalise::<D>(Unpacked::read::<A, true>(s.u(), i, k)),
    );
    form::<D, COLD, true>(catalog, &format!("Vd.{d} = vneg(Vu.{a})"), |s, i, k| {
        normalise::<D>(Unpacked::read::<A, true>(s.u(), i, k).negate_if(-1))
    });
    form::<D, COLD, true>(catalog, &format!("Vd.{d} = vabs(Vu.{a})"), |s, i, k| {
        let number = Unpacked::read::<A, true>(s.u(), i, k);
        normalise::<D>(number.negate_if(number.sign()))
    });
    form::<D, COLD, false>(catalog, &format!("Vd.w = vilog2(Vu.{a})"), |s, i, k| Packed {
        bits: logarithm::<A>(Unpacked::read::<A, true>(s.u(), i, k)),
        hidden: 0,
    });
}

/// The exponent that the number would have if normalised, as an integer as wide as its lane.
fn logarithm<A: Format>(number: Unpacked) -> u32 {
    let lane = u32::MAX >> (32 - A::WIDTH);
    let greatest = lane >> 1;
    if number.is_nan {
        greatest
    } else if number.is_infinite {
        greatest - 1
    } else if number.significand == 0 {
        greatest + 1
    } else {
        let top = top_bit(number.significand.abs() as f32);
        (number.exponent + top - A::FRACTION.cast_signed()).cast_unsigned() & lane
    }
}

fn eight_bits(mut forms: Forms<false>) {
    forms.single("Vd.f8 = Vu.qf16", |s, i| {
        let half = to_ieee::<Hf, Qf16, true>(Unpacked::read::<Qf16, true>(s.u(), i / 2, i % 2));
        u16::from(fp8::from_half(half as u16, false))
    });
    forms.whole_pair("Vdd.qf16 = Vu.f8", |s| {
        let mut pair = [Register { hidden: [0; _], ..Register::default() }; 2];
        for (byte, &code) in s.u().bytes.iter().enumerate() {
            let number = Unpacked::of_ieee::<Hf, true>(i32::from(fp8::to_half(code).cast_signed()) << 16);
            // The one NaN of `f8` has the sign bit.
            let lane = normalise::<Qf16>(number.negate_if(-i32::from(number.is_nan)));
            pair[byte % 2].set(byte / 2, lane.bits as u16);
            pair[byte % 2].hidden[byte / 4] |= (lane.hidden << (byte & 2)) as u8;
        }
        pair
    });
}

/// The forms with which a compiler saves and restores hidden bits. Each byte of a word stands for one bit.
fn hidden_bits(mut forms: Forms<false>) {
    let get =
        |s: &Sources, i: usize| mask::<u8>(s.u().hidden[i / 4] >> (i % 4) & 1 == 1) & s.t::<u8>(i) as u8;
    forms.single("Vd = vgetqfext(Vu.x,Rt)", get);
    forms.single("Vx |= vgetqfext(Vu.x,Rt)", move |s, i| s.x().get::<u8>(i) | get(s, i));
    forms.whole("Vd.x = vsetqfext(Vu,Rt)", |s| {
        let bit = |i: usize, k: usize| u8::from(s.u().at::<u8>(4 * i + k) & s.t::<u8>(k) != 0) << k;
        Register { hidden: std::array::from_fn(|i| (0..4).map(|k| bit(i, k)).sum()), ..Register::default() }
    });
    forms.whole("Vd = vmerge(Vu.x,Vv.w)", |s| Register { bytes: s.v().bytes, hidden: s.u().hidden });
}
