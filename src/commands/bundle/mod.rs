//! `hexprof bundle`.

mod archive;
mod code;
mod inputs;
mod of_log;
mod of_nodes;
mod side;
mod source;
mod swap;

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use hexprof_analyzer::diff::{self, Diff, DiffOptions};
use hexprof_analyzer::overview::Overview;
use hexprof_exporters::diff::COMMENT_LIMIT;
use hexprof_exporters::document::Document;
use hexprof_exporters::flame::Flame;
use hexprof_exporters::page::Page;
use hexprof_exporters::redaction::Redactor;
use hexprof_model::Warning;

use self::archive::Contents;
use self::inputs::InputFlags;
use self::side::Side;
use crate::failure::wrong_usage;
use crate::files;
use crate::flags::{LogFlags, ThresholdFlag};
use crate::log_input::Input;
use crate::output::{self, Caveats};

const TRACE_LIMITS_MB: RangeInclusive<f64> = 0.01..=300.0;
const BYTES_PER_MB: f64 = 1e6;

/// Everything that a pull request needs: a summary, a page, a trace, a flamegraph and their zip
#[derive(Args)]
#[command(after_help = "Examples:
  hexprof bundle run.log -o evidence
  hexprof bundle after.log --base before.log --filter CONV_2D -o evidence
  hexprof bundle --before old-*.log --after new-*.log --tests tests.log -o evidence
  hexprof bundle sweep-folder -o evidence")]
pub(crate) struct Bundle {
    /// The folder, which is made if it is not there
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    threshold: ThresholdFlag,
    /// Past this size the trace keeps only some passes. The default keeps the zip within GitHub's 25 MB
    #[arg(long, value_name = "MB", default_value = "24", value_parser = megabytes)]
    trace_limit: usize,
    #[command(flatten)]
    code: code::CodeFlags,
    #[command(flatten)]
    flags: LogFlags,
}

fn megabytes(text: &str) -> Result<usize, &'static str> {
    let size = text.parse::<f64>().ok().filter(|size| TRACE_LIMITS_MB.contains(size));
    size.map(|size| (size * BYTES_PER_MB) as usize).ok_or("write a number of megabytes from 0.01 to 300")
}

impl Bundle {
    pub(crate) fn run(self) -> Result<()> {
        let inputs = self.inputs.resolve()?;
        if inputs.before.is_none() && self.threshold.options().threshold.is_some() {
            return Err(wrong_usage("--threshold is for a comparison: add --base, or drop it"));
        }
        let mut paths = inputs.paths();
        paths.extend(self.flags.chip.path());
        files::refuse_second_standard_input(&paths)?;
        archive::check_folder(&self.output, &paths)?;
        let before =
            inputs.before.as_ref().map(|files| Side::read(files, Some("before"), &self.flags)).transpose()?;
        let after = Side::read(&inputs.after, before.is_some().then_some("after"), &self.flags)?;
        let comparison = Comparison::new(before.as_ref(), &after, self.threshold.options())?;
        // The comparison has refused a log beside a profile of nodes.
        let contents = match (before.as_ref().map(|side| &side.shown), &after.shown) {
            (Some(Input::Nodes(earlier)), Input::Nodes(nodes)) => {
                of_nodes::contents(comparison, Some(&earlier.profile), &nodes.profile)
            }
            (_, Input::Nodes(nodes)) => of_nodes::contents(comparison, None, &nodes.profile),
            (_, Input::Log(_)) => {
                self.of_log(comparison, before.as_ref().map(|side| &side.source), &after.source)
            }
        };
        contents?.write(&self.output)
    }
}

/// What all the runs say together. One side alone has no `diff`.
struct Comparison {
    diff: Option<Diff>,
    overview: Overview,
    warnings: Vec<Warning>,
    simulated: bool,
    redactor: Redactor,
}

impl Comparison {
    fn new(before: Option<&Side>, after: &Side, options: DiffOptions) -> Result<Self> {
        let sides = || before.into_iter().chain([after]);
        let diff = before.map(|before| diff::compare(&before.runs, &after.runs, options)).transpose()?;
        let own_warnings = sides().flat_map(|side| &side.warnings);
        Ok(Self {
            overview: Overview::new(
                before.map(|side| side.facts.clone()),
                after.facts.clone(),
                diff.as_ref(),
            ),
            warnings: own_warnings.chain(diff.iter().flat_map(|diff| &diff.warnings)).cloned().collect(),
            simulated: sides().any(Side::is_simulated),
            redactor: Redactor::of(sides().flat_map(|side| &side.infos)),
            diff,
        })
    }

    /// Prints the warnings whole, and then takes what is private out of its own texts and out of `others`.
    fn publish<'a>(&mut self, others: impl Iterator<Item = &'a mut String>) {
        output::warn(&self.warnings);
        let sides = self.overview.before.iter_mut().chain([&mut self.overview.after]);
        let names = sides.flat_map(|side| side.name.iter_mut().chain(&mut side.models));
        let warnings = self.warnings.iter_mut().map(|warning| &mut warning.message);
        names.chain(warnings).for_each(|text| self.redactor.remove_from(text));
        others.for_each(|text| self.redactor.remove_from(text));
    }

    /// A differential flamegraph would draw lost or failed work as a gain.
    fn can_be_drawn(&self) -> bool {
        let is_whole = |diff: &Diff| diff.before.damaged_passes + diff.after.damaged_passes == 0;
        self.diff.as_ref().is_some_and(|diff| diff.refused.is_none() && is_whole(diff))
    }

    /// All but the trace.
    fn contents(&self, page: &Page, flame: &Flame) -> Result<Contents> {
        let caveats = Caveats { simulated: self.simulated, warnings: &self.warnings };
        // Two blank lines part the caveats from the body.
        let room = COMMENT_LIMIT.saturating_sub(caveats.markdown(Document::new()).len() + 2);
        let mut contents = Contents {
            summary: caveats.markdown(page.summary(room)),
            simulated: self.simulated,
            ..Contents::default()
        };
        page.write(&mut contents.page)?;
        flame.write_svg(&mut contents.flame).context("cannot draw the flamegraph")?;
        Ok(contents)
    }
}
