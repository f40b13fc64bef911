//! QuRT's threads, clocks, caches and counters. Priorities are remembered, but every thread runs at once.

use std::collections::BTreeMap;

use hexprof_model::USEC_PER_MSEC;

use super::guest::{KERNEL_CYCLES, SHORT_CYCLES, succeed};
use super::{Table, strings};
use crate::memory::Page;
use crate::{Call, Fault, Outcome, ThreadId};

const TIMER_MHZ: f64 = 19.2;
/// The same, for exact division.
const TIMER_KHZ: u128 = 19_200;
pub(super) const CREATE_CYCLES: u64 = 2000;
/// What FastRPC gives the thread of a call.
const USUAL_PRIORITY: u32 = 192;
const NO_THREAD: u32 = 30;
/// The chips have two hardware threads more than HVX units.
const SCALAR_THREADS: u32 = 2;
const HVX_MODE_128_BYTES: u32 = 1;
/// Where the result of `qurt_hvx_get_units` has the number of 128-byte units.
const HVX_UNITS_SHIFT: u32 = 8;
const PRIORITY_MASK: u32 = 0xffff;

/// The offsets in a `qurt_thread_attr_t`.
mod attribute {
    pub(super) const NAME_BYTES: u32 = 16;
    pub(super) const PRIORITY: u32 = 18;
    pub(super) const STACK_SIZE: u32 = 24;
    pub(super) const STACK: u32 = 28;
    pub(super) const BYTES: u32 = 32;
}

pub(super) const TABLE: Table = &[
    ("qurt_thread_create", create),
    ("qurt_thread_join", join),
    ("qurt_thread_exit", |call| Ok(Outcome::ExitThread(call.argument(0)?))),
    ("qurt_thread_get_id", |call| call.finish(SHORT_CYCLES, guest_id(call.thread()))),
    ("qurt_thread_get_priority", |call| {
        let [thread] = call.words();
        let priority = call.system().threads.priorities.get(&thread).copied();
        call.finish(KERNEL_CYCLES, priority.unwrap_or(USUAL_PRIORITY))
    }),
    ("qurt_thread_set_priority", |call| {
        let [thread, priority] = call.words();
        let Some(id) = thread.checked_sub(1).filter(|&id| call.is_alive(ThreadId(id))) else {
            return call.finish(KERNEL_CYCLES, NO_THREAD);
        };
        call.system().threads.priorities.insert(id + 1, priority & PRIORITY_MASK);
        succeed(call)
    }),
    // The SDK's headers have these inline. They are for a program that declares them itself.
    ("qurt_thread_attr_init", |call| {
        strings::fill(call, call.argument(0)?, 0, attribute::BYTES).map(|()| Outcome::Done)
    }),
    ("qurt_thread_attr_set_name", |call| {
        let name = call.string(1)?;
        call.write_string(call.argument(0)?, &name, attribute::NAME_BYTES).map(|()| Outcome::Done)
    }),
    ("qurt_thread_attr_set_priority", |call| set_attribute(call, attribute::PRIORITY, size_of::<u16>())),
    ("qurt_thread_attr_set_stack_size", |call| set_attribute(call, attribute::STACK_SIZE, size_of::<u32>())),
    ("qurt_thread_attr_set_stack_addr", |call| set_attribute(call, attribute::STACK, size_of::<u32>())),
    ("qurt_tls_create_key", |call| {
        call.system().threads.keys += 1;
        let key = call.system().threads.keys;
        call.write(call.argument(0)?, &key.to_le_bytes()).and_then(|()| succeed(call))
    }),
    ("qurt_tls_delete_key", succeed),
    ("qurt_tls_set_specific", |call| {
        let [key, value] = call.words();
        let thread = call.thread();
        let threads = &mut call.system().threads;
        if !(1..=threads.keys).contains(&key) {
            return Err(Fault::Aborted(format!("{key} is no key from qurt_tls_create_key")));
        }
        threads.values.insert(ThreadKey { thread, key }, value);
        call.finish(SHORT_CYCLES, 0)
    }),
    ("qurt_tls_get_specific", |call| {
        let key = ThreadKey { thread: call.thread(), key: call.argument(0)? };
        let value = call.system().threads.values.get(&key).copied();
        call.finish(SHORT_CYCLES, value.unwrap_or(0))
    }),
    ("qurt_sleep", |call| Ok(sleep(call, call.pair(0)?))),
    ("qurt_timer_sleep", |call| Ok(sleep(call, call.pair(0)?))),
    ("HAP_timer_sleep", |call| Ok(sleep(call, call.pair(0)?))),
    ("usleep", |call| Ok(sleep(call, call.argument(0)?.into()))),
    ("qurt_get_core_pcycles", |call| call.finish(SHORT_CYCLES, call.cycle())),
    ("HAP_perf_get_pcycles", |call| call.finish(SHORT_CYCLES, call.cycle())),
    ("qurt_sysclock_get_hw_ticks", timer_count),
    ("HAP_perf_get_qtimer_count", timer_count),
    ("HAP_perf_get_time_us", |call| {
        let usec = usec(call);
        call.finish(SHORT_CYCLES, usec as u64)
    }),
    // In microseconds, as POSIX has it.
    ("clock", |call| {
        let usec = usec(call);
        call.finish(SHORT_CYCLES, usec as u64)
    }),
    ("HAP_perf_qtimer_count_to_us", |call| {
        let usec = u128::from(call.pair(0)?) * u128::from(USEC_PER_MSEC) / TIMER_KHZ;
        call.finish(2 * SHORT_CYCLES, usec as u64)
    }),
    ("qurt_sysenv_get_max_hw_threads", |call| {
        let threads = call.chip().hvx_threads + SCALAR_THREADS;
        call.write(call.argument(0)?, &threads.to_le_bytes()).and_then(|()| succeed(call))
    }),
    ("qurt_hvx_get_units", |call| call.finish(KERNEL_CYCLES, call.chip().hvx_threads << HVX_UNITS_SHIFT)),
    ("qurt_hvx_get_mode", |call| call.finish(KERNEL_CYCLES, HVX_MODE_128_BYTES)),
    ("qurt_hvx_lock", lock_hvx),
    ("qurt_hvx_try_lock", lock_hvx),
    ("qurt_hvx_unlock", succeed),
    ("qurt_mem_cache_clean", clean_cache),
    ("qurt_pmu_enable", succeed),
    ("qurt_pmu_set", set_pmu),
    ("qurt_pmu_get", get_pmu),
];

