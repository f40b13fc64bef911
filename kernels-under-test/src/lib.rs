//! Planners, kernels and references for hexprof's executor.
