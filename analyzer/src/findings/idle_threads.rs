//! HVX work that holds an op up while other threads have little or none.

use hexprof_model::figures::{duration, percent};

use super::traced::at_stake;
use super::{Evidence, Finding, named};
use crate::phases::Limit;

const UNEVEN: f64 = 0.6;
/// Less of the critical path than this is not worth sharing out.
const HOLDS_UP: f64 = 0.25;

pub(super) fn check(evidence: &Evidence) -> Vec<Finding> {
    let findings = evidence.groups.iter().filter_map(|(group, shape)| {
        let profile = evidence.traced.profile(group)?;
        let balance = profile.balance.as_ref().filter(|balance| balance.evenness < UNEVEN)?;
        let held = profile.critical_share(Limit::Hvx).filter(|held| *held >= HOLDS_UP)?;
        let message = format!(
            "{} ({}, {}) leaves HVX threads idle: {} of {} did any work, and the mean thread did {} of the \
             busiest one's, while HVX holds {} of the critical path (inferred). Try cutting the work into \
             more and equal tasks.",
            named(shape),
            duration(group.total_usec.0 as f64),
            evidence.share_of_phase(group.total_usec, group.identity.phase).1,
            balance.threads_used,
            balance.threads_available,
            percent(balance.evenness),
            percent(held),
        );
        Some(Finding::of_group(
            "idle-threads",
            at_stake(group, held * (1.0 - balance.evenness)),
            group,
            message,
        ))
    });
    findings.collect()
}

#[cfg(test)]
mod tests {
    use hexprof_executor::Mode;

    use crate::findings::traced::simulated::finding;

    const OP: &str = "CONV_2D_DW 5:5:1:24 x 64:64:24:1";

    #[test]
    fn it_fires_when_one_thread_does_it_all() {
        assert!(finding("idle-threads", OP, "nth=1", Mode::Trace).unwrap().contains("1 of 6 did any work"));
    }

    #[test]
    fn it_is_silent_when_the_work_is_shared_or_not_traced() {
        assert_eq!(finding("idle-threads", OP, "", Mode::Trace), None);
        assert_eq!(finding("idle-threads", OP, "nth=1", Mode::Times), None);
    }
}
