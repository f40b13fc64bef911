//! The data that hexprof's crates share: tensors, ops, spans, batches and chips. No I/O.
//!
//! The unit that flows is a [`Batch`]. Each of its [`Op`]s points to a [`Node`], a place in the graph,
//! and each node to a [`Shape`], which nodes of different layers share.

#![warn(missing_docs)]

mod backend_settings;
mod batch;
mod event;
pub mod figures;
mod ggml_type;
mod hazard;
mod kernel_params;
pub mod limits;
mod note;
mod op_class;
mod run;
mod shape;
mod tensor;
mod test_verdicts;
pub mod text;
mod truth;
mod units;
mod warning;

pub mod chip;
pub mod code;
pub mod nodes;
pub mod pmu;

/// The earlier name of [`nodes`].
pub use nodes as qnn;

pub use backend_settings::BackendSetting;
pub use batch::{Batch, Group, Marker, Op, Session};
pub use event::{EventKind, Span, ThreadTrace};
pub use ggml_type::GgmlType;
pub use hazard::Hazard;
pub use kernel_params::KernelParams;
pub use note::{FORMAT_VERSION, Note, NoteError, setting};
pub use op_class::OpClass;
pub use run::{BenchRow, GraphNode, GraphSplit, ProgramTiming, RunInfo};
pub use shape::{Node, Shape};
pub use tensor::{Layout, Tensor};
pub use test_verdicts::{FailedCase, TestVerdicts};
pub use truth::{Direction, Region, Transfer, Truth, Wait, WaitCause};
pub use units::{Cycles, HostTime, MSEC_PER_SECOND, Micros, NSEC_PER_USEC, USEC_PER_MSEC, USEC_PER_SECOND};
pub use warning::Warning;
