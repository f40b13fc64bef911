//! Seeded contents for tensors, and their values as numbers.

use fastrand::Rng;
use half::f16;
use hexprof_executor::DdrTensor;
use hexprof_model::GgmlType;

use crate::sizes::F32_BYTES;

/// The largest size of a quant of each type.
const Q4_RANGE: f32 = 8.0;
const Q8_RANGE: f32 = 128.0;

/// The f16 or f32 at `offset`, told apart by its `size`.
#[inline]
pub(crate) fn float_at(bytes: &[u8], offset: u64, size: u64) -> f32 {
    match bytes[offset as usize..][..size as usize] {
        [a, b, c, d] => f32::from_le_bytes([a, b, c, d]),
        [a, b] => f16::from_le_bytes([a, b]).to_f32(),
        _ => f32::NAN,
    }
}

/// Where each element or block starts, in the order of the dims.
fn offsets(tensor: &DdrTensor) -> impl Iterator<Item = usize> + use<> {
    let tensor = tensor.tensor();
    let [ne0, ne1, ne2, ne3] = tensor.dims;
    let [nb0, nb1, nb2, nb3] = tensor.strides.unwrap_or_default();
    let blocks = ne0 / tensor.ty.block_elements().unwrap_or(1);
    let rows = (0..ne1 * ne2 * ne3)
        .map(move |row| row % ne1 * nb1 + row / ne1 % ne2 * nb2 + row / (ne1 * ne2) * nb3);
    rows.flat_map(move |row| (0..blocks).map(move |block| (row + block * nb0) as usize))
}

/// The elements of an f32, f16 or i32 tensor, in the order of its dims.
pub(crate) fn values(tensor: &DdrTensor) -> Vec<f32> {
    let bytes = tensor.bytes();
    let ty = &tensor.tensor().ty;
    let size = ty.block_bytes().unwrap_or(F32_BYTES);
    let is_integer = *ty == GgmlType::I32;
    let mut values = Vec::with_capacity(tensor.tensor().elements().unwrap_or(0) as usize);
    offsets(tensor).for_each(|offset| {
        let value = float_at(bytes, offset as u64, size);
        values.push(if is_integer { value.to_bits().cast_signed() as f32 } else { value });
    });
    values
}

/// Fills a tensor evenly with values up to `largest` either way. Says whether it knew the type.
pub(crate) fn randomise(tensor: &mut DdrTensor, largest: f32, random: &mut Rng) -> bool {
    let ty = tensor.tensor().ty.clone();
    let size = ty.block_bytes().unwrap_or(0) as usize;
    let write: fn(&mut [u8], f32, &mut Rng) = match ty.name() {
        "f32" => |to, value, _| to.copy_from_slice(&value.to_le_bytes()),
        "f16" => |to, value, _| to.copy_from_slice(&f16::from_f32(value).to_le_bytes()),
        "i32" => |to, value, _| to.copy_from_slice(&(value as i32).to_le_bytes()),
        "q4_0" => |to, value, random| quantised_block(to, value / Q4_RANGE, random),
        "q8_0" => |to, value, random| quantised_block(to, value / Q8_RANGE, random),
        _ => return false,
    };
    let offsets = offsets(tensor);
    let bytes = tensor.bytes_mut();
    offsets
        .for_each(|offset| write(&mut bytes[offset..][..size], largest * (2.0 * random.f32() - 1.0), random));
    true
}

/// An fp16 scale, then the quants.
fn quantised_block(block: &mut [u8], scale: f32, random: &mut Rng) {
    block[..2].copy_from_slice(&f16::from_f32(scale).to_le_bytes());
    random.fill(&mut block[2..]);
}
