//! A `dspqueue`: packets to the NPU, and packets back.

use std::collections::VecDeque;

use hexprof_emulator::ThreadId;

use super::buffers::Buffers;
use super::error::Status;

pub(crate) const MAX_BUFFERS: u32 = 64;
pub(crate) const MAX_MESSAGE_BYTES: u32 = 1 << 16;
const HAS_MESSAGE: u32 = 1;
const HAS_BUFFERS: u32 = 2;

/// A part of a shared buffer that a packet points to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Reference {
    pub fd: u32,
    pub bytes: u32,
    pub offset: u32,
    pub flags: u32,
}

impl Reference {
    /// In the order of `struct dspqueue_buffer`.
    pub(crate) fn words(&self) -> [u32; 4] {
        [self.fd, self.bytes, self.offset, self.flags]
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct QueuePacket {
    pub flags: u32,
    pub buffers: Vec<Reference>,
    pub message: Vec<u8>,
}

impl QueuePacket {
    /// The flags that its reader gets.
    pub(crate) fn flags_read(&self) -> u32 {
        let message = if self.message.is_empty() { 0 } else { HAS_MESSAGE };
        let buffers = if self.buffers.is_empty() { 0 } else { HAS_BUFFERS };
        self.flags | message | buffers
    }

    /// Refuses a packet that is too large or points outside its buffers. A size of 0 becomes the whole buffer.
    pub(crate) fn checked(mut self, shared: &Buffers) -> Result<Self, Status> {
        if self.buffers.len() > MAX_BUFFERS as usize || self.message.len() > MAX_MESSAGE_BYTES as usize {
            return Err(Status::BAD_PARAMETER);
        }
        for part in &mut self.buffers {
            let room = shared.bytes_of(part.fd).and_then(|whole| whole.checked_sub(part.offset));
            let room = room.filter(|&room| part.bytes <= room).ok_or(Status::BAD_PARAMETER)?;
            if part.bytes == 0 {
                part.bytes = room;
            }
        }
        Ok(self)
    }
}

/// The packets that go one way.
#[derive(Default)]
pub(crate) struct Packets(pub VecDeque<QueuePacket>);

impl Packets {
    pub(crate) fn peek(&self) -> Result<&QueuePacket, Status> {
        self.0.front().ok_or(Status::WOULD_BLOCK)
    }

    /// A packet that the reader has no room for stays.
    pub(crate) fn take(&mut self, max_buffers: u32, max_bytes: u32) -> Result<QueuePacket, Status> {
        let next = self.peek()?;
        if next.buffers.len() > max_buffers as usize || next.message.len() > max_bytes as usize {
            return Err(Status::TOO_SMALL);
        }
        self.0.pop_front().ok_or(Status::WOULD_BLOCK)
    }
}

/// The library's function that hears of new packets.
#[derive(Clone, Copy)]
pub(crate) struct Callback {
    pub function: u32,
    pub context: u32,
    /// The thread that runs it now. The driver never runs it twice at once.
    pub thread: Option<ThreadId>,
}

#[derive(Default)]
pub(crate) struct Queue {
    pub requests: Packets,
    pub responses: Packets,
    /// The library has imported it, and not yet closed it.
    pub is_imported: bool,
    pub callback: Option<Callback>,
    /// A request has come since the callback was last started.
    pub has_news: bool,
    /// The library has written nothing since the last request came, or since it read one.
    pub is_unanswered: bool,
}
