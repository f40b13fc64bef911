//! A profile of nodes as the common views.

use hexprof_model::Cycles;
use hexprof_model::nodes::{Profile, Runtime};

use super::error::ViewError;
use super::flame::FlameView;
use super::metric::CostMetric;
use super::outline::{Advice, Background, Outline};
use super::ranking::{FigureColumn, FigureValue, Hotspot, Ranking, TextColumn};
use crate::hotspots::{Key, Sort};
use crate::nodes::{self, NodeFinding, NodeGroup, NodeOptions, NodeReport};
use crate::report::ReportOptions;

/// These only repeat the total unless a group ran more than once.
const SPREAD: [FigureColumn; 4] =
    [FigureColumn::Count, FigureColumn::Median, FigureColumn::P95, FigureColumn::Max];
/// Only some formats state these.
const DETAILS: [FigureColumn; 5] = [
    FigureColumn::DominantPath,
    FigureColumn::DramTraffic,
    FigureColumn::VtcmTraffic,
    FigureColumn::Wait,
    FigureColumn::Overlap,
];

fn cycles_of(runtime: &'static Runtime, is_critical_path: bool) -> CostMetric {
    if is_critical_path { CostMetric::PathCycles(runtime) } else { CostMetric::BusyCycles(runtime) }
}

pub(super) fn metric(profile: &Profile) -> CostMetric {
    cycles_of(profile.runtime(), profile.is_critical_path)
}

/// The report, with a log's options read as far as they apply to nodes.
pub(super) fn report(profile: &Profile, asked: &ReportOptions) -> Result<NodeReport, ViewError> {
    if asked.keys != Key::DEFAULT && asked.keys.iter().any(|key| !matches!(key, Key::Op | Key::Tensor)) {
        return Err(ViewError::NoSuchKey(profile.runtime()));
    }
    if matches!(asked.sort, Sort::Headroom | Sort::Dims | Sort::Types) || asked.pmu_slot.is_some() {
        return Err(ViewError::NoSuchFigure(profile.runtime()));
    }
    let options = NodeOptions { by_op: asked.keys == [Key::Op], sort: asked.sort, top: asked.top };
    Ok(NodeReport::new(profile, options))
}

/// Fails if no node took any cycles.
pub(super) fn check_cycles(profile: &Profile) -> Result<(), ViewError> {
    let mut samples = profile.inferences.iter().flat_map(|inference| &inference.samples);
    if samples.any(|sample| sample.cycles.0 > 0) {
        Ok(())
    } else {
        Err(ViewError::NoCycles(profile.runtime()))
    }
}

pub(super) fn flame(profile: &Profile) -> Result<FlameView, ViewError> {
    check_cycles(profile)?;
    Ok(FlameView { stacks: nodes::stacks(profile), metric: metric(profile) })
}

/// The earlier side may have no cycles, as when a change adds the selected nodes.
pub(super) fn flame_against(after: &Profile, before: &Profile) -> Result<FlameView, ViewError> {
    if metric(before) != metric(after) {
        return Err(ViewError::MixedCycles);
    }
    check_cycles(after)?;
    Ok(FlameView { stacks: nodes::stacks_against(after, before), metric: metric(after) })
}

impl NodeReport {
    /// The report in the form that any input's has.
    pub fn outline(&self) -> Outline<'_> {
        let advice = |finding: &NodeFinding| Advice {
            text: finding.message.clone(),
            line: None,
            has_token_rate: false,
        };
        Outline {
            background: Background::Graph(self),
            findings: self.findings.iter().map(advice).collect(),
            hotspots: self.ranking(),
        }
    }

    fn ranking(&self) -> Ranking<'_> {
        let mut figures = vec![FigureColumn::Share, FigureColumn::Total];
        if self.groups.iter().any(|group| group.count > 1) {
            figures.extend(SPREAD);
        }
        let is_stated =
            |figure: &FigureColumn| self.groups.iter().any(|group| group.figure(*figure).number().is_some());
        figures.extend(DETAILS.into_iter().filter(is_stated));
        let has_engines = self.groups.iter().any(|group| !group.engines.is_empty());
        let by_op = self.options.by_op;
        Ranking {
            metric: cycles_of(self.source.runtime(), self.critical_path),
            grouped_by: vec![if by_op { "op" } else { "node" }],
            keys: if by_op { vec![TextColumn::Op] } else { vec![TextColumn::Op, TextColumn::Node] },
            context: Vec::from_iter(has_engines.then_some(TextColumn::Engines)),
            figures,
            order: self.options.sort,
            rows: self.groups.iter().map(|group| group as &dyn Hotspot).collect(),
            group_count: self.group_count,
            roofs: None,
            counter: None,
            ops_inferred: self.ops_inferred,
        }
    }
}

impl Hotspot for NodeGroup {
    fn number(&self) -> usize {
        self.costliest_node
    }

    fn text(&self, column: TextColumn) -> Option<String> {
        let text = match column {
            TextColumn::Op => self.op.clone(),
            TextColumn::Node => self.node.clone()?,
            TextColumn::Engines => self.engines.join(", "),
            _ => return None,
        };
        (!text.is_empty()).then_some(text)
    }

    fn figure(&self, figure: FigureColumn) -> FigureValue {
        use FigureValue::{Blank, Exact, Unknown};
        let of_cycles = |cycles: Cycles| Exact(cycles.0 as f64);
        let of_bytes = |bytes: u64| Exact(bytes as f64);
        match figure {
            FigureColumn::Share => self.share.map_or(Unknown, Exact),
            FigureColumn::Count => Exact(self.count as f64),
            FigureColumn::Total => of_cycles(self.total_cycles),
            FigureColumn::Median => of_cycles(self.median_cycles),
            FigureColumn::P95 => of_cycles(self.p95_cycles),
            FigureColumn::Max => of_cycles(self.max_cycles),
            FigureColumn::Mean => Exact(self.mean_cycles),
            FigureColumn::DominantPath => self.detail.dominant_path_cycles.map_or(Blank, of_cycles),
            FigureColumn::DramTraffic => self.detail.dram_bytes.map_or(Blank, of_bytes),
            FigureColumn::VtcmTraffic => self.detail.vtcm_bytes.map_or(Blank, of_bytes),
            FigureColumn::Wait => self.waits.wait_cycles.map_or(Blank, of_cycles),
            FigureColumn::Overlap => self.waits.overlap_cycles.map_or(Blank, of_cycles),
            _ => Blank,
        }
    }
}
