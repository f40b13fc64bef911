//! Turns Hexagon profile batches into hotspots, passes, phases and findings.
//!
//! A [`Stream`] takes batches from any source, gives each op its pass and layer, places each batch in
//! time, and applies a [`Selection`]. Each view is then a fold over the [`Labelled`] batches, with an `add`
//! method, so one code path serves a file, a pipe and a live capture.

#![warn(missing_docs)]

pub mod budget;
pub mod code;
mod context;
mod cost;
pub mod diff;
pub mod excerpt;
mod findings;
pub mod hotspots;
mod memo;
mod names;
pub mod nodes;
pub mod overview;
pub mod passes;
pub mod phases;
pub mod pmu;
pub mod qnn;
pub mod report;
mod roofline;
pub mod stacks;
mod stream;
pub mod tables;
pub mod tiling;
pub mod trend;
pub mod views;

pub use cost::Cost;
pub use findings::{Finding, Stake};
pub use roofline::{Roof, RoofKind, RooflinePoint, ridge};
pub use stream::{Basis, Label, Labelled, LabelledOp, Layer, Phase, Placement, Selection, Stream};
