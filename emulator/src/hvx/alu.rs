//! Integer arithmetic, logic, comparisons and selection, lane by lane.

use super::catalog::{Catalog, Forms};
use super::register::{Lane, Register, WORDS, blend, mask};
use super::sources::Sources;
use crate::processor::Core;
use crate::translate::Operands;

pub(super) fn add(catalog: &mut Catalog) {
    signed::<i8>(catalog);
    signed::<i16>(catalog);
    signed::<i32>(catalog);
    common::<u8>(catalog);
    common::<u16>(catalog);
    common::<u32>(catalog);
    logic(catalog.hot());
    predicates(catalog.hot());
    let mut forms = catalog.cold();
    forms.single("Vd.ub = vadd(Vu.ub,Vv.b):sat", |s, i| u8::saturate(s.u().at::<u8>(i) + s.v().at::<i8>(i)));
    forms.single("Vd.ub = vsub(Vu.ub,Vv.b):sat", |s, i| u8::saturate(s.u().at::<u8>(i) - s.v().at::<i8>(i)));
    forms.single("Vd.b = vnavg(Vu.ub,Vv.ub)", |s, i| i8::wrap(difference::<u8>(s, i) >> 1));
    forms.single("Vd.ub = vabsdiff(Vu.ub,Vv.ub)", |s, i| u8::wrap(difference::<u8>(s, i).abs()));
    forms.single("Vd.uh = vabsdiff(Vu.h,Vv.h)", |s, i| u16::wrap(difference::<i16>(s, i).abs()));
    forms.single("Vd.uh = vabsdiff(Vu.uh,Vv.uh)", |s, i| u16::wrap(difference::<u16>(s, i).abs()));
    forms.single("Vd.uw = vabsdiff(Vu.w,Vv.w)", |s, i| u32::wrap(difference::<i32>(s, i).abs()));
    forms.single("Vd.w = vsatdw(Vu.w,Vv.w)", |s, i| {
        i32::saturate(s.u().at::<i32>(i) << 32 | s.v().at::<u32>(i))
    });
    carries(forms);
}

#[inline(always)]
fn total<T: Lane>(s: &Sources, i: usize) -> i64 {
    s.u().at::<T>(i) + s.v().at::<T>(i)
}

#[inline(always)]
fn difference<T: Lane>(s: &Sources, i: usize) -> i64 {
    s.u().at::<T>(i) - s.v().at::<T>(i)
}

/// The forms that signed and unsigned lanes both have.
fn common<T: Lane>(catalog: &mut Catalog) {
    let t = T::NAME;
    let single = |name: &str, options: &str| format!("Vd.{t} = {name}(Vu.{t},Vv.{t}){options}");
    let double = |name: &str| format!("Vdd.{t} = {name}(Vuu.{t},Vvv.{t}):sat");
    let mut hot = catalog.hot();
    hot.single(&single("vmax", ""), |s, i| s.u().get::<T>(i).max(s.v().get(i)));
    hot.single(&single("vmin", ""), |s, i| s.u().get::<T>(i).min(s.v().get(i)));
    hot.comparison::<T>(&format!("vcmp.gt(Vu.{t},Vv.{t})"), |u, v| u > v);
    hot.single(&single("vadd", ":sat"), |s, i| T::saturate(total::<T>(s, i)));
    let mut cold = catalog.cold();
    cold.single(&single("vsub", ":sat"), |s, i| T::saturate(difference::<T>(s, i)));
    cold.single(&single("vavg", ""), |s, i| T::wrap(total::<T>(s, i) >> 1));
    cold.single(&single("vavg", ":rnd"), |s, i| T::wrap((total::<T>(s, i) + 1) >> 1));
    cold.double(&double("vadd"), |s, half, i| T::saturate(s.uu(half).at::<T>(i) + s.vv(half).at::<T>(i)));
    cold.double(&double("vsub"), |s, half, i| T::saturate(s.uu(half).at::<T>(i) - s.vv(half).at::<T>(i)));
}

