//! The machine's activity as the notes of a capture.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use hexprof_model::Note;
use hexprof_model::code::{
    self, AccessEngine, CodeProfile, CodeWriter, Interval, IntervalKind, Place, SourceFrame,
};

use super::Inspector;
use crate::{Accessor, Library, Machine, Sample, Segment, Site, StackId, Stall, Touched, Transfer};

/// Names the places of one machine's activity. Keep it for the machine's life, and print every note that it
/// gives: it writes each name once.
#[derive(Debug)]
pub struct Annotator {
    inspector: Inspector,
    /// The packets of the functions seen so far, by offset, without their frames.
    outlines: HashMap<u32, code::Site>,
    /// By guest address.
    sites: HashMap<u32, Arc<code::Site>>,
    stacks: HashMap<StackId, Arc<[Arc<code::Site>]>>,
    writers: HashMap<String, CodeWriter>,
}

impl Annotator {
    /// For the machine that has loaded `library`.
    pub fn new(library: Arc<Library>) -> Self {
        Self {
            inspector: Inspector::new(library),
            outlines: HashMap::default(),
            sites: HashMap::default(),
            stacks: HashMap::default(),
            writers: HashMap::default(),
        }
    }

    /// The profile of an op that is made of `segments`, and whose line gives the cycle `start`.
    pub fn profile(&mut self, machine: &Machine, segments: &[Segment], start: u64) -> CodeProfile {
        let since =
            |cycles: &Range<u64>| cycles.start.saturating_sub(start)..cycles.end.saturating_sub(start);
        let mut profile = CodeProfile::default();
        self.add_samples(machine, segments, &mut profile);
        for segment in segments {
            for transfer in &segment.transfers {
                let mut descriptor = self.descriptor(machine, transfer);
                descriptor.pushed = transfer.pushed.saturating_sub(start);
                descriptor.cycles = since(&transfer.cycles);
                profile.descriptors.push(descriptor);
            }
            for call in &segment.calls {
                let kind = IntervalKind::Call(self.place(machine, call.callee));
                profile.intervals.push(Interval::new(call.thread, since(&call.cycles), kind));
            }
            let waits = segment.waits.iter().map(|wait| {
                Interval::new(wait.thread, since(&wait.cycles), IntervalKind::Wait(cause(wait.cause)))
            });
            let jobs = segment.spans.iter().filter(|span| span.unit == Accessor::Hmx).map(|job| {
                Interval::new(job.thread, since(&job.cycles), IntervalKind::Hmx(job.tile_multiplies))
            });
            profile.intervals.extend(waits.chain(jobs));
        }
        profile.intervals.retain(|interval| !interval.cycles.is_empty());
        profile.vtcm = last_uses(segments).iter().map(|touched| self.vtcm_use(machine, touched)).collect();
        profile
    }

    /// The lines to print just before the op's own line in `session`.
    pub fn notes(&mut self, session: &str, profile: &CodeProfile) -> Vec<Note> {
        let notes = self.writers.entry(session.to_owned()).or_default().notes(profile);
        notes.into_iter().map(|note| Note::Code { session: session.to_owned(), note }).collect()
    }

    /// Sums the threads at each site. The machine's cycles have fractions, which are carried on within a
    /// thread, so that the samples add up to exactly the threads' time.
    fn add_samples(&mut self, machine: &Machine, segments: &[Segment], profile: &mut CodeProfile) {
        let mut threads: BTreeMap<u32, (code::ThreadTime, f64)> = BTreeMap::new();
        for known in segments.iter().flat_map(|segment| &segment.threads) {
            threads.entry(known.number).or_default().0.name.clone_from(&known.name);
        }
        let mut by_site: BTreeMap<Site, code::Spent> = BTreeMap::new();
        for sample in segments.iter().flat_map(|segment| &segment.samples) {
            let (thread, exact) = threads.entry(sample.thread).or_default();
            *exact += sample.cycles;
            let cycles = (exact.round() as u64).saturating_sub(thread.cycles);
            thread.number = sample.thread;
            thread.cycles += cycles;
            let spent = spent(sample, cycles);
            thread.idle_cycles += spent.stall(code::Stall::Idle);
            by_site.entry(sample.site).or_default().add(&spent);
        }
        profile.threads =
            threads.into_values().map(|(thread, _)| thread).filter(|thread| thread.cycles > 0).collect();
        for (site, spent) in by_site.into_iter().filter(|(_, spent)| spent.cycles > 0 || spent.packets > 0) {
            let mut sample = code::PlaceTime::default();
            sample.place = self.place(machine, site);
            sample.spent = spent;
            profile.samples.push(sample);
        }
    }

