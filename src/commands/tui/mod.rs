//! `hexprof tui`.

mod export;
mod last_words;
mod reading;
pub(super) mod session;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Arg, Args, Command};
use hexprof_analyzer::hotspots::Key;
use hexprof_collector::Follow;
use hexprof_collector::capture::{Destination, Ending, Live};
use hexprof_model::pmu::{self, Ids};
use hexprof_model::text::printable;
use hexprof_tui::Options;

use self::last_words::LastWords;
use self::reading::LogLength;
use self::session::{Session, require_terminal};
use crate::capture::judge;
use crate::failure::wrong_usage;
use crate::flags::{LogFlags, ModeFlags, SourceFlag, TargetFlags};
use crate::interrupt::Deferral;
use crate::log_input::PROFILE;
use crate::{files, log_input, output};

const EXAMPLES: &str = "Examples:
  hexprof tui run.log
  hexprof tui --follow run.log
  hexprof tui --target adb --profile 3 -o run.log -- llama-bench -m model.gguf

Press ? in it for the keys. NO_COLOR=1 turns colour off.";

/// Explores a log in the terminal, finished or while it is written
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_args(tie_to_program()))]
#[command(mut_arg("profile", |flag| flag.help("1 times each op, 2 adds PMU counters, 3 trace events [default: 1]")))]
#[command(mut_arg("pmu", |flag| flag.help("Count PMU events: 8 ids, or a preset that `pmu --list` names")))]
pub(crate) struct Tui {
    #[arg(conflicts_with = "command", help = format!("The log or {} [default: standard input]", *PROFILE))]
    log: Option<PathBuf>,
    /// Keep reading as the file grows, or is rotated or overwritten
    #[arg(short, long, requires = "log", conflicts_with = "tail")]
    follow: bool,
    /// Group hotspots by any of op, shape, kernel, layer, role, session, tensor, phase
    #[arg(long, value_name = "KEYS", value_delimiter = ',', default_value = "op,shape,kernel")]
    by: Vec<Key>,
    /// What the PMU counted, if the log does not say: a preset or 8 ids
    #[arg(long, value_name = "PRESET|IDS", value_parser = pmu::parse_ids)]
    events: Option<Ids>,
    /// Keep PROGRAM's capture in this file; .zst and .gz compress
    #[arg(short, long, value_name = "LOG")]
    output: Option<PathBuf>,
    /// Overwrite an existing capture
    #[arg(long, requires = "output", conflicts_with = "log")]
    force: bool,
    #[command(flatten)]
    sources: SourceFlag,
    #[command(flatten)]
    modes: ModeFlags,
    /// A program to run and watch, with its arguments
    #[arg(last = true, value_name = "PROGRAM", conflicts_with = "tail")]
    command: Vec<OsString>,
    #[command(flatten)]
    flags: LogFlags,
    #[command(flatten)]
    target: TargetFlags,
}

/// Makes the flags of a capture an error without a program, where they would do nothing.
fn tie_to_program() -> impl Fn(Arg) -> Arg {
    let capture =
        TargetFlags::augment_args(ModeFlags::augment_args(Command::new("").arg(Arg::new("output"))));
    move |flag| {
        let is_for_capture = capture.get_arguments().any(|known| known.get_id() == flag.get_id());
        if is_for_capture { flag.requires("command").conflicts_with("log") } else { flag }
    }
}

impl Tui {
    pub(crate) fn run(self) -> Result<()> {
        if self.flags.selection.splits_sessions() {
            return Err(wrong_usage(
                "the timeline keeps sessions apart already; for the hotspots use --by session",
            ));
        }
        require_terminal()?;
        if self.command.is_empty() { self.show_log() } else { self.show_program() }
    }

    fn session(&self, name: String, path: Option<&Path>, length: LogLength) -> Result<Session> {
        let mut options = Options::new(name);
        options.pmu_ids = self.events;
        options.keys = Vec::new();
        // A capture that is still to be made has no age.
        options.sources = self.sources.sources(self.log.as_deref().unwrap_or(Path::new("")));
        for key in &self.by {
            options.keys.extend((!options.keys.contains(key)).then_some(key));
        }
        Session::new(options, path, self.flags.clone(), length)
    }

    fn show_log(&self) -> Result<()> {
        let path = self.log.as_deref().unwrap_or(Path::new("-"));
        let is_stdin = files::is_standard_stream(path);
        if is_stdin && io::stdin().is_terminal() {
            return Err(wrong_usage("name a log, pipe one in, or give a program to run after --"));
        }
        let mut input = log_input::open(path)?;
        let length = match input.size {
            None => LogLength::Open,
            Some(size) if !self.follow => LogLength::Known(size),
            Some(_) => {
                let file = Follow::open(path).with_context(|| format!("cannot open {}", path.display()))?;
                input.bytes = Box::new(file);
                LogLength::Endless
            }
        };
        self.session(log_input::name_of(path), Some(path).filter(|_| !is_stdin), length)?.show(input.bytes)
    }

    fn show_program(&self) -> Result<()> {
        let [mode] = &self.modes.modes(&self.target)?[..] else {
            return Err(wrong_usage(
                "tui watches one run: give one mode or preset, or use `record` for several",
            ));
        };
        if self.output.as_deref().is_some_and(files::is_standard_stream) {
            return Err(wrong_usage("standard output is the screen: name a file with -o"));
        }
        let mut job = self.target.job(&self.command, &[mode.setting()])?;
        self.target.set_chip(&mut job, &self.flags.chip)?;
        let destination = self.output.clone().map(|path| Destination::new(path, self.force)).transpose()?;
        let words: Vec<_> = self.command.iter().map(|word| word.to_string_lossy()).collect();
        let session = self.session(shell_words::join(words), self.output.as_deref(), LogLength::Open)?;

        // Until the program has been stopped, an interrupt must not end this process.
        let _deferral = Deferral::new();
        let (live, bytes) = Live::start(job, destination)?;
        let last_words = LastWords::default();
        let shown = session.show(Box::new(last_words.overhear(bytes)));
        let outcome = live.finish()?;
        if let Some(path) = &self.output {
            output::tell(&printable(&format!("captured {}: {}", path.display(), outcome.ending)));
        }
        if outcome.ending != Ending::Interrupted {
            judge(&outcome).inspect_err(|_| last_words.tell())?;
        }
        shown
    }
}
