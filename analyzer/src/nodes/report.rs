//! The report of a profile of nodes. Its JSON has the keys of a log's report, `null` where the profile does
//! not say.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use hexprof_model::nodes::{
    Analysis, Detail, Format, Inference, Latency, Node, OpType, Profile, Stage, Waits,
};
use hexprof_model::{Cycles, Micros};
use serde::Serialize;

use super::findings::{self, NodeFinding};
use super::inferences::is_warmup;
use crate::hotspots::{Histogram, Sort};

/// How a [`NodeReport`] lists its groups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NodeOptions {
    /// Whether a group is an op type and not a node.
    pub by_op: bool,
    /// The order of the groups. An order by time means the same order by cycles.
    pub sort: Sort,
    /// How many groups are kept: all if `None`.
    pub top: Option<usize>,
}

/// The sums over the selected nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct NodeTotals {
    /// The number of inferences.
    pub inferences: u64,
    /// The number of distinct nodes that ran.
    pub nodes: u64,
    /// The number of executions of those nodes.
    pub ops: u64,
    /// The cycles of those executions.
    pub cycles: Cycles,
    #[serde(flatten)]
    unknown: UnknownTotals,
}

/// The figures of one node, or of all nodes of one op type.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NodeGroup {
    /// The op type.
    pub op: String,
    /// The node's name. `None` in a group by op type.
    pub node: Option<String>,
    /// The runtime's own number for the node.
    pub node_id: Option<u64>,
    /// The place in the profile of its costliest node.
    #[serde(skip)]
    pub(crate) costliest_node: usize,
    /// The number of executions.
    pub count: u64,
    /// The cycles of all executions.
    pub total_cycles: Cycles,
    /// Its share of all cycles, from 0 to 1.
    pub share: Option<f64>,
    /// The mean cycles of one execution.
    pub mean_cycles: f64,
    /// The cycles of the median execution.
    pub median_cycles: Cycles,
    /// The cycles that 95% of the executions stay within.
    pub p95_cycles: Cycles,
    /// The cycles of the slowest execution.
    pub max_cycles: Cycles,
    /// Its part of the dominant path and its traffic, where the profile says.
    #[serde(flatten)]
    pub detail: Detail,
    /// Its waits, summed over all executions.
    #[serde(flatten)]
    pub waits: Waits,
    /// What it ran on, where the profile says.
    pub engines: Vec<String>,
    #[serde(flatten)]
    unknown: UnknownFigures,
}

/// The cycles of one op type, or of one kernel.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OpTypeShare {
    /// The op type or the kernel.
    pub op: String,
    /// The cycles of all its executions.
    pub total_cycles: Cycles,
    /// Its share of all cycles, from 0 to 1.
    pub share: Option<f64>,
    /// Its part of the dominant path and its traffic, where the profile says.
    #[serde(flatten)]
    pub detail: Detail,
}

/// What is hot in a profile of nodes, and what to look at first.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NodeReport {
    /// The profile's format, which also gives the words to present it with.
    pub source: Format,
    /// Whether its cycles are those of the critical path, and not summed over threads.
    pub critical_path: bool,
    /// The names of the model or of the graphs that ran.
    pub graphs: Vec<String>,
    /// The most HVX threads that an inference ran on.
    pub hvx_threads: Option<u64>,
    /// The sums over the selected nodes.
    pub totals: NodeTotals,
    /// The times of the file's first inference, if it is selected and others follow.
    pub first_latency: Option<Latency>,
    /// The median times of the other inferences.
    pub latency: Latency,
    /// The steps of compiling the graph.
    pub compile_stages: Vec<Stage>,
    /// What a summary says of the whole inference.
    pub analysis: Option<Analysis>,
    /// What to look at first.
    pub findings: Vec<NodeFinding>,
    /// Whether the op types are read off the nodes' names, because the format states none.
    pub ops_inferred: bool,
    /// The op types, the costliest first.
    pub op_types: Vec<OpTypeShare>,
    /// The kernels, the costliest first. Only a summary lists them.
    pub kernels: Vec<OpTypeShare>,
    /// The number of groups before any were left out.
    pub group_count: usize,
    /// The groups, in the order that was asked for.
    pub groups: Vec<NodeGroup>,
    #[serde(skip)]
    pub(crate) options: NodeOptions,
    /// A profile of nodes has none.
    sessions: [(); 0],
}

