//! One call of a library's function on a new machine.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use hexprof_emulator::{Fault, Library, Machine, Options, Stop};
use hexprof_model::chip::Chip;
use hexprof_model::setting;

use super::Console;

/// What runs, and on which chip.
pub(crate) struct Program {
    pub(crate) path: PathBuf,
    pub(crate) library: Arc<Library>,
    pub(crate) chip: Chip,
    pub(crate) entry: String,
    /// From `argv[0]` on.
    pub(crate) arguments: Vec<Vec<u8>>,
}

#[derive(PartialEq)]
pub(crate) enum Ending {
    /// By `return` or by `exit`.
    Returned(i32),
    Stopped(Stop),
}

impl Ending {
    pub(crate) fn is_interrupted(&self) -> bool {
        matches!(self, Self::Stopped(Stop { fault: Fault::Interrupted, .. }))
    }
}

/// As a capture's last line has it.
impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Returned(0) => f.write_str(setting::ENDED_WELL),
            Self::Returned(status) => write!(f, "exit {status}"),
            Self::Stopped(stop) => write!(f, "the NPU stopped: {}", stop.fault),
        }
    }
}

/// A run that is over.
pub(crate) struct Ran {
    pub(crate) machine: Machine,
    pub(crate) console: Console,
    pub(crate) ending: Ending,
}

impl Ran {
    /// A program that stopped has no result to compare, and one that never asks for VTCM cannot read it.
    pub(crate) fn may_depend_on_vtcm(&self) -> bool {
        let asks_for_vtcm = self.machine.import_names().any(|name| name.to_lowercase().contains("vtcm"));
        asks_for_vtcm && matches!(self.ending, Ending::Returned(_))
    }
}

impl Program {
    /// A machine with the library loaded.
    pub(crate) fn load(&self, options: Options, console: &mut Console) -> Result<Machine> {
        let mut machine =
            Machine::new(&self.chip, options).context("cannot reserve the emulator's memory")?;
        let loaded = machine.load(Arc::clone(&self.library), console);
        loaded.with_context(|| format!("cannot run {}", self.path.display()))?;
        Ok(machine)
    }

    pub(crate) fn run(&self, options: Options, mut console: Console) -> Result<Ran> {
        let function = self.library.symbol(&self.entry).and_then(|offset| self.library.function_at(offset));
        if function.is_none_or(|function| function.stub) {
            bail!(
                "{} has no function `{}`. Name one with --entry: `hexprof code LIB` lists them",
                self.path.display(),
                self.entry
            );
        }
        let mut machine = self.load(options, &mut console)?;
        // Constructors are no part of the call.
        console.segments.clear();
        let address = machine.symbol(&self.entry).context("the function has no address")?;
        let mut pointers = Vec::new();
        for argument in &self.arguments {
            pointers.extend(place(&mut machine, &[argument, &b"\0"[..]].concat())?.to_le_bytes());
        }
        pointers.extend(0_u32.to_le_bytes());
        let argv = place(&mut machine, &pointers)?;
        let ending = match machine.call(address, &[self.arguments.len() as u32, argv], &mut console) {
            Ok(result) => Ending::Returned((result as u32).cast_signed()),
            Err(Stop { fault: Fault::Exited(status), .. }) => Ending::Returned(status),
            Err(stop) => Ending::Stopped(stop),
        };
        Ok(Ran { machine, console, ending })
    }
}

/// Puts bytes on the guest's heap, at the start of a vector, and gives their address.
pub(crate) fn place(machine: &mut Machine, bytes: &[u8]) -> Result<u32> {
    const VECTOR_BYTES: u32 = 128;
    let size = u32::try_from(bytes.len().max(1)).ok();
    let address = size.and_then(|size| machine.memory().allocate(size, VECTOR_BYTES));
    let address = address.context("the emulator's memory is full")?;
    machine.memory().write(address, bytes)?;
    Ok(address)
}
