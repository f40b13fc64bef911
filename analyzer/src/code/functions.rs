//! Cycles by function.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::usage::UsageSum;
use super::{OpsProfile, Usage};

/// A function's own cycles, without those of what it calls.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FunctionRow {
    /// Its symbol, or for an inlined function its name in the source.
    pub name: String,
    /// Its own figures.
    #[serde(flatten)]
    pub usage: Usage,
    /// Its cycles with those of all that it calls or holds inlined, on the same thread.
    pub total_cycles: u64,
}

#[derive(Default)]
struct FunctionSum {
    own: UsageSum,
    total_cycles: u64,
}

impl FunctionSum {
    fn add_to_total(&mut self, cycles: u64) {
        self.total_cycles = self.total_cycles.saturating_add(cycles);
    }
}

/// The functions that were really called, each with all that is inlined in it. The costliest first.
pub(super) fn called(profile: &OpsProfile) -> Vec<FunctionRow> {
    let mut sums: BTreeMap<&str, FunctionSum> = BTreeMap::new();
    for (place, spent) in profile.samples() {
        sums.entry(place.site.function()).or_default().own.add(&place.site, spent);
        // A recursive function counts once.
        for name in place.sites().map(|site| site.function()).collect::<BTreeSet<_>>() {
            sums.entry(name).or_default().add_to_total(spent.cycles);
        }
    }
    rows(sums, profile.cycles())
}

/// The functions that were inlined into those, the costliest first.
pub(super) fn inlined(profile: &OpsProfile) -> Vec<FunctionRow> {
    let mut sums: BTreeMap<&str, FunctionSum> = BTreeMap::new();
    for (place, spent) in profile.samples() {
        if let [innermost, _, ..] = place.site.frames.as_slice() {
            sums.entry(&innermost.function).or_default().own.add(&place.site, spent);
        }
        let frames =
            place.sites().flat_map(|site| site.frames.split_last().map_or(&[][..], |(_, inner)| inner));
        for name in frames.map(|frame| &*frame.function).collect::<BTreeSet<_>>() {
            sums.entry(name).or_default().add_to_total(spent.cycles);
        }
    }
    rows(sums, profile.cycles())
}

fn rows(sums: BTreeMap<&str, FunctionSum>, whole: u64) -> Vec<FunctionRow> {
    let row = |(name, FunctionSum { own, total_cycles }): (&str, FunctionSum)| FunctionRow {
        name: name.to_owned(),
        usage: own.usage(whole),
        total_cycles,
    };
    let mut rows: Vec<_> = sums.into_iter().map(row).collect();
    rows.sort_by_key(|row| Reverse((row.usage.cycles, row.total_cycles)));
    rows
}
