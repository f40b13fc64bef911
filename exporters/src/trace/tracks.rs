//! Tracks that appear when first used, and subtracks, so that no slice has to move to make room.

use std::io;

use super::sink::{Sink, Slice, Track, TrackId, TrackKind};

/// The sink that tracks are drawn on, and the count that gives each track its id.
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

/// One line of a [`SliceTrack`]. Slices that overlap without nesting go on different subtracks.
struct Subtrack {
    id: TrackId,
    latest_start: u64,
    /// The ends of the slices that may still hold another, the outermost first.
    open: Vec<u64>,
}

/// One track of slices, with as many subtracks as they need.
pub(super) struct SliceTrack {
    name: String,
    parent: Option<TrackId>,
    rank: u64,
    /// Whether a slice that lies within another is drawn under it, or on a subtrack of its own.
    nests: bool,
    subtracks: Vec<Subtrack>,
}

impl SliceTrack {
    /// How deep slices may nest. Perfetto refuses stacks that are much deeper.
    const MAX_DEPTH: usize = 100;

    pub(super) fn nesting(name: impl Into<String>, parent: Option<TrackId>, rank: u64) -> Self {
        Self { name: name.into(), parent, rank, nests: true, subtracks: Vec::new() }
    }

    pub(super) fn flat(name: impl Into<String>, parent: Option<TrackId>, rank: u64) -> Self {
        Self { nests: false, ..Self::nesting(name, parent, rank) }
    }

    /// A nesting row whose first subtrack is the process's main one.
    pub(super) fn main(canvas: &mut Canvas, name: &str, process: TrackId, pid: u64) -> io::Result<Self> {
        let id = canvas.add_track(TrackKind::MainSubtrack { pid }, name, Some(process), 0)?;
        let subtracks = vec![Subtrack { id, latest_start: 0, open: Vec::new() }];
        Ok(Self { subtracks, ..Self::nesting(name, Some(process), 0) })
    }

    #[inline]
    pub(super) fn draw(&mut self, canvas: &mut Canvas, slice: &Slice) -> io::Result<()> {
        let start = slice.window.start;
        let end = slice.window.end;
        let nests = self.nests;
        let fits = |subtrack: &mut Subtrack| {
            let around = subtrack.open.iter().rposition(|open_end| *open_end > start);
            start >= subtrack.latest_start
                && around.is_none_or(|depth| nests && subtrack.open[depth] >= end && depth < Self::MAX_DEPTH)
        };
        let index = self.subtracks.iter_mut().position(fits).unwrap_or(self.subtracks.len());
        if index == self.subtracks.len() {
            let id = canvas.add_track(TrackKind::Subtrack(index), &self.name, self.parent, self.rank)?;
            self.subtracks.push(Subtrack { id, latest_start: 0, open: Vec::new() });
        }
        let subtrack = &mut self.subtracks[index];
        while subtrack.open.pop_if(|open_end| *open_end <= start).is_some() {}
        subtrack.open.push(end);
        subtrack.latest_start = start;
        canvas.sink.slice(subtrack.id, slice)
    }
}

/// A counter that gets a sample only when it changes, and a track only once it is not 0.
pub(super) struct CounterTrack {
    name: String,
    parent: TrackId,
    rank: u64,
    track: Option<TrackId>,
    value: u64,
}

impl CounterTrack {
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
