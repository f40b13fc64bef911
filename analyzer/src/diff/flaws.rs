//! Why a run's times say nothing of its build. Ops that were skipped, rejected or never reached look fast.

use hexprof_model::{Hazard, RunInfo, Warning, setting};

/// Old builds run only the stages whose bits are set. With these, they run all.
const STAGE_MASKS: [(&str, u64); 2] = [("GGML_HEXAGON_OPMASK", 0b111), ("GGML_HEXAGON_OPSTAGE", 0b11)];
/// Endings that are no failure. The last three are Ctrl-C: it stopped `record`, it killed the program, or the
/// program caught it.
const FAIR_ENDINGS: [&str; 4] =
    [setting::ENDED_WELL, "interrupted", "killed by signal 2 (SIGINT)", "exit 130"];
const LONGEST_QUOTE: usize = 48;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    /// By this setting, as `NAME=VALUE`.
    SkippedArithmetic(String),
    RejectedOps,
    Crashed,
    FailedTest,
    /// The emulator saw the code do something that can go wrong on a device.
    Hazard,
    /// With its exit status or its signal. Other endings can name a path or a host, and a verdict gets
    /// published, so they are left to the log's own warning.
    EndedBadly(Option<String>),
    /// A capture that does not say how it ended.
    NoEnding,
    CutInference,
    /// The accelerator's time still holds.
    TrimmedInferences,
    /// Among the passes that are described as, for example, `decode passes`.
    TooFewWhole {
        passes: String,
        whole: usize,
        seen: usize,
    },
    /// It lacks work that the other side has, described as, for example, `whole batches`.
    LacksWork(String),
    /// While a run that it is compared with got further.
    OnlyWarmsUp,
}

impl Flaw {
    /// Those that the log's reader has warned of.
    pub(super) fn in_warnings(warnings: &[Warning]) -> impl Iterator<Item = Self> {
        let is_warned_of =
            |flaw: &Self| warnings.iter().any(|warning| Some(warning.code) == flaw.log_warning());
        [Self::Crashed, Self::FailedTest, Self::RejectedOps, Self::Hazard].into_iter().filter(is_warned_of)
    }

    /// `kind` names the passes, unless they are all that the run has.
    pub(crate) fn too_few_whole(kind: Option<String>, whole: usize, seen: usize) -> Self {
        let passes = kind.map_or_else(|| "passes".to_owned(), |kind| format!("passes ({kind})"));
        Self::TooFewWhole { passes, whole, seen }
    }

    /// A clause about `run`, which is a phrase such as `the after run`.
    pub(crate) fn told(&self, run: &str) -> String {
        let quote = |text: &str| text.chars().take(LONGEST_QUOTE).collect::<String>();
        match self {
            Self::SkippedArithmetic(setting) => format!("{} skipped the arithmetic in {run}", quote(setting)),
            Self::RejectedOps => format!("the NPU rejected ops of {run}"),
            Self::Crashed => format!("{run} ends in a crash of the backend"),
            Self::FailedTest => format!("{run} failed a test"),
            Self::Hazard => format!("the emulator found a hazard in {run}"),
            Self::TrimmedInferences => format!("every inference of {run} lacks nodes"),
            Self::TooFewWhole { passes, whole, seen } => {
                format!("{run} lost lines, and too few of its {passes} are whole: {whole} of {seen}")
            }
            Self::LacksWork(what) => {
                format!("{run} lacks {what} that the other side has, and may have lost lines")
            }
            Self::EndedBadly(Some(how)) => {
                format!("{run} did not end well: {}", quote(how))
            }
            Self::EndedBadly(None) => format!("{run} did not end well"),
            Self::NoEnding => format!("{run} stops without saying how it ended"),
            Self::CutInference => format!("{run} is cut in its only inference"),
            Self::OnlyWarmsUp => format!("{run} has nothing but warm-up"),
        }
    }

    /// The code of the log's own warning of it, which a budget can allow.
    pub(crate) fn log_warning(&self) -> Option<&'static str> {
        match self {
            Self::RejectedOps => Some("dsp-error"),
            Self::Crashed => Some("backend-crash"),
            Self::FailedTest => Some("failed-test"),
            Self::Hazard => Some(Hazard::WARNING),
            Self::EndedBadly(_) | Self::NoEnding => Some("unfinished-capture"),
            Self::CutInference | Self::TrimmedInferences => Some("incomplete-inference"),
            Self::SkippedArithmetic(_)
            | Self::OnlyWarmsUp
            | Self::TooFewWhole { .. }
            | Self::LacksWork(_) => None,
        }
    }

    pub(super) fn warning(&self, run: &str) -> Warning {
        let warning = |code, cure: &str| {
            Warning::new(code, format!("{}, so there is no verdict. {cure}.", self.told(run)))
        };
        match self {
            Self::SkippedArithmetic(_) => warning("arithmetic-skipped", "Record without it"),
            Self::FailedTest | Self::Hazard => {
                warning("run-failed", "Make the kernel right before you time it")
            }
            Self::TooFewWhole { .. } => warning("lost-work", "Record it again with `hexprof record`"),
            Self::LacksWork(_) => warning(
                "lost-work",
                "Record several whole passes with `hexprof record`. If those ops left the NPU or were not run, \
                 select the others with --filter",
            ),
            _ => warning("run-failed", "Record a whole run"),
        }
    }
}

/// Those that a log's own notes and settings show.
pub(super) fn of_infos<'a>(infos: impl Iterator<Item = &'a RunInfo> + Clone) -> Vec<Flaw> {
    let skipped = infos.clone().find_map(skipped_arithmetic).map(Flaw::SkippedArithmetic);
    let captures = infos.filter(|info| info.setting(setting::TARGET).is_some());
    let endings = captures.map(|info| info.setting(setting::ENDED));
    let failed = endings.clone().flatten().find(|how| !FAIR_ENDINGS.contains(how));
    let ending = match failed {
        Some(how) => Some(Flaw::EndedBadly(is_status(how).then(|| how.to_owned()))),
        None => (endings.last() == Some(None)).then_some(Flaw::NoEnding),
    };
    skipped.into_iter().chain(ending).collect()
}

/// Whether a capture's `ended` setting holds an exit status or a signal.
fn is_status(ending: &str) -> bool {
    ending.starts_with(setting::ENDED_WITH_STATUS) || ending.starts_with(setting::ENDED_BY_SIGNAL)
}

fn skipped_arithmetic(info: &RunInfo) -> Option<String> {
    STAGE_MASKS.into_iter().find_map(|(name, all)| {
        let value = info.setting(name)?;
        let mask = match value.trim().to_ascii_lowercase().strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => value.trim().parse(),
        };
        (mask.unwrap_or(0) & all != all).then(|| format!("{name}={value}"))
    })
}
