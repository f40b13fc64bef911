//! How threads learn of each other: through the words that one stores and another loads.
//!
//! An atomic load or store compiles to a plain one, so any word may be a flag. But a load that only looks, as
//! when a queue checks that it is not full, must order nothing: it sees the other's store only if the other
//! happened to be quick, and would hide a race at that speed. So a load counts only if the thread would have
//! acted otherwise on an older value. That is a [`Question`], which the processor answers with a trial.

use foldhash::HashMap;

use super::clocks::{Actor, Release};
use super::{HazardKind, Hazards, Order};
use crate::Memory;
use crate::activity::Site;
use crate::memory::{PAGE_BITS, PAGE_BYTES};
use crate::processor::{Context, Scalars};

const WORDS_PER_PAGE: usize = PAGE_BYTES as usize / 4;

#[derive(Clone, Default)]
pub(super) struct Word {
    /// Of the latest store.
    release: Option<Release>,
    /// What that store replaced.
    previous: u32,
    /// Whether an atomic instruction has touched it. In VTCM, it is then a flag and not data.
    is_flag: bool,
    /// Whether it has been part of a descriptor.
    pub is_descriptor: bool,
}

#[derive(Default)]
pub(super) struct Words {
    pages: HashMap<u32, Box<[Word]>>,
    /// By a thread's slot and a word's address, the last value that it stored there or acted on.
    known: HashMap<(usize, u32), u32>,
}

impl Words {
    #[inline]
    fn get(&self, address: u32) -> Option<&Word> {
        self.pages.get(&(address >> PAGE_BITS))?.get(address as usize / 4 % WORDS_PER_PAGE)
    }

    #[inline]
    pub(super) fn entry(&mut self, address: u32) -> &mut Word {
        let page = self.pages.entry(address >> PAGE_BITS);
        &mut page.or_insert_with(|| vec![Word::default(); WORDS_PER_PAGE].into())
            [address as usize / 4 % WORDS_PER_PAGE]
    }

    /// Notes a store by an engine.
    pub(super) fn stamp(&mut self, address: u32, release: Release, previous: u32) {
        let word = self.entry(address);
        word.release = Some(release);
        word.previous = previous;
    }
}

/// Does a thread act on this word, which another has stored?
pub(crate) struct Question {
    /// The word's address.
    pub address: u32,
    /// The registers before the load.
    pub scalars: Scalars,
    value: u32,
    previous: u32,
    known: Option<u32>,
    release: Release,
}

impl Question {
    /// The values that the thread might have seen, had the other been slower.
    pub(crate) fn older_values(&self) -> impl Iterator<Item = u32> {
        let known = self.known.filter(|&known| known != self.previous);
        known.into_iter().chain([self.previous]).filter(|&older| older != self.value)
    }
}

impl Hazards {
    pub(crate) fn scalar_load(
        &mut self,
        thread: &Context,
        memory: &Memory,
        address: u32,
        bytes: u32,
        order: Order,
    ) {
        let slot = thread.slot;
        self.chains[slot].polls_descriptor = false;
        if self.is_data(thread, address, bytes, order, false) {
            return;
        }
        for address in (address & !3..address.saturating_add(bytes)).step_by(4) {
            let Some(word) = self.words.get(address) else { continue };
            self.chains[slot].polls_descriptor |= word.is_descriptor;
            let Some(release) =
                word.release.as_ref().filter(|release| !self.threads[slot].has_seen(release.moment))
            else {
                continue;
            };
            let value = memory.read_word(address).unwrap_or(0);
            let known = self.words.known.get(&(slot, address)).copied();
            // A thread that has never acted on the word may have missed any number of its values.
            let is_first = known.is_none() && !release.moment.actor.is_engine();
            let question = Question {
                address,
                scalars: thread.scalars.clone(),
                value,
                previous: word.previous,
                known,
                release: release.clone(),
            };
            if order == Order::Atomic || is_first || self.question.is_some() {
                self.learn(slot, &question);
            } else {
                self.question = Some(Box::new(question));
            }
        }
    }

    /// Called before the store.
    pub(crate) fn scalar_store(
        &mut self,
        thread: &Context,
        memory: &Memory,
        address: u32,
        bytes: u32,
        order: Order,
    ) {
        if self.is_data(thread, address, bytes, order, true) {
            return;
        }
        let slot = thread.slot;
        let clock = &mut self.threads[slot];
        let moment = clock.publish();
        let mut is_descriptor = false;
        for address in (address & !3..address.saturating_add(bytes)).step_by(4) {
            let previous = memory.read_word(address).unwrap_or(0);
            let word = self.words.entry(address);
            is_descriptor |= word.is_descriptor;
            word.previous = previous;
            let earlier_writer = word.release.as_ref().map(|release| release.moment.actor);
            match &mut word.release {
                Some(release) if release.knowledge.is(&clock.knowledge) => release.moment = moment,
                release => *release = Some(Release { moment, knowledge: clock.knowledge.clone() }),
            }
            if let Some(other) = earlier_writer.filter(|&actor| actor != moment.actor).and_then(Actor::slot) {
                self.words.known.insert((other, address), previous);
            }
        }
        if is_descriptor {
            self.check_descriptor(slot, site_of(thread), address, bytes);
        }
    }

    /// The thread acts on the word, so all that came before its store is ordered before what follows.
    pub(crate) fn learn(&mut self, slot: usize, question: &Question) {
        self.threads[slot].acquire(&question.release);
        self.words.known.insert((slot, question.address), question.value);
        self.forget_seen_transfers(slot);
    }

    /// Checks the access as one to data. True if that is all it is: one to VTCM, and not to a flag there.
    #[inline]
    fn is_data(&mut self, thread: &Context, address: u32, bytes: u32, order: Order, writes: bool) -> bool {
        let in_vtcm = self.vtcm.holds(address);
        if in_vtcm && order == Order::Atomic {
            self.words.entry(address).is_flag = true;
        }
        if in_vtcm && self.words.get(address).is_some_and(|word| word.is_flag || word.is_descriptor) {
            return false;
        }
        self.access_range(thread.slot, site_of(thread), address, bytes, writes);
        in_vtcm
    }

    fn check_descriptor(&mut self, slot: usize, site: Site, address: u32, bytes: u32) {
        if let Some(push) = self.unseen_descriptor(slot, address, bytes) {
            self.report(HazardKind::ChangedDescriptor, address, site, Some(push));
        }
    }
}

fn site_of(thread: &Context) -> Site {
    Site { address: thread.pc, stack: thread.calls.id() }
}
