//! Names for the regions of VTCM, shared by the page and the trace.

use hexprof_model::Region;

/// The region's name without its thread and its number.
///
/// `thread 2 input 1` is an `input`, like that of the other threads and the other half of its double buffer.
pub(crate) fn purpose(region: &Region) -> String {
    let is_telling = |word: &&str| *word != "thread" && word.parse::<u64>().is_err();
    region.name.split(' ').filter(is_telling).collect::<Vec<_>>().join(" ")
}
