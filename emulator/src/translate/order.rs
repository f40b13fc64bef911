//! Finds an order of a packet's actions in which each sees the values that it should.

use hexprof_isa::{File, Register};

use super::action::{Action, Work};
use super::rename::{Spares, keep_old};

/// Orders the actions. Where each that is left waits for another, one gets a copy of an old value to read.
pub(super) fn arrange(mut waiting: Vec<Action>, spares: &mut Spares) -> Option<Vec<Action>> {
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let is_ready =
            |at: &usize| (0..waiting.len()).all(|other| other == *at || !must_precede(&waiting, other, *at));
        // Branches go as late as they can, so that a compare often lies just before its jump.
        let ready = (0..waiting.len()).filter(is_ready).min_by_key(|&at| waiting[at].branches);
        if let Some(at) = ready {
            ordered.push(waiting.remove(at));
        } else {
            let copies = break_cycle(&mut waiting, spares)?;
            waiting.extend(copies);
        }
    }
    Some(ordered)
}

/// Whether a read takes the value that the packet makes, not the old one.
fn takes_new(read: Register, written: Register) -> bool {
    read.new || written.cur || Spares::holds(read)
}

fn must_precede(actions: &[Action], first: usize, second: usize) -> bool {
    let earlier = &actions[first];
    let later = &actions[second];
    let feeds =
        later.reads().any(|read| earlier.write_to(read).is_some_and(|written| takes_new(read, written)));
    let needs_old = earlier.reads().any(|read| is_overwritten(read, later));
    // An AND joins a result to the first one, and a copy fills a spare in case a conditional load does not.
    let shares_result = earlier.writes().any(|written| later.write_to(written).is_some());
    let prepares =
        shares_result && (later.work == Work::And && earlier.work != Work::And || earlier.work == Work::Copy);
    // Words lie in the order of their slots, which is the order of their accesses: a load that should not see the
    // packet's store comes first, and one that should (`:mem_noshuf`) comes second.
    let shares_memory =
        earlier.has_effect && (later.has_effect || later.loads) || earlier.loads && later.has_effect;
    let keeps_order = first < second && (shares_memory || earlier.branches && later.branches);
    feeds || needs_old || prepares || keeps_order
}

/// Whether `writer` destroys the old value that `read` needs. If the reader writes the register too, the two
/// have opposite conditions, and their order does not matter. Only a predicate's results are joined.
fn is_overwritten(read: Register, writer: &Action) -> bool {
    let is_exclusive = read.written && read.file != File::Predicate;
    !is_exclusive && writer.write_to(read).is_some_and(|written| !takes_new(read, written))
}

/// Renames one source that holds up a cycle, a scalar if there is one, and gives the copies that it needs.
fn break_cycle(waiting: &mut [Action], spares: &mut Spares) -> Option<Vec<Action>> {
    let mut candidates = Vec::new();
    for (reader, action) in waiting.iter().enumerate().filter(|(_, action)| action.work != Work::Copy) {
        for read in action.reads().filter(|read| !read.written && Spares::exist_for(read.file)) {
            let mut writers =
                (0..waiting.len()).filter(|&at| at != reader && is_overwritten(read, &waiting[at]));
            if writers.any(|writer| leads_to(waiting, writer, reader)) {
                candidates.push((reader, read));
            }
        }
    }
    let (reader, read) =
        candidates.into_iter().min_by_key(|(_, read)| (read.file == File::Vector, read.width))?;
    keep_old(waiting[reader].registers_mut().find(|register| **register == read)?, spares)
}

/// Whether `from` must come before `to`, through any chain of others.
fn leads_to(actions: &[Action], from: usize, to: usize) -> bool {
    let mut reached = vec![from];
    let mut visited = 0;
    while let Some(&at) = reached.get(visited) {
        let is_new = |next: &usize| !reached.contains(next) && must_precede(actions, at, *next);
        let found: Vec<usize> = (0..actions.len()).filter(is_new).collect();
        reached.extend(found);
        visited += 1;
    }
    reached.contains(&to)
}
