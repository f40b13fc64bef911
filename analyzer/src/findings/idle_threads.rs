//! HVX work that holds an op up while other threads have little or none.

use hexprof_model::figures::percent;

use super::{Cause, LogFacts};
use crate::hotspots::ShapeGroup;
use crate::phases::Limit;

const UNEVEN: f64 = 0.6;
/// Less of the critical path than this is not worth sharing out.
const HOLDS_UP: f64 = 0.25;

pub(super) fn check(facts: &LogFacts, ops: &ShapeGroup) -> Option<Cause> {
    let profile = facts.traced.profile(&ops.group)?;
    let balance = profile.balance.as_ref().filter(|balance| balance.evenness < UNEVEN)?;
    let held = profile.critical_share(Limit::Hvx).filter(|held| *held >= HOLDS_UP)?;
    Some(Cause {
        code: "idle-threads",
        title: "Idle HVX threads".to_owned(),
        seen: format!(
            "waits for HVX on {} of its critical path (inferred), but {} of {} threads did any work, and the mean thread \
             did {} of the busiest one's.",
            percent(held),
            balance.threads_used,
            balance.threads_available,
            percent(balance.evenness),
        ),
        advice: "Try cutting the work into more and equal tasks.".to_owned(),
        share: held * (1.0 - balance.evenness),
    })
}

#[cfg(test)]
mod tests {
    use hexprof_executor::Mode;

    use crate::findings::traced::simulated::finding;

    const OP: &str = "CONV_2D_DW 5:5:1:24 x 64:64:24:1";

    #[test]
    fn it_fires_when_one_thread_does_it_all() {
        assert!(
            finding("idle-threads", OP, "nth=1", Mode::Trace)
                .unwrap()
                .contains("1 of 6 threads did any work")
        );
    }

    #[test]
    fn it_is_silent_when_the_work_is_shared_or_not_traced() {
        assert_eq!(finding("idle-threads", OP, "", Mode::Trace), None);
        assert_eq!(finding("idle-threads", OP, "nth=1", Mode::Times), None);
    }
}
