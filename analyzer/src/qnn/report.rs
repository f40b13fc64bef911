//! The report of a QNN profile. It has the keys of a log's report, `null` where QNN does not say.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use hexprof_model::qnn::{Analysis, Detail, Format, Inference, Latency, Node, OpType, Profile, Stage, Waits};
use hexprof_model::{Cycles, Micros};
use serde::Serialize;

use super::findings::{self, QnnFinding};
use crate::hotspots::{Histogram, Sort};

#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct QnnOptions {
    /// A group is an op type and not a node.
    pub by_op: bool,
    /// Orders by time mean the same order by cycles.
    pub sort: Sort,
    pub top: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct QnnTotals {
    pub inferences: u64,
    /// Distinct nodes, and their executions.
    pub nodes: u64,
    pub ops: u64,
    pub cycles: Cycles,
    #[serde(flatten)]
    unknown: UnknownTotals,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct QnnGroup {
    pub op: String,
    /// `None` in a group by op type.
    pub node: Option<String>,
    pub node_id: Option<u64>,
    pub count: u64,
    pub total_cycles: Cycles,
    /// Of the busy cycles, from 0 to 1.
    pub share: Option<f64>,
    pub mean_cycles: f64,
    pub median_cycles: Cycles,
    pub p95_cycles: Cycles,
    pub max_cycles: Cycles,
    #[serde(flatten)]
    pub detail: Detail,
    /// Over all its executions.
    #[serde(flatten)]
    pub waits: Waits,
    /// What it ran on, where the profile says.
    pub engines: Vec<String>,
    #[serde(flatten)]
    unknown: UnknownFigures,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OpTypeShare {
    pub op: String,
    pub total_cycles: Cycles,
    pub share: Option<f64>,
    #[serde(flatten)]
    pub detail: Detail,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct QnnReport {
    pub source: Format,
    /// Its cycles are those of the critical path, and not summed over threads.
    pub critical_path: bool,
    pub graphs: Vec<String>,
    pub hvx_threads: Option<u64>,
    pub totals: QnnTotals,
    /// The file's first inference, if it is selected and others follow.
    pub first_latency: Option<Latency>,
    /// Medians over the other inferences.
    pub latency: Latency,
    pub compile_stages: Vec<Stage>,
    pub analysis: Option<Analysis>,
    pub findings: Vec<QnnFinding>,
    /// The CSV states no op types, so they are read off the nodes' names.
    pub ops_inferred: bool,
    /// The costliest first, like the kernels, which only QHAS lists.
    pub op_types: Vec<OpTypeShare>,
    pub kernels: Vec<OpTypeShare>,
    /// Before any were left out.
    pub group_count: usize,
    pub groups: Vec<QnnGroup>,
    /// QNN has none.
    sessions: [(); 0],
}

impl QnnReport {
    pub fn new(profile: &Profile, options: QnnOptions) -> Self {
        let samples = || profile.inferences.iter().flat_map(|inference| &inference.samples);
        let totals = QnnTotals {
            inferences: profile.inferences.len() as u64,
            nodes: samples().map(|sample| sample.node).collect::<HashSet<_>>().len() as u64,
            ops: samples().count() as u64,
            cycles: samples().map(|sample| sample.cycles).sum(),
            unknown: UnknownTotals::default(),
        };
        let whole =
            profile.inferences.iter().map(|each| each.cycles().max(each.stated_cycles.unwrap_or_default()));
        let whole = if profile.format == Format::Qhas || profile.is_critical_path {
            whole.sum()
        } else {
            totals.cycles
        };
        let mut groups = groups(profile, options.by_op, whole);
        let group_count = groups.len();
        sort(&mut groups, options.sort);
        groups.truncate(options.top.unwrap_or(usize::MAX));
        let (first, steady) = match &profile.inferences[..] {
            [first, rest @ ..] if first.index == 0 && !rest.is_empty() => (Some(first.latency), rest),
            all => (None, all),
        };
        let mut report = Self {
            source: profile.format,
            critical_path: profile.is_critical_path,
            graphs: profile.graphs.clone(),
            hvx_threads: profile.inferences.iter().filter_map(|inference| inference.hvx_threads).max(),
            totals,
            first_latency: first,
            latency: median_latency(steady),
            compile_stages: profile.compile_stages.clone(),
            analysis: profile.analysis.clone(),
            findings: Vec::new(),
            ops_inferred: profile.format == Format::EventCsv,
            op_types: op_types(profile, whole),
            kernels: profile
                .analysis
                .as_ref()
                .map_or(Vec::new(), |analysis| shares(&analysis.kernels, whole)),
            group_count,
            groups,
            sessions: [],
        };
        report.findings = findings::list(&report);
        report
    }
}

fn share(part: Cycles, whole: Cycles) -> Option<f64> {
    (whole.0 > 0).then(|| part.0 as f64 / whole.0 as f64)
}

/// A group's executions so far.
#[derive(Clone, Default)]
struct GroupSums {
    histogram: Histogram,
    count: u64,
    cycles: Cycles,
    detail: Option<Detail>,
    waits: Waits,
    engines: Vec<String>,
}

impl GroupSums {
    fn add(&mut self, node: &Node, cycles: Cycles, waits: Waits) {
        self.histogram.add(cycles.0);
        self.count += 1;
        self.cycles += cycles;
        self.detail = Some(self.detail.map_or(node.detail, |sum| add_details(sum, node.detail)));
        let add = |sum: Option<Cycles>, own: Option<Cycles>| sum.into_iter().chain(own).reduce(|a, b| a + b);
        self.waits.wait_cycles = add(self.waits.wait_cycles, waits.wait_cycles);
        self.waits.overlap_cycles = add(self.waits.overlap_cycles, waits.overlap_cycles);
        self.waits.overlap_wait_cycles = add(self.waits.overlap_wait_cycles, waits.overlap_wait_cycles);
        for engine in &node.engines {
            if !self.engines.contains(engine) {
                self.engines.push(engine.clone());
            }
        }
    }
}

/// The costliest first.
fn groups(profile: &Profile, by_op: bool, whole: Cycles) -> Vec<QnnGroup> {
    let mut first_of_op = HashMap::default();
    let leader = |(place, node): (usize, &'_ Node)| {
        if by_op { *first_of_op.entry(node.op.clone()).or_insert(place) } else { place }
    };
    let leaders: Vec<usize> = profile.nodes.iter().enumerate().map(leader).collect();
    let mut sums = vec![GroupSums::default(); leaders.len()];
    for inference in &profile.inferences {
        for sample in &inference.samples {
            let waits = inference.waits.get(&sample.node).copied().unwrap_or_default();
            sums[leaders[sample.node]].add(&profile.nodes[sample.node], sample.cycles, waits);
        }
    }
    let group = |(node, sums): (&Node, GroupSums)| {
        let [median, p95, max] = sums.histogram.percentiles([50, 95, 100]).map(Cycles);
        Some(QnnGroup {
            detail: sums.detail?,
            waits: sums.waits,
            engines: sums.engines,
            op: node.op.clone(),
            node: (!by_op).then(|| node.name.clone()),
            node_id: node.id.filter(|_| !by_op),
            count: sums.count,
            total_cycles: sums.cycles,
            share: share(sums.cycles, whole),
            mean_cycles: sums.cycles.0 as f64 / sums.count as f64,
            median_cycles: median,
            p95_cycles: p95,
            max_cycles: max,
            unknown: UnknownFigures::default(),
        })
    };
    let mut groups: Vec<_> = profile.nodes.iter().zip(sums).filter_map(group).collect();
    groups.sort_by_key(|group| Reverse(group.total_cycles));
    groups
}

fn add_details(mut sum: Detail, other: Detail) -> Detail {
    let add = |a: Option<u64>, b: Option<u64>| Some(a?.saturating_add(b?));
    sum.dominant_path_cycles = sum.dominant_path_cycles.zip(other.dominant_path_cycles).map(|(a, b)| a + b);
    sum.dram_bytes = add(sum.dram_bytes, other.dram_bytes);
    sum.vtcm_bytes = add(sum.vtcm_bytes, other.vtcm_bytes);
    sum
}

fn sort(groups: &mut [QnnGroup], sort: Sort) {
    match sort {
        Sort::Count => groups.sort_by_key(|group| Reverse(group.count)),
        Sort::MeanUsec | Sort::MeanCycles => groups.sort_by(|a, b| b.mean_cycles.total_cmp(&a.mean_cycles)),
        Sort::MedianUsec => groups.sort_by_key(|group| Reverse(group.median_cycles)),
        Sort::P95Usec => groups.sort_by_key(|group| Reverse(group.p95_cycles)),
        Sort::MaxUsec | Sort::MaxCycles => groups.sort_by_key(|group| Reverse(group.max_cycles)),
        Sort::Op => groups.sort_by(|a, b| a.op.cmp(&b.op)),
        _ => {}
    }
}

/// QHAS's own table where there is one, since it covers nodes that a trimmed file does not list.
fn op_types(profile: &Profile, whole: Cycles) -> Vec<OpTypeShare> {
    if let Some(analysis) = profile.analysis.as_ref().filter(|analysis| !analysis.op_types.is_empty()) {
        return shares(&analysis.op_types, whole);
    }
    let of_group =
        |QnnGroup { op, total_cycles, share, detail, .. }| OpTypeShare { op, total_cycles, share, detail };
    groups(profile, true, whole).into_iter().map(of_group).collect()
}

fn shares(types: &[OpType], whole: Cycles) -> Vec<OpTypeShare> {
    let of_type = |op: &OpType| OpTypeShare {
        op: op.name.clone(),
        total_cycles: op.cycles,
        share: share(op.cycles, whole),
        detail: op.detail,
    };
    let mut shares: Vec<_> = types.iter().map(of_type).collect();
    shares.sort_by_key(|op| Reverse(op.total_cycles));
    shares
}

fn median_latency(inferences: &[Inference]) -> Latency {
    let median = |field: fn(&Latency) -> Option<Micros>| {
        let mut times: Vec<Micros> =
            inferences.iter().filter_map(|inference| field(&inference.latency)).collect();
        times.sort_unstable();
        times.get(times.len().checked_sub(1)? / 2).copied()
    };
    let mut latency = Latency::default();
    latency.net_run_usec = median(|latency| latency.net_run_usec);
    latency.qnn_usec = median(|latency| latency.qnn_usec);
    latency.rpc_usec = median(|latency| latency.rpc_usec);
    latency.accelerator_usec = median(|latency| latency.accelerator_usec);
    latency.execute_usec = median(|latency| latency.execute_usec);
    latency.power_on_usec = median(|latency| latency.power_on_usec);
    latency
}

/// Keys of a log's report, each `null`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
struct UnknownTotals {
    batches: (),
    events: (),
    op_usec: (),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
struct UnknownFigures {
    dims: (),
    types: (),
    layout: (),
    kernel: (),
    total_usec: (),
    flops: (),
    bytes: (),
}
