//! The parts of a packet that are put in order: its instructions, with compounds split, and added copies.

use std::ops::RangeInclusive;

use hexprof_isa::{File, Flow, Instruction, Operand, Packet, Register, Unit, Value};

/// `c4` shows the four predicates, `m0` and `m1` are `c6` and `c7`, and `c8` is `usr`.
const ALL_PREDICATES: u8 = 4;
const FIRST_MODIFIER: u8 = 6;
const USR: u8 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Work {
    /// The packet's instruction `at`, or the half of it that `shape` is.
    Run { at: usize, shape: &'static str, follows_branch: bool },
    /// Copies the one register that it reads to the one that it writes.
    Copy,
    /// ANDs the one predicate that it reads into the one that it writes.
    And,
}

/// One register, by the one name that all its aliases share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cell {
    pub file: File,
    pub index: u8,
}

#[derive(Clone, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts about an instruction")]
pub(super) struct Action {
    pub work: Work,
    pub operands: Vec<Operand>,
    pub is_conditional: bool,
    pub branches: bool,
    pub loads: bool,
    /// It stores, or drives a unit whose commands must keep their order.
    pub has_effect: bool,
    /// It may set a flag in `usr`, which its operands do not show.
    pub sets_flags: bool,
}

impl Action {
    /// A copy or an AND between two single registers. It takes the packet's new value if `from` is marked so.
    pub(super) fn between(work: Work, to: Cell, from: Cell, takes_new: bool) -> Self {
        let mut written = Register::at(to.file, to.index, 1);
        written.written = true;
        let mut read = Register::at(from.file, from.index, 1);
        read.read = true;
        read.new = takes_new;
        let operands = vec![Operand::implicit(written), Operand::implicit(read)];
        Self {
            work,
            operands,
            is_conditional: false,
            branches: false,
            loads: false,
            has_effect: false,
            sets_flags: false,
        }
    }

    pub(super) fn reads(&self) -> impl Iterator<Item = Register> {
        self.operands.iter().filter_map(Operand::register).filter(|register| register.read)
    }

    pub(super) fn writes(&self) -> impl Iterator<Item = Register> {
        self.operands.iter().filter_map(Operand::register).filter(|register| register.written)
    }

    pub(super) fn registers_mut(&mut self) -> impl Iterator<Item = &mut Register> {
        self.operands.iter_mut().filter_map(|operand| match &mut operand.value {
            Value::Register(register) => Some(register),
            _ => None,
        })
    }

    /// Its write that changes what `read` shows.
    pub(super) fn write_to(&self, read: Register) -> Option<Register> {
        let flags = self.sets_flags.then(|| Register::at(File::Control, USR, 1));
        self.writes()
            .chain(flags)
            .find(|&written| cells(written).any(|cell| cells(read).any(|other| other == cell)))
    }
}

pub(super) fn cells(register: Register) -> impl Iterator<Item = Cell> {
    let run = |file: File, indices: RangeInclusive<u8>| indices.map(move |index| Cell { file, index });
    register.parts().flat_map(move |index| match register.file {
        File::Control if index == ALL_PREDICATES => run(File::Predicate, 0..=3),
        File::Modifier => run(File::Control, FIRST_MODIFIER + index..=FIRST_MODIFIER + index),
        file => run(file, index..=index),
    })
}

/// The actions of a packet, in the order of its words.
pub(super) fn of(packet: &Packet) -> Vec<Action> {
    let mut actions: Vec<Action> = Vec::new();
    for (at, instruction) in packet.instructions.iter().enumerate() {
        let form = instruction.form;
        let mut operands = instruction.operands.clone();
        operands.extend(histogram_source(instruction, packet));
        let mut action = Action {
            work: Work::Copy,
            operands,
            is_conditional: instruction.is_conditional(),
            branches: !matches!(instruction.flow(), Flow::Next | Flow::Loop { .. }),
            loads: form.loads,
            has_effect: form.stores || matches!(form.unit, Unit::System | Unit::Dma | Unit::Hmx),
            sets_flags: matches!(form.unit, Unit::Alu32 | Unit::Xtype)
                || matches!(instruction.flow(), Flow::Loop { .. }),
        };
        let mut shape = form.shape.as_str();
        // The halves of a compound may have to run apart: another compare may AND into its predicate.
        if let Some((first, jump)) = shape.split_once("; ") {
            let work = Work::Run { at, shape: first.trim_end(), follows_branch: false };
            let operands = action.operands.drain(..first.matches(['R', 'P', '#']).count()).collect();
            actions.push(Action { work, operands, is_conditional: false, branches: false, ..action });
            shape = jump;
        }
        let follows_branch = action.branches && actions.iter().any(|earlier| earlier.branches);
        actions.push(Action { work: Work::Run { at, shape, follows_branch }, ..action });
    }
    actions
}

/// A histogram reads the vector that its packet loads, without naming it. It gets that as its `Vu`.
fn histogram_source(instruction: &Instruction, packet: &Packet) -> Option<Operand> {
    let mut results = packet.instructions.iter().flat_map(Instruction::writes);
    let loaded = results.find(|register| register.tmp).filter(|_| instruction.form.shape.contains("hist"))?;
    let mut register = Register::at(File::Vector, loaded.index, 1);
    register.read = true;
    let mut operand = Operand::implicit(register);
    operand.letter = Some('u');
    Some(operand)
}
