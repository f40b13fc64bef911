//! Runs a program on a target, captures its log, and says how it ended. Every command with `--target` uses this.

mod cases;
mod console;
mod emulated;

use std::path::Path;

use anyhow::{Result, bail};
use hexprof_collector::capture::{self, Destination, Ending, Job, Outcome};
use hexprof_model::figures::{self, counted, or_unknown};
use hexprof_model::text::printable;

pub(crate) use self::cases::{CaseMode, TargetRunner};
use self::console::Console;
pub(crate) use self::emulated::{DeviceOps, is_emulated, read_times};
use crate::failure::gate_not_met;
use crate::interrupt::Deferral;
use crate::output::tell;

const SIGFPE: i32 = 8;

/// With `keep_stdout_clear`, all of the program's output goes to standard error.
pub(crate) fn run(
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

/// Tells the user what the capture at `path` holds, and how the run ended.
pub(crate) fn summarise(path: &Path, outcome: &Outcome) {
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
