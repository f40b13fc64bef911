//! The loops of the qfloat forms: like those in `catalog`, but with hidden bits.
//!
//! A lane's code is long. So the hot forms also have a build for AVX-512, and the plain builds share their loops,
//! which spares the compiler a vectorisation that x86 hosts without AVX2 could hardly use.

use super::arithmetic::Packed;
use super::format::Format;
use crate::hvx::catalog::Catalog;
use crate::hvx::register::{Register, WORDS};
use crate::hvx::simd::{self, Level};
use crate::hvx::sources::Sources;
use crate::processor::Core;
use crate::translate::Operands;

/// Where the two results that a form makes from each word go.
pub(super) trait ResultShape: 'static {
    /// How many vectors the result has.
    const VECTORS: usize;
    /// How many results each of their words holds.
    const LANES_PER_WORD: usize;
}

/// A vector of the format.
impl<F: Format> ResultShape for F {
    const VECTORS: usize = 1;
    const LANES_PER_WORD: usize = F::PER_WORD;
}

/// A pair of vectors of words, with the results of the even lanes in the low one.
pub(super) struct Pair;
impl ResultShape for Pair {
    const VECTORS: usize = 2;
    const LANES_PER_WORD: usize = 1;
}

/// Adds a form. `lane` gives the result for part `k` of word `i`. A result that is no qfloat has no hidden bits.
pub(super) fn form<L: ResultShape, const HOT: bool, const HAS_HIDDEN: bool>(
    catalog: &mut Catalog,
    syntax: &str,
    lane: impl Fn(&Sources, usize, usize) -> Packed + Copy + 'static,
) {
    let plain = simd::portable(move |core: &mut Core, operands: &Operands| {
        shared_loop::<L, HAS_HIDDEN>(core, operands, &lane);
    });
    catalog.offer(syntax, Level::Plain, Some(plain));
    if HOT {
        offer_fast(
            catalog,
            syntax,
            #[inline(always)]
            move |core, operands| own_loop::<L, HAS_HIDDEN>(core, operands, lane),
        );
    }
}

fn offer_fast(catalog: &mut Catalog, syntax: &str, body: impl Fn(&mut Core, &Operands) + simd::Body) {
    catalog.offer(syntax, Level::Vector, simd::vector(body));
    catalog.offer(syntax, Level::Wide, simd::wide(body));
}

#[inline(always)]
fn own_loop<L: ResultShape, const HAS_HIDDEN: bool>(
    core: &mut Core,
    operands: &Operands,
    lane: impl Fn(&Sources, usize, usize) -> Packed,
) {
    let s = &Sources { core, operands };
    let mut low = Register::default();
    let mut high = Register::default();
    let put = |register: &mut Register, i: usize, word: Packed| {
        register.set(i, word.bits);
        if HAS_HIDDEN {
            register.hidden[i] = word.hidden as u8;
        }
    };
    for i in 0..WORDS {
        let mut word = lane(s, i, 0);
        if L::LANES_PER_WORD == 2 {
            let upper = lane(s, i, 1);
            word = Packed { bits: upper.bits << 16 | word.bits, hidden: upper.hidden << 2 | word.hidden };
        }
        put(&mut low, i, word);
        if L::VECTORS == 2 {
            put(&mut high, i, lane(s, i, 1));
        }
    }
    *core.v_mut(operands.d) = low;
    if L::VECTORS == 2 {
        *core.v_mut(operands.d ^ 1) = high;
    }
}

#[inline(never)]
fn shared_loop<L: ResultShape, const HAS_HIDDEN: bool>(
    core: &mut Core,
    operands: &Operands,
    lane: &dyn Fn(&Sources, usize, usize) -> Packed,
) {
    own_loop::<L, HAS_HIDDEN>(core, operands, lane);
}
