//! The page table, and the only code that touches guest memory through a pointer.
//!
//! Pointers are needed because another process shares some buffers, so Rust can hold no reference to them.
//! Every access is sound by one rule: an entry that is not 0 names a whole page of a [`Buffer`] in `buffers`, or
//! one of the `copies`.

#![expect(unsafe_code, reason = "memory that is shared with another process")]

use std::collections::BTreeMap;
use std::ptr;
use std::sync::Arc;

use super::{Buffer, PAGE_BITS, PAGE_BYTES};

const PAGE_COUNT: usize = 1 << (u32::BITS - PAGE_BITS);
const OFFSET_MASK: usize = PAGE_BYTES as usize - 1;

/// A page's host address, with what the guest may do to it in the low bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Page(usize);

impl Page {
    pub(crate) const READ: usize = 1;
    pub(crate) const WRITE: usize = 2;
    pub(crate) const EXECUTE: usize = 4;
    pub(crate) const VTCM: usize = 8;
    /// The host's program sees it too.
    pub(crate) const SHARED: usize = 16;
    /// It probably holds a tensor: it is shared, or part of a large block of the heap that is no stack.
    pub(crate) const DATA: usize = 32;
    /// It is writable, and needs no copy first.
    const OPEN: usize = 64;

    #[inline(always)]
    pub(crate) fn has(self, flag: usize) -> bool {
        self.0 & flag != 0
    }

    #[inline(always)]
    fn pointer(self, address: u32) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.0 & !OFFSET_MASK | address as usize & OFFSET_MASK)
    }
}

#[repr(align(4096))]
pub(super) struct PageCopy(pub [u8; PAGE_BYTES as usize]);

/// What the first write to a page does.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FirstWrite {
    Nothing,
    /// It saves the page in `copies`.
    Saves,
    /// It goes to a copy, as do all later accesses, and the buffer stays as it is.
    Diverts,
}

/// The buffers that were mapped at a checkpoint.
pub(super) struct Mappings(BTreeMap<usize, Arc<Buffer>>);

pub(super) struct Pages {
    entries: Box<[usize; PAGE_COUNT]>,
    /// By the number of their first page.
    buffers: BTreeMap<usize, Arc<Buffer>>,
    first_write: FirstWrite,
    /// By the number of their page.
    copies: BTreeMap<usize, Box<PageCopy>>,
}

impl Pages {
    pub(super) fn new() -> Self {
        let entries = vec![0; PAGE_COUNT].try_into().unwrap_or_else(|_| unreachable!("it has that length"));
        Self { entries, buffers: BTreeMap::new(), first_write: FirstWrite::Nothing, copies: BTreeMap::new() }
    }

    #[inline(always)]
    pub(super) fn at(&self, address: u32) -> Page {
        Page(self.entries[(address >> PAGE_BITS) as usize])
    }

    /// The first page from `from` on that starts `pages` free ones, with a free page on each side as a guard.
    pub(super) fn find_room(&self, from: u32, pages: usize) -> Option<u32> {
        let mut first = (from >> PAGE_BITS) as usize;
        for (&start, buffer) in &self.buffers {
            if first + pages < start {
                break;
            }
            first = first.max(start + buffer.pages() + 1);
        }
        (first + pages < PAGE_COUNT).then_some((first as u32) << PAGE_BITS)
    }

    /// False if any of its pages is taken.
    pub(super) fn map(&mut self, address: u32, buffer: Buffer, flags: usize) -> bool {
        let first = (address >> PAGE_BITS) as usize;
        let Some(entries) = self.entries.get_mut(first..first + buffer.pages()) else { return false };
        if entries.iter().any(|&entry| entry != 0) {
            return false;
        }
        for (index, entry) in entries.iter_mut().enumerate() {
            *entry = (buffer.host_address() + (index << PAGE_BITS)) | flags & OFFSET_MASK;
        }
        self.buffers.insert(first, Arc::new(buffer));
        true
    }

    /// False unless a buffer starts there.
    pub(super) fn unmap(&mut self, address: u32) -> bool {
        let first = (address >> PAGE_BITS) as usize;
        let Some(buffer) = self.buffers.remove(&first) else { return false };
        self.entries[first..first + buffer.pages()].fill(0);
        if self.first_write == FirstWrite::Diverts {
            self.copies.retain(|number, _| !(first..first + buffer.pages()).contains(number));
        }
        true
    }

    /// Sets and clears flags of one mapped page.
    pub(super) fn change(&mut self, address: u32, set: usize, clear: usize) {
        let entry = &mut self.entries[(address >> PAGE_BITS) as usize];
        if *entry != 0 {
            *entry = *entry & !(clear & OFFSET_MASK) | set & OFFSET_MASK;
        }
    }

    /// The pointer to `bytes` bytes, if they lie in one page that has `flag`.
    #[inline(always)]
    fn pointer(&self, address: u32, bytes: usize, flag: usize) -> Option<*mut u8> {
        let page = self.at(address);
        let fits = (address as usize & OFFSET_MASK) + bytes <= PAGE_BYTES as usize;
        (page.has(flag) && fits).then(|| page.pointer(address))
    }

