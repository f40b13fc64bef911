//! What a [`Stream`](super::Stream) says of each op: its pass, its phase and its layer.

use std::fmt;
use std::str::FromStr;

use hexprof_model::{Batch, Op};
use serde::Serialize;

use super::Placement;
use crate::names::Model;

/// What a program ran a pass for. It is inferred from the ops and from the program's own lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Phase {
    /// A pass that only prepares the backend, whose times are not typical.
    Warmup,
    /// A pass of an audio or vision model.
    Encoder,
    /// Reading a prompt, many tokens at a time.
    Prefill,
    /// Generating tokens.
    Decode,
    /// A graph that shows none of these, such as a test's.
    #[default]
    Other,
}

impl Phase {
    /// In the order of a usual run.
    pub const ALL: [Self; 5] = [Self::Warmup, Self::Encoder, Self::Prefill, Self::Decode, Self::Other];

    /// Its word in tables, in JSON and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Warmup => "warmup",
            Self::Encoder => "encoder",
            Self::Prefill => "prefill",
            Self::Decode => "decode",
            Self::Other => "other",
        }
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Phase {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.to_ascii_lowercase().replace('-', "");
        let unknown = || format!("the phases are {}", Self::ALL.map(Self::name).join(", "));
        Self::ALL.into_iter().find(|phase| phase.name() == name).ok_or_else(unknown)
    }
}

/// Shown as `3` in the language model, and as `a.3` or `v.3` in an encoder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Layer {
    pub(crate) model: Model,
    /// As the tensors' names have it, from 0.
    pub number: u32,
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.model.prefix(), self.number)
    }
}

/// What the ops around an op tell of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Label {
    /// Counts from 0 over the whole log. A pass is one run of the graph, over all its sessions.
    pub pass: u32,
    /// The phase of its pass.
    pub phase: Phase,
    /// Whose weights its pass reads. It counts from 0, as the models appear in the log.
    pub model: u8,
    /// The tokens of its pass.
    pub tokens: Option<u32>,
    /// `None` before the first layer, after the last, and in a graph without layers.
    pub layer: Option<Layer>,
    /// Whether it meets the stream's [`Selection`](super::Selection).
    pub selected: bool,
    /// False for all but the slowest member's copy of an op that a group of NPUs shared.
    pub counted: bool,
}

/// A batch with a label for each op. Every batch flows, even with nothing selected.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Labelled {
    /// As the collector gave it, with all its ops.
    pub batch: Batch,
    /// Parallel to the batch's ops.
    pub labels: Vec<Label>,
    /// Where it lies in time.
    pub placement: Placement,
    /// Its place in the log, from 0.
    pub(crate) serial: u64,
}

/// One op of a [`Labelled`] batch.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LabelledOp<'a> {
    /// The batch that it is in, which has its spans.
    pub batch: &'a Batch,
    /// Its place among the batch's ops.
    pub index: usize,
    /// The op itself.
    pub op: &'a Op,
    /// Its pass, phase and layer.
    pub label: &'a Label,
}

impl Labelled {
    /// The selected ops, a group's op once. Totals fold these.
    pub fn ops(&self) -> impl Iterator<Item = LabelledOp<'_>> {
        self.selected_ops().filter(|op| op.label.counted)
    }

    /// The selected ops, with every member's copy of a group's op. Timelines draw these.
    pub fn selected_ops(&self) -> impl Iterator<Item = LabelledOp<'_>> {
        self.all_ops().filter(|op| op.label.selected)
    }

    /// Every op, selected or not.
    pub fn all_ops(&self) -> impl Iterator<Item = LabelledOp<'_>> {
        let batch = &self.batch;
        let pairs = batch.ops.iter().zip(&self.labels).enumerate();
        pairs.map(move |(index, (op, label))| LabelledOp { batch, index, op, label })
    }
}
