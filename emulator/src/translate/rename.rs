//! Moves values to spare registers, where no order of the steps gives a packet's meaning.

use std::ops::Range;

use hexprof_isa::{File, Register};

use super::action::{Action, Cell, Work, cells};
use crate::processor::slots;

/// In each file, the spares follow the registers that a program can name.
const SPARE_PREDICATES: Range<u8> = 4..32;
const SPARE_VECTORS: Range<u8> = 32..64;
const SPARE_VECTOR_PREDICATES: Range<u8> = 4..8;

/// The registers of each file that no program can name, and that this packet has not used yet.
pub(super) struct Spares {
    general: Range<u8>,
    predicates: Range<u8>,
    vectors: Range<u8>,
    vector_predicates: Range<u8>,
}

impl Default for Spares {
    fn default() -> Self {
        Self {
            general: slots::SPARES,
            predicates: SPARE_PREDICATES,
            vectors: SPARE_VECTORS,
            vector_predicates: SPARE_VECTOR_PREDICATES,
        }
    }
}

impl Spares {
    /// Whether a register is a spare, which only ever holds a value that this packet put there.
    pub(super) fn holds(register: Register) -> bool {
        Self::default().of(register.file).is_some_and(|spares| register.index >= spares.start)
    }

    pub(super) fn exist_for(file: File) -> bool {
        Self::default().of(file).is_some()
    }

    fn of(&mut self, file: File) -> Option<&mut Range<u8>> {
        match file {
            File::General => Some(&mut self.general),
            File::Predicate => Some(&mut self.predicates),
            File::Vector => Some(&mut self.vectors),
            File::VectorPredicate => Some(&mut self.vector_predicates),
            _ => None,
        }
    }

    /// Points `register` at fresh spares, and gives each old part with its new place.
    fn rename(&mut self, register: &mut Register) -> Option<Vec<Move>> {
        let free = self.of(register.file)?;
        let first = free.start.next_multiple_of(register.width);
        free.start = Some(first + register.width).filter(|&end| end <= free.end)?;
        let old = cells(*register);
        register.index = first;
        Some(old.zip(cells(*register)).map(|(from, to)| Move { from, to }).collect())
    }
}

#[derive(Clone, Copy)]
struct Move {
    from: Cell,
    to: Cell,
}

impl Move {
    fn copy(self) -> Action {
        Action::between(Work::Copy, self.to, self.from, false)
    }
}

/// Makes `register` read a copy of its old value, and gives the actions that make the copy.
pub(super) fn keep_old(register: &mut Register, spares: &mut Spares) -> Option<Vec<Action>> {
    Some(spares.rename(register)?.into_iter().map(Move::copy).collect())
}

/// Several results for one predicate are ANDed. Each after the first goes to a spare, and is ANDed in from there.
pub(super) fn share_predicates(actions: &mut Vec<Action>, spares: &mut Spares) -> Option<()> {
    let mut written = Vec::new();
    let mut added = Vec::new();
    let results = actions.iter_mut().flat_map(Action::registers_mut);
    for result in results.filter(|register| register.file == File::Predicate && register.written) {
        if !written.contains(&result.index) {
            written.push(result.index);
            continue;
        }
        for moved in spares.rename(result)? {
            added.extend(result.read.then(|| moved.copy()));
            added.push(Action::between(Work::And, moved.from, moved.to, true));
        }
    }
    actions.append(&mut added);
    Some(())
}

/// A `.tmp` result must not reach its register, so it goes to a spare, and its readers follow it there.
pub(super) fn hide_temporaries(actions: &mut Vec<Action>, spares: &mut Spares) -> Option<()> {
    let mut added = Vec::new();
    for maker in 0..actions.len() {
        let is_conditional = actions[maker].is_conditional;
        let Some(result) = actions[maker].registers_mut().find(|register| register.tmp) else { continue };
        let moves = spares.rename(result)?;
        if is_conditional {
            added.extend(moves.iter().copied().map(Move::copy));
        }
        let others = actions.iter_mut().enumerate().filter(|(at, _)| *at != maker);
        for source in others.flat_map(|(_, action)| action.registers_mut()).filter(|register| register.read) {
            follow(source, &moves, spares, &mut added)?;
        }
    }
    actions.append(&mut added);
    Some(())
}

/// Points a source at the spares that hold its value, if it has a part among `moves`.
fn follow(source: &mut Register, moves: &[Move], spares: &mut Spares, added: &mut Vec<Action>) -> Option<()> {
    let moved = |cell: Cell| moves.iter().find(|moved| moved.from == cell).map(|moved| moved.to);
    let parts: Vec<Option<Cell>> = cells(*source).map(moved).collect();
    if parts.iter().all(Option::is_none) {
        return Some(());
    }
    // An assembler refuses to accumulate into a `.tmp` register.
    if source.written {
        return None;
    }
    if let Some(whole) = parts.iter().copied().collect::<Option<Vec<Cell>>>() {
        source.index = whole[0].index;
    } else {
        let gathered = spares.rename(source)?;
        added.extend(
            gathered
                .iter()
                .zip(parts)
                .map(|(own, part)| Move { from: part.unwrap_or(own.from), ..*own }.copy()),
        );
    }
    Some(())
}
