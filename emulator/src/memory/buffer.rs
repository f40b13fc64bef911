//! Host memory that backs a part of the guest's address space.

use std::fs::File;
use std::io;

use memmap2::{MmapOptions, MmapRaw};

use super::PAGE_BYTES;

/// Whole pages of host memory, either private or shared with another process through a file.
#[derive(Debug)]
pub struct Buffer {
    mapping: MmapRaw,
    shared: bool,
}

impl Buffer {
    /// Maps `bytes` of a file from `offset`, a multiple of 4 KiB. The file must not shrink while it is mapped.
    pub fn of_file(file: &File, offset: u64, bytes: u32) -> io::Result<Self> {
        let file_bytes = file.metadata()?.len();
        let fits = offset.checked_add(bytes.into()).is_some_and(|end| end <= file_bytes);
        if bytes == 0 || !fits || !offset.is_multiple_of(PAGE_BYTES.into()) {
            let message = format!("{bytes} bytes at {offset} are no whole pages of a buffer of {file_bytes}");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        let mapping = MmapOptions::new().offset(offset).len(whole_pages(bytes)).map_raw(file)?;
        Ok(Self { mapping, shared: true })
    }

    /// Zeroed memory, which the host provides only as it is touched.
    pub(super) fn zeroed(bytes: u32) -> io::Result<Self> {
        let mapping = MmapOptions::new().len(whole_pages(bytes)).map_anon()?;
        Ok(Self { mapping: mapping.into(), shared: false })
    }

    pub(super) fn is_shared(&self) -> bool {
        self.shared
    }

    pub(super) fn pages(&self) -> usize {
        self.mapping.len() / PAGE_BYTES as usize
    }

    /// The host's address of the first byte, a multiple of 4 KiB.
    pub(super) fn host_address(&self) -> usize {
        self.mapping.as_mut_ptr().expose_provenance()
    }
}

fn whole_pages(bytes: u32) -> usize {
    (bytes as usize).max(1).next_multiple_of(PAGE_BYTES as usize)
}
