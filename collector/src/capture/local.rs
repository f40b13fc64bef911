//! A run on this machine.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{env, iter};

use hexprof_model::setting;

use super::machine::{self, Temperatures};
use super::process::{self, Next, Process};
use super::recorder::Recorder;
use super::{CaptureError, Emulation, Ending, Job, Launch, Outcome, Target, programs, shell};

const PACKAGE_TARGETS: [&str; 7] = ["wos", "windows", "lnx", "linux", "ubuntu", "adb", "android"];
/// How long a child of the program may stay silent after the program's end. `device.sh` waits as long.
const PATIENCE_WITH_FILTERS: Duration = Duration::from_secs(10);
const LIBRARY_PATH: &str = if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" };

/// The stated folder, or the first `pkg-TARGET[-dbg]/llama.cpp` in the current one.
fn package(job: &Job) -> Option<PathBuf> {
    let endings = if job.debug_build { ["-dbg", ""] } else { ["", "-dbg"] };
    let names =
        endings.into_iter().flat_map(|ending| PACKAGE_TARGETS.map(|name| format!("pkg-{name}{ending}")));
    let found = || names.map(|name| Path::new(&name).join("llama.cpp")).find(|folder| folder.is_dir());
    job.folder.as_ref().map(PathBuf::from).or_else(found)
}

/// The command and its variables, with the package's programs and libraries.
fn resolve(job: &Job) -> Launch {
    let mut command = job.command.clone();
    let mut variables = Vec::new();
    if let Some(package) = package(job) {
        // A build for another processor is not on PATH, so under the emulator any of its programs can be named.
        let is_in_package = |program: &OsString| {
            let is_bare = Path::new(program).file_name() == Some(program);
            job.target == Target::Emulator && is_bare && package.join("bin").join(program).is_file()
        };
        if let Some(program) = command.first_mut().filter(|program| programs::is_packaged(program)) {
            *program = package.join("bin").join(&*program).with_extension(env::consts::EXE_EXTENSION).into();
        } else if let Some(program) = command.first_mut().filter(|program| is_in_package(program)) {
            *program = package.join("bin").join(&*program).into();
        }
        let lib = package.join("lib");
        let lib = path::absolute(&lib).unwrap_or(lib);
        let inherited = env::var_os(LIBRARY_PATH).unwrap_or_default();
        let others = env::split_paths(&inherited).filter(|folder| !folder.as_os_str().is_empty());
        let search = env::join_paths(iter::once(lib.clone()).chain(others));
        variables = vec![(LIBRARY_PATH, search.unwrap_or(inherited)), ("ADSP_LIBRARY_PATH", lib.into())];
    }
    variables.extend(job.variables.iter().map(|(name, value)| (name.as_str(), value.into())));
    let variables = variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    Launch { command, variables }
}

fn emulate(job: &Job, launch: &mut Launch) -> Result<Option<Box<dyn Emulation>>, CaptureError> {
    if job.target != Target::Emulator {
        return Ok(None);
    }
    let emulator = job.emulator.as_ref().ok_or_else(|| "this job has no emulator: set one".to_owned());
    emulator.and_then(|emulator| emulator.start(launch)).map(Some).map_err(CaptureError::Emulator)
}

pub(super) fn command_line(job: &Job) -> String {
    let Launch { command, variables } = resolve(job);
    let variables =
        shell::assignments(variables.iter().map(|(name, value)| (name.as_str(), value.as_os_str())));
    format!("{variables} {}", shell::join(command))
}

pub(super) fn record(job: &Job, mut recorder: Recorder) -> Result<Outcome, CaptureError> {
    if let Some(folder) = job.folder.as_ref().filter(|folder| !Path::new(folder).is_dir()) {
        return Err(CaptureError::NoFolder(folder.clone()));
    }
    let mut launch = resolve(job);
    let command = launch.command.clone();
    recorder.emulation = emulate(job, &mut launch)?;
    // What this machine says of itself says nothing of an emulated chip.
    let is_device = job.target == Target::Local;
    let heat = || if is_device { Temperatures::local() } else { Temperatures::default() };
    let before = heat();
    // Only the terminal's own process group may read from it. A program that reads the terminal therefore gets no
    // group of its own, and its children are recognised by a tag in their environment.
    let tag = (job.reads_input && io::stdin().is_terminal()).then(process::unique_name);
    let mut program = start(&launch.command, launch.variables, job.reads_input, tag.as_deref())?;
    recorder.begin(job, &command, machine::local_soc().filter(|_| is_device).as_deref(), &before);
    program.patience = PATIENCE_WITH_FILTERS;
    let sweep = format!("sweep {} {}", program.id(), tag.as_deref().unwrap_or_default());
    let mut is_halted = false;
    let status = loop {
        match program.next() {
            Next::Chunk(chunk) => recorder.take(chunk.stream, &chunk.bytes, Some(chunk.arrived)),
            Next::Idle => recorder.flush(),
            Next::Ended(status) => break status,
        }
        if recorder.must_stop() && !is_halted {
            is_halted = true;
            if !program.has_ended() {
                halt(&mut program);
            }
            run_stop_function(&sweep);
        }
    };
    // Not before its pipes have closed: one of its children may be a filter that still holds its last lines.
    run_stop_function(&sweep);
    recorder.output_left_open = program.left_output_open;
    let ending = if recorder.is_interrupted() { Ending::Interrupted } else { ending_of(status) };
    Ok(recorder.finish(ending, &heat(), 0))
}

fn start(
    words: &[OsString],
    variables: BTreeMap<String, OsString>,
    reads_input: bool,
    tag: Option<&str>,
) -> Result<Process, CaptureError> {
    let mut command = Command::new(&words[0]);
    // The capture must list every setting that the backend sees.
    for (name, _) in env::vars_os() {
        if name.to_string_lossy().starts_with(setting::BACKEND_PREFIX) {
            command.env_remove(name);
        }
    }
    command.args(&words[1..]).envs(variables);
    if let Some(tag) = tag {
        command.env("HEXPROF_RUN", tag);
    } else {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
    }
    Process::spawn(&mut command, reads_input).map_err(|error| {
        let program = words[0].to_string_lossy().into_owned();
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied => CaptureError::NoProgram {
                program,
                place: "on this machine".to_owned(),
                cure: "give its path, or name the device with --target",
            },
            _ => CaptureError::CannotStart(program, error),
        }
    })
}

fn run_quietly(command: &mut Command) {
    // The process may be gone already, and `halt` has its own last resort.
    let _ = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status();
}

fn run_stop_function(call: &str) {
    if cfg!(unix) {
        run_quietly(Command::new("/bin/sh").args(["-c", &shell::with_stop_functions(call)]));
    }
}

fn halt(program: &mut Process) {
    if cfg!(windows) {
        run_quietly(Command::new("taskkill").args(["/T", "/F", "/PID", &program.id().to_string()]));
    }
    run_stop_function(&format!("halt_program {}", program.id()));
    program.kill();
}

fn ending_of(status: ExitStatus) -> Ending {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Ending::Signalled(signal);
    }
    Ending::Exited(status.code().unwrap_or(-1))
}
