//! A tile as a small image: 64 positions, each with 32 channels of one byte.
//!
//! Of an offset's 11 bits, five number the channel and six the position. `Rt` says which of those six are y,
//! and the rest are x. A half takes two neighbouring positions, so an fp16 tile has 32.

pub(super) const POSITIONS: usize = 64;
pub(super) const CHANNELS: usize = 32;
/// The positions whose bytes share a word, in [`TileOrder::SpatialMajor`].
pub(super) const WORD_POSITIONS: usize = 4;
/// Those words of all channels make a group.
const GROUP_BYTES: usize = WORD_POSITIONS * CHANNELS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TileOrder {
    /// Each word holds one channel of four positions.
    SpatialMajor,
    /// A position's channels lie together.
    ChannelMajor,
}

impl TileOrder {
    pub(super) fn offset(self, position: usize, channel: usize) -> usize {
        match self {
            Self::SpatialMajor => {
                position / WORD_POSITIONS * GROUP_BYTES + channel * WORD_POSITIONS + position % WORD_POSITIONS
            }
            Self::ChannelMajor => position * CHANNELS + channel,
        }
    }

    /// The position in the low bits of a register.
    pub(super) fn position(self, register: u32) -> usize {
        let bits = register as usize;
        match self {
            Self::SpatialMajor => (bits / GROUP_BYTES * WORD_POSITIONS + bits % WORD_POSITIONS) % POSITIONS,
            Self::ChannelMajor => bits / CHANNELS % POSITIONS,
        }
    }

    /// The channel in the low bits of a register.
    pub(super) fn channel(self, register: u32) -> usize {
        let bits = register as usize;
        match self {
            Self::SpatialMajor => bits / WORD_POSITIONS % CHANNELS,
            Self::ChannelMajor => bits % CHANNELS,
        }
    }
}

/// The bits of a position that make one coordinate.
#[derive(Clone, Copy, Debug)]
pub(super) struct Axis(usize);

impl Axis {
    pub(super) fn length(self) -> usize {
        1 << self.0.count_ones()
    }

    pub(super) fn coordinate(self, position: usize) -> usize {
        self.bits().enumerate().map(|(rank, bit)| (position >> bit & 1) << rank).sum()
    }

    /// This axis's part of a position. A coordinate past the edge wraps around.
    pub(super) fn position(self, coordinate: usize) -> usize {
        self.bits().enumerate().map(|(rank, bit)| (coordinate >> rank & 1) << bit).sum()
    }

    fn bits(self) -> impl Iterator<Item = u32> {
        (0..POSITIONS.ilog2()).filter(move |bit| self.0 >> bit & 1 == 1)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    pub x: Axis,
    pub y: Axis,
}

impl Grid {
    /// `step` is the positions that an element takes: 1, or 2 for halves.
    pub(super) fn new(layout: TileOrder, rt: u32, step: usize) -> Self {
        let all = POSITIONS - step;
        let y = layout.position(rt);
        Self { x: Axis(all & !y), y: Axis(all & y) }
    }
}
