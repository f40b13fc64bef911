//! The dynamic table, with the symbols and relocations that it points to.

use std::collections::HashMap;
use std::ops::Range;

use object::LittleEndian as Le;
use object::elf::{self, Dyn32, FileHeader32, Rela32, Sym32};
use object::pod::{self, Pod};
use object::read::elf::{GnuHashTable, HashTable};

use super::LibraryError;
use super::header::FileLayout;
use super::symbols::{MAX_SYMBOLS, Symbol};

/// The relocation types that a loader meets, from Hexagon's ABI.
pub(super) mod kind {
    pub(crate) const NONE: u32 = 0;
    pub(crate) const WORD: u32 = 6;
    pub(crate) const WORD_PC_RELATIVE: u32 = 31;
    pub(crate) const GLOBAL_DATA: u32 = 33;
    pub(crate) const JUMP_SLOT: u32 = 34;
    pub(crate) const RELATIVE: u32 = 35;
    pub(crate) const TLS_MODULE: u32 = 44;
    pub(crate) const TLS_OFFSET: u32 = 47;
    pub(crate) const TLS_THREAD_OFFSET: u32 = 63;
}

/// A word that the loader must fill in.
pub(super) struct Relocation {
    pub(super) offset: u32,
    pub(super) kind: u32,
    /// An index into [`Dynamic::symbols`], which is in range unless it is 0: no symbol.
    pub(super) symbol: usize,
    pub(super) addend: u32,
}

/// What the dynamic table holds. All of it is empty for a static executable.
#[derive(Default)]
pub(super) struct Dynamic {
    pub(super) symbols: Vec<Symbol>,
    pub(super) relocations: Vec<Relocation>,
    /// Whether there are further relocations in a form that we do not read.
    pub(super) packed: bool,
    pub(super) init: Option<u32>,
    pub(super) fini: Option<u32>,
    pub(super) init_array: Option<Range<u32>>,
}

impl Dynamic {
    pub(super) fn parse(file: &[u8], layout: &FileLayout) -> Result<Self, LibraryError> {
        let entries = whole_items::<Dyn32<Le>>(&file[layout.dynamic.clone()]).iter();
        let tags = entries.map(|entry| (i64::from(entry.d_tag.get(Le)), entry.d_val.get(Le)));
        let table =
            DynamicTable { file, layout, tags: tags.take_while(|tag| tag.0 != elf::DT_NULL).collect() };
        let relocations = table.relocations().ok_or(LibraryError::Damaged("its relocations"))?;
        let symbols = table.symbols(&relocations).ok_or(LibraryError::Damaged("its dynamic symbols"))?;
        let other_forms = [elf::DT_REL, elf::DT_RELR, elf::DT_ANDROID_REL, elf::DT_ANDROID_RELA];
        Ok(Self {
            symbols,
            relocations,
            packed: other_forms.iter().any(|tag| table.tags.contains_key(tag))
                || table.value(elf::DT_PLTREL).is_some_and(|form| i64::from(form) != elf::DT_RELA),
            init: table.value(elf::DT_INIT),
            fini: table.value(elf::DT_FINI),
            init_array: table.span(elf::DT_INIT_ARRAY, elf::DT_INIT_ARRAYSZ),
        })
    }
}

struct DynamicTable<'a> {
    file: &'a [u8],
    layout: &'a FileLayout,
    tags: HashMap<i64, u32>,
}

impl DynamicTable<'_> {
    fn value(&self, tag: i64) -> Option<u32> {
        self.tags.get(&tag).copied()
    }

    fn span(&self, address_tag: i64, size_tag: i64) -> Option<Range<u32>> {
        let start = self.value(address_tag)?;
        Some(start..start.checked_add(self.value(size_tag)?)?)
    }

    fn bytes_from(&self, address_tag: i64) -> Option<&[u8]> {
        self.layout.bytes_from(self.file, self.value(address_tag)?)
    }

    /// A table that is absent is empty. One that lies outside the file is `None`.
    fn sized(&self, address_tag: i64, size_tag: i64) -> Option<&[u8]> {
        match self.value(size_tag) {
            None | Some(0) => Some(&[]),
            Some(size) => self.bytes_from(address_tag)?.get(..size as usize),
        }
    }

    fn relocations(&self) -> Option<Vec<Relocation>> {
        let data = whole_items::<Rela32<Le>>(self.sized(elf::DT_RELA, elf::DT_RELASZ)?);
        let with_addends = self.value(elf::DT_PLTREL).is_none_or(|form| i64::from(form) == elf::DT_RELA);
        let calls = if with_addends { self.sized(elf::DT_JMPREL, elf::DT_PLTRELSZ)? } else { &[] };
        let relocation = |entry: &Rela32<Le>| Relocation {
            offset: entry.r_offset.get(Le),
            kind: entry.r_type(Le),
            symbol: entry.r_sym(Le) as usize,
            addend: entry.r_addend.get(Le).cast_unsigned(),
        };
        Some(data.iter().chain(whole_items(calls)).map(relocation).collect())
    }

    /// No tag gives their number. The hash table covers those that it exports, and the relocations the rest.
    fn symbols(&self, relocations: &[Relocation]) -> Option<Vec<Symbol>> {
        let used = relocations.iter().filter(|entry| entry.symbol > 0).map(|entry| entry.symbol + 1).max();
        let count = used.unwrap_or(0).max(self.hashed_symbols()? as usize);
        if count == 0 {
            return Some(Vec::new());
        }
        let entries = whole_items::<Sym32<Le>>(self.bytes_from(elf::DT_SYMTAB)?);
        let strings = self.sized(elf::DT_STRTAB, elf::DT_STRSZ)?;
        let entries = entries.get(..count).filter(|_| count <= MAX_SYMBOLS)?;
        entries.iter().map(|entry| Symbol::new(entry, strings)).collect()
    }

    fn hashed_symbols(&self) -> Option<u32> {
        if self.value(elf::DT_HASH).is_some() {
            let table = HashTable::<FileHeader32<Le>>::parse(Le, self.bytes_from(elf::DT_HASH)?).ok()?;
            Some(table.symbol_table_length())
        } else if self.value(elf::DT_GNU_HASH).is_some() {
            let table =
                GnuHashTable::<FileHeader32<Le>>::parse(Le, self.bytes_from(elf::DT_GNU_HASH)?).ok()?;
            Some(table.symbol_table_length(Le).unwrap_or(0))
        } else {
            Some(0)
        }
    }
}

/// As many items as fit in `bytes`.
fn whole_items<T: Pod>(bytes: &[u8]) -> &[T] {
    pod::slice_from_bytes(bytes, bytes.len() / size_of::<T>()).map_or(&[], |(items, _)| items)
}
