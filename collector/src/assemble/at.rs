//! The line that the assembler has reached.

use crate::scan::{Scanned, ScannedLine};

/// A line of the chunk at hand.
#[derive(Clone, Copy)]
pub(super) struct At<'a> {
    pub(super) scanned: &'a Scanned,
    pub(super) position: usize,
    /// In the log, from 1.
    pub(super) number: u64,
}

impl<'a> At<'a> {
    #[inline]
    pub(super) fn line(self) -> &'a ScannedLine {
        &self.scanned.lines[self.position]
    }
}
