//! The result of a comparison.

use std::collections::BTreeSet;

use hexprof_model::{Layout, Warning};
use serde::Serialize;

use super::align::Per;
use super::amount::{AFTER, BEFORE};
use super::figures::Figures;
use super::headline::Headline;
use super::internals::{self, Moved, OpInternals};
use super::run::{PassKind, Run, SampledGroup};
use super::section_table::{Fusion, SectionTable, TableLine};
use super::statistics::{Estimate, Verdict};
use crate::Phase;

/// The result of [`compare`](super::compare()): a verdict, with the sections and rows that it rests on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// `slower` if any section is; else `faster`, `unclear` or `same`, whichever comes first. It is not `same`
    /// if a row is `faster` or `slower`.
    pub verdict: Verdict,
    /// The same with the rows and the wall times in mind.
    pub headline: Headline,
    /// Whether any section or row is `slower`. Rows of nodes count only where there is no accelerator time.
    pub regressed: bool,
    /// Why there is no verdict, as a clause. Nothing is then `faster`, `slower` or `same`.
    pub refused: Option<String>,
    /// No smaller change is `faster` or `slower`.
    pub threshold: f64,
    /// All runs are emulated, so one a side is enough and a change of any size is called.
    pub exact: bool,
    /// Of every interval.
    pub confidence: f64,
    /// What the before side's runs were.
    pub before: Side,
    /// What the after side's runs were.
    pub after: Side,
    /// The sum of all rows, which is one pass of each section.
    pub total: Figures,
    /// One for each kind of pass.
    pub sections: Vec<Section>,
    /// The largest change first.
    pub rows: Vec<Row>,
    /// The functions and lines that moved between the first runs of two emulated sides. `None` without a verdict.
    pub code: Option<crate::code::CodeChange>,
    /// About the comparison; each log has its own besides.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

/// The runs of one side of a comparison, and what was left out of them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Side {
    /// How many there are.
    pub runs: usize,
    /// Whether any of their times come from the executor or the emulator.
    pub simulated: bool,
    /// Its cycles are those of the critical path.
    pub critical_path: bool,
    /// Left out, over all its runs.
    pub warmup_passes: u64,
    /// Left out because they were cut or lost lines.
    pub damaged_passes: u64,
    /// Executions that were so slow that they count at their usual time.
    pub outliers: u64,
    /// What those took beyond their usual time, as a share of the rest.
    pub outlier_share: f64,
}

impl Side {
    pub(super) fn of(runs: &[Run]) -> Self {
        let groups = || runs.iter().flat_map(Run::measured).flat_map(|(_, set)| &set.groups);
        let sum = |part: fn(&SampledGroup) -> f64| groups().map(part).sum::<f64>();
        let all = runs.iter().flat_map(|run| run.kinds.values()).map(|set| set.passes.len()).sum::<usize>();
        let measured = runs.iter().flat_map(Run::measured).map(|(_, set)| set.passes.len()).sum::<usize>();
        let whole = runs.iter().flat_map(Run::measured).map(|(_, set)| set.whole_count()).sum::<usize>();
        let scraps = runs.iter().map(|run| run.scraps).sum::<usize>();
        let cycles = sum(|group| group.mean.cycles * group.mean.executions);
        Self {
            runs: runs.len(),
            simulated: runs.iter().any(Run::is_simulated),
            critical_path: runs.iter().any(|run| run.is_critical_path),
            warmup_passes: (all - measured) as u64,
            damaged_passes: (measured - whole + scraps) as u64,
            outliers: sum(|group| group.mean.outliers) as u64,
            outlier_share: sum(|group| group.mean.excess_cycles) / cycles.max(1.0),
        }
    }
}

/// One kind of pass. Its figures are the sum of its rows; for a profile of nodes, its estimate is of the accelerator's time.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Section {
    /// Such as `decode` or `prefill of 512 tokens`.
    pub name: String,
    /// The phase of its passes.
    pub phase: Phase,
    /// Counts the language models from 0, as they appear.
    pub model: usize,
    /// The tokens in each of its passes, where that is one known number.
    pub tokens: Option<u32>,
    /// What its figures are given for.
    pub per: Per,
    /// The whole passes, over all runs of the before side.
    pub before_passes: u64,
    /// The same for the after side.
    pub after_passes: u64,
    /// Both sides' op time and cycles, and the change.
    #[serde(flatten)]
    pub figures: Figures,
    /// `None` without host timestamps.
    pub wall: Option<Wall>,
}

