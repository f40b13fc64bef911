//! The messages between the stand-in (`stand-in/link.h`) and the server.
//!
//! A message is a header of two 32-bit words, and then fields. The first word is a request's kind or a reply's
//! status, and the second counts the bytes of the fields. A field is a 64-bit number, or such a count and that
//! many bytes. All is little-endian. A reply has fields only if its status is 0.

use std::io::{self, Read, Write};

use super::queue::{QueuePacket, Reference};

/// In place of a status: the emulator has stopped, and the program must end.
pub(crate) const STOPPED: i32 = i32::MIN;

/// `enum request` of `link.h`.
mod kind {
    pub(super) const ALLOCATE: u32 = 1;
    pub(super) const FREE: u32 = 2;
    pub(super) const MAP: u32 = 3;
    pub(super) const UNMAP: u32 = 4;
    pub(super) const CAPABILITY: u32 = 5;
    pub(super) const RESERVE: u32 = 6;
    pub(super) const OPEN: u32 = 7;
    pub(super) const INVOKE: u32 = 8;
    pub(super) const CLOSE: u32 = 9;
    pub(super) const QUEUE_CREATE: u32 = 10;
    pub(super) const QUEUE_CLOSE: u32 = 11;
    pub(super) const QUEUE_WRITE: u32 = 12;
    pub(super) const QUEUE_READ: u32 = 13;
    pub(super) const QUEUE_PEEK: u32 = 14;
    pub(super) const UNSUPPORTED: u32 = 15;
}

/// What the host program asks for. A `domain` names a session, and an `fd` a block of its shared memory.
#[derive(Debug, PartialEq)]
pub(crate) enum Request {
    Allocate { process: u32, fd: u32 },
    Free { fd: u32 },
    Map { domain: u32, fd: u32, bytes: u64, flags: u32 },
    Unmap { domain: u32, fd: u32 },
    Capability { domain: u32, attribute: u32 },
    Reserve,
    Open { uri: String },
    Invoke { handle: u32, scalars: Scalars, arguments: Vec<Argument> },
    Close { handle: u32 },
    QueueCreate { domain: u32 },
    QueueClose { queue: u32 },
    QueueWrite { queue: u32, packet: QueuePacket },
    QueueRead { queue: u32, max_buffers: u32, max_bytes: u32 },
    QueuePeek { queue: u32 },
    Unsupported { what: String },
}

/// FastRPC's word that names a call's method, and counts its arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scalars(pub u32);

impl Scalars {
    const INPUTS_SHIFT: u32 = 16;
    const OUTPUTS_SHIFT: u32 = 8;

    pub(crate) fn inputs(self) -> usize {
        usize::from((self.0 >> Self::INPUTS_SHIFT) as u8)
    }

    fn outputs(self) -> usize {
        usize::from((self.0 >> Self::OUTPUTS_SHIFT) as u8)
    }
}

/// One argument of a call into the library.
#[derive(Debug, PartialEq)]
pub(crate) enum Argument {
    /// Copied to the NPU, or back. An output has no `data`.
    Copied { bytes: u32, data: Vec<u8> },
    /// A part of shared memory, which the NPU uses in place.
    Shared { bytes: u32, fd: u32, offset: u32 },
    /// A handle, which only opening and closing pass.
    Handle(u64),
}

impl Request {
    /// Waits for the next request. It fails once the program has ended.
    pub(crate) fn receive(link: &mut impl Read) -> io::Result<Self> {
        let mut header = [[0; size_of::<u32>()]; 2];
        link.read_exact(header.as_flattened_mut())?;
        let [kind, bytes] = header.map(u32::from_le_bytes);
        let mut fields = Vec::new();
        link.take(bytes.into()).read_to_end(&mut fields)?;
        Self::parse(kind, &mut Fields(&fields)).ok_or_else(|| io::ErrorKind::InvalidData.into())
    }

