//! How threads learn of each other: through the words that one stores and another loads.
//!
//! An atomic load or store compiles to a plain one, so any word may be a flag. But a load that only looks, as
//! when a queue checks that it is not full, must order nothing: it sees the other's store only if the other
//! happened to be quick, and would hide a race at that speed. So a load counts only if the thread would have
//! acted otherwise on an older value. That is a [`Question`], which the processor answers with a trial.

use foldhash::HashMap;

use super::clocks::{Clock, Release};
use super::{HazardKind, Hazards, Order};
use crate::Memory;
use crate::activity::Site;
use crate::memory::{PAGE_BITS, PAGE_BYTES, WORD_BYTES};
use crate::processor::{Context, Scalars};

const WORDS_PER_PAGE: usize = (PAGE_BYTES / WORD_BYTES) as usize;

/// A byte of memory, as the thread in `slot` knows it.
#[derive(PartialEq, Eq, Hash)]
struct ByteOfThread {
    slot: usize,
    address: u32,
}

impl ByteOfThread {
    /// The first byte that holds any of `bits` of the word at `word`.
    fn first(slot: usize, word: u32, bits: u32) -> Self {
        Self { slot, address: word + bits.trailing_zeros() / u8::BITS }
    }
}

/// A store, as far as no later one has replaced it.
#[derive(Clone)]
struct Store {
    release: Release,
    /// The bits of the word that it wrote.
    bits: u32,
    /// What it replaced there.
    previous: u32,
}

#[derive(Clone, Default)]
pub(super) struct Word {
    latest: Option<Store>,
    /// Whether [`Words::neighbours`] has it.
    has_neighbours: bool,
    /// Whether an atomic instruction has touched it. In VTCM, it is then a flag and not data.
    is_flag: bool,
    /// Whether it has been part of a descriptor.
    pub is_descriptor: bool,
}

#[derive(Default)]
pub(super) struct Words {
    pages: HashMap<u32, Box<[Word]>>,
    /// Earlier stores by other threads to a word's other bytes, as in an array of flags of a byte each.
    neighbours: HashMap<u32, Vec<Store>>,
    /// The last value of the byte's word that the thread stored or acted on.
    known: HashMap<ByteOfThread, u32>,
}

impl Words {
    #[inline]
    fn get(&self, address: u32) -> Option<&Word> {
        self.pages.get(&(address >> PAGE_BITS))?.get((address / WORD_BYTES) as usize % WORDS_PER_PAGE)
    }

    #[inline]
    pub(super) fn entry(&mut self, address: u32) -> &mut Word {
        let page = self.pages.entry(address >> PAGE_BITS);
        &mut page.or_insert_with(|| vec![Word::default(); WORDS_PER_PAGE].into())
            [(address / WORD_BYTES) as usize % WORDS_PER_PAGE]
    }

    /// Notes a store by an engine.
    pub(super) fn stamp(&mut self, address: u32, release: Release, previous: u32) {
        let word = self.entry(address);
        word.latest = Some(Store { release, bits: u32::MAX, previous });
        if std::mem::take(&mut word.has_neighbours) {
            self.neighbours.remove(&address);
        }
    }

    /// Notes a thread's store to some bits of a word. True if the word has been part of a descriptor.
    fn store(&mut self, address: u32, bits: u32, previous: u32, clock: &Clock) -> bool {
        let word = self.entry(address);
        let is_descriptor = word.is_descriptor;
        let had_neighbours = word.has_neighbours;
        let mut displaced = None;
        match &mut word.latest {
            Some(own) if own.release.moment.actor == clock.moment.actor => {
                own.bits |= bits;
                own.previous = own.previous & !bits | previous & bits;
                own.release.moment = clock.moment;
                if !own.release.knowledge.is(&clock.knowledge) {
                    own.release.knowledge = clock.knowledge.clone();
                }
            }
            latest => {
                let release = Release { moment: clock.moment, knowledge: clock.knowledge.clone() };
                displaced = latest.replace(Store { release, bits, previous });
            }
        }
        let displaced = displaced.filter(|store| !store.release.moment.actor.is_engine());
        if !had_neighbours && displaced.is_none() {
            return is_descriptor;
        }
        let mut neighbours = self.neighbours.remove(&address).unwrap_or_default();
        neighbours.extend(displaced);
        neighbours.retain_mut(|other| {
            if let Some(slot) = other.release.moment.actor.slot().filter(|_| other.bits & bits != 0) {
                self.known.insert(ByteOfThread::first(slot, address, other.bits & bits), previous);
            }
            other.bits &= !bits;
            other.bits != 0
        });
        self.entry(address).has_neighbours = !neighbours.is_empty();
        if !neighbours.is_empty() {
            self.neighbours.insert(address, neighbours);
        }
        is_descriptor
    }

