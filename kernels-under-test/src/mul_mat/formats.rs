//! How weights and activations are stored, in DDR and in VTCM.

use half::f16;
use hexprof_executor::DdrTensor;
use hexprof_model::GgmlType;

use super::SIDE;
use crate::sizes::{F16_BYTES, F32_BYTES, VECTOR_BYTES};

pub(super) const BLOCK: usize = SIDE as usize;
/// A quantised block starts with an fp16 scale.
const LEVELS_START: usize = F16_BYTES as usize;
/// q4_0 stores each level in a nibble, with this added.
const Q4_OFFSET: i8 = 8;
const NIBBLE_BITS: u32 = 4;
const LOW_NIBBLE: u8 = 0xf;

/// The values of a quantised block are its levels times its scale.
pub(super) struct QuantisedBlock {
    pub(super) scale: f32,
    pub(super) levels: [i8; BLOCK],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    F32,
    F16,
    Q8,
    Q4,
}

impl Format {
    pub(super) fn of(ty: &GgmlType) -> Option<Self> {
        let known = [
            (GgmlType::F32, Self::F32),
            (GgmlType::F16, Self::F16),
            (GgmlType::Q8_0, Self::Q8),
            (GgmlType::Q4_0, Self::Q4),
        ];
        known.into_iter().find(|known| known.0 == *ty).map(|known| known.1)
    }

    pub(super) fn is_quantised(self) -> bool {
        matches!(self, Self::Q8 | Self::Q4)
    }

    /// The bytes of 32 elements in DDR.
    pub(super) fn block_bytes(self) -> u64 {
        match self {
            Self::F32 => F32_BYTES * SIDE,
            Self::F16 => F16_BYTES * SIDE,
            Self::Q8 => F16_BYTES + SIDE,
            Self::Q4 => F16_BYTES + SIDE / 2,
        }
    }

    /// The bytes of `elements` in DDR.
    pub(super) fn bytes(self, elements: u64) -> u64 {
        elements * self.block_bytes() / SIDE
    }

    /// The room for 32 by 32 elements in VTCM, where every tile starts on a vector.
    pub(super) fn vtcm_tile_bytes(self) -> u64 {
        (SIDE * self.block_bytes()).next_multiple_of(VECTOR_BYTES)
    }

    /// Widens whole elements or blocks.
    pub(super) fn decode(self, bytes: &[u8], values: &mut [f32]) {
        match self {
            Self::F32 => {
                values.iter_mut().zip(bytes.as_chunks().0).for_each(|(v, b)| *v = f32::from_le_bytes(*b));
            }
            Self::F16 => values
                .iter_mut()
                .zip(bytes.as_chunks().0)
                .for_each(|(v, b)| *v = f16::from_le_bytes(*b).to_f32()),
            Self::Q8 | Self::Q4 => {
                for (values, block) in values.chunks_mut(BLOCK).zip(bytes.chunks(self.block_bytes() as usize))
                {
                    let QuantisedBlock { scale, levels } = self.unpack(block);
                    values
                        .iter_mut()
                        .zip(levels)
                        .for_each(|(value, level)| *value = scale * f32::from(level));
                }
            }
        }
    }

    #[inline]
    pub(super) fn unpack(self, block: &[u8]) -> QuantisedBlock {
        let mut levels = [0; BLOCK];
        if self == Self::Q4 {
            for (index, byte) in block[LEVELS_START..][..BLOCK / 2].iter().enumerate() {
                levels[index] = (byte & LOW_NIBBLE).cast_signed() - Q4_OFFSET;
                levels[index + BLOCK / 2] = (byte >> NIBBLE_BITS).cast_signed() - Q4_OFFSET;
            }
        } else {
            levels.copy_from_slice(bytemuck::cast_slice(&block[LEVELS_START..][..BLOCK]));
        }
        QuantisedBlock { scale: f16::from_le_bytes([block[0], block[1]]).to_f32(), levels }
    }

    /// Narrows values; quantised activations are always q8_0.
    pub(super) fn encode(self, values: &[f32], bytes: &mut [u8]) {
        match self {
            Self::F32 => {
                bytes.as_chunks_mut().0.iter_mut().zip(values).for_each(|(b, v)| *b = v.to_le_bytes());
            }
            Self::F16 => bytes
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(values)
                .for_each(|(b, v)| *b = f16::from_f32(*v).to_le_bytes()),
            Self::Q8 | Self::Q4 => {
                let largest = values.iter().fold(0.0, |largest: f32, value| largest.max(value.abs()));
                let scale = largest / f32::from(i8::MAX);
                bytes[..LEVELS_START].copy_from_slice(&f16::from_f32(scale).to_le_bytes());
                for (byte, value) in bytes[LEVELS_START..].iter_mut().zip(values) {
                    // A block of zeros divides 0 by 0, and NaN casts to 0.
                    *byte = ((value / scale).round() as i8).cast_unsigned();
                }
            }
        }
    }
}

/// Quantised weights as the backend loads them: tiles of 32 rows by one block, along K first. The last
/// tiles are filled up with zero rows.
pub(super) fn repack(weights: &DdrTensor) -> Vec<u8> {
    let [k, n, planes, volumes] = weights.tensor().dims;
    let size = weights.tensor().ty.block_bytes().unwrap_or_default() as usize;
    let mut tiles = Vec::new();
    for (i2, i3) in (0..planes * volumes).map(|batch| (batch % planes, batch / planes)) {
        for (first, block) in
            (0..n).step_by(BLOCK).flat_map(|first| (0..k / SIDE).map(move |block| (first, block)))
        {
            let end = tiles.len() + BLOCK * size;
            for row in first..n.min(first + SIDE) {
                tiles.extend_from_slice(&weights.bytes()[weights.offset([block, row, i2, i3])..][..size]);
            }
            tiles.resize(end, 0);
        }
    }
    tiles
}
