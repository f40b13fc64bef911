//! The code of each form, by its syntax, and the shapes in which families state it.
//!
//! A family gives the value of one lane, much as the manual does. A shape runs that for every lane, and writes
//! the destination only afterwards, so the destination may be a source too.

use std::collections::HashMap;

use super::Exec;
use super::register::{Lane, Register, mask};
use super::simd::{self, Body, Level};
use super::sources::Sources;
use crate::processor::Core;
use crate::translate::Operands;

/// The code of the forms of one architecture.
pub(super) struct Catalog {
    code: HashMap<String, Exec>,
    limit: Level,
}

impl Catalog {
    /// An empty one, which will take no code above `limit`.
    pub(super) fn new(limit: Level) -> Self {
        Self { code: HashMap::new(), limit }
    }

    pub(super) fn get(&self, syntax: &str) -> Option<Exec> {
        self.code.get(syntax).copied()
    }

    /// Takes `exec`, if there is one, in place of any earlier code for the form.
    #[inline(never)]
    pub(super) fn offer(&mut self, syntax: &str, level: Level, exec: Option<Exec>) {
        if let Some(exec) = exec.filter(|_| level <= self.limit) {
            self.code.insert(syntax.to_owned(), exec);
        }
    }

    /// For forms that real kernels spend their time in. They are compiled a second time, for the host.
    pub(super) fn hot(&mut self) -> Forms<'_, true> {
        Forms(self)
    }

    /// For the other forms.
    pub(super) fn cold(&mut self) -> Forms<'_, false> {
        Forms(self)
    }
}

/// Adds forms to a catalog.
pub(super) struct Forms<'a, const HOT: bool>(&'a mut Catalog);

impl<const HOT: bool> Forms<'_, HOT> {
    /// A form that does all its own work.
    pub(super) fn custom(&mut self, syntax: &str, body: impl Fn(&mut Core, &Operands) + Body) {
        self.0.offer(syntax, Level::Plain, Some(simd::portable(body)));
        if HOT {
            self.0.offer(syntax, Level::Vector, simd::vector(body));
        }
    }

    /// A form that makes a whole vector.
    pub(super) fn whole(&mut self, syntax: &str, result: impl Fn(&Sources) -> Register + Copy + 'static) {
        self.custom(
            syntax,
            #[inline(always)]
            move |core, operands| {
                *core.v_mut(operands.d) = result(&Sources { core, operands });
            },
        );
    }

    /// A form that makes a whole pair, the low vector first.
    pub(super) fn whole_pair(
        &mut self,
        syntax: &str,
        result: impl Fn(&Sources) -> [Register; 2] + Copy + 'static,
    ) {
        self.custom(
            syntax,
            #[inline(always)]
            move |core, operands| {
                core.set_vv(operands.d, &result(&Sources { core, operands }));
            },
        );
    }

    /// A form that makes a vector, lane by lane.
    pub(super) fn single<T: Lane>(
        &mut self,
        syntax: &str,
        lane: impl Fn(&Sources, usize) -> T + Copy + 'static,
    ) {
        self.custom(
            syntax,
            #[inline(always)]
            move |core, operands| *core.v_mut(operands.d) = lanes(&Sources { core, operands }, lane),
        );
    }

    /// A form that makes a pair. `lane` takes the half, 0 or 1, before the lane's number.
    pub(super) fn double<T: Lane>(
        &mut self,
        syntax: &str,
        lane: impl Fn(&Sources, usize, usize) -> T + Copy + 'static,
    ) {
        self.custom(
            syntax,
            #[inline(always)]
            move |core, operands| {
                let s = &Sources { core, operands };
                core.set_vv(operands.d, &[lanes(s, |s, i| lane(s, 0, i)), lanes(s, |s, i| lane(s, 1, i))]);
            },
        );
    }

    /// A form that makes a predicate, lane by lane.
    pub(super) fn predicate<T: Lane>(
        &mut self,
        syntax: &str,
        lane: impl Fn(&Sources, usize) -> T + Copy + 'static,
    ) {
        self.custom(
            syntax,
            #[inline(always)]
            move |core, operands| *core.q_mut(operands.d) = lanes(&Sources { core, operands }, lane),
        );
    }

    /// `Vd = call` and `Vx += call`, which wrap.
    pub(super) fn sum<T: Lane>(
        &mut self,
        call: &str,
        term: impl Fn(&Sources, usize) -> i64 + Copy + 'static,
    ) {
        self.single(&format!("Vd.{} = {call}", T::NAME), move |s, i| T::wrap(term(s, i)));
        self.single(&format!("Vx.{} += {call}", T::NAME), move |s, i| T::wrap(s.x().at::<T>(i) + term(s, i)));
    }

    /// `Vdd = call` and `Vxx += call`, which wrap.
    pub(super) fn double_sum<T: Lane>(
        &mut self,
        call: &str,
        term: impl Fn(&Sources, usize, usize) -> i64 + Copy + 'static,
    ) {
        self.double(&format!("Vdd.{} = {call}", T::NAME), move |s, half, i| T::wrap(term(s, half, i)));
        self.double(&format!("Vxx.{} += {call}", T::NAME), move |s, half, i| {
            T::wrap(s.xx(half).at::<T>(i) + term(s, half, i))
        });
    }

    /// A comparison of lanes of type `T`, and its three forms that combine it with the old predicate.
    pub(super) fn comparison<T: Lane>(&mut self, call: &str, holds: impl Fn(T, T) -> bool + Copy + 'static) {
        let test = move |s: &Sources, i| mask::<T>(holds(s.u().get(i), s.v().get(i))).into();
        self.predicate(&format!("Qd4 = {call}"), move |s, i| T::wrap(test(s, i)));
        self.predicate(&format!("Qx4 &= {call}"), move |s, i| T::wrap(s.qx().at::<T>(i) & test(s, i)));
        let mut rare = self.0.cold();
        rare.predicate(&format!("Qx4 |= {call}"), move |s, i| T::wrap(s.qx().at::<T>(i) | test(s, i)));
        rare.predicate(&format!("Qx4 ^= {call}"), move |s, i| T::wrap(s.qx().at::<T>(i) ^ test(s, i)));
    }
}

#[inline(always)]
fn lanes<T: Lane>(s: &Sources, lane: impl Fn(&Sources, usize) -> T) -> Register {
    let mut register = Register::default();
    for i in 0..T::COUNT {
        register.set(i, lane(s, i));
    }
    register
}