fn signed<T: Lane>(catalog: &mut Catalog) {
    common::<T>(catalog);
    let t = T::NAME;
    let single = |name: &str| format!("Vd.{t} = {name}(Vu.{t},Vv.{t})");
    let double = |name: &str| format!("Vdd.{t} = {name}(Vuu.{t},Vvv.{t})");
    let mut hot = catalog.hot();
    hot.single(&single("vadd"), |s, i| T::wrap(total::<T>(s, i)));
    hot.single(&single("vsub"), |s, i| T::wrap(difference::<T>(s, i)));
    hot.comparison::<T>(&format!("vcmp.eq(Vu.{t},Vv.{t})"), |u, v| u == v);
    let mut cold = catalog.cold();
    cold.double(&double("vadd"), |s, half, i| T::wrap(s.uu(half).at::<T>(i) + s.vv(half).at::<T>(i)));
    cold.double(&double("vsub"), |s, half, i| T::wrap(s.uu(half).at::<T>(i) - s.vv(half).at::<T>(i)));
    cold.single(&single("vnavg"), |s, i| T::wrap(difference::<T>(s, i) >> 1));
    cold.single(&format!("Vd.{t} = vabs(Vu.{t})"), |s, i| T::wrap(s.u().at::<T>(i).abs()));
    cold.single(&format!("Vd.{t} = vabs(Vu.{t}):sat"), |s, i| T::saturate(s.u().at::<T>(i).abs()));
    cold.single(&format!("if (Qv4) Vx.{t} += Vu.{t}"), accumulate_where::<T, 1, true>);
    cold.single(&format!("if (Qv4) Vx.{t} -= Vu.{t}"), accumulate_where::<T, -1, true>);
    cold.single(&format!("if (!Qv4) Vx.{t} += Vu.{t}"), accumulate_where::<T, 1, false>);
    cold.single(&format!("if (!Qv4) Vx.{t} -= Vu.{t}"), accumulate_where::<T, -1, false>);
}

/// The predicate picks bytes of the result, not whole lanes.
#[inline(always)]
fn accumulate_where<T: Lane, const SIGN: i64, const SENSE: bool>(s: &Sources, i: usize) -> T {
    let old = s.x().at::<T>(i);
    let picked = if SENSE { s.condition().at::<T>(i) } else { !s.condition().at::<T>(i) };
    T::wrap(blend(picked, old + SIGN * s.u().at::<T>(i), old))
}

fn logic(mut forms: Forms<true>) {
    forms.single("Vd = vand(Vu,Vv)", |s, i| s.u().get::<u32>(i) & s.v().get::<u32>(i));
    forms.single("Vd = vor(Vu,Vv)", |s, i| s.u().get::<u32>(i) | s.v().get::<u32>(i));
    forms.single("Vd = vxor(Vu,Vv)", |s, i| s.u().get::<u32>(i) ^ s.v().get::<u32>(i));
    forms.single("Vd = vnot(Vu)", |s, i| !s.u().get::<u32>(i));
    forms.single("Vd = vand(Qv4,Vu)", |s, i| s.qv().get::<u32>(i) & s.u().get::<u32>(i));
    forms.single("Vd = vand(!Qv4,Vu)", |s, i| !s.qv().get::<u32>(i) & s.u().get::<u32>(i));
    forms.single("Vd = vand(Qu4,Rt)", |s, i| s.qu().get::<u32>(i) & s.rt());
    forms.single("Vd = vand(!Qu4,Rt)", |s, i| !s.qu().get::<u32>(i) & s.rt());
    forms.single("Vx |= vand(Qu4,Rt)", |s, i| s.x().get::<u32>(i) | s.qu().get::<u32>(i) & s.rt());
    forms.single("Vx |= vand(!Qu4,Rt)", |s, i| s.x().get::<u32>(i) | !s.qu().get::<u32>(i) & s.rt());
    let select = |s: &Sources, i, yes: &Register, no: &Register| {
        u32::wrap(blend(s.qt().at::<u32>(i), yes.at::<u32>(i), no.at::<u32>(i)))
    };
    forms.single("Vd = vmux(Qt4,Vu,Vv)", move |s, i| select(s, i, s.u(), s.v()));
    forms.double("Vdd = vswap(Qt4,Vu,Vv)", move |s, half, i| {
        select(s, i, [s.u(), s.v()][half], [s.v(), s.u()][half])
    });
}

