//! A workload, chip or budget file, or one op as the command line gives it.
#![no_main]

use hexprof_analyzer::budget::Budget;
use hexprof_fuzz::{V79, simulate};
use hexprof_kernels_under_test::{OpNumbers, Settings, Workload, WrittenOp};
use hexprof_model::chip::Chip;

fn one_op(text: &str) -> Option<Workload> {
    Some(Workload::of_ops("op", [(WrittenOp::new(text).spec().ok()?, Settings::default())]))
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(workload) =
        Workload::from_text("file", text, &OpNumbers::default()).ok().or_else(|| one_op(text))
    {
        simulate(&workload, &V79);
    }
    if let Ok(chip) = Chip::from_toml(text) {
        simulate(&one_op("CONV_2D 3:3:8:8 x 8:8:8:1").expect("a valid op"), &chip);
    }
    let _ = Budget::from_toml(text);
});
