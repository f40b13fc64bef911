//! A `test-backend-ops` case file, or a `ggml.h`.
#![no_main]

use hexprof_fuzz::{V79, simulate};
use hexprof_kernels_under_test::{OpNumbers, Workload};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let numbers = OpNumbers::from_header(text).unwrap_or_default();
    if let Ok(workload) = Workload::from_text("cases", text, &numbers) {
        simulate(&workload, &V79);
    }
});
