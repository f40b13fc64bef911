//! Trials: running a few scalar packets ahead to see what they would do, then undoing them.
//!
//! Two questions are answered this way. Is the thread spinning, so that it can be put aside until a word
//! changes? And does it act on a value that another thread stored, or on its engine's state, or only look at it?

use super::code::Code;
use super::{Core, Scalars};
use crate::Memory;
use crate::hazards::{Question, Sight, Subject};
use crate::memory::PAIR_BYTES;
use crate::time::Ticks;

/// The most packets that a trial runs.
const PACKETS: usize = 64;

/// A word that a spinning thread reads.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Watch {
    pub address: u32,
    bytes: u32,
    value: u64,
}

#[derive(PartialEq)]
struct StoredByte {
    address: u32,
    value: u8,
}

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts about a trial")]
pub(crate) struct Trial {
    /// Memory never gets them.
    stored: Vec<StoredByte>,
    loads: Vec<Watch>,
    changes_memory: bool,
    /// It met something whose outcome a trial cannot know.
    spoiled: bool,
    pub pause: Ticks,
    pub polls_dma: bool,
    /// Its first `dmpoll` finds the engine running.
    pub imagines_dma: bool,
}

impl Trial {
    pub(super) fn spoil(&mut self) {
        self.spoiled = true;
    }

    pub(super) fn overlay(&self, address: u32, out: &mut [u8]) {
        for stored in &self.stored {
            if let Some(place) = out.get_mut(stored.address.wrapping_sub(address) as usize) {
                *place = stored.value;
            }
        }
    }

    pub(super) fn note_load(&mut self, address: u32, bytes: u32, value: u64) {
        self.loads.push(Watch { address, bytes, value });
    }

    pub(super) fn note_store(&mut self, address: u32, data: &[u8], changes: bool) {
        let bytes = (address..=u32::MAX).zip(data);
        self.stored.extend(bytes.map(|(address, &value)| StoredByte { address, value }));
        self.changes_memory |= changes;
    }
}

/// A loop that does the same for ever, unless one of the words that it reads changes.
#[derive(Clone, Debug)]
pub(crate) struct Spin {
    pub watches: Vec<Watch>,
    /// It also polls its DMA engine, which is running.
    pub polls_dma: bool,
    /// The time of one turn of the loop.
    pub period: Ticks,
}

impl Spin {
    pub(crate) fn has_changed(&self, memory: &Memory) -> bool {
        self.watches.iter().any(|watch| {
            let mut now = [0; PAIR_BYTES as usize];
            let is_mapped = memory.read_in_page(watch.address, &mut now[..watch.bytes as usize]);
            !is_mapped || u64::from_le_bytes(now) != watch.value
        })
    }
}

/// The state after one packet of a trial.
struct AfterPacket {
    pc: u32,
    scalars: Scalars,
    /// The bytes stored so far.
    stored: usize,
}

impl Core {
    /// The loop that the thread is caught in, if it is.
    pub(crate) fn find_spin(&mut self, code: &mut Code) -> Option<Spin> {
        let start = self.thread.pc;
        let mut first_turn: Option<(Scalars, usize)> = None;
        let mut trial = Trial::default();
        let packets = self.try_out(&mut trial, |core| {
            for count in 0..PACKETS {
                if !core.try_packet(code, 0) || core.trial.as_ref()?.changes_memory {
                    return None;
                }
                if core.thread.pc != start {
                    continue;
                }
                // The first turn may still replace values from before the loop.
                match &first_turn {
                    None => first_turn = Some((core.thread.scalars.clone(), count)),
                    Some((scalars, then)) => {
                        return scalars.same_as(&core.thread.scalars).then_some(count - then);
                    }
                }
            }
            None
        });
        let period = packets? as u64 * self.costs.packet + trial.pause / 2;
        Some(Spin { watches: trial.loads, polls_dma: trial.polls_dma, period })
    }

    /// Tells the hazard detector if the thread acts on what it read in step `step`.
    pub(super) fn answer(&mut self, code: &mut Code, step: usize, question: &Question) {
        let acts = match &question.subject {
            Subject::Word(sight) => self.depends_on_value(code, step, &question.scalars, sight),
            Subject::IdleEngine => self.depends_on_poll(code, step, &question.scalars),
        };
        let Some(hazards) = self.hazards.as_mut().filter(|_| acts) else { return };
        match &question.subject {
            Subject::Word(sight) => hazards.learn(self.thread.slot, sight),
            Subject::IdleEngine => hazards.see_engine_idle(self.thread.slot),
        }
    }

