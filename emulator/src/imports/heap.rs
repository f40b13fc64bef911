//! `malloc` and its kin.

use super::{Table, strings};
use crate::memory::WORD_BYTES;
use crate::{Call, Fault, Outcome};

const CYCLES: u64 = 200;
const ALIGNMENT: u32 = 8;
const ENOMEM: u32 = 12;
const EINVAL: u32 = 22;

pub(super) const TABLE: Table = &[
    ("malloc", malloc),
    ("qurt_malloc", malloc),
    ("calloc", calloc),
    ("qurt_calloc", calloc),
    ("realloc", realloc),
    ("qurt_realloc", realloc),
    ("memalign", memalign),
    ("aligned_alloc", memalign),
    ("posix_memalign", posix_memalign),
    ("free", free),
    ("qurt_free", free),
    ("HAP_malloc", |call| {
        let [bytes, result] = call.words();
        let block = allocate(call, bytes, ALIGNMENT);
        call.write(result, &block.to_le_bytes())
            .map(|()| Outcome::Return(if block == 0 { ENOMEM } else { 0 }))
    }),
    ("HAP_free", free),
    // C++'s `new`, `new[]`, `delete` and `delete[]`.
    ("_Znwj", new),
    ("_Znaj", new),
    ("_ZdlPv", free),
    ("_ZdlPvj", free),
    ("_ZdaPv", free),
    ("_ZdaPvj", free),
    ("strdup", |call| duplicate(call, u32::MAX)),
    ("strndup", |call| duplicate(call, call.argument(1)?)),
];

/// Null when there is no room.
fn allocate(call: &mut Call<'_>, bytes: u32, alignment: u32) -> u32 {
    call.spend(CYCLES);
    call.memory().allocate(bytes, alignment.max(ALIGNMENT)).unwrap_or(0)
}

fn malloc(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    Ok(Outcome::Return(allocate(call, call.argument(0)?, ALIGNMENT)))
}

fn new(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    match malloc(call)? {
        Outcome::Return(0) => Err(Fault::Aborted("`new` found no room".into())),
        block => Ok(block),
    }
}

fn calloc(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [count, size] = call.words();
    let Some(bytes) = count.checked_mul(size) else { return call.finish(CYCLES, 0) };
    let block = allocate(call, bytes, ALIGNMENT);
    if block != 0 {
        strings::fill(call, block, 0, bytes)?;
    }
    Ok(Outcome::Return(block))
}

fn realloc(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [old, bytes] = call.words();
    let kept =
        if old == 0 { 0 } else { call.memory().block_bytes(old).ok_or_else(|| no_block("realloc", old))? };
    let block = allocate(call, bytes, ALIGNMENT);
    if block != 0 && old != 0 {
        strings::copy(call, block, old, kept.min(bytes))?;
        call.memory().free(old);
    }
    Ok(Outcome::Return(block))
}

fn memalign(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    Ok(Outcome::Return(allocate(call, call.argument(1)?, call.argument(0)?)))
}

fn posix_memalign(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [result, alignment, bytes] = call.words();
    if !alignment.is_power_of_two() || alignment < WORD_BYTES {
        return call.finish(CYCLES, EINVAL);
    }
    match allocate(call, bytes, alignment) {
        0 => Ok(Outcome::Return(ENOMEM)),
        block => call.write(result, &block.to_le_bytes()).map(|()| Outcome::Return(0)),
    }
}

fn free(call: &mut Call<'_>) -> Result<Outcome, Fault> {
    let [block] = call.words();
    if block != 0 && !call.memory().free(block) {
        return Err(no_block("free", block));
    }
    call.finish(CYCLES, 0)
}

fn duplicate(call: &mut Call<'_>, limit: u32) -> Result<Outcome, Fault> {
    let text = call.string_up_to(call.argument(0)?, limit)?;
    place_string(call, &text).map(Outcome::Return)
}

/// A new block with `text` and a zero in it, or null.
pub(super) fn place_string(call: &mut Call<'_>, text: &[u8]) -> Result<u32, Fault> {
    let block = allocate(call, (text.len() as u32).saturating_add(1), ALIGNMENT);
    if block != 0 {
        call.write_string(block, text, u32::MAX)?;
    }
    Ok(block)
}

fn no_block(function: &str, address: u32) -> Fault {
    Fault::Aborted(format!(
        "{function} was given {address:#010x}, which malloc did not return, or which is already free"
    ))
}
