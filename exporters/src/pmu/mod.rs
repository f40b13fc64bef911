//! The results of `pmu`.
