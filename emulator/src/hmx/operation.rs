//! What each HMX form does, read from its syntax. A form that is not here stops the run by name.

use super::grid::TileOrder;

/// The type of the activations, and so the accumulator that is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ActivationType {
    Byte,
    Half,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum WeightType {
    Half,
    Byte,
    SignAndMagnitude,
    Nibble,
    Crumb,
    /// 2, 1, -2 and -1.
    CrumbWithoutZero,
    Bit,
    /// 1 and -1.
    SignBit,
}

/// Which taps of a filter a load takes along its axis: activations along y, and weights along x.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Taps {
    /// From 0 to the one in `Rs`.
    UpTo,
    /// The same, without the sums that fall off the tile.
    Dropping,
    /// Every second one of those.
    Dilated,
    /// Only the one in `Rs`.
    Single,
    /// From the one in `Rs` to the tile's edge.
    Onwards,
    /// No taps. Activations then span several tiles, and weights both accumulators.
    Deep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ResultType {
    Half,
    Byte,
    /// 16 bits, from the sums of two neighbouring positions.
    Halfword,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Activations { number: ActivationType, layout: TileOrder, taps: Taps },
    Weights { kind: WeightType, taps: Taps },
    LoadBias { vectors: u32 },
    StoreBias { vectors: u32 },
    Clear(ActivationType),
    Swap,
    ShiftLeft,
    Convert(ResultType),
    StoreConverted(TileOrder),
    ConvertAndStore { output: ResultType, layout: TileOrder, before: bool, retains: bool, saturates: bool },
}

impl Operation {
    pub(super) fn of(syntax: &str) -> Option<Self> {
        let words: Vec<&str> =
            syntax.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let has = |word: &str| words.contains(&word);
        // Public sources disagree with themselves on these, or say nothing.
        if ["f8", "2x", "2x2", "sc0", "sc1", "pos"].into_iter().any(has) {
            return None;
        }
        let layout = if has("cm") { TileOrder::ChannelMajor } else { TileOrder::SpatialMajor };
        let vectors = if has("mxmem2") { 2 } else { 1 };
        let number = if has("hf") { ActivationType::Half } else { ActivationType::Byte };
        let output = named(&words, &OUTPUTS);
        let taps = named(&words, &TAPS).unwrap_or(Taps::UpTo);
        Some(match words[..] {
            ["activation", ..] => Self::Activations { number, layout, taps },
            ["weight", ..] => Self::Weights { kind: named(&words, &WEIGHT_TYPES)?, taps },
            ["bias", ..] => Self::LoadBias { vectors },
            [.., "bias"] => Self::StoreBias { vectors },
            ["mxclracc", ..] => Self::Clear(number),
            ["mxswapacc", ..] => Self::Swap,
            ["acc", "mxshl", ..] => Self::ShiftLeft,
            ["cvt", ..] => Self::Convert(output?),
            [.., "cvt"] if !has("deep") => Self::StoreConverted(layout),
            _ if has("acc") => Self::ConvertAndStore {
                output: output?,
                layout,
                before: has("before"),
                retains: has("retain"),
                saturates: has("sat"),
            },
            _ => return None,
        })
    }
}

const OUTPUTS: [(&str, ResultType); 3] =
    [("hf", ResultType::Half), ("ub", ResultType::Byte), ("uh", ResultType::Halfword)];

const TAPS: [(&str, Taps); 6] = [
    ("drop", Taps::Dropping),
    ("dilate", Taps::Dilated),
    ("single", Taps::Single),
    ("above", Taps::Onwards),
    ("after", Taps::Onwards),
    ("deep", Taps::Deep),
];

const WEIGHT_TYPES: [(&str, WeightType); 8] = [
    ("hf", WeightType::Half),
    ("b", WeightType::Byte),
    ("sm", WeightType::SignAndMagnitude),
    ("n", WeightType::Nibble),
    ("c", WeightType::Crumb),
    ("sc", WeightType::CrumbWithoutZero),
    ("ubit", WeightType::Bit),
    ("sbit", WeightType::SignBit),
];

fn named<T: Copy>(words: &[&str], table: &[(&str, T)]) -> Option<T> {
    table.iter().find(|(name, _)| words.contains(name)).map(|&(_, value)| value)
}
