//! `hexprof report`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use hexprof_analyzer::hotspots::{Key, Sort};
use hexprof_analyzer::report::{self, ReportOptions};
use hexprof_analyzer::views::AnyReport;
use hexprof_exporters::document::Document;
use hexprof_exporters::report::{Width, whole, whole_within};
use hexprof_model::RunInfo;
use hexprof_model::figures::counted;
use hexprof_model::{Hazard, Warning};

use crate::commands::phases::{TimelineForm, print_timeline, require_roofs};
use crate::failure;
use crate::flags::{Format, FormatFlag, LogFlags, unused};
use crate::log_input::{Log, PROFILE, SplitInput};
use crate::output::{BySession, Caveats};
use crate::scheduler_log::SchedulerLog;

const GROUPS_SHOWN: usize = 20;
const GROUPS_IN_SUMMARY: usize = 5;

/// What is hot, and what to look at first
#[derive(Args)]
#[command(after_help = "Examples:
  hexprof report run.log --chip v75
  hexprof report run.log sched.log
  hexprof report run.log --by role,phase --filter MUL_MAT --format markdown")]
pub(crate) struct Report {
    #[arg(help = format!("The log or {}, or - for standard input", *PROFILE))]
    log: PathBuf,
    #[command(flatten)]
    scheduler_log: SchedulerLog,
    /// What makes a group: op, shape, kernel, layer, role, session, tensor, phase
    #[arg(long, value_name = "KEYS", value_delimiter = ',', default_value = "op,shape,kernel")]
    by: Vec<Key>,
    /// Show the first N groups [default: 20, and all in JSON]
    #[arg(short = 'n', long, value_name = "N")]
    top: Option<usize>,
    /// The order: tot-usec, headroom, count, avg-usec, median-usec, p95-usec, max-usec, avg-cycles,
    /// max-cycles, avg-pmu, max-pmu, op, dims or dtypes
    #[arg(long, value_name = "ORDER", default_value = "tot-usec")]
    sort: Sort,
    /// Cut a column to N characters, or hide it with 0; may be repeated
    #[arg(long, value_name = "COLUMN:N")]
    width: Vec<Width>,
    /// Add the mean and maximum of this PMU slot, from 0
    #[arg(long, value_name = "SLOT", value_parser = clap::value_parser!(u8).range(0..8))]
    pmu_index: Option<u8>,
    /// The name for those columns
    #[arg(long, value_name = "NAME")]
    pmu_name: Option<String>,
    /// Show what HMX, HVX and DMA did instead, as `phases` does
    #[arg(long, value_name = "VIEW", num_args = 0..=1, default_missing_value = "summary")]
    timeline: Option<TimelineForm>,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    flags: LogFlags,
}

impl Report {
    pub(crate) fn run(self) -> Result<()> {
        let sorts_by_counter = matches!(self.sort, Sort::MeanPmu | Sort::MaxPmu);
        if sorts_by_counter && self.pmu_index.is_none() {
            return Err(failure::wrong_usage("sorting by a PMU counter needs --pmu-index, to say which"));
        }
        let mut options = ReportOptions::default();
        options.keys = crate::flags::without_repeats(&self.by);
        options.top = self.top.or((self.format.format != Format::Json).then_some(GROUPS_SHOWN));
        options.sort = self.sort;
        options.pmu_slot = self.pmu_index.map(usize::from);
        options.pmu_name = self.pmu_name;
        if let Some(timeline) = self.timeline {
            if self.pmu_index.is_some() && !sorts_by_counter {
                crate::output::warn(&[unused::warning("--pmu-index", "--timeline has other columns")]);
            }
            if self.scheduler_log.read(&self.log)?.is_given() {
                crate::output::warn(&[unused::warning("the second file", "--timeline has no findings")]);
            }
            return print_timeline(timeline, &self.log, &options, self.format, &self.flags);
        }
        print(&self.log, &self.scheduler_log, &self.flags, &options, self.format, &self.width)
    }
}

/// The short report that ends a capture or the demo.
pub(crate) fn print_summary(log: &Path, format: FormatFlag) -> Result<()> {
    let mut options = ReportOptions::default();
    options.top = Some(GROUPS_IN_SUMMARY);
    print(log, &SchedulerLog::default(), &LogFlags::default(), &options, format, &[])
}

fn print(
    path: &Path,
    scheduler_log: &SchedulerLog,
    flags: &LogFlags,
    options: &ReportOptions,
    format: FormatFlag,
    widths: &[Width],
) -> Result<()> {
    let schedule = scheduler_log.read(path)?;
    let start = |_: Option<&str>| Ok(report::Report::new(options.clone()));
    let SplitInput { folds, mut input } = flags.read_split_input(path, start, |report, labelled| {
        report.add(labelled);
        Ok(())
    })?;
    let mut warnings = input.warnings().to_vec();
    if let Some(log) = input.log_mut() {
        require_roofs(options.sort, log)?;
        schedule.add_to(log);
        warnings.extend(options.pmu_slot.and_then(|_| lack_of_counters(log)));
    } else if schedule.is_given() {
        warnings.push(unused::warning("the second file", "only a ggml log has a scheduler"));
    }
    let mut reports = BySession::new();
    for (session, fold) in &folds {
        reports.insert(session.clone(), input.recording().report(fold)?);
    }
    // The program ends soon, and freeing each node of a log would only delay that.
    std::mem::forget(folds);
    warnings.extend(warnings_of(&reports, widths));
    format.print_split(&reports, Caveats { simulated: input.is_simulated(), warnings: &warnings }, |report| {
        let mut page = hazards(&warnings);
        page.append(match format.format {
            Format::Text => whole_within(&report.outline(), widths, crate::output::width()),
            _ => whole(&report.outline(), widths),
        });
        page
    })
}

fn lack_of_counters(log: &Log) -> Option<Warning> {
    let lacks = log.runs.iter().all(|run| run.profile_mode != Some(RunInfo::COUNTERS_MODE));
    lacks.then(|| Warning::new("no-pmu", "the log has no PMU values. Run with GGML_HEXAGON_PROFILE=2."))
}

fn warnings_of(reports: &BySession<AnyReport>, widths: &[Width]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if reports.values().filter_map(AnyReport::of_log).any(|view| view.pmu_events_differ) {
        warnings.push(Warning::new(
            "mixed-pmu",
            "the log's runs do not all name the same event for this PMU slot, so its columns may mix \
             different events. `hexprof pmu` keeps them apart.",
        ));
    }
    warnings.extend(reports.values().flat_map(AnyReport::warnings).cloned());
    let applies = |width: &Width| reports.values().any(|report| width.applies_to(&report.outline().hotspots));
    if let Some(width) = widths.iter().find(|width| !applies(width)) {
        warnings.push(unused::warning(&format!("--width {width}"), "this table has no such column"));
    }
    warnings
}

/// They come first, since a kernel with a race is not worth tuning yet. Each one's words are its warning.
fn hazards(warnings: &[Warning]) -> Document {
    let hazards = warnings.iter().filter(|warning| warning.code == Hazard::WARNING);
    let count: u64 = hazards.map(|warning| warning.count).sum();
    let mut page = Document::new();
    if count > 0 {
        page.paragraph(format!(
            "HAZARDS: the emulator found {}, listed among the warnings. A device may give wrong results.",
            counted(count, "hazard")
        ));
    }
    page
}
