//! HVX's loads and stores. An unaligned one is two of these, and a scatter or gather one for each element.

use super::Core;
use crate::hazards::LineMask;
use crate::memory::VECTOR_BYTES;
use crate::{Accessor, Fault, Stall};

type VectorBytes = [u8; VECTOR_BYTES as usize];

const WHOLE_LINE: LineMask = !0;

impl Core {
    /// Loads the aligned vector that holds `address`.
    #[inline(always)]
    pub(crate) fn load_vector(&mut self, address: u32) -> VectorBytes {
        self.load_vector_part(address, WHOLE_LINE)
    }

    /// The same, where only the bytes whose bits are set in `used` matter: half of an unaligned load.
    #[inline(always)]
    pub(crate) fn load_vector_part(&mut self, address: u32, used: u128) -> VectorBytes {
        let address = address & !(VECTOR_BYTES - 1);
        self.note_vector_access(address, used, false);
        let mut bytes = [0; _];
        if !self.memory.read_in_page(address, &mut bytes) {
            self.fail(Fault::Read { address, bytes: VECTOR_BYTES });
        }
        bytes
    }

    /// Stores to the aligned vector that holds `address`.
    #[inline(always)]
    pub(crate) fn store_vector(&mut self, address: u32, bytes: &VectorBytes) {
        let address = address & !(VECTOR_BYTES - 1);
        self.note_vector_access(address, WHOLE_LINE, true);
        if !self.memory.write_in_page(address, bytes) {
            self.store_slowly(address, bytes);
        }
    }

    /// Stores the bytes whose bits are set in `enabled`, and leaves the others untouched.
    pub(crate) fn store_vector_masked(&mut self, address: u32, bytes: &VectorBytes, enabled: u128) {
        let address = address & !(VECTOR_BYTES - 1);
        if enabled != 0 {
            self.note_vector_access(address, enabled, true);
        }
        // Run by run, since the host's program may be writing the bytes between them.
        let mut left = enabled;
        while left != 0 {
            let start = left.trailing_zeros();
            let end = start + (left >> start).trailing_ones();
            let run = &bytes[start as usize..end as usize];
            if !self.memory.write_in_page(address + start, run) {
                self.store_slowly(address + start, run);
            }
            left &= WHOLE_LINE.checked_shl(end).unwrap_or(0);
        }
    }

    /// The time of one scatter or gather instruction, for each vector of offsets.
    pub(crate) fn time_scatter(&mut self) {
        self.stall(Stall::Vtcm, self.costs.scatter);
    }

    /// One element of a gather, or the old value of an accumulating scatter.
    #[inline(always)]
    pub(crate) fn gather_element<const N: usize>(&mut self, address: u32) -> [u8; N] {
        let mut bytes = [0; N];
        if self.note_element(address, N as u32, false) && !self.memory.read_in_page(address, &mut bytes) {
            self.memory.read(address, &mut bytes).unwrap_or_else(|fault| self.fail(fault));
        }
        bytes
    }

    /// One element of a scatter.
    #[inline(always)]
    pub(crate) fn scatter_element<const N: usize>(&mut self, address: u32, bytes: [u8; N]) {
        if self.note_element(address, N as u32, true) && !self.memory.write_in_page(address, &bytes) {
            self.store_slowly(address, &bytes);
        }
    }

    #[inline(always)]
    fn note_element(&mut self, address: u32, bytes: u32, writes: bool) -> bool {
        if !self.is_vtcm(address) {
            self.fail(Fault::OutsideVtcm { user: "a scatter or gather", address });
            return false;
        }
        let site = self.site();
        self.recorder.touch(address, site, Accessor::Hvx, writes);
        if let Some(hazards) = &mut self.hazards {
            hazards.access_range(self.thread.slot, site, address, bytes, writes);
        }
        true
    }

    #[inline(always)]
    fn note_vector_access(&mut self, address: u32, mask: LineMask, writes: bool) {
        let site = self.site();
        if self.is_vtcm(address) {
            self.recorder.touch(address, site, Accessor::Hvx, writes);
        } else {
            self.time_cached_vector(address, writes);
        }
        if let Some(hazards) = &mut self.hazards {
            hazards.access_line(self.thread.slot, site, address, mask, writes);
        }
    }

    #[inline(never)]
    fn time_cached_vector(&mut self, address: u32, writes: bool) {
        let now = self.thread.clock;
        let stall = if writes {
            self.caches.store(address, now, &self.costs)
        } else {
            self.caches.vector_load(address, now, &self.costs)
        };
        self.stall(Stall::CacheMiss, stall);
    }

    #[cold]
    fn store_slowly(&mut self, address: u32, bytes: &[u8]) {
        self.memory.write(address, bytes).unwrap_or_else(|fault| self.fail(fault));
    }
}
