//! A logged op as plain ggml ops. A case is one op, so a fused op becomes a case for each of its parts.
//!
//! A fused op's line lists the inputs that come from outside, in the order in which its parts take them. It
//! leaves out the tensors between the parts, which are rebuilt here from the dims.

use hexprof_kernels_under_test::Case;
use hexprof_model::{GgmlType, Shape, Tensor};

use super::params::is_glu;

const ABSENT_INPUT: &str = "one of its inputs is absent";
const UNKNOWN_FUSION: &str = "its parts cannot be told from its line; record with --hex-opfusion 0";
const BINARY: [&str; 4] = ["ADD", "SUB", "MUL", "DIV"];
/// What may stand in a fused chain with one input, and keeps that input's dims.
const UNARY: &str = "NORM RMS_NORM L2_NORM SCALE SILU GELU GELU_ERF GELU_QUICK RELU SIGMOID";
/// The fusion of gate, up and a GLU, where the name does not say which GLU.
pub(super) const UNNAMED_GLU: &str = "MUL_MAT_NX_GLU";

/// The cases, without params or names.
pub(super) fn parts_of(shape: &Shape, output: &Tensor) -> Result<Vec<Case>, &'static str> {
    let inputs: Vec<&Tensor> =
        shape.inputs.iter().map(Option::as_ref).collect::<Option<_>>().ok_or(ABSENT_INPUT)?;
    if shape.op.starts_with("MUL_MAT") {
        return products(shape, &inputs, output);
    }
    let names: Vec<&str> = match shape.op.strip_suffix("_NX") {
        Some(op) => vec![op; inputs.len().saturating_sub(1)],
        None => shape.parts().collect(),
    };
    match names[..] {
        [op] => Ok(vec![case(op, &inputs, output)]),
        ["SSM_CONV", ref rest @ ..] if inputs.len() >= 2 => {
            chain(vec![case("SSM_CONV", &inputs[..2], output)], rest, &inputs[2..])
        }
        [first, ref rest @ ..] => {
            let (own, others) = inputs.split_at_checked(1 + more_inputs(first)?).ok_or(UNKNOWN_FUSION)?;
            chain(vec![case(first, own, &dense(own[0].ty.clone(), output.dims))], rest, others)
        }
        [] => Err(UNKNOWN_FUSION),
    }
}

fn case(op: &str, sources: &[&Tensor], output: &Tensor) -> Case {
    Case::new(op, sources.iter().copied().cloned().collect(), output, None, "")
}

fn dense(ty: GgmlType, dims: [u64; 4]) -> Tensor {
    Tensor::contiguous(ty, dims)
}

/// How many inputs a part takes beside the result of the part before it.
fn more_inputs(op: &str) -> Result<usize, &'static str> {
    if BINARY.contains(&op) {
        Ok(1)
    } else if UNARY.split(' ').any(|known| known == op) {
        Ok(0)
    } else {
        Err(UNKNOWN_FUSION)
    }
}

/// Appends the parts in `names`, each of which takes the last result. They must use up `inputs`.
fn chain(mut cases: Vec<Case>, names: &[&str], mut inputs: &[&Tensor]) -> Result<Vec<Case>, &'static str> {
    for name in names {
        let before = cases.last().ok_or(UNKNOWN_FUSION)?.output.clone();
        let own = inputs.split_off(..more_inputs(name)?).ok_or(UNKNOWN_FUSION)?;
        cases.push(case(name, &[&[&before], own].concat(), &before));
    }
    if inputs.is_empty() { Ok(cases) } else { Err(UNKNOWN_FUSION) }
}

fn products(shape: &Shape, inputs: &[&Tensor], output: &Tensor) -> Result<Vec<Case>, &'static str> {
    let (weights, activation) = shape.matmul_operands().ok_or(UNKNOWN_FUSION)?;
    let mut others = inputs.get(weights.len() + 1..).ok_or(UNKNOWN_FUSION)?;
    let has_experts = shape.op.starts_with("MUL_MAT_ID");
    let ids = if has_experts { others.split_off(..1).ok_or(UNKNOWN_FUSION)? } else { &[] };
    let [_, rows, batch, outer] = if has_experts { output.dims } else { activation.dims };
    let product = |weight: &&Tensor| {
        // The backend may keep an activation as f16 for itself, but ggml's reference takes it only as f32.
        let is_lowered = activation.ty == GgmlType::F16 && weight.ty != GgmlType::F16;
        let activation = if is_lowered { dense(GgmlType::F32, activation.dims) } else { activation.clone() };
        let op = if has_experts { "MUL_MAT_ID" } else { "MUL_MAT" };
        let result = dense(GgmlType::F32, [weight.dims[1], rows, batch, outer]);
        case(op, &[&[*weight, &activation], ids].concat(), &result)
    };
    let mut cases: Vec<Case> = weights.iter().map(product).collect();
    let after: Vec<&str> = match shape.op.as_str() {
        UNNAMED_GLU => vec!["SWIGLU"],
        _ => shape.parts().skip_while(|part| part.starts_with("MUL_MAT")).collect(),
    };
    match (&after[..], &cases[..]) {
        ([glu], [gate, up]) if is_glu(glu) => {
            cases.push(case(glu, &[&gate.output, &up.output], &gate.output));
            Ok(cases)
        }
        _ => chain(cases, &after, others),
    }
}
