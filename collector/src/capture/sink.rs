//! The capture's file. It grows by blocks of whole lines, each compressed on its own, so that it can be
//! read at any moment and cut back to make room for the note that says how it ended.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::CaptureError;

/// How much of its end a capture gives up on a full disk, to make room for saying so.
const SPARED_BYTES: u64 = 1 << 14;
const ZSTD_LEVEL: i32 = 3;
const GZIP_LEVEL: u32 = 3;
const PLAIN_BLOCK_BYTES: usize = 16 << 10;
const COMPRESSED_BLOCK_BYTES: usize = 512 << 10;

/// Where a capture goes. A name that ends in `.zst` or `.gz` compresses it.
#[derive(Clone, Debug)]
pub struct Destination {
    path: PathBuf,
    overwrite: bool,
}

impl Destination {
    /// Refuses an existing file unless `overwrite` is set.
    pub fn new(path: PathBuf, overwrite: bool) -> Result<Self, CaptureError> {
        if !overwrite && path.is_file() {
            return Err(CaptureError::Exists(path));
        }
        Ok(Self { path, overwrite })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Packing {
    Plain,
    Gzip,
    Zstd,
}

impl Packing {
    fn pack(self, text: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Self::Plain => Ok(text.to_vec()),
            Self::Zstd => zstd::bulk::compress(text, ZSTD_LEVEL),
            Self::Gzip => {
                let mut encoder =
                    flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(GZIP_LEVEL));
                encoder.write_all(text)?;
                encoder.finish()
            }
        }
    }

    /// The size at which a block is written. Small blocks compress badly.
    fn block_bytes(self) -> usize {
        match self {
            Self::Plain => PLAIN_BLOCK_BYTES,
            Self::Gzip | Self::Zstd => COMPRESSED_BLOCK_BYTES,
        }
    }

    /// The age at which a block is written although it is not full.
    fn block_age(self) -> Duration {
        match self {
            Self::Plain => Duration::ZERO,
            Self::Gzip | Self::Zstd => Duration::from_secs(1),
        }
    }
}

pub(super) struct CaptureFile {
    file: File,
    path: PathBuf,
    packing: Packing,
    /// The file is ours and still empty.
    is_placeholder: bool,
    block: Vec<u8>,
    last_write: Instant,
    /// Where the last blocks end, back to the first that [`Self::end_with`] would not give up.
    block_ends: VecDeque<u64>,
}

impl CaptureFile {
    /// Claims the name. An earlier capture stays as it is until [`Self::begin`].
    pub(super) fn open(Destination { path, overwrite }: &Destination) -> Result<Self, CaptureError> {
        let unwritable = |error| CaptureError::Unwritable(path.clone(), error);
        let created = File::create_new(path);
        let is_placeholder = created.is_ok();
        let file = match created {
            Ok(file) => file,
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(unwritable(error)),
            Err(_) if path.is_file() && !overwrite => return Err(CaptureError::Exists(path.clone())),
            Err(_) => File::options().write(true).open(path).map_err(unwritable)?,
        };
        let packing = match path.extension().map(std::ffi::OsStr::to_ascii_lowercase) {
            Some(ending) if ending == "gz" => Packing::Gzip,
            Some(ending) if ending == "zst" => Packing::Zstd,
            _ => Packing::Plain,
        };
        Ok(Self {
            file,
            path: path.clone(),
            packing,
            is_placeholder,
            block: Vec::new(),
            last_write: Instant::now(),
            block_ends: VecDeque::new(),
        })
    }

    pub(super) fn begin(&mut self, header: &[u8]) -> io::Result<()> {
        self.is_placeholder = false;
        if self.file.metadata()?.is_file() {
            self.file.set_len(0)?;
        }
        self.write_block(header)
    }

    /// Takes whole lines.
    pub(super) fn write(&mut self, lines: &[u8]) -> io::Result<()> {
        let size = self.packing.block_bytes();
        for line in lines.split_inclusive(|&byte| byte == b'\n') {
            self.block.extend_from_slice(line);
            if self.block.len() >= size {
                self.flush()?;
            }
        }
        if self.last_write.elapsed() >= self.packing.block_age() { self.flush() } else { Ok(()) }
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        let block = std::mem::take(&mut self.block);
        if block.is_empty() { Ok(()) } else { self.write_block(&block) }
    }

    fn write_block(&mut self, text: &[u8]) -> io::Result<()> {
        let packed = self.packing.pack(text)?;
        self.file.write_all(&packed)?;
        let end = self.block_ends.back().unwrap_or(&0) + packed.len() as u64;
        self.block_ends.push_back(end);
        while self.block_ends.get(1).is_some_and(|second| second + SPARED_BYTES < end) {
            self.block_ends.pop_front();
        }
        self.last_write = Instant::now();
        Ok(())
    }

    /// After a failed write, removes the last blocks until `footer` fits. It removes only a few, because another
    /// writer may be taking all the room that is freed.
    pub(super) fn end_with(&mut self, footer: &[u8]) -> io::Result<()> {
        let packed = self.packing.pack(footer)?;
        let mut whole = self.block_ends.back().copied().unwrap_or(0);
        let floor = whole.saturating_sub(SPARED_BYTES);
        for &end in self.block_ends.iter().rev() {
            whole = end;
            self.file.set_len(end)?;
            self.file.seek(SeekFrom::Start(end))?;
            if self.file.write_all(&packed).is_ok() {
                return Ok(());
            }
            if end < floor {
                break;
            }
        }
        self.file.set_len(whole)
    }
}

impl Drop for CaptureFile {
    fn drop(&mut self) {
        if self.is_placeholder {
            let _ = fs::remove_file(&self.path);
        }
    }
}
