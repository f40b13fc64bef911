//! How a program ends, its environment, and what the C runtime calls at start-up.

use std::collections::BTreeMap;

use super::guest::{SHORT_CYCLES, succeed};
use super::{Table, heap};
use crate::memory::WORD_BYTES;
use crate::{Call, Fault, Outcome, ThreadId};

pub(super) const TABLE: Table = &[
    ("abort", |_| Err(Fault::Aborted("the program called abort".into()))),
    ("exit", exit),
    ("_exit", exit),
    ("_Exit", exit),
    ("__assert_fail", |call| {
        let place = format!("{}:{}", call.text(1)?, call.argument(2)?);
        Err(Fault::Aborted(format!("an assertion failed at {place}: {}", call.text(0)?)))
    }),
    // The SDK's `assert` passes its file, line and condition as one text.
    ("_Assert", |call| Err(Fault::Aborted(format!("an assertion failed at {}", call.text(0)?)))),
    ("__stack_chk_fail", |_| Err(Fault::Aborted("a function overwrote the end of its stack frame".into()))),
    ("__cxa_pure_virtual", |_| Err(Fault::Aborted("a pure virtual function was called".into()))),
    ("getenv", getenv),
    // Its argument points to a library's number and a place in that library's block.
    ("__tls_get_addr", |call| {
        let [variable] = call.words();
        let place = call.memory().read_word(variable.wrapping_add(WORD_BYTES))?;
        call.finish(SHORT_CYCLES, call.thread_locals().wrapping_add(place))
    }),
    ("__errno_location", errno_address),
    ("_Geterrno", errno_address),
    // A library is never unloaded, and nothing unwinds its stack.
    ("atexit", succeed),
    ("__cxa_atexit", succeed),
    ("__cxa_finalize", succeed),
    ("__register_frame_info_bases", succeed),
    ("__deregister_frame_info_bases", succeed),
    ("__cxa_guard_acquire", guard_acquire),
    ("__cxa_guard_release", |call| {
        let [guard] = call.words();
        call.write(guard, &GUARD_DONE.to_le_bytes())?;
        call.release(guard);
        call.wake(guard.into(), u32::MAX);
        call.finish(SHORT_CYCLES, 0)
    }),
];

/// The compiler tests only a guard's first byte. The second marks that a thread is at work.
const GUARD_DONE: u32 = 1;
const GUARD_BUSY: u32 = 1 << 8;

/// The values that have been placed in the guest, by name.
pub(super) type Environment = BTreeMap<Vec<u8>, u32>;

/// The address of each thread's `errno`, once the thread has asked for it.
pub(super) type Errors = BTreeMap<ThreadId, u32>;

fn errno(call: &mut Call<'_>) -> Result<u32, Fault> {
    let thread = call.thread();
    if let Some(&address) = call.system().errors.get(&thread) {
        return Ok(address);
    }
    let address = call
        .memory()
        .allocate(WORD_BYTES, WORD_BYTES)
        .ok_or_else(|| Fault::Aborted("no room for errno".into()))?;
    call.memory().write_word(address, 0)?;
    call.system().errors.insert(thread, address);
    Ok(address)
}

fn errno_address(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    errno(call).and_then(|address| call.finish(SHORT_CYCLES, address))
}

pub(super) fn set_errno(call: &mut Call<'_>, error: u32) -> Result<(), Fault> {
    errno(call).and_then(|address| call.memory().write(address, &error.to_le_bytes()))
}

fn exit(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    Err(Fault::Exited(call.argument(0)?.cast_signed()))
}

/// It sees what the machine was given, and never the host's own environment.
fn getenv(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let name = call.string(0)?;
    if let Some(&address) = call.system().environment.get(&name) {
        return call.finish(SHORT_CYCLES, address);
    }
    let variable = call.environment().iter().rfind(|(known, _)| known.as_bytes() == name);
    let Some(value) = variable.map(|(_, value)| value.clone()) else { return call.finish(SHORT_CYCLES, 0) };
    let address = heap::place_string(call, value.as_bytes())?;
    call.system().environment.insert(name, address);
    Ok(Outcome::Return(address))
}

/// Whether this thread must initialise a C++ function's static variable.
fn guard_acquire(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [guard] = call.words();
    match call.memory().read_word(guard)? {
        0 => call.write(guard, &GUARD_BUSY.to_le_bytes()).and_then(|()| call.finish(SHORT_CYCLES, true)),
        GUARD_BUSY => Ok(Outcome::Block { key: guard.into(), timeout: None, step: 0 }),
        _ => {
            call.acquire(guard);
            call.finish(SHORT_CYCLES, false)
        }
    }
}
