//! The work that one execution of an op stands for, from its dims and ggml's type sizes.
//!
//! Dims do not always settle the bytes: they do not say which experts or rows an op picked. Such a count
//! is the most that the op can touch, and is marked so. A rate made from it is no measurement.

use hexprof_model::{Batch, EventKind, Op, OpClass, Shape, Tensor};

/// The place of the mask among an op's inputs.
const SOFT_MAX_MASK: usize = 1;
const ATTENTION_MASK: usize = 3;

/// `None` where the log lacks a type, a figure overflows, or the op has no agreed count of FLOPs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// A multiply and an add are two.
    pub flops: Option<u64>,
    /// Each operand read or written once. A kernel that fetches its input again moves more.
    pub bytes: Option<u64>,
    /// `bytes` is an upper bound: the op may have touched only a part of an operand.
    pub bytes_at_most: bool,
}

impl Cost {
    /// From the op's line alone.
    pub fn of(shape: &Shape) -> Self {
        match shape.class() {
            OpClass::Product => Self::of_product(shape, None).unwrap_or_default(),
            OpClass::ExpertProduct => Self::of_experts(shape).unwrap_or_default(),
            class => Self {
                flops: flops(shape, class),
                bytes: bytes(shape),
                bytes_at_most: class == OpClass::Unknown || picks_rows(shape),
            },
        }
    }

    /// Like [`Self::of`], with the experts that the op's events show to have run.
    pub fn of_op(batch: &Batch, op: &Op) -> Self {
        Self::from_events(batch, op).unwrap_or_else(|| Self::of(op.shape()))
    }

    /// `None` unless the op's events say more than its line.
    pub(crate) fn from_events(batch: &Batch, op: &Op) -> Option<Self> {
        Self::of_product(op.shape(), Some(experts_run(batch, op)?))
    }

    fn of_experts(shape: &Shape) -> Option<Self> {
        let possible = possible_experts(shape)?;
        let cost = Self::of_product(shape, Some(*possible.end()))?;
        Some(Self { bytes_at_most: possible.start() < possible.end(), ..cost })
    }

    /// Older builds print one result of a fused op that wrote several. They all have the same rows.
    fn of_product(shape: &Shape, experts: Option<u64>) -> Option<Self> {
        let (weights, activation) = shape.matmul_operands()?;
        let output = shape.output()?;
        let rows = output.rows()?;
        // A gated product has been seen in no log, so its operands are trusted only if their dims agree.
        let agrees = |weight: &&Tensor| weight.dims[..2] == [activation.dims[0], output.dims[0]];
        if shape.is_gated_product() && !weights.iter().all(agrees) {
            return None;
        }
        let is_weight = |input: &&Tensor| weights.iter().any(|weight| std::ptr::eq(*weight, *input));
        let others = shape.inputs.iter().flatten().filter(|input| !is_weight(input)).map(Tensor::bytes);
        let read = weights.iter().map(|weight| slices(weight, 2, experts.unwrap_or(u64::MAX)));
        let results = if shape.is_gated_product() { &weights[..1] } else { &weights[..] };
        let written = results.iter().map(|weight| output.ty.bytes(weight.dims[1])?.checked_mul(rows));
        Some(Self {
            flops: sum(weights.iter().map(|weight| product([2, weight.dims[0], weight.dims[1], rows]))),
            bytes: sum(others.chain(read).chain(written)),
            bytes_at_most: false,
        })
    }
}

/// One token picks distinct experts, and all tokens together at most one for each result row.
pub(crate) fn possible_experts(shape: &Shape) -> Option<std::ops::RangeInclusive<u64>> {
    let output = shape.output()?;
    let most = shape.input(0)?.dims[2].min(output.rows()?);
    Some(output.dims[1].min(most)..=most)
}

/// On HMX, MUL_MAT_ID has one INIT span for its scan of the ids, and one for each expert that has rows.
pub(crate) fn experts_run(batch: &Batch, op: &Op) -> Option<u64> {
    if !batch.traced || !op.complete || batch.group.is_some() || op.shape().op != "MUL_MAT_ID" {
        return None;
    }
    let count =
        |kind| batch.spans_of(op).flat_map(|(_, spans)| spans).filter(|span| span.kind() == kind).count();
    let experts = (count(EventKind::INIT) as u64).checked_sub(1)?;
    let each_has_a_job = count(EventKind::HMX_COMP) as u64 >= experts;
    Some(experts).filter(|experts| {
        each_has_a_job && possible_experts(op.shape()).is_some_and(|it| it.contains(experts))
    })
}