/// One thread's place for a key from `qurt_tls_create_key`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct ThreadKey {
    thread: ThreadId,
    key: u32,
}

/// What QuRT remembers.
#[derive(Clone, Default)]
pub(super) struct Threads {
    /// By the guest's id.
    priorities: BTreeMap<u32, u32>,
    keys: u32,
    values: BTreeMap<ThreadKey, u32>,
    /// The registers of [`PMU_CONFIGURATION`].
    pmu: [u32; PMU_CONFIGURATION.len()],
}

/// Programs take 0 for no thread.
pub(super) fn guest_id(thread: ThreadId) -> u32 {
    thread.0 + 1
}

fn set_attribute(call: &mut Call<'_>, offset: u32, bytes: usize) -> Result<Outcome, Fault> {
    let [attributes, value] = call.words();
    call.write(attributes.wrapping_add(offset), &value.to_le_bytes()[..bytes])?;
    call.finish(SHORT_CYCLES, 0)
}

fn create(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [result, attributes, entry, argument] = call.words();
    let name = call.string_up_to(attributes, attribute::NAME_BYTES)?;
    let mut field = |offset| call.memory().read_word(attributes.wrapping_add(offset));
    let priority = field(attribute::PRIORITY)? & PRIORITY_MASK;
    let bytes = field(attribute::STACK_SIZE)?;
    let start = field(attribute::STACK)?;
    let stack = (start != 0).then(|| start..start.saturating_add(bytes));
    if stack.is_some() && (bytes == 0 || call.memory().first_without(start, bytes, Page::WRITE).is_some()) {
        return Err(Fault::Aborted(format!(
            "a thread's stack of {bytes} bytes at {start:#010x} is not writable memory"
        )));
    }
    call.spend(CREATE_CYCLES);
    let id = guest_id(call.spawn(entry, argument, stack, &String::from_utf8_lossy(&name))?);
    call.system().threads.priorities.insert(id, priority);
    call.write_if_asked(result, id).map(|()| Outcome::Return(0))
}

