//! A scratch folder in which to run the binary.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

pub(crate) const V75_LOG: &str = "v75-exaone4-1.2b-q8_0-prof1.log";

pub(crate) struct Scratch(tempfile::TempDir);

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With a copy of `sample-traces`.
    pub(crate) fn with_samples() -> Self {
        let scratch = Self::new();
        std::fs::create_dir(scratch.path("sample-traces")).unwrap();
        for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/sample-traces")).unwrap() {
            let from = entry.unwrap().path();
            std::fs::copy(&from, scratch.path("sample-traces").join(from.file_name().unwrap())).unwrap();
        }
        scratch
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// `line` is split as a shell would split it.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hexprof"));
        command.current_dir(self.0.path()).env_remove("COLUMNS").args(shell_words::split(line).unwrap());
        command
    }

    pub(crate) fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// The standard output of a command that must succeed.
    pub(crate) fn text(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success(), "hexprof {line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub(crate) fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --format json"))).unwrap()
    }

    /// The standard error of a command that must exit with `status`.
    pub(crate) fn failure(&self, line: &str, status: i32) -> String {
        let output = self.run(line);
        let message = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!(output.status.code(), Some(status), "hexprof {line}: {message}");
        message
    }
}

/// One key of every object in a JSON list.
pub(crate) fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

/// A real device's file. A test that calls this has `#[ignore = "needs the corpus"]`.
pub(crate) fn corpus_path(name: &str) -> PathBuf {
    let folder = std::env::var_os("HEXPROF_CORPUS").expect("set HEXPROF_CORPUS to the corpus's folder");
    let path = std::path::absolute(Path::new(&folder).join(name)).unwrap();
    assert!(path.exists(), "HEXPROF_CORPUS has no {name}");
    path
}

/// Like [`corpus_path`], quoted for a command line.
pub(crate) fn corpus(name: &str) -> String {
    shell_words::quote(corpus_path(name).to_str().unwrap()).into_owned()
}
