//! What only the emulator can see, each with its source line: a scalar loop over DDR, spills in a hot loop,
//! soft floats and divides, short DMA rows, and a DMA wait that an earlier push would hide.
//!
//! The time at stake is the op's time, times the fault's part of the cycles in which threads had work.

use std::collections::BTreeMap;

use hexprof_model::code::{Helper, SourceFrame, Stall};
use hexprof_model::figures::{count, counted, number, percent};

use super::{Finding, LogFacts, named};
use crate::code::{self, OpGroup};

/// A smaller part of an op's working cycles is not worth a change.
const LEAST_SHARE: f64 = 0.05;
/// A loop whose packets hold less of HVX than this is scalar.
const SCALAR_HVX_FILL: f64 = 0.02;
/// Cycles of cache misses for each access. A loop with fewer spins on one word, or stays in the first cache.
const LEAST_MISSING: f64 = 0.25;
/// Spills in a loop, for each of its packets.
const MANY_SPILLS: f64 = 0.15;
/// A shorter row wastes most of a line of the bus.
const SHORT_ROW_BYTES: f64 = 128.0;

/// A fault in one group of ops.
struct CodeFault {
    code: &'static str,
    cycles: f64,
    /// Comes before `takes N% of OP`.
    subject: String,
    advice: String,
}

const RULES: [fn(&OpGroup) -> Vec<CodeFault>; 3] = [in_loops, in_helpers, in_transfers];

pub(super) fn check(facts: &LogFacts) -> Vec<Finding> {
    let mut alike: BTreeMap<String, Vec<Finding>> = BTreeMap::new();
    for CodeFinding { subject, finding } in facts.folds.code.groups().flat_map(of_group) {
        alike.entry(subject).or_default().push(finding);
    }
    let as_one = |findings: Vec<Finding>| {
        let others = findings.len() as u64 - 1;
        let mut finding = super::as_one(findings).pop()?;
        if others > 0 {
            finding.message = format!("{} So it is in {}.", finding.message, counted(others, "more shape"));
        }
        Some(finding)
    };
    alike.into_values().filter_map(as_one).collect()
}

/// The time that these faults account for, by the id of a shape.
pub(super) fn explained(facts: &LogFacts) -> BTreeMap<usize, f64> {
    let at_stake = |group: &OpGroup| of_group(group).iter().map(|found| found.finding.at_stake_usec).sum();
    facts.folds.code.groups().map(|group| (group.shape.id, at_stake(group))).collect()
}

/// A finding on one shape.
struct CodeFinding {
    /// The loop or the function that it is about, which other shapes may share.
    subject: String,
    finding: Finding,
}

/// The worst fault of each kind.
fn of_group(group: &OpGroup) -> Vec<CodeFinding> {
    let working: f64 = group.profile.samples().map(|(_, spent)| code::working_cycles(spent) as f64).sum();
    let working = working.max(1.0);
    let mut faults: Vec<_> = RULES.iter().flat_map(|rule| rule(group)).collect();
    faults.retain(|fault| fault.cycles >= LEAST_SHARE * working);
    faults.sort_by(|a, b| a.code.cmp(b.code).then(b.cycles.total_cmp(&a.cycles)));
    faults.dedup_by_key(|fault| fault.code);
    let finding = |fault: CodeFault| {
        let share = (fault.cycles / working).min(1.0);
        let message = format!(
            "{} {} of the working cycles of {}. {}",
            fault.subject,
            percent(share),
            named(&group.shape),
            fault.advice
        );
        let finding = Finding::new(fault.code, group.usec as f64 * share, message);
        CodeFinding { subject: fault.subject, finding: Finding { line: Some(group.slowest_line), ..finding } }
    };
    faults.into_iter().map(finding).collect()
}

