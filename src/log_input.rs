//! Opens a log and folds its labelled batches, the same way for every command.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use hexprof_analyzer::{Labelled, Stream};
use hexprof_collector::Reader;
use hexprof_collector::Sniffed;
use hexprof_model::chip::Chip;
use hexprof_model::nodes::{Profile, Runtime};
use hexprof_model::{RunInfo, Warning};

use crate::flags::LogFlags;
use crate::output::Caveats;
use crate::progress::Progress;
use crate::{failure, files};

const HOW_TO_GET_LINES: &str = "\
Run the program with GGML_HEXAGON_PROFILE=1 (2 adds PMU counters, 3 trace events) and with -v, since \
the lines are debug level, and keep its standard error:
  GGML_HEXAGON_PROFILE=1 llama-cli -v -m model.gguf 2> run.log
`hexprof record` does all that. Builds of 10 to 22 April 2026 print no profile.";
/// The codes of warnings that show that profiling was on.
const SIGNS_OF_PROFILE_LINES: [&str; 2] = ["damaged-line", "incomplete-batch"];
/// What `--help` calls the profiles of nodes that hexprof reads.
pub(crate) const PROFILE: &str = Runtime::QNN.profile;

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

/// A profile of nodes, with the selection flags applied.
#[derive(Clone)]
pub(crate) struct Nodes {
    pub(crate) profile: Profile,
    pub(crate) warnings: Vec<Warning>,
}

impl Nodes {
    pub(crate) fn runtime(&self) -> &'static Runtime {
        self.profile.runtime()
    }

    pub(crate) fn caveats(&self) -> Caveats<'_> {
        Caveats { simulated: false, warnings: &self.warnings }
    }
}

/// What a file turned out to be. A fold is never called for a profile of nodes.
pub(crate) enum Input<L = Log> {
    Log(L),
    Nodes(Box<Nodes>),
}

impl Input {
    pub(crate) fn warnings(&self) -> &[Warning] {
        match self {
            Self::Log(log) => &log.warnings,
            Self::Nodes(nodes) => &nodes.warnings,
        }
    }
}

impl<L> Input<L> {
    /// For commands that need what only a log has.
    pub(crate) fn into_log(self, path: &Path) -> Result<L> {
        match self {
            Self::Log(log) => Ok(log),
            Self::Nodes(nodes) => bail!(
                "{name} is a {profile}.\nThis command needs the shapes, start times, trace events or counters of a \
                 ggml log, and {runtime} records none of them. report, flame, diff, check, trend, bundle, export, \
                 query and tui read {profile}s.",
                name = name_of(path),
                profile = nodes.runtime().profile,
                runtime = nodes.runtime(),
            ),
        }
    }
}

/// A log that was folded session by session.
pub(crate) struct Split<F> {
    /// Each session's name with its fold. Without `--device split` there is one fold, with no name.
    pub(crate) folds: Vec<(Option<String>, F)>,
    pub(crate) log: Log,
}

/// How a message names this input.
pub(crate) fn name_of(path: &Path) -> String {
    if files::is_standard_stream(path) { "standard input".to_owned() } else { path.display().to_string() }
}

/// An input that is ready to be read.
pub(crate) struct OpenInput {
    pub(crate) bytes: Box<dyn Read + Send>,
    /// In bytes. `None` for a pipe or a device.
    pub(crate) size: Option<u64>,
}

/// Opens a file, or standard input for `-`.
pub(crate) fn open(path: &Path) -> Result<OpenInput> {
    if files::is_standard_stream(path) {
        return Ok(OpenInput { bytes: Box::new(io::stdin()), size: None });
    }
    if path.is_dir() {
        bail!("{} is a folder: name a log file in it", path.display());
    }
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    let size = file.metadata().ok().filter(std::fs::Metadata::is_file).map(|found| found.len());
    Ok(OpenInput { bytes: Box::new(file), size })
}

