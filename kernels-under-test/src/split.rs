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

/// Pieces that one of them can stand for.
pub(crate) struct AlikePieces {
    pub(crate) first: Range<u64>,
    pub(crate) count: u64,
}

/// The [`pieces`] of `0..end` by kind: all but the last, and then the last.
pub(crate) fn alike(end: u64, step: u64) -> impl Iterator<Item = AlikePieces> {
    let before_last = end.div_ceil(step).saturating_sub(1);
    let whole = AlikePieces { first: 0..step, count: before_last };
    let last = AlikePieces { first: before_last * step..end, count: 1 };
    [whole, last].into_iter().filter(|pieces| pieces.count > 0)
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