impl NodeReport {
    /// The report of all that `profile` holds. To report less, call [`select`](super::select) first.
    pub fn new(profile: &Profile, options: NodeOptions) -> Self {
        let description = profile.format.description();
        let samples = || profile.inferences.iter().flat_map(|inference| &inference.samples);
        let totals = NodeTotals {
            inferences: profile.inferences.len() as u64,
            nodes: samples().map(|sample| sample.node).collect::<HashSet<_>>().len() as u64,
            ops: samples().count() as u64,
            cycles: samples().map(|sample| sample.cycles).sum(),
            unknown: UnknownTotals::default(),
        };
        let whole =
            profile.inferences.iter().map(|each| each.cycles().max(each.stated_cycles.unwrap_or_default()));
        let whole =
            if description.is_summary || profile.is_critical_path { whole.sum() } else { totals.cycles };
        let mut groups = groups(profile, options.by_op, whole);
        let group_count = groups.len();
        sort(&mut groups, options.sort);
        groups.truncate(options.top.unwrap_or(usize::MAX));
        let warmup = profile.inferences.first().filter(|first| is_warmup(first, profile));
        let steady = &profile.inferences[usize::from(warmup.is_some())..];
        let mut report = Self {
            source: profile.format,
            critical_path: profile.is_critical_path,
            graphs: profile.graphs.clone(),
            hvx_threads: profile.inferences.iter().filter_map(|inference| inference.hvx_threads).max(),
            totals,
            first_latency: warmup.map(|warmup| warmup.latency),
            latency: median_latency(steady),
            compile_stages: profile.compile_stages.clone(),
            analysis: profile.analysis.clone(),
            findings: Vec::new(),
            ops_inferred: !description.states_ops,
            op_types: op_types(profile, whole),
            kernels: profile
                .analysis
                .as_ref()
                .map_or(Vec::new(), |analysis| shares(&analysis.kernels, whole)),
            group_count,
            groups,
            options,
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
    costliest_node: usize,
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
fn groups(profile: &Profile, by_op: bool, whole: Cycles) -> Vec<NodeGroup> {
    let mut first_of_op = HashMap::default();
    let leader = |(place, node): (usize, &'_ Node)| {
        if by_op { *first_of_op.entry(node.op.clone()).or_insert(place) } else { place }
    };
    let leaders: Vec<usize> = profile.nodes.iter().enumerate().map(leader).collect();
    let mut sums = vec![GroupSums::default(); leaders.len()];
    let mut own_cycles = vec![Cycles(0); leaders.len()];
    for inference in &profile.inferences {
        for sample in &inference.samples {
            let waits = inference.waits.get(&sample.node).copied().unwrap_or_default();
            let sums = &mut sums[leaders[sample.node]];
            own_cycles[sample.node] += sample.cycles;
            if sums.count == 0 || own_cycles[sample.node] > own_cycles[sums.costliest_node] {
                sums.costliest_node = sample.node;
            }
            sums.add(&profile.nodes[sample.node], sample.cycles, waits);
        }
    }
    let group = |(node, sums): (&Node, GroupSums)| {
        let [median, p95, max] = sums.histogram.percentiles([50, 95, 100]).map(Cycles);
        Some(NodeGroup {
            detail: sums.detail?,
            waits: sums.waits,
            engines: sums.engines,
            op: node.op.clone(),
            node: (!by_op).then(|| node.name.clone()),
            node_id: node.id.filter(|_| !by_op),
            costliest_node: sums.costliest_node,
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

fn sort(groups: &mut [NodeGroup], sort: Sort) {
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

/// A summary's own table where there is one, since it covers nodes that a trimmed file does not list.
fn op_types(profile: &Profile, whole: Cycles) -> Vec<OpTypeShare> {
    if let Some(analysis) = profile.analysis.as_ref().filter(|analysis| !analysis.op_types.is_empty()) {
        return shares(&analysis.op_types, whole);
    }
    let of_group =
        |NodeGroup { op, total_cycles, share, detail, .. }| OpTypeShare { op, total_cycles, share, detail };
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
    latency.qnn_usec = median(Latency::call_usec);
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
