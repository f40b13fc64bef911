//! The permute network's stages, each of which trades bytes that lie a power of two apart.

use super::catalog::Catalog;
use super::register::{BYTES, Register};

/// A vector as 64-bit chunks. A stage moves bytes within chunks, or whole chunks.
type Chunks = [u64; CHUNKS];
const CHUNKS: usize = BYTES / 8;

/// Runs `$stage::<DISTANCE>($arguments)` for each distance in the list.
macro_rules! stages {
    ($stage:ident $arguments:tt for $($distance:literal)*) => { $($stage::<$distance> $arguments;)* };
}

pub(super) fn add(catalog: &mut Catalog) {
    let mut hot = catalog.hot();
    hot.whole_pair(
        "Vdd = vshuff(Vu,Vv,Rt8)",
        #[inline(always)]
        |s| shuffle(s.v(), s.u(), s.rt()),
    );
    hot.whole_pair(
        "Vdd = vdeal(Vu,Vv,Rt8)",
        #[inline(always)]
        |s| deal(s.v(), s.u(), s.rt()),
    );
    hot.whole(
        "Vd = vdelta(Vu,Vv)",
        #[inline(always)]
        |s| {
            let mut data = chunks(s.u());
            stages!(route(&mut data, &chunks(s.v())) for 64 32 16 8 4 2 1);
            register(&data)
        },
    );
    hot.whole(
        "Vd = vrdelta(Vu,Vv)",
        #[inline(always)]
        |s| {
            let mut data = chunks(s.u());
            stages!(route(&mut data, &chunks(s.v())) for 1 2 4 8 16 32 64);
            register(&data)
        },
    );
    let mut cold = catalog.cold();
    cold.custom("vshuff(Vy,Vx,Rt)", |core, operands| {
        let [low, high] = shuffle(core.v(operands.x), core.v(operands.y), core.r(operands.t));
        *core.v_mut(operands.x) = low;
        *core.v_mut(operands.y) = high;
    });
    cold.custom("vdeal(Vy,Vx,Rt)", |core, operands| {
        let [low, high] = deal(core.v(operands.x), core.v(operands.y), core.r(operands.t));
        *core.v_mut(operands.x) = low;
        *core.v_mut(operands.y) = high;
    });
}

#[inline(always)]
fn chunks(register: &Register) -> Chunks {
    let mut chunks = [0; CHUNKS];
    for (chunk, bytes) in chunks.iter_mut().zip(register.bytes.as_chunks().0) {
        *chunk = u64::from_le_bytes(*bytes);
    }
    chunks
}

#[inline(always)]
fn register(chunks: &Chunks) -> Register {
    let mut register = Register::default();
    for (bytes, chunk) in register.bytes.as_chunks_mut().0.iter_mut().zip(chunks) {
        *bytes = chunk.to_le_bytes();
    }
    register
}

#[inline(always)]
fn shuffle(low: &Register, high: &Register, control: u32) -> [Register; 2] {
    let mut pair = [chunks(low), chunks(high)];
    stages!(transpose(&mut pair, control) for 1 2 4 8 16 32 64);
    [register(&pair[0]), register(&pair[1])]
}

#[inline(always)]
fn deal(low: &Register, high: &Register, control: u32) -> [Register; 2] {
    let mut pair = [chunks(low), chunks(high)];
    stages!(transpose(&mut pair, control) for 64 32 16 8 4 2 1);
    [register(&pair[0]), register(&pair[1])]
}

/// The bytes of a chunk that are the lower of two which lie `distance` apart, for a distance below 8.
const fn lower_bytes(distance: usize) -> u64 {
    u64::MAX / ((1 << (8 * (distance % 8))) + 1)
}

/// If `control` has the bit `DISTANCE`, trades the upper blocks of the low vector for the lower blocks of the
/// high one.
#[inline(always)]
fn transpose<const DISTANCE: usize>(pair: &mut [Chunks; 2], control: u32) {
    if control as usize & DISTANCE == 0 {
        return;
    }
    let [low, high] = *pair;
    let bits = 8 * (DISTANCE % 8);
    for k in 0..CHUNKS {
        if DISTANCE < 8 {
            let changed = (low[k] >> bits ^ high[k]) & lower_bytes(DISTANCE);
            pair[0][k] = low[k] ^ changed << bits;
            pair[1][k] = high[k] ^ changed;
        } else if k & (DISTANCE / 8) == 0 {
            pair[1][k] = low[k ^ (DISTANCE / 8)];
        } else {
            pair[0][k] = high[k ^ (DISTANCE / 8)];
        }
    }
}

/// Each byte whose control byte has the bit `DISTANCE` takes the value of the byte that lies so far away.
#[inline(always)]
fn route<const DISTANCE: usize>(data: &mut Chunks, control: &Chunks) {
    const LOW_BITS: u64 = u64::from_le_bytes([1; 8]);
    let old = *data;
    let bits = 8 * (DISTANCE % 8);
    let lower = lower_bytes(DISTANCE);
    for k in 0..CHUNKS {
        let far = if DISTANCE < 8 {
            old[k] >> bits & lower | (old[k] & lower) << bits
        } else {
            old[k ^ (DISTANCE / 8)]
        };
        let takes = (control[k] >> DISTANCE.ilog2() & LOW_BITS) * 0xff;
        data[k] = far & takes | old[k] & !takes;
    }
}
