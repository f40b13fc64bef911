//! The QNN HTP Analysis Summary: one inference, by thread, by node and by kernel.

use std::io::BufRead;

use hexprof_model::figures::count;
use hexprof_model::nodes::{Analysis, Detail, Format, Inference, Node, OpType, Profile, Sample, Thread};
use hexprof_model::{Cycles, Micros, Warning};
use serde::Deserialize;

use super::QnnError;
use crate::profile::ReadProfile;

#[derive(Deserialize)]
struct File {
    model_id: Option<String>,
    data: Tables,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tables {
    htp_overall_summary: QhasTable<Summary>,
    qnn_op_types: QhasTable<OpRow>,
    qnn_op_instances_nodes: QhasTable<OpRow>,
    htp_op_types: QhasTable<OpRow>,
}

#[derive(Deserialize)]
struct QhasTable<T> {
    data: Vec<T>,
}

impl<T> Default for QhasTable<T> {
    fn default() -> Self {
        Self { data: Vec::new() }
    }
}

/// Tools that rewrite JSON turn 7 into 7.0.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "serde_json::Number")]
struct Whole(u64);

impl TryFrom<serde_json::Number> for Whole {
    type Error = String;

    fn try_from(number: serde_json::Number) -> Result<Self, String> {
        let rounded =
            || number.as_f64().filter(|value| (0.0..1e19).contains(value)).map(|value| value.round() as u64);
        number.as_u64().or_else(rounded).map(Self).ok_or_else(|| format!("{number} is not a count"))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Summary {
    htp_resources: QhasTable<Resource>,
    time_us: Option<Whole>,
    graph_execute_us: Option<Whole>,
    timeline_cycles: Option<Whole>,
    total_dram: Option<Whole>,
    peak_vtcm_alloc: Option<Whole>,
}

#[derive(Deserialize)]
struct Resource {
    #[serde(rename = "type")]
    engine: String,
    tid: Option<Whole>,
    cycles_used: Option<Whole>,
    utilization: Option<f64>,
    #[serde(flatten)]
    traffic: Traffic,
}

#[derive(Deserialize)]
struct Traffic {
    dram_read: Option<Whole>,
    dram_write: Option<Whole>,
    vtcm_read: Option<Whole>,
    vtcm_write: Option<Whole>,
}

impl Traffic {
    fn dram_bytes(&self) -> Option<u64> {
        Some(self.dram_read?.0.saturating_add(self.dram_write?.0))
    }

    fn vtcm_bytes(&self) -> Option<u64> {
        Some(self.vtcm_read?.0.saturating_add(self.vtcm_write?.0))
    }
}

#[derive(Deserialize)]
struct OpRow {
    #[serde(alias = "qnn_op")]
    op: String,
    qnn_op_type: Option<String>,
    cycles: Whole,
    num_dominant_path_cycles_htp_0: Option<Whole>,
    reference_op: Option<bool>,
    #[serde(flatten)]
    traffic: Traffic,
}

impl OpRow {
    fn detail(&self) -> Detail {
        let mut detail = Detail::default();
        detail.dominant_path_cycles = self.num_dominant_path_cycles_htp_0.map(|cycles| Cycles(cycles.0));
        detail.dram_bytes = self.traffic.dram_bytes();
        detail.vtcm_bytes = self.traffic.vtcm_bytes();
        detail
    }

    fn op_type(&self) -> OpType {
        let mut op = OpType::default();
        op.name.clone_from(&self.op);
        op.cycles = Cycles(self.cycles.0);
        op.detail = self.detail();
        op.is_reference = self.reference_op == Some(true);
        op
    }

    fn node(&self) -> Node {
        let mut node = Node::default();
        node.op = self.qnn_op_type.clone().unwrap_or_else(|| super::names::likely_op(&self.op).to_owned());
        node.name.clone_from(&self.op);
        node.detail = self.detail();
        node
    }
}

impl Resource {
    fn thread(&self) -> Thread {
        let mut thread = Thread::default();
        thread.engine.clone_from(&self.engine);
        thread.id = self.tid.map(|id| id.0);
        thread.busy_cycles = self.cycles_used.map(|cycles| Cycles(cycles.0));
        thread.busy_share = self.utilization.map(|percent| percent / 100.0);
        thread.dram_bytes = self.traffic.dram_bytes();
        thread.vtcm_bytes = self.traffic.vtcm_bytes();
        thread
    }
}

pub(super) fn read(text: impl BufRead) -> Result<ReadProfile, QnnError> {
    let File { model_id, data } =
        serde_json::from_reader(text).map_err(|error| QnnError::Json(error.to_string()))?;
    let rows = &data.qnn_op_instances_nodes.data;
    let npus = &data.htp_overall_summary.data;
    if rows.is_empty() && npus.is_empty() {
        return Err(QnnError::NoInference);
    }
    let analysis = analysis(&data);
    let mut inference = Inference::default();
    inference.samples = (0..).zip(rows).map(|(node, row)| Sample::new(node, Cycles(row.cycles.0))).collect();
    inference.latency.accelerator_usec = largest(npus, |npu| npu.time_us).map(Micros);
    inference.latency.execute_usec = largest(npus, |npu| npu.graph_execute_us).map(Micros);
    if !analysis.threads.is_empty() {
        inference.stated_cycles = analysis.threads.iter().map(|thread| thread.busy_cycles).sum();
        inference.hvx_threads =
            Some(analysis.threads.iter().filter(|thread| thread.engine == "HVX").count() as u64);
    }
    let warnings = incomplete(&inference).into_iter().collect();
    let mut profile = Profile::default();
    profile.format = Format::Qhas;
    profile.graphs = model_id.into_iter().collect();
    profile.nodes = rows.iter().map(OpRow::node).collect();
    profile.inferences = vec![inference];
    profile.analysis = Some(analysis);
    Ok(ReadProfile { profile, warnings })
}

/// Several NPUs run side by side.
fn largest(npus: &[Summary], field: fn(&Summary) -> Option<Whole>) -> Option<u64> {
    npus.iter().filter_map(field).map(|value| value.0).max()
}

fn analysis(tables: &Tables) -> Analysis {
    let npus = &tables.htp_overall_summary.data;
    let mut analysis = Analysis::default();
    analysis.timeline_cycles = largest(npus, |npu| npu.timeline_cycles).map(Cycles);
    analysis.peak_vtcm_bytes = largest(npus, |npu| npu.peak_vtcm_alloc);
    analysis.dram_bytes = npus.iter().filter_map(|npu| Some(npu.total_dram?.0)).reduce(u64::saturating_add);
    analysis.threads = npus.iter().flat_map(|npu| &npu.htp_resources.data).map(Resource::thread).collect();
    analysis.op_types = tables.qnn_op_types.data.iter().map(OpRow::op_type).collect();
    analysis.kernels = tables.htp_op_types.data.iter().map(OpRow::op_type).collect();
    analysis
}

/// A whole file can leave a few cycles to no node.
fn incomplete(inference: &Inference) -> Option<Warning> {
    let listed = inference.cycles().0;
    let stated = inference.stated_cycles?.0;
    (listed < stated - stated / 100).then(|| {
        let message = format!(
            "the nodes listed hold {} of the {} busy cycles, so the file is trimmed. Shares are of the whole.",
            count(listed),
            count(stated)
        );
        Warning::new("incomplete-inference", message)
    })
}
