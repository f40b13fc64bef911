//! A profile of nodes as the worker's input. A node's number is its place in the profile, and a group's number
//! is that of its costliest node.

use std::collections::HashMap;

use hexprof_analyzer::hotspots::{Key, Sort};
use hexprof_analyzer::nodes::{self, NodeGroup, NodeOptions, NodeReport};
use hexprof_analyzer::views::Hotspot;
use hexprof_exporters::document::Document;
use hexprof_exporters::report;
use hexprof_model::figures::{count, counted, or_unknown, percent, traffic};
use hexprof_model::nodes::{Inference, Profile, Runtime, Sample};

use super::arrangement::Arrangement;
use super::arrival::Facts;
use super::digest::{Digest, Members, PassBar, PassSeries};
use super::explored::Explored;
use super::export::{Export, ExportAction, ExportFormat, GROUPS_EXPORTED, Scope};
use super::inspection::{Inspection, Question};
use super::offer::{Grouping, Offer};

pub(super) struct NodeFolds {
    profile: Profile,
    /// The nodes that ran.
    nodes: Vec<NodeGroup>,
    by_op: bool,
    /// Each node's group, as last listed.
    members: Vec<usize>,
}

impl NodeFolds {
    pub(super) fn new(profile: Profile) -> Self {
        let nodes = NodeReport::new(&profile, NodeOptions::default()).groups;
        Self { members: (0..profile.nodes.len()).collect(), profile, nodes, by_op: false }
    }

    fn report(&self, profile: &Profile, sort: Sort, top: Option<usize>) -> NodeReport {
        let mut options = NodeOptions::default();
        options.by_op = self.by_op;
        options.sort = sort;
        options.top = top;
        NodeReport::new(profile, options)
    }

    fn members_in(&self, report: &NodeReport) -> Vec<usize> {
        let op_types = report.groups.iter().filter(|_| self.by_op);
        let numbers: HashMap<&str, usize> =
            op_types.map(|group| (group.op.as_str(), group.number())).collect();
        let nodes = self.profile.nodes.iter().enumerate();
        nodes.map(|(number, node)| numbers.get(node.op.as_str()).copied().unwrap_or(number)).collect()
    }
}

impl Explored for NodeFolds {
    fn digest(&mut self, arrangement: &Arrangement, facts: &Facts) -> Digest {
        self.by_op = arrangement.keys == [Key::Op];
        let report = self.report(&self.profile, arrangement.sort, None);
        self.members = self.members_in(&report);
        Digest {
            has_ops: true,
            offer: offer(self.profile.runtime()),
            warnings: facts.warnings.clone(),
            series: series(&self.profile),
            members: Members::Nodes(self.members.clone()),
            ..Digest::new(report.outline(), nodes::stacks(&self.profile))
        }
    }

    fn inspect(&self, Question { anchor, .. }: Question, _: &Facts) -> Inspection {
        let number = anchor.0 as usize;
        let mut page = Document::new();
        if let Some(node) = self.nodes.iter().find(|node| node.number() == number) {
            page.append(figures(node));
        }
        page.note(if self.profile.is_critical_path {
            "Cycles are the node's part of the critical path."
        } else {
            "Cycles are summed over threads, so they are no latency."
        });
        page.paragraph(format!(
            "{} records no shapes and no trace events, so a node has no phases, tiles or VTCM map.",
            self.profile.runtime()
        ));
        Inspection::new(anchor, nodes::frames_of(&self.profile.nodes[number]), page)
    }

    fn export(
        &self,
        scope: &Scope,
        _: ExportFormat,
        facts: &Facts,
        action: &mut ExportAction,
    ) -> Result<String, String> {
        let mut profile = self.profile.clone();
        let holds = |sample: &Sample| match scope {
            Scope::One(anchor) => sample.node as u64 == anchor.0,
            Scope::Groups(groups) => groups.contains(&self.members[sample.node]),
            Scope::Time(_) | Scope::All => true,
        };
        profile.inferences.iter_mut().for_each(|inference| inference.samples.retain(holds));
        if let Some(analysis) = profile.analysis.as_mut().filter(|_| *scope != Scope::All) {
            // These tables are of the whole graph.
            analysis.op_types = Vec::new();
            analysis.kernels = Vec::new();
        }
        let top = self.report(&profile, Sort::default(), Some(GROUPS_EXPORTED));
        let document = report::whole(&top.outline(), &[]);
        action(scope.word(), Export::Markdown { document, simulated: false, warnings: &facts.warnings })
    }
}

fn offer(runtime: &Runtime) -> Offer {
    let profile = runtime.profile;
    Offer {
        item: "node",
        groupings: vec![Grouping { name: "node".to_owned(), keys: &Key::DEFAULT }, Grouping::by(&[Key::Op])],
        stackings: &[],
        // A trace needs start times.
        exports: &[ExportFormat::Markdown],
        no_timeline: Some(format!(
            "A {profile} has no start times, so it has no timeline. Its cycles are under Hotspots and Flame."
        )),
        no_counters: format!("A {profile} has no PMU counters."),
    }
}

/// All that is known of one node.
fn figures(node: &NodeGroup) -> Document {
    let [total, median, p95, max] = [node.total_cycles, node.median_cycles, node.p95_cycles, node.max_cycles]
        .map(|cycles| count(cycles.0));
    let runs = counted(node.count, "run");
    let share = or_unknown(node.share, percent);
    let fields = [
        ("Node", node.node.clone()),
        ("Op", Some(node.op.clone())),
        ("Cycles", Some(format!("{total} in {runs}, {share} of all"))),
        ("Each", Some(format!("median {median}, p95 {p95}, max {max}"))),
        (
            "Dominant path",
            node.detail.dominant_path_cycles.map(|cycles| format!("{} cycles", count(cycles.0))),
        ),
        ("DRAM", node.detail.dram_bytes.map(traffic)),
        ("VTCM", node.detail.vtcm_bytes.map(traffic)),
    ];
    let mut page = Document::new();
    page.fields(fields.into_iter().filter_map(|(label, value)| Some((label, value?))));
    page
}

/// The one latency that every inference states.
fn series(profile: &Profile) -> PassSeries {
    let point = |inference: &Inference| {
        let busy = inference.latency.accelerator_usec?.0;
        Some(PassBar { number: inference.index, busy, whole: None, anchor: None })
    };
    PassSeries {
        title: "Inference time".into(),
        remark: format!("in the accelerator, as {} timed it", profile.runtime()),
        points: profile.inferences.iter().filter_map(point).collect(),
    }
}
