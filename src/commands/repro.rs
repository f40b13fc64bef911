//! `hexprof repro`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Args, value_parser};
use hexprof_collector::capture::Target;
use hexprof_exporters::tuning::{ShellCommand, repro_page};
use hexprof_model::text::printable;
use hexprof_tuner::search::Reproduction;
use serde::Serialize;
use shell_words::quote;

use crate::flags::{ConvFlags, FormatFlag, HeaderFlag, LogFlags};
use crate::logged_ops::{self, OpsOfLog};
use crate::output::{self, Caveats};
use crate::{files, log_input};

const EXAMPLES: &str = "Examples:
  hexprof repro run.log --top 5 -o hot.txt --ggml-h llama.cpp/ggml/include/ggml.h
  hexprof repro run.log --filter CONV_2D --stride 1 --pad 1 -o conv.txt --target linux:me@board";
const DEFAULT_FILE: &str = "cases.txt";

/// Writes a log's ops as test-backend-ops cases, and prints the commands that run them on a device
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Repro {
    /// The log, or - for standard input
    log: PathBuf,
    /// The case file. With `-` it goes to standard output, in place of the results
    #[arg(short, long, value_name = "FILE", default_value = DEFAULT_FILE)]
    output: PathBuf,
    /// Only the N costliest ops that can be written
    #[arg(short = 'n', long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    top: Option<u32>,
    /// The target of the printed commands, as `record` takes it; `local` for this machine
    #[arg(long, default_value = "adb")]
    target: Target,
    /// The package on this machine whose ggml.h has the op numbers [default: the first pkg-* here]
    #[arg(long, value_name = "DIR")]
    install_dir: Option<PathBuf>,
    #[command(flatten)]
    header: HeaderFlag,
    #[command(flatten)]
    conv: ConvFlags,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    flags: LogFlags,
}

#[derive(Serialize)]
struct View<'a> {
    file: &'a str,
    commands: &'a [String],
    /// Where the op numbers are from. `None` if they are assumed.
    ggml_h: Option<String>,
    #[serde(flatten)]
    reproduction: &'a Reproduction,
}

impl Repro {
    pub(super) fn run(self) -> Result<()> {
        let header = self.header.find(self.install_dir.as_deref())?;
        let OpsOfLog { ops, log } = logged_ops::read(&self.flags, &self.log)?;
        let max_ops = self.top.map_or(usize::MAX, |top| top as usize);
        let reproduction = Reproduction::new(&ops, self.conv.stated(), &header.numbers, max_ops);
        let mut warnings = [log.warnings, reproduction.warnings.clone()].concat();
        let left_out =
            || reproduction.left_out.iter().map(|op| format!("{} is left out: {}", op.op, op.reason));
        if reproduction.cases.is_empty() {
            output::warn(&warnings);
            let reasons: String = left_out().flat_map(|line| ["\n".to_owned(), line]).collect();
            bail!("no selected op of {} can be written as a case{reasons}", log_input::name_of(&self.log));
        }
        warnings.extend(header.warning());
        let inputs = [Some(&*self.log), header.path.as_deref(), self.flags.chip.path()];
        files::write_whole(
            &self.output,
            &inputs.into_iter().flatten().collect::<Vec<_>>(),
            reproduction.file(),
        )?;

        let lines = |commands: &[ShellCommand]| commands.iter().map(ToString::to_string).collect::<Vec<_>>();
        if files::is_standard_stream(&self.output) {
            output::warn(&warnings);
            left_out()
                .chain(lines(&self.commands(DEFAULT_FILE)))
                .for_each(|line| output::tell(&printable(&line)));
            return Ok(());
        }
        let file = self.output.display().to_string();
        let ggml_h = header.path.map(|path| path.display().to_string());
        let commands = self.commands(&file);
        let view = View { file: &file, ggml_h, commands: &lines(&commands), reproduction: &reproduction };
        self.format.print(&view, Caveats { simulated: log.simulated, warnings: &warnings }, || {
            repro_page(&reproduction, &file, &commands)
        })
    }

    /// The command that copies the file to the target, if one is needed, and the one that runs it.
    fn commands(&self, file: &str) -> Vec<ShellCommand> {
        let record = |target: &str, path: &str| ShellCommand {
            // Without that setting, test-backend-ops keeps quantised weights off the NPU.
            own: format!("hexprof record{target} --hex-hostbuf 0 -o repro.log"),
            program: Some(format!("test-backend-ops perf --test-file {}", quote(path))),
        };
        let is_android = matches!(self.target, Target::Android { .. });
        let there = format!("{}/hexprof-cases.txt", if is_android { "/data/local/tmp" } else { "/tmp" });
        let copy = match &self.target {
            Target::Android { serial } | Target::UbuntuAdb { serial } => {
                let serial =
                    serial.as_ref().map(|serial| format!(" -s {}", quote(serial))).unwrap_or_default();
                format!("adb{serial} push {} {there}", quote(file))
            }
            Target::Ssh { host } => format!("scp {} {}", quote(file), quote(&format!("{host}:{there}"))),
            _ => return vec![record("", file)],
        };
        let copy = ShellCommand { own: copy, program: None };
        vec![copy, record(&format!(" --target {}", quote(&self.target.to_string())), &there)]
    }
}
