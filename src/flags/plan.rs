//! The flags that steer the executor's planners.

use anyhow::Result;
use clap::Args;
use hexprof_kernels_under_test::{PlanError, PlanOptions, Planner, RunError, Settings, SimulationError};
use hexprof_model::chip::Chip;
use hexprof_model::figures::memory;

use crate::failure::wrong_usage;

const KIB: f64 = 1024.0;

#[derive(Args, Clone, Default)]
pub(crate) struct PlanFlags {
    /// The revision of upstream's planner: cost, first-fit or august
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

/// What the planners work with.
pub(crate) struct Planning {
    /// Cut down to `--threads` and `--vtcm`.
    pub(crate) chip: Chip,
    pub(crate) options: PlanOptions,
}

impl PlanFlags {
    /// Refuses a budget that is more than `chip` has.
    pub(crate) fn apply(&self, mut chip: Chip) -> Result<Planning> {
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
        Ok(Planning { chip, options })
    }
}

/// K, M and G are powers of 1024, as in `GGML_HEXAGON_VTCM_SIZE`.
fn size(text: &str) -> Result<u64, String> {
    let text = text.to_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit_bytes = match unit.trim_end_matches(['I', 'B']) {
        "" => Some(1.0),
        "K" => Some(KIB),
        "M" => Some(KIB * KIB),
        "G" => Some(KIB * KIB * KIB),
        _ => None,
    };
    let bytes =
        number.trim().parse::<f64>().ok().zip(unit_bytes).map(|(number, unit_bytes)| number * unit_bytes);
    let bytes = bytes.filter(|bytes| *bytes >= 1.0).ok_or("expected a size such as 4M, 512K or 1048576")?;
    Ok(bytes as u64)
}

/// Gives a simulation's error its exit status. A fault in `--set` is wrong usage, and an error in writing the log
/// is unwrapped, so that a closed pipe is still recognised.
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
