//! What ends the reading of a log. Damage that can be read past is a warning instead.

use std::io;

use hexprof_model::{FORMAT_VERSION, limits};

/// Why a log cannot be read to its end.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The source itself failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The log has more distinct shapes than [`limits::SHAPES`].
    #[error(
        "line {line}: over the limit of {} distinct shapes; cut the log into parts and read each alone",
        limits::SHAPES
    )]
    TooManyShapes {
        /// The line that went over the limit, from 1.
        line: u64,
    },
    /// A batch has more records than [`limits::RECORDS_PER_BATCH`].
    #[error(
        "line {line}: a batch is over the limit of {} records; lower GGML_HEXAGON_OPBATCH or \
         GGML_HEXAGON_OPTRACE and run again",
        limits::RECORDS_PER_BATCH
    )]
    TooManyRecords {
        /// The line that went over the limit, from 1.
        line: u64,
    },
    /// The log has more sessions than [`limits::SESSIONS`].
    #[error(
        "line {line}: over the limit of {} sessions; the word before `profile-op` must be the session's \
         name, such as HTP0",
        limits::SESSIONS
    )]
    TooManySessions {
        /// The line that went over the limit, from 1.
        line: u64,
    },
    /// A later release of hexprof wrote the capture.
    #[error(
        "line {line}: this capture has format {version}, and this hexprof reads formats up to \
         {FORMAT_VERSION}; upgrade hexprof"
    )]
    NewerFormat {
        /// The line that states the format, from 1.
        line: u64,
        /// The format that it states.
        version: u32,
    },
}
