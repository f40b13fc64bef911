//! The second reading: the one run of each side that the page, the trace and the flamegraph show.

use std::path::Path;

use anyhow::{Context, Result};
use hexprof_analyzer::Labelled;
use hexprof_analyzer::code::CodeByGroup;
use hexprof_analyzer::hotspots::Key;
use hexprof_analyzer::passes::Passes;
use hexprof_analyzer::phases::Phases;
use hexprof_analyzer::report::Report;
use hexprof_analyzer::stacks::{Level, Stacks};
use hexprof_analyzer::tiling::{TilingOptions, Tilings};
use hexprof_analyzer::views::FlameView;
use hexprof_exporters::page::{self, Page};
use hexprof_exporters::sized_trace::{SizedTrace, SizedTraceWriter};
use hexprof_model::chip::Chip;
use hexprof_model::figures::traffic;

use super::archive::Contents;
use super::code::{self, CodeFlags};
use super::comparison::Comparison;
use super::source::BundleInput;
use crate::log_input::Input;

/// The shown runs, read.
pub(super) struct Shown<'a> {
    before: Option<Drawn>,
    /// The run after the change, or the only one.
    after: Drawn,
    /// The file of `after`.
    path: &'a Path,
    folds: Folds,
    /// Only a log has the start times for one.
    trace: Option<SizedTrace>,
}

/// What both runs need, for the flamegraph and the changed ops' lanes.
struct Drawn {
    stacks: Stacks,
    phases: Phases,
    input: Input,
}

/// What only the later run needs.
#[derive(Default)]
struct Folds {
    report: Report,
    passes: Passes,
    tilings: Tilings,
    code: CodeByGroup,
}

impl Folds {
    fn add(&mut self, labelled: &Labelled) {
        self.report.add(labelled);
        self.passes.add(labelled);
        self.tilings.add(labelled);
        self.code.add(labelled);
    }
}

impl Drawn {
    fn read(
        source: &BundleInput,
        chip: Option<&Chip>,
        trace: &mut SizedTraceWriter,
        mut fold: impl FnMut(&Labelled),
    ) -> Result<Self> {
        let mut stacks = Stacks::new(Level::BY_OP);
        let mut phases = Phases::new(&Key::DEFAULT, chip);
        trace.begin_log(source.label)?;
        let input = source.read(|labelled| {
            stacks.add(&labelled);
            phases.add(&labelled);
            fold(&labelled);
            Ok(trace.add(&labelled)?)
        })?;
        Ok(Self { stacks, phases, input })
    }
}

impl<'a> Shown<'a> {
    /// `base` is the run before, and `source` the run after or the only one. `trace_limit` is in bytes.
    pub(super) fn read(
        base: Option<&BundleInput>,
        source: &BundleInput<'a>,
        chip: Option<&Chip>,
        trace_limit: usize,
    ) -> Result<Self> {
        let mut writer = SizedTraceWriter::new(trace_limit);
        let mut folds = Folds { passes: Passes::summary(), ..Folds::default() };
        let before = base.map(|base| Drawn::read(base, chip, &mut writer, |_| {})).transpose()?;
        let after = Drawn::read(source, chip, &mut writer, |labelled| folds.add(labelled))?;
        let sources: Vec<&BundleInput> = base.into_iter().chain([source]).collect();
        let trace = after.input.log().map(|_| {
            let trace =
                writer.finish(|index, add| sources[index].read(|labelled| Ok(add(labelled)?)).map(drop))?;
            trace.with_context(|| {
                format!("no part of the trace fits in {}: raise --trace-limit", traffic(trace_limit as u64))
            })
        });
        Ok(Self { before, after, path: source.path, folds, trace: trace.transpose()? })
    }

    /// The bundle's files.
    pub(super) fn contents(self, mut comparison: Comparison, code_flags: &CodeFlags) -> Result<Contents> {
        let flame = self.flame(&comparison)?;
        let mut report = self.after.input.recording().report(&self.folds.report)?;
        let log = self.after.input.log();
        let mut sources = log.and_then(|log| code_flags.sources(self.path, log));
        let code = report.of_log().map(|view| code::of_hot_groups(&self.folds.code, view, sources.as_mut()));
        comparison.warnings.extend_from_slice(report.warnings());
        comparison.warnings.extend(sources.and_then(|sources| sources.warning()));
        comparison.publish(report.free_text().into_iter());

        let (Some(log), Some(view), Some(trace)) = (log, report.of_log(), self.trace) else {
            let mut page = Page::new(report.outline(), comparison.diff.as_ref(), &comparison.warnings);
            // Only a log names a build and its tokens, so tests are all that an overview could show.
            page.overview = Some(&comparison.overview).filter(|overview| overview.after.tests.is_some());
            return comparison.contents(&page, &flame);
        };
        let bundle = page::Bundle {
            report: view,
            passes: &self.folds.passes.finish(&log.runs),
            phases: &self.after.phases.groups(0),
            tilings: &self.folds.tilings.view(&TilingOptions::new(log.chip.as_ref()))?,
            diff: comparison.diff.as_ref(),
            simulated: comparison.simulated,
            warnings: &comparison.warnings,
            trace: &trace.bytes,
            trace_note: &trace.note,
        };
        let earlier_phases = self.before.map(|before| before.phases.groups(0)).unwrap_or_default();
        let mut page = Page::of_log(&bundle);
        page.overview = Some(&comparison.overview);
        page.code = code.as_ref();
        page.earlier_phases = &earlier_phases;
        let contents = comparison.contents(&page, &flame)?;
        Ok(Contents { trace: Some(trace.bytes), trace_note: Some(trace.note), ..contents })
    }

    fn flame(&self, comparison: &Comparison) -> Result<FlameView> {
        let after = self.after.input.recording();
        let compares = |before: &&Drawn| {
            comparison.can_be_drawn() && before.input.recording().metric() == after.metric()
        };
        Ok(match self.before.as_ref().filter(compares) {
            Some(before) => {
                after.flame_against(&self.after.stacks, before.input.recording(), &before.stacks)?
            }
            None => after.flame(&self.after.stacks)?,
        })
    }
}
