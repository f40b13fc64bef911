//! A run on a device: probe it, stream the run, fetch what the stream missed, and remove the device's copy.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::thread;
use std::time::Duration;

use super::link::{Call, Link, Reply};
use super::machine::Temperatures;
use super::process::OutputChunk;
use super::recorder::Recorder;
use super::shell::{self, quote};
use super::wire::Position;
use super::{CaptureError, Ending, Job, Outcome, Stream, Target, programs};

/// Seconds to wait before each attempt to fetch. By the last, a device that cannot be reached has
/// stopped the program on its own.
const FETCH_PAUSES: [u64; 4] = [0, 1, 2, 3];

const LIBRARY_PATHS: [&str; 6] = [
    "LD_LIBRARY_PATH",
    "ADSP_LIBRARY_PATH",
    "CDSP_LIBRARY_PATH",
    "CDSP1_LIBRARY_PATH",
    "CDSP2_LIBRARY_PATH",
    "CDSP3_LIBRARY_PATH",
];

fn folder(job: &Job) -> &str {
    job.folder.as_deref().unwrap_or(job.target.default_folder())
}

fn command(job: &Job) -> Vec<OsString> {
    let mut command = job.command.clone();
    if let Some(program) = command.first_mut().filter(|program| programs::is_packaged(program)) {
        *program = format!("./bin/{}", program.display()).into();
    }
    command
}

fn assignments(job: &Job) -> String {
    let mut variables = BTreeMap::from(LIBRARY_PATHS.map(|name| (name, OsStr::new("./lib"))));
    variables.extend(job.variables.iter().map(|(name, value)| (name.as_str(), OsStr::new(value))));
    shell::assignments(variables)
}

pub(super) fn command_line(job: &Job) -> String {
    format!("cd {} && {} {}", shell::quote_path(folder(job)), assignments(job), shell::join(command(job)))
}

pub(super) fn record(job: &Job, mut recorder: Recorder) -> Result<Outcome, CaptureError> {
    let link = Link::new(&job.target);
    let command = command(job);
    let Probed { reply: probed, files } = probe(&link, job, &command[0], &recorder)?;
    // The probe sends this word to standard error.
    recorder.merged = probed.get("echo").is_some();
    let soc = probed.get("soc").filter(|soc| !soc.is_empty());
    recorder.begin(job, &command, soc, &Temperatures::new(probed.all("zone")));

    let context = format!("run={} merged={}", quote(&files), if recorder.merged { "1" } else { "" });
    let mut run =
        RemoteRun { link, context, recorder, positions: Default::default(), fetched_bytes: 0, end: None };
    let launch =
        format!("launch() {{ export {}; exec $detach {}; }}", assignments(job), shell::join(&command));
    let script = format!("{launch}\ncd {} && supervise", shell::quote_path(folder(job)));
    run.transfer(&script, Call::Run { reads_input: job.reads_input });
    run.fetch_the_rest();
    Ok(run.finish(&files))
}

/// What a device that is ready for the run said.
struct Probed {
    reply: Reply,
    /// The folder that it made for the run's files.
    files: String,
}

fn probe(link: &Link, job: &Job, program: &OsStr, recorder: &Recorder) -> Result<Probed, CaptureError> {
    let go_on = &mut |_| !recorder.is_interrupted();
    if matches!(job.target, Target::UbuntuAdb { .. }) {
        link.become_root(go_on)?;
    }
    let folder = folder(job).to_owned();
    let script = format!("probe {} {} {}", shell::quote_path(&folder), quote(program), link.name);
    let reply = link.call(&script, Call::Errand, go_on)?;
    if let Some(files) = reply.get("run").map(str::to_owned) {
        return Ok(Probed { reply, files });
    }
    Err(match reply.get("lacks") {
        _ if recorder.is_interrupted() => CaptureError::Interrupted,
        Some("folder") => CaptureError::NoFolder(folder),
        Some("program") => CaptureError::NoProgram {
            program: program.display().to_string(),
            place: format!("on the device, from {folder}"),
            cure: "push it there, or give its path on the device",
        },
        Some(_) => CaptureError::NoRoom(folder),
        None => link.explain(&reply, go_on),
    })
}

