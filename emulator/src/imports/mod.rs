//! The DSP's system, as far as a library imports it: the C library, the compiler's helpers, QuRT and HAP.
//!
//! Each file here has a table of its functions, by name. A function reaches only the guest's own memory, and a bad pointer is the
//! guest's fault. Its cost in cycles is an estimate from the length of such a routine, not a measurement;
//! the caches add their own stalls to it.

mod arithmetic;
mod format;
mod frames;
mod guest;
mod hap;
mod heap;
mod math;
mod numbers;
mod posix;
mod process;
mod qurt;
mod resources;
mod sorting;
mod stdio;
mod strings;
mod sync;

use crate::memory::PAIR_BYTES;
use crate::{Call, Fault, Memory, Outcome};

pub(crate) type ImportFunction = fn(&mut Call<'_>) -> Result<Outcome, Fault>;
type Table = &'static [(&'static str, ImportFunction)];

const TABLES: &[Table] = &[
    arithmetic::FLOATS,
    arithmetic::INTEGERS,
    frames::TABLE,
    hap::TABLE,
    heap::TABLE,
    math::BY_NAME,
    math::OTHERS,
    numbers::TABLE,
    posix::TABLE,
    process::TABLE,
    qurt::TABLE,
    resources::TABLE,
    sorting::TABLE,
    stdio::TABLE,
    strings::TABLE,
    sync::TABLE,
];

/// Other spellings of a name's start. The SDK links `malloc` as `__wrap_malloc`, and its headers turn each
/// `HAP_compute_res_` function into a `compute_resource_` one. glibc's headers rename `strtol` and its kin.
const ALIASES: [(&str, &str); 3] =
    [("__wrap_", ""), ("HAP_compute_res_", "compute_resource_"), ("__isoc23_", "")];

/// What the imports remember.
#[derive(Clone, Default)]
pub(crate) struct SystemState {
    streams: stdio::Streams,
    random: u64,
    /// Where `strtok` goes on.
    next_token: u32,
    errors: process::Errors,
    environment: process::Environment,
    sorts: sorting::PendingCalls,
    threads: qurt::Threads,
    resources: resources::Resources,
}

pub(crate) fn find(name: &str) -> Option<ImportFunction> {
    let alias =
        ALIASES.iter().find_map(|(start, usual)| Some(format!("{usual}{}", name.strip_prefix(start)?)));
    let name = alias.as_deref().unwrap_or(name);
    TABLES.iter().copied().flatten().find(|entry| entry.0 == name).map(|entry| entry.1)
}

/// Places a variable that a library imports, and gives its address.
pub(crate) fn data(name: &str, state: &mut SystemState, memory: &mut Memory) -> Option<u32> {
    const STACK_GUARD: u32 = 0x5ac3_e100;
    let bits: u64 = match name {
        // The SDK's `stdout` is the address of `_Stdout`.
        "_Stdout" => return state.streams.output(memory),
        "_Stderr" => return state.streams.error(memory),
        "stdout" => state.streams.output(memory)?.into(),
        "stderr" => state.streams.error(memory)?.into(),
        "__stack_chk_guard" => STACK_GUARD.into(),
        "__dso_handle" => 0,
        "_FInf" => f32::INFINITY.to_bits().into(),
        "_FNan" => f32::NAN.to_bits().into(),
        "_Inf" | "_Hugeval" => f64::INFINITY.to_bits(),
        "_Nan" => f64::NAN.to_bits(),
        _ => return None,
    };
    let address = memory.allocate(PAIR_BYTES, PAIR_BYTES)?;
    memory.write(address, &bits.to_le_bytes()).ok()?;
    Some(address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_stands_twice() {
        let mut names: Vec<_> = TABLES.iter().copied().flatten().map(|entry| entry.0).collect();
        names.sort_unstable();
        assert_eq!(names.array_windows().find(|[a, b]| a == b), None);
    }
}
