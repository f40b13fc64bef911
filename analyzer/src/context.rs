//! How much context a pass attends to.

use hexprof_model::Shape;

/// The keys that an attention op reads, padding included. A pass's context is the largest of its ops', since
/// an expert router's SOFT_MAX and a sliding window read fewer.
pub(crate) fn attention_keys(shape: &Shape) -> Option<u64> {
    match shape.op.as_str() {
        "FLASH_ATTN_EXT" => Some(shape.input(1)?.dims[1]),
        "SOFT_MAX" => Some(shape.input(0)?.dims[0]),
        _ => None,
    }
}
