//! A trace in the format that its file's name asks for.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use hexprof_exporters::trace::{TraceFormat, TraceWriter};
use hexprof_model::chip::Chip;

use crate::files::{OutputFile, has_extension};

/// A low level, because traces are large and the higher ones are slow.
const GZIP_LEVEL: u32 = 3;

/// Where a trace's bytes go.
pub(crate) enum TraceBytes {
    Plain(OutputFile),
    Gzip(Box<BufWriter<GzEncoder<OutputFile>>>),
}

impl Write for TraceBytes {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(file) => file.write(bytes),
            Self::Gzip(file) => file.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Plain(file) => file.flush(),
            Self::Gzip(file) => file.flush(),
        }
    }
}

/// A trace being written. `.json` asks for Chrome's format, and `.gz` compresses it.
pub(crate) struct TraceFile {
    path: PathBuf,
    writer: TraceWriter<TraceBytes>,
}

impl TraceFile {
    pub(crate) fn create(path: &Path, inputs: &[&Path]) -> Result<Self> {
        let is_gzip = has_extension(path, "gz");
        let is_json = has_extension(&if is_gzip { path.with_extension("") } else { path.to_owned() }, "json");
        let file = OutputFile::create(path, inputs)?;
        let bytes = if is_gzip {
            TraceBytes::Gzip(Box::new(BufWriter::new(GzEncoder::new(file, Compression::new(GZIP_LEVEL)))))
        } else {
            TraceBytes::Plain(file)
        };
        let perfetto = if is_gzip { TraceFormat::PlainPerfetto } else { TraceFormat::Perfetto };
        let writer = TraceWriter::new(bytes, if is_json { TraceFormat::ChromeJson } else { perfetto });
        Ok(Self { path: path.to_owned(), writer })
    }

    pub(crate) fn on_chip(self, chip: Option<Chip>) -> Self {
        Self { writer: self.writer.on_chip(chip), ..self }
    }

    pub(crate) fn writer(&mut self) -> &mut TraceWriter<TraceBytes> {
        &mut self.writer
    }

    pub(crate) fn finish(self) -> Result<PathBuf> {
        let file = match self.writer.finish()? {
            TraceBytes::Plain(file) => file,
            TraceBytes::Gzip(gzip) => gzip.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?,
        };
        file.finish().map(|()| self.path)
    }
}
