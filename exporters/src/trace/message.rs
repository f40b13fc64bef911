//! Protobuf's wire format, written into one buffer without a second pass for the lengths.

/// Each byte of a varint holds this many bits of the number.
const VARINT_BITS: u32 = 7;
/// The top bit of such a byte says that more bytes follow.
const MORE_BYTES: usize = 1 << VARINT_BITS;
/// A field's tag has its wire type in this many low bits, and its number above them.
const WIRE_TYPE_BITS: u32 = 3;

#[derive(Clone, Copy)]
enum WireType {
    Varint = 0,
    Fixed64 = 1,
    WithLength = 2,
}

#[derive(Default)]
pub(super) struct Message(pub(super) Vec<u8>);

impl Message {
    #[inline]
    fn varint(&mut self, mut value: u64) {
        while value >= MORE_BYTES as u64 {
            self.0.push(value as u8 | MORE_BYTES as u8);
            value >>= VARINT_BITS;
        }
        self.0.push(value as u8);
    }

    #[inline]
    fn tag(&mut self, field: u32, wire_type: WireType) {
        self.varint(u64::from(field << WIRE_TYPE_BITS | wire_type as u32));
    }

    #[inline]
    pub(super) fn number(&mut self, field: u32, value: u64) {
        self.tag(field, WireType::Varint);
        self.varint(value);
    }

    pub(super) fn fixed(&mut self, field: u32, value: u64) {
        self.tag(field, WireType::Fixed64);
        self.0.extend(value.to_le_bytes());
    }

    pub(super) fn bytes(&mut self, field: u32, bytes: &[u8]) {
        self.tag(field, WireType::WithLength);
        self.varint(bytes.len() as u64);
        self.0.extend_from_slice(bytes);
    }

    #[inline]
    pub(super) fn nested(&mut self, field: u32, fill: impl FnOnce(&mut Self)) {
        self.tag(field, WireType::WithLength);
        self.0.push(0);
        let start = self.0.len();
        fill(self);
        match self.0.len() - start {
            length @ ..MORE_BYTES => self.0[start - 1] = length as u8,
            length => {
                let mut prefix = Self::default();
                prefix.varint(length as u64);
                self.0.splice(start - 1..start, prefix.0);
            }
        }
    }
}
