//! What a log's reader sends to the worker.

use std::sync::Arc;

use hexprof_model::chip::Chip;
use hexprof_model::nodes::Profile;
use hexprof_model::{RunInfo, Warning};

use crate::store::Stored;

/// What is known of a log so far, besides its batches.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Facts {
    /// The log's runs, in order.
    pub runs: Vec<Arc<RunInfo>>,
    /// What is wrong with the input.
    pub warnings: Vec<Warning>,
    /// The chip that ran it, which gives the roofs and the plans.
    pub chip: Option<Chip>,
    /// The share that has been read, where the size is known.
    pub progress: Option<f64>,
}

pub(crate) enum Arrival {
    Batch(Arc<Stored>),
    Facts(Box<Facts>),
    Nodes(Box<Profile>),
    End(Result<(), String>),
}
