//! `hexprof replay`.

mod emulated;

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use hexprof_exporters::replay::replay_document;
use hexprof_tuner::fit::Observations;

use self::emulated::EmulatedFlags;
use crate::flags::fit::FitFlags;
use crate::progress::Progress;

const EXAMPLES: &str = "Examples:
  hexprof replay run.log
  hexprof replay run.log --chip my-phone.toml --phase prefill
  hexprof replay run.log --target emulator --install-dir pkg-linux -o emu.log";

/// Runs a log's ops on the executor or on your own build, and prints measured beside predicted time
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Replay {
    /// The log, or - for standard input
    #[arg(value_name = "LOG")]
    path: PathBuf,
    #[command(flatten)]
    flags: FitFlags,
    #[command(flatten)]
    emulated: EmulatedFlags,
}

impl Replay {
    pub(crate) fn run(self) -> Result<()> {
        if self.emulated.are_given()? {
            return self.emulated.replay(&self.path, &self.flags);
        }
        let mut observations = Observations::default();
        let mut logs = self.flags.read(&[&self.path], &mut observations)?;
        let progress = Progress::of_steps("replaying shapes", None);
        let ticker = progress.ticker();
        let replay = observations.replay(&logs.chip, self.flags.options(), &|| ticker.advance(1));
        drop(progress);
        logs.warnings.extend_from_slice(&replay.warnings);
        if !replay.has_convolutions() {
            logs.warnings.extend(crate::flags::unused::of_convolutions(self.flags.options().conv));
        }
        self.flags.format.print(&replay, logs.caveats(), || replay_document(&replay, self.flags.top()))
    }
}
