//! How a capture ended, or why it never began.

use std::path::PathBuf;
use std::{fmt, io};

/// Lines seen so far. Each member of a row-split group logs every op, and counts here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    pub batches: u64,
    pub ops: u64,
    /// Only the emulator finds any.
    pub hazards: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    Interrupted,
    ConnectionLost,
    DeviceDiskFull,
    /// The capture could not be written, for this reason.
    WriteFailed(String),
    /// The emulated NPU could not go on, for this reason.
    NpuStopped(String),
}

impl Ending {
    /// A shell reports a signal as 128 and its number.
    pub(super) fn from_shell_status(status: i32) -> Self {
        if (129..=159).contains(&status) { Self::Signalled(status - 128) } else { Self::Exited(status) }
    }
}

/// The value of the capture's `ended` setting.
impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // Windows reports a crash as a status such as 0xc0000005.
            Self::Exited(status) if *status < 0 => write!(f, "exit {status:#x}"),
            Self::Exited(status) => write!(f, "exit {status}"),
            Self::Signalled(number) => {
                let names = [
                    (2, "INT"),
                    (4, "ILL"),
                    (6, "ABRT"),
                    (8, "FPE"),
                    (9, "KILL"),
                    (11, "SEGV"),
                    (15, "TERM"),
                ];
                write!(f, "killed by signal {number}")?;
                names.iter().find(|row| row.0 == *number).map_or(Ok(()), |row| write!(f, " (SIG{})", row.1))
            }
            Self::Interrupted => f.write_str("interrupted"),
            Self::ConnectionLost => f.write_str("connection lost"),
            Self::DeviceDiskFull => f.write_str("disk full on the device"),
            Self::WriteFailed(why) => f.write_str(why),
            Self::NpuStopped(why) => write!(f, "the NPU stopped: {why}"),
        }
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    pub ending: Ending,
    pub counts: Counts,
    /// The chip as the capture names it.
    pub chip: Option<String>,
    /// The hottest recorded zone in °C, before and after the run.
    pub temperatures: [Option<f64>; 2],
    /// What the stream missed and the device's copy supplied.
    pub fetched_bytes: u64,
    /// Where the device's copy still is, if it was not removed.
    pub left_on_device: Option<String>,
    /// A child of the program outlasted the wait for it. If it was a filter, the last lines are missing.
    pub output_left_open: bool,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CaptureError {
    #[error(
        "a target is adb[:SERIAL], linux:[USER@]HOST, ubuntu:adb[:SERIAL] or emulator; leave it out for this machine"
    )]
    UnknownTarget,
    #[error("Windows cannot be a remote target: run hexprof on that machine, without --target")]
    RemoteWindows,
    #[error("no program was named: put it and its arguments after --")]
    NoCommand,
    #[error("test-backend-ops -b takes one device, so `{0}` matches none: name one, or leave -b out")]
    SeveralBackends(String),
    #[error("`{0}` is not a name for an environment variable: use letters, digits and _")]
    VariableName(String),
    #[error("{} already exists: choose another name, or overwrite it with --force", .0.display())]
    Exists(PathBuf),
    #[error("cannot write {}", .0.display())]
    Unwritable(PathBuf, #[source] io::Error),
    #[error("`{0}` is not installed, or not on PATH: install it to reach this target")]
    NoClient(String),
    #[error("adb finds no device: connect one, turn on USB debugging, and check `adb devices`")]
    NoDevice,
    #[error("adb finds several devices ({0}): choose one with --target adb:SERIAL")]
    SeveralDevices(String),
    #[error("adb finds no device {serial}: choose among those connected ({connected})")]
    NoSuchDevice { serial: String, connected: String },
    #[error("device {serial} is {state}: unlock it, accept the debugging prompt, or plug it in again")]
    DeviceNotReady { serial: String, state: String },
    #[error("cannot reach {target}: {said}")]
    Unreachable { target: String, said: String },
    #[error(
        "the folder {0} does not exist on the target: install llama.cpp there, or name its folder with --target-dir"
    )]
    NoFolder(String),
    #[error("the program {program} was not found {place}, or is not executable: {cure}")]
    NoProgram { program: String, place: String, cure: &'static str },
    #[error("the device has no room for the log in {0} or its temporary folder: free some space there")]
    NoRoom(String),
    #[error("cannot start {0}")]
    CannotStart(String, #[source] io::Error),
    #[error("interrupted before the program started")]
    Interrupted,
    /// The emulator cannot serve this run. The text has the cause and the cure.
    #[error("{0}")]
    Emulator(String),
}
