//! A Hexagon ELF file: a shared object as FastRPC loads it, or a static executable.
//!
//! It is read by its program headers, as the DSP's own loader reads it, because shipped libraries may have no
//! section table. Sections only add names and source lines. An *offset* is an address as the linker laid it
//! out; the guest sees it at `base + offset`.

mod dynamic;
mod error;
mod header;
mod image;
mod lines;
mod symbols;
#[cfg(test)]
mod tests;
mod vector_length;

use std::fmt::{self, Write as _};
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use sha2::{Digest, Sha256};

use dynamic::Dynamic;
pub use error::LibraryError;
use header::{FileLayout, ThreadLocals};
pub use image::Import;
pub use lines::Frame;
use lines::Lines;
pub use symbols::Function;
use symbols::Symbols;

/// The largest file, and the most memory that its segments may span.
const MAX_BYTES: u32 = 256 << 20;

/// A parsed Hexagon library or executable.
pub struct Library {
    bytes: Arc<[u8]>,
    layout: FileLayout,
    dynamic: Dynamic,
    symbols: Symbols,
    sha256: OnceLock<String>,
    lines: OnceLock<Option<Lines>>,
}

impl Library {
    /// Reads a file.
    pub fn open(path: &Path) -> Result<Self, LibraryError> {
        let mut bytes = Vec::new();
        File::open(path)?.take(u64::from(MAX_BYTES) + 1).read_to_end(&mut bytes)?;
        Self::parse(bytes)
    }

    /// Reads a file's bytes.
    pub fn parse(bytes: impl Into<Arc<[u8]>>) -> Result<Self, LibraryError> {
        let bytes = bytes.into();
        let layout = FileLayout::parse(&bytes)?;
        let dynamic = Dynamic::parse(&bytes, &layout)?;
        let symbols = Symbols::collect(&bytes, &layout, &dynamic);
        Ok(Self { bytes, layout, dynamic, symbols, sha256: OnceLock::new(), lines: OnceLock::new() })
    }

    /// The architecture that it was compiled for: 75 for v75.
    pub fn architecture(&self) -> u32 {
        self.layout.architecture
    }

    /// The file's SHA-256, as `sha256sum` prints it.
    pub fn sha256(&self) -> &str {
        self.sha256.get_or_init(|| {
            let mut text = String::new();
            for byte in Sha256::digest(&self.bytes) {
                let _ = write!(text, "{byte:02x}");
            }
            text
        })
    }

    /// The offsets that its segments cover, gaps included.
    pub fn span(&self) -> Range<u32> {
        self.layout.span.clone()
    }

    /// Whether it is an executable that works only with a base of 0.
    pub fn is_fixed(&self) -> bool {
        self.layout.fixed
    }

    /// The offset at which an executable starts.
    pub fn entry(&self) -> Option<u32> {
        Some(self.layout.entry).filter(|&entry| entry != 0)
    }

    /// The offset of a function or variable that it defines.
    pub fn symbol(&self, name: &str) -> Option<u32> {
        self.symbols.by_name.get(name).copied()
    }

    /// Its named functions and its stubs, by rising offset.
    pub fn functions(&self) -> &[Function] {
        &self.symbols.functions
    }

    /// The function that holds an offset. A stripped library names only what it exports and imports.
    pub fn function_at(&self, offset: u32) -> Option<&Function> {
        Function::holding(self.functions(), offset)
    }

    /// The bytes of an executable segment from an offset to the segment's end.
    pub fn code_at(&self, offset: u32) -> Option<&[u8]> {
        let load = self.layout.load_at(offset).filter(|load| load.executable)?;
        load.bytes_from(&self.bytes, offset)
    }

    /// What the file holds from an offset to the end of its segment, before relocation.
    pub(crate) fn data_at(&self, offset: u32) -> Option<&[u8]> {
        self.layout.bytes_from(&self.bytes, offset)
    }

    /// Whether it names only the functions that it exports.
    pub fn is_stripped(&self) -> bool {
        self.symbols.stripped
    }

    pub(crate) fn thread_locals(&self) -> Option<ThreadLocals> {
        self.layout.thread_locals
    }

    /// The offsets that hold code, as far as the file tells.
    pub(crate) fn code_spans(&self) -> Vec<Range<u32>> {
        // The SDK puts tables, code and constants in one segment, with `_init` and `_fini` around the code.
        let spans = self.layout.loads.iter().filter(|load| load.executable).map(|load| {
            let in_file = load.memory.start..load.memory.start + load.file.len() as u32;
            let bound = |offset: Option<u32>| offset.filter(|offset| in_file.contains(offset));
            bound(self.dynamic.init).unwrap_or(in_file.start)..bound(self.dynamic.fini).unwrap_or(in_file.end)
        });
        spans.collect()
    }

    /// The offsets to which its variables point at the start.
    pub(crate) fn pointed_to(&self) -> impl Iterator<Item = u32> {
        let relative = self.dynamic.relocations.iter().filter(|entry| entry.kind == dynamic::kind::RELATIVE);
        relative.map(|entry| entry.addend)
    }

    /// Whether it has DWARF line tables that can be read.
    pub fn has_lines(&self) -> bool {
        self.lines().is_some()
    }

    /// Where an offset is in the source: the innermost inlined function first, and the function that was
    /// really called last. Without DWARF that is one frame with no line, and without a symbol, none.
    pub fn frames_at(&self, offset: u32) -> Vec<Frame> {
        let symbol = self.function_at(offset).map(|function| function.name.as_str());
        let frames = self.lines().map(|lines| lines.frames_at(offset, symbol)).unwrap_or_default();
        match symbol {
            Some(name) if frames.is_empty() => vec![Frame { function: name.into(), file: None, line: None }],
            _ => frames,
        }
    }

    fn lines(&self) -> Option<&Lines> {
        self.lines.get_or_init(|| Lines::load(&self.bytes)).as_ref()
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Library")
            .field("architecture", &self.architecture())
            .field("span", &self.span())
            .finish_non_exhaustive()
    }
}

/// The little-endian words of `bytes`.
fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))
}
