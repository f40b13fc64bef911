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
pub(super) enum ArgValue<'a> {
    Text(&'a str),
    Number(u64),
}

/// One named detail of a slice.
#[derive(Clone, Copy)]
pub(super) struct Arg<'a> {
    pub(super) key: &'static str,
    pub(super) value: ArgValue<'a>,
}

impl<'a> Arg<'a> {
    pub(super) fn text(key: &'static str, text: &'a str) -> Self {
        Self { key, value: ArgValue::Text(text) }
    }

    pub(super) fn number(key: &'static str, number: u64) -> Self {
        Self { key, value: ArgValue::Number(number) }
    }
}

/// A detail that is kept for many slices.
pub(super) struct KeptArg {
    pub(super) key: &'static str,
    pub(super) text: String,
}

/// More details of a slice. On one subtrack, all slices with the same `id` have the same name and these details.
#[derive(Clone, Copy)]
pub(super) struct Recurring<'a> {
    pub(super) id: u64,
    pub(super) args: &'a [KeptArg],
}

impl<'a> Recurring<'a> {
    pub(super) fn args(self) -> impl Iterator<Item = Arg<'a>> {
        self.args.iter().map(|kept| Arg::text(kept.key, &kept.text))
    }
}

pub(super) struct Slice<'a> {
    /// In nanoseconds.
    pub(super) window: Range<u64>,
    pub(super) name: &'a str,
    pub(super) category: &'static str,
    pub(super) args: &'a [Arg<'a>],
    pub(super) recurring: Option<Recurring<'a>>,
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
