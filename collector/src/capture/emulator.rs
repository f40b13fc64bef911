//! What a capture needs of an emulator. The program runs on this machine, and the emulator answers for its NPU.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Debug;
use std::panic::RefUnwindSafe;

use hexprof_model::Note;

/// Makes a [`super::Target::Emulator`] job possible.
pub trait Emulator: Debug + Send + Sync + RefUnwindSafe {
    /// Starts to serve one run, and changes `launch` so that the program finds it.
    /// An error names the cause and the cure.
    fn start(&self, launch: &mut Launch) -> Result<Box<dyn Emulation>, String>;

    /// Whether it counts this PMU event. The capture marks the others as unknown.
    fn counts_event(&self, id: u16) -> bool;

    /// Differs between emulators that would give different captures.
    fn identity(&self) -> String;
}

/// How a program is about to be started.
#[derive(Debug)]
#[non_exhaustive]
pub struct Launch {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// Set on top of our own environment.
    pub variables: BTreeMap<String, OsString>,
}

/// The NPU's side of one run.
pub trait Emulation {
    /// The notes that have come since the last call, and that belong to no op.
    fn news(&mut self) -> Vec<Note>;

    /// The notes that go before this op's line.
    fn notes_of(&mut self, op: &OpLine) -> Vec<Note>;

    /// Whether the NPU has met something that it cannot go on from.
    fn has_stopped(&self) -> bool;

    /// Ends the NPU's side, so that all its remaining notes become news. Says why, if it had stopped.
    fn finish(&mut self) -> Option<String>;
}

/// What an op's line says of its place in the run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OpLine {
    /// Such as `HTP0`.
    pub session: String,
    /// The op and its dims.
    pub title: String,
    /// The low 32 bits of the cycle counter. `None` in the dialects that print no start.
    pub start: Option<u32>,
    /// How long it ran.
    pub cycles: u32,
}
