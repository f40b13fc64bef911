//! A matmul's sizes and addresses, checked once for its planners and its kernels.

use std::ops::Range;

use half::f16;
use hexprof_executor::{Buffer, Cost, Ddr, Dma, Fault, Memory};
use hexprof_model::GgmlType;

use super::SIDE;
use super::formats::Format;
use crate::error::require;
use crate::split::length;
use crate::{OpSpec, Operand, Plan, PlanError};

/// An operand as a stack of matrices.
#[derive(Clone, Copy, Debug)]
pub(super) struct MatrixStack {
    pub(super) operand: u8,
    dims: [u64; 4],
    pub(super) strides: [u64; 4],
    /// Of an element, or of a quantised block.
    element_bytes: u64,
}

impl MatrixStack {
    fn new(operand: usize, of: &Operand) -> Self {
        let dims = of.dims();
        let mut strides = of.strides();
        let element_bytes = of.tensor.ty.block_bytes().unwrap_or_default();
        if dims[0] == 1 {
            strides[0] = element_bytes;
        }
        Self { operand: operand as u8, dims, strides, element_bytes }
    }

    fn has_dense_rows(&self) -> bool {
        self.strides[0] == self.element_bytes
    }

    /// For a result or an addend, which is f32 or f16.
    fn is_half(&self) -> bool {
        self.element_bytes == size_of::<f16>() as u64
    }

    /// A dim that is shorter than the index repeats, as an addend's does.
    pub(super) fn at(&self, column: u64, row: u64, [i2, i3]: BatchIndex) -> Ddr {
        let index = [column, row, i2, i3];
        Ddr::at(self.operand, (0..4).map(|dim| index[dim] % self.dims[dim] * self.strides[dim]).sum())
    }
}

/// Indices into dims 2 and 3 of the activations.
pub(super) type BatchIndex = [u64; 2];

/// One activation row, and the row of results that it gives.
#[derive(Clone, Copy, Debug)]
pub(super) struct RowPlace {
    pub(super) row: u64,
    pub(super) batch: BatchIndex,
}

/// One weight matrix and its product. A fused op has several.
#[derive(Clone, Copy, Debug)]
pub(super) struct Matrix {
    pub(super) operand: u8,
    pub(super) n: u64,
    weights: MatrixStack,
    /// Older builds log only a fused op's last output. The others cost the same and are thrown away.
    output: Option<MatrixStack>,
}

/// `dst(n, m)` is the sum over k of `weights(k, n) * activations(k, m)`.
#[derive(Debug)]
pub(super) struct Problem {
    pub(super) k: u64,
    pub(super) m: u64,
    pub(super) format: Format,
    pub(super) matrices: Vec<Matrix>,
    pub(super) activations: MatrixStack,
    pub(super) activation_format: Format,
    addend: Option<MatrixStack>,
    last_output: MatrixStack,
}

impl Problem {
    pub(super) fn of(op: &OpSpec) -> Result<Self, PlanError> {
        let Roles { weights, activation, addend } = roles(op)?;
        let activations = &op.inputs[activation];
        let first = &op.inputs[weights[0]];
        let format = Format::of(&first.tensor.ty)
            .filter(|_| weights.iter().all(|&w| op.inputs[w].tensor.ty == first.tensor.ty));
        let activation_format = Format::of(&activations.tensor.ty).filter(|format| !format.is_quantised());
        let mut results = op.outputs.iter().chain(addend.map(|at| &op.inputs[at]));
        let gives_floats = results.all(|of| [GgmlType::F32, GgmlType::F16].contains(&of.tensor.ty));
        let Some((format, activation_format)) = format.zip(activation_format).filter(|_| gives_floats) else {
            return Err(PlanError::Unsupported(format!(
                "MUL_MAT takes f16, f32, q8_0 or q4_0 weights, and f32 or f16 activations and results, not {}",
                op.types_text()
            )));
        };
        let unlisted = weights.len() - op.outputs.len();
        let mut matrices = Vec::new();
        for (index, &operand) in weights.iter().enumerate() {
            let output =
                index.checked_sub(unlisted).map(|at| MatrixStack::new(op.inputs.len() + at, &op.outputs[at]));
            let weights = MatrixStack::new(operand, &op.inputs[operand]);
            matrices.push(Matrix { operand: weights.operand, n: weights.dims[1], weights, output });
        }
        let [k, m, ..] = activations.dims();
        let problem = Self {
            k,
            m,
            format,
            matrices,
            activations: MatrixStack::new(activation, activations),
            activation_format,
            addend: addend.map(|at| MatrixStack::new(at, &op.inputs[at])),
            last_output: MatrixStack::new(op.inputs.len() + op.outputs.len() - 1, op.output()),
        };
        problem.matrices.iter().try_for_each(|matrix| problem.check(matrix))?;
        Ok(problem)
    }

