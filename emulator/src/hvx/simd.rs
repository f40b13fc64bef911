//! Makes function pointers of closures, compiled for the host's vector unit.
//!
//! `unsafe` is needed twice. Code compiled for a CPU feature may run only after a check of the CPU. And a
//! function pointer carries no closure, so the function makes its own copy of one that holds no data.
//!
//! Every build comes from the same source, and Rust never fuses or reorders float operations, so they all give
//! the same bits.
#![expect(unsafe_code, reason = "see above")]

use super::Exec;
use super::catalog::Catalog;
use crate::processor::Core;
use crate::translate::Operands;

/// How much of the host's vector unit the code may use. Each level is used only where the CPU has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    /// What every host can run.
    Plain,
    /// AVX2 on x86, and elsewhere whatever every such host has.
    Vector,
    /// AVX-512.
    Wide,
}

/// A closure that holds no data. `#[inline(always)]` on it lets its body take the caller's CPU features.
pub(super) trait Body: Fn(&mut Core, &Operands) + Copy + 'static {}
impl<F: Fn(&mut Core, &Operands) + Copy + 'static> Body for F {}

/// `body`, for any host.
pub(super) fn portable<F: Body>(_body: F) -> Exec {
    // SAFETY: we were given an `F`.
    |core, operands| unsafe { copy_of::<F>()(core, operands) }
}

/// Defines `$name`, which gives `body` compiled for the features, if the CPU has them.
macro_rules! with_features {
    ($name:ident, $($feature:tt),*; elsewhere $elsewhere:expr) => {
        #[cfg(target_arch = "x86_64")]
        pub(super) fn $name<F: Body>(_body: F) -> Option<Exec> {
            // A closure takes the features of the function around it.
            $(#[target_feature(enable = $feature)])*
            unsafe fn compile<F: Body>() -> Exec {
                // SAFETY: the function around this one was given an `F`.
                |core, operands| unsafe { copy_of::<F>()(core, operands) }
            }
            // SAFETY: the CPU has the features.
            ($(is_x86_feature_detected!($feature))&&*).then(|| unsafe { compile::<F>() })
        }

        #[cfg(not(target_arch = "x86_64"))]
        pub(super) fn $name<F: Body>(body: F) -> Option<Exec> {
            $elsewhere.then(|| portable(body))
        }
    };
}
with_features!(vector, "avx2"; elsewhere true);
with_features!(wide, "avx512f", "avx512bw", "avx512dq", "avx512vl"; elsewhere false);

/// Adds the forms that are written with the host's own instructions.
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables, reason = "only x86 has any"))]
pub(super) fn add(catalog: &mut Catalog) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the CPU has AVX2.
        unsafe { super::avx2::add(catalog) }
    }
}

/// # Safety
///
/// A value of `F` must have existed. It has no bytes, is `Copy` and borrows nothing, so this is a copy of it.
#[inline(always)]
unsafe fn copy_of<F: Body>() -> F {
    const { assert!(size_of::<F>() == 0, "the closure must capture nothing") };
    // SAFETY: the caller's promise.
    unsafe { std::mem::zeroed() }
}
