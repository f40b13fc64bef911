//! Replaces several files together, so that a folder is all old or all new after a failure.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::TempPath;

use crate::interrupt::{self, Deferral};

/// A file's new contents. `None` removes it.
pub(super) struct Replacement<'a> {
    pub(super) name: &'a str,
    pub(super) bytes: Option<&'a [u8]>,
}

/// A new file that is written but does not have its name yet.
struct Staged {
    path: PathBuf,
    new: Option<TempPath>,
    /// Where the old file waits until all new ones are in place.
    old: Option<TempPath>,
    is_placed: bool,
}

fn temporary(folder: &Path) -> io::Result<tempfile::NamedTempFile> {
    let create = |path: &Path| File::options().write(true).create_new(true).open(path);
    let file = tempfile::Builder::new().prefix(".hexprof-").make_in(folder, create)?;
    interrupt::remove_on_interrupt(file.path());
    Ok(file)
}

impl Staged {
    fn new(folder: &Path, replacement: &Replacement) -> Result<Self> {
        let path = folder.join(replacement.name);
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            bail!("{} is not a file: move it away, or choose another folder", path.display());
        }
        let write = |bytes| -> io::Result<TempPath> {
            let mut file = temporary(folder)?;
            file.write_all(bytes)?;
            Ok(file.into_temp_path())
        };
        let new = replacement.bytes.map(write).transpose();
        let new = new.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { path, new, old: None, is_placed: false })
    }

    fn place(&mut self, folder: &Path) -> io::Result<()> {
        if self.path.symlink_metadata().is_ok() {
            let old = temporary(folder)?.into_temp_path();
            fs::rename(&self.path, &old)?;
            self.old = Some(old);
        }
        if let Some(new) = &self.new {
            fs::rename(new, &self.path)?;
            self.is_placed = true;
        }
        Ok(())
    }

    /// An old file that cannot get its name back keeps its temporary one, and is not lost.
    fn undo(self) {
        match self.old.map(|old| old.persist(&self.path)) {
            Some(Err(failed)) => drop(failed.path.keep()),
            None if self.is_placed => drop(fs::remove_file(&self.path)),
            _ => {}
        }
    }
}

/// Writes every new file before it touches an old one.
pub(super) fn replace_all(folder: &Path, replacements: &[Replacement]) -> Result<()> {
    let mut staged = replacements.iter().map(|one| Staged::new(folder, one)).collect::<Result<Vec<_>>>()?;
    let _ctrl_c_waits = Deferral::new();
    let place = |file: &mut Staged| {
        file.place(folder).with_context(|| format!("cannot write {}", file.path.display()))
    };
    let placed = staged.iter_mut().try_for_each(place);
    if placed.is_err() {
        staged.into_iter().for_each(Staged::undo);
    } else {
        drop(staged);
    }
    placed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_while_renaming_puts_the_old_files_back() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("kept"), "old").unwrap();
        let files = ["kept", "new", "no-folder/last"].map(|name| Replacement { name, bytes: Some(b"new") });
        assert!(replace_all(folder.path(), &files).is_err());
        assert_eq!(fs::read_to_string(folder.path().join("kept")).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