    fn check(&self, matrix: &Matrix) -> Result<(), PlanError> {
        let [k, n, w2, w3] = matrix.weights.dims;
        let [_, m, b2, b3] = self.activations.dims;
        require(k == self.k, || format!("the weights have K = {k}, and the activations K = {}", self.k))?;
        require(b2.is_multiple_of(w2) && b3.is_multiple_of(w3), || {
            format!("the activations' batches, {b2}:{b3}, must be multiples of the weights', {w2}:{w3}")
        })?;
        let dims = [n, m, b2, b3];
        require(matrix.output.is_none_or(|output| output.dims == dims && output.has_dense_rows()), || {
            format!("the output must be {n}:{m}:{b2}:{b3}, with dense rows")
        })?;
        let repeats = |addend: MatrixStack| (1..4).all(|dim| dims[dim].is_multiple_of(addend.dims[dim]));
        require(
            self.addend
                .is_none_or(|addend| addend.dims[0] == n && addend.has_dense_rows() && repeats(addend)),
            || format!("the addend must have dense rows of {n}, and repeat to the output's dims"),
        )
    }

    pub(super) fn batches(&self) -> impl Iterator<Item = BatchIndex> + use<> {
        let [_, _, b2, b3] = self.activations.dims;
        (0..b2 * b3).map(move |batch| [batch % b2, batch / b2])
    }

    pub(super) fn batch_count(&self) -> u64 {
        self.activations.dims[2] * self.activations.dims[3]
    }

    /// An activation row by its place among those of all batches.
    pub(super) fn row_at(&self, place: u64) -> RowPlace {
        let batch = place / self.m;
        let planes = self.activations.dims[2];
        RowPlace { row: place % self.m, batch: [batch % planes, batch / planes] }
    }

    /// How many batches in a row meet the same weights.
    pub(super) fn heads_per_weight(&self) -> u64 {
        self.activations.dims[2] / self.matrices[0].weights.dims[2]
    }

    pub(super) fn has_batched_weights(&self) -> bool {
        self.matrices.iter().any(|matrix| matrix.weights.dims[2..] != [1, 1])
    }

    /// By ggml's rule, which looks at the strides of short dims too.
    pub(super) fn has_permuted_source(&self) -> bool {
        !self.activations.strides.is_sorted() || !self.matrices[0].weights.strides.is_sorted()
    }

    /// The bytes from one weight row to the next.
    pub(super) fn weight_stride(&self) -> u64 {
        self.matrices[0].weights.strides[1]
    }

    /// The bytes from one row of the addend to the next.
    pub(super) fn addend_stride(&self) -> Option<u64> {
        self.addend.map(|addend| addend.strides[1])
    }

    /// An element of the float weights that `batch` meets.
    pub(super) fn weight_at(&self, matrix: &Matrix, k: u64, row: u64, batch: BatchIndex) -> Ddr {
        let own = [2, 3].map(|dim| batch[dim - 2] / (self.activations.dims[dim] / matrix.weights.dims[dim]));
        matrix.weights.at(k, row, own)
    }

    pub(super) fn widest(&self) -> u64 {
        self.matrices.iter().map(|matrix| matrix.n).max().unwrap_or(1)
    }

    pub(super) fn has_dense_activations(&self) -> bool {
        self.activations.strides[0] == self.activation_format.bytes(1)
    }

    /// Repacking makes quantised weights dense.
    pub(super) fn has_dense_weights(&self) -> bool {
        self.format.is_quantised()
            || self.matrices.iter().all(|matrix| matrix.weights.strides[0] == self.format.bytes(1))
    }

