//! MUL_MAT straight from ggml's definition. Nothing here is shared with the kernels or planners.

use hexprof_executor::DdrTensor;
use hexprof_model::GgmlType;
use rayon::prelude::*;

use crate::{OpSpec, data};

const PARTIAL_SUMS: usize = 16;
const BLOCK_ELEMENTS: usize = 32;
const SCALE_BYTES: usize = 2;
const NIBBLE_VALUES: u8 = 16;
const Q4_OFFSET: f32 = 8.0;

/// Every output in turn, in the order of its dims.
pub(super) fn multiply(op: &OpSpec, inputs: &[DdrTensor]) -> Vec<f32> {
    let inputs: Vec<_> = inputs.iter().map(values).collect();
    let has_addend = op.op.ends_with("+ADD");
    let activation = if op.op.ends_with("_NX") { inputs.len() - 1 } else { 1 };
    let weights: Vec<_> =
        (0..inputs.len() - usize::from(has_addend)).filter(|at| *at != activation).collect();
    let dims = |at: usize| op.inputs[at].dims().map(|size| size as usize);
    let [k, m, b2, b3] = dims(activation);
    let mut outputs = Vec::new();
    for &at in &weights[weights.len() - op.outputs.len()..] {
        let [_, n, w2, w3] = dims(at);
        let mut output = vec![0.0; n * m * b2 * b3];
        output.par_chunks_mut(n).enumerate().for_each(|(row, sums)| {
            let i1 = row % m;
            let i2 = row / m % b2;
            let i3 = row / m / b2;
            let matrix = &inputs[at][(i3 / (b3 / w3) * w2 + i2 / (b2 / w2)) * n * k..];
            for (sum, weights) in sums.iter_mut().zip(matrix.chunks(k)) {
                *sum = dot(weights, &inputs[activation][row * k..][..k]);
            }
            if has_addend {
                let [_, a1, a2, a3] = dims(2);
                let addend = &inputs[2][((i3 % a3 * a2 + i2 % a2) * a1 + i1 % a1) * n..];
                sums.iter_mut().zip(addend).for_each(|(sum, added)| *sum += added);
            }
        });
        outputs.append(&mut output);
    }
    outputs
}

/// It keeps partial sums, so that it vectorises.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let (a, a_rest) = a.as_chunks::<PARTIAL_SUMS>();
    let (b, b_rest) = b.as_chunks::<PARTIAL_SUMS>();
    let mut sums = [0.0; PARTIAL_SUMS];
    for (a, b) in a.iter().zip(b) {
        (0..PARTIAL_SUMS).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    a_rest.iter().zip(b_rest).map(|(a, b)| a * b).chain(sums).sum()
}

/// A quantised block is an fp16 scale and then 32 integers. q4_0 holds elements 0 to 15 in the low
/// nibbles and the others in the high ones, each with 8 added.
fn values(tensor: &DdrTensor) -> Vec<f32> {
    let ty = &tensor.tensor().ty;
    let [k, n, planes, volumes] = tensor.tensor().dims;
    if ![GgmlType::Q8_0, GgmlType::Q4_0].contains(ty) {
        return data::values(tensor);
    }
    let mut values = Vec::with_capacity((k * n * planes * volumes) as usize);
    let blocks = k / BLOCK_ELEMENTS as u64;
    for (row, block) in (0..n * planes * volumes).flat_map(|row| (0..blocks).map(move |block| (row, block))) {
        let bytes = &tensor.bytes()[tensor.offset([block, row % n, row / n % planes, row / (n * planes)])..];
        let scale = data::float_at(bytes, 0, SCALE_BYTES as u64);
        let quants = bytes[SCALE_BYTES..].iter();
        if *ty == GgmlType::Q8_0 {
            values.extend(quants.take(BLOCK_ELEMENTS).map(|byte| scale * f32::from(byte.cast_signed())));
        } else {
            let pairs = quants.take(BLOCK_ELEMENTS / 2);
            let value = |nibble: u8| scale * (f32::from(nibble) - Q4_OFFSET);
            values.extend(pairs.clone().map(|byte| value(byte % NIBBLE_VALUES)));
            values.extend(pairs.map(|byte| value(byte / NIBBLE_VALUES)));
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::WrittenOp;

    #[test]
    fn a_q4_0_block_times_a_row_is_as_worked_out_by_hand() {
        let op = WrittenOp { types: Some("q4_0 x f32".into()), ..WrittenOp::new("MUL_MAT 32:1 x 32:1") }
            .spec()
            .unwrap();
        let mut inputs: Vec<_> =
            op.inputs.iter().map(|input| DdrTensor::zeroed(&input.tensor).unwrap()).collect();
        // The scale is 0.5, element 0 is 3 - 8, and element 16 is 15 - 8.
        inputs[0].bytes_mut()[..3].copy_from_slice(&[0x00, 0x38, 0xf3]);
        inputs[1].bytes_mut()[..4].copy_from_slice(&1f32.to_le_bytes());
        inputs[1].bytes_mut()[64..68].copy_from_slice(&100f32.to_le_bytes());
        assert_eq!(multiply(&op, &inputs), [347.5]);
    }
}
