//! The `# hexprof code SESSION KIND JSON` lines that carry a [`super::CodeProfile`] in a capture.
//!
//! `name`, `site` and `stack` each define a number, once in a session, before its first use. An op's lines
//! then run from `op` to the op's own line. A row may gain columns at its end.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};

use super::{AccessEngine, ThreadTime};
use crate::NoteError;
use crate::note::inert_json;

/// One line of an op's profile. [`super::CodeWriter`] makes these, and [`super::CodeReader`] takes them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeNote(pub(super) Body);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub(super) enum Body {
    Name(NameEntry),
    Site(SiteEntry),
    Stack(StackEntry),
    Op(OpEntry),
    /// Stack, site, cycles, packets, scalar DDR accesses, then each stall. Zeros at the end are left out.
    Spent(Vec<Vec<u64>>),
    /// Stack, site, thread, direction, row bytes, rows, pushed, start, end, waited.
    Dma(Vec<Vec<u64>>),
    /// Stack, site, thread, start, end.
    Calls(Vec<Vec<u64>>),
    /// Thread, start, end, and the cause's place in [`super::Stall::ALL`].
    Waits(Vec<Vec<u64>>),
    /// Thread, start, end, tile multiplies.
    Hmx(Vec<Vec<u64>>),
    /// Stack, site, start, end, the engine's place in [`ENGINES`], and 1 for a write.
    Vtcm(Vec<Vec<u64>>),
}

pub(super) const ENGINES: [AccessEngine; 4] =
    [AccessEngine::Scalar, AccessEngine::Hvx, AccessEngine::Hmx, AccessEngine::Dma];
pub(super) const DIRECTIONS: [crate::Direction; 3] =
    [crate::Direction::Read, crate::Direction::Write, crate::Direction::Copy];

/// A function's name, or a file's path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct NameEntry {
    pub(super) id: u64,
    pub(super) text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct SiteEntry {
    pub(super) id: u64,
    pub(super) at: Option<u32>,
    pub(super) frames: Vec<FrameEntry>,
    pub(super) slots: u8,
    pub(super) hvx: u8,
    pub(super) spills: u8,
    pub(super) loops: Vec<u32>,
}

/// A capture has it as the array `[function, file, line]`, which the reader that is derived accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub(super) struct FrameEntry {
    /// The id of a [`NameEntry`].
    pub(super) function: u64,
    /// Likewise.
    pub(super) file: Option<u64>,
    pub(super) line: Option<u32>,
}

impl Serialize for FrameEntry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.function, self.file, self.line).serialize(serializer)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct StackEntry {
    pub(super) id: u64,
    pub(super) calls: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct OpEntry {
    pub(super) threads: Vec<ThreadTime>,
    /// How many rows follow, so that a lost line is noticed.
    pub(super) rows: u64,
}

impl CodeNote {
    /// Reads `KIND JSON`. A kind from a later release gives `Ok(None)`.
    pub(crate) fn parse(text: &str) -> Result<Option<Self>, NoteError> {
        fn entry<T: DeserializeOwned>(json: &str) -> Result<T, NoteError> {
            serde_json::from_str(json).map_err(|_| NoteError)
        }
        let (kind, json) = text.split_once(' ').ok_or(NoteError)?;
        Ok(Some(Self(match kind {
            "name" => Body::Name(entry(json)?),
            "site" => Body::Site(entry(json)?),
            "stack" => Body::Stack(entry(json)?),
            "op" => Body::Op(entry(json)?),
            "spent" => Body::Spent(entry(json)?),
            "dma" => Body::Dma(entry(json)?),
            "calls" => Body::Calls(entry(json)?),
            "waits" => Body::Waits(entry(json)?),
            "hmx" => Body::Hmx(entry(json)?),
            "vtcm" => Body::Vtcm(entry(json)?),
            _ => return Ok(None),
        })))
    }
}

/// `KIND JSON`.
impl fmt::Display for CodeNote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.0 {
            Body::Name(_) => "name",
            Body::Site(_) => "site",
            Body::Stack(_) => "stack",
            Body::Op(_) => "op",
            Body::Spent(_) => "spent",
            Body::Dma(_) => "dma",
            Body::Calls(_) => "calls",
            Body::Waits(_) => "waits",
            Body::Hmx(_) => "hmx",
            Body::Vtcm(_) => "vtcm",
        };
        write!(f, "{kind} {}", inert_json(&self.0)?)
    }
}

/// The column that stands for `value`.
pub(super) fn column_of<T: PartialEq>(table: &[T], value: &T) -> u64 {
    table.iter().position(|known| known == value).unwrap_or(0) as u64
}

/// The value that a column stands for.
pub(super) fn value_of<T: Copy>(table: &[T], column: u64) -> Option<T> {
    table.get(usize::try_from(column).ok()?).copied()
}
