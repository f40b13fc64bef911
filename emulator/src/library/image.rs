//! The library as it lies in the guest's memory.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use hexprof_model::text::printable;
use object::elf;

use super::dynamic::{Relocation, kind};
use super::header::{section_span, sections};
use super::{Library, LibraryError, words};
use crate::memory::WORD_BYTES;

/// A symbol that a library uses and does not define.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Import<'a> {
    /// As the linker knows it.
    pub name: &'a str,
    /// Whether the library works without it. It then expects the address 0.
    pub weak: bool,
    /// Whether it may be a variable: the library never calls it by name, and does not declare it a function.
    pub is_data: bool,
}

/// A part of a relocated library.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoadedSegment {
    /// Where it starts in the guest. It need not be on a page boundary.
    pub address: u32,
    /// All of it, with the variables that start as zero.
    pub bytes: Vec<u8>,
    /// Whether the guest may store to it.
    pub writable: bool,
    /// Whether it holds code.
    pub executable: bool,
}

impl Library {
    /// Its segments, relocated to `base`. `resolve` gives each import's address, and is asked once for each.
    /// What the library defines itself is never imported.
    pub fn image(
        &self,
        base: u32,
        mut resolve: impl FnMut(&Import<'_>) -> u32,
    ) -> Result<Vec<LoadedSegment>, LibraryError> {
        if self.dynamic.packed {
            return Err(LibraryError::PackedRelocations);
        }
        if let Some(function) = self.function_with_short_vectors() {
            return Err(LibraryError::ShortVectors(printable(function).into_owned()));
        }
        if (self.is_fixed() && base != 0) || base.checked_add(self.span().end).is_none() {
            return Err(LibraryError::Base(base));
        }
        let mut segments = self.unrelocated(base);
        let imported: HashMap<_, _> =
            self.indexed_imports().map(|(index, import)| (index, resolve(&import))).collect();
        for relocation in self.dynamic.relocations.iter().filter(|relocation| relocation.kind != kind::NONE) {
            let target = imported.get(&relocation.symbol).copied();
            let value =
                self.relocated(relocation, base, target.unwrap_or_else(|| self.target(relocation, base)))?;
            let place = self.layout.index_at(relocation.offset).and_then(|index| {
                let start = relocation.offset - self.layout.loads[index].memory.start;
                segments[index].bytes[start as usize..].first_chunk_mut()
            });
            *place.ok_or(LibraryError::Damaged("its relocations"))? = value.to_le_bytes();
        }
        Ok(segments)
    }

    /// What it needs from the system.
    pub fn imports(&self) -> Vec<Import<'_>> {
        self.indexed_imports().map(|(_, import)| import).collect()
    }

    /// The offsets of the functions to call, in this order, before any other.
    pub fn initialisers(&self) -> Vec<u32> {
        let sections = sections(&self.bytes);
        // The SDK's `_init` walks `.ctors` itself, from the end.
        let mut functions = match self.dynamic.init {
            Some(init) => vec![init],
            None => self.pointers_in(section_span(&sections, ".ctors")).into_iter().rev().collect(),
        };
        let array = self.dynamic.init_array.clone().or_else(|| section_span(&sections, ".init_array"));
        functions.extend(self.pointers_in(array));
        functions.retain(|&offset| offset != 0 && self.code_at(offset).is_some());
        functions
    }

    fn pointers_in(&self, table: Option<Range<u32>>) -> Vec<u32> {
        let table = table.unwrap_or_default();
        let bytes = self.layout.bytes_from(&self.bytes, table.start).unwrap_or_default();
        let mut pointers: Vec<_> = words(bytes).take(table.len() / WORD_BYTES as usize).collect();
        for relocation in self.dynamic.relocations.iter().filter(|entry| table.contains(&entry.offset)) {
            if let Some(pointer) = pointers.get_mut(((relocation.offset - table.start) / WORD_BYTES) as usize)
            {
                *pointer = self.relocated(relocation, 0, self.target(relocation, 0)).unwrap_or(0);
            }
        }
        pointers
    }

    fn unrelocated(&self, base: u32) -> Vec<LoadedSegment> {
        let segments = self.layout.loads.iter().map(|load| {
            let mut bytes = vec![0; load.memory.len()];
            bytes[..load.file.len()].copy_from_slice(&self.bytes[load.file.clone()]);
            let address = base + load.memory.start;
            LoadedSegment { address, bytes, writable: load.writable, executable: load.executable }
        });
        segments.collect()
    }

    fn indexed_imports(&self) -> impl Iterator<Item = (usize, Import<'_>)> {
        let calls = self.dynamic.relocations.iter().filter(|entry| entry.kind == kind::JUMP_SLOT);
        let called: HashSet<_> = calls.map(|entry| entry.symbol).collect();
        let symbols = self.dynamic.symbols.iter().enumerate().skip(1);
        symbols.filter(|(_, symbol)| !symbol.is_defined()).map(move |(index, symbol)| {
            let is_data = symbol.kind != elf::STT_FUNC && !called.contains(&index);
            (index, Import { name: &symbol.name, weak: symbol.binding == elf::STB_WEAK, is_data })
        })
    }

    /// The address of a relocation's symbol, or 0 unless the library defines it.
    fn target(&self, relocation: &Relocation, base: u32) -> u32 {
        match self.dynamic.symbols.get(relocation.symbol) {
            Some(symbol) if symbol.section == elf::SHN_ABS => symbol.value,
            Some(symbol) if symbol.is_defined() => base.wrapping_add(symbol.value),
            _ => 0,
        }
    }

    /// The word that a relocation stores, given its symbol's address.
    fn relocated(&self, relocation: &Relocation, base: u32, target: u32) -> Result<u32, LibraryError> {
        let &Relocation { offset, addend, .. } = relocation;
        // A thread-local variable's symbol is its place in the block.
        let in_block = self.target(relocation, 0).wrapping_add(addend);
        let block_bytes = self.thread_locals().map_or(0, |block| block.bytes);
        match relocation.kind {
            kind::WORD | kind::GLOBAL_DATA | kind::JUMP_SLOT => Ok(target.wrapping_add(addend)),
            kind::WORD_PC_RELATIVE => Ok(target.wrapping_add(addend).wrapping_sub(base).wrapping_sub(offset)),
            kind::RELATIVE => Ok(base.wrapping_add(addend)),
            kind::TLS_MODULE => Ok(1),
            kind::TLS_OFFSET => Ok(in_block),
            kind::TLS_THREAD_OFFSET => Ok(in_block.wrapping_sub(block_bytes)),
            kind => Err(LibraryError::Relocation { kind, offset }),
        }
    }
}
