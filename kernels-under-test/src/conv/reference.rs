//! Convolutions straight from ggml's definition. Nothing here is shared with the kernels or planners.

use rayon::prelude::*;

use crate::{OpKind, OpSpec, Pair};

/// CONV_2D or CONV_2D_DW. All three tensors are in the order of their dims, whatever their strides.
pub(crate) fn convolve(op: &OpSpec, weights: &[f32], input: &[f32]) -> Vec<f32> {
    let [kw, kh, depth, _] = op.inputs[0].dims().map(|size| size as usize);
    let [iw, ih, cin, _] = op.inputs[1].dims().map(|size| size as usize);
    let [ow, oh, cout, images] = op.output().dims().map(|size| size as usize);
    let sizes = |Pair(across, down)| (across as usize, down as usize);
    let ((s0, s1), (p0, p1), (d0, d1)) = (sizes(op.conv.stride), sizes(op.conv.pad), sizes(op.conv.dilation));

    let mut output = vec![0.0; ow * oh * cout * images];
    output.par_chunks_mut(ow * oh).enumerate().for_each(|(index, sums)| {
        let (image, co) = (index / cout, index % cout);
        let first_channel = if op.kind == OpKind::Conv2dDw { co } else { 0 };
        for (at, weight) in weights[co * depth * kh * kw..][..depth * kh * kw].iter().enumerate() {
            let (x, y, ci) = (at % kw, at / kw % kh, first_channel + at / (kw * kh));
            let plane = &input[(image * cin + ci) * ih * iw..][..ih * iw];
            // Outputs to the left of this one see only padding under this weight.
            let first = p0.saturating_sub(x * d0).div_ceil(s0);
            let first_column = first * s0 + x * d0 - p0;
            if first >= ow || first_column >= iw {
                continue;
            }
            for (row, sums) in sums.chunks_exact_mut(ow).enumerate() {
                if let Some(row) = (row * s1 + y * d1).checked_sub(p1).filter(|row| *row < ih) {
                    add_scaled(
                        &mut sums[first..],
                        *weight,
                        &plane[row * iw + first_column..(row + 1) * iw],
                        s0,
                    );
                }
            }
        }
    });
    output
}

fn add_scaled(sums: &mut [f32], weight: f32, values: &[f32], step: usize) {
    // The first form vectorises, which the second does not even with a step of 1.
    if step == 1 {
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
    } else {
        sums.iter_mut().zip(values.iter().step_by(step)).for_each(|(sum, value)| *sum += weight * value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{StatedConv, WrittenOp};

    fn run(text: &str, conv: StatedConv, weights: &[f32], input: &[f32]) -> Vec<f32> {
        convolve(&WrittenOp { conv, ..WrittenOp::new(text) }.spec().unwrap(), weights, input)
    }

    #[test]
    fn the_kernel_is_not_flipped_and_padding_is_zero() {
        let (weights, input) = ([1.0, 10.0, 100.0, 1000.0], [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
        assert_eq!(run("CONV_2D 2:2 x 3:2", StatedConv::default(), &weights, &input), [5421.0, 6532.0]);
        let strided = StatedConv { stride: Some(Pair(2, 2)), pad: Some(Pair(1, 1)), dilation: None };
        assert_eq!(run("CONV_2D 2:2 x 3:2", strided, &weights, &input), [1000.0, 3200.0, 40.0, 65.0]);
        let dilated = StatedConv { dilation: Some(Pair(2, 1)), ..StatedConv::default() };
        assert_eq!(run("CONV_2D 2:2 x 3:2", dilated, &weights, &input), [6431.0]);
    }

    #[test]
    fn only_the_full_convolution_sums_over_channels() {
        let (none, input) = (StatedConv::default(), [1.0, 2.0, 3.0, 4.0]);
        assert_eq!(run("CONV_2D 1:1:2:1 x 2:1:2", none, &[1.0, 10.0], &input), [31.0, 42.0]);
        assert_eq!(run("CONV_2D_DW 1:1:1:2 x 2:1:2", none, &[1.0, 10.0], &input), [1.0, 2.0, 30.0, 40.0]);
    }
}
