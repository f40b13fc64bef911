//! A profile of nodes: the cycles of each node of a graph, without shapes or start times.
//!
//! This is the second kind of input, beside a ggml log. Every such format is read into the one [`Profile`],
//! and what is particular to a format is data in its [`Description`].
//!
//! A node's cycles are summed over the threads that ran it, so no clock rate turns them into a latency. In a
//! profile of the critical path they are instead the node's part of that path.

mod format;

use std::collections::BTreeMap;

use serde::Serialize;

pub use self::format::{Description, Format, Runtime};
use crate::{Cycles, Micros};

/// All that one file says of a graph's runs.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Profile {
    /// The kind of file that it was read from.
    pub format: Format,
    /// Whether its cycles are those of the critical path, and not summed over threads.
    pub is_critical_path: bool,
    /// The names of the model or of the graphs that ran.
    pub graphs: Vec<String>,
    /// The graph's nodes, in order of first appearance. Empty if the runtime timed only whole calls.
    pub nodes: Vec<Node>,
    /// The runs of the graph, in order.
    pub inferences: Vec<Inference>,
    /// The steps of compiling the graph.
    pub compile_stages: Vec<Stage>,
    /// What a summary says of the whole inference. Other formats have none.
    pub analysis: Option<Analysis>,
}

impl Profile {
    /// The runtime that wrote it.
    pub fn runtime(&self) -> &'static Runtime {
        self.format.runtime()
    }
}

/// One op of the graph.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Node {
    /// Its name in the model, such as `/encoder/conv1/Conv`.
    pub name: String,
    /// The runtime's own number for it, which changes when the model does.
    pub id: Option<u64>,
    /// Its op type. Unless the format [states ops](Description::states_ops), it is inferred from the name.
    pub op: String,
    /// What only a summary says of it.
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

/// What only a summary says of a node or an op type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Detail {
    /// Its part of the chain of work that set the inference's length.
    pub dominant_path_cycles: Option<Cycles>,
    /// The bytes that it read from DRAM and wrote to it.
    pub dram_bytes: Option<u64>,
    /// The bytes that it read from VTCM and wrote to it.
    pub vtcm_bytes: Option<u64>,
}

/// One run of the graph.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Inference {
    /// Counts from 0. The first includes powering the NPU on.
    pub index: u32,
    /// The HVX threads that it ran on.
    pub hvx_threads: Option<u64>,
    /// How long it took.
    pub latency: Latency,
    /// The file's own total, which the samples add up to unless rows are missing.
    pub stated_cycles: Option<Cycles>,
    /// The executions of its nodes, in the file's order.
    pub samples: Vec<Sample>,
    /// Each node's waits, by the node's place in [`Profile::nodes`].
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

    /// The sum of its nodes' cycles.
    pub fn cycles(&self) -> Cycles {
        self.samples.iter().map(|sample| sample.cycles).sum()
    }
}

/// Elapsed times of one call, from the outermost to the innermost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Latency {
    /// As the [program that ran the graph](Runtime::runner) timed it.
    pub net_run_usec: Option<Micros>,
    /// The call into the runtime. [`Self::call_usec`] gives it under a name that suits any runtime.
    pub qnn_usec: Option<Micros>,
    /// The remote call to the NPU.
    pub rpc_usec: Option<Micros>,
    /// The time on the NPU.
    pub accelerator_usec: Option<Micros>,
    /// The accelerator's time without its waits.
    pub execute_usec: Option<Micros>,
    /// The time that powering the NPU on took.
    pub power_on_usec: Option<Micros>,
}

impl Latency {
    /// The call into the runtime, whichever runtime that is.
    pub fn call_usec(&self) -> Option<Micros> {
        self.qnn_usec
    }
}

/// One execution of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sample {
    /// Its place in [`Profile::nodes`].
    pub node: usize,
    /// The cycles that it took.
    pub cycles: Cycles,
}

impl Sample {
    /// An execution of the node at that place in [`Profile::nodes`].
    pub fn new(node: usize, cycles: Cycles) -> Self {
        Self { node, cycles }
    }
}

/// One step of compiling the graph.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stage {
    /// As the runtime calls it.
    pub name: String,
    /// How long it took.
    pub usec: Micros,
}

/// What a summary says of a whole inference.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Analysis {
    /// The inference's length. These cycles are elapsed, unlike every other count of cycles here.
    pub timeline_cycles: Option<Cycles>,
    /// The most VTCM that was in use at one time.
    pub peak_vtcm_bytes: Option<u64>,
    /// The bytes read from DRAM and written to it.
    pub dram_bytes: Option<u64>,
    /// What each thread did.
    pub threads: Vec<Thread>,
    /// The graph's op types.
    #[serde(skip)]
    pub op_types: Vec<OpType>,
    /// The kernels that the runtime lowered the ops to.
    #[serde(skip)]
    pub kernels: Vec<OpType>,
}

/// What one of the NPU's threads did in an inference.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Thread {
    /// `HMX` or `HVX`.
    pub engine: String,
    /// The runtime's number for it.
    pub id: Option<u64>,
    /// The cycles in which it worked.
    pub busy_cycles: Option<Cycles>,
    /// Those cycles as a share of the inference, from 0 to 1.
    pub busy_share: Option<f64>,
    /// The bytes that it read from DRAM and wrote to it.
    pub dram_bytes: Option<u64>,
    /// The bytes that it read from VTCM and wrote to it.
    pub vtcm_bytes: Option<u64>,
}

/// The sum over all nodes of one op type, or over all calls of one kernel.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct OpType {
    /// The op type or the kernel.
    pub name: String,
    /// Its cycles, summed over threads.
    pub cycles: Cycles,
    /// Its part of the dominant path, and its traffic.
    pub detail: Detail,
    /// Whether it is an unoptimised kernel, which the runtime falls back on.
    pub is_reference: bool,
}
