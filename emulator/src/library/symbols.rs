//! Names for offsets, and offsets for names.

use std::cmp::Reverse;
use std::collections::HashMap;

use object::LittleEndian as Le;
use object::elf::{self, Sym32};
use object::read::elf::SectionHeader;

use super::dynamic::{Dynamic, kind};
use super::header::{self, FileLayout};
use super::words;
use crate::memory::WORD_BYTES;

/// The most symbols that are read from one table.
pub(super) const MAX_SYMBOLS: usize = 250_000;
/// Longer names are cut, so that a damaged string table cannot fill the memory.
const MAX_NAME_BYTES: usize = 1024;
const STUB_BYTES: u32 = 16;

/// A function of a library.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Function {
    /// As the linker knows it. It is foreign text, and may hold control characters.
    pub name: String,
    /// Its offset.
    pub start: u32,
    /// Its length in bytes.
    pub size: u32,
    /// Whether it is the linker's stub (a PLT entry), which only jumps to the function of this name.
    pub stub: bool,
}

impl Function {
    /// The one of `functions`, which rise by offset, that holds `offset`.
    pub(crate) fn holding(functions: &[Self], offset: u32) -> Option<&Self> {
        let after = functions.partition_point(|function| function.start <= offset);
        functions[..after].last().filter(|function| offset - function.start < function.size)
    }
}

/// An entry of a symbol table.
pub(super) struct Symbol {
    pub(super) name: String,
    pub(super) value: u32,
    size: u32,
    pub(super) kind: u8,
    pub(super) binding: u8,
    pub(super) section: u16,
}

impl Symbol {
    /// `None` if its name is outside `strings`.
    pub(super) fn new(entry: &Sym32<Le>, strings: &[u8]) -> Option<Self> {
        let rest = strings.get(entry.st_name.get(Le) as usize..)?;
        let length = rest.iter().take(MAX_NAME_BYTES).take_while(|&&byte| byte != 0).count();
        Some(Self {
            name: String::from_utf8_lossy(&rest[..length]).into_owned(),
            value: entry.st_value.get(Le),
            size: entry.st_size.get(Le),
            kind: entry.st_type(),
            binding: entry.st_bind(),
            section: entry.st_shndx.get(Le),
        })
    }

    pub(super) fn is_defined(&self) -> bool {
        self.section != elf::SHN_UNDEF
    }

    /// Assembly often leaves the type out. The linker's own untyped marks, such as `_end`, are not code.
    fn is_code(&self, code_sections: &[usize]) -> bool {
        let exported_label = self.kind == elf::STT_NOTYPE && self.binding != elf::STB_LOCAL;
        self.kind == elf::STT_FUNC
            || exported_label && code_sections.binary_search(&self.section.into()).is_ok()
    }
}

/// What a library defines.
pub(super) struct Symbols {
    pub(super) by_name: HashMap<String, u32>,
    /// By rising offset. They do not overlap, and each lies in the file's part of an executable segment.
    pub(super) functions: Vec<Function>,
    pub(super) stripped: bool,
}

impl Symbols {
    pub(super) fn collect(file: &[u8], layout: &FileLayout, dynamic: &Dynamic) -> Self {
        let sections = header::sections(file);
        let is_code = |section: &elf::SectionHeader32<Le>| section.sh_flags(Le) & elf::SHF_EXECINSTR != 0;
        let code_sections: Vec<_> =
            sections.enumerate().filter(|(_, section)| is_code(section)).map(|(index, _)| index.0).collect();
        let unexported = static_symbols(file, &sections).unwrap_or_default();
        let mut defined: Vec<_> = dynamic.symbols.iter().chain(&unexported).collect();
        defined
            .retain(|symbol| symbol.is_defined() && !symbol.name.is_empty() && symbol.kind != elf::STT_FILE);
        // Of two with one name or one offset, the first is kept.
        defined.sort_by_key(|symbol| (symbol.binding == elf::STB_LOCAL, Reverse(symbol.size)));

        let mut by_name = HashMap::new();
        let mut functions = stubs(file, layout, dynamic);
        for symbol in defined {
            by_name.entry(symbol.name.clone()).or_insert(symbol.value);
            if symbol.is_code(&code_sections) {
                let size = if symbol.size == 0 { rest_of_section(&sections, symbol) } else { symbol.size };
                functions.push(Function {
                    name: symbol.name.clone(),
                    start: symbol.value,
                    size,
                    stub: false,
                });
            }
        }
        functions.sort_by_key(|function| function.start);
        functions.dedup_by_key(|function| function.start);
        let mut next_start = u32::MAX;
        for function in functions.iter_mut().rev() {
            let load = layout.load_at(function.start).filter(|load| load.executable);
            let room = load.and_then(|load| load.bytes_from(file, function.start)).map_or(0, <[u8]>::len);
            function.size = function.size.min(room as u32).min(next_start - function.start);
            next_start = function.start;
        }
        functions.retain(|function| function.size > 0);
        Self { by_name, functions, stripped: unexported.is_empty() }
    }
}

fn static_symbols(file: &[u8], sections: &header::Sections<'_>) -> Option<Vec<Symbol>> {
    let table = sections.symbols(Le, file, elf::SHT_SYMTAB).ok()?;
    let strings = sections.section(table.string_section()).ok()?.data(Le, file).ok()?;
    Some(table.iter().take(MAX_SYMBOLS).filter_map(|entry| Symbol::new(entry, strings)).collect())
}

/// The most that a function of no stated size can cover.
fn rest_of_section(sections: &header::Sections<'_>, symbol: &Symbol) -> u32 {
    sections.section(object::SectionIndex(symbol.section.into())).map_or(u32::MAX, |section| {
        section.sh_addr(Le).saturating_add(section.sh_size(Le)).saturating_sub(symbol.value)
    })
}

/// No table lists the stubs, so they are found by their code, which lld and the SDK write alike.
fn stubs(file: &[u8], layout: &FileLayout, dynamic: &Dynamic) -> Vec<Function> {
    let slots = dynamic.relocations.iter().filter(|entry| entry.kind == kind::JUMP_SLOT && entry.symbol > 0);
    let mut slots: HashMap<_, _> =
        slots.map(|entry| (entry.offset, &dynamic.symbols[entry.symbol])).collect();
    let mut found = Vec::new();
    for load in layout.loads.iter().filter(|load| load.executable) {
        let code: Vec<_> = words(&file[load.file.clone()]).collect();
        for (index, &stub) in code.array_windows().enumerate() {
            let start = load.memory.start + WORD_BYTES * index as u32;
            if let Some(symbol) = slot_distance(stub).and_then(|to| slots.remove(&start.wrapping_add(to))) {
                found.push(Function { name: symbol.name.clone(), start, size: STUB_BYTES, stub: true });
            }
        }
    }
    found
}

/// The distance in `r14 = add(pc, ##distance); r28 = memw(r14); jumpr r28`.
fn slot_distance([extender, add, load, jump]: [u32; 4]) -> Option<u32> {
    const ADD_PC: u32 = 0x6a49_c00e;
    const ADD_PC_IMMEDIATE: u32 = 0x3f << 7;
    const LOAD_SLOT: u32 = 0x918e_c01c;
    const JUMP_R28: u32 = 0x529c_c000;
    let high = (extender >> 16 & 0xfff) << 20 | (extender & 0x3fff) << 6;
    let is_stub = load == LOAD_SLOT && jump == JUMP_R28 && add & !ADD_PC_IMMEDIATE == ADD_PC;
    is_stub.then_some(high | (add & ADD_PC_IMMEDIATE) >> 7)
}
