//! The forms that take and give IEEE floats. They round to the nearest, ties to even, and make one kind of NaN.

use half::bf16;

use super::catalog::{Catalog, Forms};
use super::qfloat::{Bf, Format, Hf, Sf};
use super::register::{Lane, Register, join};
use super::sources::Sources;

const SINGLE_NAN: u32 = 0x7fff_ffff;
/// Of both `hf` and `bf`.
const HALF_NAN: u16 = 0x7fff;
const HALF_INFINITY: u32 = Hf::EXPONENT_FIELD << Hf::FRACTION;
const LEAST_HALF: f32 = 1.0 / (1 << 24) as f32;
/// What a single has more than a half: bits of fraction, and bias, in the place of its exponent.
const EXTRA_FRACTION: u32 = Sf::FRACTION - Hf::FRACTION;
const EXTRA_BIAS: u32 = (Sf::BIAS - Hf::BIAS).cast_unsigned() << Sf::FRACTION;

pub(super) fn add<const EXTENDED: bool>(catalog: &mut Catalog) {
    let mut hot = catalog.hot();
    ordering::<Sf, i32, EXTENDED>(&mut hot);
    ordering::<Hf, i16, EXTENDED>(&mut hot);
    hot.single("Vd.sf = Vu.w", |s, i| (s.u().get::<i32>(i) as f32).to_bits());
    hot.single("Vd.w = Vu.sf", |s, i| truncate(s.u().get(i)));
}

/// The forms that are the same on every architecture.
pub(super) fn add_common(catalog: &mut Catalog) {
    let mut forms = catalog.cold();
    forms.comparison::<i16>("vcmp.gt(Vu.bf,Vv.bf)", |u, v| signed_magnitude(u) > signed_magnitude(v));
    extremes::<Sf, i32>(&mut forms, "vfmax", "vfmin");
    extremes::<Hf, i16>(&mut forms, "vfmax", "vfmin");
    extremes::<Bf, i16>(&mut forms, "vmax", "vmin");
    forms.single("Vd.w = vfmv(Vu.w)", |s, i| s.u().get::<u32>(i));
    forms.single("Vd.sf = vfneg(Vu.sf)", |s, i| s.u().get::<i32>(i) ^ i32::MIN);
    forms.single("Vd.hf = vfneg(Vu.hf)", |s, i| s.u().get::<i16>(i) ^ i16::MIN);
    forms.single("Vd.sf = vabs(Vu.sf)", |s, i| s.u().get::<i32>(i) & i32::MAX);
    forms.single("Vd.hf = vabs(Vu.hf)", |s, i| s.u().get::<i16>(i) & i16::MAX);
    arithmetic(&mut forms, "vadd", |a, b| a + b);
    arithmetic(&mut forms, "vsub", |a, b| a - b);
    arithmetic(&mut forms, "vmpy", |a, b| a * b);
    accumulating(&mut forms);
    conversions(&mut forms);
    integers::<i8, i16>(&mut forms);
    integers::<u8, u16>(&mut forms);
    catalog.hot().single("Vd.hf = Vu.h", |s, i| round_to_half(s.u().get::<i16>(i).into()));
}

#[inline(always)]
fn single(register: &Register, i: usize) -> f32 {
    f32::from_bits(register.get(i))
}

#[inline(always)]
fn half(register: &Register, i: usize) -> f32 {
    from_half(register.get(i))
}

fn bfloat(register: &Register, i: usize) -> f32 {
    bf16::from_bits(register.get(i)).to_f32()
}

/// The value of a half. This and [`round_to_half`] have no branch or call, so a loop of them vectorises.
#[inline(always)]
pub(super) fn from_half(bits: u16) -> f32 {
    let magnitude = u32::from(bits & 0x7fff);
    let widened = magnitude << EXTRA_FRACTION;
    let value = if magnitude < 1 << Hf::FRACTION {
        magnitude as f32 * LEAST_HALF
    } else {
        f32::from_bits(widened + if magnitude >= HALF_INFINITY { 2 * EXTRA_BIAS } else { EXTRA_BIAS })
    };
    f32::from_bits(value.to_bits() | u32::from(bits & 0x8000) << 16)
}

#[inline(always)]
fn single_bits(value: f32) -> u32 {
    if value.is_nan() { SINGLE_NAN } else { value.to_bits() }
}

#[inline(always)]
pub(super) fn round_to_half(value: f32) -> u16 {
    /// A sum with this has the last place of a subnormal half, so the host does the rounding.
    const ALIGNER: f32 = 0.5;
    let bits = value.abs().to_bits();
    let magnitude = if bits < EXTRA_BIAS + (1 << Sf::FRACTION) {
        (value.abs() + ALIGNER).to_bits() - ALIGNER.to_bits()
    } else {
        let nudge = (1 << (EXTRA_FRACTION - 1)) - 1 + (bits >> EXTRA_FRACTION & 1);
        ((bits - EXTRA_BIAS + nudge) >> EXTRA_FRACTION).min(HALF_INFINITY)
    };
    if value.is_nan() { HALF_NAN } else { (magnitude | value.to_bits() >> 16 & 0x8000) as u16 }
}

