//! `hexprof bundle`.

mod archive;
mod code;
mod privacy;
mod source;
mod swap;
mod trace;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use hexprof_analyzer::Labelled;
use hexprof_analyzer::code::CodeByGroup;
use hexprof_analyzer::diff::{self, DiffOptions, Sampler};
use hexprof_analyzer::hotspots::Key;
use hexprof_analyzer::passes::Passes;
use hexprof_analyzer::phases::Phases;
use hexprof_analyzer::report::Report;
use hexprof_analyzer::stacks::Stacks;
use hexprof_analyzer::tiling::{TilingOptions, Tilings};
use hexprof_exporters::code::Sources;
use hexprof_exporters::diff::COMMENT_LIMIT;
use hexprof_exporters::document::Document;
use hexprof_exporters::flame::Flame;
use hexprof_exporters::page;
use hexprof_model::Warning;

use self::archive::Contents;
use self::privacy::Secrets;
use self::source::Source;
use self::trace::FirstTry;
use crate::files;
use crate::log_input::{Log, LogFlags};
use crate::output::{self, Caveats};

/// Everything that a pull request needs: a summary, a page, a trace, a flamegraph and their zip
#[derive(Args)]
#[command(after_help = "Examples:
  hexprof bundle run.log -o evidence
  hexprof bundle after.log --base before.log --filter CONV_2D -o evidence")]
pub(crate) struct Bundle {
    /// The log, or - for standard input
    log: PathBuf,
    /// The folder, which is made if it is not there
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// An earlier log to compare it with
    #[arg(long, value_name = "LOG")]
    base: Option<PathBuf>,
    /// Past this size the trace keeps only some passes. The default keeps the zip within GitHub's 25 MB
    #[arg(long, value_name = "MB", default_value = "24", value_parser = megabytes)]
    trace_limit: usize,
    #[command(flatten)]
    code: code::CodeFlags,
    #[command(flatten)]
    flags: LogFlags,
}

fn megabytes(text: &str) -> Result<usize, &'static str> {
    let size = text.parse::<f64>().ok().filter(|size| (0.01..=300.0).contains(size));
    size.map(|size| (size * 1e6) as usize).ok_or("write a number of megabytes from 0.01 to 300")
}

/// What both logs need, for the flamegraph and the comparison.
struct Side {
    stacks: Stacks,
    run: diff::Run,
    log: Log,
}

/// What only the later log needs.
struct Folds {
    report: Report,
    passes: Passes,
    phases: Phases,
    tilings: Tilings,
    code: CodeByGroup,
}

impl Folds {
    fn add(&mut self, labelled: &Labelled) {
        self.report.add(labelled);
        self.passes.add(labelled);
        self.phases.add(labelled);
        self.tilings.add(labelled);
        self.code.add(labelled);
    }
}

impl Bundle {
    pub(crate) fn run(self) -> Result<()> {
        let inputs: Vec<&Path> =
            [Some(&*self.log), self.base.as_deref(), self.flags.chip.path()].into_iter().flatten().collect();
        files::refuse_second_standard_input(&inputs)?;
        archive::check_folder(&self.output, &inputs)?;
        let base =
            self.base.as_deref().map(|path| Source::new(path, Some("before"), &self.flags)).transpose()?;
        let source = Source::new(&self.log, base.is_some().then_some("after"), &self.flags)?;
        let mut first_try = FirstTry::new(self.trace_limit);
        let mut folds = Folds {
            report: Report::default(),
            passes: Passes::summary(),
            phases: Phases::new(&Key::DEFAULT, self.flags.chip.load()?.as_ref()),
            tilings: Tilings::default(),
            code: CodeByGroup::default(),
        };
        let before = base.as_ref().map(|base| read(base, &mut first_try, |_| {})).transpose()?;
        let after = read(&source, &mut first_try, |labelled| folds.add(labelled))?;
        let trace = first_try.finish(&base.iter().chain([&source]).collect::<Vec<_>>())?;
        let sources = self.code.sources(&self.log, &after.log);
        let contents = contents(folds, before.as_ref(), &after, trace, sources)?;
        contents.write(&self.output)
    }
}

