//! `hexprof trend`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};
use hexprof_analyzer::Labelled;
use hexprof_analyzer::trend::{self, ContextTrend, LayerTrend};
use hexprof_model::Warning;

use crate::compared_runs::MergedWarnings;
use crate::failure::wrong_usage;
use crate::flags::{FormatFlag, LogFlags};
use crate::log_input::{PROFILES, name_of};
use crate::output::Caveats;
use crate::{compared_runs, files, output};

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Over {
    /// Each log is a run, the oldest first
    #[default]
    #[value(alias = "run")]
    Runs,
    /// The keys that attention reads
    Context,
    /// The layers of one log, in each pass
    #[value(alias = "layers")]
    Layer,
}

/// How each op's time moves over runs, context length or layers
#[derive(Args)]
#[command(after_help = "Examples:
  hexprof trend nightly/*.log -o history.svg
  hexprof trend run.log --over context
  hexprof trend run.log --over layer --phase decode")]
pub(crate) struct Trend {
    #[arg(value_name = "LOG", required = true, help = format!("Logs or {}, the oldest first, or - for standard input", *PROFILES))]
    paths: Vec<PathBuf>,
    /// What the time is drawn against
    #[arg(long, value_enum, default_value_t)]
    over: Over,
    /// Also draw it in an SVG file. With -, that takes the place of the result
    #[arg(short, long, value_name = "SVG")]
    output: Option<PathBuf>,
    /// Name no smaller change [default: 5; 0 for runs on the emulator]
    #[arg(long, value_name = "PERCENT", value_parser = crate::flags::percentage)]
    threshold: Option<f64>,
    /// Op groups to show; 0 shows all. JSON always has all
    #[arg(short = 'n', long, value_name = "N", default_value_t = 10)]
    top: usize,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    flags: LogFlags,
}

/// What the logs said of themselves.
#[derive(Default)]
struct Remarks {
    simulated: bool,
    /// Of the only log, which needs no name.
    warnings: Vec<Warning>,
    merged: MergedWarnings,
}

impl Trend {
    pub(crate) fn run(self) -> Result<()> {
        let inputs: Vec<&Path> = self.paths.iter().map(PathBuf::as_path).collect();
        self.check_usage(&inputs)?;
        let mut remarks = Remarks::default();
        let trend = match self.over {
            Over::Runs => self.over_runs(&mut remarks)?,
            Over::Context => {
                let mut fold = ContextTrend::default();
                for (path, name) in self.paths.iter().zip(names(&self.paths)) {
                    fold.start_log();
                    self.read(path, &name, &mut remarks, |labelled| fold.add(labelled))?;
                }
                fold.finish()
            }
            Over::Layer => {
                let mut fold = LayerTrend::default();
                self.read(&self.paths[0], "", &mut remarks, |labelled| fold.add(labelled))?;
                fold.finish(self.threshold)
            }
        };
        remarks.warnings.extend(remarks.merged.finish());
        remarks.warnings.extend_from_slice(&trend.warnings);
        let top = if self.top == 0 { usize::MAX } else { self.top };
        if let Some(path) = &self.output {
            files::write_whole(path, &inputs, hexprof_exporters::trend::svg(&trend, top, remarks.simulated))?;
            if files::is_standard_stream(path) {
                output::warn(&remarks.warnings);
                return Ok(());
            }
            output::tell(&format!("wrote {}: open it in a browser", path.display()));
        }
        let caveats = Caveats { simulated: remarks.simulated, warnings: &remarks.warnings };
        self.format.print(&trend, caveats, || hexprof_exporters::trend::document(&trend, top))
    }

    fn check_usage(&self, inputs: &[&Path]) -> Result<()> {
        files::refuse_second_standard_input(inputs)?;
        if self.over == Over::Layer && inputs.len() > 1 {
            return Err(wrong_usage(
                "--over layer shows the passes of one log: name one, or compare two with diff",
            ));
        }
        if self.over == Over::Context && self.threshold.is_some() {
            return Err(wrong_usage("--over context gives slopes and not steps: drop --threshold"));
        }
        self.output.as_deref().map_or(Ok(()), |path| files::refuse_input_as_output(path, inputs))
    }

    fn over_runs(&self, remarks: &mut Remarks) -> Result<trend::Trend> {
        let mut all = Vec::new();
        for (path, name) in self.paths.iter().zip(names(&self.paths)) {
            let compared_runs::WarnedRun { run, warnings } = compared_runs::read(path, &self.flags)?;
            remarks.simulated |= run.is_simulated();
            remarks.merged.add(&name, warnings);
            all.push(trend::NamedRun { name, run });
        }
        Ok(trend::Trend::over_runs(&all, self.threshold)?)
    }

    fn read(
        &self,
        path: &Path,
        name: &str,
        remarks: &mut Remarks,
        mut fold: impl FnMut(&Labelled),
    ) -> Result<()> {
        let log = self.flags.read(path, |labelled| {
            fold(&labelled);
            Ok(())
        })?;
        remarks.simulated |= log.simulated;
        if self.paths.len() == 1 {
            remarks.warnings = log.warnings;
        } else {
            remarks.merged.add(name, log.warnings);
        }
        Ok(())
    }
}

/// As little of the end of each path as tells them apart, since results get pasted in public.
fn names(paths: &[PathBuf]) -> Vec<String> {
    let ends = |parts: usize| -> Vec<String> {
        let end =
            |path: &PathBuf| path.iter().skip(path.iter().count().saturating_sub(parts)).collect::<PathBuf>();
        paths.iter().map(|path| name_of(&end(path))).collect()
    };
    let distinct = paths.iter().collect::<HashSet<_>>().len();
    let longest = paths.iter().map(|path| path.iter().count()).max().unwrap_or(1);
    let tell_apart = |names: &Vec<String>| names.iter().collect::<HashSet<_>>().len() == distinct;
    (1..longest).map(ends).find(tell_apart).unwrap_or_else(|| ends(longest))
}
