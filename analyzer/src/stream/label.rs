use std::fmt;
use std::str::FromStr;

use hexprof_model::{Batch, Op};
use serde::Serialize;

use super::Placement;
use crate::names::Model;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Phase {
    Warmup,
    Encoder,
    Prefill,
    Decode,
    #[default]
    Other,
}

impl Phase {
    pub const ALL: [Self; 5] = [Self::Warmup, Self::Encoder, Self::Prefill, Self::Decode, Self::Other];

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
    pub phase: Phase,
    /// Whose weights its pass reads. It counts from 0, as the models appear in the log.
    pub model: u8,
    /// The tokens of its pass.
    pub tokens: Option<u32>,
    pub layer: Option<Layer>,
    pub selected: bool,
    /// False for all but the slowest member's copy of an op that a group of NPUs shared.
    pub counted: bool,
}

/// A batch with a label for each op. Every batch flows, even with nothing selected.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Labelled {
    pub batch: Batch,
    /// Parallel to the batch's ops.
    pub labels: Vec<Label>,
    pub placement: Placement,
    /// Its place in the log, from 0.
    pub(crate) serial: u64,
}

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LabelledOp<'a> {
    pub batch: &'a Batch,
    /// Its place among the batch's ops.
    pub index: usize,
    pub op: &'a Op,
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

    pub fn all_ops(&self) -> impl Iterator<Item = LabelledOp<'_>> {
        let batch = &self.batch;
        let pairs = batch.ops.iter().zip(&self.labels).enumerate();
        pairs.map(move |(index, (op, label))| LabelledOp { batch, index, op, label })
    }
}
