use std::fs::File;
use std::io::{self, Read, Seek};
use std::time::Duration;

/// A file that is still being written: at its end, reading waits for more.
pub struct Follow(File);

impl Follow {
    const POLL: Duration = Duration::from_millis(40);

    pub fn new(file: File) -> Self {
        Self(file)
    }
}

impl Read for Follow {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.0.read(buffer)?;
            let file = if count > 0 || buffer.is_empty() { return Ok(count) } else { self.0.metadata()? };
            if !file.is_file() {
                return Ok(0);
            }
            // A new run has overwritten the file.
            if file.len() < self.0.stream_position()? {
                self.0.rewind()?;
            }
            std::thread::sleep(Self::POLL);
        }
    }
}
