//! What all the threads of one run share.

use std::ffi::OsString;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::Sender;

use hexprof_model::Note;

use super::journal::Report;
use super::module::Libraries;
use crate::Npu;

pub(crate) struct SharedRun {
    pub npu: Npu,
    pub libraries: Libraries,
    /// The program has ended, or is being ended.
    pub is_over: AtomicBool,
    machines: AtomicUsize,
    reports: Sender<Report>,
    stopped: OnceLock<String>,
}

impl SharedRun {
    /// `search` lists the folders with the NPU's libraries.
    pub(crate) fn new(npu: Npu, search: Option<OsString>, reports: Sender<Report>) -> Self {
        Self {
            npu,
            libraries: Libraries::new(search),
            is_over: AtomicBool::new(false),
            machines: AtomicUsize::new(0),
            reports,
            stopped: OnceLock::new(),
        }
    }

    pub(crate) fn report(&self, report: Report) {
        // Nobody listens after the capture's end.
        let _ = self.reports.send(report);
    }

    pub(crate) fn note(&self, note: Note) {
        self.report(Report::Note(note));
    }

    /// Puts an error into the NPU's log, which the user is shown.
    pub(crate) fn complain(&self, text: String) {
        self.note(Note::Message { is_error: true, text });
    }

    /// A number that no other machine of the run has.
    pub(crate) fn number_machine(&self) -> usize {
        self.machines.fetch_add(1, Ordering::SeqCst)
    }

    /// Ends the run. The first line of `why` is the cause, and any others say where the threads were.
    pub(crate) fn stop(&self, why: &str) {
        let (cause, places) = why.split_once('\n').unwrap_or((why, ""));
        if !places.is_empty() {
            self.complain(why.to_owned());
        }
        // Once the program has ended, its own ending is the run's.
        if !self.is_over.load(Ordering::SeqCst) {
            let _ = self.stopped.set(cause.to_owned());
        }
    }

    pub(crate) fn stopped(&self) -> Option<&str> {
        self.stopped.get().map(String::as_str)
    }
}
