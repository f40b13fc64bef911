//! Planners, kernels and references for hexprof's executor.
//!
//! An [`OpSpec`] describes an op. [`OpSpec::plan`] gives its [`Plan`]: the tiling that upstream would
//! choose, or the one that [`Settings`] state. A [`Simulation`] runs a [`Workload`] of ops, checks each
//! against a plain reference, and writes the log that a device would.
//!
//! ```
//! use hexprof_kernels_under_test::{PlanOptions, RunOptions, Simulation, Workload};
//! use hexprof_model::chip::Chip;
//!
//! let workload = Workload::built_in("resnet-block").unwrap();
//! let chip = Chip::preset("v79").unwrap();
//! let mut log = Vec::new();
//! let simulation = Simulation::plan(&workload, &chip, &PlanOptions::for_chip(&chip))?;
//! let result = simulation.run(&RunOptions::default(), Some(&mut log), || ())?;
//! assert!(result.ops.iter().all(|op| op.passed == Some(true)));
//! # Ok::<(), hexprof_kernels_under_test::SimulationError>(())
//! ```

#![warn(missing_docs)]

mod attention;
pub mod c_kernels;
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
mod kind;
mod mul_mat;
mod op;
mod plan;
mod pruner;
mod settings;
mod simulation;
mod sizes;
mod split;
mod summary;
mod upstream_names;
mod workload;
mod written;

pub use attention::{Attention, AttentionPlan, AttentionPlanner};
pub use cases::{Case, OpNumbers};
pub use conv_params::{ConvParams, Pair, StatedConv};
pub use error::{PlanError, RunError};
pub use execute::Checked;
pub use kind::{OpKind, TileEvents};
pub use op::{OpSpec, Operand};
pub use plan::{Knob, Plan, PlanOptions, Planner};
pub use pruner::{BoundedTiling, Survivors, TilingPruner};
pub use settings::Settings;
pub use simulation::{RunOptions, Simulated, SimulatedOp, Simulation, SimulationError};
pub use summary::{PlanSummary, Tiling};
pub use upstream_names::UpstreamNames;
pub use workload::{Stage, Workload, WorkloadError};
pub use written::{NamedLayout, WrittenOp};

/// The earlier name of [`BoundedTiling`].
pub use pruner::BoundedTiling as Contender;
/// The earlier name of [`TilingPruner`].
pub use pruner::TilingPruner as Sieve;
