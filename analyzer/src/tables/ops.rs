//! The table `ops`. Like every total, it has a group's op once.

use std::io;

use hexprof_model::nodes::Profile;
use hexprof_model::{Cycles, Node};

use super::schema::OPS;
use super::{LOG_SOURCE, RowSink, Table, Value, run_index};
use crate::memo::NodeMemo;
use crate::phases::{Analyser, Measures, Part};
use crate::{Cost, Labelled, LabelledOp, names};

#[derive(Clone, Debug)]
struct NodeFacts {
    names: String,
    tensor: String,
    role: Option<String>,
    layout: Option<String>,
    cost: Cost,
}

impl NodeFacts {
    fn of(node: &Node) -> Self {
        Self {
            names: node.names(),
            tensor: names::tensor(node),
            role: names::role(node),
            layout: node.shape.layout.map(|layout| layout.to_string()),
            cost: Cost::of(&node.shape),
        }
    }
}

#[derive(Default)]
pub(super) struct OpRows {
    facts: NodeMemo<NodeFacts>,
    analyser: Analyser,
}

fn unless_empty(text: &str) -> Value<'_> {
    (!text.is_empty()).then_some(text).into()
}

impl OpRows {
    pub(super) fn add(&mut self, run: &str, labelled: &Labelled, sink: &mut dyn RowSink) -> io::Result<()> {
        let pmu_ids = labelled.batch.run.pmu_ids.map(|ids| ids.map(|id| format!("{id:#x}")).join(" "));
        let ops = labelled.all_ops().zip(labelled.placement.windows(&labelled.batch.ops));
        for (LabelledOp { batch, op, label, .. }, window) in
            ops.filter(|(op, _)| op.label.selected && op.label.counted)
        {
            let shape = op.shape();
            let facts = self.facts.get(&op.node, || NodeFacts::of(&op.node));
            let measures = self.analyser.measure(batch, op);
            let traced = |figure: fn(&Measures) -> Cycles| measures.map(figure).into();
            let counter = |slot: usize| op.pmu.map(|counters| counters[slot]).into();
            let row: [Value; OPS.len()] = [
                run.into(),
                LOG_SOURCE.into(),
                batch.run.simulated.into(),
                run_index(batch),
                batch.run.arch.into(),
                Value::Text(&batch.session.name),
                labelled.serial.into(),
                op.line.into(),
                label.pass.into(),
                label.phase.name().into(),
                label.tokens.into(),
                label.layer.map(|layer| layer.number).into(),
                unless_empty(label.layer.map_or("", |layer| layer.model.prefix().trim_end_matches('.'))),
                shape.op.as_str().into(),
                shape.dims.as_str().into(),
                shape.types.as_deref().into(),
                shape.strides.as_deref().into(),
                facts.layout.as_deref().into(),
                shape.kernel.path().into(),
                unless_empty(shape.kernel.text()),
                unless_empty(&facts.names),
                unless_empty(&facts.tensor),
                facts.role.as_deref().into(),
                window.start.into(),
                op.usec.into(),
                op.cycles.into(),
                facts.cost.flops.into(),
                Cost::from_events(batch, op).unwrap_or(facts.cost).bytes.into(),
                shape.kernel.vtcm_bytes().into(),
                batch.traced.then_some(op.complete).into(),
                traced(|measures| measures.hmx),
                traced(|measures| measures.hvx),
                traced(|measures| measures.split[Part::Overlap]),
                traced(|measures| measures.dma_in_flight),
                traced(|measures| measures.dma_wait),
                op.pmu.and(pmu_ids.as_deref()).into(),
                counter(0),
                counter(1),
                counter(2),
                counter(3),
                counter(4),
                counter(5),
                counter(6),
                counter(7),
                Value::Null,
            ];
            sink.row(&row)?;
        }
        Ok(())
    }
}

pub(super) fn nodes(run: &str, profile: &Profile, sink: &mut dyn RowSink) -> io::Result<()> {
    for inference in &profile.inferences {
        for sample in &inference.samples {
            let node = &profile.nodes[sample.node];
            sink.row(&Table::Ops.sparse_row(&[
                ("run", run.into()),
                ("source", profile.format.name().into()),
                ("simulated", false.into()),
                ("pass", inference.index.into()),
                ("op", node.op.as_str().into()),
                ("tensor", node.name.as_str().into()),
                ("cycles", sample.cycles.into()),
                ("dominant_path_cycles", node.detail.dominant_path_cycles.into()),
            ]))?;
        }
    }
    Ok(())
}
