//! A core clock that is lower at the end of a run than at its start.

use hexprof_model::figures::number;

use super::{Finding, LogFacts};

pub(super) fn check(facts: &LogFacts) -> Vec<Finding> {
    let finding = facts.passes.clock.filter(|clock| clock.falling).map(|clock| {
        let message = format!(
            "The core clock falls from {} to {} MHz during the run, most likely from heat. Try a cooler device \
             or a shorter run, and compare cycles, not times.",
            number(clock.first_mhz),
            number(clock.last_mhz),
        );
        Finding::new("falling-clock", clock.lost_usec, message)
    });
    finding.into_iter().collect()
}
