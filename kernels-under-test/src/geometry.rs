//! The sizes and memory orders of a convolution, checked once for its planner and its kernel.

use std::ops::Range;

use hexprof_model::GgmlType;

use crate::error::require;
use crate::{OpKind, OpSpec, Operand, Pair, PlanError};

/// A convolution's operands, as the executor numbers them.
pub(crate) const KERNEL: u8 = 0;
pub(crate) const INPUT: u8 = 1;
pub(crate) const OUTPUT: u8 = 2;

/// The order of a dense tensor's dims in memory, the fastest first.
pub(crate) type DimOrder = [usize; 4];

/// An image as WHCN, or a plain kernel.
pub(crate) const PLAIN: DimOrder = [0, 1, 2, 3];
pub(crate) const CWHN: DimOrder = [2, 0, 1, 3];
pub(crate) const COUT_FIRST: DimOrder = [3, 2, 0, 1];

pub(crate) fn strides_in(order: DimOrder, dims: [u64; 4], element_bytes: u64) -> [u64; 4] {
    let mut strides = [0; 4];
    let mut stride = element_bytes;
    for dim in order {
        strides[dim] = stride;
        stride = stride.saturating_mul(dims[dim]);
    }
    strides
}

/// A dim of size 1 can have any stride, so a tensor can be in several orders at once.
pub(crate) fn is_in(order: DimOrder, operand: &Operand) -> bool {
    let dims = operand.dims();
    let strides = operand.strides();
    let dense = strides_in(order, dims, operand.tensor.ty.block_bytes().unwrap_or(1));
    (0..4).all(|dim| dims[dim] == 1 || strides[dim] == dense[dim])
}

/// In ggml's letters: 0 is along the width and 1 along the height.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Geometry {
    pub(crate) kw: u64,
    pub(crate) kh: u64,
    pub(crate) cin: u64,
    pub(crate) cout: u64,
    pub(crate) iw: u64,
    pub(crate) ih: u64,
    pub(crate) images: u64,
    pub(crate) ow: u64,
    pub(crate) oh: u64,
    pub(crate) s0: u64,
    pub(crate) s1: u64,
    pub(crate) p0: u64,
    pub(crate) p1: u64,
    pub(crate) d0: u64,
    pub(crate) d1: u64,
    pub(crate) weight_bytes: u64,
    pub(crate) cwhn: bool,
    pub(crate) cout_first: bool,
}

impl Geometry {
    pub(crate) fn of(op: &OpSpec) -> Result<Self, PlanError> {
        let kernel = &op.inputs[0];
        let input = &op.inputs[1];
        let output = op.output();
        let is_float = [GgmlType::F16, GgmlType::F32].contains(&kernel.tensor.ty);
        require(is_float && input.tensor.ty == GgmlType::F32 && output.tensor.ty == GgmlType::F32, || {
            format!("{} takes an f16 or f32 kernel and f32 data, not {}", op.op, op.types_text())
        })?;
        require(op.inputs.len() == 2 && op.outputs.len() == 1, || {
            format!("{} takes a kernel and an input, and has one output", op.op)
        })?;
        let [kw, kh, kernel_cin, cout] = kernel.dims();
        let [iw, ih, cin, images] = input.dims();
        let expect = |agrees: bool, needed: &str| {
            require(agrees, || format!("for an input of C = {cin} channels the kernel must be {needed}"))
        };
        match op.kind {
            OpKind::Conv2dDw => expect(kernel_cin == 1 && cout == cin, "KW:KH:1:C")?,
            OpKind::Conv2d => expect(kernel_cin == cin, "KW:KH:C:Cout")?,
            OpKind::MulMat | OpKind::Copy => {
                return Err(PlanError::Unsupported(format!("{} is no convolution", op.op)));
            }
        }
        let [ow, oh] = op.conv.output_size(kernel.dims(), input.dims()).map_err(PlanError::Unsupported)?;
        require(output.dims() == [ow, oh, cout, images], || {
            let stated = output.tensor.dims_text();
            format!("at {} the output is {ow}:{oh}:{cout}:{images}, not {stated}", op.conv)
        })?;
        let MemoryOrders { cwhn, cout_first } = orders(kernel, input)?;
        let Pair(s0, s1) = op.conv.stride;
        let Pair(p0, p1) = op.conv.pad;
        let Pair(d0, d1) = op.conv.dilation;
        let weight_bytes = kernel.tensor.ty.block_bytes().unwrap_or(1);
        #[rustfmt::skip]
        let geometry = Self {
            kw, kh, cin, cout, iw, ih, images, ow, oh, s0, s1, p0, p1, d0, d1, weight_bytes, cwhn, cout_first,
        };
        Ok(geometry)
    }

    pub(crate) fn taps(&self) -> u64 {
        self.kw * self.kh
    }

    /// The input columns that these output columns read, without the padding.
    pub(crate) fn columns_read(&self, columns: &Range<u64>) -> Range<u64> {
        read_by(columns, self.s0, (self.kw - 1) * self.d0, self.p0, self.iw)
    }

    /// The input rows that these output rows read, without the padding.
    pub(crate) fn rows_read(&self, rows: &Range<u64>) -> Range<u64> {
        read_by(rows, self.s1, (self.kh - 1) * self.d1, self.p1, self.ih)
    }

    /// The input row under kernel row `kh` of output row `oh`. `None` in the padding.
    pub(crate) fn input_row(&self, oh: u64, kh: u64) -> Option<u64> {
        (oh * self.s1 + kh * self.d1).checked_sub(self.p1).filter(|row| *row < self.ih)
    }

    /// The input column under kernel column `kw` of output column `ow`. `None` in the padding.
    pub(crate) fn input_column(&self, ow: u64, kw: u64) -> Option<u64> {
        (ow * self.s0 + kw * self.d0).checked_sub(self.p0).filter(|column| *column < self.iw)
    }
}

fn read_by(outputs: &Range<u64>, stride: u64, reach: u64, pad: u64, size: u64) -> Range<u64> {
    let unpadded = |padded: u64| padded.saturating_sub(pad).min(size);
    unpadded(outputs.start * stride)..unpadded((outputs.end - 1) * stride + reach + 1)
}

struct MemoryOrders {
    /// The input is CWHN, and not WHCN.
    cwhn: bool,
    /// The kernel is Cout-first, and not plain.
    cout_first: bool,
}

/// Where a tensor is in both orders, it takes the one that lets the most paths run.
fn orders(kernel: &Operand, input: &Operand) -> Result<MemoryOrders, PlanError> {
    let whcn = is_in(PLAIN, input);
    let cwhn = is_in(CWHN, input);
    let plain = is_in(PLAIN, kernel);
    let cout_first = is_in(COUT_FIRST, kernel);
    require(whcn || cwhn, || "the input must be dense, as WHCN or CWHN".to_owned())?;
    require(plain || cout_first, || "the kernel must be dense, either plain or Cout-first".to_owned())?;
    let as_cwhn = !whcn || (cwhn && !plain && input.dims()[2] > 1);
    Ok(MemoryOrders { cwhn: as_cwhn, cout_first: !plain || (as_cwhn && cout_first) })
}
