//! Passes that spend much of their time inside batches and outside ops.

use hexprof_model::figures::{duration, number};

use super::{Finding, LogFacts, as_one};
use crate::Phase;

const LARGE_SHARE: f64 = 0.15;
/// Any batch takes about this long, so a test of one small op has nothing to mend.
const USUAL_USEC: f64 = 100.0;

pub(super) fn check(facts: &LogFacts) -> Vec<Finding> {
    let accounts = facts.passes.phases.iter().filter(|account| account.phase != Phase::Warmup);
    let findings = accounts.filter_map(|account| {
        let overhead = account.overhead_usec.filter(|usec| *usec > USUAL_USEC)?;
        let share = Some(overhead / (overhead + account.op_usec)).filter(|share| *share >= LARGE_SHARE)?;
        let advice = if account.batches >= 2.0 {
            format!(
                "A pass takes {} batches, and each pays it. Try fewer: a larger GGML_HEXAGON_OPBATCH, or fewer graph \
                 splits, which GGML_SCHED_DEBUG=2 lists.",
                number(account.batches).trim_end_matches(".00").trim_end_matches(".0")
            )
        } else {
            "That is where buffers are mapped and caches flushed. Try GGML_HEXAGON_PROFILE=3 and `hexprof trace`: \
             BUFF and L2FLUSH spans between the ops show which."
                .to_owned()
        };
        let message = format!(
            "Batch overhead: {:.0}% of the NPU's time for {} is inside batches and outside ops, {} beside {} of ops. \
             {advice}",
            100.0 * share,
            super::outside_npu::one_pass(account),
            duration(overhead.round()),
            duration(account.op_usec.round()),
        );
        Some(Finding::of_passes("batch-overhead", facts, account, overhead, message))
    });
    as_one(findings.collect())
}
