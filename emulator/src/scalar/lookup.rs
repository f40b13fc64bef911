//! Finds the step for an operation, by its name and the kinds of its operands.

use super::lowering::{Kind, Source};
use super::mode::Mode;
use super::{arithmetic, bits, compare, complex, float, multiply, shift, vector};
use crate::translate::{Exec, Operands, Step};

type StepFinder = fn(&str) -> Option<Exec>;

const EXACT: [StepFinder; 7] = [
    arithmetic::exact,
    compare::exact,
    shift::exact,
    bits::exact,
    multiply::exact,
    float::exact,
    vector::exact,
];
const FAMILIES: [StepFinder; 7] = [
    arithmetic::family,
    compare::family,
    shift::family,
    multiply::family,
    float::family,
    vector::family,
    complex::family,
];

/// An operation with its sources: the right side of `R += mpy(H,H):<<1:sat`.
#[derive(Clone, Copy)]
pub(super) struct Application<'a> {
    pub name: &'a str,
    pub sources: &'a [Source],
    /// What follows the parentheses.
    pub marks: &'a str,
}

/// The step of a family, with the mode that makes it one of its members.
pub(super) struct FamilyMember {
    pub exec: Exec,
    pub mode: Mode,
}

impl Application<'_> {
    /// The step whose key is the whole text. One written for a constant wins over one for any source.
    pub(super) fn exact(self, result: &str, operator: &str) -> Option<Exec> {
        let key = format!("{result} {operator} {}({}){}", self.name, self.kinds(), self.marks);
        find(&EXACT, &key).or_else(|| find(&EXACT, &key.replace('#', "R")))
    }

    pub(super) fn family(self, result: &str, operator: &str) -> Option<FamilyMember> {
        let mut mode = Mode::read(operator, self.marks)?;
        if self.sources.iter().any(|source| source.is_starred) {
            mode = mode.with(Mode::CONJUGATED);
        }
        let kinds = self.kinds().replace('#', "R");
        let named = |name: &str, mode| {
            Some(FamilyMember { exec: find(&FAMILIES, &format!("{result} = {name}({kinds})"))?, mode })
        };
        named(self.name, mode)
            .or_else(|| mode.take_lanes(self.name).and_then(|stem| named(&stem.name, stem.mode)))
    }

    fn kinds(self) -> String {
        let kinds = self.sources.iter().map(|source| match source.kind {
            Kind::Word | Kind::Predicate => "R",
            Kind::Pair => "RR",
            Kind::Half => "H",
            Kind::Constant => "#",
        });
        kinds.collect::<Vec<_>>().join(",")
    }
}

fn find(tables: &[StepFinder], key: &str) -> Option<Exec> {
    tables.iter().find_map(|table| table(key))
}

/// A step whose sources are `from` and `to`, and whose result goes to `to`.
pub(super) fn between_slots(exec: Exec, to: u8, from: u8) -> Step {
    Step { exec, operands: Operands { d: to, s: from, t: to, ..Operands::default() } }
}