    /// Fetches these weight rows: whole tiles if they are quantised, else rows of `K` elements. Transposed
    /// weights come one row at a time.
    pub(super) fn fetch_weights(
        &self,
        matrix: &Matrix,
        rows: &Range<u64>,
        batch: BatchIndex,
        to: Buffer,
    ) -> Dma {
        let Matrix { weights, .. } = matrix;
        let [i2, i3] = [2, 3].map(|dim| batch[dim - 2] / (self.activations.dims[dim] / weights.dims[dim]));
        if self.format.is_quantised() {
            let kt = self.k / SIDE;
            let tile = SIDE * self.format.block_bytes();
            let first = (i3 * weights.dims[2] + i2) * matrix.n.div_ceil(SIDE) + rows.start / SIDE;
            let tiles = length(rows).div_ceil(SIDE) * kt;
            return Dma::new(Ddr::at(matrix.operand, first * kt * tile), to, tile).rows(
                tiles,
                tile,
                self.format.vtcm_tile_bytes(),
            );
        }
        let from = weights.at(0, rows.start, [i2, i3]);
        let element = self.format.bytes(1);
        let row = self.format.bytes(self.k);
        if weights.strides[0] == element {
            Dma::new(from, to, row).rows(length(rows), weights.strides[1], row)
        } else {
            Dma::new(from, to, element).rows(self.k, weights.strides[0], element)
        }
    }

    /// The DDR traffic of storing so many results.
    pub(super) fn store_costs(&self, matrix: &Matrix, results: u64) -> [Cost; 2] {
        let output = matrix.output.unwrap_or(self.last_output);
        let load = |addend: MatrixStack| Cost::Load {
            operand: addend.operand,
            bytes: addend.element_bytes * results,
        };
        let store = Cost::Store { operand: output.operand, bytes: output.element_bytes * results };
        [store, self.addend.map_or(Cost::Copy(0), load)]
    }

    /// Stores a run of one output row, with the addend added.
    pub(super) fn store(
        &self,
        memory: &mut Memory,
        matrix: &Matrix,
        column: u64,
        RowPlace { row, batch }: RowPlace,
        results: &mut [f32],
    ) -> Result<(), Fault> {
        if let Some(addend) = self.addend {
            let mut added = vec![0.0f32; results.len()];
            if addend.is_half() {
                let mut halves = vec![f16::ZERO; results.len()];
                memory.load(addend.at(column, row, batch), &mut halves)?;
                added = halves.into_iter().map(f16::to_f32).collect();
            } else {
                memory.load(addend.at(column, row, batch), &mut added)?;
            }
            results.iter_mut().zip(added).for_each(|(result, added)| *result += added);
        }
        let Some(output) = matrix.output else { return Ok(()) };
        if output.is_half() {
            let halves: Vec<_> = results.iter().copied().map(f16::from_f32).collect();
            return memory.store(&halves, output.at(column, row, batch));
        }
        memory.store(results, output.at(column, row, batch))
    }

    /// The weights are read `passes` times, and all else once.
    pub(super) fn count_traffic(&self, plan: &mut Plan, passes: u64) {
        let rows = self.m * self.batch_count();
        plan.ddr_bytes = vec![0; usize::from(self.last_output.operand) + 1];
        plan.ddr_bytes[usize::from(self.activations.operand)] = rows * self.activation_format.bytes(self.k);
        for matrix in &self.matrices {
            let n = if self.format.is_quantised() { matrix.n.next_multiple_of(SIDE) } else { matrix.n };
            plan.ddr_bytes[usize::from(matrix.operand)] =
                passes.saturating_mul(n * self.format.bytes(self.k));
            for cost in self.store_costs(matrix, rows * matrix.n) {
                if let Cost::Load { operand, bytes } | Cost::Store { operand, bytes } = cost {
                    plan.ddr_bytes[usize::from(operand)] += bytes;
                }
            }
        }
    }
}

/// The weight matrices that one MUL_MAT_NX can have.
const MAX_FUSED_WEIGHTS: usize = 4;

/// What each of an op's inputs is, by its index.
struct Roles {
    weights: Vec<usize>,
    activation: usize,
    addend: Option<usize>,
}

fn roles(op: &OpSpec) -> Result<Roles, PlanError> {
    let count = op.inputs.len();
    let roles = match op.op.as_str() {
        "MUL_MAT_NX" => Roles {
            weights: (0..count - 1).take(MAX_FUSED_WEIGHTS).collect(),
            activation: count - 1,
            addend: None,
        },
        "MUL_MAT+ADD" => Roles { weights: vec![0], activation: 1, addend: Some(2) },
        chain => Roles {
            weights: std::iter::once(0).chain(2..=chain.split('+').count()).collect(),
            activation: 1,
            addend: None,
        },
    };
    let needed = roles.weights.len() + 1 + usize::from(roles.addend.is_some());
    require(count == needed && op.outputs.len() <= roles.weights.len(), || {
        format!("{} takes {needed} inputs, and has an output for each weight matrix or only the last", op.op)
    })?;
    Ok(roles)
}
