//! Source lines and inlined frames, from DWARF.

use std::sync::{Arc, Mutex, PoisonError};

use addr2line::Context;
use gimli::{Dwarf, EndianArcSlice, LittleEndian, SectionId};
use object::LittleEndian as Le;
use object::elf::SHF_COMPRESSED;
use object::read::elf::SectionHeader;

use super::header;

type Reader = EndianArcSlice<LittleEndian>;

/// A function, and the line that it has reached.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Frame {
    /// Foreign text, like `file`: it may hold control characters.
    pub function: String,
    /// The path as the compiler saw it.
    pub file: Option<String>,
    /// From 1. `None` without DWARF, and for code that the compiler ties to no line.
    pub line: Option<u32>,
}

/// The context parses each unit when it is first asked about, and so needs a lock.
pub(super) struct Lines(Mutex<Context<Reader>>);

impl Lines {
    /// `None` where the debug sections are missing, compressed or damaged.
    pub(super) fn load(file: &Arc<[u8]>) -> Option<Self> {
        let sections = header::sections(file);
        sections.section_by_name(Le, SectionId::DebugLine.name().as_bytes())?;
        let whole = Reader::new(Arc::clone(file), LittleEndian);
        let dwarf = Dwarf::load(|id| {
            let Some((_, section)) = sections.section_by_name(Le, id.name().as_bytes()) else {
                return Ok(whole.range(0..0));
            };
            let bytes = section.data(Le, &**file).map_err(drop)?;
            let start = if bytes.is_empty() { 0 } else { section.sh_offset(Le) as usize };
            let plain = section.sh_flags(Le) & SHF_COMPRESSED == 0;
            plain.then(|| whole.range(start..start + bytes.len())).ok_or(())
        });
        Some(Self(Mutex::new(Context::from_dwarf(dwarf.ok()?).ok()?)))
    }

    /// The innermost first. `symbol` names the outermost, so that it agrees with the symbol table.
    pub(super) fn frames_at(&self, offset: u32, symbol: Option<&str>) -> Vec<Frame> {
        let context = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut frames = Vec::new();
        let Ok(mut found) = context.find_frames(offset.into()).skip_all_loads() else { return frames };
        while let Ok(Some(frame)) = found.next() {
            let name = frame.function.as_ref().and_then(|name| name.raw_name().ok());
            let place = frame.location.as_ref();
            frames.push(Frame {
                function: name.map_or_else(|| format!("{offset:#x}"), String::from),
                file: place.and_then(|place| place.file).map(without_dots),
                line: place.and_then(|place| place.line).filter(|&line| line > 0),
            });
        }
        if let Some((outermost, symbol)) = frames.last_mut().zip(symbol) {
            symbol.clone_into(&mut outermost.function);
        }
        frames
    }
}

/// `./src/./a.c` is `src/a.c`. One file must have one spelling, or its lines would be counted apart.
fn without_dots(path: &str) -> String {
    path.split('/').filter(|part| *part != ".").collect::<Vec<_>>().join("/")
}
