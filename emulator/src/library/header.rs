//! The file header, the program headers and, where there is one, the section table.

use std::ops::Range;

use object::LittleEndian as Le;
use object::elf::{self, FileHeader32};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};

use super::{LibraryError, MAX_BYTES};

/// Where `e_machine` is, in a 32-bit and a 64-bit file alike.
const MACHINE_FIELD: Range<usize> = 18..20;

/// The sections of a file.
pub(super) type Sections<'a> = object::read::elf::SectionTable<'a, FileHeader32<Le>>;

/// A LOAD segment.
pub(super) struct Load {
    pub(super) memory: Range<u32>,
    /// Its first bytes in the file. The rest are zero.
    pub(super) file: Range<usize>,
    pub(super) writable: bool,
    pub(super) executable: bool,
}

impl Load {
    /// What the file holds of this segment from `offset` on.
    pub(super) fn bytes_from<'a>(&self, file: &'a [u8], offset: u32) -> Option<&'a [u8]> {
        file[self.file.clone()].get(offset.checked_sub(self.memory.start)? as usize..)
    }
}

/// The block of thread-local variables, of which each thread has a copy just below `ugp`.
#[derive(Clone, Copy)]
pub(crate) struct ThreadLocals {
    /// Where their first values are in the library.
    pub(crate) offset: u32,
    /// How many bytes have one. The rest are zero.
    pub(crate) initialised: u32,
    pub(crate) bytes: u32,
}

/// What the headers say, checked against the file's size.
pub(super) struct FileLayout {
    pub(super) architecture: u32,
    pub(super) fixed: bool,
    pub(super) entry: u32,
    /// By rising address, with no overlap.
    pub(super) loads: Vec<Load>,
    pub(super) span: Range<u32>,
    /// Where the dynamic table is in the file.
    pub(super) dynamic: Range<usize>,
    pub(super) thread_locals: Option<ThreadLocals>,
}

impl FileLayout {
    pub(super) fn parse(file: &[u8]) -> Result<Self, LibraryError> {
        let header = hexagon_header(file)?;
        let fixed = match header.e_type(Le) {
            elf::ET_DYN => false,
            elf::ET_EXEC => true,
            elf::ET_REL => return Err(LibraryError::Relocatable),
            _ => return Err(LibraryError::Damaged("its file type")),
        };
        let mut layout = Self {
            architecture: architecture(header.e_flags(Le))
                .ok_or(LibraryError::Damaged("its architecture"))?,
            fixed,
            entry: header.e_entry(Le),
            loads: Vec::new(),
            span: 0..0,
            dynamic: 0..0,
            thread_locals: None,
        };
        let segments = header.program_headers(Le, file);
        for segment in segments.map_err(|_| LibraryError::Damaged("its table of segments"))? {
            match segment.p_type(Le) {
                elf::PT_LOAD if segment.p_memsz(Le) > 0 => layout.loads.push(load(segment, file)?),
                elf::PT_DYNAMIC => layout.dynamic = file_range(segment, file)?,
                elf::PT_TLS if segment.p_memsz(Le) > 0 => {
                    layout.thread_locals = Some(thread_locals(segment)?);
                }
                _ => {}
            }
        }
        layout.loads.sort_by_key(|load| load.memory.start);
        let apart = layout.loads.array_windows().all(|[low, high]| low.memory.end <= high.memory.start);
        let (Some(first), Some(last), true) = (layout.loads.first(), layout.loads.last(), apart) else {
            return Err(LibraryError::Damaged("its table of segments"));
        };
        layout.span = first.memory.start..last.memory.end;
        if layout.span.len() > MAX_BYTES as usize {
            return Err(LibraryError::TooLarge);
        }
        Ok(layout)
    }

    /// The index of the segment that holds an offset.
    pub(super) fn index_at(&self, offset: u32) -> Option<usize> {
        let index = self.loads.partition_point(|load| load.memory.end <= offset);
        self.loads.get(index)?.memory.contains(&offset).then_some(index)
    }

    pub(super) fn load_at(&self, offset: u32) -> Option<&Load> {
        self.index_at(offset).map(|index| &self.loads[index])
    }

