//! The binary, end to end.

mod bad_input;
mod compare;
mod demo;
mod explain;
mod findings;
mod flame;
mod logs;
mod passes;
mod pmu;
mod qnn;
mod report;
mod samples;
mod sim;
mod support;
mod tables;
mod tune;
