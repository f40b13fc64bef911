//! Scalar loads and stores, locked ones, cache operations, and an import's access to whole ranges.

use super::Core;
use crate::hazards::Order;
use crate::memory::Page;
use crate::{Accessor, Fault, Stall};

/// What a locked load saw. The store succeeds if the memory still holds it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reservation {
    address: u32,
    value: u64,
}

impl Core {
    /// Loads `N` aligned bytes (1, 2, 4 or 8), without sign.
    #[inline(never)]
    pub(crate) fn load<const N: usize>(&mut self, address: u32) -> u64 {
        let mut bytes = [0; 8];
        let usual = !self.observed && self.is_usual::<N>(address);
        if !(usual && self.memory.read_in_page(address, &mut bytes[..N])) {
            return self.load_carefully(address, N as u32, Order::Plain);
        }
        self.time_cached_load(address);
        u64::from_le_bytes(bytes)
    }

    /// Stores the low `N` bytes (1, 2, 4 or 8) at an aligned address.
    #[inline(never)]
    pub(crate) fn store<const N: usize>(&mut self, address: u32, value: u64) {
        let usual = !self.observed && self.is_usual::<N>(address);
        if !(usual && self.memory.write_in_page(address, &value.to_le_bytes()[..N])) {
            return self.store_carefully(address, N as u32, value, Order::Plain);
        }
        self.time_cached_store(address);
    }

    /// `memw_aq` and `memd_aq`.
    pub(crate) fn load_acquire<const N: usize>(&mut self, address: u32) -> u64 {
        self.load_carefully(address, N as u32, Order::Atomic)
    }

    /// `memw_rl` and `memd_rl`.
    pub(crate) fn store_release<const N: usize>(&mut self, address: u32, value: u64) {
        self.store_carefully(address, N as u32, value, Order::Atomic);
    }

    /// `memw_locked` and `memd_locked`, as loads.
    pub(crate) fn load_locked<const N: usize>(&mut self, address: u32) -> u64 {
        let value = self.load_acquire::<N>(address);
        self.thread.reservation = Some(Reservation { address, value });
        value
    }

    /// `memw_locked` and `memd_locked`, as stores. True if it stored.
    pub(crate) fn store_conditional<const N: usize>(&mut self, address: u32, value: u64) -> bool {
        let reservation = self.thread.reservation.take().filter(|held| held.address == address);
        let holds = reservation.is_some_and(|held| self.peek(address, N as u32) == Some(held.value));
        if holds {
            self.store_release::<N>(address, value);
        }
        holds
    }

    /// `dcfetch`.
    pub(crate) fn prefetch(&mut self, address: u32) {
        self.prefetch_box(address, 1, 1, 0);
    }

    /// `l2fetch`: `height` rows of `width` bytes. Like the hardware's, it passes over what is not mapped.
    pub(crate) fn prefetch_box(&mut self, address: u32, width: u32, height: u32, stride: u32) {
        /// More than the cache holds would only cost the host time.
        const LARGEST_BYTES: u32 = 2 << 20;
        if self.trial.is_some() || self.is_vtcm(address) {
            return;
        }
        for row in 0..height.min(LARGEST_BYTES / width.max(1)) {
            let start = address.wrapping_add(row.wrapping_mul(stride));
            self.caches.prefetch(start, width, self.thread.clock, &self.costs);
        }
    }

    /// `dccleana`, and with `invalidate`, `dccleaninva` and `dcinva`.
    pub(crate) fn flush_line(&mut self, address: u32, invalidate: bool) {
        if self.trial.is_some() {
            return;
        }
        if invalidate {
            self.caches.invalidate(address);
        }
        self.stall(Stall::CacheMiss, self.costs.flush_line);
    }

    #[inline(always)]
    pub(crate) fn is_vtcm(&self, address: u32) -> bool {
        self.memory.page(address).has(Page::VTCM)
    }

