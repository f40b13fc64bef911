//! Reads a statement's shape from left to right, and emits a step for each operation in it.

use std::ops::Range;

use hexprof_isa::{File, Register, Value};

use super::arithmetic::select;
use super::lookup::Application;
use super::mode::Mode;
use super::operation::{Input, TRUE, is_enabled};
use super::{Statement, control};
use crate::processor::slots::{self, TEMPORARIES, ZERO};
use crate::translate::{Exec, Operands, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    Pair,
    Predicate,
    /// `R.h` or `R.l`, with its sign extended.
    Half,
    Constant,
}

/// A slot plus a constant. As a destination, only the slot counts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Source {
    pub kind: Kind,
    pub slot: u8,
    pub constant: u32,
    /// A star follows it, which conjugates a complex number.
    pub is_starred: bool,
}

impl Source {
    pub(super) fn at(kind: Kind, slot: u8) -> Self {
        Self { kind, slot, constant: 0, is_starred: false }
    }

    pub(super) fn constant(constant: u32) -> Self {
        Self { constant, ..Self::at(Kind::Constant, ZERO) }
    }

    pub(super) fn of(register: Register) -> Self {
        let kind = match (register.file, register.width) {
            (File::Predicate, _) => Kind::Predicate,
            (_, 1) => Kind::Word,
            _ => Kind::Pair,
        };
        Self::at(kind, slots::of(register))
    }
}

/// What follows `if`: a slot whose lowest bit decides.
#[derive(Clone, Copy)]
pub(super) struct Condition {
    pub slot: u8,
    pub is_negated: bool,
}

pub(super) struct Lowering<'a> {
    pub statement: &'a Statement<'a>,
    pub condition: Option<Condition>,
    steps: &'a mut Vec<Step>,
    /// How many operands the text so far has used.
    used: usize,
    temporaries: Range<u8>,
}

impl<'a> Lowering<'a> {
    pub(super) fn new(statement: &'a Statement<'a>, steps: &'a mut Vec<Step>) -> Self {
        Self { statement, condition: None, steps, used: 0, temporaries: TEMPORARIES }
    }

    /// The next operand of the text.
    pub(super) fn operand(&mut self) -> Option<Source> {
        let operand = self.statement.operands.get(self.used)?;
        self.used += 1;
        Some(match operand.value {
            Value::Register(register) if slots::of(register) == control::PC => {
                Source::constant(self.statement.packet.start)
            }
            Value::Register(register) => Source::of(register),
            _ => Source::constant(operand.number()?),
        })
    }

