//! The ops and fusions that hexprof knows, and what kind of work each does.
//!
//! These tables follow llama.cpp's version. A name that is not in them is [`OpClass::Unknown`], and gets no
//! FLOPs, no roof and no finding: a guess from part of its name would be wrong with confidence.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::{Shape, Tensor};

/// The kind of work that an op does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OpClass {
    /// MUL_MAT and its fusions.
    Product,
    /// MUL_MAT_ID and its fusions, in which each token picks some of the experts.
    ExpertProduct,
    /// FLASH_ATTN_EXT.
    Attention,
    /// CONV_2D and CONV_3D.
    Convolution,
    /// CONV_2D_DW, which HMX cannot run.
    DepthwiseConvolution,
    /// CONT, CPY and DUP.
    Copy,
    /// It does a few operations for each element, so memory bounds it.
    Streaming,
    /// Most of its time is a wait for another NPU.
    Wait,
    /// hexprof does not know how much work it does.
    Unknown,
}

/// Where a product's line lists its activation. The weights are the other matrices.
#[derive(Clone, Copy)]
enum Order {
    /// The first weight, the activation, and then the rest of so many weights.
    Chain(usize),
    /// All the weights, the activation, and then so many other inputs.
    WeightsFirst(usize),
}

/// MUL_MAT, MUL_MAT_ID, or one of their fusions.
struct ProductOp {
    name: &'static str,
    class: OpClass,
    order: Order,
}

const PRODUCTS: [ProductOp; 8] = [
    ProductOp { name: "MUL_MAT", class: OpClass::Product, order: Order::Chain(1) },
    ProductOp { name: "MUL_MAT+ADD", class: OpClass::Product, order: Order::Chain(1) },
    ProductOp { name: "MUL_MAT+MUL_MAT", class: OpClass::Product, order: Order::Chain(2) },
    ProductOp { name: "MUL_MAT+MUL_MAT+MUL_MAT", class: OpClass::Product, order: Order::Chain(3) },
    ProductOp { name: "MUL_MAT_NX", class: OpClass::Product, order: Order::WeightsFirst(0) },
    ProductOp { name: GATE_UP_GLU, class: OpClass::Product, order: Order::WeightsFirst(0) },
    ProductOp { name: "MUL_MAT_ID", class: OpClass::ExpertProduct, order: Order::Chain(1) },
    ProductOp { name: "MUL_MAT_ID_NX", class: OpClass::ExpertProduct, order: Order::WeightsFirst(1) },
];

/// The backend's own name for the fusion of gate, up and a GLU. No log has shown how it is printed, so one
/// of `GATE_UP` with one of `GLUS` after it means the same.
const GATE_UP_GLU: &str = "MUL_MAT_NX_GLU";
const GATE_UP: [&str; 2] = ["MUL_MAT+MUL_MAT", "MUL_MAT_NX"];
const GLUS: [&str; 7] = ["GLU", "SWIGLU", "SWIGLU_OAI", "GEGLU", "GEGLU_ERF", "GEGLU_QUICK", "REGLU"];

/// The names of each other class, between spaces.
const NAMES: [(OpClass, &str); 6] = [
    (OpClass::Attention, "FLASH_ATTN_EXT"),
    (OpClass::Convolution, "CONV_2D CONV_3D"),
    (OpClass::DepthwiseConvolution, "CONV_2D_DW"),
    (OpClass::Copy, "CONT CPY DUP CPY+FENCE"),
    (OpClass::Wait, "FENCE FENCE_WAIT FENCE_SIGNAL ALLREDUCE ALLREDUCE+ADD MDEV_GROUP"),
    (
        OpClass::Streaming,
        "ADD ADD1 ADD_ID SUB MUL DIV ADD_NX SUB_NX MUL_NX DIV_NX SCALE CLAMP SQR SQRT LOG SIN COS \
         NORM RMS_NORM L2_NORM GROUP_NORM SOFT_MAX ROPE SUM SUM_ROWS MEAN CUMSUM ARGMAX \
         GET_ROWS SET_ROWS SET ACC CONCAT REPEAT PAD PAD_REFLECT_1D ROLL FILL TRI DIAG DIAG_MASK_INF \
         IM2COL IM2COL_3D UPSCALE POOL_1D POOL_2D SSM_CONV \
         UNARY ABS SGN NEG STEP TANH ELU RELU LEAKY_RELU SIGMOID GELU GELU_ERF GELU_QUICK SILU HARDSWISH \
         HARDSIGMOID EXP EXPM1 SOFTPLUS \
         RMS_NORM+MUL RMS_NORM+MUL+ADD RMS_NORM+SCALE RMS_NORM+MUL+SCALE MUL+MUL SILU+MUL GELU+MUL \
         GELU_ERF+MUL GELU_QUICK+MUL RELU+MUL SIGMOID+MUL SSM_CONV+SILU REPEAT+GET_ROWS",
    ),
];

