//! Whether runs differ beyond noise.
//!
//! A [`Sampler`] folds each log into a [`Run`], and [`compare()`] judges the runs of two sides.
//!
//! The files form three layers, and none imports from a later one:
//!
//! 1. One run. `sampler` reads a log and `nodes` a profile of nodes. `census` and `whole` find the passes that
//!    lost no lines, `group` and `times` sum their ops, and the result is a `run`.
//! 2. Two sides. `align` matches their kinds of pass, and `section_table` sets their groups side by side.
//!    `fusion` and `lone_node` join and split its lines, and `refusal` says whether a verdict is possible.
//!    `judge` then makes the `view` with `statistics`. `compare` takes these steps in order, and `ranking` picks
//!    what a short summary shows.
//! 3. Many sides. `sweep` compares each `variant` with the first, and `rules` does so shape by shape.

pub(crate) mod align;
pub(crate) mod amount;
mod census;
mod compare;
pub(crate) mod conditions;
mod figures;
pub(crate) mod flaws;
mod fusion;
mod group;
mod headline;
mod internals;
mod judge;
mod lone_node;
mod nodes;
mod ranking;
mod refusal;
mod rules;
pub(crate) mod run;
mod sampler;
mod schedule;
mod section_table;
mod statistics;
mod sweep;
pub(crate) mod times;
#[cfg(test)]
mod trials;
mod variant;
mod view;
pub(crate) mod whole;

pub use self::align::Per;
pub use self::compare::{DiffError, DiffOptions, compare};
pub use self::figures::{Figures, Measure};
pub use self::headline::Headline;
/// The earlier name of [`MovedValue`].
pub use self::internals::MovedValue as Reading;
pub use self::internals::{Aspect, Moved, MovedValue};
pub use self::rules::{Rule, Rules, ShapeTimes};
pub use self::run::{Run, median_run};
pub use self::sampler::Sampler;
/// The earlier name of [`FusedPart`].
pub use self::section_table::FusedPart as Part;
pub use self::section_table::{FusedPart, Fusion};
pub use self::statistics::{Estimate, Verdict};
pub use self::sweep::Sweep;
pub use self::variant::Variant;
pub use self::view::{Diff, Row, Section, Side, Wall};
