//! A thread's vector registers, and an instruction's view of them.

use super::register::{Lane, Register};
use crate::processor::Core;
use crate::translate::Operands;

/// Indices from 32 on are spares, in which the translator keeps a packet's old and temporary values.
const VECTOR_COUNT: usize = 64;
/// Indices from 4 on are spares.
const PREDICATE_COUNT: usize = 16;
/// The number of `usr` among the control registers.
const USR: u8 = 8;

/// The vector registers of one thread.
#[derive(Clone)]
pub(crate) struct Registers {
    vectors: [Register; VECTOR_COUNT],
    predicates: [Register; PREDICATE_COUNT],
    /// `vtmp`, which a gather fills for the store in its packet.
    pub(super) gathered: Register,
    /// A bit for each byte that the gather found. The store leaves the others alone.
    pub(super) gathered_bytes: u128,
}

impl Default for Registers {
    fn default() -> Self {
        let zero = Register::default();
        Self { vectors: [zero; _], predicates: [zero; _], gathered: zero, gathered_bytes: 0 }
    }
}

/// An index wraps around, which spares the hot path a bounds check.
impl Core {
    #[inline(always)]
    pub(crate) fn v(&self, index: u8) -> &Register {
        &self.thread.vectors.vectors[usize::from(index) % VECTOR_COUNT]
    }

    #[inline(always)]
    pub(crate) fn v_mut(&mut self, index: u8) -> &mut Register {
        &mut self.thread.vectors.vectors[usize::from(index) % VECTOR_COUNT]
    }

    /// Sets a pair, whose low vector is `index`.
    #[inline(always)]
    pub(super) fn set_vv(&mut self, index: u8, pair: &[Register; 2]) {
        *self.v_mut(index) = pair[0];
        *self.v_mut(index ^ 1) = pair[1];
    }

    #[inline(always)]
    pub(crate) fn q(&self, index: u8) -> &Register {
        &self.thread.vectors.predicates[usize::from(index) % PREDICATE_COUNT]
    }

    #[inline(always)]
    pub(crate) fn q_mut(&mut self, index: u8) -> &mut Register {
        &mut self.thread.vectors.predicates[usize::from(index) % PREDICATE_COUNT]
    }
}

/// Whatever an instruction may read, by the manual's names.
pub(super) struct Sources<'a> {
    pub core: &'a Core,
    pub operands: &'a Operands,
}

macro_rules! sources {
    ($($name:ident = $file:ident($field:ident)),*; pairs $($pair:ident = $low:ident),*) => {
        $(
            #[inline]
            pub(super) fn $name(&self) -> &'a Register {
                self.core.$file(self.operands.$field)
            }
        )*
        $(
            /// The low vector of the pair for 0, and the high one for 1.
            #[inline]
            pub(super) fn $pair(&self, half: usize) -> &'a Register {
                self.core.v(self.operands.$low ^ half as u8)
            }
        )*
    };
}

impl<'a> Sources<'a> {
    sources! {
        u = v(u), v = v(v), x = v(x), qs = q(s), qt = q(t), qu = q(u), qv = q(v), qx = q(x), condition = q(p);
        pairs uu = u, vv = v, xx = x
    }

    #[inline]
    pub(super) fn rt(&self) -> u32 {
        self.core.r(self.operands.t)
    }

    #[inline]
    pub(super) fn rtt(&self) -> u64 {
        self.core.rr(self.operands.t)
    }

    /// Part `i` of `Rt`, counting round and round: lane `i` of a vector with `Rt` in every word.
    #[inline]
    pub(super) fn t<T: Lane>(&self, i: usize) -> i64 {
        T::wrap((self.rt() >> (i * T::WIDTH % 32)).into()).into()
    }

    #[inline]
    pub(super) fn immediate(&self) -> u32 {
        self.operands.i
    }

    pub(super) fn usr(&self) -> u32 {
        self.core.c(USR)
    }
}
