//! The C kernels in `c/`, for whoever runs them on the emulator: their library, their sources, and an op's
//! arguments as their `runtime_run` takes them.

use fastrand::Rng;
use hexprof_executor::DdrTensor;
use hexprof_model::GgmlType;

use crate::error::require;
use crate::geometry::Geometry;
use crate::sizes::F32_BYTES;
use crate::{OpKind, OpSpec, PlanError, data, execute};

/// `libkernels.so`, built for v73 by `c/build`.
pub const LIBRARY: &[u8] = include_bytes!("../c/libkernels.so");
/// The header that makes a planner's parameter settable from the environment.
pub const KNOB_HEADER: &str = include_str!("../c/hexprof_knob.h");

/// `enum op_kind` of `ops.h`.
const OP_CONV_2D: u64 = 0;
const OP_CONT_ELEMENTS: u64 = 1;
const OP_CONT_TILED: u64 = 2;

macro_rules! sources {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../c/", $name)))),*] };
}

/// The name and the text of each file that the library is built from, and of the script that builds it.
pub const SOURCES: &[(&str, &str)] = sources![
    "build",
    "check.c",
    "check.h",
    "cont.c",
    "conv_2d.c",
    "hazards.c",
    "main.c",
    "ops.h",
    "protocol.h",
    "runtime.c",
    "runtime.h",
    "sdk.h",
    "skel.c"
];

/// Which kernel runs an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kernel {
    /// CONV_2D, with so many tiles of pixels in a chunk. 0 leaves that to its planner.
    Conv2d(u32),
    /// The transposing CONT that goes element by element.
    ContByElement,
    /// The transposing CONT that goes tile by tile.
    ContByTile,
}

/// One op with seeded inputs.
#[derive(Debug)]
pub struct KernelCall {
    op: OpSpec,
    /// `struct op` of `ops.h`, up to its last field that is not 0.
    fields: Vec<u64>,
    inputs: Vec<DdrTensor>,
    output: DdrTensor,
}

impl KernelCall {
    /// Fails on an op that `kernel` does not take.
    pub fn new(op: &OpSpec, kernel: Kernel, seed: u64) -> Result<Self, PlanError> {
        let fields = match kernel {
            Kernel::Conv2d(chunk_tiles) => conv_fields(op, chunk_tiles)?,
            Kernel::ContByElement => transpose_fields(op, OP_CONT_ELEMENTS)?,
            Kernel::ContByTile => transpose_fields(op, OP_CONT_TILED)?,
        };
        let inputs = op.inputs.iter().map(|input| DdrTensor::zeroed(&input.tensor));
        let mut inputs: Vec<_> = inputs.collect::<Option<_>>().ok_or(PlanError::TooLarge)?;
        let mut random = Rng::with_seed(seed);
        for input in &mut inputs {
            data::randomise(input, 1.0, &mut random);
        }
        let output = DdrTensor::zeroed(&op.output().tensor).ok_or(PlanError::TooLarge)?;
        Ok(Self { op: op.clone(), fields, inputs, output })
    }

    /// The bytes of its `struct op`.
    pub fn op_struct(&self) -> Vec<u8> {
        const FIELDS: usize = 13;
        let fields = self.fields.iter().copied().chain(std::iter::repeat(0)).take(FIELDS);
        fields.flat_map(|field| (field as u32).to_le_bytes()).collect()
    }

    /// The contents for each pointer of its `struct tensors`: the weights, the input and the output.
    pub fn tensors(&self) -> [&[u8]; 3] {
        let weights = if let [weights, _] = &self.inputs[..] { weights.bytes() } else { &[] };
        [weights, self.inputs[self.inputs.len() - 1].bytes(), self.output.bytes()]
    }

    /// Whether `output` matches the plain reference of the executor's kernels, as test-backend-ops would judge.
    pub fn is_right(&self, output: &[u8]) -> bool {
        let found: Vec<f32> = output.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        let kernels = self.op.kind.kernels();
        execute::nmse(&found, &kernels.reference(&self.op, &self.inputs)) <= kernels.threshold(&self.op)
    }
}

fn conv_fields(op: &OpSpec, chunk_tiles: u32) -> Result<Vec<u64>, PlanError> {
    require(op.kind == OpKind::Conv2d, || format!("{} is no CONV_2D", op.op))?;
    let Geometry { kw, kh, cin, cout, iw, ih, images, p0, p1, s0, s1, d0, d1, cwhn, cout_first, .. } =
        Geometry::of(op)?;
    let is_plain = op.inputs[0].tensor.ty == GgmlType::F16 && !cwhn && !cout_first;
    require(is_plain && [s0, s1, d0, d1] == [1; 4], || {
        "the C kernel takes a plain f16 kernel, a WHCN input, and a stride and dilation of 1".to_owned()
    })?;
    Ok(vec![OP_CONV_2D, iw, ih, images, cin, cout, kw, kh, p0, p1, 0, 0, chunk_tiles.into()])
}

fn transpose_fields(op: &OpSpec, kind: u64) -> Result<Vec<u64>, PlanError> {
    let view = &op.inputs[0];
    let [height, width, planes @ ..] = view.dims();
    let is_transposed = planes == [1, 1] && view.strides()[..2] == [F32_BYTES * width, F32_BYTES];
    require(op.op == "CONT" && view.tensor.ty == GgmlType::F32 && is_transposed, || {
        "the C kernel takes a CONT of a transposed f32 matrix".to_owned()
    })?;
    Ok(vec![kind, width, height])
}
