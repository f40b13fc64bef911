//! Lines that are not profile lines: markers, facts of the run, and `# hexprof` notes.

use std::sync::Arc;

use hexprof_model::{FORMAT_VERSION, Marker, Note, Truth, limits};
use memchr::memmem;

use super::at::At;
use super::open_batch::Framing;
use super::{Assembler, LastWords};
use crate::ReadError;
use crate::context::{Context, Crash, Failures, Meaning, apply_setting};
use crate::host_time::Stamp;
use crate::losses::Loss;
use crate::scan::KEYWORDS;

/// Only the latest markers before a batch matter.
const MAX_MARKERS: usize = 64;
const QUOTED_STATUS_CHARACTERS: usize = 40;

impl Assembler {
    pub(super) fn read_other(&mut self, at: At) -> Result<(), ReadError> {
        /// Far enough for a timestamp behind glued text, not so far as to reach those in a prompt.
        const PREFIX_BYTES: usize = 40;
        let text = at.scanned.text(at.line());
        let stamp = self.latest_time.and_then(|_| Stamp::find(&text[..text.len().min(PREFIX_BYTES)]));
        // A timestamp under half of the latest one shows that the program started again.
        if stamp.zip(self.latest_time).is_some_and(|(stamp, latest)| stamp.near(None).0 < latest.0 / 2)
            && Stamp::starts(text)
        {
            self.start_run(at);
        }
        if at.scanned.is_unterminated(at.line()) && is_cut_before_keyword(text) {
            self.damaged(at);
        }
        for index in 0..self.watched.len() {
            if self.watched[index].is_match(text) {
                self.mark(at, Marker::Watched(index));
            }
        }
        if !text.starts_with(Note::PREFIX.as_bytes()) {
            self.read_failures(at, text);
        }
        let Some(landmark) = Context::landmark(text) else { return Ok(()) };
        let line = String::from_utf8_lossy(text);
        match Context::meaning(landmark, &line) {
            Meaning::Note(note) => return self.read_note(at, note),
            Meaning::Marker(marker) => self.mark(at, marker),
            Meaning::DspError(status) => {
                let status: String = status.chars().take(QUOTED_STATUS_CHARACTERS).collect();
                self.losses.add(Loss::DspError, at.number, || format!("the NPU answered {status}"));
            }
            meaning @ (Meaning::StartUp | Meaning::Facts) => {
                if meaning == Meaning::StartUp {
                    self.start_run(at);
                }
                let run = Arc::make_mut(&mut self.run);
                self.context.read_facts(landmark, &line, run);
                // The program timed the emulator, not an NPU.
                if run.is_emulated() {
                    run.prompt_eval = None;
                    run.eval = None;
                    run.bench_rows.clear();
                }
            }
        }
        Ok(())
    }

    /// Looks for failed test cases and for a crash.
    fn read_failures(&mut self, at: At, text: &[u8]) {
        if let Some(Failures { count, first_case }) = self.test_cases.read_line(text, &mut self.run) {
            let what = || format!("test-backend-ops failed {}", first_case.as_deref().unwrap_or("a case"));
            self.losses.add_several(Loss::FailedTest, at.number, count, what);
        }
        match Crash::in_line(text) {
            Some(Crash::Certain(words)) => self.note_crash(at.number, &words),
            Some(Crash::IfLast(words)) => self.last_words = Some(LastWords { line: at.number, words }),
            None => {}
        }
    }

    /// The run has ended with no profile line after its [`LastWords`], so they do show a crash.
    pub(super) fn heed_last_words(&mut self) {
        if let Some(LastWords { line, words }) = self.last_words.take() {
            self.note_crash(line, &words);
        }
    }

    /// One crash leaves several lines, and counts once.
    fn note_crash(&mut self, line: u64, words: &str) {
        if !std::mem::replace(&mut self.has_crashed, true) {
            self.losses.add(Loss::BackendCrash, line, || format!("the program crashed with `{words}`"));
        }
    }

    /// Ops that have no batch line end their chunk here, so that the marker falls between the right ones.
    fn mark(&mut self, at: At, marker: Marker) {
        self.close_where(at.scanned, super::OpenBatch::is_whole);
        for session in 0..self.sessions.0.len() {
            let state = &self.sessions.0[session];
            if !state.history.has_batch_lines
                && state.open.as_ref().is_some_and(|open| open.framing != Framing::Header)
            {
                self.close(session, at.scanned, false);
            }
        }
        if self.markers.last() != Some(&marker) {
            if self.markers.len() == MAX_MARKERS {
                self.markers.remove(0);
            }
            self.markers.push(marker);
        }
    }

    fn read_note(&mut self, at: At, text: &str) -> Result<(), ReadError> {
        let Ok(note) = Note::parse(text) else {
            self.damaged(at);
            return Ok(());
        };
        match note {
            Some(Note::Format(version)) if version > FORMAT_VERSION => {
                return Err(ReadError::NewerFormat { line: at.number, version });
            }
            Some(Note::Format(_)) => self.start_log(at),
            Some(Note::Set { key, value }) => apply_setting(key, value, Arc::make_mut(&mut self.run)),
            Some(Note::Hazard(hazard)) => self.losses.add_hazard(at.number, &hazard),
            Some(Note::Code { session, note }) => {
                let session = self.sessions.named(&session, at.number)?;
                self.sessions.0[session].code.add(note);
            }
            Some(Note::Arrival(time)) => self.arrival = Some(time),
            Some(Note::Plan { session, plan }) => self.truth_of(&session, at)?.plan = plan,
            Some(Note::Region { session, region }) => self.truth_of(&session, at)?.regions.push(region),
            Some(Note::Transfer { session, transfer }) => {
                self.truth_of(&session, at)?.transfers.push(transfer);
            }
            Some(Note::Wait { session, wait }) => self.truth_of(&session, at)?.waits.push(wait),
            _ => {}
        }
        Ok(())
    }

    fn truth_of(&mut self, session: &str, at: At) -> Result<&mut Truth, ReadError> {
        let session = self.sessions.named(session, at.number)?;
        let truth = self.sessions.0[session].truth.get_or_insert_default();
        if truth.regions.len() + truth.transfers.len() + truth.waits.len() >= limits::RECORDS_PER_BATCH {
            return Err(ReadError::TooManyRecords { line: at.number });
        }
        Ok(truth)
    }
}

fn is_cut_before_keyword(text: &[u8]) -> bool {
    let last_word = text.rsplit(|byte| *byte == b' ').next().unwrap_or_default();
    let starts_keyword =
        !last_word.is_empty() && KEYWORDS.iter().any(|keyword| keyword.starts_with(last_word));
    starts_keyword && memmem::find(text, b"ggml-hex").is_some()
}
