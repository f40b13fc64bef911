//! An op on HMX in which HMX mostly waits for HVX or for DMA.

use hexprof_model::OpClass;
use hexprof_model::figures::percent;

use super::{Cause, LogFacts};
use crate::hotspots::ShapeGroup;
use crate::phases::{Balance, Limit};

const MOSTLY_IDLE: f64 = 0.5;
/// An op this near its roof waits for memory whatever its kernel does.
const NEAR_ROOF: f64 = 0.6;
/// With a load this even, more threads would not help.
const EVEN: f64 = 0.75;
/// With less overlap than this share of the op, HVX and HMX only run one after the other.
const NO_OVERLAP: f64 = 0.01;

fn for_threads(balance: &Balance) -> String {
    let all = balance.threads_available;
    if balance.evenness >= EVEN {
        format!("All {all} threads already share the HVX work. Try making that step cheaper.")
    } else if balance.threads_used < all {
        format!("Only {} of {all} threads work. Try sharing that step among all.", balance.threads_used)
    } else {
        "The threads' shares are unequal. Try cutting that step into more and equal tasks.".to_owned()
    }
}

pub(super) fn check(facts: &LogFacts, ShapeGroup { group, shape, .. }: &ShapeGroup) -> Option<Cause> {
    let profile = facts.traced.profile(group)?;
    let busy = profile.share(profile.hmx_cycles).filter(|busy| 0.0 < *busy && *busy < MOSTLY_IDLE)?;
    let limit = profile.verdict.limit;
    if group.roofline.is_some_and(|roofline| roofline.fraction >= NEAR_ROOF) {
        return None;
    }
    let engine = match limit {
        Limit::Hvx => format!("HVX, chiefly {}", profile.verdict.critical_hvx_phase.as_deref()?),
        Limit::Dma => "DMA".to_owned(),
        _ => return None,
    };
    let advice = match limit {
        Limit::Hvx => for_threads(profile.balance.as_ref()?),
        _ => "Try longer DMA rows, or a tiling that fetches less or further ahead.".to_owned(),
    };
    let held = profile.critical_share(limit)?;
    let in_turns =
        shape.class() == OpClass::ExpertProduct && profile.share(profile.overlap_cycles) < Some(NO_OVERLAP);
    let overlap = if in_turns {
        " No HVX work overlaps HMX: try preparing the next chunk during each job."
    } else {
        ""
    };
    Some(Cause {
        code: "starved-hmx",
        title: format!("HMX is starved by {engine}"),
        seen: format!(
            "keeps HMX busy for only {}, while {} holds {} of the critical path (inferred).",
            percent(busy),
            limit.name(),
            percent(held)
        ),
        advice: format!("{advice}{overlap} `hexprof phases` draws the op."),
        share: held,
    })
}

#[cfg(test)]
mod tests {
    use hexprof_executor::Mode;

    use crate::findings::traced::simulated::finding;

    #[test]
    fn it_names_the_engine_that_starves_hmx() {
        let one_thread = finding("starved-hmx", "MUL_MAT 1024:1024 x 1024:64", "nth=1,nc=128", Mode::Trace);
        let message = one_thread.unwrap();
        assert!(
            message.contains("starved by HVX, chiefly HVX_W_DEQUANT") && message.contains("1 of 6 threads")
        );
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
