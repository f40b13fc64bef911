//! Runs the cases on the emulator, and reads each op with its knobs.

use std::fs;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use hexprof_collector::Reader;
use hexprof_model::chip::Chip;
use hexprof_model::{Batch, Op};
use hexprof_tuner::trial::KnobLine;

/// One case's run.
pub(crate) struct Ran {
    /// It holds that op alone.
    pub(crate) batch: Batch,
    pub(crate) knobs: Vec<KnobLine>,
}

impl Ran {
    pub(crate) fn op(&self) -> &Op {
        &self.batch.ops[0]
    }
}

pub(crate) struct Bench<'a> {
    hexprof: &'a str,
    package: &'a str,
    folder: tempfile::TempDir,
}

impl<'a> Bench<'a> {
    /// Makes cases of the ops in `log`.
    pub(crate) fn new(hexprof: &'a str, package: &'a str, log: &str) -> Result<Self> {
        let bench = Self { hexprof, package, folder: tempfile::tempdir()? };
        fs::write(bench.path("ops.log"), log)?;
        bench.hexprof("repro", &[&bench.path("ops.log"), "-o", &bench.path("cases.txt")])?;
        Ok(bench)
    }

    /// With settings such as `MC=64`, and only the cases of `op` unless that is empty.
    pub(crate) fn run(&self, chip: &Chip, knobs: &[&str], op: &str) -> Result<Vec<Ran>> {
        let own = tempfile::tempdir()?;
        let [chip_file, capture] =
            ["chip.toml", "run.log"].map(|name| own.path().join(name).display().to_string());
        let cases = self.path("cases.txt");
        fs::write(&chip_file, chip.to_toml())?;
        let knobs: Vec<_> = knobs.iter().map(|knob| format!("--env=GGML_HEXAGON_KNOB_{knob}")).collect();
        let mut arguments: Vec<_> =
            "--target emulator --profile 3 --hex-hostbuf 0 --no-hazards --force -q".split(' ').collect();
        arguments.extend(knobs.iter().map(String::as_str));
        arguments.extend(["--chip", &chip_file, "-o", &capture]);
        arguments.extend(["--", "test-backend-ops", "test", "--test-file", &cases]);
        arguments.extend(["-o", op].into_iter().filter(|_| !op.is_empty()));
        let recorded = self.hexprof("record", &arguments);
        // A kernel may compute wrongly under a tiling that its planner never chooses. Its events still count.
        if knobs.is_empty() {
            recorded?;
        }

        let mut knobs_of_ops = knobs_of_ops(&fs::read_to_string(&capture)?).into_iter();
        let mut ran = Vec::new();
        for batch in Reader::new(fs::File::open(&capture)?)? {
            let batch = batch?;
            ensure!(batch.ops.len() == 1, "a case ran as {} ops", batch.ops.len());
            ran.push(Ran { batch, knobs: knobs_of_ops.next().unwrap_or_default() });
        }
        Ok(ran)
    }

    fn path(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    fn hexprof(&self, command: &str, arguments: &[&str]) -> Result<()> {
        let mut hexprof = Command::new(self.hexprof);
        hexprof.args([command, "--install-dir", self.package]).args(arguments).stdout(Stdio::null());
        ensure!(hexprof.status()?.success(), "hexprof {command} failed");
        Ok(())
    }
}

/// For each op, the last line of each knob since the op before it.
fn knobs_of_ops(capture: &str) -> Vec<Vec<KnobLine>> {
    let mut all = Vec::new();
    let mut own: Vec<KnobLine> = Vec::new();
    for line in capture.lines() {
        if let Some(knob) = KnobLine::parse(line) {
            own.retain(|earlier| earlier.name != knob.name);
            own.push(knob);
        } else if line.contains("profile-op OPBATCH") {
            all.push(std::mem::take(&mut own));
        }
    }
    all
}
