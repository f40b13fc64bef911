//! What the emulator finds wrong with a kernel while it runs.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A race or a stray access that the emulator found, as a capture keeps it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hazard {
    /// One word, such as `thread-race`.
    pub kind: String,
    /// The op that was running, with its dims. `None` between ops.
    pub op: Option<String>,
    /// What happened, with both functions, their source lines and the address.
    pub text: String,
}

impl Hazard {
    /// The code of the warning that each hazard of a log gives.
    pub const WARNING: &str = "hazard";

    /// A hazard that is not yet tied to an op.
    pub fn new(kind: impl Into<String>, text: impl Into<String>) -> Self {
        Self { kind: kind.into(), op: None, text: text.into() }
    }
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.kind)?;
        self.op.as_ref().map_or(Ok(()), |op| write!(f, " in {op}"))?;
        write!(f, ": {}", self.text)
    }
}
