//! The manager of VTCM and HMX. No other process competes here, so nothing is ever taken back.

use std::collections::BTreeMap;
use std::ops::Range;

use super::guest::{KERNEL_CYCLES, succeed};
use super::{Table, strings};
use crate::{Call, Fault, Outcome, ThreadId};

/// The smallest page of VTCM.
const PAGE_BYTES: u32 = 4096;
const BAD_PARAMETER: u32 = 0x8000_040e;
/// Above every address, and apart from a sleep's.
const HMX_KEY: u64 = 2 << 32;
/// Orders the threads that hold HMX in turn. No object of the guest lies in the first page.
const HMX_OBJECT: u32 = 4;

/// The offsets in a `compute_res_attr_t`, which only the manager reads.
mod attribute {
    pub(super) const WANTED_BYTES: u32 = 0;
    pub(super) const LEAST_BYTES: u32 = 4;
    pub(super) const GRANTED_START: u32 = 8;
    pub(super) const GRANTED_BYTES: u32 = 12;
    pub(super) const BYTES: u32 = 16;
}

pub(super) const TABLE: Table = &[
    ("compute_resource_attr_init", clear),
    ("compute_resource_attr_init_v2", clear),
    ("compute_resource_attr_set_vtcm_param", |call| want(call, 0)),
    ("compute_resource_attr_set_vtcm_param_v2", |call| want(call, call.argument(3)?)),
    ("compute_resource_attr_set_app_type", succeed),
    ("compute_resource_attr_set_cache_mode", succeed),
    ("compute_resource_attr_set_hmx_param", succeed),
    ("compute_resource_attr_set_release_callback", succeed),
    ("compute_resource_attr_set_serialize", succeed),
    ("compute_resource_attr_get_vtcm_ptr", |call| {
        field(call, attribute::GRANTED_START).and_then(|start| call.finish(KERNEL_CYCLES, start))
    }),
    ("compute_resource_attr_get_vtcm_ptr_v2", |call| {
        for (argument, offset) in [(1, attribute::GRANTED_START), (2, attribute::GRANTED_BYTES)] {
            let value = field(call, offset)?;
            call.write_if_asked(call.argument(argument)?, value)?;
        }
        succeed(call)
    }),
    ("compute_resource_query_VTCM", query),
    ("compute_resource_acquire", acquire),
    ("compute_resource_release", |call| {
        let [context] = call.words();
        let held = call.system().resources.held.remove(&context);
        note_grants(call);
        call.finish(KERNEL_CYCLES, held.map_or(BAD_PARAMETER, |_| 0))
    }),
    ("compute_resource_acquire_cached", check_context),
    ("compute_resource_release_cached", check_context),
    ("compute_resource_update_priority", check_context),
    ("compute_resource_check_release_request", succeed),
    ("compute_resource_hmx_lock", lock_hmx),
    ("compute_resource_hmx_unlock", unlock_hmx),
    ("compute_resource_hmx_lock2", lock_hmx),
    ("compute_resource_hmx_unlock2", unlock_hmx),
    // The older interface.
    ("HAP_request_VTCM", request),
    ("HAP_request_async_VTCM", request),
    ("HAP_query_avail_VTCM", |call| {
        let [block_bytes, page_bytes, pages] = call.words();
        let bytes = largest_gap(call).len() as u32;
        call.write_if_asked(block_bytes, bytes)?;
        call.write_if_asked(page_bytes, bytes)?;
        call.write_if_asked(pages, u32::from(bytes != 0)).and_then(|()| succeed(call))
    }),
    ("HAP_release_VTCM", |call| {
        let [start] = call.words();
        call.system().resources.held.retain(|_, part| part.start != start);
        note_grants(call);
        succeed(call)
    }),
    ("HAP_query_total_VTCM", |call| {
        let [page_bytes, pages] = call.words();
        let bytes = call.memory().vtcm().len() as u32;
        call.write_if_asked(page_bytes, bytes)?;
        call.write_if_asked(pages, 1).and_then(|()| succeed(call))
    }),
];

/// What has been handed out.
#[derive(Clone, Default)]
pub(super) struct Resources {
    /// Each context's part of VTCM, which may be empty.
    held: BTreeMap<u32, Range<u32>>,
    contexts: u32,
    hmx_holder: Option<ThreadId>,
}

fn field(call: &mut Call<'_>, offset: u32) -> Result<u32, Fault> {
    let [attributes] = call.words();
    call.memory().read_word(attributes.wrapping_add(offset))
}

/// Sets the field at `offset` and the one after it.
fn set_fields(call: &mut Call<'_>, offset: u32, values: [u32; 2]) -> Result<(), Fault> {
    call.write(call.argument(0)?.wrapping_add(offset), values.map(u32::to_le_bytes).as_flattened())
}

