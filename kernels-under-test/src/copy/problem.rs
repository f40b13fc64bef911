//! A copy's two sides, brought to one shape where their strides allow it.

use hexprof_executor::{Ddr, VECTOR_BYTES};
use hexprof_model::{GgmlType, Layout, Tensor};

use super::TILED;
use crate::error::require;
use crate::sizes::{F16_BYTES, F32_BYTES};
use crate::{OpSpec, Operand, PlanError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Element {
    F32,
    F16,
    I32,
    /// A dense run of so many bytes, which a transpose moves as one element.
    Run(u64),
}

impl Element {
    fn of(ty: &GgmlType) -> Option<Self> {
        let known = [(GgmlType::F32, Self::F32), (GgmlType::F16, Self::F16), (GgmlType::I32, Self::I32)];
        known.into_iter().find(|known| known.0 == *ty).map(|known| known.1)
    }

    pub(super) fn bytes(self) -> u64 {
        match self {
            Self::F16 => F16_BYTES,
            Self::F32 | Self::I32 => F32_BYTES,
            Self::Run(bytes) => bytes,
        }
    }

    pub(super) fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F16)
    }
}

/// The source or the target. Dims of size 1 come last.
#[derive(Clone, Copy, Debug)]
pub(super) struct CopySide {
    pub(super) operand: u8,
    pub(super) element: Element,
    pub(super) dims: [u64; 4],
    pub(super) strides: [u64; 4],
    pub(super) is_contiguous: bool,
}

impl CopySide {
    /// A contiguous tensor is the same memory under any dims, and takes `dims`. With `keeps_rows`, rows
    /// of one element stay rows.
    fn new(operand: usize, of: &Operand, element: Element, dims: [u64; 4], keeps_rows: bool) -> Self {
        let is_contiguous = is_contiguous(of);
        let tensor =
            if is_contiguous { Tensor::contiguous(of.tensor.ty.clone(), dims) } else { of.tensor.clone() };
        let stepped =
            tensor.dims.into_iter().zip(tensor.strides.unwrap_or_default()).filter(|(size, _)| *size > 1);
        let mut dims = [1; 4];
        let mut strides = [element.bytes(); 4];
        for (dim, (size, stride)) in (usize::from(keeps_rows && tensor.dims[0] == 1)..).zip(stepped) {
            dims[dim] = size;
            strides[dim] = stride;
        }
        Self { operand: operand as u8, element, dims, strides, is_contiguous }
    }

    pub(super) fn has_dense_rows(&self) -> bool {
        self.strides[0] == self.element.bytes()
    }

    /// Whether one stride leads through all its rows.
    pub(super) fn has_even_rows(&self) -> bool {
        (2..4).all(|dim| self.dims[dim] == 1 || self.continues(dim))
    }

    /// Whether `dim` goes on where the dim before it ends.
    fn continues(&self, dim: usize) -> bool {
        self.strides[dim] == self.strides[dim - 1] * self.dims[dim - 1]
    }

    /// With `dim` as a part of the dim before it.
    fn merged(mut self, dim: usize) -> Self {
        self.dims[dim - 1] *= std::mem::replace(&mut self.dims[dim], 1);
        self.dims[dim..].rotate_left(1);
        self.strides[dim..].rotate_left(1);
        self
    }

    /// With each of its dense rows as one element.
    fn of_rows(self) -> Self {
        let bytes = self.dims[0] * self.element.bytes();
        let [_, dims @ ..] = self.dims;
        let [_, strides @ ..] = self.strides;
        Self {
            element: Element::Run(bytes),
            dims: [dims[0], dims[1], dims[2], 1],
            strides: [strides[0], strides[1], strides[2], bytes],
            ..self
        }
    }

    pub(super) fn at(&self, index: [u64; 4]) -> Ddr {
        Ddr::at(self.operand, index.iter().zip(self.strides).map(|(index, stride)| index * stride).sum())
    }

