//! QuRT's futexes, mutexes, conditions, semaphores, barriers and signals.
//!
//! Each object lives in the guest's memory, with its first word where QuRT has it, since the SDK's headers
//! read some inline. A thread blocks on the object's address, and looks at it again when it wakes.

use super::Table;
use super::guest::{KERNEL_CYCLES, succeed};
use super::qurt::guest_id;
use crate::memory::WORD_BYTES;
use crate::{Call, Fault, Outcome};

/// Without a wait, these stay out of the kernel.
const CYCLES: u64 = 30;
pub(super) const EVERY_THREAD: u32 = u32::MAX;
const WOKEN: u32 = 1;
const SIGNAL_WAIT_ALL: u32 = 1;
const SEMAPHORE_MASK: u32 = 0xffff;

pub(super) const TABLE: Table = &[
    ("qurt_futex_wait", futex_wait),
    ("qurt_futex_wake", |call| {
        let [word, threads] = call.words();
        call.release(word);
        let woken = call.wake(word.into(), threads);
        call.finish(KERNEL_CYCLES, woken)
    }),
    ("qurt_mutex_init", clear),
    ("qurt_mutex_destroy", succeed),
    ("qurt_mutex_lock", |call| lock(call, call.argument(0)?, false)),
    ("qurt_mutex_try_lock", |call| lock(call, call.argument(0)?, false).map(|outcome| or_return(outcome, 1))),
    ("qurt_mutex_unlock", |call| unlock(call, call.argument(0)?)),
    ("qurt_rmutex_init", clear),
    ("qurt_rmutex_destroy", succeed),
    ("qurt_rmutex_lock", |call| lock(call, call.argument(0)?, true)),
    ("qurt_rmutex_try_lock", |call| lock(call, call.argument(0)?, true).map(|outcome| or_return(outcome, 1))),
    ("qurt_rmutex_unlock", |call| unlock(call, call.argument(0)?)),
    ("qurt_cond_init", clear),
    ("qurt_cond_destroy", succeed),
    ("qurt_cond_signal", |call| wake(call, 1)),
    ("qurt_cond_broadcast", |call| wake(call, EVERY_THREAD)),
    ("qurt_cond_wait", condition_wait),
    ("qurt_sem_init", |call| set(call, [1, 0])),
    ("qurt_sem_init_val", |call| set(call, [call.argument(1)? & SEMAPHORE_MASK, 0])),
    ("qurt_sem_destroy", succeed),
    ("qurt_sem_up", |call| change(call, |count, _| count.wrapping_add(1))),
    ("qurt_sem_add", |call| change(call, u32::wrapping_add)),
    ("qurt_sem_down", take_one),
    ("qurt_sem_try_down", |call| take_one(call).map(|outcome| or_return(outcome, -1))),
    ("qurt_sem_get_val", first_word),
    ("qurt_barrier_init", |call| set(call, [call.argument(1)?, 0])),
    ("qurt_barrier_destroy", succeed),
    ("qurt_barrier_wait", barrier_wait),
    ("qurt_signal_init", clear),
    ("qurt_signal_destroy", succeed),
    ("qurt_signal_set", |call| change(call, |signals, mask| signals | mask)),
    ("qurt_signal_clear", |call| change(call, |signals, mask| signals & !mask)),
    ("qurt_signal_get", first_word),
    ("qurt_signal_wait", |call| signal_wait(call, call.argument(2)? == SIGNAL_WAIT_ALL)),
    ("qurt_signal_wait_any", |call| signal_wait(call, false)),
    ("qurt_signal_wait_all", |call| signal_wait(call, true)),
];

fn load(call: &mut Call<'_>, object: u32) -> Result<[u32; 2], Fault> {
    Ok([call.memory().read_word(object)?, call.memory().read_word(object.wrapping_add(WORD_BYTES))?])
}

fn store(call: &mut Call<'_>, object: u32, words: [u32; 2]) -> Result<(), Fault> {
    call.memory().write(object, words.map(u32::to_le_bytes).as_flattened())
}

fn block(object: u32) -> Outcome {
    Outcome::Block { key: object.into(), timeout: None, step: WOKEN }
}

/// For the functions that try, and never wait.
pub(super) fn or_return(outcome: Outcome, failure: i32) -> Outcome {
    if matches!(outcome, Outcome::Block { .. }) { Outcome::Return(failure.cast_unsigned()) } else { outcome }
}

pub(super) fn set(call: &mut Call<'_>, words: [u32; 2]) -> Result<Outcome, Fault> {
    store(call, call.argument(0)?, words).and_then(|()| succeed(call))
}

