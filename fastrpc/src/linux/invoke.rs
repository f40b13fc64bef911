//! A call's arguments in the NPU's memory, as a skel expects them: an array of `remote_arg`.

use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;

use hexprof_emulator::Memory;

use super::buffers;
use super::error::Status;
use super::wire::Argument;

/// A `remote_arg` is an address and a length, or a handle.
const SLOT_BYTES: u32 = 8;
/// FastRPC starts each buffer on a line of the cache, and vector code relies on that.
const ALIGNMENT: u32 = 128;

/// The blocks of the host's shared memory, by their fds.
pub(crate) type Files = HashMap<u32, Arc<File>>;

enum Placed {
    Copy { address: u32, bytes: u32 },
    Mapping { address: u32 },
    Nothing,
}

/// The arguments of one call. [`Self::release`] frees them.
pub(crate) struct Arguments {
    /// Of the array.
    pub address: u32,
    placed: Vec<Placed>,
}

/// What a call gave back through one argument.
pub(crate) struct Output {
    /// Empty unless the argument was a copy.
    pub data: Vec<u8>,
    /// Its slot, taken as a handle.
    pub handle: u64,
}

impl Arguments {
    pub(crate) fn place(arguments: &[Argument], files: &Files, memory: &mut Memory) -> Result<Self, Status> {
        let address = memory.allocate(arguments.len() as u32 * SLOT_BYTES, SLOT_BYTES);
        let mut all = Self { address: address.ok_or(Status::NO_MEMORY)?, placed: Vec::new() };
        for argument in arguments {
            if let Err(status) = all.add(argument, files, memory) {
                all.release(memory);
                return Err(status);
            }
        }
        Ok(all)
    }

    fn slot(&self, index: usize) -> u32 {
        self.address + index as u32 * SLOT_BYTES
    }

    fn add(&mut self, argument: &Argument, files: &Files, memory: &mut Memory) -> Result<(), Status> {
        let buffer = |address: u32, bytes: u32| u64::from(bytes) << u32::BITS | u64::from(address);
        let place = self.slot(self.placed.len());
        let contents = match *argument {
            Argument::Handle(handle) => {
                self.placed.push(Placed::Nothing);
                handle
            }
            Argument::Copied { bytes: 0, .. } | Argument::Shared { bytes: 0, .. } => {
                self.placed.push(Placed::Nothing);
                0
            }
            Argument::Copied { bytes, ref data } => {
                let address = memory.allocate(bytes, ALIGNMENT).ok_or(Status::NO_MEMORY)?;
                self.placed.push(Placed::Copy { address, bytes });
                let mut data = data.clone();
                data.resize(bytes as usize, 0);
                memory.write(address, &data).map_err(|_| Status::NO_MEMORY)?;
                buffer(address, bytes)
            }
            Argument::Shared { bytes, fd, offset } => {
                let file = files.get(&fd).ok_or(Status::BAD_PARAMETER)?;
                let address = buffers::map(file, offset, bytes, memory)?;
                self.placed.push(Placed::Mapping { address });
                buffer(address, bytes)
            }
        };
        memory.write(place, &contents.to_le_bytes()).map_err(|_| Status::NO_MEMORY)
    }

    /// What the arguments from number `first` on now hold. It fails if the library has freed one.
    pub(crate) fn outputs(&self, first: usize, memory: &Memory) -> Result<Vec<Output>, Status> {
        let output = |(index, placed): (usize, &Placed)| {
            let mut slot = [0; SLOT_BYTES as usize];
            memory.read(self.slot(index), &mut slot).ok()?;
            let mut data = Vec::new();
            if let Placed::Copy { address, bytes } = *placed {
                data.resize(bytes as usize, 0);
                memory.read(address, &mut data).ok()?;
            }
            Some(Output { data, handle: u64::from_le_bytes(slot) })
        };
        self.placed.iter().enumerate().skip(first).map(output).collect::<Option<_>>().ok_or(Status::BAD_STATE)
    }

    pub(crate) fn release(self, memory: &mut Memory) {
        for placed in self.placed {
            match placed {
                Placed::Copy { address, .. } => drop(memory.free(address)),
                Placed::Mapping { address } => buffers::unmap(address, memory),
                Placed::Nothing => {}
            }
        }
        memory.free(self.address);
    }
}
