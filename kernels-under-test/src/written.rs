//! One op written as the log writes it, with what the log leaves out stated beside it.

use std::str::FromStr;

use hexprof_model::{GgmlType, Tensor};

use crate::error::require;
use crate::geometry::{COUT_FIRST, CWHN, DimOrder, PLAIN, strides_in};
use crate::op::no_kernel;
use crate::{ConvParams, OpKind, OpSpec, Operand, PlanError, StatedConv};

/// How an op's tensors lie in memory, for those who would rather not write out strides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NamedLayout {
    /// Every tensor is contiguous, so images are WHCN.
    Contiguous,
    /// A convolution's input is CWHN and its kernel Cout-first.
    Cwhn,
    /// A copy's source has dims 0 and 1 swapped.
    Transposed,
    /// A copy's source has dims 1 and 2 swapped.
    Permuted,
}

impl FromStr for NamedLayout {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_lowercase().as_str() {
            "contiguous" | "whcn" => Ok(Self::Contiguous),
            "cwhn" => Ok(Self::Cwhn),
            "transposed" => Ok(Self::Transposed),
            "permuted" => Ok(Self::Permuted),
            _ => Err("the layouts are whcn or contiguous, cwhn, transposed and permuted".to_owned()),
        }
    }
}

/// Each list reads `in0 x in1 -> out`, and may leave out the output.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WrittenOp {
    /// The op and its dims: `CONV_2D 3:3:64:64 x 56:56:64:1`. A log's whole line will do as well.
    pub op: String,
    /// Without them, weights are f16 and all else is f32.
    pub types: Option<String>,
    /// In bytes. Without them, the strides follow from `layout`.
    pub strides: Option<String>,
    /// Without them, the tensors are `src0`, `src1`, … and `dst`.
    pub names: Option<String>,
    /// Without it, tensors with no stated strides are contiguous.
    pub layout: Option<NamedLayout>,
    /// What is stated of a convolution's stride, padding and dilation.
    pub conv: StatedConv,
}

/// The items before and after the arrow.
struct OperandList<'a> {
    inputs: Vec<&'a str>,
    outputs: Vec<&'a str>,
}

impl<'a> OperandList<'a> {
    fn of(text: &'a str) -> Self {
        let (inputs, outputs) = text.split_once("->").unwrap_or((text, ""));
        Self { inputs: Self::items(inputs), outputs: Self::items(outputs) }
    }

    /// Any space will do around the `x`: text pasted from a web page has no-break ones.
    fn items(text: &'a str) -> Vec<&'a str> {
        let is_joint = |at: &usize| {
            text[..*at].ends_with(char::is_whitespace) && text[at + 1..].starts_with(char::is_whitespace)
        };
        let ends = text.match_indices('x').map(|(at, _)| at).filter(is_joint).chain([text.len()]);
        let items = ends.scan(0, |start, end| Some(text[std::mem::replace(start, end + 1)..end].trim()));
        items.filter(|item| !item.is_empty()).collect()
    }

    /// An absent list is empty; any other must match the dims.
    fn beside(dims: &Self, what: &str, text: Option<&'a str>) -> Result<Self, PlanError> {
        let list = Self::of(text.unwrap_or_default());
        let count = list.inputs.len();
        let expected = dims.inputs.len();
        require(text.is_none() || count == expected, || {
            format!(
                "the dims list {expected} inputs and the {what} {count}: join them with ' x ', as the log does"
            )
        })?;
        Ok(list)
    }
}

impl WrittenOp {
    /// An op of which only the name and the dims are stated.
    pub fn new(op: impl Into<String>) -> Self {
        Self { op: op.into(), ..Self::default() }
    }

