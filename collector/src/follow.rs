//! Reads a log while it is written, as `tail -F` does.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use same_file::Handle;

const POLL: Duration = Duration::from_millis(40);
/// This many of the last bytes read must still be in their place, or the file was written anew.
const CHECKED_BYTES: usize = 256;

/// A file that is still being written: at its end, reading waits for more. If a new run overwrites the file,
/// reading goes on from the start of that run.
pub struct Follow {
    file: File,
    path: Option<PathBuf>,
    last_read: Vec<u8>,
}

impl Follow {
    /// Follows this very file, whatever happens to its name.
    pub fn new(file: File) -> Self {
        Self { file, path: None, last_read: Vec::new() }
    }

    /// Follows a name. If the file is rotated, the old one is read to its end, and then the new one.
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { path: Some(path.to_owned()), ..Self::new(File::open(path)?) })
    }

    /// Another file that has taken the name. While that one is empty, the writer may still use the old one.
    fn successor(&self) -> Option<File> {
        let path = self.path.as_ref()?;
        path.metadata().ok().filter(|found| found.is_file() && found.len() > 0)?;
        let named = File::open(path).ok()?;
        let handle = |file: &File| Handle::from_file(file.try_clone().ok()?).ok();
        (handle(&named)? != handle(&self.file)?).then_some(named)
    }

    /// The length alone does not tell: a new run can outgrow the old one between two looks.
    fn rewind_if_overwritten(&mut self) -> io::Result<()> {
        let position = self.file.stream_position()?;
        let mut found = vec![0; self.last_read.len()];
        self.file.seek(SeekFrom::Start(position.saturating_sub(found.len() as u64)))?;
        let is_long_enough = self.file.read_exact(&mut found).is_ok();
        if !is_long_enough || found != self.last_read {
            self.last_read.clear();
            self.file.rewind()?;
        }
        Ok(())
    }

    fn remember(&mut self, bytes: &[u8]) {
        self.last_read.extend_from_slice(&bytes[bytes.len().saturating_sub(CHECKED_BYTES)..]);
        self.last_read.drain(..self.last_read.len().saturating_sub(CHECKED_BYTES));
    }
}

impl Read for Follow {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() || !self.file.metadata()?.is_file() {
            return self.file.read(buffer);
        }
        loop {
            // Looked for before the read, so that the old file's last lines are not missed.
            let successor = self.successor();
            self.rewind_if_overwritten()?;
            let count = self.file.read(buffer)?;
            if count > 0 {
                self.remember(&buffer[..count]);
                return Ok(count);
            }
            match successor {
                Some(file) => {
                    self.file = file;
                    self.last_read.clear();
                }
                None => std::thread::sleep(POLL),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;

    use super::*;

    fn next(follow: &mut Follow) -> String {
        let mut buffer = [0; 100];
        let count = follow.read(&mut buffer).unwrap();
        String::from_utf8_lossy(&buffer[..count]).into_owned()
    }

    #[test]
    fn a_rotated_file_is_read_to_its_end_and_then_its_successor() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.log");
        let mut writer = File::create(&path).unwrap();
        let mut follow = Follow::open(&path).unwrap();
        writer.write_all(b"one\n").unwrap();
        assert_eq!(next(&mut follow), "one\n");
        fs::rename(&path, folder.path().join("run.log.1")).unwrap();
        writer.write_all(b"two\n").unwrap();
        fs::write(&path, "three\n").unwrap();
        assert_eq!([next(&mut follow), next(&mut follow)], ["two\n", "three\n"]);
    }

    #[test]
    fn an_overwritten_file_is_read_from_its_start_whether_it_shrank_or_grew() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut follow = Follow::open(file.path()).unwrap();
        for text in ["the first run\n", "short\n", "a much longer third run\n"] {
            fs::write(file.path(), text).unwrap();
            assert_eq!(next(&mut follow), text);
        }
    }
}
