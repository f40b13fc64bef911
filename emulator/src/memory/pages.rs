//! The page table, and the only code that touches guest memory through a pointer.
//!
//! Pointers are needed because another process shares some buffers, so Rust can hold no reference to them.
//! Every access is sound by one rule: an entry that is not 0 names a whole page of a [`Buffer`] in `buffers`.

#![expect(unsafe_code, reason = "memory that is shared with another process")]

use std::collections::BTreeMap;
use std::ptr;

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

    #[inline(always)]
    pub(crate) fn has(self, flag: usize) -> bool {
        self.0 & flag != 0
    }

    #[inline(always)]
    fn pointer(self, address: u32) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.0 & !OFFSET_MASK | address as usize & OFFSET_MASK)
    }
}

pub(super) struct Pages {
    entries: Box<[usize; PAGE_COUNT]>,
    /// By the number of their first page.
    buffers: BTreeMap<usize, Buffer>,
}

impl Pages {
    pub(super) fn new() -> Self {
        let entries = vec![0; PAGE_COUNT].try_into().unwrap_or_else(|_| unreachable!("it has that length"));
        Self { entries, buffers: BTreeMap::new() }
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
        self.buffers.insert(first, buffer);
        true
    }

    /// False unless a buffer starts there.
    pub(super) fn unmap(&mut self, address: u32) -> bool {
        let first = (address >> PAGE_BITS) as usize;
        let Some(buffer) = self.buffers.remove(&first) else { return false };
        self.entries[first..first + buffer.pages()].fill(0);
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

    /// Writes into one page that has `flag`.
    #[inline(always)]
    pub(super) fn write(&mut self, address: u32, bytes: &[u8], flag: usize) -> bool {
        let Some(target) = self.pointer(address, bytes.len(), flag) else { return false };
        // SAFETY: the bytes lie in one mapped page, and `bytes` is not guest memory.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), target, bytes.len()) };
        true
    }

    /// Copies from one readable page to one writable page, which may be the same.
    #[inline(always)]
    pub(super) fn copy(&mut self, to: u32, from: u32, bytes: usize) -> bool {
        let Some(source) = self.pointer(from, bytes, Page::READ) else { return false };
        let Some(target) = self.pointer(to, bytes, Page::WRITE) else { return false };
        // SAFETY: each range lies in one mapped page.
        unsafe { ptr::copy(source, target, bytes) };
        true
    }
}
