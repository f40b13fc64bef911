//! Calls a function of a Hexagon library on the emulator, and writes its log. `run` and `demo --code` use this.

mod console;
mod entry;
pub(crate) mod log;

pub(crate) use self::console::{Console, Echo};
pub(crate) use self::entry::{Ending, Program, Ran, place};
