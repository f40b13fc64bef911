//! Chrome's JSON trace format. It has no nested tracks, so each subtrack is a thread.

use std::fmt;
use std::io::{self, Write};

use hexprof_model::NSEC_PER_USEC;
use hexprof_model::text::printable;

use super::sink::{Arg, ArgValue, Recurring, Sink, Slice, Track, TrackId, TrackKind};
use crate::json::write_value;

/// For tracks that belong to no session.
const SHARED_PID: u64 = 0;
/// Added to a track's id to make its thread id.
const TID_OFFSET: u64 = 1000;
/// The sort indexes that each rank has for its subtracks.
const INDEXES_PER_RANK: u64 = 1000;

pub(super) struct Chrome<W> {
    out: W,
    has_events: bool,
    /// By track id.
    tracks: Vec<KnownTrack>,
}

struct KnownTrack {
    pid: u64,
    /// As a JSON string.
    name: String,
}

/// Nanoseconds as microseconds, exactly.
struct Usec(u64);

impl fmt::Display for Usec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / NSEC_PER_USEC, self.0 % NSEC_PER_USEC)
    }
}

impl<W: Write> Chrome<W> {
    pub(super) fn new(out: W) -> Self {
        Self { out, has_events: false, tracks: vec![KnownTrack { pid: SHARED_PID, name: String::new() }] }
    }

    pub(super) fn finish(mut self) -> io::Result<W> {
        self.out.write_all(if self.has_events { b"\n]}\n" } else { b"{\"traceEvents\":[]}\n" })?;
        Ok(self.out)
    }

    /// Starts an event's object, and leaves it open.
    fn open(&mut self, phase: char, track: TrackId) -> io::Result<()> {
        let before = if std::mem::replace(&mut self.has_events, true) {
            ","
        } else {
            r#"{"displayTimeUnit":"ns","traceEvents":["#
        };
        write!(
            self.out,
            "{before}\n{{\"ph\":\"{phase}\",\"pid\":{},\"tid\":{}",
            self.tracks[track.0 as usize].pid,
            TID_OFFSET + track.0
        )
    }

    fn metadata(
        &mut self,
        track: TrackId,
        name: &str,
        key: &str,
        value: impl fmt::Display,
    ) -> io::Result<()> {
        self.open('M', track)?;
        write!(self.out, r#","name":"{name}","args":{{"{key}":{value}}}}}"#)
    }
}

impl<W: Write> Sink for Chrome<W> {
    fn track(&mut self, track: &Track) -> io::Result<()> {
        let pid = match track.kind {
            TrackKind::Process => track.rank,
            _ => self.tracks[track.parent.map_or(0, |parent| parent.0 as usize)].pid,
        };
        let name = serde_json::to_string(&printable(&match track.kind {
            TrackKind::Subtrack(subtrack @ 1..) => format!("{} {}", track.name, subtrack + 1),
            _ => track.name.to_owned(),
        }))?;
        self.tracks.push(KnownTrack { pid, name: name.clone() });
        match track.kind {
            TrackKind::Process => self.metadata(track.id, "process_name", "name", name),
            TrackKind::MainSubtrack { .. } => self.metadata(track.id, "thread_name", "name", name),
            TrackKind::Subtrack(subtrack) => {
                self.metadata(track.id, "thread_name", "name", name)?;
                self.metadata(
                    track.id,
                    "thread_sort_index",
                    "sort_index",
                    track.rank * INDEXES_PER_RANK + subtrack as u64,
                )
            }
            TrackKind::Counter => Ok(()),
        }
    }

    fn slice(&mut self, subtrack: TrackId, slice: &Slice) -> io::Result<()> {
        let start = Usec(slice.window.start);
        let length = Usec(slice.window.end - slice.window.start);
        self.open('X', subtrack)?;
        write!(self.out, r#","ts":{start},"dur":{length},"cat":"{}","name":"#, slice.category)?;
        write_value(&mut self.out, slice.name)?;
        self.out.write_all(br#","args":{"#)?;
        let recurring = slice.recurring.into_iter().flat_map(Recurring::args);
        for (index, Arg { key, value }) in recurring.chain(slice.args.iter().copied()).enumerate() {
            write!(self.out, "{}\"{key}\":", if index > 0 { "," } else { "" })?;
            match value {
                ArgValue::Text(text) => write_value(&mut self.out, text)?,
                ArgValue::Number(number) => write!(self.out, "{number}")?,
            }
        }
        self.out.write_all(b"}}")?;
        for (phase, flows) in [('s', slice.flows_out), ('f', slice.flows_in)] {
            for flow in flows {
                self.open(phase, subtrack)?;
                write!(
                    self.out,
                    r#","ts":{start},"cat":"tile","name":"tile (inferred)","bp":"e","id":{flow}}}"#
                )?;
            }
        }
        Ok(())
    }

    fn counter(&mut self, track: TrackId, time_ns: u64, value: u64) -> io::Result<()> {
        self.open('C', track)?;
        let name = &self.tracks[track.0 as usize].name;
        write!(self.out, r#","ts":{},"name":{name},"args":{{"value":{value}}}}}"#, Usec(time_ns))
    }
}
