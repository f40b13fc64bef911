//! The guest's heap. Its books are kept on the host, where a stray store cannot damage them.

use std::collections::BTreeMap;

use super::{Memory, PAGE_BYTES};

/// A block of this size gets pages of its own, so that running off its end is caught.
const LARGE_BYTES: u32 = 32 << 10;
const ARENA_BYTES: u32 = 1 << 20;
const SMALLEST_BYTES: u32 = 16;

#[derive(Clone, Copy)]
struct Block {
    bytes: u32,
    /// For a large block, the start of its pages.
    mapping: Option<u32>,
}

/// Small blocks are powers of two, each aligned to its size up to a page.
#[derive(Clone, Default)]
pub(super) struct Heap {
    blocks: BTreeMap<u32, Block>,
    /// Free small blocks, by their size.
    free: BTreeMap<u32, Vec<u32>>,
    arena: std::ops::Range<u32>,
}

impl Memory {
    /// Like `memalign`: `align` is rounded up to a power of two. `None` when the address space is full.
    pub fn allocate(&mut self, bytes: u32, align: u32) -> Option<u32> {
        let align = align.checked_next_power_of_two()?;
        if bytes >= LARGE_BYTES || align > PAGE_BYTES {
            let slack = if align > PAGE_BYTES { align } else { 0 };
            let mapping = self.map_zeroed(bytes.checked_add(slack)?)?;
            let address = mapping.next_multiple_of(align);
            self.mark_as_data(address, bytes, true);
            self.heap.blocks.insert(address, Block { bytes, mapping: Some(mapping) });
            return Some(address);
        }
        let size = bytes.max(align).max(SMALLEST_BYTES).next_power_of_two();
        let reused = self.heap.free.get_mut(&size).and_then(Vec::pop);
        let address = reused.or_else(|| self.carve(size))?;
        self.heap.blocks.insert(address, Block { bytes: size, mapping: None });
        Some(address)
    }

    /// False if `address` is not a block that is in use.
    pub fn free(&mut self, address: u32) -> bool {
        let Some(block) = self.heap.blocks.remove(&address) else { return false };
        match block.mapping {
            Some(mapping) => _ = self.unmap_private(mapping),
            None => self.heap.free.entry(block.bytes).or_default().push(address),
        }
        true
    }

    /// The bytes that a block in use may hold.
    pub fn block_bytes(&self, address: u32) -> Option<u32> {
        self.heap.blocks.get(&address).map(|block| block.bytes)
    }

    fn carve(&mut self, size: u32) -> Option<u32> {
        let mut address = self.heap.arena.start.next_multiple_of(size.min(PAGE_BYTES));
        if address + size > self.heap.arena.end {
            address = self.map_zeroed(ARENA_BYTES)?;
            self.heap.arena.end = address + ARENA_BYTES;
        }
        self.heap.arena.start = address + size;
        Some(address)
    }
}
