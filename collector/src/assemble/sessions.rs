//! What is remembered of each session. Other threads can put lines in between, so nothing is shared.

use std::sync::Arc;

use hexprof_model::{Cycles, HostTime, Node, Session, Truth, limits};
use memchr::{memmem, memrchr};

use super::open_batch::OpenBatch;
use crate::ReadError;
use crate::scan::Timings;

const UNNAMED: &[u8] = b"HTP0";

#[derive(Default)]
pub(super) struct SessionState {
    pub(super) session: Session,
    pub(super) open: Option<OpenBatch>,
    /// For the next op line.
    pub(super) truth: Option<Truth>,
    pub(super) history: History,
}

/// What the current run has shown of a session.
#[derive(Default)]
pub(super) struct History {
    pub(super) batch_time: Option<HostTime>,
    pub(super) batch_counter: Option<Cycles>,
    /// The counter at the latest op's start, for dialects that print only its low bits.
    pub(super) op_counter: Cycles,
    pub(super) mhz: Option<f64>,
    pub(super) trace_capacity: Option<u64>,
    pub(super) has_batch_lines: bool,
    pub(super) has_stray_events: bool,
    /// Ops that left in chunks since the last batch line.
    pub(super) ops_passed_on: u64,
    pub(super) optional_keys: usize,
    pub(super) unbatched_op: Option<(Arc<Node>, Timings)>,
}

#[derive(Default)]
pub(super) struct Sessions(pub(super) Vec<SessionState>);

impl Sessions {
    /// The session that a record's prefix ends with.
    pub(super) fn of_prefix(&mut self, prefix: &[u8], line: u64) -> Result<usize, ReadError> {
        let prefix = prefix.trim_ascii_end();
        let (before, word) = prefix.split_at(memrchr(b' ', prefix).map_or(0, |space| space + 1));
        let name = if word.is_empty() || word.ends_with(b":") {
            UNNAMED
        } else if before.ends_with(b"ggml-hex: ") {
            word
        } else {
            // Without the backend's tag in front, other text can be glued to the name itself.
            &word[memmem::rfind(word, b"HTP").unwrap_or(0)..]
        };
        self.named(&String::from_utf8_lossy(name), line)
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
        (state.session.id, state.session.name) = (id, name.into());
        self.0.push(state);
        Ok(id)
    }
}