fn read(source: &Source, trace: &mut FirstTry, mut fold: impl FnMut(&Labelled)) -> Result<Side> {
    let (mut stacks, mut sampler, mut has_selected) = (Stacks::default(), Sampler::default(), false);
    trace.begin(source)?;
    let log = source.read(|labelled| {
        has_selected = has_selected || labelled.ops().next().is_some();
        stacks.add(&labelled);
        if source.label.is_some() {
            sampler.add(&labelled);
        }
        fold(&labelled);
        trace.add(&labelled)
    })?;
    ensure!(has_selected, "no op is selected, so there is nothing to bundle: loosen the selection flags");
    Ok(Side { stacks, run: sampler.finish(&log.runs).warned_of(&log.warnings), log })
}

fn warnings(before: Option<&Side>, after: &Side, diff: Option<&diff::Diff>) -> Vec<Warning> {
    let sides = [("before: ", before), (if before.is_some() { "after: " } else { "" }, Some(after))];
    let own = sides.into_iter().flat_map(|(prefix, side)| {
        side.into_iter().flat_map(|side| side.log.warnings.clone()).map(move |mut warning| {
            warning.message.insert_str(0, prefix);
            warning
        })
    });
    own.chain(diff.into_iter().flat_map(|diff| diff.warnings.clone())).collect()
}

fn contents(
    folds: Folds,
    before: Option<&Side>,
    after: &Side,
    (trace, note): (Vec<u8>, String),
    mut sources: Option<Sources>,
) -> Result<Contents> {
    let compare = |before: &Side| {
        diff::compare(
            std::slice::from_ref(&before.run),
            std::slice::from_ref(&after.run),
            DiffOptions::default(),
        )
    };
    let (diff, log) = (before.map(compare).transpose()?, &after.log);
    let logs = || before.into_iter().chain([after]).map(|side| &side.log);
    let simulated = logs().any(|log| log.simulated);
    let mut warnings = warnings(before, after, diff.as_ref());
    let mut report = folds.report.view(&log.runs, log.chip.as_ref());
    warnings.append(&mut report.warnings);
    let code = code::of_hot_groups(&folds.code, &report, sources.as_mut());
    warnings.extend(sources.and_then(|sources| sources.warning()));
    output::warn(&warnings);

    let secrets = Secrets::of(logs().flat_map(|log| &log.runs));
    let texts = warnings.iter_mut().map(|warning| &mut warning.message);
    texts
        .chain(&mut report.chip.name)
        .chain(&mut report.chip.power_mode)
        .for_each(|text| secrets.remove_from(text));

    let bundle = page::Bundle {
        report: &report,
        passes: &folds.passes.finish(&log.runs),
        phases: &folds.phases.groups(0),
        tilings: &folds.tilings.view(&TilingOptions::new(log.chip.as_ref()))?,
        diff: diff.as_ref(),
        simulated,
        warnings: &warnings,
        trace: &trace,
        trace_note: &note,
    };
    let (mut page, mut flame) = (Vec::new(), Vec::new());
    bundle.write_page_with_code(&code, &mut page)?;
    // Lost or failed work would be drawn as a gain.
    let is_whole = |diff: &diff::Diff| {
        diff.refused.is_none() && diff.before.damaged_passes + diff.after.damaged_passes == 0
    };
    let base = before.filter(|_| diff.as_ref().is_some_and(is_whole));
    let stacks = base.map_or_else(|| after.stacks.stacks(), |before| after.stacks.against(&before.stacks));
    Flame::of_op_time(&stacks, simulated).write_svg(&mut flame).context("cannot draw the flamegraph")?;
    let caveats = Caveats { simulated, warnings: &warnings };
    let room = COMMENT_LIMIT.saturating_sub(caveats.markdown(Document::new()).len() + 2);
    let summary = caveats.markdown(bundle.summary(room));
    Ok(Contents { summary, page, flame, trace, trace_note: note, simulated })
}
