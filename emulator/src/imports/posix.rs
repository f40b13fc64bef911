//! POSIX threads, over QuRT's. Attributes are laid out differently in each C library, so none is read.

use super::Table;
use super::guest::{SHORT_CYCLES, succeed};
use super::qurt::{CREATE_CYCLES, guest_id, join};
use super::sync::{
    EVERY_THREAD, barrier_wait, change, clear, condition_wait, lock, or_return, set, take_one, unlock, wake,
};
use crate::{Call, Fault, Outcome};

const EBUSY: i32 = 16;
const SERIAL_THREAD: u32 = u32::MAX;

pub(super) const TABLE: Table = &[
    ("pthread_create", create),
    // Each thread gets a large stack, whatever it asks for. No other attribute can be set.
    ("pthread_attr_init", succeed),
    ("pthread_attr_setstacksize", succeed),
    ("pthread_attr_destroy", succeed),
    ("pthread_join", join),
    ("pthread_exit", |call| Ok(Outcome::ExitThread(call.argument(0)?))),
    ("pthread_self", |call| call.finish(SHORT_CYCLES, guest_id(call.thread()))),
    ("sched_yield", succeed),
    ("pthread_mutex_init", |call| without_attributes(call).and_then(|()| clear(call))),
    ("pthread_mutex_destroy", succeed),
    ("pthread_mutex_lock", |call| lock(call, call.argument(0)?, false)),
    ("pthread_mutex_trylock", |call| {
        lock(call, call.argument(0)?, false).map(|outcome| or_return(outcome, EBUSY))
    }),
    ("pthread_mutex_unlock", |call| unlock(call, call.argument(0)?)),
    ("pthread_cond_init", |call| without_attributes(call).and_then(|()| clear(call))),
    ("pthread_cond_destroy", succeed),
    ("pthread_cond_signal", |call| wake(call, 1)),
    ("pthread_cond_broadcast", |call| wake(call, EVERY_THREAD)),
    ("pthread_cond_wait", condition_wait),
    ("pthread_barrier_init", |call| {
        without_attributes(call).and_then(|()| set(call, [call.argument(2)?, 0]))
    }),
    ("pthread_barrier_destroy", succeed),
    ("pthread_barrier_wait", |call| match barrier_wait(call)? {
        Outcome::Return(1) => Ok(Outcome::Return(SERIAL_THREAD)),
        other => Ok(other),
    }),
    ("sem_init", |call| set(call, [call.argument(2)?, 0])),
    ("sem_destroy", succeed),
    ("sem_post", |call| change(call, |count, _| count.wrapping_add(1))),
    ("sem_wait", take_one),
];

/// They are the second argument of each function that takes them.
fn without_attributes(call: &mut Call<'_>) -> Result<(), Fault> {
    match call.argument(1)? {
        0 => Ok(()),
        _ => Err(Fault::Unsupported("pthread attributes other than NULL".into())),
    }
}

fn create(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [result, _, entry, argument] = call.words();
    call.spend(CREATE_CYCLES);
    let id = guest_id(call.spawn(entry, argument, None, "")?);
    call.write(result, &id.to_le_bytes()).map(|()| Outcome::Return(0))
}
