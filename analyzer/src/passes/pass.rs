//! One run of the graph, and where its time went.

use hexprof_model::Micros;
use serde::Serialize;

use crate::Phase;

/// One run of the graph.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Pass {
    /// Counts from 0 over the whole log, as [`Label::pass`](crate::Label::pass) does.
    pub index: u32,
    /// What the program ran it for. Inferred.
    pub phase: Phase,
    /// Whose weights it reads. It counts from 0, as the models appear in the log.
    pub model: u8,
    /// How many tokens it worked on, where its ops show that.
    pub tokens: Option<u32>,
    /// Of its first op.
    pub line: u64,
    /// How many batches hold its ops.
    pub batches: u32,
    /// One of its batches lacks op lines, so its op time is too low and its overhead is unknown.
    pub lost_ops: bool,
    /// How many of its ops are selected.
    pub ops: u64,
    /// The time of the selected ops.
    pub op_usec: Micros,
    /// Host time from the end of the previous pass to the end of this one.
    pub wall_usec: Option<Micros>,
    /// The time of all its ops; of NPUs side by side, the slowest one's.
    pub npu_usec: Micros,
    /// What its batches took beyond their ops. `None` where the log does not time them.
    pub overhead_usec: Option<Micros>,
    /// Printing that fell within `wall_usec`: the previous pass's last batch, and its own earlier ones.
    /// What went on while a queued batch ran is left out.
    pub printing_usec: Option<Micros>,
    /// The core clock: a mean over its batches, weighted by their op time.
    pub mhz: Option<f64>,
}

/// One model's passes of one phase, which get one account.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ModelPhase {
    pub(super) phase: Phase,
    pub(super) model: u8,
}
