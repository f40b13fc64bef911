//! The binary, end to end.

mod bad_input;
mod browser;
mod bundle;
mod c_kernels;
mod code;
mod compare;
mod demo;
mod docs;
#[cfg(target_os = "linux")]
mod emulated_build;
mod failed_runs;
mod figures;
mod findings;
mod fit;
mod flame;
mod hostile_names;
mod logs;
mod overwriting;
#[cfg(target_os = "linux")]
mod own_build;
mod page;
mod passes;
mod phases_and_tiling;
mod pmu;
mod qnn;
mod questions;
mod release;
mod report;
mod repro;
mod run;
mod samples;
mod sim;
mod sql;
mod support;
mod tables;
mod tui;
mod tune;
mod upstream_code;