    pub(super) fn registers(&self) -> impl Iterator<Item = Register> + use<'a> {
        self.statement.operands.iter().filter_map(hexprof_isa::Operand::register)
    }

    pub(super) fn temporary(&mut self, kind: Kind) -> Option<Source> {
        // Two at a time, so that a pair is aligned.
        Some(Source::at(kind, self.temporaries.nth(1)? - 1))
    }

    /// The operands of a step with this destination and these sources, under the statement's condition.
    pub(super) fn operands(&self, destination: u8, sources: &[Source]) -> Operands {
        let [a, b, c] = [0, 1, 2].map(|n| sources.get(n).copied().unwrap_or(Source::constant(0)));
        let condition = self.condition.unwrap_or(Condition { slot: ZERO, is_negated: true });
        Operands {
            d: destination,
            e: self.registers().filter(|register| register.written).nth(1).map_or(0, slots::of),
            s: a.slot,
            i: a.constant,
            t: b.slot,
            j: b.constant,
            u: c.slot,
            k: c.constant,
            p: condition.slot,
            mode: if condition.is_negated { Mode::NEGATED } else { Mode::default() },
            ..Operands::default()
        }
    }

    pub(super) fn push(&mut self, exec: Exec, operands: Operands) {
        self.steps.push(Step { exec, operands });
    }

    pub(super) fn emit(&mut self, exec: Exec, destination: u8, sources: &[Source]) {
        self.push(exec, self.operands(destination, sources));
    }

    /// Reads a leading `if (…) `, and gives the rest of the text.
    pub(super) fn take_condition<'t>(&mut self, text: &'t str) -> Option<&'t str> {
        let Some(rest) = text.strip_prefix("if (") else { return Some(text) };
        let (test, rest) = rest.split_once(") ")?;
        let mut is_negated = test.starts_with('!');
        let test = test.trim_start_matches('!');
        let predicate = if let Some(relation) = test.strip_prefix('R') {
            let value = self.operand()?;
            let zero = self.operand()?;
            is_negated = relation != "==#";
            match relation {
                ">=#" => self.compute(Kind::Predicate, "cmp.gt", &[zero, value])?,
                "<=#" => self.compute(Kind::Predicate, "cmp.gt", &[value, zero])?,
                _ => self.compute(Kind::Predicate, "cmp.eq", &[value, zero])?,
            }
        } else {
            self.source(test, Kind::Predicate)?
        };
        self.condition = Some(Condition { slot: predicate.slot, is_negated });
        Some(rest)
    }

    /// Lowers `destination operator expression`.
    pub(super) fn assign(&mut self, text: &str) -> Option<()> {
        let (left, rest) = text.split_once(' ')?;
        let (operator, right) = rest.split_once(' ')?;
        let destination = self.operand()?;
        if let Some(half) = left.strip_prefix("R.") {
            let value = Source { kind: Kind::Word, ..self.operand()? };
            let field = [value, Source::constant(16), Source::constant(if half == "h" { 16 } else { 0 })];
            return self.apply(destination, "insert", &field);
        }
        if left.ends_with(",P") {
            self.operand()?;
        }
        let Some(condition) = self.condition else { return self.evaluate(destination, operator, right) };
        if right == "#" || right.starts_with("add(") {
            let sources = [self.operand()?, self.operand().unwrap_or(Source::constant(0))];
            self.emit(conditional_add, destination.slot, &sources);
            return Some(());
        }
        // No conditional operation has a side effect, so it may run anyway.
        let value = self.source(right, destination.kind)?;
        let predicate = Source::at(Kind::Predicate, condition.slot);
        let choices = if condition.is_negated {
            [predicate, destination, value]
        } else {
            [predicate, value, destination]
        };
        self.apply(destination, "mux", &choices)
    }

    /// The value of an operand or of a nested expression. An expression gives a result of `kind`.
    pub(super) fn source(&mut self, text: &str, kind: Kind) -> Option<Source> {
        if text.contains('(') {
            let result = self.temporary(kind)?;
            self.evaluate(result, "=", text)?;
            return Some(result);
        }
        let value = Source { is_starred: text.ends_with('*'), ..self.operand()? };
        if text.starts_with(['~', '!']) {
            return self.compute(value.kind, "not", &[value]);
        }
        let extraction = match text {
            "R.h" => "asrh",
            "R.l" => "sxth",
            _ => return Some(value),
        };
        Some(Source { kind: Kind::Half, ..self.compute(Kind::Word, extraction, &[value])? })
    }

    fn evaluate(&mut self, destination: Source, operator: &str, text: &str) -> Option<()> {
        if let Some(test) = text.strip_prefix('!') {
            let truth = Source::constant(if destination.kind == Kind::Predicate { TRUE } else { 1 });
            let value = self.source(test, destination.kind)?;
            return self.apply(destination, "xor", &[value, truth]);
        }
        let Some((name, rest)) = text.split_once('(') else {
            let value = self.operand()?;
            return self.apply(destination, "copy", &[value]);
        };
        let (arguments, marks) = rest.rsplit_once(')')?;
        let sources = split_arguments(arguments).map(|argument| self.source(argument, destination.kind));
        let sources: Vec<Source> = sources.collect::<Option<_>>()?;
        self.call(destination, operator, Application { name, sources: &sources, marks })
    }

    fn call(&mut self, destination: Source, operator: &str, call: Application<'_>) -> Option<()> {
        let result = match (destination.kind, self.statement.shape.contains(",P = ")) {
            (Kind::Predicate, _) => "P",
            (Kind::Pair, false) => "RR",
            (Kind::Pair, true) => "RR,P",
            (_, false) => "R",
            (_, true) => "R,P",
        };
        if let Some(exec) = call.exact(result, operator) {
            self.emit(exec, destination.slot, call.sources);
        } else if let Some(exec) = call.exact(result, "=") {
            let value = self.temporary(destination.kind)?;
            self.emit(exec, value.slot, call.sources);
            self.apply(destination, operation_of(operator)?, &[destination, value])?;
        } else {
            let member = call.family(result, operator)?;
            self.push(
                member.exec,
                Operands { mode: member.mode, ..self.operands(destination.slot, call.sources) },
            );
        }
        Some(())
    }

    /// Emits the operation `name`, whatever the statement's condition.
    pub(super) fn apply(&mut self, destination: Source, name: &str, sources: &[Source]) -> Option<()> {
        self.call(destination, "=", Application { name, sources, marks: "" })
    }

    /// The same, into a temporary.
    pub(super) fn compute(&mut self, kind: Kind, name: &str, sources: &[Source]) -> Option<Source> {
        let result = self.temporary(kind)?;
        self.apply(result, name, sources)?;
        Some(result)
    }
}

/// The operation that an operator such as `+=` applies.
pub(super) fn operation_of(operator: &str) -> Option<&'static str> {
    Some(match operator {
        "+=" => "add",
        "-=" => "sub",
        "&=" => "and",
        "|=" => "or",
        "^=" => "xor",
        _ => return None,
    })
}

/// Splits at the commas that are not in parentheses.
fn split_arguments(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    text.split(move |mark| {
        depth += i32::from(mark == '(') - i32::from(mark == ')');
        mark == ',' && depth == 0
    })
}

/// `if (P) R = add(R,#)`, which is also how compilers write a conditional move.
fn conditional_add(core: &mut crate::processor::Core, operands: &Operands) {
    let sum = u32::read(core, operands.s, operands.i).wrapping_add(u32::read(core, operands.t, operands.j));
    core.set_r(operands.d, select(is_enabled(core, operands).into(), sum, core.r(operands.d)));
}
