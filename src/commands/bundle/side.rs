//! The first reading of one side's logs, which gives the comparison and the overview.

use std::sync::Arc;

use anyhow::{Result, ensure};
use hexprof_analyzer::diff::{self, Run, Sampler};
use hexprof_analyzer::overview::SideFacts;
use hexprof_analyzer::passes::Passes;
use hexprof_model::{RunInfo, Warning};

use super::inputs::SideFiles;
use super::source::BundleInput;
use crate::compared_runs::{self, MergedWarnings};
use crate::flags::LogFlags;
use crate::log_input::name_of;
use crate::test_run::TestRun;

/// One side, read.
pub(super) struct BundleSide<'a> {
    /// Empty without a comparison.
    pub(super) runs: Vec<Run>,
    pub(super) facts: SideFacts,
    /// Of all its logs, for what must stay private.
    pub(super) infos: Vec<Arc<RunInfo>>,
    pub(super) warnings: Vec<Warning>,
    /// Its median run, which the page, the trace and the flamegraph show.
    pub(super) source: BundleInput<'a>,
    /// Whether its runs are logs, whose figures depend on the chip.
    pub(super) uses_chip: bool,
    /// Whether any of its runs is.
    pub(super) is_simulated: bool,
}

impl<'a> BundleSide<'a> {
    /// `label` is `before` or `after` in a comparison.
    pub(super) fn read(
        files: &'a SideFiles,
        label: Option<&'static str>,
        flags: &'a LogFlags,
    ) -> Result<Self> {
        let mut facts = SideFacts::default();
        facts.name.clone_from(&files.name);
        let mut all_runs = Vec::new();
        let mut infos = Vec::new();
        let mut warnings = Vec::new();
        let mut merged = MergedWarnings::default();
        let mut sources = Vec::new();
        let mut is_simulated = false;
        let mut uses_chip = false;
        for (index, path) in files.runs.iter().enumerate() {
            let source = BundleInput::new(path, label, flags)?;
            let mut passes = Passes::summary();
            let mut sampler = label.map(|_| Sampler::default());
            let mut has_selected = false;
            let input = source.read(|labelled| {
                has_selected = has_selected || labelled.ops().next().is_some();
                passes.add(&labelled);
                if let Some(sampler) = &mut sampler {
                    sampler.add(&labelled);
                }
                Ok(())
            })?;
            if let Some(log) = input.log() {
                ensure!(
                    has_selected,
                    "no op is selected, so there is nothing to bundle: loosen the selection flags"
                );
                facts.add_run(&log.runs, &passes.finish(&log.runs));
                infos.extend_from_slice(&log.runs);
            }
            all_runs.extend(sampler.map(|sampler| compared_runs::finish(path, sampler, &input)).transpose()?);
            match label {
                Some(label) => {
                    let name = compared_runs::name_among(label, index, files.runs.len());
                    merged.add(&name, input.warnings().to_vec());
                }
                None => warnings.extend_from_slice(input.warnings()),
            }
            is_simulated |= input.is_simulated();
            uses_chip |= input.log().is_some();
            sources.push(source);
        }
        warnings.extend(merged.finish());
        is_simulated |= all_runs.iter().any(Run::is_simulated);
        let source = sources.swap_remove(diff::median_run(&all_runs));
        let mut side = Self { runs: all_runs, facts, infos, warnings, source, uses_chip, is_simulated };
        for path in &files.tests {
            let tests = TestRun::read(path)?;
            ensure!(
                tests.verdicts().is_some() || tests.run.has_failed(),
                "{} holds no verdict of test-backend-ops: keep the standard output of `test-backend-ops test`",
                name_of(path)
            );
            side.add_tests(tests);
        }
        Ok(side)
    }

    fn add_tests(&mut self, tests: TestRun) {
        self.facts.add_tests(&tests.log.runs);
        self.runs.iter_mut().for_each(|run| run.add_failures_of(&tests.run));
        self.infos.extend(tests.log.runs);
        let name = self.source.label.map_or_else(|| "tests".to_owned(), |label| format!("{label}, tests"));
        let mut merged = MergedWarnings::default();
        merged.add(&name, tests.log.warnings);
        self.warnings.extend(merged.finish());
    }
}
