//! Reads an input as the selection flags say, and hands its batches to a fold.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use hexprof_analyzer::{Labelled, Stream};
use hexprof_collector::{ReadProfile, Reader, Sniffed};
use hexprof_model::chip::Chip;
use hexprof_model::nodes::Runtime;
use hexprof_model::{RunInfo, Warning};

use super::input::{Input, InputKind, Log, Nodes};
use super::opening::{OpenInput, name_of, open};
use crate::failure;
use crate::flags::LogFlags;
use crate::output::BySession;
use crate::progress::Progress;

/// An input that was folded session by session.
pub(crate) struct SplitInput<F> {
    pub(crate) folds: BySession<F>,
    pub(crate) input: Input,
}

/// The same for a log.
pub(crate) struct Split<F> {
    pub(crate) folds: BySession<F>,
    pub(crate) log: Log,
}

impl LogFlags {
    /// Hands every batch to `fold`, selected or not. A log without profile lines is an error, and so is a
    /// profile of nodes.
    pub(crate) fn read(&self, path: &Path, fold: impl FnMut(Labelled) -> Result<()>) -> Result<Log> {
        self.read_input(path, fold)?.into_log(path)
    }

    /// Like [`Self::read`], for commands that take profiles of nodes too. Those have no batches to fold.
    pub(crate) fn read_input(&self, path: &Path, fold: impl FnMut(Labelled) -> Result<()>) -> Result<Input> {
        self.read_copy(path, path, fold)
    }

    /// Like [`Self::read_input`], with the bytes taken from `copy`. Messages still name `path`.
    pub(crate) fn read_copy(
        &self,
        path: &Path,
        copy: &Path,
        mut fold: impl FnMut(Labelled) -> Result<()>,
    ) -> Result<Input> {
        if self.selection.splits_sessions() {
            let message = "this command gives one result: name the sessions instead, as in --device HTP0";
            return Err(failure::wrong_usage(message));
        }
        self.read_open(path, open(copy)?, &mut fold)?.with_ops(path)
    }

    /// Like [`Self::read`], into one fold, or with `--device split` into one for each session that has a
    /// selected op. `start` gets that session's name.
    pub(crate) fn read_split<F>(
        &self,
        path: &Path,
        mut start: impl FnMut(Option<&str>) -> Result<F>,
        fold: impl FnMut(&mut F, &Labelled) -> Result<()>,
    ) -> Result<Split<F>> {
        let SplitInput { folds, input } = self.read_sessions(path, &mut start, fold)?;
        let log = input.into_log(path)?;
        Ok(Split { folds: at_least_one(folds, start)?, log })
    }

    /// Like [`Self::read_split`], for commands that take profiles of nodes too.
    pub(crate) fn read_split_input<F>(
        &self,
        path: &Path,
        mut start: impl FnMut(Option<&str>) -> Result<F>,
        fold: impl FnMut(&mut F, &Labelled) -> Result<()>,
    ) -> Result<SplitInput<F>> {
        let SplitInput { folds, input } = self.read_sessions(path, &mut start, fold)?;
        Ok(SplitInput { folds: at_least_one(folds, start)?, input })
    }

    fn read_sessions<F>(
        &self,
        path: &Path,
        mut start: impl FnMut(Option<&str>) -> Result<F>,
        mut fold: impl FnMut(&mut F, &Labelled) -> Result<()>,
    ) -> Result<SplitInput<F>> {
        let mut folds = BySession::new();
        let input = self.read_open(path, open(path)?, &mut |labelled| {
            let session = self.selection.splits_sessions().then(|| labelled.batch.session.name.to_string());
            if !folds.contains_key(&session)
                && (session.is_none() || labelled.selected_ops().next().is_some())
            {
                folds.insert(session.clone(), start(session.as_deref())?);
            }
            folds.get_mut(&session).map_or(Ok(()), |state| fold(state, &labelled))
        })?;
        Ok(SplitInput { folds, input: input.with_ops(path)? })
    }

    /// Like [`Self::read`], but a log without profile lines is a [`Log`] too.
    pub(crate) fn read_any(&self, path: &Path, fold: &mut dyn FnMut(Labelled) -> Result<()>) -> Result<Log> {
        self.read_open(path, open(path)?, fold)?.into_log(path)
    }