    /// Checks and times an import's read or write of a range, before it moves the data.
    pub(crate) fn touch_range(&mut self, address: u32, bytes: u32, writes: bool) -> Result<(), Fault> {
        let flag = if writes { Page::WRITE } else { Page::READ };
        if let Some(address) = self.memory.first_without(address, bytes, flag) {
            return Err(if writes {
                Fault::Write { address, bytes }
            } else {
                Fault::Read { address, bytes }
            });
        }
        let site = self.site();
        if self.is_vtcm(address) {
            self.recorder.touch_range(address, bytes, site, Accessor::Scalar, writes);
        } else {
            let stall = self.caches.stream(address, bytes, self.thread.clock, &self.costs);
            self.stall(Stall::CacheMiss, stall);
        }
        if let Some(hazards) = &mut self.hazards {
            hazards.access_range(self.thread.slot, site, address, bytes, writes);
            if writes && bytes != 0 {
                hazards.check_descriptor(self.thread.slot, site, address, bytes);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn is_usual<const N: usize>(&self, address: u32) -> bool {
        address.is_multiple_of(N as u32) && !self.is_vtcm(address)
    }

    #[inline(always)]
    fn time_cached_load(&mut self, address: u32) {
        let stall = self.caches.scalar_load(address, self.thread.clock, &self.costs);
        self.stall(Stall::CacheMiss, stall);
        self.count_data_access(address);
    }

    #[inline(always)]
    fn time_cached_store(&mut self, address: u32) {
        let stall = self.caches.store(address, self.thread.clock, &self.costs);
        self.stall(Stall::CacheMiss, stall);
        self.count_data_access(address);
    }

    #[inline(always)]
    fn count_data_access(&mut self, address: u32) {
        if self.memory.page(address).has(Page::DATA) {
            self.thread.tallies.count_scalar_ddr();
        }
    }

    /// The value in memory, as a trial sees it if one is on.
    pub(super) fn peek(&self, address: u32, bytes: u32) -> Option<u64> {
        let mut value = [0; size_of::<u64>()];
        let part = &mut value[..bytes as usize];
        self.memory.read_in_page(address, part).then_some(())?;
        if let Some(trial) = &self.trial {
            trial.overlay(address, part);
        }
        Some(u64::from_le_bytes(value))
    }

    fn load_carefully(&mut self, address: u32, bytes: u32, order: Order) -> u64 {
        /// LLVM compiles `__builtin_trap` to a load from here.
        const TRAP: u32 = 0xbadc_0fee;
        if !address.is_multiple_of(bytes) {
            self.fail(match address {
                TRAP => Fault::Aborted("the program reached __builtin_trap".into()),
                _ => Fault::Misaligned { address, bytes },
            });
            return 0;
        }
        let Some(value) = self.peek(address, bytes) else {
            self.fail(Fault::Read { address, bytes });
            return 0;
        };
        if let Some(trial) = &mut self.trial {
            trial.note_load(address, bytes, value);
            return value;
        }
        let site = self.site();
        if self.is_vtcm(address) {
            self.stall(Stall::Vtcm, self.costs.scalar_vtcm);
            self.recorder.touch(address, site, Accessor::Scalar, false);
        } else {
            self.time_cached_load(address);
        }
        if let Some(hazards) = &mut self.hazards {
            hazards.scalar_load(&self.thread, &self.memory, address, bytes, order);
        }
        value
    }

    fn store_carefully(&mut self, address: u32, bytes: u32, value: u64, order: Order) {
        if !address.is_multiple_of(bytes) {
            return self.fail(Fault::Misaligned { address, bytes });
        }
        let data = &value.to_le_bytes()[..bytes as usize];
        if self.trial.is_some() {
            let before = self.peek(address, bytes).map(u64::to_le_bytes);
            let changes = before.is_none_or(|before| !before.starts_with(data));
            return self.trial.iter_mut().for_each(|trial| trial.note_store(address, data, changes));
        }
        if let Some(hazards) = &mut self.hazards {
            hazards.scalar_store(&self.thread, &self.memory, address, bytes, order);
        }
        if self.memory.write(address, data).is_err() {
            return self.fail(Fault::Write { address, bytes });
        }
        if self.is_vtcm(address) {
            self.recorder.touch(address, self.site(), Accessor::Scalar, true);
        } else {
            self.time_cached_store(address);
        }
    }
}
