//! Tracks that appear when first used, and lanes, so that no slice has to move to make room.

use std::io;

use super::sink::{Sink, Slice, Track, TrackId, TrackKind};

pub(super) struct Canvas<'a> {
    pub(super) sink: &'a mut dyn Sink,
    /// How many there are so far.
    pub(super) tracks: &'a mut u64,
}

impl Canvas<'_> {
    pub(super) fn add_track(
        &mut self,
        kind: TrackKind,
        name: &str,
        parent: Option<TrackId>,
        rank: u64,
    ) -> io::Result<TrackId> {
        *self.tracks += 1;
        let id = TrackId(*self.tracks);
        self.sink.track(&Track { id, kind, name, parent, rank }).map(|()| id)
    }
}

struct Lane {
    id: TrackId,
    latest_start: u64,
    /// The ends of the slices that may still hold another, the outermost first.
    open: Vec<u64>,
}

/// One track of slices, with as many lanes as they need.
pub(super) struct Row {
    name: String,
    parent: Option<TrackId>,
    rank: u64,
    /// Whether a slice that lies within another is drawn under it, or on a lane of its own.
    nests: bool,
    lanes: Vec<Lane>,
}

impl Row {
    /// Perfetto refuses stacks not much deeper.
    const DEEPEST: usize = 100;

    pub(super) fn nesting(name: impl Into<String>, parent: Option<TrackId>, rank: u64) -> Self {
        Self { name: name.into(), parent, rank, nests: true, lanes: Vec::new() }
    }

    pub(super) fn flat(name: impl Into<String>, parent: Option<TrackId>, rank: u64) -> Self {
        Self { nests: false, ..Self::nesting(name, parent, rank) }
    }

    /// A nesting row whose first lane is the process's main one.
    pub(super) fn main(canvas: &mut Canvas, name: &str, process: TrackId, pid: u64) -> io::Result<Self> {
        let id = canvas.add_track(TrackKind::MainLane { pid }, name, Some(process), 0)?;
        let lanes = vec![Lane { id, latest_start: 0, open: Vec::new() }];
        Ok(Self { lanes, ..Self::nesting(name, Some(process), 0) })
    }

    #[inline]
    pub(super) fn draw(&mut self, canvas: &mut Canvas, slice: &Slice) -> io::Result<()> {
        let start = slice.window.start;
        let end = slice.window.end;
        let nests = self.nests;
        let fits = |lane: &mut Lane| {
            let around = lane.open.iter().rposition(|open_end| *open_end > start);
            start >= lane.latest_start
                && around.is_none_or(|depth| nests && lane.open[depth] >= end && depth < Self::DEEPEST)
        };
        let index = self.lanes.iter_mut().position(fits).unwrap_or(self.lanes.len());
        if index == self.lanes.len() {
            let id = canvas.add_track(TrackKind::Lane(index), &self.name, self.parent, self.rank)?;
            self.lanes.push(Lane { id, latest_start: 0, open: Vec::new() });
        }
        let lane = &mut self.lanes[index];
        while lane.open.pop_if(|open_end| *open_end <= start).is_some() {}
        lane.open.push(end);
        lane.latest_start = start;
        canvas.sink.slice(lane.id, slice)
    }
}

/// A counter that gets a sample only when it changes, and a track only once it is not 0.
pub(super) struct Counter {
    name: String,
    parent: TrackId,
    rank: u64,
    track: Option<TrackId>,
    value: u64,
}

impl Counter {
    pub(super) fn new(name: impl Into<String>, parent: TrackId, rank: u64) -> Self {
        Self { name: name.into(), parent, rank, track: None, value: 0 }
    }

    #[inline]
    pub(super) fn set(&mut self, canvas: &mut Canvas, time_ns: u64, value: u64) -> io::Result<()> {
        if value == self.value { Ok(()) } else { self.sample(canvas, time_ns, value) }
    }

    /// For a series in which a repeated value, or a 0, is a measurement too.
    pub(super) fn sample(&mut self, canvas: &mut Canvas, time_ns: u64, value: u64) -> io::Result<()> {
        let track = match self.track {
            Some(track) => track,
            None => *self.track.insert(canvas.add_track(
                TrackKind::Counter,
                &self.name,
                Some(self.parent),
                self.rank,
            )?),
        };
        self.value = value;
        canvas.sink.counter(track, time_ns, value)
    }
}