    /// The address of an element by its place in logical order.
    pub(super) fn nth(&self, mut element: u64) -> Ddr {
        self.at(self.dims.map(|size| {
            let index = element % size;
            element /= size;
            index
        }))
    }
}

fn is_contiguous(operand: &Operand) -> bool {
    operand.tensor.layout() == Some(Layout::Contiguous)
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Problem {
    pub(super) from: CopySide,
    pub(super) to: CopySide,
}

impl Problem {
    pub(super) fn of(op: &OpSpec) -> Result<Self, PlanError> {
        let from = &op.inputs[0];
        let to = op.output();
        require(op.inputs.len() <= 2 && op.outputs.len() == 1, || {
            format!("{} has one source and one output", op.op)
        })?;
        let elements = Element::of(&from.tensor.ty).zip(Element::of(&to.tensor.ty));
        let Some((source, target)) = elements.filter(|(a, b)| a == b || [*a, *b].contains(&Element::F32))
        else {
            return Err(PlanError::Unsupported(format!(
                "{} copies f32, f16 and i32, and converts to and from f32, not {}",
                op.op,
                op.types_text()
            )));
        };
        require(from.tensor.elements() == to.tensor.elements(), || {
            format!("{} needs as many elements on each side, not {}", op.op, op.dims_text())
        })?;
        // Only dense rows can be converted.
        let keeps_rows = source != target && !(is_contiguous(from) && is_contiguous(to));
        let dims = if is_contiguous(to) { from.dims() } else { to.dims() };
        Ok(Self {
            from: CopySide::new(0, from, source, dims, keeps_rows),
            to: CopySide::new(op.inputs.len(), to, target, dims, keeps_rows),
        })
    }

    /// As `path` sees it. A transpose merges neighbouring dims that both sides keep together. It takes a
    /// leading dense run of 2^n bytes, up to a vector, for one element,
    /// so a permutation that keeps a short dim 0 is a transpose too.
    pub(super) fn on_path(self, path: &str) -> Self {
        let mut problem = self;
        if path != TILED || self.from.dims != self.to.dims || self.from.element != self.to.element {
            return problem;
        }
        for dim in (2..4).rev() {
            if problem.from.dims[dim] > 1 && problem.from.continues(dim) && problem.to.continues(dim) {
                problem = Self { from: problem.from.merged(dim), to: problem.to.merged(dim) };
            }
        }
        while problem.has_dense_rows() {
            let run = problem.from.dims[0] * problem.from.element.bytes();
            if problem.from.dims[0] == 1 || !run.is_power_of_two() || run > VECTOR_BYTES {
                break;
            }
            problem = Self { from: problem.from.of_rows(), to: problem.to.of_rows() };
        }
        problem
    }

    pub(super) fn elements(&self) -> u64 {
        self.from.dims.iter().product()
    }

    pub(super) fn is_contiguous(&self) -> bool {
        self.from.is_contiguous && self.to.is_contiguous
    }

    pub(super) fn has_dense_rows(&self) -> bool {
        self.from.dims == self.to.dims && self.from.has_dense_rows() && self.to.has_dense_rows()
    }

    /// For a transpose into dense rows, the dim along which the source is dense.
    pub(super) fn transposed_dim(&self) -> Option<usize> {
        let Self { from, to } = self;
        let dense = (1..4).find(|&dim| from.dims[dim] > 1 && from.strides[dim] == from.element.bytes());
        dense.filter(|_| from.dims == to.dims && to.has_dense_rows() && !from.has_dense_rows())
    }

    /// The dim that a tile's rows step along.
    pub(super) fn row_dim(&self) -> usize {
        self.transposed_dim().unwrap_or(1)
    }

    pub(super) fn plane_rows(&self) -> u64 {
        self.from.dims[self.row_dim()]
    }

    pub(super) fn planes(&self) -> u64 {
        self.elements() / self.from.dims[0] / self.plane_rows()
    }
}
