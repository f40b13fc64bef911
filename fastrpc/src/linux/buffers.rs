//! The host's shared memory, as one session has it.
//!
//! The host may share far more than 4 GiB with a session. Only what is mapped takes addresses.

use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;

use hexprof_emulator::{Buffer, Memory};

use super::error::Status;

const PAGE_BYTES: u32 = 4096;

/// `FASTRPC_MAP_FD_DELAYED` and `FASTRPC_MAP_FD_NOMAP` leave it to the library to map the buffer.
const DELAYING_FLAGS: [u32; 2] = [3, 16];

struct Shared {
    file: Arc<File>,
    bytes: u32,
    /// Where the driver itself has mapped all of it.
    address: Option<u32>,
}

#[derive(Default)]
pub(crate) struct Buffers {
    by_fd: HashMap<u32, Shared>,
    /// What the library has mapped: the fd at each address.
    mapped: HashMap<u32, u32>,
}

impl Buffers {
    /// `fastrpc_mmap`.
    pub(crate) fn share(
        &mut self,
        fd: u32,
        file: Arc<File>,
        bytes: u64,
        flags: u32,
        memory: &mut Memory,
    ) -> Result<(), Status> {
        if self.by_fd.contains_key(&fd) {
            return Err(Status::ALREADY);
        }
        let bytes = u32::try_from(bytes).map_err(|_| Status::NO_MEMORY)?;
        let address = (!DELAYING_FLAGS.contains(&flags)).then(|| map(&file, 0, bytes, memory)).transpose()?;
        self.by_fd.insert(fd, Shared { file, bytes, address });
        Ok(())
    }

    /// `fastrpc_munmap`. What the library has mapped stays until the library lets go of it.
    pub(crate) fn withdraw(&mut self, fd: u32, memory: &mut Memory) -> Result<(), Status> {
        let shared = self.by_fd.remove(&fd).ok_or(Status::BAD_PARAMETER)?;
        if let Some(address) = shared.address {
            memory.unmap(address);
        }
        Ok(())
    }

    pub(crate) fn bytes_of(&self, fd: u32) -> Option<u32> {
        Some(self.by_fd.get(&fd)?.bytes)
    }

    /// Where a buffer is, if the driver or the library has mapped it.
    pub(crate) fn address_of(&self, fd: u32) -> Option<u32> {
        let by_library =
            || self.mapped.iter().filter(|(_, of)| **of == fd).map(|(address, _)| *address).min();
        self.by_fd.get(&fd)?.address.or_else(by_library)
    }

    /// `HAP_mmap`.
    pub(crate) fn map(
        &mut self,
        fd: u32,
        offset: u32,
        bytes: u32,
        memory: &mut Memory,
    ) -> Result<u32, Status> {
        let shared = self.by_fd.get(&fd).ok_or(Status::BAD_PARAMETER)?;
        let address = map(&shared.file, offset, bytes, memory)?;
        self.mapped.insert(address, fd);
        Ok(address)
    }

    /// `HAP_munmap`.
    pub(crate) fn unmap(&mut self, address: u32, memory: &mut Memory) -> Result<(), Status> {
        self.mapped.remove(&address).ok_or(Status::BAD_PARAMETER)?;
        unmap(address, memory);
        Ok(())
    }
}

/// Maps the pages that hold a part of a file, and gives the address of the part.
pub(crate) fn map(file: &File, offset: u32, bytes: u32, memory: &mut Memory) -> Result<u32, Status> {
    let lead = offset % PAGE_BYTES;
    let buffer = Buffer::of_file(file, (offset - lead).into(), bytes.saturating_add(lead));
    let buffer = buffer.map_err(|_| Status::BAD_PARAMETER)?;
    Ok(memory.map(buffer).ok_or(Status::NO_MEMORY)? + lead)
}

/// Undoes [`map`].
pub(crate) fn unmap(address: u32, memory: &mut Memory) {
    memory.unmap(address - address % PAGE_BYTES);
}
