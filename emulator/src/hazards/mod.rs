//! The hazard detector.
//!
//! The goal is to find a race that one chip's speeds hide. So it never asks whether two accesses overlapped in
//! time. It asks whether the program *ordered* them: through a flag, a join, a lock, or a descriptor's `done`
//! bit. Each thread and each DMA engine has a vector clock, and HMX counts as the thread that drives it.

mod clocks;
mod report;
mod transfers;
mod vtcm;
mod words;

use std::ops::Range;

use foldhash::{HashMap, HashSet};

pub(crate) use clocks::Release;
use clocks::{Actor, Clock, Knowledge};
pub use report::{Hazard, HazardKind};
use transfers::{Chain, Regions};
use vtcm::{Access, Shadow};
pub(crate) use vtcm::{LineMask, LinePart, StaleRead};
use words::Words;
pub(crate) use words::{Question, Sight, Subject};

use crate::activity::Site;
use crate::dma::ENGINES;
use crate::time::Ticks;

/// Whether a scalar access is a locked, acquiring or releasing one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Plain,
    Atomic,
}

/// A hazard before its sites are named.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Finding {
    pub kind: HazardKind,
    pub at: Ticks,
    pub address: u32,
    pub site: Site,
    pub other: Option<Site>,
}

/// What makes a finding differ from earlier ones: its kind and its two sides, as sites or as functions.
#[derive(PartialEq, Eq, Hash)]
struct Identity<T> {
    kind: HazardKind,
    sides: [Option<T>; 2],
}

pub(crate) struct Hazards {
    /// The time at which the running thread's turn began.
    pub now: Ticks,
    /// Asked by the load or the `dmpoll` that has just run.
    pub question: Option<Box<Question>>,
    threads: Vec<Clock>,
    chains: Vec<Chain>,
    /// What the host has been told, and so tells each call and request.
    host: Knowledge,
    /// By a thread's number, what it knew when it ended.
    ended: HashMap<u32, Release>,
    /// By the address of a mutex or the like.
    objects: HashMap<u32, Knowledge>,
    vtcm: Shadow,
    /// The end of the VTCM that the program holds, or the highest address if it holds none.
    pub granted_end: u32,
    words: Words,
    regions: Regions,
    findings: Vec<Finding>,
    found_sites: HashSet<Identity<Site>>,
    told_functions: HashSet<Identity<String>>,
}

impl Hazards {
    pub(crate) fn new(vtcm: Range<u32>) -> Self {
        Self {
            now: 0,
            question: None,
            threads: (0..ENGINES).map(|slot| Clock::of(Actor::thread(slot))).collect(),
            chains: (0..ENGINES).map(Chain::new).collect(),
            host: Knowledge::default(),
            ended: HashMap::default(),
            objects: HashMap::default(),
            vtcm: Shadow::new(vtcm),
            granted_end: u32::MAX,
            words: Words::default(),
            regions: Regions::default(),
            findings: Vec::new(),
            found_sites: HashSet::default(),
            told_functions: HashSet::default(),
        }
    }

    /// A thread's access to some bytes of the line at `line`.
    #[inline(never)]
    pub(crate) fn access_line(&mut self, slot: usize, site: Site, line: u32, mask: LineMask, writes: bool) {
        if self.vtcm.holds(line) {
            self.check_grant(line, mask, site);
            let clock = &mut self.threads[slot];
            let access = Access { mask, moment: clock.tick(), site, writes };
            if let Some(rival) = self.vtcm.record(line, &access, clock) {
                self.report_rivals(line, &access, &rival);
            }
        } else if self.regions.may_conflict(line, writes) {
            self.check_ddr(slot, site, line, mask, writes);
        }
    }

    #[inline]
    pub(crate) fn access_range(&mut self, slot: usize, site: Site, address: u32, bytes: u32, writes: bool) {
        for LinePart { line, mask } in vtcm::lines(address, bytes) {
            self.access_line(slot, site, line, mask, writes);
        }
    }

    pub(crate) fn fork(&mut self, parent: usize, child: usize) {
        let release = self.threads[parent].release();
        self.threads[child].acquire(&release);
    }

    /// The host learns of the end of a call that it made.
    pub(crate) fn end_thread(&mut self, slot: usize, number: u32, is_host_call: bool) {
        if is_host_call {
            self.tell_host(slot);
        }
        self.ended.insert(number, self.threads[slot].release());
    }

    pub(crate) fn join(&mut self, slot: usize, number: u32) {
        if let Some(release) = self.ended.remove(&number) {
            self.threads[slot].acquire(&release);
        }
    }

    pub(crate) fn tell_host(&mut self, slot: usize) {
        self.host.add(&self.threads[slot].release());
    }

    pub(crate) fn start_from_host(&mut self, slot: usize) {
        self.threads[slot].learn(&self.host);
    }

    pub(crate) fn release(&mut self, slot: usize, object: u32) {
        self.objects.entry(object).or_default().add(&self.threads[slot].release());
    }

    pub(crate) fn acquire(&mut self, slot: usize, object: u32) {
        if let Some(knowledge) = self.objects.get(&object) {
            self.threads[slot].learn(knowledge);
        }
    }

    #[cold]
    pub(crate) fn report(&mut self, kind: HazardKind, address: u32, site: Site, other: Option<Site>) {
        if self.found_sites.insert(Identity { kind, sides: [Some(site), other] }) {
            self.findings.push(Finding { kind, at: self.now, address, site, other });
        }
    }

    /// From now on, all that VTCM holds is stale.
    pub(crate) fn begin_op(&mut self) {
        self.vtcm.begin_op();
    }

    pub(crate) fn stale_reads(&self) -> &[StaleRead] {
        &self.vtcm.stale_reads
    }

    pub(crate) fn has_reported(&self, kind: HazardKind, site: Site) -> bool {
        self.found_sites.contains(&Identity { kind, sides: [Some(site), None] })
    }

    pub(crate) fn take_findings(&mut self) -> Vec<Finding> {
        std::mem::take(&mut self.findings)
    }

    /// False if a hazard of this kind between the same two functions was told before.
    pub(crate) fn is_news(&mut self, hazard: &Hazard) -> bool {
        let mut functions = [Some(hazard.function.clone()), hazard.other_function.clone()];
        functions.sort();
        self.told_functions.insert(Identity { kind: hazard.kind, sides: functions })
    }

    /// The rest of VTCM is there in the emulator, but a device need not map it for the program.
    #[inline]
    fn check_grant(&mut self, line: u32, mask: LineMask, site: Site) {
        if line >= self.granted_end && mask != 0 {
            self.report(HazardKind::OutOfBounds, line + mask.trailing_zeros(), site, None);
        }
    }

    fn record_vtcm(&mut self, line: u32, access: &Access, clock: &Clock) {
        self.check_grant(line, access.mask, access.site);
        if let Some(rival) = self.vtcm.record(line, access, clock) {
            self.report_rivals(line, access, &rival);
        }
    }

    /// The kind does not depend on which of the two came first, since that is a matter of speed.
    #[cold]
    fn report_rivals(&mut self, line: u32, new: &Access, old: &Access) {
        let address = line + old.mask.trailing_zeros();
        let [thread, other] = if new.moment.actor.is_engine() { [old, new] } else { [new, old] };
        let kind = if thread.moment.actor.is_engine() == other.moment.actor.is_engine() {
            HazardKind::Race
        } else if thread.writes {
            HazardKind::WriteInFlight
        } else {
            HazardKind::ReadInFlight
        };
        self.report(kind, address, thread.site, Some(other.site));
    }
}
