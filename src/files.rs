//! Reads small text files however they were saved, and writes files whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::{failure, interrupt, overwrite};

const MAX_TEXT_BYTES: u64 = 64 << 20;
const WRITE_BUFFER_BYTES: usize = 64 << 10;

/// Whether the path is `-`.
pub(crate) fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// Standard input can be read only once.
pub(crate) fn refuse_second_standard_input<P: AsRef<Path>>(inputs: &[P]) -> Result<()> {
    if inputs.iter().filter(|path| is_standard_stream(path.as_ref())).count() > 1 {
        return Err(failure::wrong_usage(
            "only one log can come from standard input: name files for the others",
        ));
    }
    Ok(())
}

/// Ignores case.
pub(crate) fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(wanted))
}

/// A TOML, case or header file: UTF-8 or UTF-16, with or without a byte-order mark.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| hexprof_collector::decode(file)?.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        bail!("{} is over 64 MiB, too large for this kind of file: check the path", path.display());
    }
    Ok(String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n"))
}

/// Refuses an output that is one of `inputs`, or that only `--force` may replace.
pub(crate) fn refuse_input_as_output(path: &Path, inputs: &[&Path]) -> Result<()> {
    let is_same = |input: &&Path| {
        let input = if is_standard_stream(input) {
            same_file::Handle::stdin()
        } else if input.is_file() {
            same_file::Handle::from_path(input)
        } else {
            return false;
        };
        input.is_ok_and(|input| same_file::Handle::from_path(path).is_ok_and(|output| output == input))
    };
    if path.is_file() && inputs.iter().any(is_same) {
        let message = format!("{} is also an input: choose another output path", path.display());
        return Err(failure::wrong_usage(message));
    }
    overwrite::refuse_protected_file(path)
}

/// A file that takes its name only in [`Self::finish`], so a failure never damages an earlier one.
/// `-` is standard output.
pub(crate) struct OutputFile {
    writer: BufWriter<Box<dyn Write + Send>>,
    /// `None` for a pipe or a device, which is written directly.
    unfinished: Option<Unfinished>,
    name: String,
}

struct Unfinished {
    temporary: tempfile::TempPath,
    destination: PathBuf,
}

impl OutputFile {
    pub(crate) fn create(path: &Path, inputs: &[&Path]) -> Result<Self> {
        refuse_input_as_output(path, inputs)?;
        Self::open(path).with_context(|| format!("cannot write {}", path.display()))
    }

    fn open(path: &Path) -> io::Result<Self> {
        let mut unfinished = None;
        let sink: Box<dyn Write + Send> = if is_standard_stream(path) {
            Box::new(io::stdout())
        } else if path.metadata().is_ok_and(|found| !found.is_file()) {
            // A device or a pipe cannot be replaced.
            Box::new(File::options().write(true).open(path)?)
        } else {
            let destination = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
            let folder = destination.parent().unwrap_or(Path::new(""));
            let create = |path: &Path| File::options().write(true).create_new(true).open(path);
            let temporary = tempfile::Builder::new().prefix(".hexprof-").make_in(folder, create)?;
            interrupt::remove_on_interrupt(temporary.path());
            let (file, temporary) = temporary.into_parts();
            unfinished = Some(Unfinished { temporary, destination });
            Box::new(file)
        };
        let writer = BufWriter::with_capacity(WRITE_BUFFER_BYTES, sink);
        Ok(Self { writer, unfinished, name: path.display().to_string() })
    }

    /// Gives the file its name. Without this call, what was written is removed.
    pub(crate) fn finish(self) -> Result<()> {
        let Self { mut writer, unfinished, name } = self;
        let written = writer.flush().and_then(|()| {
            drop(writer);
            let Some(Unfinished { temporary, destination }) = unfinished else { return Ok(()) };
            temporary.persist(destination).map_err(|failed| failed.error)
        });
        written.with_context(|| format!("cannot write {name}"))
    }

    fn named(&self, error: &io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot write {}: {error}", self.name))
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes).map_err(|error| self.named(&error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush().map_err(|error| self.named(&error))
    }
}

/// Writes `contents` through an [`OutputFile`], which may not replace any of `inputs`.
pub(crate) fn write_whole(path: &Path, inputs: &[&Path], contents: impl AsRef<[u8]>) -> Result<()> {
    let mut file = OutputFile::create(path, inputs)?;
    file.write_all(contents.as_ref())?;
    file.finish()
}