    /// What the file holds from an offset to the end of its segment.
    pub(super) fn bytes_from<'a>(&self, file: &'a [u8], offset: u32) -> Option<&'a [u8]> {
        self.load_at(offset)?.bytes_from(file, offset)
    }
}

/// The section table, which is empty where it is missing or damaged: a loader does not need it.
pub(super) fn sections(file: &[u8]) -> Sections<'_> {
    FileHeader32::<Le>::parse(file).and_then(|header| header.sections(Le, file)).unwrap_or_default()
}

/// The offsets that a named section covers.
pub(super) fn section_span(sections: &Sections<'_>, name: &str) -> Option<Range<u32>> {
    let (_, section) = sections.section_by_name(Le, name.as_bytes())?;
    let start = section.sh_addr(Le);
    Some(start..start.checked_add(section.sh_size(Le))?)
}

fn hexagon_header(file: &[u8]) -> Result<&FileHeader32<Le>, LibraryError> {
    if file.starts_with(&object::archive::MAGIC) {
        return Err(LibraryError::Archive);
    }
    if !file.starts_with(&elf::ELFMAG) {
        return Err(LibraryError::NotElf);
    }
    let Some(&[low, high]) = file.get(MACHINE_FIELD) else { return Err(LibraryError::Damaged("its header")) };
    match u16::from_le_bytes([low, high]) {
        elf::EM_HEXAGON => {}
        elf::EM_AARCH64 => return Err(LibraryError::Foreign("arm64".into())),
        elf::EM_ARM => return Err(LibraryError::Foreign("32-bit Arm".into())),
        elf::EM_X86_64 | elf::EM_386 => return Err(LibraryError::Foreign("x86".into())),
        other => return Err(LibraryError::Foreign(format!("ELF machine {other}"))),
    }
    if file.len() > MAX_BYTES as usize {
        return Err(LibraryError::TooLarge);
    }
    let header = FileHeader32::<Le>::parse(file).ok().filter(|header| header.is_little_endian());
    header.ok_or(LibraryError::Damaged("its header"))
}

/// From v60 on, the low byte of the flags spells the version in hex.
fn architecture(flags: u32) -> Option<u32> {
    const V5: u32 = 4;
    const V55: u32 = 5;
    const FIRST_SPELLED: u32 = 60;
    match flags & u32::from(u8::MAX) {
        V5 => Some(5),
        V55 => Some(55),
        digits => format!("{digits:x}").parse().ok().filter(|&version| version >= FIRST_SPELLED),
    }
}

fn thread_locals(segment: &elf::ProgramHeader32<Le>) -> Result<ThreadLocals, LibraryError> {
    let initialised = segment.p_filesz(Le);
    let padded = segment.p_memsz(Le).checked_next_multiple_of(segment.p_align(Le).max(1));
    let bytes = padded.filter(|bytes| (initialised..=MAX_BYTES).contains(bytes));
    let bytes = bytes.ok_or(LibraryError::Damaged("its thread-local variables"))?;
    Ok(ThreadLocals { offset: segment.p_vaddr(Le), initialised, bytes })
}

fn file_range(segment: &elf::ProgramHeader32<Le>, file: &[u8]) -> Result<Range<usize>, LibraryError> {
    let bytes = segment.data(Le, file).map_err(|()| LibraryError::Damaged("a segment"))?;
    let start = if bytes.is_empty() { 0 } else { segment.p_offset(Le) as usize };
    Ok(start..start + bytes.len())
}

fn load(segment: &elf::ProgramHeader32<Le>, file: &[u8]) -> Result<Load, LibraryError> {
    let start = segment.p_vaddr(Le);
    let size = segment.p_memsz(Le);
    let end = start.checked_add(size).filter(|_| segment.p_filesz(Le) <= size);
    Ok(Load {
        memory: start..end.ok_or(LibraryError::Damaged("a segment"))?,
        file: file_range(segment, file)?,
        writable: segment.p_flags(Le) & elf::PF_W != 0,
        executable: segment.p_flags(Le) & elf::PF_X != 0,
    })
}
