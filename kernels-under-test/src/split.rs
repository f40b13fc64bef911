//! Ways to cut a range of work into pieces.

use std::ops::Range;

pub(crate) fn length(range: &Range<u64>) -> u64 {
    range.end.saturating_sub(range.start)
}

/// Consecutive pieces of `step`; the last may be shorter.
pub(crate) fn pieces(range: Range<u64>, step: u64) -> impl Iterator<Item = Range<u64>> + Clone {
    let end = range.end;
    range.step_by(step as usize).map(move |start| start..end.min(start + step))
}

/// One thread's run of `range`. All runs but the last are equal, so the last threads may get nothing.
pub(crate) fn share(range: &Range<u64>, thread: u64, threads: u64) -> Range<u64> {
    let run = length(range).div_ceil(threads);
    let boundary = |thread: u64| range.end.min(range.start + thread * run);
    boundary(thread)..boundary(thread + 1)
}

/// `start`, then each value halved and rounded up, down to 1.
pub(crate) fn halvings_up(start: u64) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(start), |value| (*value > 1).then(|| value.div_ceil(2)))
}

/// `start`, then each value halved and rounded down, down to 1.
pub(crate) fn halvings(start: u64) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(start), |value| (*value > 1).then(|| value / 2))
}
