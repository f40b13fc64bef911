//! qfloat, the vector unit's own floats. `docs/qfloat.md` gives the layout and the rules.
//!
//! `EXTENDED` is false for v73 and v75. From v79 a register has hidden bits, with which results round as IEEE's
//! do and may be infinite or NaN. In the type parameters `D` is the result's format, `A` is `Vu`'s and `B` is
//! `Vv`'s. Closures as long as these take their caller's CPU features only if they are made to inline.

mod arithmetic;
mod format;
mod newer;
mod shapes;

use arithmetic::{Packed, multiply, to_ieee};
pub(super) use format::{Bf, Format, Hf, Sf};
use format::{Qf16, Qf32, Unpacked};
use shapes::{Pair, ResultShape, form};

use super::catalog::Catalog;

const HOT: bool = true;
const COLD: bool = false;

pub(super) fn add<const EXTENDED: bool>(catalog: &mut Catalog) {
    sums::<Qf32, Qf32, Qf32, EXTENDED>(catalog);
    sums::<Qf32, Qf32, Sf, EXTENDED>(catalog);
    sums::<Qf32, Sf, Sf, EXTENDED>(catalog);
    sums::<Qf16, Qf16, Qf16, EXTENDED>(catalog);
    sums::<Qf16, Qf16, Hf, EXTENDED>(catalog);
    sums::<Qf16, Hf, Hf, EXTENDED>(catalog);
    product::<Qf32, Qf32, Qf32, Qf32, EXTENDED>(catalog);
    product::<Qf32, Qf32, Sf, Sf, EXTENDED>(catalog);
    product::<Qf16, Qf16, Qf16, Qf16, EXTENDED>(catalog);
    product::<Qf16, Qf16, Qf16, Hf, EXTENDED>(catalog);
    product::<Qf16, Qf16, Hf, Hf, EXTENDED>(catalog);
    product::<Pair, Qf32, Qf16, Qf16, EXTENDED>(catalog);
    product::<Pair, Qf32, Qf16, Hf, EXTENDED>(catalog);
    product::<Pair, Qf32, Hf, Hf, EXTENDED>(catalog);
    conversion::<Sf, Qf32, EXTENDED>(catalog);
    conversion::<Hf, Qf16, EXTENDED>(catalog);
    narrowing::<Hf, HOT, EXTENDED>(catalog);
    if EXTENDED {
        newer::add(catalog);
    }
}

fn syntax<L: ResultShape, D: Format, A: Format, B: Format>(name: &str) -> String {
    format!("V{}.{} = {name}(Vu.{},Vv.{})", "d".repeat(L::VECTORS), D::NAME, A::NAME, B::NAME)
}

fn sums<D: Format, A: Format, B: Format, const EXTENDED: bool>(catalog: &mut Catalog) {
    form::<D, HOT, EXTENDED>(
        catalog,
        &syntax::<D, D, A, B>("vadd"),
        #[inline(always)]
        |s, i, k| {
            arithmetic::add::<D, EXTENDED>(
                Unpacked::read::<A, EXTENDED>(s.u(), i, k),
                Unpacked::read::<B, EXTENDED>(s.v(), i, k),
            )
        },
    );
    difference::<D, A, B, HOT, EXTENDED>(catalog);
}

fn difference<D: Format, A: Format, B: Format, const IS_HOT: bool, const EXTENDED: bool>(
    catalog: &mut Catalog,
) {
    form::<D, IS_HOT, EXTENDED>(
        catalog,
        &syntax::<D, D, A, B>("vsub"),
        #[inline(always)]
        |s, i, k| {
            let subtrahend = Unpacked::read::<B, EXTENDED>(s.v(), i, k).negate_if(-1);
            arithmetic::add::<D, EXTENDED>(Unpacked::read::<A, EXTENDED>(s.u(), i, k), subtrahend)
        },
    );
}

fn product<L: ResultShape, D: Format, A: Format, B: Format, const EXTENDED: bool>(catalog: &mut Catalog) {
    form::<L, HOT, EXTENDED>(
        catalog,
        &syntax::<L, D, A, B>("vmpy"),
        #[inline(always)]
        |s, i, k| {
            multiply::<D, A, EXTENDED>(
                Unpacked::read::<A, EXTENDED>(s.u(), i, k),
                Unpacked::read::<B, EXTENDED>(s.v(), i, k),
            )
        },
    );
}

fn conversion<D: Format, A: Format, const EXTENDED: bool>(catalog: &mut Catalog) {
    form::<D, HOT, false>(
        catalog,
        &format!("Vd.{} = Vu.{}", D::NAME, A::NAME),
        #[inline(always)]
        |s, i, k| Packed {
            bits: to_ieee::<D, A, EXTENDED>(Unpacked::read::<A, EXTENDED>(s.u(), i, k)),
            hidden: 0,
        },
    );
}

/// The low vector makes the even lanes, and the high one the odd.
fn narrowing<D: Format, const IS_HOT: bool, const EXTENDED: bool>(catalog: &mut Catalog) {
    form::<D, IS_HOT, false>(
        catalog,
        &format!("Vd.{} = Vuu.qf32", D::NAME),
        #[inline(always)]
        |s, i, k| Packed {
            bits: to_ieee::<D, Qf32, EXTENDED>(Unpacked::read::<Qf32, EXTENDED>(s.uu(k), i, 0)),
            hidden: 0,
        },
    );
}
