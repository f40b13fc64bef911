//! The flags that name a workload and steer its planners.

use std::path::Path;

use anyhow::{Context, Result};
use clap::Args;
use hexprof_kernels_under_test::{
    NamedLayout, Pair, PlanError, PlanOptions, Planner, RunError, Settings, SimulationError, StatedConv,
    Workload, WrittenOp,
};
use hexprof_model::chip::Chip;
use hexprof_model::figures::memory;

pub(crate) use super::header::HeaderFlag;
use crate::failure::wrong_usage;
use crate::files;

/// The chip where neither a flag nor a log names one.
pub(crate) const DEFAULT_CHIP: &str = "v79";

pub(crate) fn default_chip() -> Result<Chip> {
    Chip::preset(DEFAULT_CHIP).context("the default chip has no preset")
}

/// The help's last part: what a WORKLOAD can be, then `examples`.
pub(crate) fn workloads_help(examples: &str) -> String {
    let names = Workload::BUILT_IN.iter().map(|(name, about)| format!("  {name:<16}{about}\n"));
    format!("Built-in workloads:\n{}\nExamples:\n{examples}", names.collect::<String>())
}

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

#[derive(Args, Clone, Default)]
pub(crate) struct PlanFlags {
    /// The revision of upstream's planner: cost or first-fit
    #[arg(long, default_value_t)]
    planner: Planner,
    /// Fix a tiling parameter or the path, as ct=16 or path=tiled,rb=2
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Settings>,
    /// Use only so much VTCM: bytes, or with K or M, as in 4M
    #[arg(long, aliases = ["vtcm-budget", "vtcm-size"], value_name = "SIZE", value_parser = size)]
    vtcm: Option<u64>,
    /// Use only so many HVX threads
    #[arg(long, alias = "nhvx", value_name = "N")]
    threads: Option<u32>,
}

impl PlanFlags {
    /// `chip` cut down to the budget, and the planners' options for that.
    pub(crate) fn apply(&self, mut chip: Chip) -> Result<(Chip, PlanOptions)> {
        let name = &chip.name;
        let threads = chip.hvx_threads;
        let vtcm = chip.vtcm_bytes;
        if self.threads.is_some_and(|stated| !(1..=threads).contains(&stated)) {
            return Err(wrong_usage(format!(
                "--threads must be from 1 to {threads}, the HVX threads of {name}"
            )));
        } else if self.vtcm.is_some_and(|stated| stated > vtcm) {
            return Err(wrong_usage(format!("--vtcm must be at most {}, the VTCM of {name}", memory(vtcm))));
        }
        chip.hvx_threads = self.threads.unwrap_or(threads);
        chip.vtcm_bytes = self.vtcm.unwrap_or(vtcm);
        let mut options = PlanOptions::for_chip(&chip);
        options.planner = self.planner;
        for settings in &self.set {
            options.settings.merge(settings);
        }
        Ok((chip, options))
    }
}

/// K, M and G are powers of 1024, as in `GGML_HEXAGON_VTCM_SIZE`.
fn size(text: &str) -> Result<u64, String> {
    let text = text.to_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = ["", "K", "M", "G"].iter().position(|known| *known == unit.trim_end_matches(['I', 'B']));
    let bytes = number
        .trim()
        .parse::<f64>()
        .ok()
        .zip(power)
        .map(|(number, power)| number * (1u64 << (10 * power)) as f64);
    let bytes = bytes.filter(|bytes| *bytes >= 1.0).ok_or("expected a size such as 4M, 512K or 1048576")?;
    Ok(bytes as u64)
}

/// A fault in `--set` is wrong usage, and a closed pipe must stay recognisable.
pub(crate) fn classified(error: SimulationError) -> anyhow::Error {
    match error {
        SimulationError::Log(error) => error.into(),
        SimulationError::Unused(_)
        | SimulationError::Op { cause: RunError::Plan(PlanError::Setting(_)), .. } => {
            wrong_usage(error.to_string())
        }
        _ => error.into(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_take_a_unit() {
        let sizes = ["4M", "4 MiB", "1.5mb", "512K", "2048"].map(|text| super::size(text).unwrap());
        assert_eq!(sizes, [4 << 20, 4 << 20, 3 << 19, 512 << 10, 2048]);
        assert!(["", "0", "-1M", "4T", "nan"].iter().all(|text| super::size(text).is_err()));
    }
}
