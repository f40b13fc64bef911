//! Which passes of the two sides do the same work.
//!
//! A mean over all passes would move with the length of a run: with its share of prompt passes, and with
//! attention's growing shapes. So passes are compared kind by kind, and ops are counted in the whole passes that
//! every run has: as many at each length of context. The other passes still serve to time them.

use std::collections::{BTreeMap, BTreeSet};

use hexprof_model::Warning;
use serde::Serialize;

use super::run::{self, PassKind, PassSet, Run};
use super::schedule::ChosenPasses;
use super::whole::PassState;
use crate::Phase;

/// What a section's figures are given for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Per {
    /// One pass. The sides' passes do the same work.
    Pass,
    /// The sides' passes differ in size.
    Token,
    /// A benchmark repeats each op for a fixed time, so its counts mean nothing.
    Op,
}

/// Passes that are compared with each other.
#[derive(Clone, Debug)]
pub(super) struct Match {
    pub(super) name: PassKind,
    pub(super) kinds: BTreeSet<PassKind>,
    pub(super) per: Per,
}

impl Match {
    /// Whether its passes are all alike, so that any one stands for the others.
    pub(super) fn is_one_kind(&self) -> bool {
        self.per == Per::Pass && self.kinds.len() == 1
    }
}

pub(super) fn matches(sides: [&[Run]; 2], warnings: &mut Vec<Warning>) -> Vec<Match> {
    let [before, after] = sides.map(|runs| -> BTreeSet<PassKind> {
        runs.iter().flat_map(Run::measured).map(|(kind, _)| *kind).collect()
    });
    let everything = |per| Match { name: PassKind::new(Phase::Other, None), kinds: &before | &after, per };
    if is_benchmark(sides) {
        return vec![everything(Per::Op)];
    }
    let works: BTreeSet<PassKind> = before.iter().map(|kind| PassKind { tokens: None, ..*kind }).collect();
    let found: Vec<Match> = works.into_iter().flat_map(|work| of_any_size(work, [&before, &after])).collect();
    if found.is_empty() {
        let message = format!(
            "the sides have no kind of pass in common ({} before, {} after), so all passes are compared as \
             one kind. Run the same workload on both.",
            listed(before.iter()),
            listed(after.iter())
        );
        warnings.push(Warning::new("unmatched-passes", message));
        return vec![everything(Per::Pass)];
    }
    for (side, kinds) in [("before", &before), ("after", &after)] {
        let lone = listed(kinds.iter().filter(|kind| !found.iter().any(|found| found.kinds.contains(kind))));
        if !lone.is_empty() {
            let message = format!(
                "passes that only the {side} side has are left out: {lone}. Run the same workload on both."
            );
            warnings.push(Warning::new("unmatched-passes", message));
        }
    }
    found
}

/// `test-backend-ops perf` runs each op many times in a row.
fn is_benchmark(sides: [&[Run]; 2]) -> bool {
    let sum = |part: fn(&Run) -> u64| sides.into_iter().flatten().map(part).sum::<u64>();
    run::is_benchmark(sum(|run| run.repeated_ops), sum(|run| run.ops))
}

/// For each run's passes of one kind, those that do the same work as in every other run. `None` if the runs
/// have no length of context in common.
pub(crate) fn like_passes(sets: &[&PassSet]) -> Option<Vec<ChosenPasses>> {
    let graphs = |set: &PassSet| -> BTreeSet<u64> { whole(set).map(|pass| pass.graph).collect() };
    // Passes are matched by graph only if all runs have the same graphs. A graph that a change altered cannot be
    // matched with its earlier form.
    let have_same_graphs = sets.windows(2).all(|pair| graphs(pair[0]) == graphs(pair[1]));
    as_many_of_each(sets, |pass| (pass.context, pass.attention_sizes, have_same_graphs.then_some(pass.graph)))
}

/// Of each run, as many whole passes as the shortest has.
pub(super) fn first_passes(sets: &[&PassSet]) -> Option<Vec<ChosenPasses>> {
    as_many_of_each(sets, |_| ())
}

fn whole(set: &PassSet) -> impl Iterator<Item = &PassState> {
    set.passes.iter().filter(|pass| pass.is_whole)
}

/// The first whole passes of each class, as many as every set has. `None` if that is none at all.
fn as_many_of_each<C: Ord + Clone>(
    sets: &[&PassSet],
    class: impl Fn(&PassState) -> C,
) -> Option<Vec<ChosenPasses>> {
    let tally = |set: &&PassSet| {
        let mut counts = BTreeMap::new();
        whole(set).for_each(|pass| *counts.entry(class(pass)).or_insert(0_usize) += 1);
        counts
    };
    let common = sets.iter().map(tally).reduce(|mut common, counts| {
        for (class, count) in &mut common {
            *count = counts.get(class).map_or(0, |own| *own.min(count));
        }
        common
    })?;
    let choose = |set: &&PassSet| {
        let mut wanted = common.clone();
        let is_chosen = |pass: &PassState| {
            let left = wanted.get_mut(&class(pass)).filter(|left| pass.is_whole && **left > 0);
            left.map(|left| *left -= 1).is_some()
        };
        set.passes.iter().map(is_chosen).collect()
    };
    common.values().any(|count| *count > 0).then(|| sets.iter().map(choose).collect())
}

/// Among the kinds that have the phase and the model of `work`.
fn of_any_size(work: PassKind, sides: [&BTreeSet<PassKind>; 2]) -> Vec<Match> {
    let [before, after] = sides.map(|kinds| -> BTreeSet<PassKind> {
        kinds.iter().filter(|kind| PassKind { tokens: None, ..**kind } == work).copied().collect()
    });
    if before.is_disjoint(&after) && !before.is_empty() && !after.is_empty() {
        let kinds = &before | &after;
        let per = if kinds.iter().all(|kind| kind.tokens > Some(0)) { Per::Token } else { Per::Pass };
        return vec![Match { name: work, kinds, per }];
    }
    let alone = |kind: &PassKind| Match { name: *kind, kinds: BTreeSet::from([*kind]), per: Per::Pass };
    before.intersection(&after).map(alone).collect()
}

fn listed<'a>(kinds: impl Iterator<Item = &'a PassKind>) -> String {
    const MAX_NAMED: usize = 4;
    let mut names: Vec<String> = kinds.map(PassKind::to_string).collect();
    if names.len() > MAX_NAMED {
        let more = names.split_off(MAX_NAMED).len();
        names.push(format!("{more} more"));
    }
    names.join(", ")
}
