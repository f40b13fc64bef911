//! How a figure is spelled that is known only within a range.

use hexprof_analyzer::tiling::Spread;
use hexprof_model::figures::{PERCENT, number};

/// From here on, a ratio is written like any other number.
const LARGE_RATIO: f64 = 99.0;

/// One figure where both ends read the same.
fn spread(spread: Spread, spell: impl Fn(f64) -> String) -> String {
    let least = spell(spread.least);
    let most = spell(spread.most);
    if least == most { least } else { format!("{least}-{most}") }
}

pub(super) fn times(ratio: Spread) -> String {
    spread(ratio, |ratio| if ratio < LARGE_RATIO { format!("{ratio:.1}") } else { number(ratio) }) + "x"
}

pub(super) fn share(fraction: Spread) -> String {
    spread(fraction, |fraction| format!("{:.0}", fraction * PERCENT)) + "%"
}
