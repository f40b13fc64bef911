//! Phrases that several views of the code share.

use hexprof_analyzer::code::Usage;
use hexprof_model::figures::PERCENT;

/// The advice to print for a library without debug information.
pub const HOW_TO_GET_LINES: &str = "Compile the NPU's library with -g, which does not change its code, and do not \
                                strip it. Compressed debug sections are not read.";

/// A fraction as a whole percentage: 0.61 is `61%`.
pub fn whole_percent(fraction: f64) -> String {
    format!("{:.0}%", fraction * PERCENT)
}

/// The largest causes of stalls, at most `most`, as `cache miss 61%, interlock 12%`.
pub fn stalls(usage: &Usage, most: usize) -> String {
    let stalls = usage.main_stalls().into_iter().take(most);
    let causes: Vec<_> =
        stalls.map(|stall| format!("{} {}", stall.cause.label(), whole_percent(stall.share))).collect();
    causes.join(", ")
}
