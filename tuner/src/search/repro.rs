//! A log's ops as `test-backend-ops` cases.

use std::collections::HashSet;

use hexprof_kernels_under_test::{Case, ConvParams, OpKind, OpNumbers, StatedConv};
use hexprof_model::{Layout, Micros, Shape, Tensor, Warning};
use serde::Serialize;

use super::logged::{LoggedOp, LoggedOps};
use super::subjects::warn;

/// Beside the ops that have kernels here, those whose tensors say all that there is to them.
const WITHOUT_PARAMS: [&str; 16] = [
    "ADD",
    "ADD_ID",
    "SUB",
    "MUL",
    "DIV",
    "SQR",
    "SQRT",
    "LOG",
    "SIN",
    "COS",
    "SUM_ROWS",
    "CUMSUM",
    "REPEAT",
    "MUL_MAT_ID",
    "GET_ROWS",
    "SET_ROWS",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reproduction {
    /// The costliest first.
    pub cases: Vec<ReproducedOp>,
    pub left_out: Vec<LeftOut>,
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ReproducedOp {
    pub op: String,
    pub dims: String,
    pub types: Option<String>,
    pub count: u64,
    pub total_usec: Micros,
    pub conv: Option<ConvParams>,
    /// Other params that its dims fit. If there are any, `conv` is an assumption.
    pub other_conv: Vec<ConvParams>,
    /// How its cases differ from the op that ran.
    pub caveat: Option<&'static str>,
    /// One, or for a fused op one for each of its MUL_MATs.
    pub lines: Vec<String>,
}

/// All ops of one name that were left out for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LeftOut {
    pub op: String,
    pub reason: String,
    pub count: u64,
    pub total_usec: Micros,
}

impl Reproduction {
    /// Cases for the `most` costliest ops that can have one.
    pub fn new(ops: &LoggedOps, stated: StatedConv, numbers: &OpNumbers, most: usize) -> Self {
        let mut found = Self::default();
        for op in ops.hottest_first() {
            if found.cases.len() == most {
                break;
            } else if let Err(reason) = found.add(op, stated, numbers) {
                found.leave_out(op, reason);
            }
        }
        found
    }

    /// The case file. Cases that differ only in their names are written once.
    pub fn file(&self) -> String {
        let mut seen = HashSet::new();
        let lines = self.cases.iter().flat_map(|case| &case.lines);
        let distinct = lines.filter(|line| seen.insert(line.rsplit_once(' ').map(|(numbers, _)| numbers)));
        distinct.flat_map(|line| [line, "\n"]).collect()
    }

    fn add(&mut self, op: &LoggedOp, stated: StatedConv, numbers: &OpNumbers) -> Result<(), String> {
        let shape = op.shape();
        let kind = OpKind::of(&shape.op);
        if kind.is_none() && !WITHOUT_PARAMS.contains(&shape.op.as_str()) {
            let is_fused = shape.op.contains('+') || shape.op.ends_with("_NX");
            return Err(if is_fused {
                "it is fused; record with --hex-opfusion 0"
            } else {
                "the log does not give its params"
            }
            .to_owned());
        }
        let output = shape.output().filter(|_| shape.types.is_some()).ok_or("the log gives no types")?;
        let is_dense = output.layout().is_none_or(|layout| layout == Layout::Contiguous);
        if kind == Some(OpKind::Conv2dDw) && !is_dense {
            return Err("a case cannot have a CWHN output".to_owned());
        }
        let is_convolution = kind.is_some_and(OpKind::is_convolution);
        let candidates = if is_convolution { op.conv_candidates(stated)? } else { Vec::new() };
        let conv = candidates.first().copied();
        let (cases, caveat) = if kind == Some(OpKind::MulMat) && shape.op != "MUL_MAT" {
            (unfused(op)?, Some("only its MUL_MATs, each alone"))
        } else {
            let sources: Option<_> = shape.inputs.iter().cloned().collect();
            let case =
                Case::new(&shape.op, sources.ok_or("one of its inputs is absent")?, output, conv, name(op));
            (vec![case], (!is_dense).then_some("its output is made contiguous"))
        };
        self.cases.push(ReproducedOp {
            op: shape.op.clone(),
            dims: shape.dims.clone(),
            types: shape.types.clone(),
            count: op.count,
            total_usec: op.total,
            conv,
            other_conv: candidates.iter().skip(1).copied().collect(),
            caveat,
            lines: cases.iter().map(|case| case.line(numbers)).collect::<Result<_, _>>()?,
        });
        if let Some(message) = conv.and_then(|conv| op.assumption(conv, &candidates)) {
            warn(&mut self.warnings, "conv-params-assumed", &message);
        }
        Ok(())
    }

    fn leave_out(&mut self, op: &LoggedOp, reason: String) {
        let name = &op.shape().op;
        match self.left_out.iter_mut().find(|known| known.op == *name && known.reason == reason) {
            Some(known) => {
                (known.count, known.total_usec) = (known.count + op.count, known.total_usec + op.total);
            }
            None => self.left_out.push(LeftOut {
                op: name.clone(),
                reason,
                count: op.count,
                total_usec: op.total,
            }),
        }
    }
}

/// A weight's name says the most; other ops go by their result.
fn name(op: &LoggedOp) -> &str {
    let weight = op.node.input_names.first().filter(|name| name.ends_with(".weight"));
    weight.or(op.node.output_names.last()).map_or("", String::as_str)
}

fn unfused(op: &LoggedOp) -> Result<Vec<Case>, String> {
    let shape: &Shape = op.shape();
    let (weights, activation) = shape.matmul_operands().ok_or("one of its inputs is absent")?;
    let [_, rows, batch, outer] = activation.dims;
    let cases = weights.into_iter().enumerate().map(|(index, weight)| {
        let output = Tensor::contiguous(hexprof_model::GgmlType::F32, [weight.dims[1], rows, batch, outer]);
        let name = if index == 0 { name(op).to_owned() } else { format!("{}.part{index}", name(op)) };
        Case::new("MUL_MAT", vec![weight.clone(), activation.clone()], &output, None, &name)
    });
    Ok(cases.collect())
}
