//! `hexprof record`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use hexprof_collector::capture::{self, Destination, Ending, Job, Outcome};
use hexprof_model::figures::{self, counted, or_unknown};
use hexprof_model::text::printable;

use super::console::{self, Console};
use super::runs;
use super::{ModeFlags, TargetFlags, warn_of_repeats};
use crate::chip_flag::ChipFlag;
use crate::commands::inspect::report::print_summary;
use crate::failure::{gate_not_met, wrong_usage};
use crate::interrupt::Deferral;
use crate::output::{Format, FormatFlag, tell};

const SIGFPE: i32 = 8;

const EXAMPLES: &str = "Examples:
  hexprof record --target adb -o run.log -- llama-bench -m model.gguf
  hexprof record --target linux:me@board --pmu hmx,dma --profile 3 -o run.log.zst \\
      -- test-backend-ops perf -o CONV_2D
  hexprof record --target emulator --chip v75 --install-dir pkg-linux -o emu.log \\
      -- test-backend-ops test -o MUL_MAT

--help also lists the --hex-* flags.";

/// Runs a program here, over adb, over SSH or on the emulator, and captures its profile
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_arg("devices", |devices| devices.alias("device")))]
pub(crate) struct Record {
    /// The capture; .zst and .gz compress. Several runs add their mode and number to the name
    #[arg(short, long, value_name = "LOG", required_unless_present = "dry_run")]
    output: Option<PathBuf>,
    /// Overwrite existing captures
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    modes: ModeFlags,
    /// Run this many times, which gives `diff` its samples
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    repeat: u32,
    #[command(flatten)]
    chip: ChipFlag,
    /// Print the command and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Show neither the program's output nor progress
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    format: FormatFlag,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
    #[command(flatten)]
    target: TargetFlags,
}

impl Record {
    pub(crate) fn run(self) -> Result<()> {
        let output = self.output.as_deref().unwrap_or(Path::new("run.log"));
        if crate::files::is_standard_stream(output) {
            return Err(wrong_usage("standard output carries the program's own output: name a file with -o"));
        }
        let modes = self.modes.modes(&self.target)?;
        let mut jobs = Vec::new();
        for (mode, path) in runs::plan(output, &modes, self.repeat) {
            let mut job = self.target.job(&self.command, &[mode.setting()])?;
            self.target.set_chip(&mut job, &self.chip)?;
            job.reads_input = true;
            jobs.push((job, path));
        }
        if self.dry_run {
            return Ok(jobs
                .iter()
                .try_for_each(|(job, _)| writeln!(io::stdout(), "{}", job.command_line()))?);
        }
        if let Some((job, _)) = jobs.first() {
            warn_of_repeats(job, self.repeat);
        }
        // No run starts unless every name is free.
        let destinations = jobs.iter().map(|(_, path)| Destination::new(path.clone(), self.force));
        let destinations = destinations.collect::<Result<Vec<_>, _>>()?;
        for (index, ((job, path), destination)) in jobs.iter().zip(&destinations).enumerate() {
            if jobs.len() > 1 && !self.quiet {
                tell(&format!("run {} of {}: {}", index + 1, jobs.len(), path.display()));
            }
            let outcome = capture(job, destination, self.quiet, self.format.format != Format::Text)?;
            summarise(path, &outcome);
            let verdict = judge(&outcome);
            let is_last = verdict.is_err() || index + 1 == jobs.len();
            // A pipe or a device cannot be read back.
            let can_report = is_last && outcome.counts.ops > 0 && path.is_file();
            let reported = if can_report { print_summary(path, self.format) } else { Ok(()) };
            verdict.and(reported)?;
        }
        Ok(())
    }
}

/// With `keep_stdout_clear`, all of the program's output goes to standard error.
pub(super) fn capture(
    job: &Job,
    destination: &Destination,
    quiet: bool,
    keep_stdout_clear: bool,
) -> Result<Outcome> {
    let deferral = Deferral::new();
    let mut console = (!quiet).then(|| Console::open(keep_stdout_clear));
    let outcome = capture::record(job, Some(destination), deferral.flag(), &mut |event| {
        if let Some(console) = &mut console {
            console.hear(event);
        }
    });
    drop(deferral);
    if let Some(console) = console {
        console.close();
    }
    Ok(outcome?)
}

pub(super) fn summarise(path: &Path, outcome: &Outcome) {
    // After a failed write, more lines were counted than kept.
    let all_kept = !matches!(outcome.ending, Ending::WriteFailed(_));
    let mut facts = Vec::from_iter(all_kept.then(|| console::spell(outcome.counts)));
    facts.extend(outcome.chip.clone());
    if outcome.temperatures != [None; 2] {
        let [before, after] = outcome.temperatures.map(|heat| or_unknown(heat, figures::number));
        facts.push(format!("{before} to {after} °C"));
    }
    // `judge` gives the cause, which is long.
    let is_npus = matches!(outcome.ending, Ending::NpuStopped(_)) && outcome.counts.hazards == 0;
    facts.push(if is_npus { "the NPU stopped".to_owned() } else { outcome.ending.to_string() });
    facts.extend(
        outcome.output_left_open.then(|| "but a child that outlived it may have held its last lines".into()),
    );
    tell(&printable(&format!("captured {}: {}", path.display(), facts.join(", "))));
    if outcome.fetched_bytes > 0 {
        let size = figures::traffic(outcome.fetched_bytes);
        tell(&format!("the last {size} came from the device's copy, without arrival times"));
    }
    if let Some(copy) = &outcome.left_on_device {
        tell(&printable(&format!("the device keeps its copy of the log in {copy}")));
    }
}

/// An error unless the program ended well and printed a profile.
pub(crate) fn judge(outcome: &Outcome) -> Result<()> {
    let ending = &outcome.ending;
    if outcome.counts.hazards > 0 {
        let found = counted(outcome.counts.hazards, "hazard");
        return Err(gate_not_met(format!(
            "the emulator found {found}: `hexprof report` lists what the capture holds"
        )));
    }
    match ending {
        Ending::NpuStopped(_) => bail!("{ending}"),
        Ending::Exited(0) if outcome.counts.ops > 0 => Ok(()),
        Ending::Exited(0) => bail!(
            "the program printed no profile lines. Check that it was built with the Hexagon backend,\n\
             that it runs on an HTP device (--devices, -ngl), and that it prints debug messages:\n\
             llama.cpp's programs need -v, and whisper.cpp a build with WHISPER_DEBUG"
        ),
        Ending::Interrupted => bail!("interrupted: the capture holds the run up to then"),
        Ending::ConnectionLost if outcome.left_on_device.is_some() => {
            bail!(
                "the connection was lost: the capture holds what had arrived; fetch the device's copy for more"
            )
        }
        Ending::ConnectionLost => {
            bail!("the connection was lost, so the program was stopped: the capture holds all that it logged")
        }
        Ending::DeviceDiskFull | Ending::WriteFailed(_) => {
            bail!("{ending}, so the capture is cut short: free some space and record again")
        }
        Ending::Signalled(SIGFPE) if cfg!(target_arch = "x86_64") => bail!(
            "the program failed ({ending}): the capture holds all that it logged. llama.cpp's planner divides by \
             zero in places, which only arm64 forgives: use an arm64 build"
        ),
        _ => bail!("the program failed ({ending}): the capture holds all that it logged"),
    }
}
