//! Transfers that their thread has not yet seen finish.
//!
//! For the detector a transfer lasts from its push until the program learns that it is done, however quick it
//! really was. Its side in VTCM is an access by the engine. Its side in DDR, and its descriptor, are looked up here.

use std::collections::VecDeque;

use super::clocks::{Actor, Clock, Moment, Release};
use super::vtcm::{LineMask, LinePart, lines};
use super::{HazardKind, Hazards, Subject};
use crate::Memory;
use crate::activity::Site;
use crate::dma::{DONE, Descriptor, STATE_OFFSET, TransferSide};
use crate::memory::WORD_BYTES;
use crate::processor::Context;

/// DDR is counted in regions of 64 KiB, so that most accesses need no search.
const REGION_BITS: u32 = 16;
const REGIONS: usize = 1 << (u32::BITS - REGION_BITS);
/// A program that never looks at its descriptors would otherwise make every search longer.
const MAX_UNSEEN: usize = 4096;

struct Unseen {
    descriptor: Descriptor,
    moment: Moment,
    push: Site,
}

pub(super) struct Chain {
    clock: Clock,
    unseen: VecDeque<Unseen>,
    /// The thread's latest load was of a descriptor.
    pub polls_descriptor: bool,
}

impl Chain {
    pub(super) fn new(slot: usize) -> Self {
        Self { clock: Clock::of(Actor::engine(slot)), unseen: VecDeque::new(), polls_descriptor: false }
    }
}

/// For each region, the unseen transfers that read it and that write it.
pub(super) struct Regions(Vec<[u32; 2]>);

impl Default for Regions {
    fn default() -> Self {
        Self(vec![[0; 2]; REGIONS])
    }
}

impl Regions {
    fn count(&mut self, descriptor: &Descriptor, change: i32) {
        for side in descriptor.sides() {
            let last = u64::from(side.address) + descriptor.extent(side).saturating_sub(1);
            let regions =
                (side.address >> REGION_BITS) as usize..=((last >> REGION_BITS) as usize).min(REGIONS - 1);
            for counts in &mut self.0[regions] {
                let count = &mut counts[usize::from(side.is_written)];
                *count = count.wrapping_add_signed(change);
            }
        }
    }

    #[inline]
    pub(super) fn may_conflict(&self, address: u32, writes: bool) -> bool {
        let [readers, writers] = self.0[(address >> REGION_BITS) as usize];
        writers != 0 || (writes && readers != 0)
    }
}

impl Hazards {
    /// `dmstart`, or `dmlink` with the descriptor that it appends to.
    pub(crate) fn start_chain(&mut self, slot: usize, site: Site, tail: Option<u32>, first: u32) {
        self.forget_seen_transfers(slot);
        let Some(latest) = self.chains[slot].unseen.back() else { return };
        if tail != Some(latest.descriptor.address) {
            self.report(HazardKind::SecondChain, first, site, Some(latest.push));
        }
    }

    /// Gives what the end of the transfer will tell.
    pub(crate) fn push_transfer(&mut self, slot: usize, site: Site, descriptor: &Descriptor) -> Release {
        let pusher = self.threads[slot].release();
        let mut clock = self.chains[slot].clock.clone();
        clock.acquire(&pusher);
        let moment = clock.tick();
        for side in descriptor.sides() {
            if self.vtcm.holds(side.address) {
                let writes = side.is_written;
                for LinePart { line, mask } in
                    descriptor.runs(side).flat_map(|run| lines(run.address, run.bytes))
                {
                    self.record_vtcm(line, &super::Access { mask, moment, site, writes }, &clock);
                }
            }
        }
        for offset in (0..descriptor.bytes).step_by(WORD_BYTES as usize) {
            self.words.entry(descriptor.address + offset).is_descriptor = true;
        }
        self.regions.count(descriptor, 1);
        let chain = &mut self.chains[slot];
        chain.unseen.push_back(Unseen { descriptor: *descriptor, moment, push: site });
        let is_full = chain.unseen.len() > MAX_UNSEEN;
        if let Some(oldest) = chain.unseen.pop_front_if(|_| is_full) {
            self.regions.count(&oldest.descriptor, -1);
        }
        let release = clock.release();
        chain.clock = clock;
        release
    }

