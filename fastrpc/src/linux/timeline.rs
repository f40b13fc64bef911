//! The work of one machine that no op's line has claimed yet.

use std::collections::VecDeque;
use std::ops::Range;

use hexprof_emulator::Hazard;
use hexprof_model::code::CodeProfile;

/// A program that prints no op lines claims nothing. This is enough for a full queue of full batches.
const MAX_STRETCHES: usize = 1 << 16;

/// What happened between two of the program's reads of the timer. An op is one or more of these.
pub(crate) struct Stretch {
    pub cycles: Range<u64>,
    /// Its times count from the start of the stretch.
    pub profile: CodeProfile,
}

/// What a machine has done since its last report.
pub(crate) struct Work {
    pub machine: usize,
    /// Its clock now.
    pub end: u64,
    pub stretches: Vec<Stretch>,
    pub hazards: Vec<Hazard>,
}

struct Arrived {
    /// Counts the reports of all machines.
    order: u64,
    stretch: Stretch,
}

/// What an op's line has claimed.
#[derive(Default)]
pub(crate) struct Claim {
    /// `None` if the op is too short to hold the middle of a stretch.
    pub profile: Option<CodeProfile>,
    /// Found before the op began.
    pub hazards_before: Vec<Hazard>,
    pub hazards: Vec<Hazard>,
}

#[derive(Default)]
pub(crate) struct Timeline {
    /// What the log calls the machine's session, once that is known.
    pub name: Option<String>,
    pub hazards: Vec<Hazard>,
    /// The start of the last op that was placed.
    start: u64,
    end: u64,
    stretches: VecDeque<Arrived>,
}

impl Timeline {
    pub(crate) fn add(&mut self, work: Work, order: u64) {
        self.end = work.end;
        self.hazards.extend(work.hazards);
        self.stretches.extend(work.stretches.into_iter().map(|stretch| Arrived { order, stretch }));
        self.stretches.drain(..self.stretches.len().saturating_sub(MAX_STRETCHES));
    }

    /// For a log whose lines do not say when an op began.
    pub(crate) fn forget_stretches(&mut self) {
        self.stretches.clear();
    }

    /// The first unclaimed cycle whose low bits are these, if the machine has got so far.
    pub(crate) fn cycle_of(&self, stamp: u32) -> Option<u64> {
        Some(self.start + u64::from(stamp.wrapping_sub(self.start as u32))).filter(|&cycle| cycle <= self.end)
    }

    /// Ranks the machines that could have started an op at `stamp`: the lowest is the likeliest.
    pub(crate) fn rank(&self, stamp: u32) -> Option<[u64; 2]> {
        let cycle = self.cycle_of(stamp)?;
        self.stretches.iter().map(|own| [own.stretch.cycles.start.abs_diff(cycle), own.order]).min()
    }

    /// Takes the work of an op, and drops all that came before it.
    pub(crate) fn claim(&mut self, stamp: u32, length: u32) -> Option<Claim> {
        self.start = self.cycle_of(stamp)?;
        let op = self.start..self.start + u64::from(length);
        // The timer that cuts the stretches is read a moment before or after the cycle counter.
        let middle = |own: &Arrived| own.stretch.cycles.start.midpoint(own.stretch.cycles.end);
        let before = self.stretches.partition_point(|own| middle(own) < op.start);
        let after = self.stretches.partition_point(|own| middle(own) < op.end);
        let mut covered = op.clone();
        let mut claim = Claim::default();
        for Arrived { stretch, .. } in self.stretches.drain(..after).skip(before) {
            covered = covered.start.min(stretch.cycles.start)..covered.end.max(stretch.cycles.end);
            append(claim.profile.get_or_insert_default(), stretch, op.start);
        }
        claim.hazards_before = self.hazards.extract_if(.., |hazard| hazard.cycle < covered.start).collect();
        claim.hazards = self.hazards.extract_if(.., |hazard| hazard.cycle <= covered.end).collect();
        Some(claim)
    }
}

/// Adds a stretch to the profile of an op that began at the cycle `start`.
fn append(whole: &mut CodeProfile, stretch: Stretch, start: u64) {
    let moved = |cycle: u64| (stretch.cycles.start + cycle).saturating_sub(start);
    let part = stretch.profile;
    for thread in part.threads {
        match whole.threads.iter_mut().find(|known| known.number == thread.number) {
            Some(known) => {
                known.cycles += thread.cycles;
                known.idle_cycles += thread.idle_cycles;
            }
            None => whole.threads.push(thread),
        }
    }
    whole.samples.extend(part.samples);
    for mut descriptor in part.descriptors {
        descriptor.pushed = moved(descriptor.pushed);
        descriptor.cycles = moved(descriptor.cycles.start)..moved(descriptor.cycles.end);
        whole.descriptors.push(descriptor);
    }
    for mut interval in part.intervals {
        interval.cycles = moved(interval.cycles.start)..moved(interval.cycles.end);
        whole.intervals.extend((!interval.cycles.is_empty()).then_some(interval));
    }
    whole.vtcm.extend(part.vtcm);
}

#[cfg(test)]
mod tests {
    use hexprof_model::code::{Interval, IntervalKind, ThreadTime};

    use super::*;

    /// One thread, with an HMX job in cycles 10 to 20 of each stretch.
    fn timeline(bounds: &[u64]) -> Timeline {
        let stretch = |pair: &[u64]| {
            let mut thread = ThreadTime::default();
            thread.cycles = pair[1] - pair[0];
            let mut profile = CodeProfile::default();
            profile.threads.push(thread);
            profile.intervals.push(Interval::new(0, 10..20, IntervalKind::Hmx(1)));
            Stretch { cycles: pair[0]..pair[1], profile }
        };
        let stretches = bounds.windows(2).map(stretch).collect();
        let mut timeline = Timeline::default();
        timeline.add(Work { machine: 0, end: bounds[bounds.len() - 1], stretches, hazards: Vec::new() }, 0);
        timeline
    }

    #[test]
    fn an_op_gets_its_own_stretches_on_its_own_clock() {
        let profile = timeline(&[0, 100, 400, 1000, 1100]).claim(104, 890).unwrap().profile.unwrap();
        assert_eq!(profile.threads[0].cycles, 900);
        let jobs: Vec<_> = profile.intervals.into_iter().map(|job| job.cycles).collect();
        assert_eq!(jobs, [6..16, 306..316]);
    }

    #[test]
    fn ops_are_placed_after_their_stamps_wrap() {
        const WRAP: u64 = 1 << 32;
        let mut timeline = timeline(&[WRAP - 500, WRAP - 100, WRAP + 50, WRAP + 250]);
        let mut cycles = |stamp, length| Some(timeline.claim(stamp, length)?.profile?.threads[0].cycles);
        assert_eq!(cycles(u32::MAX - 499, 400), Some(400));
        assert_eq!(cycles(50, 200), Some(200));
        assert_eq!(cycles(300, 200), None);
    }
}