    /// Reads a profile of nodes. `runtime` is the one that [`Sniffed::runtime`] gave.
    pub(crate) fn read_nodes(&self, path: &Path, source: Sniffed, runtime: &Runtime) -> Result<Nodes> {
        let selection = self.selection.selection();
        let has_markers = selection.from_marker.or(selection.to_marker).is_some();
        if has_markers
            || selection.each_member
            || !selection.devices.is_empty()
            || !selection.phases.is_empty()
        {
            return Err(failure::wrong_usage(format!(
                "a {} has no sessions, phases or marker lines for --device, --phase, --from or --to. \
                 Use --filter for nodes, and --pass for inferences: `--pass 1-` leaves out the first",
                runtime.profile
            )));
        }
        let ReadProfile { mut profile, mut warnings, .. } =
            source.read_nodes().with_context(|| format!("cannot read {}", name_of(path)))?;
        if hexprof_analyzer::nodes::select(&mut profile, &selection)
            && profile.inferences.iter().all(|inference| inference.samples.is_empty())
        {
            warnings
                .push(Warning::new("nothing-selected", "no node is selected. Loosen --filter or --pass."));
        }
        if self.chip.chip.is_some() {
            warnings.push(Warning::new(
                "chip-unused",
                format!("--chip has no effect: roofs need shapes, which {runtime} omits."),
            ));
        }
        Ok(Nodes { profile, warnings })
    }

    fn read_open(
        &self,
        path: &Path,
        input: OpenInput,
        fold: &mut dyn FnMut(Labelled) -> Result<()>,
    ) -> Result<Input> {
        let OpenInput { bytes, size } = input;
        let progress = Progress::of_bytes("reading", size);
        let cannot_read = || format!("cannot read {}", name_of(path));
        let source = Sniffed::new(progress.wrap(bytes)).with_context(cannot_read)?;
        if let Some(runtime) = source.runtime() {
            return Ok(Input(InputKind::Nodes(Box::new(self.read_nodes(path, source, runtime)?))));
        }
        let stated_chip = self.chip.load()?;
        let mut reader =
            Reader::with_options(source, self.selection.read_options()).with_context(cannot_read)?;
        let mut has_ops = false;
        let mut has_selected = false;
        let mut simulated = false;
        for labelled in Stream::new(self.selection.selection()).label(&mut reader) {
            let labelled = labelled.with_context(cannot_read)?;
            has_ops |= !labelled.labels.is_empty();
            has_selected = has_selected || labelled.selected_ops().next().is_some();
            simulated |= labelled.batch.run.simulated;
            fold(labelled)?;
        }
        let runs = reader.runs();
        let mut warnings = reader.warnings();
        if has_ops && !has_selected {
            let message = "no op is selected. Loosen --filter, --device, --phase, --pass, --from or --to.";
            warnings.push(Warning::new("nothing-selected", message));
        }
        let chip = chip_of(&runs, stated_chip, &mut warnings);
        Ok(Input(InputKind::Log(Box::new(Log { runs, warnings, chip, simulated, has_ops }))))
    }
}

/// `start` may make a file, so this comes after any refusal of the input.
fn at_least_one<F>(
    mut folds: BySession<F>,
    start: impl FnOnce(Option<&str>) -> Result<F>,
) -> Result<BySession<F>> {
    if folds.is_empty() {
        folds.insert(None, start(None)?);
    }
    Ok(folds)
}

/// The `stated` chip, or else the one that the log names. Warns if a run names another.
pub(crate) fn chip_of(
    runs: &[Arc<RunInfo>],
    stated: Option<Chip>,
    warnings: &mut Vec<Warning>,
) -> Option<Chip> {
    let run = runs.iter().find(|run| run.arch.is_some()).or(runs.first())?;
    let used = stated.as_ref().map(|chip| chip.arch).or(run.arch);
    if let Some((other, used)) =
        runs.iter().filter_map(|run| run.arch).find(|arch| Some(*arch) != used).zip(used)
    {
        let message =
            format!("the log names a v{other} chip, but roofs and plans are those of v{used}. Check --chip.");
        warnings.push(Warning::new("other-chip", message));
    }
    stated.map(|chip| chip.as_in_run(run)).or_else(|| Chip::of_run(run))
}
