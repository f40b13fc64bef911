//! How a capture ended, or why it never began.

use std::path::PathBuf;
use std::{fmt, io};

use hexprof_model::setting::{ENDED_BY_SIGNAL, ENDED_WITH_STATUS};

const SIGNAL_NAMES: [(i32, &str); 7] =
    [(2, "INT"), (4, "ILL"), (6, "ABRT"), (8, "FPE"), (9, "KILL"), (11, "SEGV"), (15, "TERM")];

/// Lines seen so far. Each member of a row-split group logs every op, and counts here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Batch lines.
    pub batches: u64,
    /// Op lines.
    pub ops: u64,
    /// Only the emulator finds any.
    pub hazards: u64,
}

/// Why a capture stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// The program ended by itself, with this status.
    Exited(i32),
    /// The signal of this number killed the program.
    Signalled(i32),
    /// The caller stopped the capture, as Ctrl-C does.
    Interrupted,
    /// The link to the device broke.
    ConnectionLost,
    /// The device had no more room for its copy of the log.
    DeviceDiskFull,
    /// The capture could not be written, for this reason.
    WriteFailed(String),
    /// The emulated NPU could not go on, for this reason.
    NpuStopped(String),
}

impl Ending {
    pub(super) fn from_shell_status(status: i32) -> Self {
        /// A shell reports a signal as the sum of this and its number.
        const SIGNAL_BASE: i32 = 128;
        const LAST_SIGNAL: i32 = 31;
        match status.saturating_sub(SIGNAL_BASE) {
            signal @ 1..=LAST_SIGNAL => Self::Signalled(signal),
            _ => Self::Exited(status),
        }
    }
}

/// The value of the capture's `ended` setting.
impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // Windows reports a crash as a status such as 0xc0000005.
            Self::Exited(status) if *status < 0 => write!(f, "{ENDED_WITH_STATUS}{status:#x}"),
            Self::Exited(status) => write!(f, "{ENDED_WITH_STATUS}{status}"),
            Self::Signalled(number) => {
                write!(f, "{ENDED_BY_SIGNAL}signal {number}")?;
                let name = SIGNAL_NAMES.iter().find(|(known, _)| known == number);
                name.map_or(Ok(()), |(_, name)| write!(f, " (SIG{name})"))
            }
            Self::Interrupted => f.write_str("interrupted"),
            Self::ConnectionLost => f.write_str("connection lost"),
            Self::DeviceDiskFull => f.write_str("disk full on the device"),
            Self::WriteFailed(why) => f.write_str(why),
            Self::NpuStopped(why) => write!(f, "the NPU stopped: {why}"),
        }
    }
}

/// What became of a capture whose program started.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// Why it stopped.
    pub ending: Ending,
    /// How much it holds.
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

/// Why a program was never started. Each message has the cause, and the cure where there is one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CaptureError {
    /// The text names no [`Target`](super::Target).
    #[error(
        "a target is adb[:SERIAL], linux:[USER@]HOST, ubuntu:adb[:SERIAL] or emulator; leave it out for this machine"
    )]
    UnknownTarget,
    /// The target is another machine that runs Windows.
    #[error("Windows cannot be a remote target: run hexprof on that machine, without --target")]
    RemoteWindows,
    /// The command is empty.
    #[error("no program was named: put it and its arguments after --")]
    NoCommand,
    /// test-backend-ops was given this list of devices, where it takes one.
    #[error("test-backend-ops -b takes one device, so `{0}` matches none: name one, or leave -b out")]
    SeveralBackends(String),
    /// This cannot be the name of an environment variable.
    #[error("`{0}` is not a name for an environment variable: use letters, digits and _")]
    VariableName(String),
    /// The capture's file exists, and may not be overwritten.
    #[error("{} already exists: choose another name, or overwrite it with --force", .0.display())]
    Exists(PathBuf),
    /// The capture's file cannot be made.
    #[error("cannot write {}", .0.display())]
    Unwritable(PathBuf, #[source] io::Error),
    /// This client, such as `adb` or `ssh`, is not on the path.
    #[error("`{0}` is not installed, or not on PATH: install it to reach this target")]
    NoClient(String),
    /// adb lists no device.
    #[error("adb finds no device: connect one, turn on USB debugging, and check `adb devices`")]
    NoDevice,
    /// adb lists these devices, and the target names none of them.
    #[error("adb finds several devices ({0}): choose one with --target adb:SERIAL")]
    SeveralDevices(String),
    /// adb does not list the device that the target names.
    #[error("adb finds no device {serial}: choose among those connected ({connected})")]
    NoSuchDevice {
        /// The one that was asked for.
        serial: String,
        /// Those that adb lists.
        connected: String,
    },
    /// adb lists the device, but cannot use it.
    #[error("device {serial} is {state}: unlock it, accept the debugging prompt, or plug it in again")]
    DeviceNotReady {
        /// The device's serial number.
        serial: String,
        /// adb's word for it, such as `unauthorized`.
        state: String,
    },
    /// The client could not connect.
    #[error("cannot reach {target}: {said}")]
    Unreachable {
        /// The target, as the user names it.
        target: String,
        /// What the client printed.
        said: String,
    },
    /// The target has no such folder.
    #[error(
        "the folder {0} does not exist on the target: install llama.cpp there, or name its folder with --target-dir"
    )]
    NoFolder(String),
    /// The program is missing, or cannot be run.
    #[error("the program {program} was not found {place}, or is not executable: {cure}")]
    NoProgram {
        /// As the command names it.
        program: String,
        /// Where it was looked for, as a phrase.
        place: String,
        /// What to do about it.
        cure: &'static str,
    },
    /// The device has no room for the log in this folder.
    #[error("the device has no room for the log in {0} or its temporary folder: free some space there")]
    NoRoom(String),
    /// The system refused to start this program.
    #[error("cannot start {0}")]
    CannotStart(String, #[source] io::Error),
    /// The caller stopped the capture before the program started.
    #[error("interrupted before the program started")]
    Interrupted,
    /// The emulator cannot serve this run. The text has the cause and the cure.
    #[error("{0}")]
    Emulator(String),
}
