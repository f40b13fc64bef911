//! Profiles from Qualcomm's QNN runtime, which has nodes and cycles but no shapes or start times.
//!
//! A node's cycles are summed over the threads that ran it, so no clock rate turns them into a latency. In a
//! profile of the critical path they are instead the node's part of that path.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Cycles, Micros};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// From ONNX Runtime or qnn-profile-viewer.
    #[default]
    EventCsv,
    /// The QNN HTP Analysis Summary of one inference.
    Qhas,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::EventCsv => "qnn-csv",
            Self::Qhas => "qhas",
        }
    }
}

impl Serialize for Format {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Profile {
    pub format: Format,
    /// Its cycles are those of the critical path, and not summed over threads.
    pub is_critical_path: bool,
    /// QHAS's model id, or the graphs that qnn-net-run named.
    pub graphs: Vec<String>,
    /// In order of first appearance. Empty at the `basic` profiling level.
    pub nodes: Vec<Node>,
    pub inferences: Vec<Inference>,
    /// The steps of compiling the graph.
    pub compile_stages: Vec<Stage>,
    /// Only QHAS has it.
    pub analysis: Option<Analysis>,
}

#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Node {
    pub name: String,
    /// QNN's own number for it, which changes when the model does.
    pub id: Option<u64>,
    /// QHAS states it. The CSV has none, so there it is inferred from the name.
    pub op: String,
    pub detail: Detail,
    /// What it ran on, such as `HVX` and `DMA`. Only a profile of the critical path says.
    pub engines: Vec<String>,
}

/// What a profile of the critical path says of a node besides its own cycles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Waits {
    /// It waited for the scheduler.
    pub wait_cycles: Option<Cycles>,
    /// Other nodes ran in the background while it did.
    pub overlap_cycles: Option<Cycles>,
    /// Other nodes ran in the background while it waited.
    pub overlap_wait_cycles: Option<Cycles>,
}

/// What only QHAS says of a node or an op type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Detail {
    /// Its part of the chain of work that set the inference's length.
    pub dominant_path_cycles: Option<Cycles>,
    /// Read and written.
    pub dram_bytes: Option<u64>,
    pub vtcm_bytes: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Inference {
    /// Counts from 0. The first includes powering the NPU on.
    pub index: u32,
    pub hvx_threads: Option<u64>,
    pub latency: Latency,
    /// The file's own total, which the samples add up to unless rows are missing.
    pub stated_cycles: Option<Cycles>,
    pub samples: Vec<Sample>,
    /// By the node's place in [`Profile::nodes`].
    pub waits: BTreeMap<usize, Waits>,
}

impl Inference {
    /// Whether its nodes add up to less than the file's own total.
    pub fn lacks_rows(&self) -> bool {
        self.stated_cycles.is_some_and(|stated| self.cycles_with_waits() < stated)
    }

    /// A critical path is made of its nodes and the waits before them.
    pub fn cycles_with_waits(&self) -> Cycles {
        self.cycles() + self.waits.values().filter_map(|waits| waits.wait_cycles).sum()
    }

    pub fn cycles(&self) -> Cycles {
        self.samples.iter().map(|sample| sample.cycles).sum()
    }
}

/// Elapsed times of one call, from the outermost to the innermost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Latency {
    pub net_run_usec: Option<Micros>,
    pub qnn_usec: Option<Micros>,
    pub rpc_usec: Option<Micros>,
    pub accelerator_usec: Option<Micros>,
    /// The accelerator's time without its waits.
    pub execute_usec: Option<Micros>,
    pub power_on_usec: Option<Micros>,
}

/// One execution of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sample {
    /// Its place in [`Profile::nodes`].
    pub node: usize,
    pub cycles: Cycles,
}

impl Sample {
    pub fn new(node: usize, cycles: Cycles) -> Self {
        Self { node, cycles }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stage {
    pub name: String,
    pub usec: Micros,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Analysis {
    /// Elapsed, unlike every other count of cycles here.
    pub timeline_cycles: Option<Cycles>,
    pub peak_vtcm_bytes: Option<u64>,
    pub dram_bytes: Option<u64>,
    pub threads: Vec<Thread>,
    /// The graph's op types, and the kernels that QNN lowered them to.
    #[serde(skip)]
    pub op_types: Vec<OpType>,
    #[serde(skip)]
    pub kernels: Vec<OpType>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Thread {
    /// `HMX` or `HVX`.
    pub engine: String,
    pub id: Option<u64>,
    pub busy_cycles: Option<Cycles>,
    /// Of the inference, from 0 to 1.
    pub busy_share: Option<f64>,
    pub dram_bytes: Option<u64>,
    pub vtcm_bytes: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct OpType {
    pub name: String,
    pub cycles: Cycles,
    pub detail: Detail,
    /// An unoptimised kernel, which QNN falls back on.
    pub is_reference: bool,
}
