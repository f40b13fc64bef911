//! The end of the explorer that a log's reader holds.

use std::sync::Arc;
use std::sync::mpsc::Sender;

use hexprof_analyzer::Labelled;
use hexprof_model::nodes::Profile;

use crate::store::Stored;
use crate::worker::{Arrival, Facts, Request};

/// Sends a log to an explorer. It never blocks, so a paused or busy screen cannot hold up the program that
/// writes the log.
pub struct Feed {
    worker: Sender<Request>,
    ending: Result<(), String>,
}

impl Feed {
    pub(crate) fn new(worker: Sender<Request>) -> Self {
        Self { worker, ending: Err("the reader stopped unexpectedly".into()) }
    }

    /// Adds a batch. It gives false once the explorer has closed.
    pub fn batch(&self, labelled: Labelled) -> bool {
        self.send(Arrival::Batch(Arc::new(Stored::new(labelled))))
    }

    /// Replaces the facts that were sent before.
    pub fn facts(&self, facts: Facts) {
        self.send(Arrival::Facts(Box::new(facts)));
    }

    /// Shows a profile of nodes, in place of batches.
    pub fn nodes(&self, profile: Profile) {
        self.send(Arrival::Nodes(Box::new(profile)));
    }

    /// The earlier name of [`Self::nodes`].
    pub fn qnn(&self, profile: Profile) {
        self.nodes(profile);
    }

    /// Ends the input, well or with an error. What was read before an error stays on the screen.
    pub fn finish(mut self, ending: Result<(), String>) {
        self.ending = ending;
    }

    fn send(&self, input: Arrival) -> bool {
        self.worker.send(Request::Add(input)).is_ok()
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.send(Arrival::End(self.ending.clone()));
    }
}