    /// The engine has set the descriptor's `done` bit.
    pub(crate) fn end_transfer(&mut self, memory: &Memory, descriptor: &Descriptor, release: Release) {
        let state = descriptor.address + STATE_OFFSET;
        self.words.stamp(state, release, memory.read_word(state).unwrap_or(0) & !DONE);
    }

    /// A `dmpoll` has found the engine idle. It is a wait only if the thread acts on that.
    pub(crate) fn find_engine_idle(&mut self, thread: &Context) {
        if !self.chains[thread.slot].unseen.is_empty() {
            self.ask(thread, Subject::IdleEngine);
        }
    }

    /// Whether the thread's latest load was of a descriptor, as in a wait for that one alone.
    pub(crate) fn polls_descriptor(&self, slot: usize) -> bool {
        self.chains[slot].polls_descriptor
    }

    /// `dmwait`, or a wait by `dmpoll`.
    pub(crate) fn see_engine_idle(&mut self, slot: usize) {
        self.threads[slot].acquire(&self.chains[slot].clock.release());
        self.forget_seen_transfers(slot);
    }

    pub(super) fn forget_seen_transfers(&mut self, slot: usize) {
        let thread = &self.threads[slot];
        while let Some(seen) = self.chains[slot].unseen.pop_front_if(|unseen| thread.has_seen(unseen.moment))
        {
            self.regions.count(&seen.descriptor, -1);
        }
    }

    /// The push of a descriptor that holds these bytes. Its first word, the link, may change.
    pub(super) fn unseen_descriptor(&self, slot: usize, address: u32, bytes: u32) -> Option<Site> {
        let holds = |descriptor: &Descriptor| {
            address.saturating_add(bytes) > descriptor.address + STATE_OFFSET
                && address < descriptor.address + descriptor.bytes
        };
        self.unseen_by(slot).find(|unseen| holds(&unseen.descriptor)).map(|unseen| unseen.push)
    }

    #[cold]
    pub(super) fn check_ddr(&mut self, slot: usize, site: Site, line: u32, mask: LineMask, writes: bool) {
        let conflict = self.unseen_by(slot).find_map(|unseen| {
            let sides = unseen.descriptor.sides().into_iter().filter(|side| side.is_written || writes);
            let shared =
                sides.fold(0, |shared, side| shared | covered(&unseen.descriptor, side, line)) & mask;
            (shared != 0).then_some((line + shared.trailing_zeros(), unseen.push))
        });
        if let Some((address, push)) = conflict {
            let kind = if writes { HazardKind::WriteInFlight } else { HazardKind::ReadInFlight };
            self.report(kind, address, site, Some(push));
        }
    }

    fn unseen_by(&self, slot: usize) -> impl Iterator<Item = &Unseen> {
        let all = self.chains.iter().flat_map(|chain| &chain.unseen);
        all.filter(move |unseen| !self.threads[slot].has_seen(unseen.moment))
    }
}

/// The bytes of a line that one side of a transfer covers.
fn covered(descriptor: &Descriptor, side: TransferSide, line: u32) -> LineMask {
    let start = i64::from(line) - i64::from(side.address);
    let end = start + i64::from(LineMask::BITS);
    if end <= 0 || start >= descriptor.extent(side) as i64 {
        return 0;
    }
    let stride = i64::from(side.stride).max(1);
    let length = i64::from(descriptor.row_bytes);
    let rows = if side.stride == 0 { 1 } else { i64::from(descriptor.rows) };
    let overlapping = ((start - length).div_euclid(stride) + 1).max(0)..((end - 1) / stride + 1).min(rows);
    let mut mask = 0;
    for row_start in overlapping.map(|row| row * stride) {
        let from = row_start.max(start);
        let to = (row_start + length).min(end);
        mask |= lines((from - start) as u32, (to - from) as u32).map(|part| part.mask).sum::<LineMask>();
    }
    mask
}
