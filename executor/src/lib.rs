//! A deterministic model of the Hexagon tensor processor in virtual time.
//!
//! A kernel drives a [`Machine`]: it forks [`Thread`]s, pushes [`Dma`] descriptors, does vector work on
//! [`Memory`] and queues [`Hmx`] jobs. The machine moves and multiplies real data, stops at the first
//! hazard, and records what each thread did as a [`Program`]. No kernel's control flow depends on time, so
//! the program is then timed on its own, on any chip's constants, and [`LogWriter`] prints it as a device
//! would.
//!
//! ```
//! use hexprof_executor::{Ddr, Dma, Machine};
//! use hexprof_model::{Region, chip::Chip};
//!
//! let chip = Chip::preset("v75").unwrap();
//! let mut machine = Machine::new(&chip, &[Region::new("input", 0, 1 << 20)], None)?;
//! let input = machine.region("input")?;
//! machine.main().dma_push(Dma::new(Ddr::at(0, 0), input, 1 << 20))?;
//! machine.main().dma_pop();
//! let timing = machine.finish()?.time(&chip);
//! assert!(timing.usec > 15.0 && timing.usec < 50.0);
//! # Ok::<(), hexprof_executor::Fault>(())
//! ```

#![warn(missing_docs)]

mod ddr;
mod dma;
mod fault;
mod hazards;
mod hmx;
mod log;
mod machine;
mod memory;
mod program;
mod thread;
mod timing;
mod vtcm;

pub use ddr::{Ddr, DdrTensor};
pub use dma::{Dma, Place};
pub use fault::{Actor, Fault, Site};
pub use hmx::{Hmx, TILE_BYTES, tile_index};
pub use log::{LogOptions, LogWriter, LoggedOp, Mode};
pub use machine::Machine;
pub use memory::Memory;
pub use program::Program;
pub use thread::{Cost, Thread, VECTOR_BYTES};
pub use timing::Timing;
pub use timing::demand::{Demand, hmx_job_cycles};
pub use timing::queues::{DmaQueues, Finished};
pub use vtcm::Buffer;

/// Runs the manual's example as a crate of its own, which sees only the public API.
#[cfg(doctest)]
#[doc = include_str!("../../docs/adding-a-kernel.md")]
struct AddingAKernel;
