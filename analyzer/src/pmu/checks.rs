//! What makes the counters less than trustworthy.

use hexprof_model::Warning;
use hexprof_model::figures::{count, counted};

use super::counters::CounterLog;
use super::sums::{LogSums, Origin};

/// `groups` gives each group's sums in the logs that have it.
pub(super) fn warnings<'a>(
    sources: &[CounterLog],
    groups: impl Iterator<Item = &'a [LogSums<'a>]>,
) -> Vec<Warning> {
    let checks = [impossible_values, assumed_ids, overruled_ids, long_ops, nothing_to_add];
    let mut warnings: Vec<_> = checks.iter().flat_map(|check| sources.iter().filter_map(check)).collect();
    warnings.extend(other_workload(sources, groups));
    warnings.extend(other_chip(sources));
    warnings
}

fn impossible_values(CounterLog { name, counters, .. }: &CounterLog) -> Option<Warning> {
    let first = counters.sets.iter().find_map(|set| set.first_impossible.as_ref())?;
    let message = format!(
        "{name}: left out {} with impossible counter values. The first, {} on line {}, counts event {:#x} {} \
         times in {}. The build may keep other data in those slots, or the ids may be wrong.",
        counted(counters.all.impossible_ops, "op"),
        first.op,
        first.line,
        first.id,
        count(first.value.into()),
        counted(first.cycles.0, "cycle"),
    );
    let mut warning = Warning::new("pmu-impossible", message);
    warning.line = Some(first.line);
    warning.count = counters.all.impossible_ops;
    Some(warning)
}

fn assumed_ids(CounterLog { name, counters, .. }: &CounterLog) -> Option<Warning> {
    counters.sets.iter().any(|set| set.origin == Origin::Assumed).then(|| {
        let message = format!(
            "{name} does not say which events it counts, so the backend's defaults are assumed. If \
             GGML_HEXAGON_PROFILE listed ids, state them with --events."
        );
        Warning::new("pmu-ids-assumed", message)
    })
}

fn overruled_ids(CounterLog { name, counters, .. }: &CounterLog) -> Option<Warning> {
    let stated = counters.stated_ids?;
    counters.sets.iter().any(|set| set.ids != stated).then(|| {
        Warning::new("pmu-ids-differ", format!("{name} names other events than --events; its own are used."))
    })
}

fn long_ops(CounterLog { name, counters, .. }: &CounterLog) -> Option<Warning> {
    let ops: u64 = counters.sets.iter().map(|set| set.long_ops).sum();
    (ops > 0).then(|| {
        let message = format!(
            "{name}: {} ran long enough for a 32-bit counter to wrap, so totals may be too low. Profile a \
             smaller size to be sure.",
            counted(ops, "op")
        );
        Warning::new("pmu-may-wrap", message)
    })
}

fn nothing_to_add(CounterLog { name, counters, .. }: &CounterLog) -> Option<Warning> {
    (counters.all.every.ops > 0 && !counters.has_counters() && counters.all.traced.ops == 0).then(|| {
        let message =
            format!("{name} has neither counters nor a whole trace of any op. Record it with --pmu.");
        Warning::new("pmu-missing", message)
    })
}

fn other_workload<'a>(
    sources: &[CounterLog],
    groups: impl Iterator<Item = &'a [LogSums<'a>]>,
) -> Option<Warning> {
    let differs = |by_log: &&[LogSums]| {
        by_log.len() < sources.len()
            || by_log.windows(2).any(|pair| pair[0].sums.every.ops != pair[1].sums.every.ops)
    };
    let differing = groups.filter(differs).count() as u64;
    (differing > 0).then(|| {
        let message = format!(
            "the logs differ in the ops of {}, so totals from different logs are not comparable. Record one \
             workload, or select the same ops with --phase or --filter.",
            counted(differing, "group")
        );
        Warning::new("pmu-other-workload", message)
    })
}

fn other_chip(sources: &[CounterLog]) -> Option<Warning> {
    let mut archs = sources.iter().filter_map(|source| Some((source.name, source.arch?)));
    let (_, first) = archs.next()?;
    let (name, other) = archs.find(|(_, arch)| *arch != first)?;
    let message =
        format!("{name} is from a v{other} chip, but events are named for v{first}. View it alone.");
    Some(Warning::new("other-chip", message))
}

pub(super) fn contradiction(metric: &str) -> Warning {
    let message = format!("\"{metric}\" is unknown where a part exceeds its whole. The ids may be wrong.");
    Warning::new("pmu-contradiction", message)
}
