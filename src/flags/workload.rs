//! The flags that name a workload, or describe one op.

use std::path::Path;

use anyhow::{Context, Result};
use clap::Args;
use hexprof_kernels_under_test::{NamedLayout, Settings, StatedConv, Workload, WrittenOp};

use super::{ConvFlags, HeaderFlag};
use crate::failure::wrong_usage;
use crate::files;

/// The help's last part: what a WORKLOAD can be, then `examples`.
pub(crate) fn workloads_help(examples: &str) -> String {
    let names = Workload::BUILT_IN.iter().map(|(name, about)| format!("  {name:<16}{about}\n"));
    format!("Built-in workloads:\n{}\nExamples:\n{examples}", names.collect::<String>())
}

/// What the log leaves out of an op that is written on the command line.
#[derive(Args, Clone, Default)]
pub(crate) struct OpFlags {
    /// One op's types, such as 'q4_0 x f32' [default: f16 weights, and f32]
    #[arg(long, value_name = "LIST")]
    types: Option<String>,
    /// One op's layout: whcn or cwhn for a convolution; transposed or permuted for a copy
    #[arg(long, conflicts_with = "strides")]
    layout: Option<NamedLayout>,
    /// One op's strides in bytes, as the log writes them
    #[arg(long, value_name = "LIST")]
    strides: Option<String>,
    #[command(flatten)]
    pub(crate) conv: ConvFlags,
    #[command(flatten)]
    pub(crate) header: HeaderFlag,
}

impl OpFlags {
    /// `name` is a built-in workload, a file, or one op.
    pub(crate) fn workload(&self, name: &str) -> Result<Workload> {
        let built_in = Workload::built_in(name);
        let path = Path::new(name);
        if built_in.is_none() && !path.exists() && path.extension().is_none() && name.contains([' ', '|'])
            || name.contains('|')
        {
            return self.one_op(name);
        } else if self.describes_an_op() || self.conv.stated() != StatedConv::default() {
            return Err(wrong_usage(format!(
                "--types, --layout, --strides, --stride, --pad and --dilation describe one op, such as \
                 'CONV_2D 3:3:64:64 x 56:56:64:1', and {name} is not one"
            )));
        } else if let Some(workload) = built_in {
            return Ok(workload);
        } else if !path.exists() && path.extension().is_none() {
            let names: Vec<_> = Workload::BUILT_IN.iter().map(|(name, _)| *name).collect();
            return Err(wrong_usage(format!(
                "{name} is not a file, a built-in workload ({}) or an op with its dims, such as \
                 'MUL_MAT 2048:512 x 2048:1'",
                names.join(", ")
            )));
        }
        Workload::from_text(name, &files::read_text(path)?, &self.header.find(None)?.numbers)
            .with_context(|| format!("cannot use {name} as a workload"))
    }

    pub(crate) fn describes_an_op(&self) -> bool {
        self.types.is_some() || self.layout.is_some() || self.strides.is_some()
    }

    pub(crate) fn header(&self) -> Option<&Path> {
        self.header.header.as_deref()
    }

    fn one_op(&self, text: &str) -> Result<Workload> {
        let mut op = WrittenOp::new(text);
        op.types.clone_from(&self.types);
        op.strides.clone_from(&self.strides);
        op.layout = self.layout;
        op.conv = self.conv.stated();
        let op = op.spec().with_context(|| format!("cannot run {text}"))?;
        Ok(Workload::of_ops(&op.op.clone(), [(op, Settings::default())]))
    }
}
