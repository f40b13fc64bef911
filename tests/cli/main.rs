//! The binary, end to end.

mod pmu;
mod qnn;
mod report;
mod samples;
mod sim;
mod support;
mod tune;