    fn descriptor(&mut self, machine: &Machine, transfer: &Transfer) -> code::Descriptor {
        let mut descriptor = code::Descriptor::default();
        descriptor.thread = transfer.thread;
        descriptor.place = self.place(machine, transfer.site);
        descriptor.direction = transfer.direction;
        descriptor.row_bytes = transfer.row_bytes;
        descriptor.rows = transfer.rows;
        descriptor.waited = transfer.waited;
        descriptor
    }

    fn vtcm_use(&mut self, machine: &Machine, touched: &Touched) -> code::VtcmUse {
        let mut used = code::VtcmUse::default();
        used.bytes = touched.bytes.clone();
        used.place = self.place(machine, touched.site);
        used.written = touched.written;
        used.engine = match touched.unit {
            Accessor::Scalar => AccessEngine::Scalar,
            Accessor::Hvx => AccessEngine::Hvx,
            Accessor::Hmx => AccessEngine::Hmx,
            Accessor::Dma => AccessEngine::Dma,
        };
        used
    }

    fn place(&mut self, machine: &Machine, site: Site) -> Place {
        if !self.stacks.contains_key(&site.stack) {
            let calls = std::iter::successors(machine.caller(site.stack), |call| machine.caller(call.stack));
            let mut callers: Vec<_> = calls.map(|call| self.site(machine, call.address)).collect();
            callers.reverse();
            self.stacks.insert(site.stack, callers.into());
        }
        Place::new(Arc::clone(&self.stacks[&site.stack]), self.site(machine, site.address))
    }

    fn site(&mut self, machine: &Machine, address: u32) -> Arc<code::Site> {
        if let Some(site) = self.sites.get(&address) {
            return Arc::clone(site);
        }
        let site = Arc::new(self.own_site(address.wrapping_sub(machine.base())).unwrap_or_else(|| {
            let mut site = code::Site::default();
            let name = machine.frames_at(address).pop().map(|frame| frame.function).unwrap_or_default();
            site.frames = vec![SourceFrame::new(name.into(), None, None)];
            site
        }));
        self.sites.insert(address, Arc::clone(&site));
        site
    }

    /// `None` for an import, and for the stub before a function, whose time then goes to that function.
    fn own_site(&mut self, offset: u32) -> Option<code::Site> {
        let function = self.inspector.function_at(offset).filter(|function| !function.stub)?;
        if !self.outlines.contains_key(&function.start) {
            let packets = self.inspector.outline(function).packets.into_iter();
            self.outlines.extend(packets.filter_map(|packet| Some((packet.site.address?, packet.site))));
        }
        let mut site = self.outlines.get(&offset).cloned().unwrap_or_default();
        site.address = Some(offset);
        site.frames = self.inspector.frames_at(offset);
        Some(site)
    }
}

fn cause(stall: Stall) -> code::Stall {
    match stall {
        Stall::Interlock => code::Stall::Interlock,
        Stall::CacheMiss => code::Stall::CacheMiss,
        Stall::Vtcm => code::Stall::Vtcm,
        Stall::Dma => code::Stall::DmaWait,
        Stall::Hmx => code::Stall::HmxWait,
        Stall::Join => code::Stall::Join,
        Stall::Idle => code::Stall::Idle,
    }
}

fn spent(sample: &Sample, cycles: u64) -> code::Spent {
    let mut spent = code::Spent::default();
    spent.cycles = cycles;
    spent.packets = sample.packets;
    spent.scalar_ddr_accesses = sample.scalar_ddr_accesses;
    for (stall, lost) in Stall::ALL.into_iter().zip(sample.stalls) {
        spent.set_stall(cause(stall), (lost.round() as u64).min(cycles));
    }
    spent
}

/// The last read and the last write of each block over all the segments, with like neighbours joined.
fn last_uses(segments: &[Segment]) -> Vec<Touched> {
    const BLOCK_BYTES: u32 = 2048;
    let mut blocks = BTreeMap::new();
    for touched in segments.iter().flat_map(|segment| &segment.touched) {
        let starts = touched.bytes.clone().step_by(BLOCK_BYTES as usize);
        blocks.extend(starts.map(|start| ((touched.written, start), touched)));
    }
    let mut uses: Vec<Touched> = Vec::new();
    for ((written, start), touched) in blocks {
        let goes_on = |last: &Touched| {
            last.written == written
                && last.bytes.end == start
                && last.site == touched.site
                && last.unit == touched.unit
        };
        let first = uses.pop_if(|last| goes_on(last)).map_or(start, |last| last.bytes.start);
        uses.push(Touched { bytes: first..start + BLOCK_BYTES, ..touched.clone() });
    }
    uses
}
