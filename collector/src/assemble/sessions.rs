//! What is remembered of each session. Other threads can put lines in between, so nothing is shared.

use std::borrow::Cow;

use hexprof_model::code::CodeReader;
use hexprof_model::{Cycles, HostTime, Session, Truth, limits};
use memchr::{memmem, memrchr};

use super::at::At;
use super::open_batch::OpenBatch;
use super::trace_loss::TraceBuffers;
use crate::ReadError;
use crate::scan::Timings;

const UNNAMED: &[u8] = b"HTP0";

#[derive(Default)]
pub(super) struct SessionState {
    pub(super) session: Session,
    pub(super) open: Option<OpenBatch>,
    /// For the next op line.
    pub(super) truth: Option<Truth>,
    pub(super) code: CodeReader,
    pub(super) history: SessionHistory,
}

/// What the current run has shown of a session.
#[derive(Default)]
pub(super) struct SessionHistory {
    pub(super) batch_time: Option<HostTime>,
    pub(super) batch_counter: Option<Cycles>,
    /// How many ops the latest batch had. The next is likely to have as many.
    pub(super) batch_ops: usize,
    /// The counter at the latest op's start, for dialects that print only its low bits.
    pub(super) op_counter: Cycles,
    /// When the latest op was printed, in the dialects that print each as it ends.
    pub(super) op_time: Option<HostTime>,
    pub(super) mhz: Option<f64>,
    /// No op has shown the clock yet, so `mhz` is only the usual one.
    pub(super) mhz_is_assumed: bool,
    pub(super) trace_buffers: TraceBuffers,
    pub(super) has_batch_lines: bool,
    pub(super) has_stray_events: bool,
    /// Ops that left in chunks since the last batch line.
    pub(super) ops_passed_on: u64,
    pub(super) optional_keys: usize,
    pub(super) unbatched_op: Option<UnbatchedOp>,
}

/// The latest op, in a dialect that has no batches.
pub(super) struct UnbatchedOp {
    /// Its node's id.
    pub(super) node: u64,
    pub(super) timings: Timings,
}

#[derive(Default)]
pub(super) struct Sessions(pub(super) Vec<SessionState>);

impl Sessions {
    /// The session of a record. `None` if other text has landed in its name.
    pub(super) fn of_record(&mut self, at: At) -> Result<Option<usize>, ReadError> {
        let name = name_in(at.scanned.prefix(at.line()));
        let is_known = self.0.iter().any(|state| *state.session.name == *name);
        if is_known || is_usual(&name) || self.is_confirmed(&name, at) {
            self.named(&name, at.number).map(Some)
        } else {
            Ok(None)
        }
    }

    /// Whether an unusual name is a real session's. A group can have any name, but it then stands on several
    /// lines in a row. Stray text spoils only one line.
    fn is_confirmed(&self, name: &str, at: At) -> bool {
        match at.scanned.lines[at.position + 1..].iter().find(|line| line.is_record()) {
            Some(next) => name_in(at.scanned.prefix(next)) == name,
            None => !self.0.iter().filter_map(|state| state.open.as_ref()).any(OpenBatch::expects_lines),
        }
    }

    pub(super) fn named(&mut self, name: &str, line: u64) -> Result<usize, ReadError> {
        if let Some(id) = self.0.iter().position(|state| *state.session.name == *name) {
            return Ok(id);
        }
        let id = self.0.len();
        if id >= limits::SESSIONS {
            return Err(ReadError::TooManySessions { line });
        }
        let mut state = SessionState::default();
        state.session.id = id;
        state.session.name = name.into();
        self.0.push(state);
        Ok(id)
    }
}

/// The name that a record's prefix ends with.
fn name_in(prefix: &[u8]) -> Cow<'_, str> {
    let prefix = prefix.trim_ascii_end();
    let (before, word) = prefix.split_at(memrchr(b' ', prefix).map_or(0, |space| space + 1));
    String::from_utf8_lossy(if word.is_empty() || word.ends_with(b":") {
        UNNAMED
    } else if before.ends_with(b"ggml-hex: ") {
        word
    } else {
        // Without the backend's tag in front, other text can be glued to the name itself.
        &word[memmem::rfind(word, b"HTP").unwrap_or(0)..]
    })
}

/// `HTP0` or `HTP0:1`.
fn is_usual(name: &str) -> bool {
    name.strip_prefix("HTP").is_some_and(|rest| rest.split(':').all(|number| number.parse::<u32>().is_ok()))
}