pub(super) fn clear(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    set(call, [0, 0])
}

fn first_word(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [object] = call.words();
    let [word, _] = load(call, object)?;
    call.acquire(object);
    call.finish(CYCLES, word)
}

pub(super) fn wake(call: &mut Call<'_>, most: u32) -> Result<Outcome, Fault> {
    let [object] = call.words();
    load(call, object)?;
    let woken = call.wake(object.into(), most);
    call.finish(if woken == 0 { CYCLES } else { KERNEL_CYCLES }, 0)
}

/// Makes the object's first word from itself and the second argument, and lets the waiters look again.
pub(super) fn change(call: &mut Call<'_>, new: fn(u32, u32) -> u32) -> Result<Outcome, Fault> {
    let [object, argument] = call.words();
    let [word, _] = load(call, object)?;
    store(call, object, [new(word, argument), 0])?;
    call.release(object);
    wake(call, EVERY_THREAD)
}

pub(super) fn condition_wait(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [condition, mutex] = call.words();
    if call.step() == WOKEN {
        return lock(call, mutex, false);
    }
    unlock(call, mutex).map(|_| block(condition))
}

fn futex_wait(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [word, expected] = call.words();
    if call.step() != WOKEN {
        call.spend(KERNEL_CYCLES);
        if call.memory().read_word(word)? == expected {
            return Ok(block(word));
        }
    }
    call.acquire(word);
    Ok(Outcome::Return(0))
}

/// A mutex is its holder and how often that has locked it. A plain one that its holder locks again never opens.
pub(super) fn lock(call: &mut Call<'_>, mutex: u32, recursive: bool) -> Result<Outcome, Fault> {
    let thread = guest_id(call.thread());
    let [holder, count] = load(call, mutex)?;
    call.spend(CYCLES);
    if count != 0 && !(recursive && holder == thread) {
        return Ok(block(mutex));
    }
    call.acquire(mutex);
    store(call, mutex, [thread, count.wrapping_add(1)]).map(|()| Outcome::Return(0))
}

pub(super) fn unlock(call: &mut Call<'_>, mutex: u32) -> Result<Outcome, Fault> {
    let [holder, count] = load(call, mutex)?;
    if count == 0 || holder != guest_id(call.thread()) {
        return Err(Fault::Aborted(format!(
            "a thread unlocked the mutex at {mutex:#010x}, which it does not hold"
        )));
    }
    store(call, mutex, [holder, count - 1])?;
    call.release(mutex);
    let woken = call.wake(mutex.into(), EVERY_THREAD);
    call.finish(if woken == 0 { CYCLES } else { KERNEL_CYCLES }, 0)
}

pub(super) fn take_one(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [semaphore] = call.words();
    let [count, _] = load(call, semaphore)?;
    call.spend(CYCLES);
    let Some(rest) = count.checked_sub(1) else { return Ok(block(semaphore)) };
    call.acquire(semaphore);
    store(call, semaphore, [rest, 0]).map(|()| Outcome::Return(0))
}

/// A barrier is its number of threads and how many have ever come. The last of a round gets 1.
pub(super) fn barrier_wait(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [barrier] = call.words();
    // Rounds take turns on two objects, so that a thread that wakes late sees nothing of the next round.
    let object = |round: u32| barrier.wrapping_add(round % 2 * WORD_BYTES);
    if let Some(round) = call.step().checked_sub(1) {
        call.acquire(object(round));
        return call.finish(CYCLES, 0);
    }
    let [threads, come] = load(call, barrier)?;
    let round =
        come.checked_div(threads).ok_or_else(|| Fault::Aborted("a wait at a barrier of 0 threads".into()))?;
    store(call, barrier, [threads, come.wrapping_add(1)])?;
    call.release(object(round));
    if come % threads + 1 < threads {
        call.spend(KERNEL_CYCLES);
        return Ok(Outcome::Block { key: barrier.into(), timeout: None, step: round % 2 + 1 });
    }
    call.acquire(object(round));
    wake(call, EVERY_THREAD).map(|_| Outcome::Return(1))
}

fn signal_wait(call: &mut Call<'_>, for_all: bool) -> Result<Outcome, Fault> {
    let [signal, mask] = call.words();
    let [signals, _] = load(call, signal)?;
    call.spend(CYCLES);
    let is_set = if for_all { signals & mask == mask } else { signals & mask != 0 };
    if !is_set {
        return Ok(block(signal));
    }
    call.acquire(signal);
    Ok(Outcome::Return(signals))
}
