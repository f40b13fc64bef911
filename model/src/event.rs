//! Trace events: their kinds, and the spans that pairs of them make on each thread.

use std::fmt;

use crate::Cycles;

/// What a thread was doing during a span.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EventKind(u16);

/// A name that is not here gets a kind of its own, which `RunInfo::event_name` turns back into it.
const KNOWN: [&str; 26] = [
    "DMA",
    "L2FLUSH",
    "INIT",
    "BUFF",
    "FENCE",
    "HMX_COMP",
    "DMA_WAIT",
    "HMX_WAIT",
    "HVX_COMP",
    "HVX_A_QUANT",
    "HVX_A_PREP",
    "HVX_W_DEQUANT",
    "HVX_W_PREP",
    "HVX_O_PROC",
    "HVX_QK_FA",
    "HVX_SFM_FA",
    "HVX_Q_PREP",
    "HVX_K_PREP",
    "HVX_V_PREP",
    "HVX_GDN_PREP",
    "HVX_GDN_SOLVE",
    "HVX_GDN_V_PREP",
    "HVX_GDN_D_PREP",
    "HVX_GDN_OUT",
    "HVX_GDN_STATE",
    "HVX_GDN_REM",
];
/// Marks a kind whose name is not in [`KNOWN`].
const UNLISTED: u16 = 0x8000;
/// Marks such a kind whose name starts with `HVX_`.
const UNLISTED_HVX: u16 = 0x4000;
/// A span keeps its info and its kind in this many bits, below its two times.
const TAG_BITS: u32 = u16::BITS;

impl EventKind {
    /// From the push of a descriptor to its pop: neither transfer time nor waiting.
    pub const DMA: Self = Self(0);
    /// A flush of the second-level cache.
    pub const L2FLUSH: Self = Self(1);
    /// An op's set-up, before its main loop.
    pub const INIT: Self = Self(2);
    /// Mapping a batch's buffers.
    pub const BUFF: Self = Self(3);
    /// Work on a fence between sessions, which is mostly waiting.
    pub const FENCE: Self = Self(4);
    /// One job of the matrix unit.
    pub const HMX_COMP: Self = Self(5);
    /// A wait for DMA. Only some forks trace it.
    pub const DMA_WAIT: Self = Self(6);
    /// A wait for the matrix unit. Only some forks trace it.
    pub const HMX_WAIT: Self = Self(7);
    /// The main arithmetic of a vector kernel.
    pub const HVX_COMP: Self = Self(8);
    /// Quantising activations.
    pub const HVX_A_QUANT: Self = Self(9);
    /// Putting activations into the form that the kernel needs.
    pub const HVX_A_PREP: Self = Self(10);
    /// Turning quantised weights into fp16.
    pub const HVX_W_DEQUANT: Self = Self(11);
    /// Putting weights into the form that the kernel needs.
    pub const HVX_W_PREP: Self = Self(12);
    /// Turning results into the output's form.
    pub const HVX_O_PROC: Self = Self(13);
    /// Attention's softmax.
    pub const HVX_SFM_FA: Self = Self(15);
    /// Preparing attention's queries.
    pub const HVX_Q_PREP: Self = Self(16);
    /// Preparing attention's keys.
    pub const HVX_K_PREP: Self = Self(17);
    /// Preparing attention's values.
    pub const HVX_V_PREP: Self = Self(18);

    /// The kind of this name. `None` for a name that hexprof does not list.
    #[inline]
    pub fn known(name: &[u8]) -> Option<Self> {
        KNOWN.iter().position(|known| known.as_bytes() == name).map(|index| Self(index as u16))
    }

    /// `None` for a name that only the log knows.
    pub fn known_name(self) -> Option<&'static str> {
        KNOWN.get(usize::from(self.0)).copied()
    }

    /// Whether its name starts with `HVX_`.
    pub fn is_hvx(self) -> bool {
        if self.0 & UNLISTED == 0 { self >= Self::HVX_COMP } else { self.0 & UNLISTED_HVX != 0 }
    }

    pub(crate) fn unlisted(index: usize, name: &str) -> Option<Self> {
        let index = u16::from(u8::try_from(index).ok()?);
        Some(Self(UNLISTED | index | if name.starts_with("HVX_") { UNLISTED_HVX } else { 0 }))
    }

    pub(crate) fn unlisted_index(self) -> usize {
        usize::from(self.0 & (UNLISTED_HVX - 1))
    }
}

/// A start paired with its stop, in cycles since the batch began. It takes 16 bytes, since one batch
/// can hold millions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Span {
    start_and_info: u64,
    end_and_kind: u64,
}

impl Span {
    /// About 37 hours at 2.1 GHz. Later times are held as this one.
    pub const LATEST: Cycles = Cycles((1 << 48) - 1);

    /// An `end` before `start` gives an empty span.
    #[inline]
    pub fn new(kind: EventKind, info: u16, start: Cycles, end: Cycles) -> Self {
        Self {
            start_and_info: start.min(Self::LATEST).0 << TAG_BITS | u64::from(info),
            end_and_kind: end.max(start).min(Self::LATEST).0 << TAG_BITS | u64::from(kind.0),
        }
    }

    /// What the thread was doing.
    #[inline]
    pub fn kind(self) -> EventKind {
        EventKind(self.end_and_kind as u16)
    }

    /// A label such as a ring slot or a tile index: 15 bits, not a size, not unique.
    #[inline]
    pub fn info(self) -> u16 {
        self.start_and_info as u16
    }

    /// The time of its start event, since the batch began.
    #[inline]
    pub fn start(self) -> Cycles {
        Cycles(self.start_and_info >> TAG_BITS)
    }

    /// The time of its stop event, since the batch began.
    #[inline]
    pub fn end(self) -> Cycles {
        Cycles(self.end_and_kind >> TAG_BITS)
    }

    /// Its length.
    #[inline]
    pub fn cycles(self) -> Cycles {
        self.end() - self.start()
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.kind().known_name().unwrap_or("?");
        write!(f, "{name}#{} {}..{}", self.info(), self.start().0, self.end().0)
    }
}

/// What one thread traced during one batch.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ThreadTrace {
    /// The number that the log gives the thread.
    pub thread: u16,
    /// Told by its HMX_COMP events: the thread's number differs between builds.
    pub is_hmx: bool,
    /// In order of their starts. Events without a partner are not here.
    pub spans: Vec<Span>,
    /// From this time on the thread's events were lost, so what it did is unknown.
    pub lost_from: Option<Cycles>,
}

impl ThreadTrace {
    /// The spans that start in `start..end`.
    pub fn spans_between(&self, start: Cycles, end: Cycles) -> &[Span] {
        let rest = &self.spans[self.spans.partition_point(|span| span.start() < start)..];
        &rest[..rest.partition_point(|span| span.start() < end)]
    }
}
