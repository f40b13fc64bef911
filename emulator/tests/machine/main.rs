//! The machine as a whole: faults, threads, DMA, time and hazards.

mod faults;
mod guest;
mod hazards;
mod threads;
mod time;
#[path = "../toolchain/mod.rs"]
mod toolchain;
