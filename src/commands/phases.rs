//! `hexprof phases`.

use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use hexprof_analyzer::hotspots::{Hotspots, Key, Sort};
use hexprof_analyzer::phases::{self, Analyser, OpPhases};
use hexprof_analyzer::report::ReportOptions;
use hexprof_analyzer::{Labelled, LabelledOp};
use hexprof_exporters::document::Document;
use hexprof_exporters::phases::{self as exporter, Extent, OpRows, OpsJson};
use hexprof_model::Warning;
use hexprof_model::figures::count;

use crate::failure::wrong_usage;
use crate::flags::{Format, FormatFlag, LogFlags};
use crate::log_input::{Log, Split};
use crate::output::{self, Caveats};

const GROUPS_LISTED: usize = 20;
const DETAILED: usize = 3;
const BUBBLES: usize = 5;
/// As many as upstream's script lists.
const MANY_BUBBLES: usize = 15;
const OPS_PER_TABLE: usize = 1000;
const CANNOT_WRITE: &str = "cannot write to standard output";

/// What HMX, HVX and DMA did inside each op, and what limited it
#[derive(Args)]
#[command(after_help = "Examples:
  hexprof phases run.log
  hexprof phases run.log --filter CONV_2D --details 1 --format markdown
  hexprof phases run.log --each --pass 3")]
pub(crate) struct Phases {
    /// A log of GGML_HEXAGON_PROFILE=3, or - for standard input
    log: PathBuf,
    /// A row for each op, in the log's order, instead of each group
    #[arg(long, conflicts_with_all = ["by", "top"])]
    each: bool,
    /// What makes a group: op, shape, kernel, layer, role, session, tensor, phase
    #[arg(long, value_name = "KEYS", value_delimiter = ',', default_value = "op,shape,kernel")]
    by: Vec<Key>,
    /// List this many groups; JSON has them all
    #[arg(short = 'n', long, value_name = "N", default_value_t = GROUPS_LISTED)]
    top: usize,
    /// Draw and explain the first N groups or ops
    #[arg(long, value_name = "N", default_value_t = DETAILED)]
    details: usize,
    /// List the N longest bubbles of each
    #[arg(long, value_name = "N", default_value_t = BUBBLES)]
    bubbles: usize,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    flags: LogFlags,
}

/// The values of `report --timeline`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum TimelineForm {
    /// Each engine's share of each group, as `phases` gives it
    Summary,
    /// The same, with every listed group's longest bubbles
    Bubbles,
}

/// `report --timeline`.
pub(crate) fn print_timeline(
    timeline: TimelineForm,
    log: &Path,
    options: &ReportOptions,
    format: FormatFlag,
    flags: &LogFlags,
) -> Result<()> {
    let top = options.top.unwrap_or(GROUPS_LISTED);
    let has_bubbles = timeline == TimelineForm::Bubbles;
    let phases = Phases {
        log: log.to_owned(),
        each: false,
        by: options.keys.clone(),
        top,
        details: if has_bubbles { top } else { DETAILED },
        bubbles: if has_bubbles { MANY_BUBBLES } else { BUBBLES },
        format,
        flags: flags.clone(),
    };
    phases.print_groups(options)
}

/// The groups of one session, or of all.
struct Folds {
    phases: phases::Phases,
    /// For another order than by total time.
    hotspots: Option<Hotspots>,
}

impl Phases {
    pub(crate) fn run(self) -> Result<()> {
        match (self.each, self.format.format) {
            (false, _) => self.print_groups(&ReportOptions::default()),
            (true, Format::Json) => self.print_each_as_json(),
            (true, _) => self.print_each(),
        }
    }

    /// In the order that `order` sorts by. Its `top` cuts JSON too.
    fn print_groups(&self, order: &ReportOptions) -> Result<()> {
        let chip = self.flags.chip.load()?;
        let mut is_traced = false;
        let start = |_: Option<&str>| {
            let hotspots = (order.sort != Sort::default()).then(|| Hotspots::new(&self.by, order.pmu_slot));
            Ok(Folds { phases: phases::Phases::new(&self.by, chip.as_ref()), hotspots })
        };
        let Split { folds, mut log } = self.flags.read_split(&self.log, start, |folds, labelled| {
            is_traced |= labelled.batch.traced;
            folds.phases.add(labelled);
            folds.hotspots.iter_mut().for_each(|hotspots| hotspots.add(labelled));
            Ok(())
        })?;
        require_roofs(order.sort, &log)?;
        warn_unless(is_traced, &mut log);
        let view = |folds: Folds| {
            let mut view = folds.phases.view(self.bubbles);
            if let Some(hotspots) = folds.hotspots {
                let mut groups = hotspots.groups(log.chip.as_ref());
                order.sort.apply(&mut groups);
                view.order_like(&groups);
            }
            view.groups
                .truncate(order.top.filter(|_| self.format.format == Format::Json).unwrap_or(usize::MAX));
            view
        };
        let views = folds.into_iter().map(|(session, folds)| (session, view(folds))).collect();
        let extent = Extent::new(self.top, self.details, self.format.drawing_width());
        self.format.print_split(&views, log.caveats(), |view| exporter::document(view, extent))
    }

    fn print_each_as_json(&self) -> Result<()> {
        let mut json = OpsJson::new(BufWriter::new(io::stdout()));
        let log = self.for_each_op(|_, op| json.add(op).context(CANNOT_WRITE))?;
        let written = json.finish(log.simulated, &log.warnings);
        output::warn(&log.warnings);
        written.context(CANNOT_WRITE)
    }

    fn print_each(&self) -> Result<()> {
        let mut rows = OpRows::default();
        let mut sections = Document::new();
        let mut detailed = 0;
        let log = self.for_each_op(|LabelledOp { batch, op, .. }, phases| {
            if rows.count() == OPS_PER_TABLE {
                let caveats = Caveats { simulated: batch.run.simulated, warnings: &[] };
                self.format.print(&(), caveats, || rows.take())?;
            }
            rows.add(phases);
            if batch.traced && detailed < self.details {
                detailed += 1;
                let section =
                    exporter::op_document(&phases.profile, Some((batch, op)), self.format.drawing_width());
                sections
                    .heading(format!("Line {}: {} {}", count(op.line), phases.op, phases.dims))
                    .append(section);
            }
            Ok(())
        })?;
        let mut page = rows.take();
        page.append(sections);
        self.format.print(&(), log.caveats(), || page)
    }

    fn for_each_op(&self, mut show: impl FnMut(LabelledOp, &OpPhases) -> Result<()>) -> Result<Log> {
        let mut analyser = Analyser::new(self.flags.chip.load()?.as_ref());
        let mut is_traced = false;
        let mut log = self.flags.read(&self.log, |labelled: Labelled| {
            is_traced |= labelled.batch.traced;
            labelled
                .selected_ops()
                .try_for_each(|op| show(op, &OpPhases::of(&mut analyser, op, self.bubbles)))
        })?;
        warn_unless(is_traced, &mut log);
        Ok(log)
    }
}

/// Refuses an order that needs a chip, if there is none.
pub(crate) fn require_roofs(sort: Sort, log: &Log) -> Result<()> {
    if sort == Sort::Headroom && log.chip.is_none() {
        return Err(wrong_usage("headroom needs the chip's roofs, and the log names no chip: add --chip"));
    }
    Ok(())
}

fn warn_unless(is_traced: bool, log: &mut Log) {
    let message =
        "the log has no trace events, so what the engines did is unknown. Run with GGML_HEXAGON_PROFILE=3.";
    log.warnings.extend((!is_traced).then(|| Warning::new("no-trace", message)));
}
