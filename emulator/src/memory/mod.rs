//! The guest's 32-bit address space. Nothing else of the host can be reached from it.

mod buffer;
mod checkpoint;
mod heap;
mod pages;

use std::io;
use std::ops::Range;

pub use buffer::Buffer;
pub(crate) use checkpoint::Checkpoint;
use heap::Heap;
pub(crate) use pages::Page;
use pages::Pages;

use crate::Fault;

/// The size of a word, and so of a pointer.
pub(crate) const WORD_BYTES: u32 = 4;
/// The size of a 64-bit value, which is also the strictest alignment of a scalar.
pub(crate) const PAIR_BYTES: u32 = 8;
pub(crate) const VECTOR_BYTES: u32 = 128;
pub(crate) const PAGE_BITS: u32 = 12;
pub(crate) const PAGE_BYTES: u32 = 1 << PAGE_BITS;
/// Code lies below this address, and everything else above it.
pub(crate) const CODE_END: u32 = 0x1000_0000;
/// VTCM ends below this address. With 8 MiB it starts at 0xff000000, as on a device.
const VTCM_LIMIT: u32 = 0xff80_0000;
/// Nothing is mapped this near to VTCM, so that an access that runs off it is caught.
const VTCM_GUARD_BYTES: u32 = 8 << 20;

/// The memory of one DSP process. These methods act from outside: they take no time and see no hazard.
pub struct Memory {
    pages: Pages,
    heap: Heap,
    vtcm: Range<u32>,
}

impl Memory {
    pub(crate) fn new(vtcm_bytes: u32) -> io::Result<Self> {
        let start = VTCM_LIMIT - vtcm_bytes.next_multiple_of(VTCM_GUARD_BYTES);
        let mut pages = Pages::new();
        pages.map(start, Buffer::zeroed(vtcm_bytes)?, Page::READ | Page::WRITE | Page::VTCM);
        Ok(Self { pages, heap: Heap::default(), vtcm: start..start + vtcm_bytes })
    }

    /// The addresses of VTCM.
    pub fn vtcm(&self) -> Range<u32> {
        self.vtcm.clone()
    }

    /// Maps a buffer for reading and writing, and gives its address. `None` when there is no room.
    pub fn map(&mut self, buffer: Buffer) -> Option<u32> {
        let address = self.pages.find_room(CODE_END, buffer.pages())?;
        let end = u64::from(address) + ((buffer.pages() as u64) << PAGE_BITS);
        let shared = if buffer.is_shared() { Page::SHARED | Page::DATA } else { 0 };
        let fits = end <= u64::from(self.vtcm.start - VTCM_GUARD_BYTES);
        (fits && self.pages.map(address, buffer, Page::READ | Page::WRITE | shared)).then_some(address)
    }

    /// Removes a buffer of a file. False unless one was mapped at this very address.
    pub fn unmap(&mut self, address: u32) -> bool {
        self.page(address).has(Page::SHARED)
            && address.is_multiple_of(PAGE_BYTES)
            && self.pages.unmap(address)
    }

    /// Fills `out` from the guest's memory.
    pub fn read(&self, address: u32, out: &mut [u8]) -> Result<(), Fault> {
        let bytes = out.len() as u32;
        for piece in pieces(address, out.len()) {
            if !self.pages.read(piece.address, &mut out[piece.part]) {
                return Err(Fault::Read { address: piece.address, bytes });
            }
        }
        Ok(())
    }

    /// Writes to the guest's memory.
    pub fn write(&mut self, address: u32, data: &[u8]) -> Result<(), Fault> {
        for piece in pieces(address, data.len()) {
            self.pages.open(piece.address);
            if !self.pages.write(piece.address, &data[piece.part]) {
                return Err(Fault::Write { address: piece.address, bytes: data.len() as u32 });
            }
        }
        Ok(())
    }

    /// Reads a little-endian word.
    pub fn read_word(&self, address: u32) -> Result<u32, Fault> {
        let mut word = [0; WORD_BYTES as usize];
        self.read(address, &mut word)?;
        Ok(u32::from_le_bytes(word))
    }

