//! What bytes and multiplies alone say of a blocking's steps.

use std::ops::Range;

use hexprof_executor::{Demand, Fault};

use crate::conv::buffers::Blocking;

/// What it costs the host to bound one chunk's step, in a program's steps.
const CHUNK_STEPS: u64 = 2;

/// Blocks that do the same work.
pub(super) struct AlikeBlocks {
    pub(super) row_tiles: Range<u64>,
    pub(super) count: f64,
    /// For each chunk: its HMX job from push to end, and the bytes of its unpacking.
    pub(super) jobs: Vec<f64>,
    pub(super) unpack: Vec<Demand>,
}

/// One blocking, as far as bytes and multiplies bound it.
pub(super) struct Floor {
    pub(super) blocking: Blocking,
    pub(super) kinds: Vec<AlikeBlocks>,
    pub(super) pack: Vec<Demand>,
}

impl Floor {
    /// The steps beside the HMX jobs. `unpack` gives a kind's chunks.
    pub(super) fn overlapped<'a>(&self, pack: &[Demand], unpack: impl Fn(usize) -> &'a [Demand]) -> f64 {
        let nothing = Demand::default();
        let of_kind = |(place, kind): (usize, &AlikeBlocks)| {
            let before = std::iter::once(&nothing).chain(unpack(place));
            let after = pack[1..].iter().chain([&nothing]);
            let steps = kind.jobs.iter().zip(before.zip(after));
            kind.count
                * steps.map(|(job, (before, after))| job.max(before.least_cycles_with(after))).sum::<f64>()
        };
        self.kinds.iter().enumerate().map(of_kind).sum()
    }

    pub(super) fn overlapped_bytes(&self, pack: &[Demand]) -> f64 {
        self.overlapped(pack, |kind| &self.kinds[kind].unpack)
    }

    pub(super) fn over_kinds(
        &self,
        mut cycles: impl FnMut(usize, &AlikeBlocks) -> Result<f64, Fault>,
    ) -> Result<f64, Fault> {
        self.kinds.iter().enumerate().map(|(place, kind)| Ok(kind.count * cycles(place, kind)?)).sum()
    }

    /// The last chunk's unpacking, of every block.
    pub(super) fn tail(&self) -> f64 {
        self.kinds.iter().map(|kind| kind.count * kind.unpack.last().map_or(0.0, Demand::least_cycles)).sum()
    }

    /// The host's work in bounding every step once.
    pub(super) fn steps(&self) -> u64 {
        CHUNK_STEPS * (self.kinds.len() * self.pack.len()) as u64
    }
}
