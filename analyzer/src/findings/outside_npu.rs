//! A phase whose wall time is largely spent while the NPU does nothing.

use hexprof_model::figures::duration;

use super::{Evidence, Finding};
use crate::Phase;

const LARGE_SHARE: f64 = 0.3;

pub(super) fn check(evidence: &Evidence) -> Vec<Finding> {
    let findings = evidence.passes.phases.iter().filter_map(|account| {
        let at_work = account.outside?;
        let (outside, wall) = (at_work.usec, at_work.wall_usec);
        // The time before a phase's only pass can be anything: loading, or waiting for a prompt.
        if account.phase == Phase::Warmup || account.accounted_passes < 2 || outside < LARGE_SHARE * wall {
            return None;
        }
        let pass = match account.phase {
            Phase::Decode if account.tokens == Some(account.passes) => "decode token".to_owned(),
            Phase::Other => "pass".to_owned(),
            phase => format!("{phase} pass"),
        };
        let printing = at_work.printing_usec.filter(|printing| *printing >= 0.05 * outside);
        let advice = match printing {
            Some(printing) if printing > outside / 2.0 => "a run without profiling for the true speed",
            _ if evidence.passes.splits.is_empty() => {
                "GGML_SCHED_DEBUG=2 and `hexprof passes` to list the CPU's ops"
            }
            _ => "`hexprof passes`, which lists the CPU's ops",
        };
        let message = format!(
            "{:.0}% of a {} {pass}{} is spent outside the NPU: {}{}{}. Try {advice}.",
            100.0 * outside / wall,
            duration(wall),
            if account.wall_usec > Some(wall) { ", not counting waits before it," } else { "" },
            duration(outside),
            printing
                .map_or(String::new(), |usec| format!(", {} of it in printing this profile", duration(usec))),
            if evidence.passes.timed_on_arrival {
                " (inferred from when batches reached the recorder)"
            } else {
                ""
            },
        );
        Some(Finding::new("outside-npu", outside * account.accounted_passes as f64, message))
    });
    findings.collect()
}