    /// Fills `out` from one readable page.
    #[inline(always)]
    pub(super) fn read(&self, address: u32, out: &mut [u8]) -> bool {
        let Some(source) = self.pointer(address, out.len(), Page::READ) else { return false };
        // SAFETY: the bytes lie in one mapped page, and `out` is not guest memory.
        unsafe { ptr::copy_nonoverlapping(source, out.as_mut_ptr(), out.len()) };
        true
    }

    /// Writes into one page that has been opened.
    #[inline(always)]
    pub(super) fn write(&mut self, address: u32, bytes: &[u8]) -> bool {
        self.write_if(address, bytes, Page::OPEN)
    }

    /// Writes into one page, whether or not the guest may.
    pub(super) fn fill(&mut self, address: u32, bytes: &[u8]) -> bool {
        self.write_if(address, bytes, Page::READ)
    }

    #[inline(always)]
    fn write_if(&mut self, address: u32, bytes: &[u8], flag: usize) -> bool {
        let Some(target) = self.pointer(address, bytes.len(), flag) else { return false };
        // SAFETY: the bytes lie in one mapped page, and `bytes` is not guest memory.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), target, bytes.len()) };
        true
    }

    /// Copies from one readable page to one open page, which may be the same.
    #[inline(always)]
    pub(super) fn copy(&mut self, to: u32, from: u32, bytes: usize) -> bool {
        let Some(source) = self.pointer(from, bytes, Page::READ) else { return false };
        let Some(target) = self.pointer(to, bytes, Page::OPEN) else { return false };
        // SAFETY: each range lies in one mapped page.
        unsafe { ptr::copy(source, target, bytes) };
        true
    }
}

/// Checkpoints. After one, each page is saved before its first write, so that a second page table can show the
/// memory as it was.
impl Pages {
    /// Makes a page ready for writes, if the guest may write it.
    #[inline]
    pub(super) fn open(&mut self, address: u32) {
        let page = self.at(address);
        if page.has(Page::WRITE) && !page.has(Page::OPEN) {
            self.open_closed(address & !(PAGE_BYTES - 1));
        }
    }

    #[cold]
    fn open_closed(&mut self, address: u32) {
        let number = (address >> PAGE_BITS) as usize;
        if self.first_write != FirstWrite::Nothing && !self.copies.contains_key(&number) {
            let mut copy = Box::new(PageCopy([0; _]));
            self.read(address, &mut copy.0);
            self.keep(number, copy);
        }
        self.entries[number] |= Page::OPEN;
    }

    fn keep(&mut self, number: usize, copy: Box<PageCopy>) {
        let copy = self.copies.entry(number).insert_entry(copy).into_mut();
        if self.first_write == FirstWrite::Diverts {
            let entry = &mut self.entries[number];
            *entry = copy.0.as_mut_ptr().expose_provenance() | *entry & OFFSET_MASK;
        }
    }

    pub(super) fn has_shared_buffer(&self) -> bool {
        self.buffers.values().any(|buffer| buffer.is_shared())
    }

    pub(super) fn checkpoint(&mut self) -> Mappings {
        if self.first_write == FirstWrite::Nothing {
            self.first_write = FirstWrite::Saves;
            for (&first, buffer) in &self.buffers {
                self.entries[first..first + buffer.pages()]
                    .iter_mut()
                    .for_each(|entry| *entry &= !Page::OPEN);
            }
        }
        for number in std::mem::take(&mut self.copies).into_keys() {
            self.entries[number] &= !Page::OPEN;
        }
        Mappings(self.buffers.clone())
    }

    /// The memory as it was at the latest checkpoint. Writes to it change no buffer.
    pub(super) fn as_it_was(&self, mappings: &Mappings) -> Self {
        let mut past = Self { buffers: mappings.0.clone(), first_write: FirstWrite::Diverts, ..Self::new() };
        for (&first, buffer) in &mappings.0 {
            let is_still_mapped = self.buffers.get(&first).is_some_and(|now| Arc::ptr_eq(now, buffer));
            for (index, number) in (first..first + buffer.pages()).enumerate() {
                let flags = if is_still_mapped { self.entries[number] } else { Page::READ | Page::WRITE };
                let host_address = buffer.host_address() + (index << PAGE_BITS);
                past.entries[number] = host_address | flags & OFFSET_MASK & !Page::OPEN;
            }
        }
        for (&number, copy) in &self.copies {
            if past.entries[number] != 0 {
                past.keep(number, Box::new(PageCopy(copy.0)));
            }
        }
        past
    }

    /// The addresses of the pages written since the checkpoint.
    pub(super) fn written(&self) -> impl Iterator<Item = u32> {
        self.copies.keys().map(|&number| (number as u32) << PAGE_BITS)
    }
}
