//! Results that depend on what VTCM held before the op.
//!
//! Reading such bytes is usual and harmless: a vector runs past the end of a row, and the rest is masked off. So
//! an op that read some is run a second time, from a copy of the machine in which they hold NaNs. Only a
//! difference in the host's buffers is a hazard.

use std::mem::swap;

use foldhash::HashMap;

use super::Machine;
use super::threads::{Thread, ThreadId};
use crate::dma::Dma;
use crate::hazards::{Finding, LineMask, LinePart, StaleRead};
use crate::hmx::Hmx;
use crate::memory::Checkpoint;
use crate::processor::Pmu;
use crate::time::{Caches, TICKS_PER_CYCLE, Ticks};
use crate::{Hazard, HazardKind, Memory, imports};

/// A NaN as a half and as a float.
const POISON: u8 = 0xff;
/// A second run that takes twice as long as the first, and this much more, has lost its way.
const GRACE: Ticks = 100_000 * TICKS_PER_CYCLE;

/// All that a run changes, apart from memory.
#[derive(Clone)]
struct RunState {
    threads: Vec<Thread>,
    threads_made: u32,
    results: HashMap<ThreadId, u64>,
    timing_depth: Option<usize>,
    now: Ticks,
    yielding: bool,
    system: imports::SystemState,
    dma: Dma,
    hmx: Hmx,
    caches: Caches,
    pmu: Pmu,
}

pub(super) struct Snapshot {
    state: RunState,
    memory: Checkpoint,
}

impl Machine {
    /// The first read of VTCM that the program had not written, as a hazard. It is one only if the result
    /// differs for another [`super::Options::stale_vtcm`]. With shared buffers, the machine checks that itself.
    pub fn stale_read_hazard(&self) -> Option<Hazard> {
        let read = self.core.hazards.as_ref()?.stale_reads().first()?;
        let kind = HazardKind::StaleVtcm;
        Some(self.name_hazard(&Finding {
            kind,
            at: self.now,
            address: read.address(),
            site: read.site,
            other: None,
        }))
    }

    pub(super) fn begin_op(&mut self) {
        let Some(hazards) = self.core.hazards.as_mut().filter(|_| self.core.memory.has_shared_buffer())
        else {
            return;
        };
        hazards.begin_op();
        let state = RunState {
            threads: self.threads.clone(),
            threads_made: self.threads_made,
            results: self.results.clone(),
            timing_depth: self.timing_depth,
            now: self.now,
            yielding: self.yielding,
            system: self.system.clone(),
            dma: self.core.dma.clone(),
            hmx: self.core.hmx.clone(),
            caches: self.core.caches.clone(),
            pmu: self.core.pmu.clone(),
        };
        self.before_op = Some(Box::new(Snapshot { state, memory: self.core.memory.checkpoint() }));
    }

    pub(super) fn check_for_stale_vtcm(&mut self, awaited: Option<ThreadId>) {
        let Some(before) = self.before_op.take().filter(|_| self.core.memory.has_results()) else { return };
        let Some(mut hazards) = self.core.replace_hazards(None) else { return };
        let reads = hazards.stale_reads().to_vec();
        if !reads.is_empty() && self.differs_if_poisoned(&before, &reads, awaited) {
            // Where a site is known to be at fault, most likely it is again.
            let is_known = |read: &StaleRead| hazards.has_reported(HazardKind::StaleVtcm, read.site);
            let unknown: Vec<_> = reads.iter().filter(|read| !is_known(read)).cloned().collect();
            let is_new = unknown.len() == reads.len()
                || (!unknown.is_empty() && self.differs_if_poisoned(&before, &unknown, awaited));
            if is_new {
                let culprit = self.culprit(&before, &unknown, awaited);
                hazards.report(HazardKind::StaleVtcm, culprit.address(), culprit.site, None);
            }
        }
        self.core.replace_hazards(Some(hazards));
    }

    /// Halves the reads, which together change the result, until one is left.
    fn culprit<'a>(
        &mut self,
        before: &Snapshot,
        mut reads: &'a [StaleRead],
        awaited: Option<ThreadId>,
    ) -> &'a StaleRead {
        while reads.len() > 1 {
            let (first, second) = reads.split_at(reads.len() / 2);
            reads = if self.differs_if_poisoned(before, first, awaited) { first } else { second };
        }
        &reads[0]
    }

    fn differs_if_poisoned(
        &mut self,
        before: &Snapshot,
        reads: &[StaleRead],
        awaited: Option<ThreadId>,
    ) -> bool {
        let mut memory = self.core.memory.as_it_was(&before.memory);
        for &LinePart { line: address, mask } in reads.iter().flat_map(|read| &read.lines) {
            let mut line = [0; LineMask::BITS as usize];
            memory.read_in_page(address, &mut line);
            let poisoned: [u8; LineMask::BITS as usize] =
                std::array::from_fn(|at| if mask >> at & 1 == 1 { POISON } else { line[at] });
            // The line was read a moment ago, and all of VTCM is writable.
            let _ = memory.write(address, &poisoned);
        }
        let limit = self.now + (self.now - before.state.now) + GRACE;
        let mut state = before.state.clone();
        let was_recording = std::mem::replace(&mut self.core.recorder.is_on, false);
        self.exchange(&mut state, &mut memory);
        let has_ended = self.take_turns(awaited, limit, &mut ()).is_ok();
        self.exchange(&mut state, &mut memory);
        self.core.recorder.is_on = was_recording;
        self.stop = None;
        !has_ended || !self.core.memory.has_same_results(&memory)
    }

    fn exchange(&mut self, state: &mut RunState, memory: &mut Memory) {
        swap(&mut self.threads, &mut state.threads);
        swap(&mut self.threads_made, &mut state.threads_made);
        swap(&mut self.results, &mut state.results);
        swap(&mut self.timing_depth, &mut state.timing_depth);
        swap(&mut self.now, &mut state.now);
        swap(&mut self.yielding, &mut state.yielding);
        swap(&mut self.system, &mut state.system);
        swap(&mut self.core.dma, &mut state.dma);
        swap(&mut self.core.hmx, &mut state.hmx);
        swap(&mut self.core.caches, &mut state.caches);
        swap(&mut self.core.pmu, &mut state.pmu);
        swap(&mut self.core.memory, memory);
    }
}
