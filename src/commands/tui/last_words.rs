//! What a program printed last. The screen hides its output, and that is where it says why it failed.

use std::io::{self, Read};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hexprof_model::text::printable;

use crate::output;

const BYTES_KEPT: usize = 16 << 10;
const LINES_TOLD: usize = 8;

#[derive(Clone, Default)]
pub(super) struct LastWords(Arc<Mutex<Vec<u8>>>);

struct Overheard<R>(R, LastWords);

impl LastWords {
    fn bytes(&self) -> MutexGuard<'_, Vec<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn overhear<R: Read + Send>(&self, capture: R) -> impl Read + Send + use<R> {
        Overheard(capture, self.clone())
    }

    pub(super) fn tell(&self) {
        let text = String::from_utf8_lossy(&self.bytes()).into_owned();
        let is_own =
            |line: &&str| !["# hexprof", " profile-", " trace-"].iter().any(|mark| line.contains(mark));
        // The first line is a capture's header, or else cut.
        let lines: Vec<_> =
            text.lines().skip(1).filter(is_own).filter(|line| !line.trim().is_empty()).collect();
        if !lines.is_empty() {
            output::tell("the program's last lines:");
        }
        for line in &lines[lines.len().saturating_sub(LINES_TOLD)..] {
            output::tell(&format!("  {}", printable(line)));
        }
    }
}

impl<R: Read> Read for Overheard<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        let mut kept = self.1.bytes();
        kept.extend(&buffer[count.saturating_sub(BYTES_KEPT)..count]);
        let surplus = kept.len().saturating_sub(BYTES_KEPT);
        kept.drain(..surplus);
        Ok(count)
    }
}
