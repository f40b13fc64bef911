//! `decbin`: one step of H.264's arithmetic decoder. The tables are that standard's 9-44 and 9-45.

use super::operation::{Flagged, join};

/// The range of the less probable symbol, by state and by the quarter that the whole range is in.
#[rustfmt::skip]
const UNLIKELY_RANGES: [[u8; 4]; 64] = [
    [128, 176, 208, 240], [128, 167, 197, 227], [128, 158, 187, 216], [123, 150, 178, 205],
    [116, 142, 169, 195], [111, 135, 160, 185], [105, 128, 152, 175], [100, 122, 144, 166],
    [95, 116, 137, 158], [90, 110, 130, 150], [85, 104, 123, 142], [81, 99, 117, 135],
    [77, 94, 111, 128], [73, 89, 105, 122], [69, 85, 100, 116], [66, 80, 95, 110],
    [62, 76, 90, 104], [59, 72, 86, 99], [56, 69, 81, 94], [53, 65, 77, 89],
    [51, 62, 73, 85], [48, 59, 69, 80], [46, 56, 66, 76], [43, 53, 63, 72],
    [41, 50, 59, 69], [39, 48, 56, 65], [37, 45, 54, 62], [35, 43, 51, 59],
    [33, 41, 48, 56], [32, 39, 46, 53], [30, 37, 43, 50], [29, 35, 41, 48],
    [27, 33, 39, 45], [26, 31, 37, 43], [24, 30, 35, 41], [23, 28, 33, 39],
    [22, 27, 32, 37], [21, 26, 30, 35], [20, 24, 29, 33], [19, 23, 27, 31],
    [18, 22, 26, 30], [17, 21, 25, 28], [16, 20, 23, 27], [15, 19, 22, 25],
    [14, 18, 21, 24], [14, 17, 20, 23], [13, 16, 19, 22], [12, 15, 18, 21],
    [12, 14, 17, 20], [11, 14, 16, 19], [11, 13, 15, 18], [10, 12, 15, 17],
    [10, 12, 14, 16], [9, 11, 13, 15], [9, 11, 12, 14], [8, 10, 12, 14],
    [8, 9, 11, 13], [7, 9, 11, 12], [7, 9, 10, 12], [7, 8, 10, 11],
    [6, 8, 9, 11], [6, 7, 9, 10], [6, 7, 8, 9], [2, 2, 2, 2],
];

/// The state after a less probable symbol.
const AFTER_UNLIKELY: [u8; 64] = [
    0, 0, 1, 2, 2, 4, 4, 5, 6, 7, 8, 9, 9, 11, 11, 12, 13, 13, 15, 15, 16, 16, 18, 18, 19, 19, 21, 21, 22,
    22, 23, 24, 24, 25, 26, 26, 27, 27, 28, 29, 29, 30, 30, 30, 31, 32, 32, 33, 33, 33, 34, 34, 35, 35, 35,
    36, 36, 36, 37, 37, 37, 38, 38, 63,
];

/// A more probable symbol raises the state up to this.
const LAST_ADAPTIVE_STATE: u32 = 62;
/// A range has 9 bits, at the top of a word.
const RANGE_SHIFT: u32 = 23;
const LIKELY_SYMBOL_BIT: u32 = 8;
/// A range's top bit is always set, so the two below it say which quarter it is in.
const QUARTER_SHIFT: u32 = 29;

/// `coder` holds the offset and the range; `context` holds the state with the likely symbol, and a shift.
pub(super) fn decode(coder: u64, context: u64) -> Flagged<u64> {
    let shift = context as u32 % 32;
    let range = (coder as u32) << shift;
    let offset = ((coder >> 32) as u32) << shift;
    let state = (context >> 32) as u32 % 64;
    let likely = (context >> 32) as u32 >> LIKELY_SYMBOL_BIT & 1;
    let quarter = range >> QUARTER_SHIFT & 0b11;
    let unlikely_range = u32::from(UNLIKELY_RANGES[state as usize][quarter as usize]) << RANGE_SHIFT;
    let likely_range = (range >> RANGE_SHIFT << RANGE_SHIFT).wrapping_sub(unlikely_range);
    if offset < likely_range {
        let next = state + u32::from(state < LAST_ADAPTIVE_STATE);
        Flagged(join(offset, likely_range | likely << LIKELY_SYMBOL_BIT | next), likely)
    } else {
        let next = u32::from(AFTER_UNLIKELY[state as usize]);
        let next_likely = likely ^ u32::from(state == 0);
        Flagged(
            join(offset - likely_range, unlikely_range | next_likely << LIKELY_SYMBOL_BIT | next),
            likely ^ 1,
        )
    }
}
