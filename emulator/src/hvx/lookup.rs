//! Table lookups. `Vv` holds a table, and each byte of `Vu` is an index.
//!
//! One instruction serves the indices whose upper bits match its control value, and gives 0 for the others.

use super::catalog::Catalog;
use super::register::Register;
use super::sources::Sources;

/// Indices whose upper bits do not match give 0.
const MATCHING: bool = true;
/// The upper bits of indices are ignored.
const ANY: bool = false;

pub(super) fn add(catalog: &mut Catalog) {
    let mut forms = catalog.cold();
    forms.whole("Vd.b = vlut32(Vu.b,Vv.b,Rt8)", |s| bytes::<MATCHING>(s, s.rt()));
    forms.whole("Vd.b = vlut32(Vu.b,Vv.b,#u3)", |s| bytes::<MATCHING>(s, s.immediate()));
    forms.whole("Vd.b = vlut32(Vu.b,Vv.b,Rt8):nomatch", |s| bytes::<ANY>(s, s.rt()));
    forms.whole_pair("Vdd.h = vlut16(Vu.b,Vv.h,Rt8)", |s| halfwords::<MATCHING>(s, s.rt()));
    forms.whole_pair("Vdd.h = vlut16(Vu.b,Vv.h,#u3)", |s| halfwords::<MATCHING>(s, s.immediate()));
    forms.whole_pair("Vdd.h = vlut16(Vu.b,Vv.h,Rt8):nomatch", |s| halfwords::<ANY>(s, s.rt()));
    let merge = |s: &Sources, [low, high]: [Register; 2]| [or(s.xx(0), &low), or(s.xx(1), &high)];
    forms.whole("Vx.b |= vlut32(Vu.b,Vv.b,Rt8)", |s| or(s.x(), &bytes::<MATCHING>(s, s.rt())));
    forms.whole("Vx.b |= vlut32(Vu.b,Vv.b,#u3)", |s| or(s.x(), &bytes::<MATCHING>(s, s.immediate())));
    forms.whole_pair("Vxx.h |= vlut16(Vu.b,Vv.h,Rt8)", move |s| merge(s, halfwords::<MATCHING>(s, s.rt())));
    forms.whole_pair("Vxx.h |= vlut16(Vu.b,Vv.h,#u3)", move |s| {
        merge(s, halfwords::<MATCHING>(s, s.immediate()))
    });
}

fn or(a: &Register, b: &Register) -> Register {
    Register::of(|i| a.get::<u32>(i) | b.get::<u32>(i))
}

/// Where the control value's section of the table starts, counted in entries, for sections of `length` entries.
/// Bit 0 picks the vector's half, and bit 1 the even or the odd entries.
#[inline(always)]
fn section(control: u32, length: usize) -> usize {
    (control as usize & 1) * 2 * length + (control as usize >> 1 & 1)
}

#[inline(never)]
fn bytes<const MATCHES: bool>(s: &Sources, control: u32) -> Register {
    let start = section(control, 32);
    Register::of(|i| {
        let index = s.u().get::<u8>(i);
        let entry = s.v().get::<u8>(start + 2 * usize::from(index % 32));
        if !MATCHES || index >> 5 == control as u8 % 8 { entry } else { 0 }
    })
}

/// The even indices make the low vector, and the odd ones the high.
#[inline(never)]
fn halfwords<const MATCHES: bool>(s: &Sources, control: u32) -> [Register; 2] {
    let start = section(control, 16);
    [0, 1].map(|half| {
        Register::of(|i| {
            let index = s.u().get::<u8>(2 * i + half);
            let entry = s.v().get::<u16>(start + 2 * usize::from(index % 16));
            if !MATCHES || index >> 4 == control as u8 % 16 { entry } else { 0 }
        })
    })
}