pub(super) fn join(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [id, status] = call.words();
    let thread = ThreadId(id.wrapping_sub(1));
    if call.is_alive(thread) {
        return Ok(Outcome::Join { thread, step: 0 });
    }
    let Some(result) = call.join(thread) else { return call.finish(KERNEL_CYCLES, NO_THREAD) };
    call.system().threads.priorities.remove(&id);
    call.write_if_asked(status, result).and_then(|()| succeed(call))
}

fn sleep(call: &mut Call<'_>, usec: u64) -> Outcome {
    /// Above every address, so nothing wakes it.
    const KEY: u64 = 1 << 32;
    if call.step() != 0 {
        return Outcome::Return(0);
    }
    call.spend(KERNEL_CYCLES);
    Outcome::Block { key: KEY, timeout: Some((usec as f64 * call.core().costs.clock_mhz) as u64), step: 1 }
}

fn usec(call: &mut Call<'_>) -> f64 {
    call.cycle() as f64 / call.core().costs.clock_mhz
}

fn timer_count(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let count = usec(call) * TIMER_MHZ;
    call.finish(SHORT_CYCLES, count as u64)
}

/// Every thread gets a vector unit at once.
fn lock_hvx(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    match call.argument(0)? {
        HVX_MODE_128_BYTES => succeed(call),
        _ => Err(Fault::Unsupported("64-byte vectors, which qurt_hvx_lock was asked for".into())),
    }
}

/// Memory is always coherent here, so only the time and the caches' contents change.
fn clean_cache(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    const LINE_BYTES: usize = 128;
    const FLUSH: u32 = 0;
    const FLUSH_AND_INVALIDATE: u32 = 2;
    const FLUSH_ALL: u32 = 3;
    const FLUSH_AND_INVALIDATE_ALL: u32 = 4;
    let [start, bytes, operation] = call.words();
    match operation {
        FLUSH_ALL | FLUSH_AND_INVALIDATE_ALL => call.flush_caches(),
        FLUSH..=FLUSH_AND_INVALIDATE => {
            if let Some(address) = call.memory().first_without(start, bytes, Page::READ) {
                return Err(Fault::Read { address, bytes });
            }
            for line in (start..start + bytes).step_by(LINE_BYTES) {
                call.core().flush_line(line, operation != FLUSH);
            }
        }
        _ => return Err(Fault::Unsupported(format!("operation {operation} of qurt_mem_cache_clean"))),
    }
    succeed(call)
}

/// The register with two high bits of each event, and those with the low bytes of four events each.
const PMU_CONFIGURATION: [u32; 3] = [4, 5, 10];
const PMU_HIGH_BITS: usize = 2;
const PMU_COUNTERS: [u32; 8] = [0, 1, 2, 3, 6, 7, 8, 9];

fn set_pmu(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [register, value] = call.words();
    let Some(index) = PMU_CONFIGURATION.iter().position(|&known| known == register) else {
        return Err(Fault::Unsupported(format!("a write to PMU register {register}")));
    };
    call.system().threads.pmu[index] = value;
    let [high_bits, first, second] = call.system().threads.pmu;
    let low_bytes = (u64::from(second) << u32::BITS | u64::from(first)).to_le_bytes();
    let high = |slot: usize| (high_bits >> (PMU_HIGH_BITS * slot) & ((1 << PMU_HIGH_BITS) - 1)) as u8;
    call.core().pmu.events = std::array::from_fn(|slot| u16::from_le_bytes([low_bytes[slot], high(slot)]));
    succeed(call)
}

fn get_pmu(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [register] = call.words();
    let place = |registers: &[u32]| registers.iter().position(|&known| known == register);
    let value = match (place(&PMU_COUNTERS), place(&PMU_CONFIGURATION)) {
        (Some(counter), _) => call.core().read_pmu(counter),
        (_, Some(index)) => call.system().threads.pmu[index],
        _ => return Err(Fault::Unsupported(format!("a read of PMU register {register}"))),
    };
    call.finish(KERNEL_CYCLES, value)
}
