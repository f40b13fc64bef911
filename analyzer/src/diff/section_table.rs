//! One section's figures, with a line for each group and a column for each run.

use hexprof_model::Layout;
use serde::Serialize;

use super::align::{self, Match, Per};
use super::amount::{AFTER, Amount, Amounts, BEFORE};
use super::run::{GroupKey, PassKind, PassSet, Run, SampledGroup};
use super::schedule::ChosenPasses;
use super::times::WallTime;
use crate::Phase;

/// Which ops a row stands for on the side where they are apart. Inferred from names and shapes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Fusion {
    /// True if the row's op is in the before side and its parts in the after side.
    pub split: bool,
    /// The ops that it stands for.
    pub parts: Vec<FusedPart>,
}

/// One of the ops that a fused op stands for.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FusedPart {
    /// Its ggml name.
    pub op: String,
    /// As the log prints them.
    pub dims: Option<String>,
    /// Its executions in a pass.
    pub count: f64,
}

/// One run's group.
#[derive(Clone, Copy, Debug)]
pub(super) struct RunGroup<'a> {
    pub(super) run: usize,
    pub(super) group: &'a SampledGroup,
}

#[derive(Clone, Debug)]
pub(super) struct TableLine<'a> {
    pub(super) key: CommonKey<'a>,
    /// For each side, what its runs hold under this key.
    pub(super) members: [Vec<RunGroup<'a>>; 2],
    pub(super) amounts: Amounts,
    pub(super) fusion: Option<Fusion>,
    /// Names the one node that the line is about, if it is not about its whole group.
    pub(super) place: Option<String>,
}

impl<'a> TableLine<'a> {
    pub(super) fn groups(&self, side: usize) -> impl Iterator<Item = &'a SampledGroup> {
        self.members[side].iter().map(|member| member.group)
    }
}

pub(super) struct SectionTable<'a> {
    pub(super) name: PassKind,
    pub(super) per: Per,
    pub(super) sources: Vec<RunPasses<'a>>,
    /// Zero for each run that has such passes.
    pub(super) blank: Amounts,
    pub(super) lines: Vec<TableLine<'a>>,
    /// The whole ones, over all runs of each side.
    pub(super) passes: [u64; 2],
    pub(super) walls: [Vec<Option<WallTime>>; 2],
    /// Groups that ran only in passes without a counterpart.
    pub(super) late_groups: usize,
    /// No length of context is in every run.
    pub(super) contexts_differ: bool,
}

/// One run's passes of one kind, and those of them whose ops are counted.
pub(super) struct RunPasses<'a> {
    pub(super) side: usize,
    pub(super) run: usize,
    kind: PassKind,
    pub(super) set: &'a PassSet,
    counted: ChosenPasses,
}

fn sources<'a>(found: &Match, sides: [&'a [Run]; 2]) -> Vec<RunPasses<'a>> {
    let mut sources = Vec::new();
    for (side, runs) in sides.into_iter().enumerate() {
        for (run, own) in runs.iter().enumerate() {
            let sets = || own.measured().filter(|(kind, _)| found.kinds.contains(kind));
            // A run without a whole pass gets no verdict. It still needs figures, so all its passes count.
            let has_no_whole_pass = sets().all(|(_, set)| set.whole_count() == 0);
            let counts_all = has_no_whole_pass || found.per == Per::Op;
            for (&kind, set) in sets() {
                let counted = set.passes.iter().map(|pass| pass.is_whole || counts_all).collect();
                sources.push(RunPasses { side, run, kind, set, counted });
            }
        }
    }
    sources
}

/// The part of a group's key that both sides have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CommonKey<'a> {
    pub(super) op: &'a str,
    pub(super) node: Option<&'a str>,
    pub(super) dims: Option<&'a str>,
    pub(super) types: Option<&'a str>,
    pub(super) layout: Option<Layout>,
}

/// Old builds print no strides, or no types either. What one side lacks cannot tell groups apart.
fn common_key(sources: &[RunPasses]) -> impl for<'k> Fn(&'k GroupKey) -> CommonKey<'k> + use<> {
    let on_both_sides = |has: fn(&GroupKey) -> bool| {
        let shows = |source: &RunPasses| source.set.groups.iter().any(|group| has(&group.key));
        [BEFORE, AFTER]
            .into_iter()
            .all(|side| sources.iter().any(|source| source.side == side && shows(source)))
    };
    let has_layout = on_both_sides(|key| key.layout.is_some());
    let has_types = on_both_sides(|key| key.types.is_some());
    move |key| CommonKey {
        op: &key.op,
        node: key.node.as_deref(),
        dims: key.dims.as_deref(),
        types: key.types.as_deref().filter(|_| has_types),
        layout: key.layout.filter(|_| has_layout),
    }
}