fn in_loops(group: &OpGroup) -> Vec<CodeFault> {
    let mut faults = Vec::new();
    for row in code::loops(&group.profile) {
        let usage = &row.usage;
        let waits = [Stall::DmaWait, Stall::HmxWait, Stall::Join].map(|cause| usage.stall(cause) as f64);
        let cycles = usage.cycles as f64 - row.system_cycles as f64 - waits.iter().sum::<f64>();
        let misses = usage.stall(Stall::CacheMiss) as f64 >= LEAST_MISSING * usage.scalar_ddr_accesses as f64;
        let reaches_ddr = row.turns > 0 && usage.scalar_ddr_accesses >= row.turns;
        if reaches_ddr && misses && usage.hvx_fill.is_some_and(|fill| fill < SCALAR_HVX_FILL) {
            faults.push(CodeFault {
                code: "scalar-ddr-loop",
                cycles,
                subject: format!("A scalar loop over DDR in {} takes", row.frame),
                advice: format!(
                    "It makes {} loads and stores there, at {} cycles each. Move blocks through VTCM with DMA, and \
                     work on them with HVX.",
                    count(usage.scalar_ddr_accesses),
                    number(cycles / usage.scalar_ddr_accesses as f64)
                ),
            });
        }
        let spills = usage.vector_spills as f64 / usage.packets.max(1) as f64;
        if spills >= MANY_SPILLS {
            faults.push(CodeFault {
                code: "hot-spills",
                cycles: cycles * spills.min(1.0),
                subject: format!("Vector spills in the loop of {} take up to", row.frame),
                advice: format!(
                    "It loads or stores {} vectors on the stack in each turn. Unroll it less, keep fewer vectors \
                     alive, or move calls out of it.",
                    number(usage.vector_spills as f64 / row.turns.max(1) as f64)
                ),
            });
        }
    }
    faults
}

fn in_helpers(group: &OpGroup) -> Vec<CodeFault> {
    [Helper::SoftFloat, Helper::Divide].into_iter().filter_map(|kind| in_helper(group, kind)).collect()
}

fn in_helper(group: &OpGroup, kind: Helper) -> Option<CodeFault> {
    let mut by_caller: BTreeMap<(&SourceFrame, &str), f64> = BTreeMap::new();
    for (place, spent) in group.profile.samples() {
        let helper = place.site.function();
        let frames = place.callers.last().map_or(&[][..], |call| &call.frames);
        let caller = frames.iter().find(|frame| frame.line.is_some()).or(frames.first());
        if let Some(caller) = caller.filter(|_| Helper::named(helper) == Some(kind)) {
            *by_caller.entry((caller, helper)).or_default() += spent.cycles as f64;
        }
    }
    let cycles = by_caller.values().sum();
    let ((caller, helper), _) = by_caller.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let call = format!("The costliest call is of {helper} in {caller}.");
    Some(match kind {
        Helper::Divide => CodeFault {
            code: "software-divide",
            cycles,
            subject: "Software divides take".to_owned(),
            advice: format!("{call} Step the indices, or multiply by a precomputed inverse."),
        },
        _ => CodeFault {
            code: "soft-float",
            cycles,
            subject: "Soft floats take".to_owned(),
            advice: format!(
                "{call} Keep to float (1.0f, not 1.0), multiply by an inverse, and convert half floats with HVX."
            ),
        },
    })
}

fn in_transfers(group: &OpGroup) -> Vec<CodeFault> {
    let mut faults = Vec::new();
    for row in code::pushes(&group.profile) {
        // A transfer of one short row is small, not badly shaped.
        if row.row_bytes < SHORT_ROW_BYTES && row.rows > row.descriptors {
            faults.push(CodeFault {
                code: "short-dma-rows",
                cycles: row.wait_cycles as f64,
                subject: format!("Waiting for the {}s that {} pushes takes", row.direction, row.frame),
                advice: format!(
                    "Their rows are only {} bytes long. Make a tile wider in its fastest dimension, so that a row \
                     has {SHORT_ROW_BYTES} bytes or more.",
                    row.row_bytes.round()
                ),
            });
        }
        faults.push(CodeFault {
            code: "late-prefetch",
            cycles: row.hideable_wait_cycles as f64,
            subject: format!("Waiting for reads that {} pushes late takes", row.frame),
            advice:
                "The DMA engine was idle before each. Push the next tile into a second buffer before working \
                     on this one."
                    .to_owned(),
        });
    }
    faults
}

