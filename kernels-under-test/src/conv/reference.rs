//! Convolutions straight from ggml's definition. Nothing here is shared with the kernels or planners.

use rayon::prelude::*;

use crate::{OpKind, OpSpec, Pair};

/// Outputs are summed so many at a time, which keeps the sums in the host's registers.
const BATCH: usize = 32;

/// CONV_2D or CONV_2D_DW. All three tensors are in the order of their dims, whatever their strides.
pub(crate) fn convolve(op: &OpSpec, weights: &[f32], input: &[f32]) -> Vec<f32> {
    let [kw, kh, depth, _] = op.inputs[0].dims().map(|size| size as usize);
    let [iw, ih, ..] = op.inputs[1].dims().map(|size| size as usize);
    let [ow, oh, cout, _] = op.output().dims().map(|size| size as usize);
    let sizes = |Pair(across, down)| (across as usize, down as usize);
    let (s0, s1) = sizes(op.conv.stride);
    let (p0, p1) = sizes(op.conv.pad);
    let (d0, d1) = sizes(op.conv.dilation);
    // The output channels that read the same `depth` input channels.
    let group = match op.kind {
        OpKind::Conv2d => cout,
        OpKind::Conv2dDw => 1,
        OpKind::MulMat | OpKind::Copy => {
            unreachable!("only the convolutions' kernels ask for this reference")
        }
    };

    // For each weight of a channel, the input that it meets at each of some outputs.
    let patches = |planes: &[f32], first: usize| {
        let corners: [_; BATCH] = std::array::from_fn(|at| ((first + at) % ow * s0, (first + at) / ow * s1));
        let patch = |at: usize| {
            let x = at % kw * d0;
            let y = at / kw % kh * d1;
            let plane = &planes[at / (kw * kh) * iw * ih..];
            corners.map(|(left, top)| match ((left + x).wrapping_sub(p0), (top + y).wrapping_sub(p1)) {
                (column, row) if column < iw && row < ih => plane[row * iw + column],
                _ => 0.0,
            })
        };
        (0..depth * kh * kw).map(patch).collect::<Vec<_>>()
    };
    let each_group = input.par_chunks(depth * iw * ih).enumerate().map(|(index, planes)| {
        let filters = weights.chunks(depth * kh * kw).skip(index * group % cout).take(group);
        let sums: Vec<Vec<_>> = (0..(ow * oh).div_ceil(BATCH))
            .into_par_iter()
            .map(|batch| {
                let patches = patches(planes, batch * BATCH);
                filters.clone().map(|filter| weighted_sums(filter, &patches)).collect()
            })
            .collect();
        let plane = |channel: usize| sums.iter().flat_map(move |batch| batch[channel]).take(ow * oh);
        (0..group).flat_map(plane).collect::<Vec<_>>()
    });
    each_group.collect::<Vec<_>>().concat()
}

fn weighted_sums(filter: &[f32], patches: &[[f32; BATCH]]) -> [f32; BATCH] {
    let mut sums = [0.0; BATCH];
    for (weight, values) in filter.iter().zip(patches) {
        for at in 0..BATCH {
            sums[at] += weight * values[at];
        }
    }
    sums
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
        let weights = [1.0, 10.0, 100.0, 1000.0];
        let input = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
        assert_eq!(run("CONV_2D 2:2 x 3:2", StatedConv::default(), &weights, &input), [5421.0, 6532.0]);
        let strided = StatedConv { stride: Some(Pair(2, 2)), pad: Some(Pair(1, 1)), dilation: None };
        assert_eq!(run("CONV_2D 2:2 x 3:2", strided, &weights, &input), [1000.0, 3200.0, 40.0, 65.0]);
        let dilated = StatedConv { dilation: Some(Pair(2, 1)), ..StatedConv::default() };
        assert_eq!(run("CONV_2D 2:2 x 3:2", dilated, &weights, &input), [6431.0]);
    }

    #[test]
    fn only_the_full_convolution_sums_over_channels() {
        let none = StatedConv::default();
        let input = [1.0, 2.0, 3.0, 4.0];
        assert_eq!(run("CONV_2D 1:1:2:1 x 2:1:2", none, &[1.0, 10.0], &input), [31.0, 42.0]);
        assert_eq!(run("CONV_2D_DW 1:1:1:2 x 2:1:2", none, &[1.0, 10.0], &input), [1.0, 2.0, 30.0, 40.0]);
    }
}
