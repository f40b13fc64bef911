//! Arguments, strings and results, as Hexagon's calling convention has them.

use crate::memory::PAGE_BYTES;
use crate::{Call, Fault, Outcome};

/// A function that does next to nothing still takes a few packets.
pub(super) const SHORT_CYCLES: u64 = 10;
/// A call into QuRT's kernel or one of the DSP's services, and back.
pub(super) const KERNEL_CYCLES: u64 = 200;
/// A byte-wise loop takes a packet for each.
const STRING_BYTE_CYCLES: u64 = 2;

impl Call<'_> {
    /// The first arguments, at most six.
    pub(super) fn words<const N: usize>(&mut self) -> [u32; N] {
        std::array::from_fn(|index| self.core().r(index as u8))
    }

    /// The 64-bit argument that starts at this even word.
    pub(super) fn pair(&self, index: u32) -> Result<u64, Fault> {
        Ok(u64::from(self.argument(index)?) | u64::from(self.argument(index + 1)?) << u32::BITS)
    }

    pub(super) fn int(&self, index: u32) -> Result<i32, Fault> {
        self.argument(index).map(u32::cast_signed)
    }

    pub(super) fn float(&self, index: u32) -> Result<f32, Fault> {
        self.argument(index).map(f32::from_bits)
    }

    pub(super) fn double(&self, index: u32) -> Result<f64, Fault> {
        self.pair(index).map(f64::from_bits)
    }

    /// How far from `address` the first byte is that `ends` accepts, or `limit`. It reads nothing beyond.
    pub(super) fn scan(&mut self, address: u32, limit: u32, ends: impl Fn(u8) -> bool) -> Result<u32, Fault> {
        const STEP: u32 = 64;
        const _: () = assert!(PAGE_BYTES.is_multiple_of(STEP));
        let mut length = 0;
        while length < limit {
            let at = address.wrapping_add(length);
            let mut buffer = [0; STEP as usize];
            let piece = &mut buffer[..(STEP - at % STEP).min(limit - length) as usize];
            self.memory().read(at, piece).map_err(|_| Fault::Read { address: at, bytes: 1 })?;
            let end = piece.iter().position(|&byte| ends(byte));
            length += end.unwrap_or(piece.len()) as u32;
            if end.is_some() {
                break;
            }
        }
        self.spend(STRING_BYTE_CYCLES * u64::from(length));
        Ok(length)
    }

    /// At most `limit` bytes of a string, without its zero.
    pub(super) fn string_up_to(&mut self, address: u32, limit: u32) -> Result<Vec<u8>, Fault> {
        let length = self.scan(address, limit, |byte| byte == 0)?;
        self.read(address, length)
    }

    /// The string that an argument points to.
    pub(super) fn string(&mut self, index: u32) -> Result<Vec<u8>, Fault> {
        self.string_up_to(self.argument(index)?, u32::MAX)
    }

    /// The string that an argument points to, for a message.
    pub(super) fn text(&mut self, index: u32) -> Result<String, Fault> {
        const MAX_BYTES: u32 = 1024;
        Ok(String::from_utf8_lossy(&self.string_up_to(self.argument(index)?, MAX_BYTES)?).into_owned())
    }

    /// Stores as much of `text` as fits in `room` bytes with a zero after it.
    pub(super) fn write_string(&mut self, address: u32, text: &[u8], room: u32) -> Result<(), Fault> {
        let Some(most) = room.checked_sub(1) else { return Ok(()) };
        self.write(address, &[&text[..text.len().min(most as usize)], &[0]].concat())
    }

    /// Stores a result where the caller asked for it, unless that is null.
    pub(super) fn write_if_asked(&mut self, address: u32, value: u32) -> Result<(), Fault> {
        if address == 0 { Ok(()) } else { self.write(address, &value.to_le_bytes()) }
    }

    /// Spends `cycles`, and returns `value`.
    #[expect(clippy::unnecessary_wraps, reason = "it is the last word of an import")]
    pub(super) fn finish(&mut self, cycles: u64, value: impl Returned) -> Result<Outcome, Fault> {
        self.spend(cycles);
        Ok(value.outcome())
    }
}

/// A value that a C function can return.
pub(super) trait Returned {
    fn outcome(self) -> Outcome;
}

macro_rules! returned {
    ($($kind:ty: |$value:ident| $outcome:expr;)*) => {$(
        impl Returned for $kind {
            fn outcome(self) -> Outcome {
                let $value = self;
                $outcome
            }
        }
    )*};
}

returned! {
    u32: |value| Outcome::Return(value);
    i32: |value| Outcome::Return(value.cast_unsigned());
    bool: |value| Outcome::Return(value.into());
    u64: |value| Outcome::Return64(value);
    i64: |value| Outcome::Return64(value.cast_unsigned());
    f32: |value| Outcome::Return(float_bits(value));
    f64: |value| Outcome::Return64(double_bits(value));
}

/// Hexagon's NaN has every bit set. Hosts differ in theirs, and a run must not.
pub(super) fn float_bits(value: f32) -> u32 {
    if value.is_nan() { u32::MAX } else { value.to_bits() }
}

pub(super) fn double_bits(value: f64) -> u64 {
    if value.is_nan() { u64::MAX } else { value.to_bits() }
}

/// For a service that changes nothing in an emulator, such as a vote for power.
pub(super) fn succeed(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    call.finish(KERNEL_CYCLES, 0)
}
