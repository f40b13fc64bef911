//! `<math.h>`, by the `libm` crate, which gives the same bits on every host. A device's last bit may differ.

use std::f64::consts::PI;

use super::Table;
use super::guest::Returned;
use crate::{Call, Fault, Outcome};

/// Rounding, or taking a number apart.
const SIMPLE_CYCLES: u64 = 30;
/// Reducing the range, and a polynomial. Hexagon multiplies two doubles in several packets.
const FLOAT_CYCLES: u64 = 120;
const DOUBLE_CYCLES: u64 = 300;

/// Each row gives the cycles, the way to read each argument with its first word, and the names.
macro_rules! by_name {
    ($($cycles:ident $arguments:tt $($name:ident)*;)*) => {
        &[$($((stringify!($name), |call| call.finish($cycles, by_name!(@ call $name $arguments))),)*)*]
    };
    (@ $call:ident $name:ident ($($read:ident $word:literal),*)) => { libm::$name($($call.$read($word)?),*) };
}

pub(super) const BY_NAME: Table = by_name! {
    SIMPLE_CYCLES (float 0) ceilf floorf truncf roundf rintf fabsf sqrtf ilogbf;
    SIMPLE_CYCLES (double 0) ceil floor trunc round rint fabs ilogb;
    SIMPLE_CYCLES (float 0, float 1) fminf fmaxf fdimf copysignf nextafterf;
    SIMPLE_CYCLES (double 0, double 2) fmin fmax fdim copysign nextafter;
    SIMPLE_CYCLES (float 0, int 1) ldexpf scalbnf;
    SIMPLE_CYCLES (double 0, int 2) ldexp scalbn;
    SIMPLE_CYCLES (float 0, float 1, float 2) fmaf;
    FLOAT_CYCLES (double 0, double 2, double 4) fma;
    FLOAT_CYCLES (double 0) sqrt;
    FLOAT_CYCLES (float 0) sinf cosf tanf asinf acosf atanf sinhf coshf tanhf asinhf acoshf atanhf cbrtf
        expf exp2f exp10f expm1f logf log2f log10f log1pf erff erfcf tgammaf lgammaf;
    DOUBLE_CYCLES (double 0) sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh cbrt
        exp exp2 exp10 expm1 log log2 log10 log1p erf erfc tgamma lgamma;
    FLOAT_CYCLES (float 0, float 1) atan2f hypotf fmodf remainderf;
    DOUBLE_CYCLES (float 0, float 1) powf;
    DOUBLE_CYCLES (double 0, double 2) atan2 hypot fmod remainder pow;
};

