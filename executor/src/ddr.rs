//! Tensors in DDR.

use hexprof_model::Tensor;
use hexprof_model::limits::SIMULATED_OP_BYTES;

/// An address in DDR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ddr {
    pub(crate) operand: u8,
    pub(crate) offset: u64,
}

impl Ddr {
    /// `operand` indexes the op's inputs, and then its outputs.
    pub fn at(operand: u8, offset: u64) -> Self {
        Self { operand, offset }
    }
}

/// A tensor's bytes, laid out by ggml's dims and strides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DdrTensor {
    tensor: Tensor,
    strides: [u64; 4],
    bytes: Vec<u8>,
}

impl DdrTensor {
    /// Zeroed memory for all that the strides span. `None` if the tensor is empty, has no strides, is of
    /// an unknown type or spans more than 4 GiB.
    pub fn zeroed(tensor: &Tensor) -> Option<Self> {
        let strides = tensor.strides?;
        let mut steps = tensor.dims;
        steps[0] = steps[0].div_ceil(tensor.ty.block_elements()?);
        let mut span = tensor.ty.block_bytes()?;
        for (steps, stride) in steps.into_iter().zip(strides) {
            span = span.checked_add(steps.checked_sub(1)?.checked_mul(stride)?)?;
        }
        (span <= SIMULATED_OP_BYTES).then(|| Self {
            tensor: tensor.clone(),
            strides,
            bytes: vec![0; span as usize],
        })
    }

    /// Its type, dims and strides.
    pub fn tensor(&self) -> &Tensor {
        &self.tensor
    }

    /// Where an element starts. For a quantised type, `index[0]` counts blocks.
    #[inline]
    pub fn offset(&self, index: [u64; 4]) -> usize {
        index.iter().zip(self.strides).map(|(index, stride)| index * stride).sum::<u64>() as usize
    }

    /// All the memory that its strides span, gaps included.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// That memory, for filling an input.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }
}
