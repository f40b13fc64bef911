//! Puts a small text file where a job's program will find it.

use std::process::{Command, Stdio};

use super::{CaptureError, Job, Target, shell};

impl Job {
    /// Whether the program runs on another machine, and so cannot read this one's files.
    pub fn is_remote(&self) -> bool {
        matches!(self.target, Target::Android { .. } | Target::UbuntuAdb { .. } | Target::Ssh { .. })
    }

    /// Writes a file in the folder from which a remote job's program runs. The text travels on a command line,
    /// which every link carries whole, so it must be short.
    pub fn upload(&self, name: &str, text: &str) -> Result<(), CaptureError> {
        let folder = self.folder.as_deref().unwrap_or(self.target.default_folder());
        let line = format!(
            "cd {} && printf %s {} >{}",
            shell::quote_path(folder),
            shell::quote(text),
            shell::quote(name)
        );
        let words = self.target.shell(&line);
        let output = Command::new(words[0]).args(&words[1..]).stdin(Stdio::null()).output();
        let output = output.map_err(|_| CaptureError::NoClient(words[0].to_owned()))?;
        if output.status.success() {
            return Ok(());
        }
        let said = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        Err(CaptureError::Unreachable { target: self.target.to_string(), said })
    }
}
