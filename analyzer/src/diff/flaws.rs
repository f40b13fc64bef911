//! Why a run's times say nothing of its build. Ops that were skipped, rejected or never reached look fast.

use hexprof_model::{RunInfo, Warning, setting};

use super::run::Run;
use crate::Phase;

/// Old builds run only the stages whose bits are set. With these, they run all.
const STAGE_MASKS: [(&str, u64); 2] = [("GGML_HEXAGON_OPMASK", 0b111), ("GGML_HEXAGON_OPSTAGE", 0b11)];
/// The rest are Ctrl-C, as it reaches `record`, the program, or a program that catches it.
const FAIR_ENDINGS: [&str; 4] =
    [setting::ENDED_WELL, "interrupted", "killed by signal 2 (SIGINT)", "exit 130"];
const DSP_ERROR: &str = "dsp-error";
const LONGEST_QUOTE: usize = 48;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    /// By this setting, as `NAME=VALUE`.
    SkippedArithmetic(String),
    RejectedOps,
    /// `None` for a capture that does not say how.
    EndedBadly(Option<String>),
    CutInference,
    /// While a run that it is compared with got further.
    OnlyWarmsUp,
}

impl Flaw {
    /// A clause about `run`, which is a phrase such as `the after run`.
    pub(crate) fn told(&self, run: &str) -> String {
        let quote = |text: &str| text.chars().take(LONGEST_QUOTE).collect::<String>();
        match self {
            Self::SkippedArithmetic(setting) => format!("{} skipped the arithmetic in {run}", quote(setting)),
            Self::RejectedOps => format!("the NPU rejected ops of {run}"),
            Self::EndedBadly(Some(how)) if how.starts_with("exit ") || how.starts_with("killed by ") => {
                format!("{run} did not end well: {}", quote(how))
            }
            // Other endings can name a path or a host, and a verdict gets published. The log's warning has them.
            Self::EndedBadly(Some(_)) => format!("{run} did not end well"),
            Self::EndedBadly(None) => format!("{run} stops without saying how it ended"),
            Self::CutInference => format!("{run} is cut in its only inference"),
            Self::OnlyWarmsUp => format!("{run} has nothing but warm-up"),
        }
    }

    /// The code of the log's own warning of it, which a budget can allow.
    pub(crate) fn log_warning(&self) -> Option<&'static str> {
        match self {
            Self::RejectedOps => Some(DSP_ERROR),
            Self::EndedBadly(_) => Some("unfinished-capture"),
            Self::CutInference => Some("incomplete-inference"),
            Self::SkippedArithmetic(_) | Self::OnlyWarmsUp => None,
        }
    }

    fn warning(&self, run: &str) -> Warning {
        let (code, cure) = match self {
            Self::SkippedArithmetic(_) => ("arithmetic-skipped", "Record without it"),
            _ => ("run-failed", "Record a whole run"),
        };
        Warning::new(code, format!("{}, so there is no verdict. {cure}.", self.told(run)))
    }
}

impl Run {
    /// Takes note of what only the log's warnings tell: that the NPU rejected ops.
    #[must_use]
    pub fn warned_of(mut self, warnings: &[Warning]) -> Self {
        self.flaws
            .extend(warnings.iter().any(|warning| warning.code == DSP_ERROR).then_some(Flaw::RejectedOps));
        self
    }

    pub(super) fn only_warms_up(&self) -> bool {
        self.kinds.keys().all(|kind| kind.phase == Phase::Warmup)
    }
}

/// Those that a log's own notes and settings show.
pub(super) fn of_infos<'a>(infos: impl Iterator<Item = &'a RunInfo> + Clone) -> Vec<Flaw> {
    let skipped = infos.clone().find_map(skipped_arithmetic).map(Flaw::SkippedArithmetic);
    let captures = infos.filter(|info| info.setting(setting::TARGET).is_some());
    let endings = captures.map(|info| info.setting(setting::ENDED));
    let failed = endings.clone().flatten().find(|how| !FAIR_ENDINGS.contains(how));
    let ended_badly = failed.is_some() || endings.last() == Some(None);
    skipped.into_iter().chain(ended_badly.then(|| Flaw::EndedBadly(failed.map(str::to_owned)))).collect()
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

/// Why these sides get no verdict: as a clause, and as a warning.
pub(super) fn refusal(sides: [&[Run]; 2]) -> Option<(String, Warning)> {
    let runs = || {
        let named = sides.into_iter().zip(["before", "after"]);
        named.flat_map(|(runs, side)| {
            runs.iter().enumerate().map(move |(index, run)| match runs.len() {
                1 => (run, format!("the {side} run")),
                _ => (run, format!("run {} of the {side} side", index + 1)),
            })
        })
    };
    let any_gets_further = runs().any(|(run, _)| !run.only_warms_up());
    let (flaw, run) =
        runs().find_map(|(run, name)| Some((run.flaws.first()?.clone(), name))).or_else(|| {
            let (_, name) = runs().find(|(run, _)| any_gets_further && run.only_warms_up())?;
            Some((Flaw::OnlyWarmsUp, name))
        })?;
    Some((flaw.told(&run), flaw.warning(&run)))
}