    /// Writes a little-endian word.
    pub fn write_word(&mut self, address: u32, value: u32) -> Result<(), Fault> {
        self.write(address, &value.to_le_bytes())
    }

    #[inline(always)]
    pub(crate) fn page(&self, address: u32) -> Page {
        self.pages.at(address)
    }

    /// Reads within one page. False if it cannot.
    #[inline(always)]
    pub(crate) fn read_in_page(&self, address: u32, out: &mut [u8]) -> bool {
        self.pages.read(address, out)
    }

    /// Writes within one page. False if it cannot, or needs [`Self::write`] to open the page.
    #[inline(always)]
    pub(crate) fn write_in_page(&mut self, address: u32, data: &[u8]) -> bool {
        self.pages.write(address, data)
    }

    /// The first address of a range whose page lacks `flag`.
    pub(crate) fn first_without(&self, address: u32, bytes: u32, flag: usize) -> Option<u32> {
        // A range that wraps around meets page 0, which is never mapped.
        pieces(address, bytes as usize).map(|piece| piece.address).find(|&at| !self.page(at).has(flag))
    }

    /// Copies upwards, a page at a time.
    pub(crate) fn copy(&mut self, mut to: u32, mut from: u32, mut bytes: u32) -> Result<(), Fault> {
        while bytes != 0 {
            let step = bytes.min(rest_of_page(to)).min(rest_of_page(from));
            self.pages.open(to);
            if !self.pages.copy(to, from, step as usize) {
                let readable = self.page(from).has(Page::READ);
                let fault = if readable {
                    Fault::Write { address: to, bytes }
                } else {
                    Fault::Read { address: from, bytes }
                };
                return Err(fault);
            }
            to = to.wrapping_add(step);
            from = from.wrapping_add(step);
            bytes -= step;
        }
        Ok(())
    }

    pub(crate) fn map_zeroed(&mut self, bytes: u32) -> Option<u32> {
        self.map(Buffer::zeroed(bytes).ok()?)
    }

    pub(crate) fn unmap_private(&mut self, address: u32) -> bool {
        self.pages.unmap(address)
    }

    /// Maps the pages that a library's segments will lie in, with no rights yet.
    pub(crate) fn reserve_code(&mut self, span: Range<u32>) -> bool {
        let start = span.start & !(PAGE_BYTES - 1);
        let buffer = Buffer::zeroed(span.end - start);
        span.end <= CODE_END && buffer.is_ok_and(|buffer| self.pages.map(start, buffer, 0))
    }

    /// Fills reserved pages and grants `flags` on them.
    pub(crate) fn place(&mut self, address: u32, data: &[u8], flags: usize) {
        for piece in pieces(address, data.len()) {
            self.pages.change(piece.address, Page::READ | flags, 0);
            self.pages.fill(piece.address, &data[piece.part]);
        }
    }

    /// Says whether the pages of a range hold data that a kernel works on.
    pub(crate) fn mark_as_data(&mut self, address: u32, bytes: u32, is_data: bool) {
        for piece in pieces(address, bytes as usize) {
            self.pages.change(piece.address, if is_data { Page::DATA } else { 0 }, Page::DATA);
        }
    }

    /// Whether VTCM or a buffer of data lies within `distance` of an address.
    pub(crate) fn is_near_buffer(&self, address: u32, distance: u32) -> bool {
        let around = (address.saturating_sub(distance)..=address.saturating_add(distance))
            .step_by(PAGE_BYTES as usize);
        around.into_iter().any(|at| self.page(at).has(Page::VTCM | Page::DATA))
    }
}

/// The part of a range that lies in one page.
struct PagePart {
    address: u32,
    /// Its place in the whole range.
    part: Range<usize>,
}

fn pieces(start: u32, bytes: usize) -> impl Iterator<Item = PagePart> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let address = start.wrapping_add(done as u32);
        let part = done..bytes.min(done + rest_of_page(address) as usize);
        done = part.end;
        (!part.is_empty()).then_some(PagePart { address, part })
    })
}

fn rest_of_page(address: u32) -> u32 {
    PAGE_BYTES - address % PAGE_BYTES
}