    fn parse(kind: u32, fields: &mut Fields) -> Option<Self> {
        Some(match kind {
            kind::ALLOCATE => Self::Allocate { process: fields.word()?, fd: fields.word()? },
            kind::FREE => Self::Free { fd: fields.word()? },
            kind::MAP => Self::Map {
                domain: fields.word()?,
                fd: fields.word()?,
                bytes: fields.number()?,
                flags: fields.word()?,
            },
            kind::UNMAP => Self::Unmap { domain: fields.word()?, fd: fields.word()? },
            kind::CAPABILITY => Self::Capability { domain: fields.word()?, attribute: fields.word()? },
            kind::RESERVE => Self::Reserve,
            kind::OPEN => Self::Open { uri: fields.text()? },
            kind::INVOKE => {
                let handle = fields.word()?;
                let scalars = Scalars(fields.word()?);
                let arguments = (0..scalars.inputs() + scalars.outputs()).map(|_| fields.argument());
                Self::Invoke { handle, scalars, arguments: arguments.collect::<Option<_>>()? }
            }
            kind::CLOSE => Self::Close { handle: fields.word()? },
            kind::QUEUE_CREATE => Self::QueueCreate { domain: fields.word()? },
            kind::QUEUE_CLOSE => Self::QueueClose { queue: fields.word()? },
            kind::QUEUE_WRITE => Self::QueueWrite { queue: fields.word()?, packet: fields.packet()? },
            kind::QUEUE_READ => Self::QueueRead {
                queue: fields.word()?,
                max_buffers: fields.word()?,
                max_bytes: fields.word()?,
            },
            kind::QUEUE_PEEK => Self::QueuePeek { queue: fields.word()? },
            kind::UNSUPPORTED => Self::Unsupported { what: fields.text()? },
            _ => return None,
        })
    }
}

struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    fn number(&mut self) -> Option<u64> {
        let (number, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(u64::from_le_bytes(*number))
    }

    /// A number that the NPU's 32 bits cannot hold becomes one that nothing has, and so is refused later.
    fn word(&mut self) -> Option<u32> {
        Some(self.number()?.try_into().unwrap_or(u32::MAX))
    }

    fn bytes(&mut self) -> Option<Vec<u8>> {
        let count = self.word()? as usize;
        self.0.split_off(..count).map(<[u8]>::to_vec)
    }

    fn text(&mut self) -> Option<String> {
        Some(String::from_utf8_lossy(&self.bytes()?).into_owned())
    }

    fn argument(&mut self) -> Option<Argument> {
        let bytes = self.word()?;
        let is_shared = self.word()? != 0;
        Some(if is_shared {
            Argument::Shared { bytes, fd: self.word()?, offset: self.word()? }
        } else {
            Argument::Copied { bytes, data: self.bytes()? }
        })
    }

    fn reference(&mut self) -> Option<Reference> {
        Some(Reference { fd: self.word()?, bytes: self.word()?, offset: self.word()?, flags: self.word()? })
    }

    fn packet(&mut self) -> Option<QueuePacket> {
        let flags = self.word()?;
        let buffers = (0..self.word()?).map(|_| self.reference()).collect::<Option<_>>()?;
        Some(QueuePacket { flags, buffers, message: self.bytes()? })
    }
}

/// The answer to a request. By default it is a plain success.
#[derive(Debug, Default)]
pub(crate) struct Reply {
    status: i32,
    fields: Vec<u8>,
}

impl Reply {
    pub(crate) fn of_status(status: i32) -> Self {
        Self { status, fields: Vec::new() }
    }

    pub(crate) fn number(mut self, number: u32) -> Self {
        self.fields.extend(u64::from(number).to_le_bytes());
        self
    }

    pub(crate) fn bytes(self, bytes: &[u8]) -> Self {
        let mut reply = self.number(bytes.len() as u32);
        reply.fields.extend(bytes);
        reply
    }

    pub(crate) fn packet(self, packet: &QueuePacket) -> Self {
        let head = self.number(packet.flags_read()).number(packet.buffers.len() as u32);
        packet.buffers.iter().flat_map(Reference::words).fold(head, Self::number).bytes(&packet.message)
    }

    pub(crate) fn send(&self, link: &mut impl Write) -> io::Result<()> {
        let bytes = self.fields.len() as u32;
        link.write_all(&[&self.status.to_le_bytes(), &bytes.to_le_bytes(), &self.fields[..]].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(kind: u32, numbers: &[u64]) -> Vec<u8> {
        let header = [kind, numbers.len() as u32 * 8].map(u32::to_le_bytes).concat();
        header.into_iter().chain(numbers.iter().flat_map(|number| number.to_le_bytes())).collect()
    }

    #[test]
    fn a_request_that_is_cut_or_unknown_is_refused() {
        let write = message(12, &[1, 0, 1, 7, 64, 128, 0, 0]);
        assert!(matches!(Request::receive(&mut &write[..]), Ok(Request::QueueWrite { queue: 1, .. })));
        for length in 0..write.len() {
            assert!(Request::receive(&mut &write[..length]).is_err(), "{length}");
        }
        assert!(Request::receive(&mut &message(99, &[])[..]).is_err());
        assert!(Request::receive(&mut &message(7, &[u64::MAX])[..]).is_err());
    }
}
