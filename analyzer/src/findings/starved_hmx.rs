//! An op on HMX in which HMX mostly waits for HVX or for DMA.

use hexprof_model::figures::{duration, percent};

use super::traced::at_stake;
use super::{Evidence, Finding, named};
use crate::phases::Limit;

const MOSTLY_IDLE: f64 = 0.5;
/// An op this near its roof waits for memory whatever its kernel does.
const NEAR_ROOF: f64 = 0.6;

pub(super) fn check(evidence: &Evidence) -> Vec<Finding> {
    let findings = evidence.groups.iter().filter_map(|(group, shape)| {
        let profile = evidence.traced.profile(group)?;
        let busy = profile.share(profile.hmx_cycles).filter(|busy| 0.0 < *busy && *busy < MOSTLY_IDLE)?;
        let limit = profile.verdict.limit;
        let (cause, advice) = match limit {
            _ if group.roofline.is_some_and(|roofline| roofline.fraction >= NEAR_ROOF) => return None,
            Limit::Hvx => (
                format!("HVX, chiefly {}", profile.verdict.critical_hvx_phase.as_deref()?),
                "making that step cheaper, or sharing it among more threads",
            ),
            Limit::Dma => ("DMA".to_owned(), "longer DMA rows, or a tiling that fetches less or further ahead"),
            _ => return None,
        };
        let held = profile.critical_share(limit)?;
        let message = format!(
            "HMX is busy for only {} of {} ({}, {}). It is starved by {cause}, which holds {} of the critical \
             path (inferred). Try {advice}; `hexprof phases` draws the op.",
            percent(busy),
            named(shape),
            duration(group.total_usec.0 as f64),
            evidence.share_of_phase(group.total_usec, group.identity.phase).1,
            percent(held),
        );
        Some(Finding::of_group("starved-hmx", at_stake(group, held), group, message))
    });
    findings.collect()
}

#[cfg(test)]
mod tests {
    use hexprof_executor::Mode;

    use crate::findings::traced::simulated::finding;

    #[test]
    fn it_names_the_engine_that_starves_hmx() {
        let one_thread = finding("starved-hmx", "MUL_MAT 1024:1024 x 1024:64", "nth=1,nc=128", Mode::Trace);
        assert!(one_thread.unwrap().contains("starved by HVX, chiefly HVX_W_DEQUANT"));
        let short_rows = finding("starved-hmx", "CONV_2D 3:3:128:32 x 12:200:128:1", "sb=1", Mode::Trace);
        assert!(short_rows.unwrap().contains("starved by DMA"));
    }

    #[test]
    fn it_is_silent_where_hmx_is_busy_or_unused_or_not_traced() {
        assert_eq!(finding("starved-hmx", "CONV_2D 7:7:64:128 x 128:64:64:1", "", Mode::Trace), None);
        assert_eq!(finding("starved-hmx", "MUL_MAT 1024:256 x 1024:1", "nth=1", Mode::Trace), None);
        assert_eq!(finding("starved-hmx", "MUL_MAT 1024:1024 x 1024:64", "nth=1,nc=128", Mode::Times), None);
    }
}
