//! Planners, kernels and references for hexprof's executor.
//!
//! An [`OpSpec`] describes an op. [`OpSpec::plan`] gives its [`Plan`]: the tiling that upstream would
//! choose, or the one that [`Settings`] state.

mod cases;
mod conv;
mod conv_params;
mod copy;
mod data;
mod depthwise;
mod error;
mod execute;
mod geometry;
mod kernel;
mod mul_mat;
mod op;
mod plan;
mod settings;
mod split;
mod workload;
mod written;

pub use cases::{Case, OpNumbers};
pub use conv_params::{ConvParams, Pair, StatedConv};
pub use error::{PlanError, RunError};
pub use execute::Checked;
pub use op::{OpKind, OpSpec, Operand};
pub use plan::{Knob, Plan, PlanOptions, Planner};
pub use settings::Settings;
pub use workload::{Stage, Workload, WorkloadError};
pub use written::{NamedLayout, WrittenOp};
