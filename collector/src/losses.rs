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

/// How a kind of loss is told to the user.
struct Wording {
    /// The warning's stable code.
    code: &'static str,
    /// What is counted, where it can happen more than once.
    noun: Option<&'static str>,
    /// What it means for the results, and what to do.
    cure: &'static str,
}

impl Loss {
    fn wording(self) -> Wording {
        match self {
            Self::IncompleteBatch => Wording {
                code: "incomplete-batch",
                noun: Some("batch"),
                cure: "Totals cover what is there. Pipes and logcat drop lines: capture with `hexprof record`, or \
                 write the log on the device with --log-file",
            },
            Self::DamagedLine => Wording {
                code: "damaged-line",
                noun: Some("line"),
                cure: "It is left out. Keep standard error apart from other output (2> run.log), or capture with \
                 `hexprof record`",
            },
            Self::UnreadableLine => Wording {
                code: "damaged-line",
                noun: Some("line"),
                cure: "Something changed the text after the backend printed it, as a web page turns `->` into \
                 `-&gt;`. Use the original file, or undo the change",
            },
            Self::LongLine => Wording {
                code: "long-line",
                noun: Some("line"),
                cure: "It is skipped. Check that this is the log, with its line ends",
            },
            Self::DamagedFile => Wording {
                code: "damaged-file",
                noun: None,
                cure: "All that comes before is read. Copy the file again",
            },
            Self::TraceOverflow => Wording {
                code: "trace-overflow",
                noun: Some("batch"),
                cure: "Op times are whole, but what that thread did later is unknown. Raise GGML_HEXAGON_OPTRACE or \
                 lower GGML_HEXAGON_OPBATCH",
            },
            Self::UnpairedEvent => Wording {
                code: "unpaired-event",
                noun: Some("batch"),
                cure: "Such events make no span. Builds before July 2026 leave some DMA events so; otherwise lines \
                 were lost, so capture with `hexprof record`",
            },
            Self::MisplacedStamp => Wording {
                code: "misplaced-stamp",
                noun: Some("line"),
                cure: "It is not placed in time. Check that lines were not reordered or edited",
            },
            Self::AssumedClock => Wording {
                code: "assumed-clock",
                noun: Some("op"),
                cure: "Microseconds are as measured, but cycles, the clock and places in time may be wrong. Run a \
                 shorter op first, or use a build that prints OPBATCH lines",
            },
            Self::DspError => Wording {
                code: "dsp-error",
                noun: Some("error"),
                cure: "The times of that batch cannot be trusted. Find the op that fails with GGML_HEXAGON_VERBOSE=1",
            },
            Self::BackendCrash => Wording {
                code: "backend-crash",
                noun: Some("crash"),
                cure: "The run is cut short, so its times say nothing of the build. Find the op that fails with \
                 GGML_HEXAGON_VERBOSE=1 and GGML_HEXAGON_OPBATCH=1",
            },
            Self::FailedTest => Wording {
                code: "failed-test",
                noun: Some("case"),
                cure: "The time of a kernel that computes a wrong result means nothing. Fix the kernel first",
            },
            Self::CodeProfile => Wording {
                code: "no-code-profile",
                noun: Some("op"),
                cure: "Its time is whole, but its functions and lines are left out. Keep a capture whole, and select \
                 with --filter",
            },
            Self::NoOpsync => Wording {
                code: "no-opsync",
                noun: Some("op"),
                cure: "This old build gives each op its own times only with GGML_HEXAGON_OPSYNC=1: set it and run again",
            },
            Self::OutputLeftOpen => Wording {
                code: "output-left-open",
                noun: Some("capture"),
                cure: "If it was a filter of the program's output, the last lines are missing. Record without it",
            },
            Self::UnfinishedCapture => Wording {
                code: "unfinished-capture",
                noun: Some("capture"),
                cure: "It holds the run up to there. Record again for a whole run",
            },
        }
    }
}

#[derive(Clone)]
struct CountedLoss {
    loss: Loss,
    line: u64,
    what: String,
    count: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Losses {
    entries: Vec<CountedLoss>,
    /// Each hazard is a fault of its own, so each has its own warning.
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
            None => self.entries.push(CountedLoss { loss, line, what: what(), count }),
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
        let warning = |CountedLoss { loss, line, what, count }: &CountedLoss| {
            let Wording { code, noun, cure } = loss.wording();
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
