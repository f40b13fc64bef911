//! A log's bytes, in any dialect, encoding or compression.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hexprof_fuzz::view_log(bytes));
