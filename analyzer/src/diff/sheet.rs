//! One section's figures, with a line for each group and a column for each run.

use std::collections::BTreeMap;
use std::ops::Range;

use super::align::{Match, Per};
use super::fusion::Fusion;
use super::run::{Group, GroupKey, Kind, PassSet, Run};
use super::times::Median;
use crate::Phase;

/// Below this, rounding to whole microseconds can move an op's time by 5%.
pub(super) const TINY_USEC: f64 = 20.0;

/// What some ops of one run take in a pass.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Amount {
    pub(super) count: f64,
    pub(super) usec: f64,
    pub(super) cycles: f64,
    /// The part of those two that ops took which are not tiny.
    pub(super) long_usec: f64,
    pub(super) long_cycles: f64,
    /// Of `cycles`, from the scatter within the run.
    pub(super) variance: f64,
}

impl Amount {
    fn of_one(group: &Group) -> Self {
        let (usec, cycles) = (group.mean.usec, group.mean.cycles);
        let (long_usec, long_cycles) = if usec < TINY_USEC { (0.0, 0.0) } else { (usec, cycles) };
        Self {
            count: 1.0,
            usec,
            cycles,
            long_usec,
            long_cycles,
            variance: (group.mean.error * cycles).powi(2),
        }
    }

    pub(super) fn times(self, factor: f64) -> Self {
        Self::default().plus(self, factor)
    }

    pub(super) fn plus(self, other: Self, factor: f64) -> Self {
        Self {
            count: self.count + factor * other.count,
            usec: self.usec + factor * other.usec,
            cycles: self.cycles + factor * other.cycles,
            long_usec: self.long_usec + factor * other.long_usec,
            long_cycles: self.long_cycles + factor * other.long_cycles,
            variance: self.variance + factor * factor * other.variance,
        }
    }
}

/// For each side, each run's amount; `None` for a run without such passes.
#[derive(Clone, Debug, Default)]
pub(super) struct Amounts(pub(super) [Vec<Option<Amount>>; 2]);

impl Amounts {
    pub(super) fn mean(&self, side: usize) -> Amount {
        let runs = self.0[side].iter().flatten();
        let share = 1.0 / runs.clone().count() as f64;
        runs.fold(Amount::default(), |mean, amount| mean.plus(*amount, share))
    }

    /// Adds `factor` of one side of `other`.
    pub(super) fn absorb(&mut self, side: usize, other: &Self, factor: f64) {
        for (own, other) in self.0[side].iter_mut().zip(&other.0[side]) {
            *own = own.zip(*other).map(|(own, other)| own.plus(other, factor));
        }
    }

    pub(super) fn scale(&mut self, side: usize, factor: f64) {
        self.0[side].iter_mut().flatten().for_each(|amount| *amount = amount.times(factor));
    }

    pub(super) fn sum<'a>(blank: &Self, parts: impl Iterator<Item = &'a Self>) -> Self {
        parts.fold(blank.clone(), |mut sum, part| {
            sum.absorb(0, part, 1.0);
            sum.absorb(1, part, 1.0);
            sum
        })
    }
}

#[derive(Clone, Debug)]
pub(super) struct Line<'a> {
    pub(super) key: GroupKey,
    /// For each side, what its runs hold under this key.
    pub(super) groups: [Vec<&'a Group>; 2],
    pub(super) amounts: Amounts,
    pub(super) fusion: Option<Fusion>,
}

pub(super) struct Sheet<'a> {
    pub(super) name: Kind,
    pub(super) per: Per,
    /// Zero for each run that has such passes.
    pub(super) blank: Amounts,
    pub(super) lines: Vec<Line<'a>>,
    /// Over all runs of each side.
    pub(super) passes: [u64; 2],
    pub(super) walls: [Vec<Option<Median>>; 2],
    /// Groups that ran only after the shortest run had ended.
    pub(super) late_groups: usize,
}

impl<'a> Sheet<'a> {
    pub(super) fn new(found: &Match, sides: [&'a [Run]; 2]) -> Self {
        let sets_of = |run: &'a Run| -> Vec<(&'a Kind, &'a PassSet)> {
            run.measured().filter(|(kind, _)| found.kinds.contains(kind)).collect()
        };
        let sets = sides.map(|runs| runs.iter().map(sets_of).collect::<Vec<_>>());
        let is_one_kind = found.per == Per::Pass && found.kinds.len() == 1;
        let lengths = sets.iter().flatten().flatten().map(|(_, set)| set.whole_passes().len());
        let most_passes = lengths.min().filter(|_| is_one_kind).unwrap_or(usize::MAX);
        let blank = |run: &Vec<_>| (!run.is_empty()).then(Amount::default);
        let wall = |run: &Vec<(&Kind, &PassSet)>| run.first().filter(|_| is_one_kind)?.1.wall;
        let mut sheet = Self {
            name: found.name,
            per: found.per,
            blank: Amounts(sets.each_ref().map(|runs| runs.iter().map(blank).collect())),
            lines: Vec::new(),
            passes: sets
                .each_ref()
                .map(|runs| runs.iter().flatten().map(|(_, set)| set.sizes.len() as u64).sum()),
            walls: sets.each_ref().map(|runs| runs.iter().map(wall).collect()),
            late_groups: 0,
        };
        sheet.fill(&sets, most_passes);
        sheet
    }