    /// The stores that made some bits of a word, and that a thread has not seen.
    fn unseen(&self, address: u32, word: &Word, bits: u32, clock: &Clock) -> Vec<Store> {
        let neighbours = word.has_neighbours.then(|| self.neighbours.get(&address)).flatten();
        let stores = word.latest.iter().chain(neighbours.into_iter().flatten());
        let unseen = stores.filter(|store| store.bits & bits != 0 && !clock.has_seen(store.release.moment));
        unseen.map(|store| Store { bits: store.bits & bits, ..store.clone() }).collect()
    }
}

/// The bits that an aligned access covers in each of its words.
fn bits_of(address: u32, bytes: u32) -> u32 {
    (u32::MAX >> (u8::BITS * WORD_BYTES.saturating_sub(bytes))) << (u8::BITS * (address % WORD_BYTES))
}

/// The address of each word that an access touches.
#[inline]
fn words_of(address: u32, bytes: u32) -> impl Iterator<Item = u32> {
    (address & !(WORD_BYTES - 1)..address.saturating_add(bytes)).step_by(WORD_BYTES as usize)
}

/// Does a thread act on what it has just read?
pub(crate) struct Question {
    /// The registers before it read.
    pub scalars: Scalars,
    pub subject: Subject,
}

pub(crate) enum Subject {
    /// A word that another has stored.
    Word(Sight),
    /// A `dmpoll` that found the engine idle.
    IdleEngine,
}

/// A load of what another has stored.
pub(crate) struct Sight {
    /// The word's address.
    pub address: u32,
    value: u32,
    known: Option<u32>,
    store: Store,
}

impl Sight {
    /// The values that the thread might have seen, had the other been slower.
    pub(crate) fn older_values(&self) -> impl Iterator<Item = u32> {
        let known = self.known.filter(|&known| known != self.store.previous);
        let older = known.into_iter().chain([self.store.previous]);
        let bits = self.store.bits;
        older.map(move |older| self.value & !bits | older & bits).filter(|&older| older != self.value)
    }

    /// Whether it is of a descriptor's `done` bit.
    fn is_of_engine(&self) -> bool {
        self.store.release.moment.actor.is_engine()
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
        let bits = bits_of(address, bytes);
        for address in words_of(address, bytes) {
            let Some(word) = self.words.get(address) else { continue };
            self.chains[slot].polls_descriptor |= word.is_descriptor;
            let is_seen = |store: &Store| self.threads[slot].has_seen(store.release.moment);
            if !word.has_neighbours && word.latest.as_ref().is_none_or(is_seen) {
                continue;
            }
            for store in self.words.unseen(address, word, bits, &self.threads[slot]) {
                let value = memory.read_word(address).unwrap_or(0);
                let known = self.words.known.get(&ByteOfThread::first(slot, address, store.bits)).copied();
                let sight = Sight { address, value, known, store };
                // A thread that has never acted on the word may have missed any number of its values.
                let is_first = known.is_none() && !sight.is_of_engine();
                if order == Order::Atomic || is_first || self.question.is_some() {
                    self.learn(slot, &sight);
                } else {
                    self.ask(thread, Subject::Word(sight));
                }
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
        clock.publish();
        let bits = bits_of(address, bytes);
        let mut is_descriptor = false;
        for address in words_of(address, bytes) {
            is_descriptor |= self.words.store(address, bits, memory.read_word(address).unwrap_or(0), clock);
        }
        if is_descriptor {
            self.check_descriptor(slot, site_of(thread), address, bytes);
        }
    }

    pub(super) fn ask(&mut self, thread: &Context, subject: Subject) {
        self.question = Some(Box::new(Question { scalars: thread.scalars.clone(), subject }));
    }

    /// The thread acts on the word, so all that came before its store is ordered before what follows.
    pub(crate) fn learn(&mut self, slot: usize, sight: &Sight) {
        self.threads[slot].acquire(&sight.store.release);
        self.words.known.insert(ByteOfThread::first(slot, sight.address, sight.store.bits), sight.value);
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

    /// Reports a write to a descriptor that may be in use.
    pub(crate) fn check_descriptor(&mut self, slot: usize, site: Site, address: u32, bytes: u32) {
        if let Some(push) = self.unseen_descriptor(slot, address, bytes) {
            self.report(HazardKind::ChangedDescriptor, address, site, Some(push));
        }
    }
}

fn site_of(thread: &Context) -> Site {
    Site { address: thread.pc, stack: thread.calls.id() }
}
