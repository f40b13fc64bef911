//! How the views and the worker name one op or node.

/// What can be selected: an op by its line in the log, or a profile's node by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Anchor(pub(crate) u64);
