//! Stands in for Qualcomm's FastRPC driver, so that an unchanged host program runs against the emulator.
//!
//! The program loads our `libcdsprpc.so` (see `stand-in/`), which shares its buffers and passes each call over
//! a socket. The server gives each session a machine of the emulator, and calls the library's own skel. It knows
//! nothing of what the calls and packets mean.
//!
//! A machine runs only while the server answers a request. So its cycles depend on the order of the requests,
//! and never on how quick the host is.
//!
//! To use it, make an [`Npu`] the emulator of a [`hexprof_collector::capture::Job`].

#![warn(missing_docs)]

#[cfg(target_os = "linux")]
mod linux;

use hexprof_collector::capture::{Emulation, Emulator, Launch};
use hexprof_model::chip::Chip;

/// An emulated NPU for the programs that a capture runs.
#[derive(Clone, Debug)]
pub struct Npu {
    chip: Chip,
    finds_hazards: bool,
    ignored_functions: Vec<String>,
}

impl Npu {
    /// One that does not look for hazards.
    pub fn new(chip: Chip) -> Self {
        Self { chip, finds_hazards: false, ignored_functions: Vec::new() }
    }

    /// Turns the search for hazards on or off. It does not change the cycles.
    #[must_use]
    pub fn finding_hazards(self, finds_hazards: bool) -> Self {
        Self { finds_hazards, ..self }
    }

    /// A hazard with one of these functions on the stack of either side becomes a plain message.
    #[must_use]
    pub fn ignoring_hazards_in(self, functions: Vec<String>) -> Self {
        Self { ignored_functions: functions, ..self }
    }
}

impl Emulator for Npu {
    #[cfg(target_os = "linux")]
    fn start(&self, launch: &mut Launch) -> Result<Box<dyn Emulation>, String> {
        Ok(Box::new(linux::Server::start(self, launch).map_err(|error| error.to_string())?))
    }

    #[cfg(not(target_os = "linux"))]
    fn start(&self, _: &mut Launch) -> Result<Box<dyn Emulation>, String> {
        Err("--target emulator runs a Linux build, so it works only on Linux. Run hexprof in a Linux container, \
             or in WSL on Windows. `hexprof run` runs a Hexagon library by itself on any system"
            .to_owned())
    }

    fn counts_event(&self, id: u16) -> bool {
        hexprof_emulator::Machine::counts_pmu_event(id)
    }

    fn identity(&self) -> String {
        format!("{} {:?} {}", self.finds_hazards, self.ignored_functions, self.chip.to_toml())
    }
}
