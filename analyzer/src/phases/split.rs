//! An op's time in parts that add up to all of it.

use std::ops::Index;

use hexprof_model::{Cycles, EventKind};
use serde::{Serialize, Serializer};

/// Each cycle belongs to the first of these that holds for it, on any thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Part {
    /// HMX and HVX both work.
    Overlap,
    /// HMX works, and no HVX thread does.
    Hmx,
    /// An HVX thread works, and HMX does not.
    Hvx,
    /// The cache is being flushed.
    Flush,
    /// INIT and BUFF.
    SetUp,
    /// A thread is at a fence between sessions.
    Fence,
    /// Events of other names.
    Other,
    /// Inferred, an upper bound.
    DmaWait,
    /// Some thread's events were lost by then.
    Lost,
    /// No event covers it: joins, wake-ups and work that the kernel does not trace. It is not idle time.
    Untraced,
}

impl Part {
    /// In the order in which they claim a cycle.
    pub const ALL: &[Self] = &[
        Self::Overlap,
        Self::Hmx,
        Self::Hvx,
        Self::Flush,
        Self::SetUp,
        Self::Fence,
        Self::Other,
        Self::DmaWait,
        Self::Lost,
        Self::Untraced,
    ];

    /// `None` for DMA, which is not work.
    pub(super) fn of(kind: EventKind) -> Option<Self> {
        Some(match kind {
            EventKind::DMA | EventKind::DMA_WAIT => return None,
            EventKind::HMX_COMP => Self::Hmx,
            EventKind::L2FLUSH => Self::Flush,
            EventKind::INIT | EventKind::BUFF => Self::SetUp,
            EventKind::FENCE => Self::Fence,
            _ if kind.is_hvx() => Self::Hvx,
            _ => Self::Other,
        })
    }

    /// For people.
    pub fn name(self) -> &'static str {
        match self {
            Self::Overlap => "HMX and HVX",
            Self::Hmx => "HMX alone",
            Self::Hvx => "HVX alone",
            Self::Flush => "flush",
            Self::SetUp => "set-up",
            Self::Fence => "fence",
            Self::Other => "other events",
            Self::DmaWait => "DMA wait (inferred)",
            Self::Lost => "events lost",
            Self::Untraced => "untraced",
        }
    }

    /// Its key in JSON.
    fn key(self) -> &'static str {
        match self {
            Self::Overlap => "overlap",
            Self::Hmx => "hmx",
            Self::Hvx => "hvx",
            Self::Flush => "flush",
            Self::SetUp => "setup",
            Self::Fence => "fence",
            Self::Other => "other",
            Self::DmaWait => "dma_wait",
            Self::Lost => "lost",
            Self::Untraced => "untraced",
        }
    }
}

/// Cycles for each [`Part`]. They add up to exactly the op's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Split([Cycles; Part::ALL.len()]);

impl Split {
    /// Those that have any cycles.
    pub fn parts(&self) -> impl Iterator<Item = (Part, Cycles)> + use<> {
        Part::ALL.iter().copied().zip(self.0).filter(|(_, cycles)| cycles.0 > 0)
    }

    /// [`Self::parts`] as shares of `whole`, rounded so that they add up to it: 1000 gives tenths of a percent.
    pub fn shares(&self, whole: u64) -> Vec<(Part, u64)> {
        let total: u128 = self.0.iter().map(|cycles| u128::from(cycles.0)).sum();
        let scaled = |cycles: Cycles| u128::from(cycles.0) * u128::from(whole);
        let mut shares: Vec<_> =
            self.parts().map(|(part, cycles)| (part, (scaled(cycles) / total) as u64)).collect();
        let missing = whole - shares.iter().map(|share| share.1).sum::<u64>();
        let mut by_remainder: Vec<_> = shares.iter_mut().collect();
        by_remainder.sort_by_key(|share| std::cmp::Reverse(scaled(self[share.0]) % total));
        by_remainder.into_iter().take(missing as usize).for_each(|share| share.1 += 1);
        shares
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, cycles)| *own += cycles);
    }

    pub(super) fn add(&mut self, part: Part, cycles: Cycles) {
        self.0[part as usize] += cycles;
    }
}

impl Index<Part> for Split {
    type Output = Cycles;

    fn index(&self, part: Part) -> &Cycles {
        &self.0[part as usize]
    }
}

impl Serialize for Split {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(Part::ALL.iter().map(|part| (part.key(), self[*part])))
    }
}
