//! Opens a log and folds its labelled batches, the same way for every command.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use hexprof_analyzer::{Labelled, Stream};
use hexprof_collector::Reader;
use hexprof_model::chip::Chip;
use hexprof_model::{RunInfo, Warning};

use crate::chip_flag::ChipFlag;
use crate::output::Caveats;
use crate::progress::Progress;
use crate::selection_flags::SelectionFlags;
use crate::{failure, files};

const HOW_TO_GET_LINES: &str = "\
Run the program with GGML_HEXAGON_PROFILE=1 (2 adds PMU counters, 3 trace events) and with -v, since \
the lines are debug level, and keep its standard error:
  GGML_HEXAGON_PROFILE=1 llama-cli -v -m model.gguf 2> run.log
`hexprof record` does all that. Builds of 10 to 22 April 2026 print no profile.";

/// Flatten this last in a command: the flags after it would be listed under its help heading.
#[derive(Args, Clone, Default)]
pub(crate) struct LogFlags {
    #[command(flatten)]
    pub(crate) chip: ChipFlag,
    #[command(flatten)]
    pub(crate) selection: SelectionFlags,
}

/// What is known of a log once it has been read.
#[derive(Clone)]
pub(crate) struct Log {
    /// Never empty.
    pub(crate) runs: Vec<Arc<RunInfo>>,
    pub(crate) warnings: Vec<Warning>,
    /// From `--chip`, or else the one that the log names; with the log's own thread count and VTCM size.
    pub(crate) chip: Option<Chip>,
    pub(crate) simulated: bool,
    pub(crate) has_ops: bool,
}

impl Log {
    pub(crate) fn caveats(&self) -> Caveats<'_> {
        Caveats { simulated: self.simulated, warnings: &self.warnings }
    }
}

pub(crate) fn name_of(path: &Path) -> String {
    if files::is_standard_stream(path) { "standard input".to_owned() } else { path.display().to_string() }
}

/// The file's bytes, or standard input's for `-`, with their number if that is known.
pub(crate) fn open(path: &Path) -> Result<(Box<dyn Read + Send>, Option<u64>)> {
    if files::is_standard_stream(path) {
        return Ok((Box::new(io::stdin()), None));
    }
    if path.is_dir() {
        bail!("{} is a folder: name a log file in it", path.display());
    }
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    let size = file.metadata().ok().filter(std::fs::Metadata::is_file).map(|found| found.len());
    Ok((Box::new(file), size))
}

impl LogFlags {
    /// Hands every batch to `fold`, selected or not. A log without profile lines is an error.
    pub(crate) fn read(&self, path: &Path, mut fold: impl FnMut(Labelled) -> Result<()>) -> Result<Log> {
        if self.selection.splits_sessions() {
            let message = "this command gives one result: name the sessions instead, as in --device HTP0";
            return Err(failure::wrong_usage(message));
        }
        self.read_any(path, &mut fold)?.with_ops(path)
    }

    /// Like [`Self::read`], into one fold, or with `--device split` into one for each session that has a
    /// selected op. `start` gets that session's name.
    pub(crate) fn read_split<F>(
        &self,
        path: &Path,
        mut start: impl FnMut(Option<&str>) -> Result<F>,
        mut fold: impl FnMut(&mut F, &Labelled) -> Result<()>,
    ) -> Result<(Vec<(Option<String>, F)>, Log)> {
        let mut folds: BTreeMap<Option<Arc<str>>, F> = BTreeMap::new();
        let log = self.read_any(path, &mut |labelled| {
            let session = self.selection.splits_sessions().then(|| Arc::clone(&labelled.batch.session.name));
            if !folds.contains_key(&session)
                && (session.is_none() || labelled.selected_ops().next().is_some())
            {
                folds.insert(session.clone(), start(session.as_deref())?);
            }
            folds.get_mut(&session).map_or(Ok(()), |state| fold(state, &labelled))
        })?;
        let log = log.with_ops(path)?;
        if folds.is_empty() {
            folds.insert(None, start(None)?);
        }
        Ok((
            folds.into_iter().map(|(session, state)| (session.map(|name| name.to_string()), state)).collect(),
            log,
        ))
    }

    /// Like [`Self::read`], but a log without profile lines is a [`Log`] too.
    pub(crate) fn read_any(&self, path: &Path, fold: &mut dyn FnMut(Labelled) -> Result<()>) -> Result<Log> {
        let stated_chip = self.chip.load()?;
        let (source, size) = open(path)?;
        let progress = Progress::of_bytes("reading", size);
        let cannot_read = || format!("cannot read {}", name_of(path));
        let mut reader = Reader::with_options(progress.wrap(source), self.selection.read_options())
            .with_context(cannot_read)?;
        let (mut has_ops, mut has_selected, mut simulated) = (false, false, false);
        for labelled in Stream::new(self.selection.selection()).label(&mut reader) {
            let labelled = labelled.with_context(cannot_read)?;
            has_ops |= !labelled.labels.is_empty();
            has_selected = has_selected || labelled.selected_ops().next().is_some();
            simulated |= labelled.batch.run.simulated;
            fold(labelled)?;
        }
        let (runs, mut warnings) = (reader.runs(), reader.warnings());
        if has_ops && !has_selected {
            let message = "no op is selected. Loosen --filter, --device, --phase, --pass, --from or --to.";
            warnings.push(Warning::new("nothing-selected", message));
        }
        let chip = chip_of(&runs, stated_chip, &mut warnings);
        Ok(Log { runs, warnings, chip, simulated, has_ops })
    }
}

fn chip_of(runs: &[Arc<RunInfo>], stated: Option<Chip>, warnings: &mut Vec<Warning>) -> Option<Chip> {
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

impl Log {
    pub(crate) fn with_ops(self, path: &Path) -> Result<Self> {
        if self.has_ops {
            return Ok(self);
        }
        crate::output::warn(&self.warnings);
        Err(anyhow!("{} has no profile lines.\n{HOW_TO_GET_LINES}", name_of(path)))
    }
}
