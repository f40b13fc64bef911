//! What the analyzer can say of the one op that is selected.

use std::ops::Range;

use hexprof_analyzer::LabelledOp;
use hexprof_analyzer::phases::{Analyser, Profile};
use hexprof_analyzer::tiling::{OpTiling, Stage, Tile, TilingOptions};
use hexprof_exporters::document::{Document, TextStyle};
use hexprof_exporters::{phases, tiling};
use hexprof_model::figures::{count, duration};
use hexprof_model::{Cycles, Op, Span};

use super::anchor::Anchor;
use super::arrival::Facts;
use crate::store::OpId;

const BUBBLES: usize = 3;
const TILES_EXPORTED: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Question {
    pub(crate) anchor: Anchor,
    pub(crate) op: Option<OpId>,
    /// Of the page on which it will be shown.
    pub(crate) width: usize,
}

pub(crate) struct Inspection {
    pub(crate) anchor: Anchor,
    /// The path to it in the flamegraph.
    pub(crate) frames: Vec<String>,
    /// An op's operands and phases, or all there is of a node.
    pub(crate) page: Document,
    pub(crate) profile: Option<Profile>,
    pub(crate) tiling: Option<OpTiling>,
    pub(crate) plan: Document,
    /// For each of the tiling's tiles, its stages.
    pub(crate) stages: Vec<Vec<StageTime>>,
}

/// When one stage of a tile ran, in cycles since the op began.
pub(crate) struct StageTime {
    pub(crate) stage: Stage,
    pub(crate) time: Range<Cycles>,
}

impl Inspection {
    pub(super) fn new(anchor: Anchor, frames: Vec<String>, page: Document) -> Self {
        Self { anchor, frames, page, profile: None, tiling: None, plan: Document::new(), stages: Vec::new() }
    }

    pub(super) fn of_op(op: LabelledOp, frames: Vec<String>, facts: &Facts, width: usize) -> Self {
        let mut inspection = Self::measure(op, facts, width, 0);
        inspection.frames = frames;
        if inspection.tiling.as_ref().is_some_and(|tiling| !tiling.tiles.is_empty()) {
            inspection.stages =
                Tile::all_of(op.batch, op.op).iter().map(|tile| stages(tile, op.op)).collect();
        }
        inspection
    }

    fn measure(LabelledOp { batch, op, .. }: LabelledOp, facts: &Facts, width: usize, tiles: usize) -> Self {
        let profile = Analyser::new(facts.chip.as_ref()).profile(batch, op, BUBBLES);
        let tiling = OpTiling::of(batch, op, &TilingOptions::new(facts.chip.as_ref()));
        let page = phases::op_document(&profile, Some((batch, op)), width);
        Self {
            plan: tiling.as_ref().map(|tiling| tiling::op_document(tiling, width, tiles)).unwrap_or_default(),
            profile: Some(profile),
            tiling,
            ..Self::new(Anchor(op.line), Vec::new(), page)
        }
    }
}

/// Those that are drawn last, and so on top, come last.
fn stages(tile: &Tile, op: &Op) -> Vec<StageTime> {
    let origin = op.start.unwrap_or_default();
    let order = [Stage::Resident, Stage::Fetch, Stage::Store, Stage::Prepare, Stage::Output, Stage::Compute];
    let extent = |stage| {
        let spans = tile.steps(stage).map(|step| step.span);
        let start = spans.clone().map(Span::start).min()?;
        let end = spans.map(Span::end).max()?;
        Some(StageTime { stage, time: start - origin..end - origin })
    };
    order.into_iter().filter_map(extent).collect()
}

/// The op's line, field by field.
pub(crate) fn operands(LabelledOp { op, .. }: LabelledOp) -> Document {
    let shape = op.shape();
    let fields = [
        ("Names", Some(op.node.names())),
        ("Dims", Some(shape.dims.clone())),
        ("Types", shape.types.clone()),
        ("Strides", shape.strides.clone()),
        ("Layout", shape.layout.map(|layout| layout.to_string())),
        ("Kernel", Some(shape.kernel.text().to_owned())),
    ];
    let mut page = Document::new();
    page.fields(
        fields.into_iter().filter_map(|(label, text)| Some((label, text.filter(|text| !text.is_empty())?))),
    );
    page
}

/// `1.20 ms, 2,534,400 cycles, prefill #1, layer 3, HTP0, line 1,204`.
pub(crate) fn circumstances(LabelledOp { batch, op, label, .. }: LabelledOp) -> String {
    let parts = [
        Some(format!("{}, {} cycles", duration(op.usec.0 as f64), count(op.cycles.0))),
        Some(format!("{} #{}", label.phase, label.pass)),
        label.layer.map(|layer| format!("layer {layer}")),
        Some(format!("{}, line {}", batch.session.name, count(op.line))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// For the export.
pub(super) fn document(op: LabelledOp, facts: &Facts) -> Document {
    let inspection = Inspection::measure(op, facts, TextStyle::default().width, TILES_EXPORTED);
    let mut page = Document::new();
    page.heading(&op.op.shape().op).paragraph(circumstances(op)).append(operands(op));
    page.append(inspection.page).append(inspection.plan);
    page
}
