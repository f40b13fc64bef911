//! Errors become a message and an exit status: 1 failed, 2 wrong usage, 3 a gate was not met.

use std::process::ExitCode;
use std::{fmt, io};

use hexprof_analyzer::views::ViewError;
use hexprof_model::text::printable;

use crate::output;

const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;
const GATE_NOT_MET: u8 = 3;

#[derive(Debug)]
struct WithStatus {
    status: u8,
    message: String,
}

impl fmt::Display for WithStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for WithStatus {}

/// An error that the user mends on the command line. The exit status is 2.
pub(crate) fn wrong_usage(message: impl Into<String>) -> anyhow::Error {
    WithStatus { status: WRONG_USAGE, message: message.into() }.into()
}

/// The command worked, and found a regression, a hazard or a missed budget. The exit status is 3.
pub(crate) fn gate_not_met(message: impl Into<String>) -> anyhow::Error {
    WithStatus { status: GATE_NOT_MET, message: message.into() }.into()
}

/// Whoever read our output has seen enough, as `head` does.
pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// Prints the error with its causes, and returns its exit status.
pub(crate) fn report(error: &anyhow::Error) -> ExitCode {
    if is_closed_pipe(error) {
        return ExitCode::SUCCESS;
    }
    for line in format!("error: {error:#}").lines() {
        output::tell(&printable(line));
    }
    ExitCode::from(status(error))
}

fn status(error: &anyhow::Error) -> u8 {
    if error.downcast_ref::<ViewError>().is_some_and(|error| error.is_of_options()) {
        return WRONG_USAGE;
    }
    error.downcast_ref::<WithStatus>().map_or(FAILED, |error| error.status)
}

/// The result of a command that printed its view and is also a gate. `miss` says how the gate was not met.
/// A closed pipe counts as success, so it must not hide such a miss.
pub(crate) fn gate(printed: anyhow::Result<()>, miss: Option<String>) -> anyhow::Result<()> {
    match miss {
        Some(message) if printed.as_ref().err().is_none_or(is_closed_pipe) => Err(gate_not_met(message)),
        _ => printed,
    }
}