    fn fill(&mut self, sets: &[Vec<Vec<(&'a Kind, &'a PassSet)>>; 2], most_passes: usize) {
        let groups = || sets.iter().flatten().flatten().flat_map(|(_, set)| &set.groups);
        // Old builds print no strides, or no types either.
        let lacks = |has: fn(&GroupKey) -> bool| {
            let groups_of = |runs: &'_ Vec<Vec<(&'a Kind, &'a PassSet)>>| {
                runs.iter().flatten().flat_map(|(_, set)| &set.groups).any(|group| has(&group.key))
            };
            groups().any(|group| has(&group.key)) && !sets.iter().all(groups_of)
        };
        let (lacks_layout, lacks_types) =
            (lacks(|key| key.layout.is_some()), lacks(|key| key.types.is_some()));
        let mut lines: BTreeMap<GroupKey, (Line, Amounts)> = BTreeMap::new();
        for (side, runs) in sets.iter().enumerate() {
            for (run, sets) in runs.iter().enumerate() {
                let units: f64 = sets.iter().map(|(kind, set)| self.units(**kind, set, most_passes)).sum();
                for (_, set) in sets {
                    let counted = self.counted_passes(set, most_passes);
                    for group in &set.groups {
                        let mut key = group.key.clone();
                        key.layout.take_if(|_| lacks_layout);
                        key.types.take_if(|_| lacks_types);
                        let (line, whole) = lines.entry(key).or_insert_with_key(|key| self.line(key));
                        line.groups[side].push(group);
                        let add = |amounts: &mut Amounts, count: f64| {
                            let cell = &mut amounts.0[side][run];
                            *cell = cell.map(|sum| sum.plus(Amount::of_one(group), count / units));
                        };
                        add(&mut line.amounts, group.count_in(&counted));
                        add(whole, group.mean.executions);
                    }
                }
            }
        }
        let all = lines.len();
        self.lines = lines.into_values().filter_map(|(line, whole)| self.settle(line, &whole)).collect();
        self.late_groups = all - self.lines.len();
    }

    fn line(&self, key: &GroupKey) -> (Line<'a>, Amounts) {
        let amounts = self.blank.clone();
        (Line { key: key.clone(), groups: Default::default(), amounts, fusion: None }, self.blank.clone())
    }

    fn counted_passes(&self, set: &PassSet, most: usize) -> Range<usize> {
        let whole = if self.per == Per::Op { 0..set.sizes.len() } else { set.whole_passes() };
        whole.start..whole.start + whole.len().min(most)
    }

    fn units(&self, kind: Kind, set: &PassSet, most_passes: usize) -> f64 {
        let in_pass = kind.tokens.filter(|_| self.per == Per::Token).unwrap_or(1);
        self.counted_passes(set, most_passes).len() as f64 * f64::from(in_pass)
    }

    /// `whole` counts the executions of all passes. `None` for a line that is in none of the counted ones.
    fn settle(&self, mut line: Line<'a>, whole: &Amounts) -> Option<Line<'a>> {
        let most = |amounts: &Amounts| {
            amounts
                .0
                .iter()
                .flatten()
                .flatten()
                .map(|amount| amount.count)
                .reduce(f64::max)
                .filter(|most| *most > 0.0)
        };
        let is_on_both_sides = line.groups.iter().all(|groups| !groups.is_empty());
        // Without layers, one kind can hold different graphs, as when an image decoder follows any number of
        // denoising steps. Such an op is not missing from the longer run.
        let count = match self.per {
            Per::Op => Some(1.0),
            _ if self.name.phase == Phase::Other && is_on_both_sides => most(&line.amounts).or(most(whole)),
            _ => None,
        };
        let cells = line.amounts.0.iter_mut().flatten().zip(whole.0.iter().flatten());
        for (cell, whole) in cells.filter_map(|(cell, whole)| cell.as_mut().zip(*whole)) {
            if let Some(count) =
                count.filter(|_| whole.count > 0.0 && (self.per == Per::Op || cell.count == 0.0))
            {
                *cell = whole.times(count / whole.count);
            }
        }
        most(&line.amounts).map(|_| line)
    }
}