impl<'a> SectionTable<'a> {
    pub(super) fn new(found: &Match, sides: [&'a [Run]; 2]) -> Self {
        let mut table = Self {
            name: found.name,
            per: found.per,
            sources: sources(found, sides),
            blank: Amounts(sides.map(|runs| vec![None; runs.len()])),
            lines: Vec::new(),
            passes: [0; 2],
            walls: sides.map(|runs| vec![None; runs.len()]),
            late_groups: 0,
            contexts_differ: false,
        };
        if found.is_one_kind() {
            table.count_like_passes();
        }
        let mut units = sides.map(|runs| vec![0.0; runs.len()]);
        for &RunPasses { side, run, kind, set, ref counted } in &table.sources {
            table.blank.0[side][run] = Some(Amount::default());
            table.passes[side] += set.whole_count() as u64;
            table.walls[side][run] = set.wall.filter(|_| found.is_one_kind());
            let in_pass = kind.tokens.filter(|_| found.per == Per::Token).unwrap_or(1);
            units[side][run] += counted.count() as f64 * f64::from(in_pass);
        }
        table.fill(&units);
        table
    }

    pub(super) fn sources_of(&self, side: usize, run: usize) -> impl Iterator<Item = &RunPasses<'a>> {
        self.sources.iter().filter(move |source| source.side == side && source.run == run)
    }

    fn count_like_passes(&mut self) {
        let sets: Vec<&PassSet> = self.sources.iter().map(|source| source.set).collect();
        let alike = align::like_passes(&sets);
        self.contexts_differ = alike.is_none();
        let chosen = alike.or_else(|| align::first_passes(&sets));
        for (source, chosen) in self.sources.iter_mut().zip(chosen.into_iter().flatten()) {
            source.counted = chosen;
        }
    }

    /// `units` has each run's counted passes, or their tokens.
    fn fill(&mut self, units: &[Vec<f64>; 2]) {
        let key_of = common_key(&self.sources);
        let mut members = Vec::new();
        for (source, &RunPasses { set, .. }) in self.sources.iter().enumerate() {
            members.extend(set.groups.iter().map(|group| (source, group)));
        }
        members.sort_by(|a, b| key_of(&a.1.key).cmp(&key_of(&b.1.key)));
        let whole_passes: Vec<ChosenPasses> =
            self.sources.iter().map(|source| source.set.whole_passes()).collect();
        let mut lines = Vec::new();
        for alike in members.chunk_by(|a, b| key_of(&a.1.key) == key_of(&b.1.key)) {
            let mut line = self.line(key_of(&alike[0].1.key));
            let mut whole = self.blank.clone();
            for &(source, group) in alike {
                let RunPasses { side, run, ref counted, .. } = self.sources[source];
                let in_counted = group.count_in(counted);
                let in_whole = group.count_in(&whole_passes[source]).max(in_counted);
                if in_whole == 0.0 {
                    continue;
                }
                line.members[side].reserve_exact(1);
                line.members[side].push(RunGroup { run, group });
                for (amounts, count) in [(&mut line.amounts, in_counted), (&mut whole, in_whole)] {
                    let cell = &mut amounts.0[side][run];
                    *cell = cell.map(|sum| sum.plus(Amount::of_one(&group.mean), count / units[side][run]));
                }
            }
            if line.members.iter().any(|members| !members.is_empty()) {
                match self.settle(line, &whole) {
                    Some(line) => lines.push(line),
                    None => self.late_groups += 1,
                }
            }
        }
        self.lines = lines;
    }

    fn line(&self, key: CommonKey<'a>) -> TableLine<'a> {
        TableLine { key, members: Default::default(), amounts: self.blank.clone(), fusion: None, place: None }
    }

    /// `whole` counts the executions of all whole passes. `None` for a line that is in none of the counted ones.
    fn settle(&self, mut line: TableLine<'a>, whole: &Amounts) -> Option<TableLine<'a>> {
        let is_on_both_sides = line.members.iter().all(|members| !members.is_empty());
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
