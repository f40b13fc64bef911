//! What a caller is told while a capture runs.

use super::Counts;

/// One of a program's two outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Out,
    /// Standard error.
    Err,
}

/// What a caller hears while a capture runs. A caller that blocks soon holds up the program too.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The program's own output, without profile and debug lines.
    Output(Stream, &'a [u8]),
    /// The next whole lines of the capture, uncompressed.
    Captured(&'a [u8]),
    /// How much has been captured so far.
    Progress(Counts),
}
