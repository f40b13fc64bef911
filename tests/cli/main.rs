//! The binary, end to end.

mod bad_input;
mod browser;
mod bundle;
mod compare;
mod demo;
mod docs;
mod explain;
mod failed_runs;
mod findings;
mod fit;
mod flame;
mod hostile_names;
mod logs;
mod page;
mod passes;
mod pmu;
mod qnn;
mod report;
mod samples;
mod sim;
mod support;
mod tables;
mod tui;
mod tune;