impl LogFlags {
    /// Hands every batch to `fold`, selected or not. A log without profile lines is an error, and so is a
    /// profile of nodes.
    pub(crate) fn read(&self, path: &Path, fold: impl FnMut(Labelled) -> Result<()>) -> Result<Log> {
        self.read_or_nodes(path, fold)?.into_log(path)
    }

    /// Like [`Self::read`], for commands that take profiles of nodes too.
    pub(crate) fn read_or_nodes(
        &self,
        path: &Path,
        fold: impl FnMut(Labelled) -> Result<()>,
    ) -> Result<Input> {
        self.read_copy(path, path, fold)
    }

    /// Like [`Self::read_or_nodes`], with the bytes taken from `copy`. Messages still name `path`.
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
        match self.read_input(path, open(copy)?, &mut fold)? {
            Input::Log(log) => log.with_ops(path).map(Input::Log),
            nodes @ Input::Nodes(_) => Ok(nodes),
        }
    }

    /// Like [`Self::read`], into one fold, or with `--device split` into one for each session that has a
    /// selected op. `start` gets that session's name.
    pub(crate) fn read_split<F>(
        &self,
        path: &Path,
        start: impl FnMut(Option<&str>) -> Result<F>,
        fold: impl FnMut(&mut F, &Labelled) -> Result<()>,
    ) -> Result<Split<F>> {
        self.read_split_or_nodes(path, start, fold)?.into_log(path)
    }

    /// Like [`Self::read_split`], for commands that take profiles of nodes too.
    pub(crate) fn read_split_or_nodes<F>(
        &self,
        path: &Path,
        mut start: impl FnMut(Option<&str>) -> Result<F>,
        mut fold: impl FnMut(&mut F, &Labelled) -> Result<()>,
    ) -> Result<Input<Split<F>>> {
        let mut folds: BTreeMap<Option<Arc<str>>, F> = BTreeMap::new();
        let input = self.read_input(path, open(path)?, &mut |labelled| {
            let session = self.selection.splits_sessions().then(|| Arc::clone(&labelled.batch.session.name));
            if !folds.contains_key(&session)
                && (session.is_none() || labelled.selected_ops().next().is_some())
            {
                folds.insert(session.clone(), start(session.as_deref())?);
            }
            folds.get_mut(&session).map_or(Ok(()), |state| fold(state, &labelled))
        })?;
        let log = match input {
            Input::Log(log) => log.with_ops(path)?,
            Input::Nodes(nodes) => return Ok(Input::Nodes(nodes)),
        };
        if folds.is_empty() {
            folds.insert(None, start(None)?);
        }
        let folds = folds.into_iter().map(|(session, state)| (session.map(|name| name.to_string()), state));
        Ok(Input::Log(Split { folds: folds.collect(), log }))
    }

    /// Like [`Self::read`], but a log without profile lines is a [`Log`] too.
    pub(crate) fn read_any(&self, path: &Path, fold: &mut dyn FnMut(Labelled) -> Result<()>) -> Result<Log> {
        self.read_input(path, open(path)?, fold)?.into_log(path)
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
        let (mut profile, mut warnings) =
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

    fn read_input(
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
            return Ok(Input::Nodes(Box::new(self.read_nodes(path, source, runtime)?)));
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
        Ok(Input::Log(Log { runs, warnings, chip, simulated, has_ops }))
    }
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

impl Log {
    pub(crate) fn with_ops(self, path: &Path) -> Result<Self> {
        if self.has_ops {
            return Ok(self);
        }
        crate::output::warn(&self.warnings);
        if self.warnings.iter().any(|warning| SIGNS_OF_PROFILE_LINES.contains(&warning.code)) {
            bail!(
                "{} has profile lines, but no op in them can be read. See the warnings above",
                name_of(path)
            );
        }
        Err(anyhow!("{} has no profile lines.\n{HOW_TO_GET_LINES}", name_of(path)))
    }
}
