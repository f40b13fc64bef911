//! The bundle of a log. The shown run of each side is read again, for every view.

use anyhow::{Context, Result};
use hexprof_analyzer::Labelled;
use hexprof_analyzer::code::CodeByGroup;
use hexprof_analyzer::hotspots::Key;
use hexprof_analyzer::passes::Passes;
use hexprof_analyzer::phases::Phases;
use hexprof_analyzer::report::Report;
use hexprof_analyzer::stacks::{Level, Stacks};
use hexprof_analyzer::tiling::{TilingOptions, Tilings};
use hexprof_exporters::flame::Flame;
use hexprof_exporters::page::{self, Page};
use hexprof_exporters::sized_trace::SizedTraceWriter;
use hexprof_model::chip::Chip;
use hexprof_model::figures::traffic;

use super::archive::Contents;
use super::source::Source;
use super::{Bundle, Comparison, code};
use crate::log_input::Log;

/// What both runs need, for the flamegraph and the changed ops' lanes.
struct Drawn {
    stacks: Stacks,
    phases: Phases,
    log: Log,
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

fn read(
    source: &Source,
    chip: Option<&Chip>,
    trace: &mut SizedTraceWriter,
    mut fold: impl FnMut(&Labelled),
) -> Result<Drawn> {
    let mut stacks = Stacks::new(Level::BY_OP);
    let mut phases = Phases::new(&Key::DEFAULT, chip);
    trace.begin_log(source.label)?;
    let log = source.read(|labelled| {
        stacks.add(&labelled);
        phases.add(&labelled);
        fold(&labelled);
        Ok(trace.add(&labelled)?)
    })?;
    Ok(Drawn { stacks, phases, log })
}

impl Bundle {
    /// `base` is the run before, and `source` the run after or the only one.
    pub(super) fn of_log(
        &self,
        mut comparison: Comparison,
        base: Option<&Source>,
        source: &Source,
    ) -> Result<Contents> {
        let chip = self.flags.chip.load()?;
        let mut trace = SizedTraceWriter::new(self.trace_limit);
        let mut folds = Folds { passes: Passes::summary(), ..Folds::default() };
        let before = base.map(|base| read(base, chip.as_ref(), &mut trace, |_| {})).transpose()?;
        let after = read(source, chip.as_ref(), &mut trace, |labelled| folds.add(labelled))?;
        let logs: Vec<&Source> = base.into_iter().chain([source]).collect();
        let trace = trace.finish(|index, add| logs[index].read(|labelled| Ok(add(labelled)?)).map(drop))?;
        let trace = trace.with_context(|| {
            format!("no part of the trace fits in {}: raise --trace-limit", traffic(self.trace_limit as u64))
        })?;

        let log = &after.log;
        let mut report = folds.report.view(&log.runs, log.chip.as_ref());
        let mut sources = self.code.sources(source.path, log);
        let code = code::of_hot_groups(&folds.code, &report, sources.as_mut());
        comparison.warnings.append(&mut report.warnings);
        comparison.warnings.extend(sources.and_then(|sources| sources.warning()));
        comparison.publish(report.chip.name.iter_mut().chain(&mut report.chip.power_mode));

        let bundle = page::Bundle {
            report: &report,
            passes: &folds.passes.finish(&log.runs),
            phases: &after.phases.groups(0),
            tilings: &folds.tilings.view(&TilingOptions::new(log.chip.as_ref()))?,
            diff: comparison.diff.as_ref(),
            simulated: comparison.simulated,
            warnings: &comparison.warnings,
            trace: &trace.bytes,
            trace_note: &trace.note,
        };
        let earlier_phases = before.as_ref().map(|before| before.phases.groups(0)).unwrap_or_default();
        let mut page = Page::of_log(&bundle);
        page.overview = Some(&comparison.overview);
        page.code = Some(&code);
        page.earlier_phases = &earlier_phases;
        let stacks = match before.filter(|_| comparison.can_be_drawn()) {
            Some(before) => after.stacks.against(&before.stacks),
            None => after.stacks.stacks(),
        };
        let contents = comparison.contents(&page, &Flame::of_op_time(&stacks, comparison.simulated))?;
        Ok(Contents { trace: Some(trace.bytes), trace_note: Some(trace.note), ..contents })
    }
}
