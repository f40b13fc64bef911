//! Profiles to notes.

use std::collections::HashMap;
use std::sync::Arc;

use super::note::{
    Body, DIRECTIONS, ENGINES, FrameEntry, NameEntry, OpEntry, SiteEntry, StackEntry, column_of,
};
use super::{CodeNote, CodeProfile, IntervalKind, Place, PlaceTime, Site, Stall};

type Callers = Arc<[Arc<Site>]>;

/// This keeps a line far below the reader's limit.
const ROWS_PER_LINE: usize = 256;

/// A site or a stack that the capture already has.
#[derive(Debug)]
struct Defined<T> {
    id: u64,
    /// Kept so that no other `Arc` can take its address.
    _kept: T,
}

/// Writes one session's profiles. It remembers what it has defined, so every note must reach the capture.
#[derive(Debug, Default)]
pub struct CodeWriter {
    names: HashMap<Arc<str>, u64>,
    /// By the address of the `Arc`.
    sites: HashMap<usize, Defined<Arc<Site>>>,
    stacks: HashMap<usize, Defined<Callers>>,
    notes: Vec<CodeNote>,
}

impl CodeWriter {
    /// The notes to print before the op's line.
    pub fn notes(&mut self, profile: &CodeProfile) -> Vec<CodeNote> {
        let spent: Vec<_> = profile.samples.iter().map(|sample| self.spent_row(sample)).collect();
        let mut dma = Vec::new();
        for descriptor in &profile.descriptors {
            let direction = column_of(&DIRECTIONS, &descriptor.direction);
            let shape =
                [descriptor.thread.into(), direction, descriptor.row_bytes.into(), descriptor.rows.into()];
            let times =
                [descriptor.pushed, descriptor.cycles.start, descriptor.cycles.end, descriptor.waited];
            dma.push(self.row(&descriptor.place, shape.into_iter().chain(times)));
        }
        let mut calls = Vec::new();
        let mut waits = Vec::new();
        let mut hmx = Vec::new();
        for interval in &profile.intervals {
            let when = [interval.thread.into(), interval.cycles.start, interval.cycles.end];
            match &interval.kind {
                IntervalKind::Call(place) => calls.push(self.row(place, when)),
                IntervalKind::Wait(cause) => {
                    waits.push([&when[..], &[column_of(Stall::ALL, cause)]].concat());
                }
                IntervalKind::Hmx(multiplies) => hmx.push([&when[..], &[*multiplies]].concat()),
            }
        }
        let mut vtcm = Vec::new();
        for used in &profile.vtcm {
            let engine = column_of(&ENGINES, &used.engine);
            let columns = [used.bytes.start.into(), used.bytes.end.into(), engine, used.written.into()];
            vtcm.push(self.row(&used.place, columns));
        }

        let rows = (profile.records() - profile.threads.len()) as u64;
        self.notes.push(CodeNote(Body::Op(OpEntry { threads: profile.threads.clone(), rows })));
        self.add_lines(&spent, Body::Spent);
        self.add_lines(&dma, Body::Dma);
        self.add_lines(&calls, Body::Calls);
        self.add_lines(&waits, Body::Waits);
        self.add_lines(&hmx, Body::Hmx);
        self.add_lines(&vtcm, Body::Vtcm);
        std::mem::take(&mut self.notes)
    }

    fn add_lines(&mut self, rows: &[Vec<u64>], kind: fn(Vec<Vec<u64>>) -> Body) {
        self.notes.extend(rows.chunks(ROWS_PER_LINE).map(|rows| CodeNote(kind(rows.to_vec()))));
    }

    fn spent_row(&mut self, PlaceTime { place, spent }: &PlaceTime) -> Vec<u64> {
        const KEPT_COLUMNS: usize = 3;
        let counts = [spent.cycles, spent.packets, spent.scalar_ddr_accesses];
        let mut row = self.row(place, counts.into_iter().chain(spent.stalls));
        while row.len() > KEPT_COLUMNS && row.pop_if(|last| *last == 0).is_some() {}
        row
    }

    fn row(&mut self, place: &Place, rest: impl IntoIterator<Item = u64>) -> Vec<u64> {
        [self.stack(&place.callers), self.site(&place.site)].into_iter().chain(rest).collect()
    }

    fn name(&mut self, text: &Arc<str>) -> u64 {
        let next = self.names.len() as u64;
        *self.names.entry(Arc::clone(text)).or_insert_with(|| {
            self.notes.push(CodeNote(Body::Name(NameEntry { id: next, text: text.to_string() })));
            next
        })
    }

    fn site(&mut self, site: &Arc<Site>) -> u64 {
        let key = Arc::as_ptr(site).addr();
        if let Some(&Defined { id, .. }) = self.sites.get(&key) {
            return id;
        }
        let id = self.sites.len() as u64;
        let frames = site.frames.iter().map(|frame| FrameEntry {
            function: self.name(&frame.function),
            file: frame.file.as_ref().map(|file| self.name(file)),
            line: frame.line,
        });
        let entry = SiteEntry {
            id,
            at: site.address,
            frames: frames.collect(),
            slots: site.instructions,
            hvx: site.hvx_units,
            spills: site.vector_spills,
            loops: site.loops.clone(),
        };
        self.notes.push(CodeNote(Body::Site(entry)));
        self.sites.insert(key, Defined { id, _kept: Arc::clone(site) });
        id
    }

    fn stack(&mut self, callers: &Callers) -> u64 {
        let key = Arc::as_ptr(callers).addr();
        if let Some(&Defined { id, .. }) = self.stacks.get(&key) {
            return id;
        }
        let id = self.stacks.len() as u64;
        let calls = callers.iter().map(|site| self.site(site)).collect();
        self.notes.push(CodeNote(Body::Stack(StackEntry { id, calls })));
        self.stacks.insert(key, Defined { id, _kept: Arc::clone(callers) });
        id
    }
}
