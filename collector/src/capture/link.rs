//! Calls on a device, through the user's own `adb` or `ssh`.

use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

use super::process::{self, Next, OutputChunk, Process};
use super::wire::Wire;
use super::{CaptureError, Stream, Target, shell};

/// How long a [`Call::Errand`] may stay silent. It leaves time to type a password.
const PATIENCE: Duration = Duration::from_secs(45);

pub(super) struct Link<'a> {
    pub(super) target: &'a Target,
    /// Unique to this run, so that no output can be mistaken for a report, and no other run shares its folder.
    pub(super) name: String,
}

/// What the device and the client said during one call.
pub(super) struct Reply {
    reports: Vec<String>,
    pub(super) chatter: String,
    pub(super) succeeded: bool,
}

impl Reply {
    pub(super) fn all<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.reports.iter().filter_map(move |report| {
            let (word, rest) = report.split_once(' ').unwrap_or((report, ""));
            (word == key).then_some(rest)
        })
    }

    pub(super) fn get<'a>(&'a self, key: &'a str) -> Option<&'a str> {
        self.all(key).next()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Call {
    /// Short, and never silent for long.
    Errand,
    /// The program itself.
    Run { reads_input: bool },
}

/// Gets the file bytes of each chunk, or `None` in a quiet moment. Answers whether to go on.
pub(super) type Receiver<'a> = &'a mut dyn FnMut(Option<OutputChunk>) -> bool;

impl<'a> Link<'a> {
    pub(super) fn new(target: &'a Target) -> Self {
        Self { target, name: process::unique_name() }
    }

    /// Runs `script`, which may use the functions of `device.sh`.
    pub(super) fn call(&self, script: &str, call: Call, receive: Receiver) -> Result<Reply, CaptureError> {
        let line = shell::on_device(&format!("mark=@@{}\n{script}", self.name));
        self.run_client(&self.target.shell(&line), call, receive)
    }

    fn run_client(&self, words: &[&str], call: Call, receive: Receiver) -> Result<Reply, CaptureError> {
        let reads_input = call == Call::Run { reads_input: true };
        let client = Process::spawn(Command::new(words[0]).args(&words[1..]), reads_input);
        let mut client = client.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => CaptureError::NoClient(words[0].to_owned()),
            _ => CaptureError::CannotStart(words[0].to_owned(), error),
        })?;
        let mut wires = [Stream::Out, Stream::Err].map(|_| Wire::new(&format!("@@{}", self.name)));
        let mut last_heard = Instant::now();
        let status = loop {
            let chunk = match client.next() {
                Next::Ended(status) => break status,
                Next::Idle => None,
                Next::Chunk(chunk) => {
                    last_heard = Instant::now();
                    Some(OutputChunk { bytes: wires[chunk.stream as usize].feed(&chunk.bytes), ..chunk })
                }
            };
            if !receive(chunk) || (call == Call::Errand && last_heard.elapsed() > PATIENCE) {
                client.kill();
            }
        };
        let [out, err] = wires;
        let chatter = String::from_utf8_lossy(&[err.chatter, out.chatter].concat()).trim().to_owned();
        Ok(Reply { reports: out.reports, chatter, succeeded: status.success() })
    }

    /// Restarts the board's adb daemon as root. If that fails, the next call says why.
    pub(super) fn become_root(&self, receive: Receiver) -> Result<(), CaptureError> {
        if self.run_client(&self.target.adb(&["root"]), Call::Errand, receive)?.succeeded {
            self.run_client(&self.target.adb(&["wait-for-device"]), Call::Errand, receive)?;
        }
        Ok(())
    }

    /// Why the device did not answer a call.
    pub(super) fn explain(&self, unanswered: &Reply, receive: Receiver) -> CaptureError {
        let uses_adb = !matches!(self.target, Target::Ssh { .. });
        let listing =
            uses_adb.then(|| self.run_client(&["adb", "devices"], Call::Errand, receive).ok()).flatten();
        let chosen = std::env::var("ANDROID_SERIAL").ok();
        let wanted = self.target.serial().or(chosen.as_deref());
        let listing = listing.filter(|listing| listing.succeeded);
        listing.and_then(|listing| fault_in_listing(&listing.chatter, wanted)).unwrap_or_else(|| {
            let said = if unanswered.chatter.is_empty() { "it did not answer" } else { &unanswered.chatter };
            CaptureError::Unreachable { target: self.target.to_string(), said: said.to_owned() }
        })
    }
}

/// Reads the output of `adb devices`.
fn fault_in_listing(listing: &str, wanted: Option<&str>) -> Option<CaptureError> {
    let devices: Vec<_> = listing.lines().filter_map(|line| line.trim().split_once('\t')).collect();
    let connected = devices.iter().map(|device| device.0).collect::<Vec<_>>().join(", ");
    let device = match (wanted, &devices[..]) {
        (_, []) => return Some(CaptureError::NoDevice),
        (None, [only]) => only,
        (None, _) => return Some(CaptureError::SeveralDevices(connected)),
        (Some(serial), _) => match devices.iter().find(|device| device.0 == serial) {
            Some(device) => device,
            None => return Some(CaptureError::NoSuchDevice { serial: serial.to_owned(), connected }),
        },
    };
    let serial = device.0.to_owned();
    let state = device.1.to_owned();
    (state != "device").then_some(CaptureError::DeviceNotReady { serial, state })
}