    /// Whether the thread would have acted otherwise, had the load seen an older value. Where a trial cannot
    /// tell, it would have.
    fn depends_on_value(&mut self, code: &mut Code, step: usize, scalars: &Scalars, sight: &Sight) -> bool {
        let actual = self.follow(code, step, scalars, Trial::default());
        sight.older_values().any(|older| {
            let mut trial = Trial::default();
            trial.note_store(sight.address, &older.to_le_bytes(), true);
            !actual.converges_with(&self.follow(code, step, scalars, trial))
        })
    }

    /// Whether it would have acted otherwise, had the engine been running. Where a trial cannot tell, it would
    /// have, unless it seems to wait for one descriptor.
    fn depends_on_poll(&mut self, code: &mut Code, step: usize, scalars: &Scalars) -> bool {
        let actual = self.follow(code, step, scalars, Trial::default());
        let imagined = self.follow(code, step, scalars, Trial { imagines_dma: true, ..Trial::default() });
        let slot = self.thread.slot;
        let polls_descriptor = self.hazards.as_ref().is_some_and(|hazards| hazards.polls_descriptor(slot));
        actual.parts_from(&imagined) || !(actual.converges_with(&imagined) || polls_descriptor)
    }

    fn follow(&mut self, code: &mut Code, step: usize, scalars: &Scalars, mut trial: Trial) -> TrialPath {
        let given = trial.stored.len();
        let moments = self.try_out(&mut trial, |core| {
            core.thread.scalars = scalars.clone();
            let mut moments = Vec::new();
            while moments.len() < PACKETS / 2
                && core.try_packet(code, if moments.is_empty() { step } else { 0 })
            {
                let stored = core.trial.as_ref().map_or(0, |trial| trial.stored.len() - given);
                moments.push(AfterPacket {
                    pc: core.thread.pc,
                    scalars: core.thread.scalars.clone(),
                    stored,
                });
            }
            moments
        });
        TrialPath { moments, stored: trial.stored.split_off(given) }
    }

    fn try_out<T>(&mut self, trial: &mut Trial, run: impl FnOnce(&mut Self) -> T) -> T {
        let scalars = self.thread.scalars.clone();
        let reservation = self.thread.reservation;
        let pc = self.thread.pc;
        let next_pc = self.next_pc;
        self.trial = Some(std::mem::take(trial));
        self.observed = true;
        let result = run(self);
        self.observed = self.hazards.is_some();
        self.thread.scalars = scalars;
        self.thread.reservation = reservation;
        self.thread.pc = pc;
        self.next_pc = next_pc;
        *trial = self.trial.take().unwrap_or_default();
        result
    }

    /// Runs the present packet from one of its steps on. False if a trial cannot.
    fn try_packet(&mut self, code: &mut Code, first_step: usize) -> bool {
        let pc = self.thread.pc;
        if code.get(pc).is_none() && code.add(pc, &self.memory, self.arch).is_err() {
            return false;
        }
        let Some(packet) = code.get(pc).filter(|packet| packet.can_be_tried) else { return false };
        if first_step == 0 {
            self.next_pc = packet.end;
        }
        for step in &packet.steps[first_step..] {
            (step.exec)(self, &step.operands);
        }
        self.thread.pc = self.next_pc;
        self.trial.as_ref().is_some_and(|trial| !trial.spoiled)
    }
}

/// What a thread did in a trial.
struct TrialPath {
    moments: Vec<AfterPacket>,
    stored: Vec<StoredByte>,
}

impl TrialPath {
    fn parts_from(&self, other: &Self) -> bool {
        self.moments.iter().zip(&other.moments).any(|(ours, theirs)| ours.pc != theirs.pc)
    }

    /// Whether both take the same way and store the same, until their registers are equal too.
    fn converges_with(&self, other: &Self) -> bool {
        for (ours, theirs) in self.moments.iter().zip(&other.moments) {
            if ours.pc != theirs.pc || self.stored[..ours.stored] != other.stored[..theirs.stored] {
                return false;
            }
            if ours.scalars.same_as(&theirs.scalars) {
                return true;
            }
        }
        false
    }
}
