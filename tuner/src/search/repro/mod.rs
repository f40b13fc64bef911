//! A log's ops as `test-backend-ops` cases.

mod params;
mod parts;

use std::collections::HashSet;

use hexprof_kernels_under_test::{Case, ConvParams, OpKind, OpNumbers, StatedConv};
use hexprof_model::{Layout, Micros, Shape, Warning};
use serde::Serialize;

use super::logged::{LoggedOps, OpInLog};
use super::subjects::warn;
use crate::trial::CaseKey;

const FEWER_EXPERTS: &str = "fewer-experts";
/// The place of FLASH_ATTN_EXT's mask among its inputs.
const MASK_INPUT: usize = 3;

/// The cases for a log's ops, and the ops that can have none.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reproduction {
    /// The costliest first.
    pub cases: Vec<ReproducedOp>,
    /// The ops without a case, the costliest first.
    pub left_out: Vec<LeftOut>,
    /// What was assumed.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

/// All executions of one shape.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ReproducedOp {
    /// Its name in the log.
    pub op: String,
    /// As the log prints them.
    pub dims: String,
    /// As the log prints them.
    pub types: Option<String>,
    /// Its executions.
    pub count: u64,
    /// Their time in the log.
    pub total_usec: Micros,
    /// A convolution's params.
    pub conv: Option<ConvParams>,
    /// Other params that its dims fit. If there are any, `conv` is an assumption.
    pub other_conv: Vec<ConvParams>,
    /// The other params that the log does not give, each with the value that the case has.
    pub assumed: Vec<String>,
    /// How its cases differ from the op that ran.
    pub caveat: Option<&'static str>,
    /// One, or for a fused op one for each of its parts.
    pub lines: Vec<String>,
    /// The same cases as values.
    #[serde(skip)]
    pub(crate) parts: Vec<Case>,
    /// What finds its times in the log.
    #[serde(skip)]
    pub(crate) key: CaseKey,
}

/// All ops of one name that were left out for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LeftOut {
    /// Their name in the log.
    pub op: String,
    /// Why, as a clause.
    pub reason: String,
    /// Their executions.
    pub count: u64,
    /// Their time in the log.
    pub total_usec: Micros,
}

impl LeftOut {
    pub(crate) fn add_to(list: &mut Vec<Self>, op: &str, reason: String, count: u64, total_usec: Micros) {
        match list.iter_mut().find(|known| known.op == op && known.reason == reason) {
            Some(known) => {
                known.count += count;
                known.total_usec += total_usec;
            }
            None => list.push(Self { op: op.to_owned(), reason, count, total_usec }),
        }
    }
}

impl Reproduction {
    /// Cases for the `most` costliest ops that can have one.
    pub fn new(ops: &LoggedOps, stated: StatedConv, numbers: &OpNumbers, most: usize) -> Self {
        let mut found = Self::default();
        for op in ops.hottest_first() {
            if found.cases.len() == most {
                break;
            } else if let Err(reason) = found.add(op, stated, numbers) {
                LeftOut::add_to(&mut found.left_out, &op.shape().op, reason, op.count, op.total);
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

    fn add(&mut self, op: &OpInLog, stated: StatedConv, numbers: &OpNumbers) -> Result<(), String> {
        let shape = op.shape();
        let kind = OpKind::of(&shape.op);
        let output = shape.output().filter(|_| shape.types.is_some()).ok_or("the log gives no types")?;
        let is_dense = output.layout().is_none_or(|layout| layout == Layout::Contiguous);
        if kind.is_some_and(OpKind::keeps_input_layout) && !is_dense {
            return Err("a case cannot have a CWHN output".to_owned());
        }
        let is_convolution = kind.is_some_and(OpKind::is_convolution);
        let candidates = if is_convolution { op.conv_candidates(stated)? } else { Vec::new() };
        let conv = candidates.first().copied();
        let mut parts = parts::parts_of(shape, output)?;
        let mut assumed = Vec::new();
        for (index, part) in parts.iter_mut().enumerate() {
            part.name = if index == 0 { name(op).to_owned() } else { format!("{}.part{index}", name(op)) };
            if is_convolution {
                *part = Case::new(&part.op, part.sources.clone(), &part.output, conv, &part.name);
            } else {
                let params = params::params_of(part)?;
                part.params = params.values;
                assumed.extend(params.assumed);
            }
        }
        assumed.extend((shape.op == parts::UNNAMED_GLU).then(|| "SWIGLU".to_owned()));
        let lines = parts.iter().map(|part| part.line(numbers)).collect::<Result<_, _>>()?;
        self.own_up(shape, &assumed);
        self.cases.push(ReproducedOp {
            op: shape.op.clone(),
            dims: shape.dims.clone(),
            types: shape.types.clone(),
            count: op.count,
            total_usec: op.total,
            conv,
            other_conv: candidates.iter().skip(1).copied().collect(),
            assumed,
            caveat: caveat(shape, &parts, is_dense),
            lines,
            parts,
            key: CaseKey::of_shape(shape),
        });
        if let Some(message) = conv.and_then(|conv| op.assumption(conv, &candidates)) {
            warn(&mut self.warnings, "conv-params-assumed", &message);
        }
        Ok(())
    }

    /// Warns once for each name of an op.
    fn own_up(&mut self, shape: &Shape, assumed: &[String]) {
        if self.cases.iter().any(|earlier| earlier.op == shape.op) {
            return;
        }
        if !assumed.is_empty() {
            let message = format!("{} is assumed to have {}.", shape.op, assumed.join(", "));
            warn(&mut self.warnings, "params-assumed", &message);
        }
        if shape.op.starts_with("MUL_MAT_ID") && self.warnings.iter().all(|told| told.code != FEWER_EXPERTS) {
            let message = "test-backend-ops sends every token of a MUL_MAT_ID to the same few experts. So a case \
                           with several tokens runs fewer experts than the model did, and reads fewer weights.";
            self.warnings.push(Warning::new(FEWER_EXPERTS, message));
        }
    }
}

/// A weight's name says the most; other ops go by their result.
fn name(op: &OpInLog) -> &str {
    let weight = op.node.input_names.first().filter(|name| name.ends_with(".weight"));
    weight.or(op.node.output_names.last()).map_or("", String::as_str)
}

/// The most important way in which the cases differ from the op that ran.
fn caveat(shape: &Shape, parts: &[Case], is_dense: bool) -> Option<&'static str> {
    let [part] = parts else {
        let has_experts = shape.op.starts_with("MUL_MAT_ID");
        return Some(if has_experts {
            "its parts, each alone, with fewer experts"
        } else {
            "its parts, each alone"
        });
    };
    let logged = shape.inputs.iter().flatten().chain(shape.output());
    let is_retyped = !part.sources.iter().chain([&part.output]).map(|it| &it.ty).eq(logged.map(|it| &it.ty));
    match part.op.as_str() {
        "MUL_MAT_ID" => Some("it runs fewer experts"),
        "FLASH_ATTN_EXT" if part.sources.len() > MASK_INPUT => Some("its mask is random"),
        "SET_ROWS" | "GET_ROWS" => Some("its rows are random"),
        _ if is_retyped => Some("its f16 tensors are made f32"),
        _ => (!is_dense).then_some("its output is made contiguous"),
    }
}
