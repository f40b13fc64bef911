//! The emulator's own time for one large MUL_MAT of a llama.cpp build, with and without the search for hazards.
//!
//! The host program is another process, so this one's processor time is the emulator's and the capture's.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use cpu_time::ProcessTime;
use hexprof_collector::capture::{Job, Target, record};
use hexprof_fastrpc::Npu;
use hexprof_model::chip::Chip;

/// 512 rows of 2,048 floats times 2,048 x 2,048 weights in q8_0, as test-backend-ops reads it.
const CASE: &str =
    "29 0 2048 512 1 1 0 2 8 2048 2048 1 1 34 2176 4456448 4456448 0 2048 512 1 1 4 8192 4194304 4194304 w\n";
const RUNS: usize = 5;

#[derive(Parser)]
struct Flags {
    /// The folder with the `bin` and `lib` of a Snapdragon Linux build
    package: Option<PathBuf>,
    /// Cargo passes it
    #[arg(long, hide = true)]
    bench: bool,
}

/// The processor seconds of a whole run of the case, with the loading of the library.
fn seconds(package: &Path, case_file: &Path, finds_hazards: bool) -> Result<f64> {
    let command = ["test-backend-ops".into(), "test".into(), "--test-file".into(), case_file.into()];
    let mut job = Job::new(Target::Emulator, command.into());
    job.folder = Some(package.display().to_string());
    job.set("GGML_HEXAGON_PROFILE", "1")?;
    job.set("GGML_HEXAGON_HOSTBUF", "0")?;
    job.prepare(None, true);
    let chip = Chip::preset("v75").context("v75 is a preset")?;
    job.emulator = Some(Arc::new(Npu::new(chip).finding_hazards(finds_hazards)));
    let start = ProcessTime::now();
    let outcome = record(&job, None, &AtomicBool::new(false), &mut |_| {})?;
    ensure!(outcome.counts.ops == 1, "the build did not run the case on the NPU: {}", outcome.ending);
    Ok(start.elapsed().as_secs_f64())
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn main() -> Result<()> {
    let Some(package) = Flags::parse().package else {
        println!("skipped: name the folder of a llama.cpp build after --");
        return Ok(());
    };
    let case_file = tempfile::NamedTempFile::new()?;
    std::fs::write(&case_file, CASE)?;
    let mut plain = Vec::new();
    let mut checked = Vec::new();
    for _ in 0..RUNS {
        plain.push(seconds(&package, case_file.path(), false)?);
        checked.push(seconds(&package, case_file.path(), true)?);
    }
    let plain = median(plain);
    let checked = median(checked);
    println!("| Without hazards | With hazards | Ratio |\n|--:|--:|--:|");
    println!("| {plain:.3} s | {checked:.3} s | {:.1} |", checked / plain);
    Ok(())
}
