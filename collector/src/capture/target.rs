//! Where a program runs, spelled as llama.cpp's `run.py` spells it.

use std::fmt;
use std::str::FromStr;

use hexprof_model::setting;

use super::CaptureError;

/// The machine that runs a job, and how it is reached.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// This machine, with its own NPU.
    #[default]
    Local,
    /// A phone that is reached through `adb`.
    Android {
        /// `None` for the only device that is connected.
        serial: Option<String>,
    },
    /// A Linux board that is reached through `adb root`.
    UbuntuAdb {
        /// `None` for the only device that is connected.
        serial: Option<String>,
    },
    /// A Linux machine that is reached through `ssh`.
    Ssh {
        /// `HOST` or `USER@HOST`.
        host: String,
    },
    /// This machine, with [`super::Job::emulator`] in place of an NPU.
    Emulator,
}

/// Without these a dead link would hang the capture for many minutes.
const SSH_OPTIONS: [&str; 5] = ["-T", "-o", "ConnectTimeout=10", "-o", "ServerAliveInterval=5"];

impl Target {
    pub(super) fn default_folder(&self) -> &'static str {
        match self {
            Self::Local | Self::Emulator => ".",
            Self::Android { .. } => "/data/local/tmp/llama.cpp",
            Self::UbuntuAdb { .. } => "/home/llama.cpp",
            Self::Ssh { .. } => "~/llama.cpp",
        }
    }

    pub(super) fn serial(&self) -> Option<&str> {
        match self {
            Self::Android { serial } | Self::UbuntuAdb { serial } => serial.as_deref(),
            Self::Local | Self::Emulator | Self::Ssh { .. } => None,
        }
    }

    pub(super) fn adb<'a>(&'a self, arguments: &[&'a str]) -> Vec<&'a str> {
        let serial = self.serial().into_iter().flat_map(|serial| ["-s", serial]);
        ["adb"].into_iter().chain(serial).chain(arguments.iter().copied()).collect()
    }

    /// The command that hands `line` to the device's shell.
    pub(super) fn shell<'a>(&'a self, line: &'a str) -> Vec<&'a str> {
        match self {
            Self::Ssh { host } => ["ssh"].into_iter().chain(SSH_OPTIONS).chain([host, line]).collect(),
            _ => self.adb(&["shell", line]),
        }
    }
}

impl FromStr for Target {
    type Err = CaptureError;

    fn from_str(text: &str) -> Result<Self, CaptureError> {
        let (kind, rest) = text.split_once(':').unzip();
        // A name that starts with a dash would be taken for an option of ssh or adb.
        if rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('-')) {
            return Err(CaptureError::UnknownTarget);
        }
        match (kind.unwrap_or(text), rest.map(str::to_owned)) {
            ("local", None) => Ok(Self::Local),
            (setting::EMULATOR, None) => Ok(Self::Emulator),
            ("windows" | "wos", None) if cfg!(windows) => Ok(Self::Local),
            ("windows" | "wos", _) => Err(CaptureError::RemoteWindows),
            ("adb" | "android", serial) => Ok(Self::Android { serial }),
            ("ubuntu", Some(rest)) if rest.split(':').next() == Some("adb") => {
                Ok(Self::UbuntuAdb { serial: rest.parse::<Self>()?.serial().map(str::to_owned) })
            }
            ("linux" | "lnx" | "ubuntu", Some(host)) => Ok(Self::Ssh { host }),
            _ => Err(CaptureError::UnknownTarget),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local => f.write_str("local"),
            Self::Emulator => f.write_str(setting::EMULATOR),
            Self::Android { .. } => f.write_str("adb"),
            Self::UbuntuAdb { .. } => f.write_str("ubuntu:adb"),
            Self::Ssh { host } => write!(f, "linux:{host}"),
        }?;
        self.serial().map_or(Ok(()), |serial| write!(f, ":{serial}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aliases_name_the_same_targets() {
        let spellings = [
            ("android", "adb"),
            ("adb:192.0.2.1:5555", "adb:192.0.2.1:5555"),
            ("lnx:me@board", "linux:me@board"),
            ("ubuntu:adbox", "linux:adbox"),
            ("ubuntu:adb:R5", "ubuntu:adb:R5"),
        ];
        for (given, canonical) in spellings {
            assert_eq!(given.parse::<Target>().unwrap().to_string(), canonical);
        }
    }

    #[test]
    fn a_missing_host_or_one_that_looks_like_an_option_is_refused() {
        for text in ["", "linux", "linux:", "linux:-oX=y", "adb:", "ubuntu:adb:-d", "phone", "wos:pc"] {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }
}