    /// Reads the text and fills in what it leaves out. The error says what is wrong with the text.
    pub fn spec(&self) -> Result<OpSpec, PlanError> {
        if let Some(fields) = self.as_log_line() {
            return fields.spec();
        }
        let (op, dims) = self.op.trim().split_once(char::is_whitespace).unwrap_or((self.op.trim(), ""));
        let op = op.trim_end_matches(':').to_uppercase();
        let kind = OpKind::of(&op).ok_or_else(|| no_kernel(&op))?;
        let dims = OperandList::of(dims);
        require(dims.inputs.len() >= kind.least_inputs(), || {
            let example =
                if kind.has_weights() { "WEIGHTS x INPUT, as in 3:3:64:64 x 56:56:64:1" } else { "250:32" };
            format!("write the dims after {op}: {example}")
        })?;
        let types = OperandList::beside(&dims, "types", self.types.as_deref())?;
        let strides = OperandList::beside(&dims, "strides", self.strides.as_deref())?;
        let names = OperandList::beside(&dims, "names", self.names.as_deref())?;
        require(
            !self.names.as_ref().is_some_and(|names| names.contains(|c: char| c == '|' || c.is_control())),
            || "a tensor's name cannot hold '|' or a control character".to_owned(),
        )?;
        let [weights_order, source_order, output_order] = self.orders(kind)?;

        let mut inputs = Vec::new();
        for (index, text) in dims.inputs.iter().enumerate() {
            let is_weights = index == 0 && kind.has_weights();
            let usual_type = if is_weights { "f16" } else { "f32" };
            let ty = GgmlType::named(types.inputs.get(index).unwrap_or(&usual_type));
            let is_source = index == usize::from(kind.has_weights());
            let order = if is_weights {
                weights_order
            } else if is_source {
                source_order
            } else {
                PLAIN
            };
            let name =
                names.inputs.get(index).map_or_else(|| format!("src{index}"), |name| (*name).to_owned());
            inputs
                .push(Operand::new(name, &tensor(ty, parse_dims(text)?, strides.inputs.get(index), order)?)?);
        }

        let written: Vec<_> = dims.outputs.iter().map(|text| parse_dims(text)).collect::<Result<_, _>>()?;
        let conv = self.conv_params(kind, &inputs, written.first())?;
        let output_dims = if written.is_empty() { vec![output_dims(kind, &inputs, conv)?] } else { written };
        let copied = match kind {
            OpKind::Copy => inputs.last().map(|last| last.tensor.clone()),
            OpKind::Conv2d | OpKind::Conv2dDw | OpKind::MulMat => None,
        };
        let mut outputs = Vec::new();
        for (index, dims) in output_dims.into_iter().enumerate() {
            let usual_type = copied.as_ref().map_or(GgmlType::F32, |last| last.ty.clone());
            let ty = types.outputs.get(index).map_or(usual_type, |name| GgmlType::named(name));
            let mut tensor = tensor(ty, dims, strides.outputs.get(index), output_order)?;
            if let Some(target) = copied.as_ref().filter(|last| inputs.len() > 1 && last.dims == dims) {
                tensor.strides = if target.ty == tensor.ty { target.strides } else { tensor.strides };
            }
            outputs.push(Operand::new(*names.outputs.get(index).unwrap_or(&"dst"), &tensor)?);
        }
        if op == "CPY" && inputs.len() == 1 {
            inputs.push(outputs[0].clone());
        }
        OpSpec::new(&op, inputs, outputs, conv)
    }

    /// `…profile-op OP|names|dims|types|strides|…`, or that from the op on.
    fn as_log_line(&self) -> Option<Self> {
        let [head, names, dims, types, strides, ..] = self.op.split('|').collect::<Vec<_>>()[..] else {
            return None;
        };
        let are_whole = OperandList::of(names).inputs.len() == OperandList::of(dims).inputs.len();
        Some(Self {
            op: format!("{} {dims}", head.split_whitespace().last()?),
            types: self.types.clone().or_else(|| Some(types.to_owned())),
            strides: self.strides.clone().or_else(|| self.keeps_strides().then(|| strides.to_owned())),
            names: are_whole.then(|| names.to_owned()),
            ..self.clone()
        })
    }

    /// A line's strides hold only for its own types and layout.
    fn keeps_strides(&self) -> bool {
        self.types.is_none() && self.layout.is_none()
    }

