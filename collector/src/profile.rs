//! What the reader of any format of profile gives.

use hexprof_model::Warning;
use hexprof_model::nodes::Profile;

/// A profile of nodes, and what is wrong with its file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReadProfile {
    /// All that could be read.
    pub profile: Profile,
    /// What was damaged or is missing.
    pub warnings: Vec<Warning>,
}
