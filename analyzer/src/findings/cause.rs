//! Why a group of ops is slow. One cause is one finding, however many shapes and phases have it.

use std::collections::BTreeMap;

use hexprof_model::Micros;
use hexprof_model::figures::{counted, duration};

use super::{Finding, LogFacts, Saving, named};
use crate::Phase;
use crate::hotspots::ShapeGroup;

const ROLES_NAMED: usize = 3;

/// What a rule says of one group.
pub(super) struct Cause {
    pub(super) code: &'static str,
    /// The cause in a few words. Groups with the same code and title make one finding.
    pub(super) title: String,
    /// What was seen in this group, as sentences that follow "It" or "The first".
    pub(super) seen: String,
    /// What to try, as sentences.
    pub(super) advice: String,
    /// The share of the group's time that a cure could save.
    pub(super) share: f64,
}

/// A cause, with the group that has it.
pub(super) struct Diagnosis<'a> {
    pub(super) ops: &'a ShapeGroup,
    pub(super) cause: Cause,
}

impl Diagnosis<'_> {
    /// No more can be saved than the roof allows.
    pub(super) fn at_stake_usec(&self) -> f64 {
        let usec = self.ops.group.total_usec.0 as f64 * self.cause.share;
        self.ops.group.roofline.map_or(usec, |roofline| usec.min(roofline.headroom_usec))
    }
}

pub(super) fn findings(facts: &LogFacts, diagnoses: &[Diagnosis]) -> Vec<Finding> {
    let mut alike: BTreeMap<_, Vec<&Diagnosis>> = BTreeMap::new();
    for diagnosis in diagnoses {
        alike.entry((diagnosis.cause.code, &diagnosis.cause.title)).or_default().push(diagnosis);
    }
    let finding = |mut members: Vec<&Diagnosis>| {
        members.sort_by(|a, b| b.at_stake_usec().total_cmp(&a.at_stake_usec()));
        let Diagnosis { ops: first, cause } = members[0];
        let groups: Vec<_> = members.iter().map(|member| member.ops).collect();
        let message = format!("{}: {} {} {}", cause.title, extent(facts, &groups), cause.seen, cause.advice);
        let savings =
            members.iter().map(|member| Saving { phase: phase_of(member.ops), usec: member.at_stake_usec() });
        Finding {
            line: Some(first.group.slowest_line),
            ..Finding::of_ops(cause.code, facts, savings, message)
        }
    };
    alike.into_values().map(finding).collect()
}

pub(super) fn phase_of(ops: &ShapeGroup) -> Phase {
    ops.group.identity.phase.unwrap_or_default()
}

/// Which ops they are and what they take, and then the subject of a sentence on the first of them.
fn extent(facts: &LogFacts, groups: &[&ShapeGroup]) -> String {
    let first = groups[0];
    let roles = &first.group.roles;
    let more = if roles.len() > ROLES_NAMED { ", ..." } else { "" };
    let roles = match roles.len() {
        0 => String::new(),
        all => format!(" ({}{more})", roles[..all.min(ROLES_NAMED)].join(", ")),
    };
    let is_other = |ops: &&&ShapeGroup| ops.shapes > 1 || ops.shape.id != first.shape.id;
    let others = groups[1..].iter().filter(is_other).map(|ops| ops.shapes).sum::<u64>() + first.shapes - 1;
    let mut by_phase: BTreeMap<Phase, Micros> = BTreeMap::new();
    for ops in groups {
        *by_phase.entry(phase_of(ops)).or_default() += ops.group.total_usec;
    }
    let time = duration(by_phase.values().copied().sum::<Micros>().0 as f64);
    let shares: Vec<_> = by_phase.iter().map(|(phase, usec)| facts.share_in_words(*usec, *phase)).collect();
    let shares = shares.join(" and ");
    let name = named(&first.shape);
    match others {
        0 => format!("{name}{roles} takes {time}, {shares}. It"),
        _ => format!("{name}{roles} and {} take {time}, {shares}. The first", counted(others, "more shape")),
    }
}
