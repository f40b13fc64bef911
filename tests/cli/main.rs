//! The binary, end to end.

mod pmu;
mod report;
mod samples;
mod support;