fn clear(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    strings::fill(call, call.argument(0)?, 0, attribute::BYTES).and_then(|()| succeed(call))
}

/// A `least` of 0 means all or nothing.
fn want(call: &mut Call<'_>, least: u32) -> Result<Outcome, Fault> {
    let wanted = call.argument(1)?;
    set_fields(call, attribute::WANTED_BYTES, [wanted, if least == 0 { wanted } else { least.min(wanted) }])?;
    succeed(call)
}

fn largest_gap(call: &mut Call<'_>) -> Range<u32> {
    let vtcm = call.memory().vtcm();
    let mut parts: Vec<_> =
        call.system().resources.held.values().filter(|part| !part.is_empty()).cloned().collect();
    parts.sort_by_key(|part| part.start);
    let starts =
        [vtcm.start].into_iter().chain(parts.iter().map(|part| part.end.next_multiple_of(PAGE_BYTES)));
    let ends = parts.iter().map(|part| part.start).chain([vtcm.end]);
    starts.zip(ends).map(|(start, end)| start..end).max_by_key(Range::len).unwrap_or_default()
}

/// A new context and its part of VTCM.
#[derive(Default)]
struct Grant {
    context: u32,
    part: Range<u32>,
}

fn grant(call: &mut Call<'_>, wanted: u32, least: u32) -> Option<Grant> {
    let gap = largest_gap(call);
    let bytes = Some(wanted.min(gap.len() as u32)).filter(|&bytes| bytes >= least)?;
    let part = if bytes == 0 { 0..0 } else { gap.start..gap.start + bytes };
    let resources = &mut call.system().resources;
    resources.contexts = resources.contexts.checked_add(1)?;
    let context = resources.contexts;
    resources.held.insert(context, part.clone());
    note_grants(call);
    Some(Grant { context, part })
}

fn note_grants(call: &mut Call<'_>) {
    let parts = call.system().resources.held.values().filter(|part| !part.is_empty());
    let end = parts.map(|part| part.end).max().and_then(|end| end.checked_next_multiple_of(PAGE_BYTES));
    if let Some(hazards) = &mut call.core().hazards {
        hazards.granted_end = end.unwrap_or(u32::MAX);
    }
}

fn request(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [bytes] = call.words();
    let granted = grant(call, bytes, bytes);
    call.finish(KERNEL_CYCLES, granted.map_or(0, |granted| granted.part.start))
}

fn acquire(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let wanted = field(call, attribute::WANTED_BYTES)?;
    let least = field(call, attribute::LEAST_BYTES)?;
    let Grant { context, part } = grant(call, wanted, least).unwrap_or_default();
    set_fields(call, attribute::GRANTED_START, [part.start, part.len() as u32])?;
    call.finish(KERNEL_CYCLES, context)
}

fn query(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [_, total, total_layout, free, free_layout] = call.words();
    let sizes = [call.memory().vtcm().len() as u32, largest_gap(call).len() as u32];
    for ([size, layout], bytes) in [[total, total_layout], [free, free_layout]].into_iter().zip(sizes) {
        call.write_if_asked(size, bytes)?;
        if layout != 0 {
            // The block's size, and a list of one entry: one page of that size.
            call.write(layout, [bytes, 1, bytes, 1].map(u32::to_le_bytes).as_flattened())?;
        }
    }
    succeed(call)
}

fn is_context(call: &mut Call<'_>) -> bool {
    let [context] = call.words();
    call.system().resources.held.contains_key(&context)
}

fn check_context(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let result = if is_context(call) { 0 } else { BAD_PARAMETER };
    call.finish(KERNEL_CYCLES, result)
}

fn lock_hmx(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    if !is_context(call) {
        return call.finish(KERNEL_CYCLES, BAD_PARAMETER);
    }
    let thread = call.thread();
    if call.system().resources.hmx_holder.is_some_and(|holder| holder != thread && call.is_alive(holder)) {
        return Ok(Outcome::Block { key: HMX_KEY, timeout: None, step: 0 });
    }
    call.system().resources.hmx_holder = Some(thread);
    call.core().thread.uses_hmx = true;
    call.acquire(HMX_OBJECT);
    succeed(call)
}

fn unlock_hmx(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let thread = call.thread();
    if call.system().resources.hmx_holder.take_if(|holder| *holder == thread).is_none() {
        return call.finish(KERNEL_CYCLES, BAD_PARAMETER);
    }
    call.release(HMX_OBJECT);
    call.wake(HMX_KEY, u32::MAX);
    succeed(call)
}
