//! `--target emulator`: its flags, and what a job needs for it.

use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;
use hexprof_collector::capture::{Job, Target};
use hexprof_fastrpc::Npu;
use hexprof_model::chip::Chip;

use crate::failure::wrong_usage;
use crate::flags::DEFAULT_CHIP;
use crate::output::tell;

#[derive(Args, Clone)]
pub(super) struct EmulatorFlags {
    /// On the emulator, look for races and stray accesses [default: for test-backend-ops]
    #[arg(long, overrides_with = "no_hazards")]
    hazards: bool,
    /// On the emulator, do not look for them, which is quicker
    #[arg(long)]
    pub(super) no_hazards: bool,
    /// On the emulator, do not count a hazard that has one of these functions on a stack
    #[arg(long, value_name = "FUNCTIONS", value_delimiter = ',')]
    ignore_hazards_in: Vec<String>,
}

impl EmulatorFlags {
    /// Gives a job on the emulator its NPU: `chip`, else the one that the backend is told to assume.
    pub(super) fn equip(&self, job: &mut Job, chip: Option<Chip>) -> Result<()> {
        if job.target != Target::Emulator {
            if self.hazards || !self.ignore_hazards_in.is_empty() {
                return Err(wrong_usage("only the emulator can see hazards: add --target emulator"));
            }
            return Ok(());
        }
        let name = job.stated_chip().unwrap_or_else(|| DEFAULT_CHIP.to_owned());
        let chip = chip.or_else(|| Chip::preset(&name));
        let chip =
            chip.with_context(|| format!("the emulator has no chip {name}: choose one with --chip"))?;
        job.chip = Some(format!("v{}", chip.arch));
        let by_default = job.backend_ops_arguments().is_some() && !self.no_hazards;
        let npu = Npu::new(chip).finding_hazards(self.hazards || by_default);
        job.emulator = Some(Arc::new(npu.ignoring_hazards_in(self.ignore_hazards_in.clone())));
        Ok(())
    }
}

/// Warns where a job would spend the emulator's time on work that gives the same result each time.
pub(crate) fn warn_of_repeats(job: &Job, runs: u32) {
    if job.target != Target::Emulator {
        return;
    }
    if job.backend_ops_arguments().is_some_and(|words| words.iter().any(|word| word == "perf")) {
        tell(
            "warning: `test-backend-ops perf` only repeats the same work, which takes long on the emulator. \
             Its own rates time the emulator. Use `test`, which runs each case once",
        );
    }
    if runs > 1 {
        tell("note: the emulator gives the same cycles each time, so one run is enough");
    }
}
