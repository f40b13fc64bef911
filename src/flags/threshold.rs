//! `--threshold`: the smallest change that a comparison reports.

use clap::Args;
use hexprof_analyzer::diff::DiffOptions;

const MAX_PERCENT: f64 = 1e6;

#[derive(Args, Clone, Copy, Default)]
pub(crate) struct ThresholdFlag {
    /// Call no smaller change faster or slower [default: 10; 2 with repeats; 0 on the emulator]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    threshold: Option<f64>,
}

/// Parses `5` or `5%` as the share 0.05.
pub(crate) fn percentage(text: &str) -> Result<f64, &'static str> {
    let number =
        text.trim_end_matches('%').parse::<f64>().ok().filter(|number| (0.0..=MAX_PERCENT).contains(number));
    number.map(|number| number / 100.0).ok_or("write a percentage from 0 up, such as 5 or 2.5%")
}

impl ThresholdFlag {
    pub(crate) fn options(self) -> DiffOptions {
        let mut options = DiffOptions::default();
        options.threshold = self.threshold;
        options
    }
}
