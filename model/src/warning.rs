//! What a user must know before trusting a result.

use std::fmt;

use serde::Serialize;

/// Something that makes a result less than whole. One warning stands for every case of its kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// Stable, such as `damaged-line`.
    pub code: &'static str,
    /// The cause and the cure.
    pub message: String,
    /// The first line of the log that it concerns.
    pub line: Option<u64>,
    /// How many cases it stands for.
    pub count: u64,
}

impl Warning {
    /// One case, about no particular line.
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), line: None, count: 1 }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [{}]", crate::text::printable(&self.message), self.code)
    }
}
