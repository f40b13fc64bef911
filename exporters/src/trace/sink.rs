//! What both trace formats are told.

use std::io;
use std::ops::Range;

/// Counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct TrackId(pub(super) u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TrackKind {
    Process,
    /// The subtrack that stands for its process in Perfetto's overview, and while the process is folded.
    MainSubtrack {
        pid: u64,
    },
    /// A subtrack of slices. Perfetto shows subtracks of one name and parent as one track.
    Subtrack(usize),
    Counter,
}

pub(super) struct Track<'a> {
    pub(super) id: TrackId,
    pub(super) kind: TrackKind,
    pub(super) name: &'a str,
    pub(super) parent: Option<TrackId>,
    pub(super) rank: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Text(&'a str),
    Number(u64),
}

pub(super) struct Slice<'a> {
    /// In nanoseconds.
    pub(super) window: Range<u64>,
    pub(super) name: &'a str,
    pub(super) category: &'static str,
    pub(super) args: &'a [(&'static str, Value<'a>)],
    /// More arguments, which every slice of this subtrack with this number has, as it has this name.
    pub(super) recurring: Option<(u64, &'a [(&'static str, String)])>,
    /// Arrows that start here, and arrows that end here.
    pub(super) flows_out: &'a [u64],
    pub(super) flows_in: &'a [u64],
}

impl<'a> Slice<'a> {
    pub(super) fn new(window: Range<u64>, name: &'a str, category: &'static str) -> Self {
        Self { window, name, category, args: &[], recurring: None, flows_out: &[], flows_in: &[] }
    }
}

/// On one subtrack, slices come in order of their starts and either nest or follow each other.
pub(super) trait Sink {
    fn track(&mut self, track: &Track) -> io::Result<()>;
    fn slice(&mut self, subtrack: TrackId, slice: &Slice) -> io::Result<()>;
    fn counter(&mut self, track: TrackId, time_ns: u64, value: u64) -> io::Result<()>;
}
