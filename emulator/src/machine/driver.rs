//! What the machine's user supplies, and is told, while it runs.

use super::{Call, Outcome};
use crate::{Fault, Segment};

/// Where a guest's text was meant to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Output,
    /// Standard error.
    Error,
    /// The DSP's log, where `FARF` writes. Each message is one line, without its newline.
    Log,
    /// The same log, at the level of an error or above.
    ErrorLog,
}

/// Text that the guest printed. It is foreign text, and may hold any bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// Where it goes.
    pub stream: Stream,
    /// The text.
    pub bytes: Vec<u8>,
    /// When it was printed.
    pub cycle: u64,
}

/// The world outside a machine. `()` is one that supplies nothing and listens to nothing.
pub trait Driver {
    /// Whether it supplies the import of this name. It is asked before the emulator's own imports.
    fn provides(&self, _name: &str) -> bool {
        false
    }

    /// Runs one of those imports.
    fn import(&mut self, name: &str, _call: &mut Call<'_>) -> Result<Outcome, Fault> {
        Err(Fault::MissingImport(name.into()))
    }

    /// Takes what the guest prints.
    fn message(&mut self, _message: Message) {}

    /// Takes each segment as it ends, if [`super::Options::activity`] is set.
    fn segment(&mut self, _segment: Segment) {}

    /// Asked many times a second. True stops the run with [`Fault::Interrupted`].
    fn is_interrupted(&mut self) -> bool {
        false
    }
}

impl Driver for () {}
