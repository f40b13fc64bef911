//! An op as the kernels take it.

use std::fmt;

use hexprof_model::limits::SIMULATED_OP_BYTES;
use hexprof_model::{Node, Shape, Tensor};

use crate::error::require;
use crate::{ConvParams, OpKind, PlanError};

/// A named tensor of a known type, with strides, no empty dim, and at most 4 GiB.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Operand {
    /// What a log calls the tensor. It may be empty.
    pub name: String,
    /// Its type, dims and strides. The strides are always there.
    pub tensor: Tensor,
}

impl Operand {
    /// A tensor without strides is taken as contiguous.
    pub fn new(name: impl Into<String>, tensor: &Tensor) -> Result<Self, PlanError> {
        let Tensor { ty, dims, .. } = tensor;
        let block =
            ty.block_elements().ok_or_else(|| PlanError::Unsupported(format!("the type {ty} is unknown")))?;
        require(!dims.contains(&0), || format!("the tensor {} is empty", tensor.dims_text()))?;
        require(dims[0].is_multiple_of(block), || {
            format!("a {ty} row must be a multiple of {block} elements, not {}", dims[0])
        })?;
        let strides = tensor.strides.or(Tensor::contiguous(ty.clone(), *dims).strides);
        let tensor = Tensor::new(ty.clone(), *dims, strides);
        match footprint(&tensor) {
            Some(bytes) if bytes <= SIMULATED_OP_BYTES => Ok(Self { name: name.into(), tensor }),
            _ => Err(PlanError::TooLarge),
        }
    }

    /// Its size along each dim, in elements and in ggml's order.
    pub fn dims(&self) -> [u64; 4] {
        self.tensor.dims
    }

    /// The bytes from one index to the next, along each dim.
    pub fn strides(&self) -> [u64; 4] {
        self.tensor.strides.unwrap_or_default()
    }

    /// The bytes that its elements take, without gaps.
    pub fn bytes(&self) -> u64 {
        self.tensor.bytes().unwrap_or_default()
    }
}

/// The larger of a tensor's dense size and the memory that its strides span. `None` on overflow.
fn footprint(tensor: &Tensor) -> Option<u64> {
    let mut steps = tensor.dims;
    steps[0] /= tensor.ty.block_elements()?;
    let mut reaches =
        steps.iter().zip(tensor.strides?).map(|(steps, stride)| (steps - 1).checked_mul(stride));
    let span = reaches.try_fold(tensor.ty.block_bytes()?, |span, reach| span.checked_add(reach?))?;
    Some(span.max(tensor.bytes()?))
}

/// One op: what a log line says of it, and the params that the line leaves out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct OpSpec {
    /// The name in a log, such as `CONT` or `MUL_MAT+ADD`.
    pub op: String,
    /// Which kernels run it.
    pub kind: OpKind,
    /// In the log's order, so a CPY lists its target second.
    pub inputs: Vec<Operand>,
    /// At least one.
    pub outputs: Vec<Operand>,
    /// Means nothing unless the op is a convolution.
    pub conv: ConvParams,
}

impl OpSpec {
    /// Fails if no kernel runs `op`, if it lacks an operand, or if its tensors are too large to simulate.
    pub fn new(
        op: &str,
        inputs: Vec<Operand>,
        outputs: Vec<Operand>,
        conv: ConvParams,
    ) -> Result<Self, PlanError> {
        let kind = OpKind::of(op).ok_or_else(|| no_kernel(op))?;
        let least_inputs = kind.least_inputs();
        require(inputs.len() >= least_inputs && !outputs.is_empty(), || {
            format!("{op} needs {least_inputs} inputs and an output")
        })?;
        // A copy's second input is its output again.
        let distinct = if kind.has_weights() { &inputs[..] } else { &inputs[..1] };
        let bytes = distinct.iter().chain(&outputs).filter_map(|operand| footprint(&operand.tensor));
        if bytes.sum::<u64>() > SIMULATED_OP_BYTES {
            return Err(PlanError::TooLarge);
        }
        Ok(Self { op: op.to_owned(), kind, inputs, outputs, conv })
    }

    /// A logged op, with unnamed tensors. For a convolution, `conv` is one of
    /// [`crate::StatedConv::candidates`]; other ops ignore it.
    pub fn from_shape(shape: &Shape, conv: ConvParams) -> Result<Self, PlanError> {
        OpKind::of(&shape.op).ok_or_else(|| no_kernel(&shape.op))?;
        let unnamed = |tensor| Operand::new("", tensor);
        let inputs = shape.inputs.iter().flatten().map(unnamed).collect::<Result<_, _>>()?;
        let outputs = shape.outputs.iter().map(unnamed).collect::<Result<_, _>>()?;
        Self::new(&shape.op, inputs, outputs, conv)
    }

    /// Like [`Self::from_shape`], with the node's tensor names.
    pub fn from_node(node: &Node, conv: ConvParams) -> Result<Self, PlanError> {
        let mut spec = Self::from_shape(&node.shape, conv)?;
        let present = node.input_names.iter().zip(&node.shape.inputs).filter(|(_, input)| input.is_some());
        let inputs = spec.inputs.iter_mut().zip(present.map(|(name, _)| name));
        for (operand, name) in inputs.chain(spec.outputs.iter_mut().zip(&node.output_names)) {
            operand.name.clone_from(name);
        }
        Ok(spec)
    }

    /// The same op without its tensors' names, so that it equals its like in other layers.
    #[must_use]
    pub fn unnamed(&self) -> Self {
        let mut op = self.clone();
        op.inputs.iter_mut().chain(&mut op.outputs).for_each(|operand| operand.name.clear());
        op
    }

    /// The last output.
    pub fn output(&self) -> &Operand {
        &self.outputs[self.outputs.len() - 1]
    }

    /// As the log prints them: `in0 x in1 -> out`.
    pub fn dims_text(&self) -> String {
        self.listed(|operand| operand.tensor.dims_text())
    }

    pub(crate) fn names_text(&self) -> String {
        self.listed(|operand| operand.name.clone())
    }

    /// The operands' types, as the log prints them: `f16 x f32 -> f32`.
    pub fn types_text(&self) -> String {
        self.listed(|operand| operand.tensor.ty.to_string())
    }

    /// The operands' strides in bytes, as the log prints them.
    pub fn strides_text(&self) -> String {
        self.listed(|operand| operand.tensor.strides_text().unwrap_or_default())
    }

    fn listed(&self, text: impl Fn(&Operand) -> String) -> String {
        let list = |operands: &[Operand]| operands.iter().map(&text).collect::<Vec<_>>().join(" x ");
        format!("{} -> {}", list(&self.inputs), list(&self.outputs))
    }
}

/// `CONV_2D 3:3:64:64 x 56:56:64:1 -> 56:56:64:1`.
impl fmt::Display for OpSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.op, self.dims_text())
    }
}

pub(crate) fn no_kernel(op: &str) -> PlanError {
    PlanError::Unsupported(format!(
        "no kernel runs {op}: there are CONV_2D, CONV_2D_DW, MUL_MAT, CONT, CPY and DUP"
    ))
}