/// The class of each name in [`NAMES`] and [`GLUS`]. It is asked for each node of a log.
static CLASSES: LazyLock<HashMap<&str, OpClass>> = LazyLock::new(|| {
    let listed = NAMES.into_iter().flat_map(|(class, names)| names.split(' ').map(move |name| (name, class)));
    listed.chain(GLUS.map(|name| (name, OpClass::Streaming))).collect()
});

/// The kernel paths on which HMX multiplies integers.
const INTEGER_HMX_PATHS: [&str; 2] = ["hmx-w8a8", "hmx-w8a16"];

fn is_gate_up_glu(op: &str) -> bool {
    let joined = op.rsplit_once('+');
    op == GATE_UP_GLU || joined.is_some_and(|(start, last)| GATE_UP.contains(&start) && GLUS.contains(&last))
}

fn product(op: &str) -> Option<&'static ProductOp> {
    let name = if is_gate_up_glu(op) { GATE_UP_GLU } else { op };
    PRODUCTS.iter().find(|product| product.name == name)
}

impl OpClass {
    /// For an op's name in a log.
    pub fn of(op: &str) -> Self {
        if op.starts_with("MUL_MAT") {
            return product(op).map_or(Self::Unknown, |product| product.class);
        }
        CLASSES.get(op).copied().unwrap_or(Self::Unknown)
    }
}

impl Shape {
    /// The kind of work that it does.
    pub fn class(&self) -> OpClass {
        OpClass::of(&self.op)
    }

    /// Whether it is gate, up and a GLU in one op, which writes one result for its two weights.
    pub fn is_gated_product(&self) -> bool {
        is_gate_up_glu(&self.op)
    }

    /// Whether its kernel path says that HMX multiplied integers, which is faster than fp16.
    pub fn runs_on_integer_hmx(&self) -> bool {
        self.kernel.path().is_some_and(|path| INTEGER_HMX_PATHS.contains(&path))
    }

    /// For MUL_MAT, MUL_MAT_ID and their fusions, the inputs that are weights and the one that is the
    /// activation. Of an unknown fusion they are known only if it has one product, and starts with it.
    pub fn matmul_operands(&self) -> Option<(Vec<&Tensor>, &Tensor)> {
        let order = product(&self.op).map(|product| product.order).or_else(|| {
            let (first, rest) = self.op.split_once('+')?;
            (matches!(first, "MUL_MAT" | "MUL_MAT_ID") && !rest.contains("MUL_MAT"))
                .then_some(Order::Chain(1))
        })?;
        let activation = match order {
            Order::Chain(_) => 1,
            Order::WeightsFirst(others) => self.inputs.len().checked_sub(others + 1)?,
        };
        let weights: Option<Vec<_>> = match order {
            Order::Chain(count) => std::iter::once(0).chain(2..=count).map(|at| self.input(at)).collect(),
            Order::WeightsFirst(_) => (0..activation).map(|at| self.input(at)).collect(),
        };
        Some((weights.filter(|weights| !weights.is_empty())?, self.input(activation)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_fusions_are_known() {
        for op in ["MUL_MAT_NX_GLU", "MUL_MAT+MUL_MAT+SWIGLU", "MUL_MAT_NX+GEGLU", "MUL_MAT+ADD"] {
            assert_eq!(OpClass::of(op), OpClass::Product, "{op}");
        }
        for op in ["MUL_MAT+ROPE", "MUL_MAT_HADAMARD", "RMS_NORM+MUL_MAT", "CONV_2D+ADD", "OUT_PROD", ""] {
            assert_eq!(OpClass::of(op), OpClass::Unknown, "{op}");
        }
        assert_eq!(["RMS_NORM+MUL", "SWIGLU"].map(OpClass::of), [OpClass::Streaming; 2]);
    }
}
