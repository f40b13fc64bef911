//! The text of source lines, from the files that the debug information names.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hexprof_model::Warning;
use hexprof_model::code::{SourceFrame, file_name};

/// A larger file is no source file.
const MAX_BYTES: u64 = 16 << 20;
/// Files that are unpacked or checked out together differ by about this much.
const SAME_AGE: Duration = Duration::from_secs(10);
const TAB: &str = "    ";

/// A source file that was found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SourceFile {
    /// Its lines, with spaces for tabs. They are the user's text, so escape them before showing them.
    pub lines: Vec<String>,
    /// It was saved after the library or the capture was made, so its lines may have moved.
    pub is_newer: bool,
}

/// Finds source files, and reads each once.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    stated: Vec<PathBuf>,
    /// Where relative paths may start.
    starts: Vec<PathBuf>,
    made: Option<SystemTime>,
    files: BTreeMap<Arc<str>, Option<SourceFile>>,
}

impl Sources {
    /// A finder for the sources of `subject`, which is a library or a capture. `folders` are searched first.
    pub fn new(folders: &[PathBuf], subject: &Path) -> Self {
        let made =
            subject.metadata().ok().filter(fs::Metadata::is_file).and_then(|file| file.modified().ok());
        let mut sources = Self { stated: folders.to_vec(), made, ..Self::default() };
        sources.look_beside(subject);
        sources
    }

    /// Takes relative paths from this file's folder too.
    pub fn look_beside(&mut self, file: &Path) {
        if let Some(folder) = file.parent().filter(|folder| !self.starts.iter().any(|start| start == folder))
        {
            self.starts.insert(0, folder.to_owned());
        }
    }

    /// The frame's file, if it can be found.
    pub fn file(&mut self, frame: &SourceFrame) -> Option<&SourceFile> {
        let path = frame.file.as_ref()?;
        if !self.files.contains_key(path) {
            let file = self.find(path).and_then(|found| self.read(&found));
            self.files.insert(Arc::clone(path), file);
        }
        self.files[path].as_ref()
    }

    /// The frame's line without its indent.
    pub fn line(&mut self, frame: &SourceFrame) -> Option<String> {
        let index = frame.line?.checked_sub(1)?;
        Some(self.file(frame)?.lines.get(index as usize)?.trim().to_owned())
    }

    /// Names the files that were read and may no longer be what was compiled.
    pub fn warning(&self) -> Option<Warning> {
        let newer = self.files.iter().filter(|(_, file)| file.as_ref().is_some_and(|file| file.is_newer));
        let names: Vec<_> = newer.map(|(path, _)| file_name(path)).collect();
        let message = format!(
            "{} changed later, so the text shown may not be the text that was compiled. Line numbers are those \
             of the build.",
            names.join(", ")
        );
        (!names.is_empty()).then(|| Warning::new("source-changed", message))
    }

    /// Looks in each stated folder for ever shorter ends of the path, and then at the path itself.
    fn find(&self, path: &str) -> Option<PathBuf> {
        let path = PathBuf::from(path.replace('\\', "/"));
        let parts: Vec<_> = path.components().filter(|part| matches!(part, Component::Normal(_))).collect();
        let ends = (0..parts.len()).map(|first| parts[first..].iter().collect::<PathBuf>());
        let moved = ends.flat_map(|end| self.stated.iter().map(move |folder| folder.join(&end)));
        let in_place = self.starts.iter().map(|folder| folder.join(&path));
        moved.chain(in_place).chain([path.clone()]).find(|path| is_source(path))
    }

    fn read(&self, path: &Path) -> Option<SourceFile> {
        let bytes = fs::read(path).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let saved = path.metadata().and_then(|file| file.modified()).ok();
        let later_by = saved.zip(self.made).and_then(|(saved, made)| saved.duration_since(made).ok());
        Some(SourceFile {
            lines: text.trim_start_matches('\u{feff}').lines().map(|line| line.replace('\t', TAB)).collect(),
            is_newer: later_by.is_some_and(|time| time > SAME_AGE),
        })
    }
}

/// A capture may come from someone else, and must not make us show any file that it likes.
fn is_source(path: &Path) -> bool {
    const EXTENSIONS: [&str; 10] = ["c", "h", "cc", "cpp", "cxx", "hh", "hpp", "inc", "inl", "s"];
    path.extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)))
        && path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_BYTES)
}
