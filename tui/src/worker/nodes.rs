//! A profile of nodes in the form of a log's digest. Its cycles are summed over threads, and never shown as time.

use std::collections::HashMap;

use hexprof_analyzer::hotspots::{Key, Sort};
use hexprof_analyzer::nodes::{self, NodeGroup, NodeOptions, NodeReport};
use hexprof_analyzer::stacks::{Frame, Stack};
use hexprof_exporters::document::Document;
use hexprof_model::figures::{count, counted, duration, or_unknown, percent, traffic};
use hexprof_model::nodes::{Inference, Profile, Sample};
use hexprof_model::text::printable;

use super::anchor::Anchor;
use super::arrangement::Arrangement;
use super::digest::{Branch, Digest, FindingLine, Members, Point, Series, Unit};
use super::export::{Export, ExportAction, Format, GROUPS_EXPORTED, Scope};
use super::input::Facts;
use super::inspection::{Inspection, Question};
use super::listing::{Heading, Listing, Row};
use super::subject::Subject;
use crate::theme::OpColour;

/// A name can have any number of parts, and trees are walked by recursion, so deeper frames are left out.
const MAX_DEPTH: usize = 64;

/// A column of the listing.
struct NodeColumn {
    title: &'static str,
    /// The order that sorts by it.
    sort: Sort,
    value: fn(&NodeGroup) -> u64,
}

const COLUMNS: [NodeColumn; 5] = [
    NodeColumn { title: "cycles", sort: Sort::TotalUsec, value: |group| group.total_cycles.0 },
    NodeColumn { title: "count", sort: Sort::Count, value: |group| group.count },
    NodeColumn { title: "median", sort: Sort::MedianUsec, value: |group| group.median_cycles.0 },
    NodeColumn { title: "max", sort: Sort::MaxUsec, value: |group| group.max_cycles.0 },
    NodeColumn { title: "p95", sort: Sort::P95Usec, value: |group| group.p95_cycles.0 },
];

/// A profile, ready to be listed. A node's number is its place in the profile, and a group's number is that of
/// its costliest node.
pub(super) struct NodeFolds {
    profile: Profile,
    /// The nodes that ran, the costliest first, each with its number.
    nodes: Vec<(usize, NodeGroup)>,
    by_op: bool,
}

impl NodeFolds {
    pub(super) fn new(profile: Profile) -> Self {
        let numbers: HashMap<_, _> = profile
            .nodes
            .iter()
            .enumerate()
            .map(|(number, node)| ((Some(node.name.clone()), node.id), number))
            .collect();
        let groups = NodeReport::new(&profile, NodeOptions::default()).groups.into_iter();
        let nodes =
            groups.filter_map(|group| Some((*numbers.get(&(group.node.clone(), group.node_id))?, group)));
        Self { nodes: nodes.collect(), profile, by_op: false }
    }

    /// Each node's group.
    fn members(&self) -> Vec<usize> {
        let mut members: Vec<usize> = (0..self.profile.nodes.len()).collect();
        let mut leaders = HashMap::new();
        for (number, node) in self.nodes.iter().filter(|_| self.by_op) {
            members[*number] = *leaders.entry(&node.op).or_insert(*number);
        }
        members
    }

    fn report(&self, profile: &Profile, sort: Sort, top: Option<usize>) -> NodeReport {
        let mut options = NodeOptions::default();
        options.by_op = self.by_op;
        options.sort = sort;
        options.top = top;
        NodeReport::new(profile, options)
    }

    fn listing(&self, report: &NodeReport, sort: Sort) -> Listing {
        let key = |group: &'_ NodeGroup| {
            (group.op.clone(), (!self.by_op).then(|| (group.node.clone(), group.node_id)))
        };
        let numbers: HashMap<_, _> =
            self.nodes.iter().rev().map(|(number, node)| (key(node), *number)).collect();
        let row = |group: &NodeGroup| {
            let number = *numbers.get(&key(group))?;
            Some(Row {
                group: number,
                anchor: Anchor(number as u64),
                op_colour: OpColour::of(&group.op),
                name: printable(&group.op).into_owned(),
                qualifier: printable(group.node.as_deref().unwrap_or_default()).into_owned(),
                qualifier_is_path: group.node.as_deref().is_some_and(|name| name.starts_with('/')),
                share: group.share,
                cells: COLUMNS.iter().map(|column| count((column.value)(group))).collect(),
                details: vec![
                    figures(group)
                        .iter()
                        .map(|(label, value)| format!("{label}: {value}."))
                        .collect::<Vec<_>>()
                        .join(" "),
                ],
            })
        };
        let inferred = if report.ops_inferred { " (inferred)" } else { "" };
        Listing {
            grouped_by: format!("op{inferred}{}", if self.by_op { "" } else { ", node" }),
            sort,
            headings: COLUMNS
                .map(|column| Heading {
                    title: column.title.to_owned(),
                    sort: Some(column.sort),
                    is_inferred: false,
                })
                .into(),
            rows: report.groups.iter().filter_map(row).collect(),
            footnote: "cycles are summed over threads",
        }
    }

    fn frames_of(&self, number: usize) -> Vec<String> {
        let mut frames = nodes::frames_of(&self.profile.nodes[number]);
        frames.truncate(MAX_DEPTH);
        frames
    }

    fn flame(&self) -> Branch {
        let mut root = Branch::from(Frame::root(&stacks(&self.profile)));
        for (number, _) in &self.nodes {
            let mut frame = Some(&mut root);
            let mut path = self.frames_of(*number).into_iter();
            while let Some(branch) = frame {
                branch.anchor.get_or_insert(Anchor(*number as u64));
                frame =
                    path.next().and_then(|name| branch.children.iter_mut().find(|child| child.name == name));
            }
        }
        root
    }
}

