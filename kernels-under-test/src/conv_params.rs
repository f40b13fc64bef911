//! A convolution's stride, padding and dilation, which no log prints.

use std::fmt;
use std::str::FromStr;

use hexprof_model::{KernelParams, Shape};
use serde::Serialize;

const LARGEST: u64 = 32767;
/// Larger values are offered as candidates only when they are stated.
const LIKELY_STRIDE: u64 = 8;
const LIKELY_DILATION: u64 = 4;
const LIKELY_PAD: u64 = 64;
/// What counts against a candidate, where each step of its stride counts 1.
const DILATION_ODDNESS: u64 = 16;
const MISSING_PAD_ODDNESS: u64 = 2;
const OTHER_PAD_ODDNESS: u64 = 10;

/// A value along the width and along the height. `2` is both; `2,1`, `2:1` and `2x1` are each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Pair(pub u64, pub u64);

impl Pair {
    fn along(self, axis: usize) -> u64 {
        [self.0, self.1][axis]
    }
}

impl FromStr for Pair {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (width, height) = text.split_once([',', ':', 'x']).unwrap_or((text, text));
        let number = |text: &str| text.trim().parse().ok().filter(|value| *value <= LARGEST);
        let pair = number(width).zip(number(height)).map(|(width, height)| Self(width, height));
        pair.ok_or_else(|| format!("expected N or WIDTH,HEIGHT, each from 0 to {LARGEST}"))
    }
}

impl fmt::Display for Pair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == self.1 { write!(f, "{}", self.0) } else { write!(f, "{},{}", self.0, self.1) }
    }
}

/// ggml's six params of a 2D convolution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct ConvParams {
    /// The input positions from one output position to the next.
    pub stride: Pair,
    /// The zeros added on each side of the input.
    pub pad: Pair,
    /// The input positions from one tap of the kernel to the next.
    pub dilation: Pair,
}

impl Default for ConvParams {
    fn default() -> Self {
        Self { stride: Pair(1, 1), pad: Pair(0, 0), dilation: Pair(1, 1) }
    }
}

impl ConvParams {
    /// The output's width and height, for the dims of a kernel and an input.
    pub(crate) fn output_size(&self, kernel: [u64; 4], input: [u64; 4]) -> Result<[u64; 2], String> {
        let along = |axis: usize| {
            let [stride, pad, dilation] = [self.stride, self.pad, self.dilation].map(|pair| pair.along(axis));
            if stride == 0 || dilation == 0 || stride.max(pad).max(dilation) > LARGEST {
                return Err(format!(
                    "stride and dilation must be from 1 to {LARGEST}, and padding at most that; these are {self}"
                ));
            }
            AxisParams { stride, pad, dilation }.output(kernel[axis], input[axis]).ok_or_else(|| {
                let [kw, kh, ..] = kernel;
                let [iw, ih, ..] = input;
                format!("a {kw}x{kh} kernel is larger than the padded {iw}x{ih} input at {self}")
            })
        };
        Ok([along(0)?, along(1)?])
    }
}

/// `stride 2,1 pad 1 dilation 1`.
impl fmt::Display for ConvParams {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stride {} pad {} dilation {}", self.stride, self.pad, self.dilation)
    }
}

/// What is known of a convolution's params, from flags or from a simulated log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StatedConv {
    /// [`ConvParams::stride`], if it is known.
    pub stride: Option<Pair>,
    /// [`ConvParams::pad`], if it is known.
    pub pad: Option<Pair>,
    /// [`ConvParams::dilation`], if it is known.
    pub dilation: Option<Pair>,
}

impl StatedConv {
    /// From the text of a [`crate::Plan`].
    pub fn from_plan_text(plan: &KernelParams) -> Self {
        let pair = |key| plan.value(key)?.parse().ok();
        Self { stride: pair("stride"), pad: pair("pad"), dilation: pair("dilation") }
    }

