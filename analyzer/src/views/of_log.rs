//! A log's report as the common views.

use hexprof_model::Layout;

use super::metric::CostMetric;
use super::outline::{Advice, Background, Outline};
use super::ranking::{FigureColumn, FigureValue, Hotspot, Ranking, TextColumn};
use crate::hotspots::{Group, Key};
use crate::report::ReportView;
use crate::{Finding, Phase, RoofKind};

const ROLES_NAMED: usize = 2;

const FIGURES: [FigureColumn; 14] = [
    FigureColumn::Share,
    FigureColumn::Count,
    FigureColumn::Total,
    FigureColumn::Median,
    FigureColumn::P95,
    FigureColumn::Max,
    FigureColumn::Mean,
    FigureColumn::MeanCycles,
    FigureColumn::MaxCycles,
    FigureColumn::Gbps,
    FigureColumn::Tflops,
    FigureColumn::Roof,
    FigureColumn::Headroom,
    FigureColumn::Vtcm,
];

impl ReportView {
    /// The report in the form that any input's has.
    pub fn outline(&self) -> Outline<'_> {
        Outline {
            background: Background::Log(self),
            findings: self.findings.iter().map(advice).collect(),
            hotspots: self.ranking(),
        }
    }

    fn ranking(&self) -> Ranking<'_> {
        let roofs = self.chip.roofs.as_ref();
        let mut figures = FIGURES.to_vec();
        figures.retain(|figure| roofs.is_some() || !figure.is_inferred());
        if self.pmu_name.is_some() {
            figures.extend([FigureColumn::MeanPmu, FigureColumn::MaxPmu]);
        }
        Ranking {
            metric: CostMetric::OpTime,
            grouped_by: self.by.iter().map(|key| key.name()).collect(),
            keys: self.by.iter().flat_map(|key| columns_of(*key)).copied().collect(),
            context: context(&self.by),
            figures,
            order: self.order,
            rows: self.groups.iter().map(|group| group as &dyn Hotspot).collect(),
            group_count: self.group_count,
            roofs,
            counter: self.pmu_name.as_deref(),
            ops_inferred: false,
        }
    }
}

fn advice(finding: &Finding) -> Advice {
    let has_token_rate = finding.stakes.iter().any(|stake| stake.tokens_per_second.is_some());
    Advice { text: finding.text(), line: finding.line, has_token_rate }
}

fn columns_of(key: Key) -> &'static [TextColumn] {
    match key {
        Key::Op => &[TextColumn::Op],
        Key::Shape => &[TextColumn::Dims, TextColumn::Types, TextColumn::Layout],
        Key::Kernel => &[TextColumn::Kernel],
        Key::Layer => &[TextColumn::Layer],
        Key::Role => &[TextColumn::Role],
        Key::Session => &[TextColumn::Session],
        Key::Tensor => &[TextColumn::Tensor],
        Key::Phase => &[TextColumn::Phase],
    }
}

/// A shape says little of where in the model it is.
fn context(keys: &[Key]) -> Vec<TextColumn> {
    if !keys.contains(&Key::Shape) {
        return Vec::new();
    }
    let lacks_role = !keys.contains(&Key::Role) && !keys.contains(&Key::Tensor);
    let lacks_phase = !keys.contains(&Key::Phase);
    lacks_role
        .then_some(TextColumn::Role)
        .into_iter()
        .chain(lacks_phase.then_some(TextColumn::Phase))
        .collect()
}

impl Hotspot for Group {
    fn number(&self) -> usize {
        self.number
    }

    fn text(&self, column: TextColumn) -> Option<String> {
        let identity = &self.identity;
        let text = match column {
            TextColumn::Op => identity.op.clone()?,
            TextColumn::Dims => identity.dims.clone()?,
            TextColumn::Types => identity.types.clone()?,
            TextColumn::Layout => identity.layout.filter(|layout| *layout != Layout::Contiguous)?.to_string(),
            TextColumn::Kernel => identity.kernel.clone()?,
            TextColumn::Layer => identity.layer?.to_string(),
            TextColumn::Role => identity.role.clone().unwrap_or_else(|| roles(self)),
            TextColumn::Session => identity.session.clone()?,
            TextColumn::Tensor => identity.tensor.clone()?,
            TextColumn::Phase => identity.phase.map_or_else(|| phases(self), |phase| phase.to_string()),
            TextColumn::Node | TextColumn::Engines => return None,
        };
        (!text.is_empty()).then_some(text)
    }

    fn figure(&self, figure: FigureColumn) -> FigureValue {
        use FigureValue::{AtLeast, AtMost, Blank, Exact, Unknown};
        // If the bytes are an upper bound, so is each rate, and the headroom is a lower one.
        let of_bytes = if self.bytes_at_most { AtMost } else { Exact };
        let of_headroom = if self.bytes_at_most { AtLeast } else { Exact };
        match figure {
            FigureColumn::Share => self.share.map_or(Unknown, Exact),
            FigureColumn::Count => Exact(self.count as f64),
            FigureColumn::Total => Exact(self.total_usec.0 as f64),
            FigureColumn::Median => Exact(self.median_usec.0 as f64),
            FigureColumn::P95 => Exact(self.p95_usec.0 as f64),
            FigureColumn::Max => Exact(self.max_usec.0 as f64),
            FigureColumn::Mean => Exact(self.mean_usec),
            FigureColumn::MeanCycles => Exact(self.mean_cycles),
            FigureColumn::MaxCycles => Exact(self.max_cycles.0 as f64),
            FigureColumn::Bytes => self.bytes.map_or(Unknown, |bytes| of_bytes(bytes as f64)),
            FigureColumn::Gbps => self.gbps.map_or(Unknown, of_bytes),
            FigureColumn::Tflops if self.flops.is_none_or(|flops| flops == 0) => Blank,
            FigureColumn::Tflops => self.tflops.map_or(Unknown, Exact),
            FigureColumn::Roof => self.roofline.map_or(Unknown, |line| of_bytes(line.fraction)),
            FigureColumn::Headroom => {
                self.roofline.map_or(Unknown, |line| of_headroom(line.headroom_usec.round()))
            }
            FigureColumn::Vtcm => self.vtcm_bytes.map_or(Blank, |bytes| Exact(bytes as f64)),
            FigureColumn::MeanPmu => self.mean_pmu.map_or(Unknown, Exact),
            FigureColumn::MaxPmu => self.max_pmu.map_or(Unknown, |max| Exact(max.into())),
            FigureColumn::DominantPath
            | FigureColumn::DramTraffic
            | FigureColumn::VtcmTraffic
            | FigureColumn::Wait
            | FigureColumn::Overlap => Blank,
        }
    }

    fn slowest_line(&self) -> Option<u64> {
        Some(self.slowest_line)
    }

    fn layout(&self) -> Option<Layout> {
        self.identity.layout
    }

    fn roof(&self) -> Option<RoofKind> {
        self.roofline.map(|line| line.roof)
    }
}

/// As `prefill, decode`. Warm-up is named only if it is the only phase, and an unknown phase is never named.
fn phases(group: &Group) -> String {
    let is_told =
        |phase: &&Phase| **phase != Phase::Other && (**phase != Phase::Warmup || group.phases.len() == 1);
    group.phases.iter().filter(is_told).map(|phase| phase.name()).collect::<Vec<_>>().join(", ")
}

/// As `attn_q, attn_output, ...`.
fn roles(group: &Group) -> String {
    let named = group.roles.iter().take(ROLES_NAMED).map(String::as_str);
    named.chain((group.roles.len() > ROLES_NAMED).then_some("...")).collect::<Vec<_>>().join(", ")
}