impl Subject for NodeFolds {
    fn digest(&mut self, arrangement: &Arrangement, facts: &Facts) -> Digest {
        self.by_op = arrangement.keys == [Key::Op];
        let report = self.report(&self.profile, arrangement.sort, None);
        Digest {
            has_ops: true,
            runtime: Some(self.profile.runtime()),
            warnings: facts.warnings.clone(),
            summary: summary(&report),
            series: series(&self.profile),
            findings: report
                .findings
                .iter()
                .map(|found| FindingLine { text: found.message.clone(), anchor: None })
                .collect(),
            listing: self.listing(&report, arrangement.sort),
            members: Members::Nodes(self.members()),
            flame: self.flame(),
            flame_unit: Unit::BusyCycles,
            ..Digest::default()
        }
    }

    fn inspect(&self, Question { anchor, .. }: Question, _: &Facts) -> Inspection {
        let number = anchor.0 as usize;
        let mut page = Document::new();
        if let Some((_, node)) = self.nodes.iter().find(|(own, _)| *own == number) {
            let names = [("Node", node.node.clone().unwrap_or_default()), ("Op", node.op.clone())];
            page.fields(names.into_iter().chain(figures(node)));
        }
        page.note("Cycles are summed over threads, so they are no latency.");
        page.paragraph(format!(
            "{} records no shapes and no trace events, so a node has no phases, tiles or VTCM map.",
            self.profile.runtime()
        ));
        Inspection::new(anchor, self.frames_of(number), page)
    }

    fn export(
        &self,
        scope: &Scope,
        _: Format,
        facts: &Facts,
        action: &mut ExportAction,
    ) -> Result<String, String> {
        let members = self.members();
        let mut profile = self.profile.clone();
        let holds = |sample: &Sample| match scope {
            Scope::One(anchor) => sample.node as u64 == anchor.0,
            Scope::Groups(groups) => groups.contains(&members[sample.node]),
            Scope::Time(_) | Scope::All => true,
        };
        profile.inferences.iter_mut().for_each(|inference| inference.samples.retain(holds));
        if let Some(analysis) = profile.analysis.as_mut().filter(|_| *scope != Scope::All) {
            // These tables are of the whole graph.
            analysis.op_types = Vec::new();
            analysis.kernels = Vec::new();
        }
        let document = hexprof_exporters::nodes::document(&self.report(
            &profile,
            Sort::default(),
            Some(GROUPS_EXPORTED),
        ));
        action(scope.word(), Export::Markdown { document, simulated: false, warnings: &facts.warnings })
    }
}

fn stacks(profile: &Profile) -> Vec<Stack> {
    let mut stacks = nodes::stacks(profile);
    for stack in &mut stacks {
        stack.frames.truncate(MAX_DEPTH);
    }
    stacks
}

/// What a group cost, as labelled fields.
fn figures(group: &NodeGroup) -> Vec<(&'static str, String)> {
    let [total, median, p95, max] =
        [group.total_cycles, group.median_cycles, group.p95_cycles, group.max_cycles]
            .map(|cycles| count(cycles.0));
    let fields = [
        (
            "Cycles",
            Some(format!(
                "{total} in {}, {} of all",
                counted(group.count, "run"),
                or_unknown(group.share, percent)
            )),
        ),
        ("Each", Some(format!("median {median}, p95 {p95}, max {max}"))),
        (
            "Dominant path",
            group.detail.dominant_path_cycles.map(|cycles| format!("{} cycles", count(cycles.0))),
        ),
        ("DRAM", group.detail.dram_bytes.map(traffic)),
        ("VTCM", group.detail.vtcm_bytes.map(traffic)),
    ];
    fields.into_iter().filter_map(|(label, value)| Some((label, value?))).collect()
}

fn summary(report: &NodeReport) -> Document {
    let totals = report.totals;
    let runtime = report.source.runtime();
    let work = format!("{} of {}", counted(totals.inferences, "inference"), counted(totals.nodes, "node"));
    let times = [
        (report.latency.call_usec(), format!("the {runtime} call")),
        (report.latency.accelerator_usec, "the accelerator".to_owned()),
    ];
    let times = times
        .iter()
        .filter_map(|(usec, place)| Some(format!("{} in {place}", duration(usec.as_ref()?.0 as f64))));
    let latency = Some(times.collect::<Vec<_>>().join(", ")).filter(|times| !times.is_empty());
    let mut page = Document::new();
    page.fields([
        (runtime.name, work),
        ("Cycles", format!("{}, summed over threads", count(totals.cycles.0))),
        ("Latency", or_unknown(latency, |times| format!("{times} (medians)"))),
    ]);
    page
}

/// The one latency that every inference states.
fn series(profile: &Profile) -> Series {
    let point = |inference: &Inference| {
        let busy = inference.latency.accelerator_usec?.0;
        Some(Point { number: inference.index, busy, whole: None, anchor: None })
    };
    Series {
        title: "Inference time".into(),
        remark: format!("in the accelerator, as {} timed it", profile.runtime()),
        points: profile.inferences.iter().filter_map(point).collect(),
    }
}