    /// Fills in what is not stated here.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self {
            stride: self.stride.or(other.stride),
            pad: self.pad.or(other.pad),
            dilation: self.dilation.or(other.dilation),
        }
    }

    /// What is not stated is stride 1, no padding and dilation 1.
    pub fn or_default(self) -> ConvParams {
        let default = ConvParams::default();
        ConvParams {
            stride: self.stride.unwrap_or(default.stride),
            pad: self.pad.unwrap_or(default.pad),
            dilation: self.dilation.unwrap_or(default.dilation),
        }
    }

    /// The params that agree with what is stated and give a logged convolution's output size, the most
    /// usual first. Values that differ between width and height are offered only if no equal ones fit.
    pub fn candidates(self, shape: &Shape) -> Vec<ConvParams> {
        match (shape.input(0), shape.input(1), shape.output()) {
            (Some(kernel), Some(input), Some(output)) => self.solve(kernel.dims, input.dims, output.dims),
            _ => Vec::new(),
        }
    }

    pub(crate) fn solve(self, kernel: [u64; 4], input: [u64; 4], output: [u64; 4]) -> Vec<ConvParams> {
        let [across, down] =
            [0, 1].map(|axis| self.solve_axis(axis, kernel[axis], input[axis], output[axis]));
        let mut pairs: Vec<_> = across.iter().flat_map(|x| down.iter().map(move |y| (*x, *y))).collect();
        if pairs.iter().any(|(x, y)| x == y) {
            pairs.retain(|(x, y)| x == y);
        }
        pairs.sort_by_key(|(x, y)| (x.oddness(kernel[0]) + y.oddness(kernel[1]), x.stride != y.stride));
        let params = pairs.into_iter().map(|(x, y)| ConvParams {
            stride: Pair(x.stride, y.stride),
            pad: Pair(x.pad, y.pad),
            dilation: Pair(x.dilation, y.dilation),
        });
        params.collect()
    }

    fn solve_axis(self, axis: usize, kernel: u64, input: u64, output: u64) -> Vec<AxisParams> {
        let stated = |pair: Option<Pair>| pair.map(|pair| vec![pair.along(axis)]);
        // The height of a 1D convolution has nothing to stride over.
        let can_stride = input > 1 || kernel > 1;
        // A patch embedding strides by its kernel; a pointwise layer strides by the ratio of the sizes.
        let mut strides: Vec<_> = (1..=if can_stride { LIKELY_STRIDE } else { 1 }).collect();
        strides.extend([kernel, input / output.max(1)].into_iter().filter(|s| (1..=LARGEST).contains(s)));
        strides.sort_unstable();
        strides.dedup();
        let dilations = (1..=if kernel > 1 { LIKELY_DILATION } else { 1 }).collect();
        let mut found = Vec::new();
        for dilation in stated(self.dilation).unwrap_or(dilations) {
            // More padding than this would give outputs that see no input.
            let reach = dilation.saturating_mul(kernel.saturating_sub(1));
            for pad in stated(self.pad).unwrap_or_else(|| (0..=reach.min(LIKELY_PAD)).collect()) {
                let strides = stated(self.stride).unwrap_or_else(|| strides.clone());
                let axes = strides.into_iter().map(|stride| AxisParams { stride, pad, dilation });
                found.extend(axes.filter(|axis| axis.output(kernel, input) == Some(output)));
            }
        }
        found
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct AxisParams {
    stride: u64,
    pad: u64,
    dilation: u64,
}

impl AxisParams {
    fn output(self, kernel: u64, input: u64) -> Option<u64> {
        let reach = self.dilation.checked_mul(kernel.checked_sub(1)?)?;
        let room = input.checked_add(self.pad.checked_mul(2)?)?.checked_sub(reach)?.checked_sub(1)?;
        Some(room.checked_div(self.stride)? + 1)
    }

    /// Ranks the candidates: most layers have no dilation, and pad by half the kernel if windows overlap.
    fn oddness(self, kernel: u64) -> u64 {
        let usual = if self.stride < kernel { self.dilation * (kernel - 1) / 2 } else { 0 };
        let padding = match self.pad {
            pad if pad == usual => 0,
            0 => MISSING_PAD_ODDNESS,
            _ => OTHER_PAD_ODDNESS,
        };
        DILATION_ODDNESS * self.dilation + padding + self.stride.min(LIKELY_STRIDE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn solve(stated: StatedConv, [kw, kh]: [u64; 2], [iw, ih]: [u64; 2], [ow, oh]: [u64; 2]) -> Vec<String> {
        let found = stated.solve([kw, kh, 8, 8], [iw, ih, 8, 1], [ow, oh, 8, 1]);
        found.iter().map(ConvParams::to_string).collect()
    }

    #[test]
    fn equal_sizes_leave_the_dilation_open() {
        let found = solve(StatedConv::default(), [3, 3], [56, 56], [56, 56]);
        assert_eq!(found[..2], ["stride 1 pad 1 dilation 1", "stride 1 pad 2 dilation 2"]);
        let stated = StatedConv { pad: Some(Pair(2, 2)), ..StatedConv::default() };
        assert_eq!(solve(stated, [3, 3], [56, 56], [56, 56]), ["stride 1 pad 2 dilation 2"]);
    }

    #[test]
    fn the_usual_layer_comes_first() {
        let layers = [
            ([7, 7], [224, 224], [112, 112], "stride 2 pad 3 dilation 1"),
            ([3, 3], [64, 500], [32, 250], "stride 2 pad 1 dilation 1"),
            ([14, 14], [224, 224], [16, 16], "stride 14 pad 0 dilation 1"),
            ([3, 3], [56, 56], [56, 28], "stride 1,2 pad 1 dilation 1"),
            ([3, 3], [16, 2], [8, 1], "stride 2 pad 1 dilation 1"),
            ([7, 7], [7, 7], [1, 1], "stride 1 pad 0 dilation 1"),
            ([3, 1], [3000, 1], [1500, 1], "stride 2,1 pad 1,0 dilation 1"),
        ];
        for (kernel, input, output, first) in layers {
            assert_eq!(solve(StatedConv::default(), kernel, input, output)[0], first);
        }
    }

    #[test]
    fn a_single_output_can_come_from_any_stride_that_passes_the_edge() {
        let stated = StatedConv { pad: Some(Pair(0, 0)), ..StatedConv::default() };
        let found = solve(stated, [3, 3], [4, 4], [1, 1]);
        let has = |stride: u64| found.contains(&format!("stride {stride} pad 0 dilation 1"));
        assert_eq!([1, 2, 3].map(has), [false, true, true]);
    }

    #[test]
    fn a_pointwise_layer_is_settled_and_nonsense_has_no_candidate() {
        assert_eq!(solve(StatedConv::default(), [1, 1], [32, 250], [32, 250]), ["stride 1 pad 0 dilation 1"]);
        assert!(solve(StatedConv::default(), [0, u64::MAX], [u64::MAX, 0], [0, 3]).is_empty());
    }
}
