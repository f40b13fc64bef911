//! Words and scripts for a POSIX shell.

use std::ffi::OsStr;
use std::fmt::Write;

const STOP: &str = include_str!("stop.sh");
const DEVICE: &str = include_str!("device.sh");

/// One word that the shell hands on byte for byte.
pub(super) fn quote(word: impl AsRef<OsStr>) -> String {
    let mut quoted = String::new();
    for chunk in word.as_ref().as_encoded_bytes().utf8_chunks() {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./:,@+".contains(c);
        if chunk.valid().chars().all(is_plain) {
            quoted += chunk.valid();
        } else {
            let _ = write!(quoted, "'{}'", chunk.valid().replace('\'', r"'\''"));
        }
        for byte in chunk.invalid() {
            let _ = write!(quoted, r#""$(printf '\{byte:o}')""#);
        }
    }
    if quoted.is_empty() { "''".to_owned() } else { quoted }
}

pub(super) fn join(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// A path whose leading `~` is the device's home folder.
pub(super) fn quote_path(path: &str) -> String {
    match path.strip_prefix("~/") {
        Some(rest) => format!("~/{}", quote(rest)),
        None if path == "~" => path.to_owned(),
        None => quote(path),
    }
}

pub(super) fn assignments<'a>(variables: impl IntoIterator<Item = (&'a str, &'a OsStr)>) -> String {
    let assignment = |(name, value)| format!("{name}={}", quote(value));
    variables.into_iter().map(assignment).collect::<Vec<_>>().join(" ")
}

/// Without comments and indentation, for adb limits a command's length.
fn compact(script: &str) -> String {
    let lines = script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.collect::<Vec<_>>().join("\n")
}

/// `call` after the functions of `stop.sh`.
pub(super) fn with_stop_functions(call: &str) -> String {
    format!("{}\n{call}", compact(STOP))
}

/// A line for any login shell that runs `call` with the functions of `device.sh` and `stop.sh`.
pub(super) fn on_device(call: &str) -> String {
    format!("exec sh -c {}", quote(with_stop_functions(&format!("{}\n{call}", compact(DEVICE)))))
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::ffi::OsStrExt;
    use std::process::Command;

    use super::*;

    #[test]
    fn any_bytes_survive_two_shells() {
        let mut random = fastrand::Rng::with_seed(5);
        let alphabet = b"a '\"\\$`|&;<>(){}[]*?!#~=%\n\r\t\xc3\xa9\xff";
        let mut word = |length| (0..length).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
        let words: Vec<Vec<u8>> = (0..100).map(|index| word(index % 9)).collect();
        let call = format!(r"printf '%s\0' {}", join(words.iter().map(|word| OsStr::from_bytes(word))));
        let printed = Command::new("sh").args(["-c", &on_device(&call)]).output().unwrap().stdout;
        assert_eq!(printed, [words.join(&0), vec![0]].concat());
    }
}
