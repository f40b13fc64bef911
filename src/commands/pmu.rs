//! `hexprof pmu`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use hexprof_analyzer::hotspots::Key;
use hexprof_analyzer::pmu::{CounterLog, Counters, View};
use hexprof_exporters::pmu::{self as exporter, Catalogue};
use hexprof_model::Warning;
use hexprof_model::pmu::{self, Ids};

use crate::failure::wrong_usage;
use crate::files;
use crate::flags::{FormatFlag, LogFlags};
use crate::log_input::{self, Log};
use crate::output::Caveats;

const EXAMPLES: &str = "Examples:
  hexprof pmu run.log
  hexprof pmu run-hmx.log run-dma.log run-mode3.log --by op
  hexprof pmu --list --chip v81";

/// Shows PMU counters by name, and the metrics derived from them
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Pmu {
    /// Logs of one workload, which merge by group of ops; - is standard input
    #[arg(value_name = "LOG", required_unless_present = "list")]
    logs: Vec<PathBuf>,
    /// What a log counts if it does not say: a preset or 8 ids. Give it once, or once for each log
    #[arg(long, value_name = "PRESET|IDS", value_parser = pmu::parse_ids)]
    events: Vec<Ids>,
    /// Group by any of op, shape, kernel, layer, role, session, tensor, phase
    #[arg(long, value_name = "KEYS", value_delimiter = ',', default_value = "op,shape,kernel")]
    by: Vec<Key>,
    /// Show this many groups; JSON has them all
    #[arg(short = 'n', long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// List the presets and the chip's events
    #[arg(long, conflicts_with = "logs")]
    list: bool,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    input: LogFlags,
}

/// One log, with its counters.
struct CountedLog {
    name: String,
    counters: Counters,
    log: Log,
}

impl CountedLog {
    fn source(&self) -> CounterLog<'_> {
        let logged = || self.log.runs.iter().find_map(|run| run.arch);
        CounterLog::new(
            &self.name,
            &self.counters,
            self.log.chip.as_ref().map(|chip| chip.arch).or_else(logged),
        )
    }
}

impl Pmu {
    pub(crate) fn run(self) -> Result<()> {
        if self.list {
            let catalogue = Catalogue::of(self.input.chip.load()?.map_or(pmu::USUAL_ARCH, |chip| chip.arch));
            return self.format.print(&catalogue, Caveats::default(), || catalogue.document());
        }
        if self.events.len() > 1 && self.events.len() != self.logs.len() {
            return Err(wrong_usage("give --events once, or once for each log in their order"));
        }
        files::refuse_second_standard_input(&self.logs)?;
        let logs = (0..self.logs.len()).map(|index| self.read(index)).collect::<Result<Vec<_>>>()?;
        if !logs.iter().any(|counted| counted.counters.has_counters()) {
            let names: Vec<_> = logs.iter().map(|counted| counted.name.as_str()).collect();
            bail!(
                "there are no PMU counters in {}.\nRecord with `hexprof record --pmu PRESET`, or run with \
                 GGML_HEXAGON_PROFILE=2.",
                names.join(", ")
            );
        }
        let view = View::merge(&logs.iter().map(CountedLog::source).collect::<Vec<_>>());
        let warnings = [warnings_of(&logs), view.warnings.clone()].concat();
        let caveats =
            Caveats { simulated: logs.iter().any(|counted| counted.log.simulated), warnings: &warnings };
        self.format.print(&view, caveats, || exporter::document(&view, self.top))
    }

    fn read(&self, index: usize) -> Result<CountedLog> {
        let mut counters = Counters::new(&self.by, self.events.get(index).or(self.events.first()).copied());
        let log = self.input.read(&self.logs[index], |labelled| {
            counters.add(&labelled);
            Ok(())
        })?;
        Ok(CountedLog { name: log_input::name_of(&self.logs[index]), counters, log })
    }
}

/// Among several logs, each warning names its own.
fn warnings_of(logs: &[CountedLog]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for CountedLog { name, log, .. } in logs {
        for mut warning in log.warnings.iter().cloned() {
            if logs.len() > 1 {
                warning.message = format!("{name}: {}", warning.message);
            }
            warnings.push(warning);
        }
    }
    if logs.windows(2).any(|pair| pair[0].log.simulated != pair[1].log.simulated) {
        let message = "some of these logs are simulated and some are a device's. View them apart.";
        warnings.push(Warning::new("partly-simulated", message));
    }
    warnings
}
