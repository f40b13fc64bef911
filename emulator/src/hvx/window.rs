//! Filters: sums over a window that slides from the low vector of a pair into the high one.

use super::catalog::{Catalog, Forms};
use super::register::{Lane, Register};
use super::sources::Sources;

pub(super) fn add(catalog: &mut Catalog) {
    let mut forms = catalog.cold();
    two_taps::<i16, u8>(&mut forms);
    two_taps::<i32, i16>(&mut forms);
    three_taps::<i16, i8>(&mut forms);
    three_taps::<i16, u8>(&mut forms);
    three_taps::<i32, i16>(&mut forms);
    saturating_taps::<i16>(&mut forms, "vdmpy(Vuu.h,Rt.h):sat");
    saturating_taps::<u16>(&mut forms, "vdmpy(Vuu.h,Rt.uh,#1):sat");
    forms.double_sum::<u32>("vdsad(Vuu.uh,Rt.uh)", |s, half, i| {
        (0..2).map(|k| (sample::<u32, u16>(s, i, half + k) - s.t::<u16>(k)).abs()).sum()
    });
    forms.double_sum::<i32>("vrmpy(Vuu.ub,Rt.b,#u1)", |s, half, i| {
        (0..4).map(|k| byte_sample(s, half, i, k) * s.t::<i8>(k)).sum()
    });
    forms.double_sum::<u32>("vrmpy(Vuu.ub,Rt.ub,#u1)", |s, half, i| {
        (0..4).map(|k| byte_sample(s, half, i, k) * s.t::<u8>(k)).sum()
    });
    forms.double_sum::<u32>("vrsad(Vuu.ub,Rt.ub,#u1)", |s, half, i| {
        (0..4).map(|k| (byte_sample(s, half, i, k) - s.t::<u8>(k)).abs()).sum()
    });
    forms.double_sum::<i32>("v6mpy(Vuu.ub,Vvv.b,#u2):h", tile::<true>);
    forms.double_sum::<i32>("v6mpy(Vuu.ub,Vvv.b,#u2):v", tile::<false>);
}

/// Sample `k` of lane `i`: the parts of the low vector's lane, then those of the high vector's.
#[inline(always)]
fn sample<D: Lane, A: Lane>(s: &Sources, i: usize, k: usize) -> i64 {
    let parts = D::WIDTH / A::WIDTH;
    s.uu(k / parts % 2).part::<D, A>(i, k % parts)
}

/// Sample `k` of a window of four bytes, which the immediate moves by one, and the high half by two.
#[inline(always)]
fn byte_sample(s: &Sources, half: usize, i: usize, k: usize) -> i64 {
    sample::<u32, u8>(s, i, k + 2 * half + s.immediate() as usize)
}

/// Two samples from `first` on, weighed by the scalar's bytes, of which each lane takes the next two.
#[inline(always)]
fn weighed<D: Lane, A: Lane>(s: &Sources, first: usize, i: usize) -> i64 {
    (0..2).map(|k| sample::<D, A>(s, i, first + k) * s.t::<i8>(2 * i + k)).sum()
}

fn two_taps<D: Lane, A: Lane>(forms: &mut Forms<false>) {
    forms.sum::<D>(&format!("vdmpy(Vu.{},Rt.b)", A::NAME), |s, i| weighed::<D, A>(s, 0, i));
    forms.double_sum::<D>(&format!("vdmpy(Vuu.{},Rt.b)", A::NAME), weighed::<D, A>);
}

/// The third weight is 1.
fn three_taps<D: Lane, A: Lane>(forms: &mut Forms<false>) {
    forms.double_sum::<D>(&format!("vtmpy(Vuu.{},Rt.b)", A::NAME), |s, half, i| {
        weighed::<D, A>(s, half, i) + sample::<D, A>(s, i, half + 2)
    });
}

fn saturating_taps<B: Lane>(forms: &mut Forms<false>, call: &str) {
    let dot = |s: &Sources, i| (0..2).map(|k| sample::<i32, i16>(s, i, 1 + k) * s.t::<B>(k)).sum::<i64>();
    forms.single(&format!("Vd.w = {call}"), move |s, i| i32::saturate(dot(s, i)));
    forms.single(&format!("Vx.w += {call}"), move |s, i| i32::saturate(s.x().at::<i32>(i) + dot(s, i)));
}

/// Two rows of a 3x3 filter over two tiles of 2x2 bytes, which lie side by side or one above the other.
///
/// Bit 1 of the immediate moves the window back by one sample along the tiles. Bit 0 says which row of the
/// filter meets which line of samples.
fn tile<const HORIZONTAL: bool>(s: &Sources, half: usize, i: usize) -> i64 {
    let first = usize::from(s.immediate() & 2 == 0);
    let sample = |line: usize, at: usize| {
        let byte = if HORIZONTAL { 2 * (at % 2) + line } else { 2 * line + at % 2 };
        s.uu(at / 2).part::<u32, u8>(i, byte)
    };
    let row = |row: usize, line: usize| -> i64 {
        let position = |k: usize| first + if HORIZONTAL { 2 - k } else { k };
        (0..3).map(|k| sample(line, position(k)) * coefficient(s.vv(row), i, k)).sum()
    };
    match (s.immediate() & 1, half) {
        (0, 0) => row(1, 0),
        (1, 1) => row(0, 1),
        _ => row(0, 0) + row(1, 1),
    }
}

/// A word holds three signed coefficients of 10 bits: their low bytes, then their top bits.
fn coefficient(register: &Register, i: usize, k: usize) -> i64 {
    let top = i8::wrap(register.part::<u32, u8>(i, 3) << (6 - 2 * k)) >> 6;
    i64::from(top) << 8 | register.part::<u32, u8>(i, k)
}
