//! What the worker asks of an input, whichever kind it is.

use super::arrangement::Arrangement;
use super::arrival::Facts;
use super::digest::Digest;
use super::export::{ExportAction, ExportFormat, Scope};
use super::inspection::{Inspection, Question};

/// A ggml log or a profile of nodes.
pub(super) trait Explored {
    /// All that the views show of the whole input.
    fn digest(&mut self, arrangement: &Arrangement, facts: &Facts) -> Digest;

    /// What they show of the one op or node that is selected.
    fn inspect(&self, question: Question, facts: &Facts) -> Inspection;

    /// Hands a part of the input to `action`. It gives the file's name, or what went wrong.
    fn export(
        &self,
        scope: &Scope,
        format: ExportFormat,
        facts: &Facts,
        action: &mut ExportAction,
    ) -> Result<String, String>;
}
