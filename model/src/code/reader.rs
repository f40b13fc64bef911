//! Notes to profiles. A profile that lost any part is dropped whole: its other figures would mislead.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::note::{Body, DIRECTIONS, ENGINES, FrameEntry, SiteEntry, value_of};
use super::{
    CodeNote, CodeProfile, Descriptor, Interval, IntervalKind, Place, PlaceTime, Site, SourceFrame, Spent,
    Stall, VtcmUse,
};
use crate::{NoteError, limits};

/// The most calls in a stack, and the most inlined frames or loops in a site.
const MAX_DEPTH: usize = 256;

/// Reads one session's notes.
#[derive(Debug, Default)]
pub struct CodeReader {
    names: HashMap<u64, Arc<str>>,
    sites: HashMap<u64, Arc<Site>>,
    stacks: HashMap<u64, Arc<[Arc<Site>]>>,
    /// Whether notes have come for the next op.
    pending: bool,
    /// `None` once a part of it was lost.
    profile: Option<CodeProfile>,
    rows_to_come: u64,
}

impl CodeReader {
    /// Takes the session's next note.
    pub fn add(&mut self, note: CodeNote) {
        self.pending = true;
        if self.read(note.0).is_none() {
            self.profile = None;
        }
    }

    /// Whether [`Self::take`] has anything to give.
    pub fn is_pending(&self) -> bool {
        self.pending
    }

    /// The profile of the op whose line has come. An error means that some of its notes were lost.
    pub fn take(&mut self) -> Result<Option<CodeProfile>, NoteError> {
        if !std::mem::take(&mut self.pending) {
            return Ok(None);
        }
        self.profile.take().filter(|_| self.rows_to_come == 0).map(Some).ok_or(NoteError)
    }

    fn read(&mut self, body: Body) -> Option<()> {
        match body {
            Body::Name(entry) => _ = self.names.insert(entry.id, entry.text.into()),
            Body::Site(entry) => {
                // A number from an earlier run must not stand in for one that cannot be read.
                self.sites.remove(&entry.id);
                self.sites.insert(entry.id, Arc::new(self.site(entry)?));
            }
            Body::Stack(entry) => {
                self.stacks.remove(&entry.id);
                let calls = entry.calls.iter().take(MAX_DEPTH).map(|id| self.sites.get(id).cloned());
                self.stacks.insert(entry.id, calls.collect::<Option<_>>()?);
            }
            Body::Op(entry) => {
                self.rows_to_come = entry.rows;
                let fits = entry.rows <= limits::RECORDS_PER_BATCH as u64;
                self.profile = fits.then(|| CodeProfile { threads: entry.threads, ..CodeProfile::default() });
            }
            Body::Spent(rows) => self.extend(&rows, Self::sample, |profile| &mut profile.samples)?,
            Body::Dma(rows) => self.extend(&rows, Self::descriptor, |profile| &mut profile.descriptors)?,
            Body::Calls(rows) => self.extend(&rows, Self::call, |profile| &mut profile.intervals)?,
            Body::Waits(rows) => self.extend(&rows, |_, row| wait(row), |profile| &mut profile.intervals)?,
            Body::Hmx(rows) => self.extend(&rows, |_, row| hmx(row), |profile| &mut profile.intervals)?,
            Body::Vtcm(rows) => self.extend(&rows, Self::vtcm_use, |profile| &mut profile.vtcm)?,
        }
        Some(())
    }

    fn extend<T>(
        &mut self,
        rows: &[Vec<u64>],
        read: fn(&Self, &[u64]) -> Option<T>,
        list: fn(&mut CodeProfile) -> &mut Vec<T>,
    ) -> Option<()> {
        self.rows_to_come = self.rows_to_come.checked_sub(rows.len() as u64)?;
        let entries: Vec<_> = rows.iter().map(|row| read(self, row)).collect::<Option<_>>()?;
        list(self.profile.as_mut()?).extend(entries);
        Some(())
    }

    fn site(&self, mut entry: SiteEntry) -> Option<Site> {
        let name = |id| self.names.get(&id).cloned();
        let frames = entry.frames.iter().take(MAX_DEPTH).map(|&FrameEntry { function, file, line }| {
            let file = file.map_or(Some(None), |file| name(file).map(Some))?;
            Some(SourceFrame::new(name(function)?, file, line))
        });
        entry.loops.truncate(MAX_DEPTH);
        Some(Site {
            address: entry.at,
            frames: frames.collect::<Option<_>>()?,
            instructions: entry.slots.min(Site::SLOTS),
            hvx_units: entry.hvx.min(Site::HVX_UNITS),
            vector_spills: entry.spills,
            loops: entry.loops,
        })
    }

    fn place(&self, stack: u64, site: u64) -> Option<Place> {
        Some(Place::new(Arc::clone(self.stacks.get(&stack)?), Arc::clone(self.sites.get(&site)?)))
    }

    fn sample(&self, row: &[u64]) -> Option<PlaceTime> {
        let &[stack, site, cycles, ref rest @ ..] = row else { return None };
        // The writer leaves out the zeros at the end of a row.
        let mut columns = rest.iter().copied();
        let mut next = || columns.next().unwrap_or(0);
        let packets = next();
        let scalar_ddr_accesses = next();
        let stalls = std::array::from_fn(|_| next().min(cycles));
        let spent = Spent { cycles, packets, scalar_ddr_accesses, stalls };
        Some(PlaceTime { place: self.place(stack, site)?, spent })
    }

    fn descriptor(&self, row: &[u64]) -> Option<Descriptor> {
        let &[stack, site, thread, direction, row_bytes, rows, pushed, start, end, waited] =
            row.first_chunk()?;
        Some(Descriptor {
            thread: thread.try_into().ok()?,
            place: self.place(stack, site)?,
            direction: value_of(&DIRECTIONS, direction)?,
            row_bytes: row_bytes.try_into().ok()?,
            rows: rows.try_into().ok()?,
            pushed,
            cycles: ordered(start, end)?,
            waited,
        })
    }

    fn call(&self, row: &[u64]) -> Option<Interval> {
        let &[stack, site, thread, start, end] = row.first_chunk()?;
        interval(thread, ordered(start, end)?, IntervalKind::Call(self.place(stack, site)?))
    }

    fn vtcm_use(&self, row: &[u64]) -> Option<VtcmUse> {
        let &[stack, site, start, end, engine, written] = row.first_chunk()?;
        Some(VtcmUse {
            bytes: ordered(start.try_into().ok()?, end.try_into().ok()?)?,
            place: self.place(stack, site)?,
            engine: value_of(&ENGINES, engine)?,
            written: written != 0,
        })
    }
}

fn wait(row: &[u64]) -> Option<Interval> {
    let &[thread, start, end, cause] = row.first_chunk()?;
    interval(thread, ordered(start, end)?, IntervalKind::Wait(value_of(Stall::ALL, cause)?))
}

fn hmx(row: &[u64]) -> Option<Interval> {
    let &[thread, start, end, multiplies] = row.first_chunk()?;
    interval(thread, ordered(start, end)?, IntervalKind::Hmx(multiplies))
}

fn interval(thread: u64, cycles: Range<u64>, kind: IntervalKind) -> Option<Interval> {
    Some(Interval::new(thread.try_into().ok()?, cycles, kind))
}

fn ordered<T: PartialOrd>(start: T, end: T) -> Option<Range<T>> {
    (start <= end).then_some(start..end)
}
