//! `--stride`, `--pad` and `--dilation`: what a log does not say of a convolution.

use clap::Args;
use hexprof_kernels_under_test::{Pair, StatedConv};

#[derive(Args, Clone, Copy, Default)]
pub(crate) struct ConvFlags {
    /// A convolution's stride, as N or WIDTH,HEIGHT
    #[arg(long, value_name = "N")]
    stride: Option<Pair>,
    /// Its padding on each side
    #[arg(long, alias = "padding", value_name = "N")]
    pad: Option<Pair>,
    /// Its dilation
    #[arg(long, value_name = "N")]
    dilation: Option<Pair>,
}

impl ConvFlags {
    pub(crate) fn stated(self) -> StatedConv {
        StatedConv { stride: self.stride, pad: self.pad, dilation: self.dilation }
    }
}
