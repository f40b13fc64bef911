//! Puts a library into memory, and binds its imports to trap addresses.

use std::sync::Arc;

use super::{Driver, Machine};
use crate::memory::{PAGE_BYTES, Page, WORD_BYTES};
use crate::processor::TRAPS;
use crate::{Library, LibraryError, Stop, imports};

/// Where a shared object goes.
const BASE: u32 = 0x0010_0000;
pub(super) const THREAD_EXIT: u32 = TRAPS.start;
pub(super) const RESUME: u32 = TRAPS.start + WORD_BYTES;

/// Why a library cannot run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// Its file is at fault.
    #[error(transparent)]
    Library(#[from] LibraryError),
    /// It is for a later chip.
    #[error("it was built for v{built}, and the chip is v{chip}: choose a chip of v{built} or later")]
    TooNew {
        /// The library's architecture.
        built: u32,
        /// The chip's.
        chip: u32,
    },
    /// Its addresses cannot be mapped, or the machine has a library already.
    #[error("it does not fit between 0x10000 and 0x10000000: link it as a shared object (-shared -fPIC)")]
    NoRoom,
    /// It has more imports than there are traps.
    #[error("it has over 8,000 imports, which is the limit")]
    TooManyImports,
    /// One of its constructors stopped.
    #[error("its start-up code failed: {0}")]
    Start(#[from] Stop),
}

#[derive(Clone, Copy)]
pub(super) enum Binding {
    System(imports::ImportFunction),
    Driver,
    Missing,
    /// The return address of a thread's first function.
    ThreadExit,
    /// The return address of a function that an import calls.
    Resume,
}

#[derive(Clone)]
pub(super) struct BoundImport {
    pub name: Arc<str>,
    pub binding: Binding,
}

impl Machine {
    /// Loads the machine's one library, and runs its constructors.
    pub fn load(&mut self, library: Arc<Library>, driver: &mut dyn Driver) -> Result<(), LoadError> {
        if library.architecture() > self.chip.arch {
            return Err(LoadError::TooNew { built: library.architecture(), chip: self.chip.arch });
        }
        let base = if library.is_fixed() { 0 } else { BASE };
        let segments = library.image(base, |import| self.bind(import, driver))?;
        if self.imports.len() > TRAPS.len() / WORD_BYTES as usize {
            return Err(LoadError::TooManyImports);
        }
        let span = base + library.span().start..base + library.span().end;
        if self.library.is_some() || span.start < TRAPS.end || !self.core.memory.reserve_code(span) {
            return Err(LoadError::NoRoom);
        }
        for segment in segments {
            let write = if segment.writable { Page::WRITE } else { 0 };
            let execute = if segment.executable { Page::EXECUTE } else { 0 };
            self.core.memory.place(segment.address, &segment.bytes, write | execute);
        }
        self.base = base;
        let initialisers = library.initialisers();
        self.library = Some(library);
        for offset in initialisers {
            self.call(base + offset, &[], driver)?;
        }
        Ok(())
    }

    /// Loads bare code in place of a library, and gives its address.
    pub fn load_words(&mut self, words: &[u32]) -> Result<u32, LoadError> {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let length =
            u32::try_from(bytes.len()).ok().and_then(|length| length.checked_next_multiple_of(PAGE_BYTES));
        let end = length.and_then(|length| BASE.checked_add(length)).ok_or(LoadError::NoRoom)?;
        if !self.core.memory.reserve_code(BASE..end) {
            return Err(LoadError::NoRoom);
        }
        self.core.memory.place(BASE, &bytes, Page::EXECUTE);
        Ok(BASE)
    }

    /// The address of a function or variable of the library.
    pub fn symbol(&self, name: &str) -> Option<u32> {
        Some(self.base.wrapping_add(self.library.as_ref()?.symbol(name)?))
    }

    /// What was added to the library's offsets to load it.
    pub fn base(&self) -> u32 {
        self.base
    }

    /// The imports' names. The first stands at [`Self::FIRST_IMPORT`], and each other 4 bytes further.
    pub fn import_names(&self) -> impl Iterator<Item = &str> {
        self.imports.iter().map(|import| &*import.name)
    }

    /// The address of the first import.
    pub const FIRST_IMPORT: u32 = TRAPS.start;

    pub(super) fn import_at(&self, address: u32) -> Option<&BoundImport> {
        self.imports.get((address.checked_sub(TRAPS.start)? / WORD_BYTES) as usize)
    }

    fn bind(&mut self, import: &crate::library::Import<'_>, driver: &dyn Driver) -> u32 {
        let name = import.name;
        let binding = if driver.provides(name) {
            Binding::Driver
        } else if let Some(function) = imports::find(name) {
            Binding::System(function)
        } else if let Some(address) = imports::data(name, &mut self.system, &mut self.core.memory) {
            return address;
        } else if import.weak {
            return 0;
        } else {
            Binding::Missing
        };
        self.imports.push(BoundImport { name: name.into(), binding });
        TRAPS.start + WORD_BYTES * (self.imports.len() as u32 - 1)
    }
}
