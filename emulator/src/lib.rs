//! Runs Hexagon code on a PC, instruction by instruction, in deterministic virtual time.
//!
//! A [`Machine`] is one process on the DSP: a [`Library`], its [`Memory`], and its threads with their HVX
//! registers, DMA engines and HMX. The system that the library imports from is written in Rust, and a
//! [`Driver`] may add to it. A run ends with a result or a [`Stop`]. Afterwards the machine tells what
//! happened ([`Segment`]) and which races it saw ([`Hazard`]).
//!
//! ```no_run
//! use std::sync::Arc;
//!
//! use hexprof_emulator::{Library, Machine, Options};
//! use hexprof_model::chip::Chip;
//!
//! let library = Arc::new(Library::open("kernel.so".as_ref())?);
//! let mut machine = Machine::new(&Chip::preset("v75").unwrap(), Options::default())?;
//! machine.load(library, &mut ())?;
//! let main = machine.symbol("main").unwrap();
//! let status = machine.call(main, &[], &mut ())?;
//! println!("main returned {status} after {} simulated cycles", machine.cycles());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]
#![allow(clippy::cast_possible_wrap, reason = "a register's bits are signed or unsigned by the instruction")]
#![allow(clippy::inline_always, reason = "the run loop and the memory accessors must not be calls")]

mod activity;
mod bit_field;
mod dma;
mod fault;
mod hazards;
mod hmx;
mod hvx;
mod imports;
mod inspect;
mod library;
mod machine;
mod memory;
mod processor;
mod scalar;
mod time;
mod translate;

pub use activity::{
    Accessor, CallSpan, Sample, Segment, SegmentThread, Site, StackId, Stall, Touched, Transfer, UnitSpan,
    Wait,
};
pub use fault::{Fault, Stop, ThreadPlace};
pub use hazards::{Hazard, HazardKind};
pub use inspect::{Annotator, Inspector};
pub use library::{Frame, Function, Import, Library, LibraryError};
pub use machine::{Call, Driver, LoadError, Machine, Message, Options, Outcome, Stream, ThreadId};
pub use memory::{Buffer, Memory};