/// What the device reports when a run is over.
#[derive(Default)]
struct End {
    /// `None` if the program was stopped.
    ending: Option<Ending>,
    /// Of the program's two outputs, by [`Stream`].
    sizes: [u64; 2],
    temperatures: Temperatures,
    /// A child of the program outlasted the wait for it.
    was_outlived: bool,
}

impl End {
    fn read(reply: &Reply) -> Option<Self> {
        let [why, status, log, out] = reply.get("end")?.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let ending = match why {
            "ended" | "outlived" => status.parse().ok().map(Ending::from_shell_status),
            "full" => Some(Ending::DeviceDiskFull),
            _ => None,
        };
        let sizes = [out.parse().ok()?, log.parse().ok()?];
        Some(Self {
            ending,
            sizes,
            temperatures: Temperatures::new(reply.all("zone")),
            was_outlived: why == "outlived",
        })
    }
}

struct RemoteRun<'a, 'b> {
    link: Link<'a>,
    /// Sets the variables that `device.sh` expects.
    context: String,
    recorder: Recorder<'b>,
    positions: [Position; 2],
    fetched_bytes: u64,
    end: Option<End>,
}

impl RemoteRun<'_, '_> {
    fn transfer(&mut self, script: &str, call: Call) {
        let is_live = call != Call::Errand;
        if is_live && self.recorder.must_stop() {
            return;
        }
        let reply = self.link.call(&format!("{}\n{script}", self.context), call, &mut |chunk| {
            let Some(OutputChunk { stream, arrived, bytes }) = chunk else {
                self.recorder.flush();
                return !(is_live && self.recorder.must_stop());
            };
            // The two streams are swapped on the link: the log travels on standard output, because `adb` and `ssh`
            // print their own messages on standard error.
            let stream = if stream == Stream::Out { Stream::Err } else { Stream::Out };
            let fresh = self.positions[stream as usize].advance(&bytes);
            self.fetched_bytes += if is_live { 0 } else { fresh.len() as u64 };
            self.recorder.take(stream, fresh, is_live.then_some(arrived));
            !(is_live && self.recorder.must_stop())
        });
        if self.end.is_none() {
            self.end = reply.ok().as_ref().and_then(End::read);
        }
    }

    fn is_complete(&self) -> bool {
        let reached = |end: &End| self.positions.iter().zip(end.sizes).all(|(at, size)| at.received >= size);
        self.end.as_ref().is_some_and(reached)
    }

    fn fetch_the_rest(&mut self) {
        for pause in FETCH_PAUSES {
            if self.is_complete() || (pause > 0 && self.recorder.is_interrupted()) {
                return;
            }
            thread::sleep(Duration::from_secs(pause));
            // `tail` counts bytes from 1.
            let [out, log] = self.positions.each_mut().map(|position| position.rewind() + 1);
            self.transfer(&format!("fetch {log} {out}"), Call::Errand);
        }
    }

    fn finish(mut self, files: &str) -> Outcome {
        self.recorder.output_left_open = self.end.as_ref().is_some_and(|end| end.was_outlived);
        let is_complete = self.is_complete();
        let End { ending, temperatures, .. } = self.end.unwrap_or_default();
        let ending = match ending {
            _ if self.recorder.is_interrupted() => Ending::Interrupted,
            Some(ending) if is_complete => ending,
            _ => Ending::ConnectionLost,
        };
        let mut outcome = self.recorder.finish(ending, &temperatures, self.fetched_bytes);
        let remove = || self.link.call(&format!("{}\nremove", self.context), Call::Errand, &mut |_| true);
        let is_safe = is_complete && !matches!(outcome.ending, Ending::WriteFailed(_));
        if !(is_safe && remove().is_ok_and(|reply| reply.get("removed").is_some())) {
            outcome.left_on_device = Some(format!("{files}/log"));
        }
        outcome
    }
}
