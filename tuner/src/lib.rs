//! Replays, calibrates and searches tilings on hexprof's executor.

#![warn(missing_docs)]

pub mod emulator_fit;
pub mod fit;
pub mod search;
pub mod sweep;
mod traced;
pub mod trial;