/// The nearest single with its last bit set, unless `value` is one. Rounding that again to fewer bits is like
/// rounding `value` once.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let error = f64::from(nearest).abs() - value.abs();
    if error == 0.0 || !nearest.is_finite() {
        return nearest;
    }
    f32::from_bits((nearest.to_bits() - u32::from(error > 0.0)) | 1)
}

/// A single's whole part, saturated. A NaN saturates by its sign. Rust's own cast does not vectorise.
#[inline(always)]
fn truncate(bits: i32) -> i32 {
    let exponent = (bits >> Sf::FRACTION & 0xff) - Sf::BIAS;
    let significand = (bits << 8 | i32::MIN).cast_unsigned();
    let magnitude = significand.unbounded_shr((31 - exponent).cast_unsigned()).cast_signed();
    let sign = bits >> 31;
    if exponent < 31 { (magnitude ^ sign) - sign } else { i32::MAX ^ sign }
}

fn nan_as_infinity(value: f32) -> f32 {
    if value.is_nan() { f32::INFINITY.copysign(value) } else { value }
}

/// A float's magnitude bits with its sign. These order as the floats do, and the two zeros are equal.
#[inline(always)]
fn signed_magnitude<T: Lane>(bits: T) -> T {
    let magnitude = bits.into() & ((1 << (T::WIDTH - 1)) - 1);
    T::wrap(if bits.into() < 0 { -magnitude } else { magnitude })
}

/// Like [`signed_magnitude`], with minus zero below zero. It is its own inverse.
#[inline(always)]
fn rank<T: Lane>(bits: T) -> T {
    T::wrap(bits.into() ^ bits.into() >> 63 & ((1 << (T::WIDTH - 1)) - 1))
}

#[inline(always)]
fn is_nan<F: Format, T: Lane>(bits: T) -> bool {
    T::wrap(bits.into() & ((1 << (T::WIDTH - 1)) - 1)) > T::wrap((F::EXPONENT_FIELD << F::FRACTION).into())
}

/// The comparisons, `vmax` and `vmin` that go with qfloat. Before v79 they take a NaN for a large number.
fn ordering<F: Format, T: Lane, const EXTENDED: bool>(forms: &mut Forms<true>) {
    let operands = format!("(Vu.{t},Vv.{t})", t = F::NAME);
    let are_ordered = |u: T, v: T| !EXTENDED | !(is_nan::<F, T>(u) | is_nan::<F, T>(v));
    forms.comparison::<T>(&format!("vcmp.gt{operands}"), move |u, v| {
        are_ordered(u, v) & (signed_magnitude(u) > signed_magnitude(v))
    });
    if EXTENDED {
        forms.comparison::<T>(&format!("vcmp.eq{operands}"), move |u, v| {
            are_ordered(u, v) & (signed_magnitude(u) == signed_magnitude(v))
        });
    }
    // A NaN wins, and if it has not the sign that wins in any case, it gives the NaN of the other sign.
    let extreme = move |u: T, v: T, winner: T, sign: i64| {
        let sign = if is_nan::<F, T>(winner) { winner.into() >> 63 } else { !sign };
        if are_ordered(u, v) { winner } else { T::wrap(sign | ((1 << (T::WIDTH - 1)) - 1)) }
    };
    forms.single(&format!("Vd.{} = vmax{operands}", F::NAME), move |s, i| {
        extreme(s.u().get(i), s.v().get(i), greater(s.u().get(i), s.v().get(i)), 0)
    });
    forms.single(&format!("Vd.{} = vmin{operands}", F::NAME), move |s, i| {
        extreme(s.u().get(i), s.v().get(i), lesser(s.u().get(i), s.v().get(i)), -1)
    });
}

#[inline(always)]
fn greater<T: Lane>(u: T, v: T) -> T {
    rank(rank(u).max(rank(v)))
}

#[inline(always)]
fn lesser<T: Lane>(u: T, v: T) -> T {
    rank(rank(u).min(rank(v)))
}

fn extremes<F: Format, T: Lane>(forms: &mut Forms<false>, max: &str, min: &str) {
    let syntax = |name: &str| format!("Vd.{t} = {name}(Vu.{t},Vv.{t})", t = F::NAME);
    let unless_nan = |s: &Sources, i, pick: fn(T, T) -> T| {
        let has_nan = is_nan::<F, T>(s.u().get(i)) || is_nan::<F, T>(s.v().get(i));
        if has_nan { T::saturate(i64::MAX) } else { pick(s.u().get(i), s.v().get(i)) }
    };
    forms.single(&syntax(max), move |s, i| unless_nan(s, i, greater));
    forms.single(&syntax(min), move |s, i| unless_nan(s, i, lesser));
}

