//! The kinds of op that have kernels, and every decision that depends on the kind.
//!
//! A new kind must not compile until each decision is made for it. Other crates cannot have that: the enum is
//! `non_exhaustive`, so their `match` needs a wildcard. They ask the methods here, which have none.

#![deny(clippy::wildcard_enum_match_arm)]

use hexprof_model::Shape;

/// Which kernels run an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OpKind {
    /// CONV_2D, in which every output channel reads every input channel.
    Conv2d,
    /// CONV_2D_DW, the depthwise convolution: each channel is filtered on its own.
    Conv2dDw,
    /// MUL_MAT and its fusions.
    MulMat,
    /// CONT, CPY and DUP.
    Copy,
}

/// How a kernel's trace events show its tiles.
///
/// It is exhaustive so that the analyzer must handle each variant, and hidden so that it may still grow.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TileEvents {
    /// Each HMX job is a chunk of pixels, for one block of weights.
    ConvolutionJobs,
    /// Each HVX step is a task of some output rows.
    DepthwiseTasks,
    /// Each HMX job, or else each fetch, is a chunk of weight rows.
    ProductChunks,
}

impl OpKind {
    /// For an op's name in a log. `None` if no kernel runs it.
    pub fn of(op: &str) -> Option<Self> {
        match op {
            "CONV_2D" => Some(Self::Conv2d),
            "CONV_2D_DW" => Some(Self::Conv2dDw),
            "CONT" | "CPY" | "DUP" => Some(Self::Copy),
            "MUL_MAT" | "MUL_MAT_NX" | "MUL_MAT+ADD" | "MUL_MAT+MUL_MAT" | "MUL_MAT+MUL_MAT+MUL_MAT" => {
                Some(Self::MulMat)
            }
            _ => None,
        }
    }

    /// Whether the op has a stride, padding and dilation.
    pub fn is_convolution(self) -> bool {
        match self {
            Self::Conv2d | Self::Conv2dDw => true,
            Self::MulMat | Self::Copy => false,
        }
    }

    /// Whether its first input is weights. The data that it works on is then the second.
    pub fn has_weights(self) -> bool {
        match self {
            Self::Conv2d | Self::Conv2dDw | Self::MulMat => true,
            Self::Copy => false,
        }
    }

    /// Whether upstream prints the path and the VTCM size on the op's line.
    pub fn logs_its_path(self) -> bool {
        match self {
            Self::MulMat => true,
            Self::Conv2d | Self::Conv2dDw | Self::Copy => false,
        }
    }

    /// Whether a chip's `mul_mat_error` is the executor's error for it.
    pub fn has_stated_error(self) -> bool {
        match self {
            Self::MulMat => true,
            Self::Conv2d | Self::Conv2dDw | Self::Copy => false,
        }
    }

    /// Whether its output is CWHN if its input is.
    pub fn keeps_input_layout(self) -> bool {
        match self {
            Self::Conv2dDw => true,
            Self::Conv2d | Self::MulMat | Self::Copy => false,
        }
    }

    /// The path that it takes on a chip without HMX. `None` if that is left to the planner.
    pub fn path_without_hmx(self) -> Option<&'static str> {
        match self {
            Self::MulMat => Some(crate::mul_mat::HVX),
            Self::Conv2d | Self::Conv2dDw | Self::Copy => None,
        }
    }

    /// Whether the planners of [`crate::Planner::ALL`] differ for it.
    pub fn has_planner_revisions(self) -> bool {
        match self {
            Self::Conv2d | Self::Copy => true,
            Self::Conv2dDw | Self::MulMat => false,
        }
    }

    /// Whether we know how upstream lays out VTCM for this op, so that another size refutes a plan.
    pub fn has_known_layout(self, shape: &Shape) -> bool {
        match self {
            Self::Conv2d | Self::Conv2dDw => true,
            // With several weight matrices, the layout differs from build to build.
            Self::MulMat => shape.matmul_operands().is_some_and(|(weights, _)| weights.len() == 1),
            Self::Copy => false,
        }
    }

    /// `None` if its events do not show its tiles.
    #[doc(hidden)]
    pub fn tile_events(self) -> Option<TileEvents> {
        match self {
            Self::Conv2d => Some(TileEvents::ConvolutionJobs),
            Self::Conv2dDw => Some(TileEvents::DepthwiseTasks),
            Self::MulMat => Some(TileEvents::ProductChunks),
            Self::Copy => None,
        }
    }

    pub(crate) fn least_inputs(self) -> usize {
        1 + usize::from(self.has_weights())
    }
}
