//! Runs a program on a target and keeps its log.
//!
//! A [`Job`] says what runs on which [`Target`]. [`record`] runs it and writes the capture: the plain log
//! with `# hexprof` notes. [`Live`] does that in the background, for a reader that wants the bytes as they come.

mod emulator;
mod event;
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
pub use event::{Event, Stream};
pub use job::Job;
pub use live::Live;
pub use outcome::{CaptureError, Counts, Ending, Outcome};
pub(crate) use recorder::OUTPUT_LEFT_OPEN;
pub use sink::Destination;
pub use target::Target;

use recorder::Recorder;
use sink::CaptureFile;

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
    let sink = destination.map(CaptureFile::open).transpose()?;
    let recorder = Recorder::new(sink, stop, listener);
    match job.target {
        Target::Local | Target::Emulator => local::record(job, recorder),
        _ => remote::record(job, recorder),
    }
}

impl Job {
    /// The shell command that does what this job does, without keeping the log.
    pub fn command_line(&self) -> String {
        match self.target {
            Target::Local | Target::Emulator => local::command_line(self),
            _ => shell::join(self.target.shell(&remote::command_line(self))),
        }
    }
}
