use std::io;

use hexprof_model::{FORMAT_VERSION, limits};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(
        "line {line}: over the limit of {} distinct shapes; cut the log into parts and read each alone",
        limits::SHAPES
    )]
    TooManyShapes { line: u64 },
    #[error(
        "line {line}: a batch is over the limit of {} records; lower GGML_HEXAGON_OPBATCH or \
         GGML_HEXAGON_OPTRACE and run again",
        limits::RECORDS_PER_BATCH
    )]
    TooManyRecords { line: u64 },
    #[error(
        "line {line}: over the limit of {} sessions; the word before `profile-op` must be the session's \
         name, such as HTP0",
        limits::SESSIONS
    )]
    TooManySessions { line: u64 },
    #[error(
        "line {line}: this capture has format {version}, and this hexprof reads formats up to \
         {FORMAT_VERSION}; upgrade hexprof"
    )]
    NewerFormat { line: u64, version: u32 },
}
