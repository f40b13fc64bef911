//! A CONV_2D that fetches its input again and again, or whose one chunk leaves nothing to overlap.

use hexprof_model::Shape;
use hexprof_model::figures::{counted, duration, number};

use super::traced::at_stake;
use super::{Evidence, Finding, WORTH_NAMING, named};
use crate::hotspots::Group;
use crate::phases::Limit;
use crate::tiling::{OpTiling, TilingOptions, Traffic};

const REFETCHED: f64 = 1.9;
const MUCH_TRAFFIC: f64 = 1.3;
/// Fewer outputs for each channel are not worth cutting into chunks.
const ENOUGH_PIXELS: u64 = 512;
const WORTH_HIDING: f64 = 0.05;

/// A code, the share of the op's time at stake, what is wrong and what to try.
type Fault = (&'static str, f64, String, &'static str);

pub(super) fn check(evidence: &Evidence) -> Vec<Finding> {
    let options = TilingOptions::new(evidence.chip);
    // Planning takes time, and a smaller group's finding would be dropped.
    let large = evidence.groups.iter().filter(|(group, _)| group.share >= Some(WORTH_NAMING));
    let findings = large.filter_map(|(group, shape)| {
        let typical = evidence.traced.convolution(shape)?;
        let tiling = OpTiling::of(typical.batch(), typical.op(), &options)?;
        let traffic = tiling.traffic.as_ref()?;
        let (code, share, fault, advice) = refetching(evidence, group, &tiling, traffic)
            .or_else(|| one_chunk(evidence, group, shape, &tiling))?;
        let message = format!(
            "{} ({}, {}) {fault} ({}). Try {advice}; `hexprof tiling` shows the plan, and `hexprof tune` \
             searches for a better one.",
            named(shape),
            duration(group.total_usec.0 as f64),
            evidence.share_of_phase(group.total_usec, group.identity.phase).1,
            traffic.source.name(),
        );
        Some(Finding::of_group(code, at_stake(group, share), group, message))
    });
    findings.collect()
}

fn refetching(evidence: &Evidence, group: &Group, tiling: &OpTiling, traffic: &Traffic) -> Option<Fault> {
    let (fetches, moved, blocks) =
        (traffic.input_fetches.least, traffic.over_minimum.least, tiling.count("blocks")?);
    // The tiled path fetches each row once for each kernel row, whatever its tiling.
    let is_tiled = tiling.recovered.as_ref().is_some_and(|recovered| recovered.paths.contains(&"tiled"))
        || tiling.plan.as_ref().is_some_and(|plan| plan.summary.params.path == "tiled");
    if fetches < REFETCHED || moved < MUCH_TRAFFIC || (is_tiled && blocks == 1) {
        return None;
    }
    let (cause, advice) = match blocks {
        1 => ("as each small chunk fetches its halo".to_owned(), "a larger ct"),
        _ => (
            format!("in {}", counted(blocks, "weight block")),
            "a larger rb, with a smaller ct or sb to make room",
        ),
    };
    let (times, moved_text) = (number(fetches), number(moved));
    let fault =
        format!("fetches its input {times} times, {cause}, and moves {moved_text} times the least bytes");
    let on_hmx = evidence.traced.profile(group).and_then(|profile| profile.critical_share(Limit::Hmx));
    Some(("refetching-tiling", (1.0 - on_hmx.unwrap_or(0.0)) * (1.0 - 1.0 / moved), fault, advice))
}

fn one_chunk(evidence: &Evidence, group: &Group, shape: &Shape, tiling: &OpTiling) -> Option<Fault> {
    let [width, height, _, images] = shape.output()?.dims;
    let traced = evidence.traced.profile(group).and_then(|profile| profile.share(profile.hmx_cycles));
    let at_peak = || Some(group.tflops? / evidence.chip?.roofs().hmx_tflops.value);
    let hidden =
        traced.or_else(at_peak).map(|hmx| hmx.min(1.0 - hmx)).filter(|share| *share >= WORTH_HIDING)?;
    let is_large = width.saturating_mul(height).saturating_mul(images) >= ENOUGH_PIXELS;
    let fault = "runs as one chunk, so no packing, unpacking or DMA overlaps HMX".to_owned();
    (is_large && tiling.count("chunks")? == 1).then_some(("one-chunk-tiling", hidden, fault, "a smaller ct"))
}

#[cfg(test)]
mod tests {
    use hexprof_executor::Mode;

    use crate::findings::traced::simulated::finding;

    const OP: &str = "CONV_2D 3:3:128:128 x 64:18:128:1";

    #[test]
    fn refetching_is_told_from_the_events() {
        let message = finding("refetching-tiling", OP, "rb=1,ct=32", Mode::Trace).unwrap();
        assert!(
            message.contains("input 4.00 times, in 4 weight blocks") && message.contains("from the events")
        );
        assert!(finding("refetching-tiling", OP, "rb=4,ct=2", Mode::Trace).unwrap().contains("halo"));
        assert_eq!(finding("refetching-tiling", OP, "rb=4,ct=16", Mode::Trace), None);
    }

    #[test]
    fn one_chunk_is_named_and_two_are_not() {
        assert!(finding("one-chunk-tiling", OP, "rb=4,ct=32", Mode::Trace).is_some());
        assert_eq!(finding("one-chunk-tiling", OP, "rb=4,ct=16", Mode::Trace), None);
    }

    #[test]
    fn without_events_it_says_that_it_predicts() {
        let message =
            finding("one-chunk-tiling", "CONV_2D 3:3:64:256 x 64:57:64:1 -> 62:28:256:1", "", Mode::Times);
        assert!(message.unwrap().contains("(predicted, not checked)"));
    }
}
