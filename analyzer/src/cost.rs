//! The work that one execution of an op stands for, from its dims and ggml's type sizes.

use hexprof_model::{GgmlType, Shape, Tensor};

/// `None` where the log lacks a type, a figure overflows, or the op has no agreed count of FLOPs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// A multiply and an add are two.
    pub flops: Option<u64>,
    /// Each operand read or written once. A kernel that fetches its input again moves more.
    pub bytes: Option<u64>,
}

impl Cost {
    pub fn of(shape: &Shape) -> Self {
        Self { flops: flops(shape), bytes: bytes(shape) }
    }
}

pub(crate) fn is_copy(shape: &Shape) -> bool {
    let rest = ["CPY", "CONT", "DUP"].into_iter().find_map(|name| shape.op.strip_prefix(name));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('+'))
}

fn product(factors: impl IntoIterator<Item = u64>) -> Option<u64> {
    factors.into_iter().try_fold(1, u64::checked_mul)
}

fn sum(terms: impl IntoIterator<Item = Option<u64>>) -> Option<u64> {
    terms.into_iter().try_fold(0, |total: u64, term| total.checked_add(term?))
}

fn picks_experts(shape: &Shape) -> bool {
    shape.op.starts_with("MUL_MAT_ID")
}

fn flops(shape: &Shape) -> Option<u64> {
    let output = shape.output()?;
    if let Some((weights, _)) = shape.matmul_operands() {
        // Every result has the same rows, whichever of them the log prints.
        let rows = output.rows()?;
        return sum(weights.iter().map(|weight| product([2, weight.dims[0], weight.dims[1], rows])));
    }
    let first = shape.input(0)?;
    match shape.op.as_str() {
        "CONV_2D" => product([2, output.elements()?, first.dims[0], first.dims[1], first.dims[2]]),
        "CONV_2D_DW" => product([2, output.elements()?, first.dims[0], first.dims[1]]),
        "FLASH_ATTN_EXT" => {
            let (keys, values) = (shape.input(1)?, shape.input(2)?);
            product([2, first.rows()?, keys.dims[1], keys.dims[0].checked_add(values.dims[0])?])
        }
        _ => is_copy(shape).then_some(0),
    }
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
        "SOFT_MAX" => with_mask(1),
        "FLASH_ATTN_EXT" => with_mask(3),
        // How much of the result these write depends on params that no log prints.
        "SET" | "ACC" | "GATED_DELTA_NET+CPY" => None,
        _ => match shape.matmul_operands() {
            Some((weights, _)) => matmul_bytes(shape, &weights),
            None => sum(shape.inputs.iter().flatten().chain(&shape.outputs).map(Tensor::bytes)),
        },
    }
}

/// The bytes of at most `count` slices along `dim`.
fn slices(tensor: &Tensor, dim: usize, count: u64) -> Option<u64> {
    (tensor.bytes()? / tensor.dims[dim].max(1)).checked_mul(count.min(tensor.dims[dim]))
}

/// Older builds print one result of a fused op that wrote several. Of a set of experts, at most as many
/// are read as the tokens can pick.
fn matmul_bytes(shape: &Shape, weights: &[&Tensor]) -> Option<u64> {
    let rows = shape.output()?.rows()?;
    let is_weight = |input: &&Tensor| weights.iter().any(|weight| std::ptr::eq(*weight, *input));
    let others = shape.inputs.iter().flatten().filter(|input| !is_weight(input)).map(Tensor::bytes);
    let read = weights.iter().map(|weight| match weight.dims[2] {
        experts @ 1.. if picks_experts(shape) => (weight.bytes()? / experts).checked_mul(experts.min(rows)),
        _ => weight.bytes(),
    });
    let result_type: &GgmlType = &shape.output()?.ty;
    let written = weights.iter().map(|weight| result_type.bytes(weight.dims[1])?.checked_mul(rows));
    sum(others.chain(read).chain(written))
}
