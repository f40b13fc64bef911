//! Memory as it was at an earlier time, so that an op can be run a second time beside the first.

use super::heap::Heap;
use super::pages::Mappings;
use super::{Memory, PAGE_BYTES, Page};

pub(crate) struct Checkpoint {
    mappings: Mappings,
    heap: Heap,
}

impl Memory {
    pub(crate) fn has_shared_buffer(&self) -> bool {
        self.pages.has_shared_buffer()
    }

    /// It replaces the checkpoint before it.
    pub(crate) fn checkpoint(&mut self) -> Checkpoint {
        Checkpoint { mappings: self.pages.checkpoint(), heap: self.heap.clone() }
    }

    /// A second memory, as this one was at its latest checkpoint. Writes to it are its own.
    pub(crate) fn as_it_was(&self, checkpoint: &Checkpoint) -> Self {
        Self {
            pages: self.pages.as_it_was(&checkpoint.mappings),
            heap: checkpoint.heap.clone(),
            vtcm: self.vtcm(),
        }
    }

    /// Whether a buffer that the host sees was written since the checkpoint.
    pub(crate) fn has_results(&self) -> bool {
        self.pages.written().any(|address| self.page(address).has(Page::SHARED))
    }

    /// Whether both hold the same in every such page that either has written.
    pub(crate) fn has_same_results(&self, other: &Self) -> bool {
        let content = |memory: &Self, address| {
            let mut page = [0; PAGE_BYTES as usize];
            memory.read_in_page(address, &mut page);
            page
        };
        let written = self.pages.written().chain(other.pages.written());
        let mut results = written.filter(|&address| self.page(address).has(Page::SHARED));
        results.all(|address| content(self, address) == content(other, address))
    }
}
