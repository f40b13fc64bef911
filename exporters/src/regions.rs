//! Names for the regions of VTCM, shared by the page and the trace.

use hexprof_model::Region;

/// The region's name without its thread and its number.
///
/// `thread 2 input 1` is an `input`, like that of the other threads and the other half of its double buffer.
pub(crate) fn purpose(region: &Region) -> String {
    region.purpose().unwrap_or_else(|| "per thread".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_region_has_a_purpose() {
        assert_eq!(purpose(&Region::new("thread 2 input 1", 0, 128)), "input");
        assert_eq!(purpose(&Region::new("thread 2", 0, 128)), "per thread");
    }
}
