//! Everything that a log has lost, as one counted warning for each kind.

use hexprof_model::figures::counted;
use hexprof_model::{Hazard, Warning};

/// Later hazards than these are only counted.
const MAX_HAZARDS_TOLD: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Loss {
    IncompleteBatch,
    DamagedLine,
    UnreadableLine,
    LongLine,
    DamagedFile,
    TraceOverflow,
    UnpairedEvent,
    MisplacedStamp,
    AssumedClock,
    DspError,
    BackendCrash,
    FailedTest,
    NoOpsync,
    UnfinishedCapture,
    CodeProfile,
    OutputLeftOpen,
}

impl Loss {
    /// The code, what is counted, and the cure.
    fn wording(self) -> (&'static str, Option<&'static str>, &'static str) {
        match self {
            Self::IncompleteBatch => (
                "incomplete-batch",
                Some("batch"),
                "Totals cover what is there. Pipes and logcat drop lines: capture with `hexprof record`, or \
                 write the log on the device with --log-file",
            ),
            Self::DamagedLine => (
                "damaged-line",
                Some("line"),
                "It is left out. Keep standard error apart from other output (2> run.log), or capture with \
                 `hexprof record`",
            ),
            Self::UnreadableLine => (
                "damaged-line",
                Some("line"),
                "Something changed the text after the backend printed it, as a web page turns `->` into \
                 `-&gt;`. Use the original file, or undo the change",
            ),
            Self::LongLine => {
                ("long-line", Some("line"), "It is skipped. Check that this is the log, with its line ends")
            }
            Self::DamagedFile => ("damaged-file", None, "All that comes before is read. Copy the file again"),
            Self::TraceOverflow => (
                "trace-overflow",
                Some("batch"),
                "Op times are whole, but what that thread did later is unknown. Raise GGML_HEXAGON_OPTRACE or \
                 lower GGML_HEXAGON_OPBATCH",
            ),
            Self::UnpairedEvent => (
                "unpaired-event",
                Some("batch"),
                "Such events make no span. Builds before July 2026 leave some DMA events so; otherwise lines \
                 were lost, so capture with `hexprof record`",
            ),
            Self::MisplacedStamp => (
                "misplaced-stamp",
                Some("line"),
                "It is not placed in time. Check that lines were not reordered or edited",
            ),
            Self::AssumedClock => (
                "assumed-clock",
                Some("op"),
                "Microseconds are as measured, but cycles, the clock and places in time may be wrong. Run a \
                 shorter op first, or use a build that prints OPBATCH lines",
            ),
            Self::DspError => (
                "dsp-error",
                Some("error"),
                "The times of that batch cannot be trusted. Find the op that fails with GGML_HEXAGON_VERBOSE=1",
            ),
            Self::BackendCrash => (
                "backend-crash",
                Some("crash"),
                "The run is cut short, so its times say nothing of the build. Find the op that fails with \
                 GGML_HEXAGON_VERBOSE=1 and GGML_HEXAGON_OPBATCH=1",
            ),
            Self::FailedTest => (
                "failed-test",
                Some("case"),
                "The time of a kernel that computes a wrong result means nothing. Fix the kernel first",
            ),
            Self::CodeProfile => (
                "no-code-profile",
                Some("op"),
                "Its time is whole, but its functions and lines are left out. Keep a capture whole, and select \
                 with --filter",
            ),
            Self::NoOpsync => (
                "no-opsync",
                Some("op"),
                "This old build gives each op its own times only with GGML_HEXAGON_OPSYNC=1: set it and run again",
            ),
            Self::OutputLeftOpen => (
                "output-left-open",
                Some("capture"),
                "If it was a filter of the program's output, the last lines are missing. Record without it",
            ),
            Self::UnfinishedCapture => (
                "unfinished-capture",
                Some("capture"),
                "It holds the run up to there. Record again for a whole run",
            ),
        }
    }
}

#[derive(Clone)]
struct Entry {
    loss: Loss,
    line: u64,
    what: String,
    count: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Losses {
    entries: Vec<Entry>,
    /// No hazard stands for another, so each has a warning of its own.
    hazards: Vec<Warning>,
}

impl Losses {
    /// `what` describes the case, and is called only for the first of its kind.
    pub(crate) fn add(&mut self, loss: Loss, line: u64, what: impl FnOnce() -> String) {
        self.add_several(loss, line, 1, what);
    }

    /// Like [`Self::add`], for a line that tells of `count` cases.
    pub(crate) fn add_several(&mut self, loss: Loss, line: u64, count: u64, what: impl FnOnce() -> String) {
        match self.entries.iter_mut().find(|entry| entry.loss == loss) {
            Some(entry) => entry.count += count,
            None => self.entries.push(Entry { loss, line, what: what(), count }),
        }
    }

    pub(crate) fn add_hazard(&mut self, line: u64, hazard: &Hazard) {
        if let Some(rest) = self.hazards.get_mut(MAX_HAZARDS_TOLD) {
            rest.count += 1;
            return;
        }
        let message = if self.hazards.len() < MAX_HAZARDS_TOLD {
            format!("line {line}: {hazard}. A device may give wrong results here, even if the tests pass.")
        } else {
            format!("line {line}: more hazards follow. Mend the first ones, and record again.")
        };
        let mut warning = Warning::new(Hazard::WARNING, message);
        warning.line = Some(line);
        self.hazards.push(warning);
    }

    /// Gives the damaged lines a warning that quotes the first of them.
    pub(crate) fn quote_damaged_line(&mut self, quote: &str) {
        for entry in self.entries.iter_mut().filter(|entry| entry.loss == Loss::DamagedLine) {
            entry.loss = Loss::UnreadableLine;
            entry.what = format!("this profile line is unreadable: `{quote}`");
        }
    }

    pub(crate) fn warnings(&self) -> Vec<Warning> {
        let warning = |Entry { loss, line, what, count }: &Entry| {
            let (code, noun, cure) = loss.wording();
            let how_often =
                noun.filter(|_| *count > 1).map(|noun| format!(" ({} in all)", counted(*count, noun)));
            let message = format!("line {line}: {what}{}. {cure}.", how_often.unwrap_or_default());
            let mut warning = Warning::new(code, message);
            warning.line = Some(*line);
            warning.count = *count;
            warning
        };
        self.hazards.iter().cloned().chain(self.entries.iter().map(warning)).collect()
    }
}
