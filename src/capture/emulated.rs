//! What `replay` and `calibrate` share when they run a device's ops on the emulator, through the user's build.

use std::path::Path;

use anyhow::{Result, bail};
use hexprof_analyzer::Labelled;
use hexprof_collector::capture::Target;
use hexprof_kernels_under_test::StatedConv;
use hexprof_model::{Micros, Warning};
use hexprof_tuner::search::{LoggedOps, Reproduction};
use hexprof_tuner::trial::CaseTimes;

use crate::failure::wrong_usage;
use crate::flags::{Header, LogFlags, TargetFlags};
use crate::log_input::{Log, name_of};

/// Whether the flags choose the emulator, and not the executor. The texts are the errors for a package without a
/// target, and for any other target.
pub(crate) fn is_emulated(flags: &TargetFlags, lacks_target: &str, other_target: &str) -> Result<bool> {
    match flags.stated() {
        Some(Target::Emulator) => Ok(true),
        None if flags.package().is_none() => Ok(false),
        None => Err(wrong_usage(lacks_target)),
        Some(_) => Err(wrong_usage(other_target)),
    }
}

/// The selected ops of a device's logs.
#[derive(Default)]
pub(crate) struct DeviceOps {
    ops: LoggedOps,
    pub(crate) times: CaseTimes,
    /// The time of them all.
    pub(crate) usec: Micros,
}

impl DeviceOps {
    /// Call it before each further log.
    pub(crate) fn start_log(&mut self) {
        self.ops.start_log();
        self.times.start_log();
    }

    pub(crate) fn add(&mut self, labelled: &Labelled) {
        for selected in labelled.ops() {
            self.ops.add(selected.batch, selected.op);
            self.times.add(selected.op);
            self.usec += selected.op.usec;
        }
    }

    /// Cases for the `most` costliest ops. If there are none, the error names `log`.
    pub(crate) fn cases(
        &self,
        conv: StatedConv,
        header: &Header,
        most: usize,
        log: Option<&Path>,
        warnings: &mut Vec<Warning>,
    ) -> Result<Reproduction> {
        let cases = Reproduction::new(&self.ops, conv, &header.numbers, most);
        warnings.extend(cases.warnings.iter().cloned().chain(header.warning()));
        if cases.cases.is_empty() {
            let of_log = log.map(|path| format!(" of {}", name_of(path))).unwrap_or_default();
            bail!("no selected op{of_log} can be written as a case: `hexprof repro` says why");
        }
        Ok(cases)
    }
}

/// Adds every op of a capture to `times`.
pub(crate) fn read_times(capture: &Path, times: &mut CaseTimes) -> Result<Log> {
    LogFlags::default().read(capture, |labelled| {
        labelled.ops().for_each(|selected| times.add(selected.op));
        Ok(())
    })
}
