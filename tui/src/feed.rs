//! The end of the explorer that a log's reader holds.

use std::sync::Arc;
use std::sync::mpsc::Sender;

use hexprof_analyzer::Labelled;
use hexprof_model::chip::Chip;
use hexprof_model::nodes::Profile;
use hexprof_model::{RunInfo, Warning};

use crate::analyst::Request;
use crate::store::Stored;

/// What is known of a log so far, besides its batches.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Facts {
    pub runs: Vec<Arc<RunInfo>>,
    pub warnings: Vec<Warning>,
    pub chip: Option<Chip>,
    /// The share that has been read, where the size is known.
    pub progress: Option<f64>,
}

pub(crate) enum Input {
    Batch(Arc<Stored>),
    Facts(Box<Facts>),
    Nodes(Box<Profile>),
    End(Result<(), String>),
}

/// It never blocks, so a paused or busy screen cannot hold up the program that writes the log.
pub struct Feed {
    analyst: Sender<Request>,
    ending: Result<(), String>,
}

impl Feed {
    pub(crate) fn new(analyst: Sender<Request>) -> Self {
        Self { analyst, ending: Err("the reader stopped unexpectedly".into()) }
    }

    /// False once the explorer has closed.
    pub fn batch(&self, labelled: Labelled) -> bool {
        self.send(Input::Batch(Arc::new(Stored::new(labelled))))
    }

    /// Replaces the earlier ones.
    pub fn facts(&self, facts: Facts) {
        self.send(Input::Facts(Box::new(facts)));
    }

    /// Shows a profile of nodes, in place of batches.
    pub fn nodes(&self, profile: Profile) {
        self.send(Input::Nodes(Box::new(profile)));
    }

    /// The earlier name of [`Self::nodes`].
    pub fn qnn(&self, profile: Profile) {
        self.nodes(profile);
    }

    /// What was read before an error stays on the screen.
    pub fn finish(mut self, ending: Result<(), String>) {
        self.ending = ending;
    }

    fn send(&self, input: Input) -> bool {
        self.analyst.send(Request::Add(input)).is_ok()
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.send(Input::End(self.ending.clone()));
    }
}