impl Section {
    /// Whether `other`, which can be of another comparison, is about the same kind of pass.
    pub fn is_of_same_kind(&self, other: &Self) -> bool {
        let kind = |&Self { phase, model, tokens, .. }: &Self| PassKind { phase, model, tokens };
        kind(self).is_like(kind(other))
    }

    /// The change of its wall time, if that is beyond noise and has another verdict than its op time.
    pub fn contrary_wall_change(&self) -> Option<f64> {
        let wall = self.wall?.estimate;
        wall.change.filter(|_| wall.verdict.is_decided() && wall.verdict != self.figures.estimate.verdict)
    }

    /// Whether its verdict is that of the accelerator's time, which [`Self::wall`] holds.
    pub fn is_by_accelerator(&self) -> bool {
        self.figures.before_usec.is_none() && self.wall.is_some()
    }
}

/// Host time for a pass: each run's median, averaged. It holds CPU ops, and the printing of the profile.
/// For a profile of nodes it is the accelerator's time, which is elapsed time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Wall {
    /// Of the before side.
    pub before_usec: f64,
    /// Of the after side.
    pub after_usec: f64,
    /// Inferred from when lines reached `hexprof record`, as a mean.
    pub on_arrival: bool,
    /// The change, its interval and its verdict.
    #[serde(flatten)]
    pub estimate: Estimate,
}

/// The ops of one name, dims, types and layout in one section, on both sides.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// Its name in the log.
    pub op: String,
    /// For a profile of nodes, whose rows are single nodes.
    pub node: Option<String>,
    /// For a node that changed unlike the rest of its group: its tensor's name, or its number in the group. The
    /// group's own row is then without it.
    pub place: Option<String>,
    /// As the log prints them.
    pub dims: Option<String>,
    /// As the log prints them. `None` unless both sides print types.
    pub types: Option<String>,
    /// That of its least orderly operand. `None` unless both sides print strides.
    pub layout: Option<Layout>,
    /// The path in the after side; for an op that is gone, in the before side. Several are joined by `/`.
    pub kernel: Option<String>,
    /// The path in the before side.
    pub before_kernel: Option<String>,
    /// An index into [`Diff::sections`].
    pub section: usize,
    /// That of its section.
    pub phase: Phase,
    /// Both sides' time, cycles and executions, and the change.
    #[serde(flatten)]
    pub figures: Figures,
    /// The ops that it stands for, if it is fused on one side only.
    pub fusion: Option<Fusion>,
    /// What changed inside the op, which may explain its change in time.
    pub moved: Vec<Moved>,
}

impl Row {
    pub(super) fn new(line: &TableLine, section: usize, table: &SectionTable, figures: Figures) -> Self {
        let [before_kernel, after_kernel] = [BEFORE, AFTER].map(|side| kernels(line.groups(side)));
        let [before, after] = [BEFORE, AFTER].map(|side| {
            let mut merged = OpInternals::default();
            // What moved is known of whole groups only.
            for detail in line.groups(side).filter(|_| line.place.is_none()).flat_map(|group| &group.detail) {
                merged.merge(&detail.internals);
            }
            merged
        });
        Self {
            op: line.key.op.to_owned(),
            node: line.key.node.map(str::to_owned),
            place: line.place.clone(),
            dims: line.key.dims.map(str::to_owned),
            types: line.key.types.map(str::to_owned),
            layout: line.key.layout,
            kernel: if line.members[AFTER].is_empty() { before_kernel.clone() } else { after_kernel },
            before_kernel,
            section,
            phase: table.name.phase,
            figures,
            fusion: line.fusion.clone(),
            moved: internals::moved(&before, &after),
        }
    }

    /// That of its estimate.
    pub fn verdict(&self) -> Verdict {
        self.figures.estimate.verdict
    }

    /// Whether both sides name a path, and not the same.
    pub fn changed_kernel(&self) -> bool {
        self.before_kernel.is_some() && self.kernel.is_some() && self.before_kernel != self.kernel
    }
}

fn kernels<'a>(groups: impl Iterator<Item = &'a SampledGroup>) -> Option<String> {
    let paths: BTreeSet<&str> =
        groups.flat_map(|group| &group.kernels).flatten().map(String::as_str).collect();
    (!paths.is_empty()).then(|| Vec::from_iter(paths).join("/"))
}
