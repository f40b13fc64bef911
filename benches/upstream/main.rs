//! Times hexprof, upstream's scripts and `grep -c` on the same logs, in one run.

mod lean;
mod made_up_log;
mod many_shapes;

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use hexprof_model::figures::{duration, number, traffic};
use wait4::Wait4;

use self::made_up_log::{MadeUpLog, Size};

const PROFILE_SCRIPT: &str = "ggml-hexagon-profile.py";
const TRACE_SCRIPT: &str = "ggml-hexagon-trace.py";
/// Upstream's scripts run once, since they take minutes.
const QUICK_RUNS: usize = 5;

#[derive(Parser)]
#[command(
    after_help = "Example:\n  cargo bench --no-default-features --bench upstream -- ../llama.cpp/scripts/snapdragon"
)]
struct Flags {
    /// The folder of upstream's ggml-hexagon-profile.py and ggml-hexagon-trace.py
    scripts: Option<PathBuf>,
    /// The sizes of the made-up logs. Upstream's scripts need about ten times as much memory
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "200")]
    megabytes: Vec<u64>,
    /// Your own logs of modes 1, 2 and 3, in place of made-up ones
    #[arg(long, value_name = "LOG", num_args = 3)]
    logs: Vec<PathBuf>,
    /// Measure the other commands on very large inputs instead; with TEXT, only the rows that contain it
    #[arg(long, value_name = "TEXT", num_args = 0..=1, default_missing_value = "")]
    lean: Option<String>,
    /// With --lean, measure this build of hexprof
    #[arg(long, value_name = "FILE", default_value = env!("CARGO_BIN_EXE_hexprof"), requires = "lean")]
    binary: PathBuf,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

/// Our command, upstream's script and flags, and the log's mode.
const WORK: [(&str, &str, &[&str], u8); 6] = [
    ("report", PROFILE_SCRIPT, &[], 1),
    ("report", PROFILE_SCRIPT, &[], 2),
    ("report", PROFILE_SCRIPT, &[], 3),
    ("phases", PROFILE_SCRIPT, &["--timeline", "summary"], 3),
    ("trace", TRACE_SCRIPT, &[], 1),
    ("trace", TRACE_SCRIPT, &[], 3),
];

struct Cost {
    seconds: f64,
    /// In the program and in the kernel, on all cores.
    processor_seconds: f64,
    memory_bytes: u64,
}

impl Cost {
    /// Of the median run.
    fn of(command: &mut Command, runs: usize, stdout: &Path) -> Result<Self> {
        let mut costs = Vec::new();
        for _ in 0..runs {
            command.stdout(File::create(stdout)?).stderr(Stdio::null());
            let started = Instant::now();
            let used =
                command.spawn().and_then(Wait4::wait4).with_context(|| format!("cannot run {command:?}"))?;
            ensure!(used.status.success(), "{command:?} failed: {}", used.status);
            costs.push(Self {
                seconds: started.elapsed().as_secs_f64(),
                processor_seconds: (used.rusage.utime + used.rusage.stime).as_secs_f64(),
                memory_bytes: used.rusage.maxrss,
            });
        }
        costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        Ok(costs.swap_remove(runs / 2))
    }

    fn time(&self) -> String {
        duration(self.seconds * 1e6)
    }
}

fn compare(logs: &[PathBuf], scripts: Option<&Path>, folder: &Path) -> Result<()> {
    let stdout = folder.join("stdout");
    let trace = folder.join("optrace.perfetto-trace");
    for (name, script, flags, mode) in WORK {
        let log = &std::path::absolute(&logs[usize::from(mode) - 1])?;
        let run = |command: &mut Command, runs| Cost::of(command.arg(log).current_dir(folder), runs, &stdout);
        let trace_size = || fs::metadata(&trace).ok().filter(|_| name == "trace").map(|file| file.len());
        let floor = run(Command::new("grep").args(["-c", "profile-op"]), QUICK_RUNS)?;
        let ours = run(Command::new(env!("CARGO_BIN_EXE_hexprof")).arg(name), QUICK_RUNS)?;
        let our_size = trace_size();
        let theirs = scripts.map(|scripts| {
            let script = std::path::absolute(scripts.join(script))?;
            // The log goes before `--timeline`, whose value is optional.
            Cost::of(Command::new("python3").arg(script).arg(log).args(flags).current_dir(folder), 1, &stdout)
        });
        let theirs = theirs.transpose()?;
        let of_theirs = |cell: &dyn Fn(&Cost) -> String| theirs.as_ref().map_or("not run".to_owned(), cell);
        let sizes = our_size.zip(trace_size()).filter(|_| theirs.is_some());
        let cells = [
            format!("`{name}`, mode {mode}"),
            traffic(fs::metadata(log)?.len()),
            floor.time(),
            ours.time(),
            of_theirs(&Cost::time),
            of_theirs(&|theirs| number(theirs.seconds / ours.seconds)),
            traffic(ours.memory_bytes),
            of_theirs(&|theirs| traffic(theirs.memory_bytes)),
            sizes.map_or(String::new(), |(ours, theirs)| {
                format!("{:.0}%", 100.0 * ours as f64 / theirs as f64)
            }),
        ];
        println!("| {} |", cells.join(" | "));
    }
    Ok(())
}

fn main() -> Result<()> {
    let flags = Flags::parse();
    let folder = tempfile::tempdir()?;
    // `cargo test --all-targets` runs this too, without that flag.
    if !flags.bench {
        return Ok(());
    }
    if let Some(filter) = &flags.lean {
        return lean::measure(&std::path::absolute(&flags.binary)?, filter, folder.path());
    }
    let scripts = flags.scripts.as_deref();
    ensure!(
        scripts.is_none_or(|scripts| scripts.join(PROFILE_SCRIPT).exists()),
        "that folder has no {PROFILE_SCRIPT}"
    );
    println!(
        "| Work | Log | `grep -c` | hexprof | Upstream | Times as fast | hexprof's memory | Upstream's | Trace size |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    if !flags.logs.is_empty() {
        return compare(&flags.logs, scripts, folder.path());
    }
    for megabytes in flags.megabytes {
        let logs = [1, 2, 3].map(|mode| folder.path().join(format!("mode{mode}.log")));
        for (mode, path) in (1..).zip(&logs) {
            MadeUpLog::write(BufWriter::new(File::create(path)?), mode, Size::Bytes(megabytes * 1_000_000))?;
            File::open(path)?.sync_all()?;
        }
        compare(&logs, scripts, folder.path())?;
    }
    Ok(())
}
