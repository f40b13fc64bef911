//! One section's figures, with a line for each group and a column for each run.

use std::collections::BTreeMap;
use std::ops::Range;

use super::align::{Match, Per};
use super::amount::{Amount, Amounts};
use super::fusion::Fusion;
use super::run::{Group, GroupKey, Kind, PassSet, Run};
use super::times::WallTime;
use crate::Phase;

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
    pub(super) walls: [Vec<Option<WallTime>>; 2],
    /// Groups that ran only after the shortest run had ended.
    pub(super) late_groups: usize,
}

/// One run's passes of one kind, and those of them whose ops are counted.
struct Source<'a> {
    side: usize,
    run: usize,
    kind: Kind,
    set: &'a PassSet,
    counted: Range<usize>,
}

fn sources<'a>(found: &Match, sides: [&'a [Run]; 2]) -> Vec<Source<'a>> {
    let mut sources = Vec::new();
    for (side, runs) in sides.into_iter().enumerate() {
        for (run, own) in runs.iter().enumerate() {
            for (&kind, set) in own.measured().filter(|(kind, _)| found.kinds.contains(kind)) {
                let counted = if found.per == Per::Op { 0..set.sizes.len() } else { set.whole_passes() };
                sources.push(Source { side, run, kind, set, counted });
            }
        }
    }
    if let Some(fewest) =
        sources.iter().map(|source| source.counted.len()).min().filter(|_| found.is_one_kind())
    {
        for source in &mut sources {
            source.counted.end = source.counted.start + fewest;
        }
    }
    sources
}

/// Old builds print no strides, or no types either. What one side lacks cannot tell groups apart.
fn common_key(sources: &[Source]) -> impl Fn(&GroupKey) -> GroupKey + use<> {
    let on_both_sides = |has: fn(&GroupKey) -> bool| {
        let shows = |source: &Source| source.set.groups.iter().any(|group| has(&group.key));
        (0..2).all(|side| sources.iter().any(|source| source.side == side && shows(source)))
    };
    let (has_layout, has_types) =
        (on_both_sides(|key| key.layout.is_some()), on_both_sides(|key| key.types.is_some()));
    move |key| GroupKey {
        layout: key.layout.filter(|_| has_layout),
        types: key.types.clone().filter(|_| has_types),
        ..key.clone()
    }
}

impl<'a> Sheet<'a> {
    pub(super) fn new(found: &Match, sides: [&'a [Run]; 2]) -> Self {
        let mut sheet = Self {
            name: found.name,
            per: found.per,
            blank: Amounts(sides.map(|runs| vec![None; runs.len()])),
            lines: Vec::new(),
            passes: [0; 2],
            walls: sides.map(|runs| vec![None; runs.len()]),
            late_groups: 0,
        };
        let sources = sources(found, sides);
        let mut units = sides.map(|runs| vec![0.0; runs.len()]);
        for &Source { side, run, kind, set, ref counted } in &sources {
            sheet.blank.0[side][run] = Some(Amount::default());
            sheet.passes[side] += set.sizes.len() as u64;
            sheet.walls[side][run] = set.wall.filter(|_| found.is_one_kind());
            let in_pass = kind.tokens.filter(|_| found.per == Per::Token).unwrap_or(1);
            units[side][run] += counted.len() as f64 * f64::from(in_pass);
        }
        sheet.fill(&sources, &units);
        sheet
    }

    /// `units` has each run's counted passes, or their tokens.
    fn fill(&mut self, sources: &[Source<'a>], units: &[Vec<f64>; 2]) {
        let key_of = common_key(sources);
        let mut lines: BTreeMap<GroupKey, (Line, Amounts)> = BTreeMap::new();
        for &Source { side, run, set, ref counted, .. } in sources {
            for group in &set.groups {
                let (line, whole) = lines.entry(key_of(&group.key)).or_insert_with_key(|key| self.line(key));
                line.groups[side].push(group);
                for (amounts, count) in
                    [(&mut line.amounts, group.count_in(counted)), (whole, group.mean.executions)]
                {
                    let cell = &mut amounts.0[side][run];
                    *cell = cell.map(|sum| sum.plus(Amount::of_one(group), count / units[side][run]));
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

    /// `whole` counts the executions of all passes. `None` for a line that is in none of the counted ones.
    fn settle(&self, mut line: Line<'a>, whole: &Amounts) -> Option<Line<'a>> {
        let is_on_both_sides = line.groups.iter().all(|groups| !groups.is_empty());
        // Without layers, one kind can hold different graphs, as when an image decoder follows any number of
        // denoising steps. Such an op is not missing from the longer run.
        let count = match self.per {
            Per::Op => Some(1.0),
            _ if self.name.phase == Phase::Other && is_on_both_sides => {
                line.amounts.highest_count().or(whole.highest_count())
            }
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
        line.amounts.highest_count().map(|_| line)
    }
}