#[cfg(test)]
mod tests {
    use hexprof_model::code::{CodeProfile, Site};

    use super::*;
    use crate::code::made_up::{folded, place, profile, read, sample, site};

    fn findings(profile: CodeProfile) -> Vec<(&'static str, String)> {
        let findings = folded(profile, 1).groups().flat_map(of_group).collect::<Vec<_>>();
        findings.into_iter().map(|CodeFinding { finding, .. }| (finding.code, finding.message)).collect()
    }

    fn assert_only(profile: CodeProfile, code: &str, words: &str) {
        let found = findings(profile);
        assert!(found.len() == 1 && found[0].0 == code && found[0].1.contains(words), "{found:?}");
    }

    fn looping(change: impl Fn(&mut Site), scalar_ddr_accesses: u64) -> CodeProfile {
        let mut head = site(0x40, "copy:20", &[0x40]);
        change(&mut head);
        let mut sample = sample(&[head], 100, 1000);
        sample.spent.scalar_ddr_accesses = scalar_ddr_accesses;
        sample.spent.set_stall(Stall::CacheMiss, 500);
        profile([sample])
    }

    #[test]
    fn a_loop_is_named_if_it_is_scalar_over_ddr_or_spills() {
        assert_only(looping(|_| (), 200), "scalar-ddr-loop", "in copy (k.c:20) takes 100.0%");
        assert_only(looping(|site| site.vector_spills = 1, 0), "hot-spills", "loop of copy (k.c:20)");
        assert_eq!(findings(looping(|_| (), 0)), []);
        assert_eq!(findings(looping(|site| site.hvx_units = 2, 200)), []);
    }

    #[test]
    fn neither_a_spin_nor_the_time_of_libm_passes_for_a_scalar_loop_over_ddr() {
        let mut spinning = looping(|_| (), 200);
        spinning.samples[0].spent.set_stall(Stall::CacheMiss, 10);
        assert_eq!(findings(spinning), []);
        let mut calling = looping(|_| (), 200);
        calling.samples.push(sample(&[site(0x40, "copy:20", &[0x40]), site(0, "sinf", &[])], 0, 50_000));
        assert_eq!(findings(calling), []);
    }

    #[test]
    fn a_helper_is_named_with_the_line_that_calls_it() {
        let calling = |helper, cycles| {
            let call = site(0x40, "scale:7", &[]);
            profile([
                sample(std::slice::from_ref(&call), 1, 900),
                sample(&[call, site(0, helper, &[])], 0, cycles),
            ])
        };
        assert_only(calling("__hexagon_divdf3", 100), "soft-float", "__hexagon_divdf3 in scale (k.c:7)");
        assert_only(calling("__hexagon_udivsi3", 100), "software-divide", "take 10.0%");
        assert_eq!(findings(calling("__hexagon_divdf3", 10)), []);
    }

    #[test]
    fn transfers_are_named_if_short_or_late_and_waited_for() {
        let pushing = |row_bytes, second_start, waited| {
            let push = place(&[site(0x40, "fetch:31", &[])]);
            let mut profile = looping(|_| (), 0);
            let second = read(&push, row_bytes, second_start..second_start + 200, waited);
            profile.descriptors = vec![read(&push, row_bytes, 0..200, waited), second];
            profile
        };
        assert_only(pushing(32, 200, 200), "short-dma-rows", "fetch (k.c:31) pushes takes 40.0%");
        assert_only(pushing(512, 500, 200), "late-prefetch", "fetch (k.c:31) pushes late takes 20.0%");
        assert_eq!(findings(pushing(512, 200, 200)), []);
        assert_eq!(findings(pushing(32, 500, 0)), []);
    }
}