fn predicates(mut forms: Forms<true>) {
    forms.predicate("Qd4 = and(Qs4,Qt4)", |s, i| s.qs().get::<u32>(i) & s.qt().get::<u32>(i));
    forms.predicate("Qd4 = and(Qs4,!Qt4)", |s, i| s.qs().get::<u32>(i) & !s.qt().get::<u32>(i));
    forms.predicate("Qd4 = or(Qs4,Qt4)", |s, i| s.qs().get::<u32>(i) | s.qt().get::<u32>(i));
    forms.predicate("Qd4 = or(Qs4,!Qt4)", |s, i| s.qs().get::<u32>(i) | !s.qt().get::<u32>(i));
    forms.predicate("Qd4 = xor(Qs4,Qt4)", |s, i| s.qs().get::<u32>(i) ^ s.qt().get::<u32>(i));
    forms.predicate("Qd4 = not(Qs4)", |s, i| !s.qs().get::<u32>(i));
    forms.predicate("Qd4.b = vshuffe(Qs4.h,Qt4.h)", |s, i| {
        s.qs().get::<u16>(i) << 8 | s.qt().get::<u16>(i) & 0xff
    });
    forms.predicate("Qd4.h = vshuffe(Qs4.w,Qt4.w)", |s, i| {
        s.qs().get::<u32>(i) << 16 | s.qt().get::<u32>(i) & 0xffff
    });
    // The sum carries into a byte's top bit if any of its other bits is set.
    let overlap = |s: &Sources, i| {
        let common = s.u().get::<u32>(i) & s.rt();
        let tops = (((common & 0x7f7f_7f7f) + 0x7f7f_7f7f) | common) & 0x8080_8080;
        tops | (tops - (tops >> 7))
    };
    forms.predicate("Qd4 = vand(Vu,Rt)", overlap);
    forms.predicate("Qx4 |= vand(Vu,Rt)", move |s, i| s.qx().get::<u32>(i) | overlap(s, i));
    forms.predicate("Qd4 = vsetq(Rt)", |s, i| first_bytes(s.rt() & 0x7f, i));
    forms.predicate("Qd4 = vsetq2(Rt)", |s, i| first_bytes((s.rt().wrapping_sub(1) & 0x7f) + 1, i));
}

/// Word `i` of the predicate whose first `count` bytes are set.
#[inline(always)]
fn first_bytes(count: u32, i: usize) -> u32 {
    !u32::MAX.unbounded_shl(8 * count.saturating_sub(4 * i as u32))
}

fn carries(mut forms: Forms<false>) {
    forms.single("Vd.w = vadd(Vu.w,Vv.w,Qs4):carry:sat", |s, i| {
        i32::saturate(total::<i32>(s, i) + (s.qs().at::<u32>(i) & 1))
    });
    forms.custom("Vd.w = vadd(Vu.w,Vv.w,Qx4):carry", |core, operands| {
        add_with_carry(core, operands, 0, &{ *core.q(operands.x) }, operands.x);
    });
    forms.custom("Vd.w = vsub(Vu.w,Vv.w,Qx4):carry", |core, operands| {
        add_with_carry(core, operands, !0, &{ *core.q(operands.x) }, operands.x);
    });
    forms.custom("Vd.w,Qe4 = vadd(Vu.w,Vv.w):carry", |core, operands| {
        add_with_carry(core, operands, 0, &Register::default(), operands.e);
    });
    forms.custom("Vd.w,Qe4 = vsub(Vu.w,Vv.w):carry", |core, operands| {
        add_with_carry(core, operands, !0, &Register::of(|_| u32::MAX), operands.e);
    });
}

/// Adds `Vu`, `Vv ^ inversion` and the low bit of each lane of `carry_in`.
fn add_with_carry(core: &mut Core, operands: &Operands, inversion: u32, carry_in: &Register, carry_out: u8) {
    let s = Sources { core, operands };
    let sums: [i64; WORDS] = std::array::from_fn(|i| {
        s.u().at::<u32>(i) + i64::from(s.v().get::<u32>(i) ^ inversion) + (carry_in.at::<u32>(i) & 1)
    });
    *core.v_mut(operands.d) = Register::of(|i| u32::wrap(sums[i]));
    *core.q_mut(carry_out) = Register::of(|i| mask::<u32>(sums[i] >> 32 != 0));
}
