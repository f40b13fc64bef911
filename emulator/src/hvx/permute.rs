//! Moves of bytes: copies, splats, alignment, shuffles within lanes, and packing.

use super::catalog::{Catalog, Forms};
use super::register::{BYTES, Lane, Register, join, window};
use super::sources::Sources;

pub(super) fn add(catalog: &mut Catalog) {
    let mut hot = catalog.hot();
    copies(&mut hot);
    alignment(&mut hot);
    rearranging::<i8, u8, i16, u16>(&mut hot);
    rearranging::<i16, u16, i32, u32>(&mut hot);
    catalog.cold().single("Vd.b = vdeale(Vu.b,Vv.b)", |s, i| {
        [s.v(), s.u()][i / 64].get::<u8>(i % 32 * 4 + i / 32 % 2 * 2)
    });
}

fn copies(forms: &mut Forms<true>) {
    // Only the temporary copies keep a qfloat's hidden bits.
    let copy = |register: &Register| Register::from(register.bytes);
    forms.whole("Vd = Vu", move |s| copy(s.u()));
    forms.whole("Vd.tmp = Vu", |s| *s.u());
    forms.whole_pair("Vdd = vcombine(Vu,Vv)", move |s| [copy(s.v()), copy(s.u())]);
    forms.whole_pair("Vdd.tmp = vcombine(Vu,Vv)", |s| [*s.v(), *s.u()]);
    conditional_copies::<true>(forms, "if (Ps)");
    conditional_copies::<false>(forms, "if (!Ps)");
    forms.single("Vd = vsplat(Rt)", |s, _| s.rt());
    forms.single("Vd.h = vsplat(Rt)", |s, _| s.rt() as u16);
    forms.single("Vd.b = vsplat(Rt)", |s, _| s.rt() as u8);
    forms.single("Vx.w = vinsert(Rt)", |s, i| if i == 0 { s.rt() } else { s.x().get(i) });
    forms.custom("Rd = vextract(Vu,Rs)", |core, operands| {
        let word = core.v(operands.u).get(core.r(operands.s) as usize % BYTES / 4);
        core.set_r(operands.d, word);
    });
}

fn conditional_copies<const SENSE: bool>(forms: &mut Forms<true>, condition: &str) {
    forms.custom(&format!("{condition} Vd = Vu"), |core, operands| {
        if (core.p(operands.p) & 1 == 1) == SENSE {
            *core.v_mut(operands.d) = core.v(operands.u).bytes.into();
        }
    });
    forms.custom(&format!("{condition} Vdd = vcombine(Vu,Vv)"), |core, operands| {
        if (core.p(operands.p) & 1 == 1) == SENSE {
            core.set_vv(operands.d, &[core.v(operands.v).bytes.into(), core.v(operands.u).bytes.into()]);
        }
    });
}

fn alignment(forms: &mut Forms<true>) {
    forms.whole("Vd = valign(Vu,Vv,Rt8)", |s| window(&s.v().bytes, &s.u().bytes, s.rt() as usize % BYTES));
    forms.whole("Vd = valign(Vu,Vv,#u3)", |s| {
        window(&s.v().bytes, &s.u().bytes, s.immediate() as usize % BYTES)
    });
    forms.whole("Vd = vlalign(Vu,Vv,Rt8)", |s| {
        window(&s.v().bytes, &s.u().bytes, BYTES - s.rt() as usize % BYTES)
    });
    forms.whole("Vd = vlalign(Vu,Vv,#u3)", |s| {
        window(&s.v().bytes, &s.u().bytes, BYTES - s.immediate() as usize % BYTES)
    });
    forms.whole("Vd = vror(Vu,Rt)", |s| window(&s.u().bytes, &s.u().bytes, s.rt() as usize % BYTES));
}

/// `S` and `U` are the signed and the unsigned narrow lane, and `WideS` and `WideU` those of twice the width.
fn rearranging<S: Lane, U: Lane, WideS: Lane, WideU: Lane>(forms: &mut Forms<true>) {
    let t = S::NAME;
    let u = U::NAME;
    let wide = WideS::NAME;
    let wide_u = WideU::NAME;
    let interleaved = |s: &Sources, k, i| -> WideU {
        join(U::wrap(s.v().part::<WideU, U>(i, k)), U::wrap(s.u().part::<WideU, U>(i, k)))
    };
    forms.single(&format!("Vd.{t} = vshuffe(Vu.{t},Vv.{t})"), move |s, i| interleaved(s, 0, i));
    forms.single(&format!("Vd.{t} = vshuffo(Vu.{t},Vv.{t})"), move |s, i| interleaved(s, 1, i));
    forms.double(&format!("Vdd.{t} = vshuffoe(Vu.{t},Vv.{t})"), interleaved);
    forms.single(&format!("Vd.{t} = vshuff(Vu.{t})"), |s, i| {
        join::<WideU, U>(s.u().get(i), s.u().get(i + WideU::COUNT))
    });
    let even = |lane: i64| U::wrap(lane);
    let odd = |lane: i64| U::wrap(lane >> U::WIDTH);
    let packed = |name: &str| format!("= {name}(Vu.{wide},Vv.{wide})");
    forms.whole(&format!("Vd.{t} = vdeal(Vu.{t})"), move |s| pack::<U, WideU>(s.u(), even, s.u(), odd));
    forms.whole(&format!("Vd.{t} {}", packed("vpacke")), move |s| pack::<U, WideU>(s.v(), even, s.u(), even));
    forms.whole(&format!("Vd.{t} {}", packed("vpacko")), move |s| pack::<U, WideU>(s.v(), odd, s.u(), odd));
    forms.whole(&format!("Vd.{t} {}:sat", packed("vpack")), |s| {
        pack::<S, WideS>(s.v(), S::saturate, s.u(), S::saturate)
    });
    forms.whole(&format!("Vd.{u} {}:sat", packed("vpack")), |s| {
        pack::<U, WideS>(s.v(), U::saturate, s.u(), U::saturate)
    });
    forms.double(&format!("Vdd.{wide} = vsxt(Vu.{t})"), |s, half, i| {
        WideS::wrap(s.u().part::<WideS, S>(i, half))
    });
    forms.double(&format!("Vdd.{wide_u} = vzxt(Vu.{u})"), |s, half, i| {
        WideU::wrap(s.u().part::<WideU, U>(i, half))
    });
    let index = |half: usize, i: usize| half * WideU::COUNT + i;
    forms.double(&format!("Vdd.{wide} = vunpack(Vu.{t})"), move |s, half, i| {
        WideS::wrap(s.u().at::<S>(index(half, i)))
    });
    forms.double(&format!("Vdd.{wide_u} = vunpack(Vu.{u})"), move |s, half, i| {
        WideU::wrap(s.u().at::<U>(index(half, i)))
    });
    forms.double(&format!("Vxx.{wide} |= vunpacko(Vu.{t})"), move |s, half, i| {
        WideU::wrap(s.xx(half).at::<WideU>(i) | s.u().at::<U>(index(half, i)) << U::WIDTH)
    });
}

/// Narrows the lanes of `low` into the result's low half, and those of `high` into its high half.
#[inline(always)]
fn pack<D: Lane, A: Lane>(
    low: &Register,
    narrow_low: impl Fn(i64) -> D,
    high: &Register,
    narrow_high: impl Fn(i64) -> D,
) -> Register {
    let mut result = Register::default();
    for i in 0..A::COUNT {
        result.set(i, narrow_low(low.at::<A>(i)));
        result.set(i + A::COUNT, narrow_high(high.at::<A>(i)));
    }
    result
}
