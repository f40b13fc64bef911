//! One thread's exact profile. Each packet adds to a counter of its own, so nothing is sampled.

use std::ops::Range;

use foldhash::HashMap;

use super::{Sample, Site, StackId, Stall};
use crate::time::{TICKS_PER_CYCLE, Ticks, exact_cycles};

/// Vector packets that are further apart than this belong to two spans.
const SPAN_GAP: Ticks = 400 * TICKS_PER_CYCLE;
const UNUSED: Site = Site { address: 0, stack: StackId(u32::MAX) };

#[derive(Clone, Copy, Debug)]
struct SiteCounts {
    site: Site,
    packets: u64,
    /// Without the stalls.
    working: Ticks,
    stalls: [Ticks; Stall::ALL.len()],
    scalar_ddr_accesses: u64,
}

impl SiteCounts {
    const fn at(site: Site) -> Self {
        Self { site, packets: 0, working: 0, stalls: [0; _], scalar_ddr_accesses: 0 }
    }

    fn add(&mut self, other: &Self) {
        self.packets += other.packets;
        self.working += other.working;
        self.scalar_ddr_accesses += other.scalar_ddr_accesses;
        for (total, stall) in self.stalls.iter_mut().zip(other.stalls) {
            *total += stall;
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Tallies {
    /// All that the thread has run.
    pub packets: u64,
    /// By the packet's index, for the stack that last ran it.
    latest: Vec<SiteCounts>,
    /// The indices in `latest` that are in use.
    used: Vec<u32>,
    /// What other stacks left in `latest`.
    displaced: HashMap<Site, SiteCounts>,
    present: usize,
    vector_span: Range<Ticks>,
    vector_spans: Vec<Range<Ticks>>,
    pub is_recorded: bool,
}

/// A copy of a thread starts with an empty profile, as it is run only to compare results.
impl Clone for Tallies {
    fn clone(&self) -> Self {
        Self { packets: self.packets, ..Self::default() }
    }
}

impl Tallies {
    #[inline(always)]
    pub(crate) fn enter(&mut self, index: u32, site: Site, cost: Ticks) {
        self.packets += 1;
        self.present = index as usize;
        match self.latest.get_mut(index as usize) {
            Some(tally) if tally.site.stack == site.stack => {
                tally.packets += 1;
                tally.working += cost;
            }
            _ => self.displace(index, SiteCounts { packets: 1, working: cost, ..SiteCounts::at(site) }),
        }
    }

    #[inline(always)]
    pub(crate) fn stall(&mut self, cause: Stall, ticks: Ticks) {
        if let Some(tally) = self.latest.get_mut(self.present) {
            tally.stalls[cause as usize] += ticks;
        }
    }

    #[inline(always)]
    pub(crate) fn spend(&mut self, ticks: Ticks) {
        if let Some(tally) = self.latest.get_mut(self.present) {
            tally.working += ticks;
        }
    }

    #[inline(always)]
    pub(crate) fn count_scalar_ddr(&mut self) {
        if let Some(tally) = self.latest.get_mut(self.present) {
            tally.scalar_ddr_accesses += 1;
        }
    }

    /// Charges a wait, which may have begun in an earlier segment.
    pub(crate) fn wait(&mut self, site: Site, cause: Stall, ticks: Ticks) {
        self.displaced.entry(site).or_insert(SiteCounts::at(site)).stalls[cause as usize] += ticks;
    }

    #[inline(always)]
    pub(crate) fn note_vector_packet(&mut self, end: Ticks, cost: Ticks) {
        if end > self.vector_span.end + SPAN_GAP || self.vector_span.is_empty() {
            self.end_vector_span();
            self.vector_span.start = end - cost;
        }
        self.vector_span.end = end;
    }

    #[cold]
    pub(crate) fn end_vector_span(&mut self) {
        let span = std::mem::take(&mut self.vector_span);
        if self.is_recorded && !span.is_empty() {
            self.vector_spans.push(span);
        }
    }

    pub(super) fn take_vector_spans(&mut self) -> Vec<Range<Ticks>> {
        self.end_vector_span();
        std::mem::take(&mut self.vector_spans)
    }

    /// Empties the profile, into samples in the order of their sites.
    pub(super) fn take_samples(&mut self, thread: u32) -> Vec<Sample> {
        for index in self.used.drain(..) {
            let tally = std::mem::replace(&mut self.latest[index as usize], SiteCounts::at(UNUSED));
            self.displaced.entry(tally.site).or_insert(SiteCounts::at(tally.site)).add(&tally);
        }
        let sample = |tally: SiteCounts| Sample {
            thread,
            site: tally.site,
            packets: tally.packets,
            cycles: exact_cycles(tally.working + tally.stalls.iter().sum::<Ticks>()),
            stalls: tally.stalls.map(exact_cycles),
            scalar_ddr_accesses: tally.scalar_ddr_accesses,
        };
        let mut samples: Vec<_> = self.displaced.drain().map(|(_, tally)| sample(tally)).collect();
        samples.sort_unstable_by_key(|sample| sample.site);
        samples
    }

    #[inline(never)]
    fn displace(&mut self, index: u32, tally: SiteCounts) {
        if self.latest.len() <= index as usize {
            self.latest.resize(index as usize + 1, SiteCounts::at(UNUSED));
        }
        let old = std::mem::replace(&mut self.latest[index as usize], tally);
        if old.site == UNUSED {
            self.used.push(index);
        } else if self.is_recorded {
            self.displaced.entry(old.site).or_insert(SiteCounts::at(old.site)).add(&old);
        }
    }
}
