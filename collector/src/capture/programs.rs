//! What llama.cpp's programs need on their command lines.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::CaptureError;
use super::known_programs::{Interface, LAUNCHER, PROGRAMS, SUBCOMMANDS};

const VERBOSE_FLAGS: [&str; 3] = ["-v", "--verbose", "--log-verbose"];
/// The backend opens no more.
const SESSION_LIMIT: usize = 16;

impl Interface {
    /// `None` for a program that is not llama.cpp's.
    fn of(command: &[OsString]) -> Option<Self> {
        let find =
            |table: &[(&str, Self)], name: &str| table.iter().find(|row| row.0 == name).map(|row| row.1);
        let program = Path::new(command.first()?).file_name()?.to_str()?.trim_end_matches(".exe");
        if program == LAUNCHER {
            find(SUBCOMMANDS, command.get(1)?.to_str()?)
        } else {
            find(PROGRAMS, program)
        }
    }

    fn device_flags(self) -> &'static [&'static str] {
        match self {
            Self::Common | Self::Bench => &["--device", "-dev"],
            Self::BackendOps => &["-b"],
        }
    }

    /// The flag's value that makes one run use all these devices. `None` where the flag must be left out.
    fn device_value(self, names: &[String]) -> Option<String> {
        match self {
            Self::Common => Some(names.join(",")),
            Self::Bench => Some(names.join("/")),
            // Without `-b` it tests each device in turn.
            Self::BackendOps => names.first().filter(|_| names.len() == 1).cloned(),
        }
    }
}

/// Whether this bare name stands for a program in the package's `bin`.
pub(super) fn is_packaged(program: &OsStr) -> bool {
    program == LAUNCHER || PROGRAMS.iter().any(|(name, _)| program == *name)
}

pub(super) fn is_backend_ops(command: &[OsString]) -> bool {
    Interface::of(command) == Some(Interface::BackendOps)
}

/// What follows the first of `flags` in the command; empty if nothing does.
fn value_of(command: &[OsString], flags: &[&str]) -> Option<String> {
    let mut words = command.iter().map(|word| word.to_string_lossy());
    while let Some(word) = words.next() {
        match word.split_once('=') {
            Some((flag, value)) if flags.contains(&flag) => return Some(value.to_owned()),
            None if flags.contains(&&*word) => return Some(words.next().unwrap_or_default().into_owned()),
            _ => {}
        }
    }
    None
}

/// The devices that the command itself asks for, each once.
pub(super) fn devices_in(command: &[OsString]) -> Option<String> {
    let listed = value_of(command, Interface::of(command)?.device_flags())?.replace('/', ",");
    let mut devices = Vec::new();
    for device in entries(&listed) {
        if !devices.contains(&device) {
            devices.push(device);
        }
    }
    Some(devices.join(","))
}

/// Refuses a command that would end well without running anything.
pub(super) fn check(command: &[OsString]) -> Result<(), CaptureError> {
    match value_of(command, Interface::BackendOps.device_flags()) {
        Some(devices) if is_backend_ops(command) && devices.contains([',', '/']) => {
            Err(CaptureError::SeveralBackends(devices))
        }
        _ => Ok(()),
    }
}

/// Splits at the commas outside a group's brackets.
fn entries(devices: &str) -> impl Iterator<Item = &str> {
    let mut in_group = false;
    let ends_entry = move |c| {
        in_group = c == '[' || (in_group && c != ']');
        c == ',' && !in_group
    };
    devices.split(ends_entry).map(str::trim)
}

/// The value for `GGML_HEXAGON_DEVICES`: the count, or the list without its GPU and CPU.
pub(super) fn npus_among(devices: &str) -> Option<String> {
    let is_npu = |entry: &&str| {
        entry.parse::<usize>().is_ok() || entry.contains('[') || entry.to_ascii_uppercase().starts_with("HTP")
    };
    Some(entries(devices).filter(is_npu).collect::<Vec<_>>().join(",")).filter(|npus| !npus.is_empty())
}

/// The names by which llama.cpp knows these devices.
fn device_names(devices: &str) -> Vec<String> {
    match devices.parse::<usize>() {
        Ok(count) => (0..count.min(SESSION_LIMIT)).map(|index| format!("HTP{index}")).collect(),
        Err(_) => entries(devices).map(|entry| entry.split('[').next().unwrap_or(entry).to_owned()).collect(),
    }
}

/// Appends what the command lacks. Other programs than llama.cpp's are left alone.
pub(super) fn complete(command: &mut Vec<OsString>, devices: &str) {
    let Some(interface) = Interface::of(command) else { return };
    let mut append_unless = |given: &[&str], words: &[&str]| {
        if value_of(command, given).is_none() {
            command.extend(words.iter().map(OsString::from));
        }
    };
    let flags = interface.device_flags();
    if let Some(value) = interface.device_value(&device_names(devices)) {
        append_unless(flags, &[flags[0], &value]);
    }
    if interface != Interface::BackendOps {
        // `-lv` does not count as given: below 5 it hides the profile.
        append_unless(&VERBOSE_FLAGS, &["-v"]);
    }
    if interface == Interface::Bench {
        append_unless(&["--progress"], &["--progress"]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn completed(line: &str, devices: &str) -> String {
        let mut command = line.split(' ').map(OsString::from).collect();
        complete(&mut command, devices);
        command.join(OsStr::new(" ")).into_string().unwrap()
    }

    #[test]
    fn each_program_gets_only_what_it_lacks() {
        assert_eq!(completed("llama-bench -m m", "2"), "llama-bench -m m --device HTP0/HTP1 -v --progress");
        assert_eq!(
            completed("b/llama-cli.exe --device=X --verbose", "2"),
            "b/llama-cli.exe --device=X --verbose"
        );
        assert_eq!(completed("llama-server -lv 1", "HTP0"), "llama-server -lv 1 --device HTP0 -v");
        assert_eq!(completed("test-backend-ops perf", "HTP0[0,1]"), "test-backend-ops perf -b HTP0");
        assert_eq!(completed("whisper-cli -f a.wav", "HTP0"), "whisper-cli -f a.wav");
    }

    #[test]
    fn the_launchers_subcommands_are_the_programs_that_they_stand_for() {
        assert_eq!(completed("llama bench", "2"), "llama bench --device HTP0/HTP1 -v --progress");
        assert_eq!(completed("bin/llama cli -m m", "2"), "bin/llama cli -m m --device HTP0,HTP1 -v");
        assert_eq!(completed("llama-perplexity", "HTP0"), "llama-perplexity --device HTP0 -v");
        assert_eq!(completed("llama quantize a b", "HTP0"), "llama quantize a b");
    }

    #[test]
    fn test_backend_ops_never_gets_a_list_of_devices() {
        assert_eq!(completed("test-backend-ops test", "2"), "test-backend-ops test");
        let words = |line: &str| line.split(' ').map(OsString::from).collect::<Vec<_>>();
        assert!(check(&words("test-backend-ops -b HTP0,HTP1")).is_err());
        assert!(check(&words("llama-bench -b 1,2")).is_ok());
        assert_eq!(devices_in(&words("llama bench -dev HTP0,HTP0/HTP1")).as_deref(), Some("HTP0,HTP1"));
    }

    #[test]
    fn the_backend_hears_only_of_npus() {
        assert_eq!(npus_among("GPUOpenCL, NPU[0,1],HTP2:0").as_deref(), Some("NPU[0,1],HTP2:0"));
        assert_eq!(npus_among("none"), None);
    }
}
