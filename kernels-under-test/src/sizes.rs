//! Sizes that the planners and kernels of every op count in.

pub(crate) use hexprof_executor::VECTOR_BYTES;

pub(crate) const F32_BYTES: u64 = 4;
pub(crate) const F16_BYTES: u64 = 2;
pub(crate) const VECTOR_PAIR_BYTES: u64 = 2 * VECTOR_BYTES;
/// The f32 values in a vector.
pub(crate) const LANES: u64 = VECTOR_BYTES / F32_BYTES;
/// The scales that HMX applies to one tile of results.
pub(crate) const SCALE_BYTES: u64 = 256;

/// A region of VTCM that has no place yet.
#[derive(Clone, Copy)]
pub(crate) struct RegionSize {
    pub(crate) name: &'static str,
    pub(crate) bytes: u64,
}

impl RegionSize {
    pub(crate) fn new(name: &'static str, bytes: u64) -> Self {
        Self { name, bytes }
    }
}
