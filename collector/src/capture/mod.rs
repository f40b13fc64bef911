//! Runs a program on a target and keeps its log.
//!
//! A [`Job`] says what runs on which [`Target`]. [`record`] runs it and writes the capture: the plain log
//! with `# hexprof` notes. [`Live`] does that in the background, for a reader that wants the bytes as they come.

mod emulator;
mod job;
mod known_programs;
mod lines;
mod link;
mod live;
mod local;
mod machine;
mod outcome;
mod process;
mod programs;
mod recorder;
mod remote;
mod shell;
mod sink;
mod target;
mod upload;
mod wire;

use std::sync::atomic::AtomicBool;

pub use emulator::{Emulation, Emulator, Launch, OpLine};
pub use job::Job;
pub use live::Live;
pub use outcome::{CaptureError, Counts, Ending, Outcome};
pub use sink::Destination;
pub use target::Target;

use recorder::Recorder;
use sink::Sink;

/// A capture has this setting if a child of the program outlasted the wait for it.
pub(crate) const OUTPUT_LEFT_OPEN: &str = "output-left-open";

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

/// Runs `job` until it ends or `stop` is raised.
///
/// An error means that the program never started, and that no file was touched. From its start on there is
/// a capture, and the [`Outcome`] says how it ended.
pub fn record(
    job: &Job,
    destination: Option<&Destination>,
    stop: &AtomicBool,
    listener: &mut dyn FnMut(Event),
) -> Result<Outcome, CaptureError> {
    if job.command.is_empty() {
        return Err(CaptureError::NoCommand);
    }
    let sink = destination.map(Sink::open).transpose()?;
    let recorder = Recorder::new(sink, stop, listener);
    match job.target {
        Target::Local | Target::Emulator => local::record(job, recorder),
        _ => remote::record(job, recorder),
    }
}
