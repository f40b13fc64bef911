//! Why a run stops early, and where its threads were.

use std::fmt;

use hexprof_model::text::printable;

use crate::Frame;

/// What the guest did that cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum Fault {
    #[error("a read of {bytes} bytes at {address:#010x}, where no memory is mapped")]
    Read { address: u32, bytes: u32 },
    #[error("a write of {bytes} bytes at {address:#010x}, where no writable memory is mapped")]
    Write { address: u32, bytes: u32 },
    #[error("an access of {bytes} bytes at {address:#010x}, which is not a multiple of {bytes}")]
    Misaligned { address: u32, bytes: u32 },
    #[error("{user} works only on VTCM, and {address:#010x} is outside it")]
    OutsideVtcm { user: &'static str, address: u32 },
    #[error("a DMA transfer reaches {address:#010x}, which is outside VTCM and every mapped buffer")]
    Transfer { address: u32 },
    #[error("a jump to {address:#010x}, where there is no code")]
    NoCode { address: u32 },
    #[error("code that cannot be decoded: {0}")]
    Undecodable(#[from] hexprof_isa::DecodeError),
    #[error("`{instruction}` needs v{since}, and the chip is v{arch}: choose another with --chip")]
    TooNew { instruction: String, since: u32, arch: u32 },
    #[error("the emulator does not know {0}")]
    Unsupported(String),
    #[error("a call of `{}`, which the emulator does not provide", printable(.0))]
    MissingImport(String),
    /// `abort`, a failed assertion, or a misuse of the system that a device would not survive.
    #[error("{}", printable(.0))]
    Aborted(String),
    #[error("the program called exit({0})")]
    Exited(i32),
    #[error("no thread can ever go on")]
    Deadlock,
    #[error("the run was interrupted")]
    Interrupted,
}

/// Where a thread is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ThreadPlace {
    /// The name that the program gave it, which may be empty.
    pub name: String,
    /// Its number, in order of creation from 0.
    pub number: u32,
    /// What it is doing, such as `spinning`.
    pub doing: &'static str,
    /// The offset in the library of its present packet, unless it is in an import.
    pub offset: Option<u32>,
    /// Its call stack with inlined functions, the innermost first.
    pub frames: Vec<Frame>,
}

/// The early end of a run. Its text names the cause and shows the call stacks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stop {
    /// The cause.
    pub fault: Fault,
    /// The thread at fault, or every thread where no single one is.
    pub threads: Vec<ThreadPlace>,
}

/// A runaway recursion has thousands of frames.
const FRAMES_SHOWN: usize = 24;

impl fmt::Display for ThreadPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "thread {}", self.number)?;
        if !self.name.is_empty() {
            write!(f, " ({})", printable(&self.name))?;
        }
        write!(f, ", {}", self.doing)?;
        if let Some(offset) = self.offset {
            write!(f, " at {offset:#x}")?;
        }
        for frame in self.frames.iter().take(FRAMES_SHOWN) {
            write!(f, "\n    in {}", FrameText(frame))?;
        }
        if self.frames.len() > FRAMES_SHOWN {
            write!(f, "\n    and {} more frames", self.frames.len() - FRAMES_SHOWN)?;
        }
        Ok(())
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.fault)?;
        self.threads.iter().try_for_each(|thread| write!(f, "\n  {thread}"))
    }
}

impl std::error::Error for Stop {}

/// A frame as `function (file:line)`, safe to print.
pub(crate) struct FrameText<'a>(pub &'a Frame);

impl fmt::Display for FrameText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", printable(&self.0.function))?;
        match (&self.0.file, self.0.line) {
            (Some(file), Some(line)) => write!(f, " ({}:{line})", printable(file)),
            _ => Ok(()),
        }
    }
}
