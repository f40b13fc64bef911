//! Holds the instructions, and the meaning of packets, against QEMU: the same bits, or the test fails.
//!
//! The cases come from seeds. `HEXPROF_SEEDS=4` runs four times as many. What the installed QEMU cannot run is
//! left out, and named on standard error.

mod case;
mod compare;
mod faults;
mod forms;
mod packets;
mod program;
mod setup;
mod state;
#[path = "../toolchain/mod.rs"]
mod toolchain;
mod values;

/// The seeds of a test: as many as `HEXPROF_SEEDS` says, or one.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("HEXPROF_SEEDS").map_or(1, |text| text.parse().expect("HEXPROF_SEEDS is a number"))
}
