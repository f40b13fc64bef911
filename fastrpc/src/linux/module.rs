//! From the URI that a program opens to a library and its skel.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use hexprof_emulator::Library;
use hexprof_model::{Note, setting};

use super::run::SharedRun;

/// What `file:///libname.so?entry&_dom=cdsp&_session=1` says.
#[derive(Debug, PartialEq)]
pub(crate) struct Uri<'a> {
    pub file: &'a str,
    pub entry: &'a str,
    pub session: u32,
}

impl<'a> Uri<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        let (file, query) = text.strip_prefix("file://")?.split_once('?')?;
        let mut words = query.split('&');
        let entry = words.next()?;
        let session = words.find_map(|word| word.strip_prefix("_session=")).unwrap_or("0");
        Some(Self { file: file.trim_start_matches('/'), entry, session: session.parse().ok()? })
    }
}

/// The run's libraries, each read once for all sessions.
pub(crate) struct Libraries {
    folders: Vec<PathBuf>,
    opened: Mutex<HashMap<PathBuf, Arc<Library>>>,
}

impl Libraries {
    /// FastRPC separates the folders of `search` with semicolons, and looks in the current one last.
    pub(crate) fn new(search: Option<OsString>) -> Self {
        let search = search.unwrap_or_default();
        let search = search.to_string_lossy();
        let stated = search.split(';').filter(|folder| !folder.is_empty());
        Self { folders: stated.chain(["."]).map(PathBuf::from).collect(), opened: Mutex::default() }
    }

    /// An error names the cause and the cure.
    pub(crate) fn open(&self, file: &str, run: &SharedRun) -> Result<Arc<Library>, String> {
        let path = self.folders.iter().map(|folder| folder.join(file)).find(|path| path.is_file());
        let path = path.ok_or_else(|| self.not_found(file, run.npu.chip.arch))?;
        let path = path::absolute(&path).unwrap_or(path);
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(library) = opened.get(&path) {
            return Ok(Arc::clone(library));
        }
        let library = Arc::new(Library::open(&path).map_err(|error| format!("cannot load {file}: {error}"))?);
        run.note(Note::set(setting::LIBRARY, path.to_string_lossy()));
        run.note(Note::set(setting::LIBRARY_SHA256, library.sha256()));
        opened.insert(path, Arc::clone(&library));
        Ok(library)
    }

    fn not_found(&self, file: &str, arch: u32) -> String {
        let folder = &self.folders[0];
        let others = hexagon_libraries_in(folder);
        let cure = if others.is_empty() {
            "Name the package with --install-dir, or the library's folder with --env ADSP_LIBRARY_PATH=DIR"
                .into()
        } else {
            format!(
                "It has {}: choose one of those chips with --chip, or build for v{arch}",
                others.join(", ")
            )
        };
        format!("the program asks for {file}, which is not in the folder {}. {cure}", folder.display())
    }
}

fn hexagon_libraries_in(folder: &Path) -> Vec<String> {
    /// Larger files are the host's libraries, and not worth reading.
    const MAX_BYTES: u64 = 32 << 20;
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_small =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.len() < MAX_BYTES);
    let shared_objects = paths.filter(|path| path.extension().is_some_and(|ending| ending == "so"));
    let found = shared_objects.filter(is_small).filter(|path| Library::open(path).is_ok());
    let mut names: Vec<_> = found.filter_map(|path| Some(path.file_name()?.display().to_string())).collect();
    names.sort();
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uri_names_a_file_an_entry_and_a_session() {
        let uri = |session| Some(Uri { file: "liba.so", entry: "a_skel", session });
        assert_eq!(Uri::parse("file:///liba.so?a_skel&_modver=1.0&_dom=cdsp"), uri(0));
        assert_eq!(Uri::parse("file:///liba.so?a_skel&_dom=cdsp&_session=3"), uri(3));
        assert_eq!(Uri::parse("liba.so"), None);
    }
}