pub(super) const OTHERS: Table = &[
    ("nearbyintf", |call| call.finish(SIMPLE_CYCLES, libm::rintf(call.float(0)?))),
    ("nearbyint", |call| call.finish(SIMPLE_CYCLES, libm::rint(call.double(0)?))),
    ("roundevenf", |call| call.finish(SIMPLE_CYCLES, libm::rintf(call.float(0)?))),
    ("roundeven", |call| call.finish(SIMPLE_CYCLES, libm::rint(call.double(0)?))),
    ("nanf", |call| call.finish(SIMPLE_CYCLES, f32::NAN)),
    ("nan", |call| call.finish(SIMPLE_CYCLES, f64::NAN)),
    ("logbf", |call| call.finish(SIMPLE_CYCLES, exponent(call.float(0)?.into()) as f32)),
    ("logb", |call| call.finish(SIMPLE_CYCLES, exponent(call.double(0)?))),
    ("lrintf", |call| call.finish(SIMPLE_CYCLES, libm::rintf(call.float(0)?) as i32)),
    ("lrint", |call| call.finish(SIMPLE_CYCLES, libm::rint(call.double(0)?) as i32)),
    ("llrintf", |call| call.finish(SIMPLE_CYCLES, libm::rintf(call.float(0)?) as i64)),
    ("llrint", |call| call.finish(SIMPLE_CYCLES, libm::rint(call.double(0)?) as i64)),
    ("lroundf", |call| call.finish(SIMPLE_CYCLES, libm::roundf(call.float(0)?) as i32)),
    ("lround", |call| call.finish(SIMPLE_CYCLES, libm::round(call.double(0)?) as i32)),
    ("llroundf", |call| call.finish(SIMPLE_CYCLES, libm::roundf(call.float(0)?) as i64)),
    ("llround", |call| call.finish(SIMPLE_CYCLES, libm::round(call.double(0)?) as i64)),
    ("frexpf", |call| {
        let (fraction, power) = libm::frexpf(call.float(0)?);
        with_part(call, 1, &power.to_le_bytes(), fraction)
    }),
    ("frexp", |call| {
        let (fraction, power) = libm::frexp(call.double(0)?);
        with_part(call, 2, &power.to_le_bytes(), fraction)
    }),
    ("modff", |call| {
        let (fraction, whole) = libm::modff(call.float(0)?);
        with_part(call, 1, &whole.to_le_bytes(), fraction)
    }),
    ("modf", |call| {
        let (fraction, whole) = libm::modf(call.double(0)?);
        with_part(call, 2, &whole.to_le_bytes(), fraction)
    }),
    ("sincosf", |call| {
        let (sine, cosine) = libm::sincosf(call.float(0)?);
        call.spend(FLOAT_CYCLES);
        call.write(call.argument(1)?, &sine.to_le_bytes())?;
        with_part(call, 2, &cosine.to_le_bytes(), 0)
    }),
    ("sincos", |call| {
        let (sine, cosine) = libm::sincos(call.double(0)?);
        call.spend(DOUBLE_CYCLES);
        call.write(call.argument(2)?, &sine.to_le_bytes())?;
        with_part(call, 3, &cosine.to_le_bytes(), 0)
    }),
    // The SDK's headers, which are Dinkumware's, turn some calls into these.
    ("_Log", |call| call.finish(DOUBLE_CYCLES, logarithm(call.double(0)?, call.int(2)?))),
    ("_FLog", |call| call.finish(FLOAT_CYCLES, logarithm(call.float(0)?.into(), call.int(1)?) as f32)),
    ("_Sin", |call| call.finish(DOUBLE_CYCLES, sine(call.double(0)?, call.argument(2)?, 0))),
    ("_FSin", |call| call.finish(FLOAT_CYCLES, sine(call.float(0)?.into(), call.argument(1)?, 0) as f32)),
    ("_Sinx", |call| call.finish(DOUBLE_CYCLES, sine(call.double(0)?, call.argument(2)?, call.int(3)?))),
    ("_FSinx", |call| {
        call.finish(FLOAT_CYCLES, sine(call.float(0)?.into(), call.argument(1)?, call.int(2)?) as f32)
    }),
    ("_Sinh", |call| call.finish(DOUBLE_CYCLES, libm::sinh(call.double(0)?) * call.double(2)?)),
    ("_FSinh", |call| call.finish(FLOAT_CYCLES, libm::sinhf(call.float(0)?) * call.float(1)?)),
    ("_Cosh", |call| call.finish(DOUBLE_CYCLES, libm::cosh(call.double(0)?) * call.double(2)?)),
    ("_FCosh", |call| call.finish(FLOAT_CYCLES, libm::coshf(call.float(0)?) * call.float(1)?)),
    ("_Dclass", |call| call.finish(SIMPLE_CYCLES, class(call.double(0)?.classify()))),
    ("_FDclass", |call| call.finish(SIMPLE_CYCLES, class(call.float(0)?.classify()))),
];

/// Stores `part` where argument `index` points, and returns `result`.
fn with_part(call: &mut Call<'_>, index: u32, part: &[u8], result: impl Returned) -> Result<Outcome, Fault> {
    call.write(call.argument(index)?, part)?;
    call.finish(SIMPLE_CYCLES, result)
}

/// As `logb` gives it: minus infinity for 0.
fn exponent(value: f64) -> f64 {
    if value.is_finite() && value != 0.0 { libm::ilogb(value).into() } else { libm::log2(value.abs()) }
}

/// The tag's sign gives the base.
fn logarithm(value: f64, tag: i32) -> f64 {
    match tag {
        ..0 => libm::log2(value),
        0 => libm::log(value),
        1.. => libm::log10(value),
    }
}

/// The sine, `quarters` of a turn further on. With `in_half_turns`, the angle counts in units of pi.
fn sine(angle: f64, quarters: u32, in_half_turns: i32) -> f64 {
    let angle = if in_half_turns == 0 { angle } else { angle % 2.0 * PI };
    let value = if quarters.is_multiple_of(2) { libm::sin(angle) } else { libm::cos(angle) };
    if quarters % 4 < 2 { value } else { -value }
}

/// Dinkumware's values for `fpclassify`.
fn class(category: std::num::FpCategory) -> i32 {
    use std::num::FpCategory::{Infinite, Nan, Normal, Subnormal, Zero};
    match category {
        Subnormal => -2,
        Normal => -1,
        Zero => 0,
        Infinite => 1,
        Nan => 2,
    }
}