    /// Those of the weights, the source and the output.
    fn orders(&self, kind: OpKind) -> Result<[DimOrder; 3], PlanError> {
        match (self.layout.unwrap_or(NamedLayout::Contiguous), kind) {
            (NamedLayout::Contiguous, _) => Ok([PLAIN; 3]),
            (NamedLayout::Cwhn, OpKind::Conv2d) => Ok([COUT_FIRST, CWHN, PLAIN]),
            (NamedLayout::Cwhn, OpKind::Conv2dDw) => Ok([COUT_FIRST, CWHN, CWHN]),
            (NamedLayout::Transposed, OpKind::Copy) => Ok([PLAIN, [1, 0, 2, 3], PLAIN]),
            (NamedLayout::Permuted, OpKind::Copy) => Ok([PLAIN, [0, 2, 1, 3], PLAIN]),
            (NamedLayout::Cwhn, OpKind::MulMat | OpKind::Copy)
            | (
                NamedLayout::Transposed | NamedLayout::Permuted,
                OpKind::Conv2d | OpKind::Conv2dDw | OpKind::MulMat,
            ) => Err(PlanError::Unsupported(
                "the layout cwhn is for convolutions, and transposed and permuted are for copies; state \
                 the strides for anything else"
                    .to_owned(),
            )),
        }
    }

    /// With the output's dims written, what is not stated is the most usual choice that gives them.
    fn conv_params(
        &self,
        kind: OpKind,
        inputs: &[Operand],
        output: Option<&[u64; 4]>,
    ) -> Result<ConvParams, PlanError> {
        require(kind.is_convolution() || self.conv == StatedConv::default(), || {
            "only a convolution has a stride, padding and dilation".to_owned()
        })?;
        let solved = output.filter(|_| kind.is_convolution()).and_then(|output| {
            self.conv.solve(inputs[0].dims(), inputs[1].dims(), *output).into_iter().next()
        });
        Ok(solved.unwrap_or(self.conv.or_default()))
    }
}

fn output_dims(kind: OpKind, inputs: &[Operand], conv: ConvParams) -> Result<[u64; 4], PlanError> {
    let first = inputs[0].dims();
    let second = inputs[inputs.len().min(2) - 1].dims();
    Ok(match kind {
        OpKind::Copy => second,
        OpKind::MulMat => [first[1], second[1], second[2], second[3]],
        OpKind::Conv2d | OpKind::Conv2dDw => {
            let [width, height] = conv.output_size(first, second).map_err(PlanError::Unsupported)?;
            [width, height, first[3], second[3]]
        }
    })
}

/// Up to four numbers joined by colons.
fn numbers(text: &str) -> Result<Vec<u64>, PlanError> {
    let numbers: Result<Vec<u64>, _> = text.trim_end_matches('!').split(':').map(str::parse).collect();
    numbers.ok().filter(|numbers| numbers.len() <= 4).ok_or_else(|| {
        PlanError::Unsupported(format!(
            "'{text}' is not 1 to 4 whole numbers joined by colons; tensors are joined by ' x ', with the spaces"
        ))
    })
}

fn parse_dims(text: &str) -> Result<[u64; 4], PlanError> {
    let numbers = numbers(text)?;
    Ok(std::array::from_fn(|dim| numbers.get(dim).copied().unwrap_or(1)))
}

fn tensor(
    ty: GgmlType,
    dims: [u64; 4],
    strides: Option<&&str>,
    order: DimOrder,
) -> Result<Tensor, PlanError> {
    let blocks = [dims[0] / ty.block_elements().unwrap_or(1), dims[1], dims[2], dims[3]];
    let mut dense = strides_in(order, blocks, ty.block_bytes().unwrap_or(1));
    if let Some(text) = strides {
        let stated = numbers(text)?;
        require(dims[stated.len()..].iter().all(|size| *size == 1), || {
            format!("'{text}' is too few strides: write one for each dim")
        })?;
        dense[..stated.len()].copy_from_slice(&stated);
    }
    Ok(Tensor::new(ty, dims, Some(dense)))
}