/// Whether it reads several rows by their numbers, which may all be the same.
fn picks_rows(shape: &Shape) -> bool {
    matches!(shape.op.as_str(), "GET_ROWS" | "REPEAT+GET_ROWS" | "ADD_ID")
        && shape.output().and_then(Tensor::rows) > Some(1)
}

fn product(factors: impl IntoIterator<Item = u64>) -> Option<u64> {
    factors.into_iter().try_fold(1, u64::checked_mul)
}

fn sum(terms: impl IntoIterator<Item = Option<u64>>) -> Option<u64> {
    terms.into_iter().try_fold(0, |total: u64, term| total.checked_add(term?))
}

fn flops(shape: &Shape, class: OpClass) -> Option<u64> {
    let first = shape.input(0)?;
    let results = shape.output()?.elements()?;
    let [width, height, depth, _] = first.dims;
    match class {
        OpClass::Convolution if shape.op == "CONV_3D" => {
            product([2, results, width, height, depth, channels_in_3d(shape)?])
        }
        OpClass::Convolution => product([2, results, width, height, depth]),
        OpClass::DepthwiseConvolution => product([2, results, width, height]),
        OpClass::Attention => {
            let keys = shape.input(1)?;
            let values = shape.input(2)?;
            product([2, first.rows()?, keys.dims[1], keys.dims[0].checked_add(values.dims[0])?])
        }
        OpClass::Copy => Some(0),
        _ => None,
    }
}

/// The last dims are `in * out` for the kernel, `in * batch` for the input and `out * batch` for the result.
fn channels_in_3d(shape: &Shape) -> Option<u64> {
    let all = shape.input(0)?.dims[3].checked_mul(shape.input(1)?.dims[3])?;
    let of_result = shape.output()?.dims[3];
    let channels = all.checked_div(of_result)?.isqrt();
    (channels * channels * of_result == all).then_some(channels)
}

fn bytes(shape: &Shape) -> Option<u64> {
    let output = shape.output()?;
    // Every operand whole, but for `part` bytes of one input.
    let with_part = |index: usize, part: Option<u64>| {
        let inputs = shape.inputs.iter().enumerate().filter_map(|(at, input)| Some((at, input.as_ref()?)));
        let read = inputs
            .map(|(at, input)| if at == index { Some(part?.min(input.bytes()?)) } else { input.bytes() });
        sum(read.chain(shape.outputs.iter().map(Tensor::bytes)))
    };
    // The rows of `part`, stored as `whole` stores them.
    let rows_of = |whole: &Tensor, part: &Tensor| whole.ty.bytes(part.dims[0])?.checked_mul(part.rows()?);
    // A mask can be padded to more rows than there are tokens.
    let with_mask = |index: usize| {
        let tokens = shape.input(0)?.dims[1];
        with_part(index, shape.input(index).and_then(|mask| slices(mask, 1, tokens)))
    };
    match shape.op.as_str() {
        "CPY" => with_part(1, Some(0)),
        // Their first input gives only a size.
        "IM2COL" | "IM2COL_3D" | "FILL" => with_part(0, Some(0)),
        "SET_ROWS" => {
            let read = shape.inputs.iter().flatten().take(2).map(Tensor::bytes);
            sum(read.chain([rows_of(output, shape.input(0)?)]))
        }
        "GET_ROWS" | "REPEAT+GET_ROWS" => with_part(0, rows_of(shape.input(0)?, output)),
        "ADD_ID" => with_part(1, rows_of(shape.input(1)?, output)),
        // The cache has a state for each slot, and each sequence reads one.
        "SSM_SCAN" => with_part(0, slices(shape.input(0)?, 3, shape.input(1)?.dims[3])),
        "SOFT_MAX" => with_mask(SOFT_MAX_MASK),
        "FLASH_ATTN_EXT" => with_mask(ATTENTION_MASK),
        // How much of the result these write depends on params that no log prints.
        "SET" | "ACC" | "GATED_DELTA_NET+CPY" => None,
        _ => sum(shape.inputs.iter().flatten().chain(&shape.outputs).map(Tensor::bytes)),
    }
}

/// The bytes of at most `count` slices along `dim`.
fn slices(tensor: &Tensor, dim: usize, count: u64) -> Option<u64> {
    (tensor.bytes()? / tensor.dims[dim].max(1)).checked_mul(count.min(tensor.dims[dim]))
}
