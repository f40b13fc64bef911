//! What llama.cpp's programs need on their command lines.

use std::ffi::{OsStr, OsString};
use std::path::Path;

const BENCH: &str = "llama-bench";
const BACKEND_OPS: &str = "test-backend-ops";
const PACKAGED: [&str; 6] =
    [BENCH, BACKEND_OPS, "llama-cli", "llama-completion", "llama-mtmd-cli", "llama-server"];

const VERBOSE_FLAGS: [&str; 3] = ["-v", "--verbose", "--log-verbose"];
const DEVICE_FLAGS: [&str; 2] = ["--device", "-dev"];
const MOST_SESSIONS: usize = 16;

/// Whether this bare name stands for a program in the package's `bin`.
pub(super) fn is_packaged(program: &OsStr) -> bool {
    PACKAGED.iter().any(|name| program == *name)
}

fn known_name(command: &[OsString]) -> Option<&'static str> {
    let file = Path::new(command.first()?).file_name()?.to_str()?;
    PACKAGED.into_iter().find(|name| *name == file.trim_end_matches(".exe"))
}

pub(super) fn is_backend_ops(command: &[OsString]) -> bool {
    known_name(command) == Some(BACKEND_OPS)
}

fn device_flags(program: &str) -> &'static [&'static str] {
    if program == BACKEND_OPS { &["-b"] } else { &DEVICE_FLAGS }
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

/// The devices that the command itself asks for. llama-bench joins those of one test with `/`.
pub(super) fn devices_in(command: &[OsString]) -> Option<String> {
    value_of(command, device_flags(known_name(command)?)).map(|devices| devices.replace('/', ","))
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
fn device_names(devices: &str) -> String {
    let names: Vec<String> = match devices.parse::<usize>() {
        Ok(count) => (0..count.min(MOST_SESSIONS)).map(|index| format!("HTP{index}")).collect(),
        Err(_) => entries(devices).map(|entry| entry.split('[').next().unwrap_or(entry).to_owned()).collect(),
    };
    names.join(",")
}

/// Appends what the command lacks. Other programs than llama.cpp's are left alone.
pub(super) fn complete(command: &mut Vec<OsString>, devices: &str) {
    let Some(program) = known_name(command) else { return };
    let mut append_unless = |given: &[&str], words: &[&str]| {
        if value_of(command, given).is_none() {
            command.extend(words.iter().map(OsString::from));
        }
    };
    let flags = device_flags(program);
    append_unless(flags, &[flags[0], &device_names(devices)]);
    if program != BACKEND_OPS {
        // `-lv` does not count as given: below 5 it hides the profile.
        append_unless(&VERBOSE_FLAGS, &["-v"]);
    }
    if program == BENCH {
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
        assert_eq!(completed("llama-bench -m m", "2"), "llama-bench -m m --device HTP0,HTP1 -v --progress");
        assert_eq!(
            completed("b/llama-cli.exe --device=X --verbose", "2"),
            "b/llama-cli.exe --device=X --verbose"
        );
        assert_eq!(completed("llama-server -lv 1", "HTP0"), "llama-server -lv 1 --device HTP0 -v");
        assert_eq!(completed("test-backend-ops perf", "HTP0[0,1]"), "test-backend-ops perf -b HTP0");
        assert_eq!(completed("whisper-cli -f a.wav", "HTP0"), "whisper-cli -f a.wav");
    }

    #[test]
    fn the_backend_hears_only_of_npus() {
        assert_eq!(npus_among("GPUOpenCL, NPU[0,1],HTP2:0").as_deref(), Some("NPU[0,1],HTP2:0"));
        assert_eq!(npus_among("none"), None);
    }
}