/// A single has over twice the bits of a half, so rounding a result to both in turn does no harm.
fn arithmetic(forms: &mut Forms<false>, name: &str, op: impl Fn(f32, f32) -> f32 + Copy + 'static) {
    forms.single(&format!("Vd.sf = {name}(Vu.sf,Vv.sf)"), move |s, i| {
        single_bits(op(single(s.u(), i), single(s.v(), i)))
    });
    forms.single(&format!("Vd.hf = {name}(Vu.hf,Vv.hf)"), move |s, i| {
        round_to_half(op(half(s.u(), i), half(s.v(), i)))
    });
    forms.double(&format!("Vdd.sf = {name}(Vu.hf,Vv.hf)"), move |s, k, i| {
        single_bits(op(half(s.u(), 2 * i + k), half(s.v(), 2 * i + k)))
    });
    forms.double(&format!("Vdd.sf = {name}(Vu.bf,Vv.bf)"), move |s, k, i| {
        single_bits(op(bfloat(s.u(), 2 * i + k), bfloat(s.v(), 2 * i + k)))
    });
}

/// Products are exact, and only the sum is rounded.
fn accumulating(forms: &mut Forms<false>) {
    let product = |s: &Sources, i| f64::from(half(s.u(), i) * half(s.v(), i));
    let dot = move |s: &Sources, i: usize| product(s, 2 * i) + product(s, 2 * i + 1);
    forms.single("Vx.hf += vmpy(Vu.hf,Vv.hf)", move |s, i| {
        round_to_half(round_to_odd(product(s, i) + f64::from(half(s.x(), i))))
    });
    forms.double("Vxx.sf += vmpy(Vu.hf,Vv.hf)", move |s, k, i| {
        single_bits(product(s, 2 * i + k) as f32 + single(s.xx(k), i))
    });
    forms.double("Vxx.sf += vmpy(Vu.bf,Vv.bf)", |s, k, i| {
        let product = f64::from(bfloat(s.u(), 2 * i + k)) * f64::from(bfloat(s.v(), 2 * i + k));
        single_bits((product + f64::from(single(s.xx(k), i))) as f32)
    });
    forms.single("Vd.sf = vdmpy(Vu.hf,Vv.hf)", move |s, i| single_bits(dot(s, i) as f32));
    forms.single("Vx.sf += vdmpy(Vu.hf,Vv.hf)", move |s, i| {
        single_bits((dot(s, i) + f64::from(single(s.x(), i))) as f32)
    });
}

fn conversions(forms: &mut Forms<false>) {
    forms.double("Vdd.sf = vcvt(Vu.hf)", |s, k, i| single_bits(half(s.u(), 2 * i + k)));
    forms.single("Vd.hf = vcvt(Vu.sf,Vv.sf)", |s, i| {
        join::<u32, u16>(round_to_half(single(s.u(), i)), round_to_half(single(s.v(), i)))
    });
    let round_to_bfloat =
        |value: f32| if value.is_nan() { HALF_NAN } else { bf16::from_f32(value).to_bits() };
    forms.single("Vd.bf = vcvt(Vu.sf,Vv.sf)", move |s, i| {
        join::<u32, u16>(round_to_bfloat(single(s.u(), i)), round_to_bfloat(single(s.v(), i)))
    });
    forms.single("Vd.h = Vu.hf", |s, i| nan_as_infinity(half(s.u(), i)) as i16);
    forms.single("Vd.h = Vu.hf:rnd", |s, i| nan_as_infinity(half(s.u(), i)).round_ties_even() as i16);
}

/// `vcvt` between halves and integers. With bytes, `vcvt` keeps two neighbours together, and `vcvt2` parts them.
fn integers<Byte: Lane, Halfword: Lane>(forms: &mut Forms<false>) {
    fn integer<T: Lane>(value: f32) -> T {
        T::saturate(if value.is_nan() { i64::MAX } else { value.round_ties_even() as i64 })
    }
    let b = Byte::NAME;
    let h = Halfword::NAME;
    let from_byte = |s: &Sources, i| round_to_half(s.u().at::<Byte>(i) as f32);
    forms.single(&format!("Vd.hf = vcvt(Vu.{h})"), |s, i| round_to_half(s.u().at::<Halfword>(i) as f32));
    forms.single(&format!("Vd.{h} = vcvt(Vu.hf)"), |s, i| integer::<Halfword>(half(s.u(), i)));
    forms.double(&format!("Vdd.hf = vcvt(Vu.{b})"), move |s, k, i| from_byte(s, i / 2 * 4 + 2 * k + i % 2));
    forms.double(&format!("Vdd.hf = vcvt2(Vu.{b})"), move |s, k, i| from_byte(s, 2 * i + k));
    forms.single(&format!("Vd.{b} = vcvt(Vu.hf,Vv.hf)"), |s, i| {
        integer::<Byte>(half([s.u(), s.v()][i / 2 % 2], i / 4 * 2 + i % 2))
    });
    forms.single(&format!("Vd.{b} = vcvt2(Vu.hf,Vv.hf)"), |s, i| {
        integer::<Byte>(half([s.u(), s.v()][i % 2], i / 2))
    });
}
