//! A QNN profile in the form of a log's digest. Its cycles are summed over threads, and never shown as time.

use std::collections::HashMap;

use hexprof_analyzer::hotspots::{Key, Sort};
use hexprof_analyzer::qnn::{self, QnnGroup, QnnOptions, QnnReport};
use hexprof_analyzer::stacks::{Frame, Stack};
use hexprof_exporters::document::Document;
use hexprof_model::Cycles;
use hexprof_model::figures::{count, counted, duration, or_unknown, percent, traffic};
use hexprof_model::qnn::{Inference, Latency, Profile, Sample};
use hexprof_model::text::printable;

use super::export::GROUPS_EXPORTED;
use super::listing::Heading;
use super::{
    Anchor, Arrangement, Branch, Digest, Entry, Export, ExportAction, Format, Inspection, Listing, Members,
    Point, Question, Row, Scope, Series, Subject, Unit,
};
use crate::feed::Facts;
use crate::theme::Family;

/// A column's title, the order that sorts by it, and its text for a group.
type Figure = (&'static str, Option<Sort>, fn(&QnnGroup) -> String);

const FIGURES: [Figure; 5] = [
    ("cycles", Some(Sort::TotalUsec), |group| count(group.total_cycles.0)),
    ("count", Some(Sort::Count), |group| count(group.count)),
    ("median", Some(Sort::MedianUsec), |group| count(group.median_cycles.0)),
    ("max", Some(Sort::MaxUsec), |group| count(group.max_cycles.0)),
    ("p95", Some(Sort::P95Usec), |group| count(group.p95_cycles.0)),
];

/// A group's number is that of its costliest node.
pub(super) struct QnnFolds {
    profile: Profile,
    /// The nodes that ran, the costliest first, each with its number.
    nodes: Vec<(usize, QnnGroup)>,
    by_op: bool,
}

impl QnnFolds {
    pub(super) fn new(profile: Profile) -> Self {
        let numbers: HashMap<_, _> = profile
            .nodes
            .iter()
            .enumerate()
            .map(|(number, node)| ((Some(node.name.clone()), node.id), number))
            .collect();
        let groups = QnnReport::new(&profile, QnnOptions::default()).groups.into_iter();
        let nodes =
            groups.filter_map(|group| Some((*numbers.get(&(group.node.clone(), group.node_id))?, group)));
        Self { nodes: nodes.collect(), profile, by_op: false }
    }

    /// Each node's group.
    fn members(&self) -> Vec<usize> {
        let (mut members, mut leaders): (Vec<_>, HashMap<_, _>) =
            ((0..self.profile.nodes.len()).collect(), HashMap::new());
        for (number, node) in self.nodes.iter().filter(|_| self.by_op) {
            members[*number] = *leaders.entry(&node.op).or_insert(*number);
        }
        members
    }

    fn report(&self, profile: &Profile, sort: Sort, top: Option<usize>) -> QnnReport {
        let mut options = QnnOptions::default();
        options.by_op = self.by_op;
        options.sort = sort;
        options.top = top;
        QnnReport::new(profile, options)
    }

    fn listing(&self, report: &QnnReport, sort: Sort) -> Listing {
        let key = |group: &'_ QnnGroup| {
            (group.op.clone(), (!self.by_op).then(|| (group.node.clone(), group.node_id)))
        };
        let numbers: HashMap<_, _> =
            self.nodes.iter().rev().map(|(number, node)| (key(node), *number)).collect();
        let row = |group: &QnnGroup| {
            let number = *numbers.get(&key(group))?;
            Some(Row {
                group: number,
                anchor: Anchor(number as u64),
                family: Family::of(&group.op),
                name: printable(&group.op).into_owned(),
                qualifier: printable(group.node.as_deref().unwrap_or_default()).into_owned(),
                share: group.share,
                cells: FIGURES.iter().map(|figure| figure.2(group)).collect(),
                details: vec![
                    fields(group)[2..]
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
            headings: FIGURES
                .map(|(title, sort, _)| Heading { title: title.to_owned(), sort, is_inferred: false })
                .into(),
            rows: report.groups.iter().filter_map(row).collect(),
            footnote: "cycles are summed over threads",
        }
    }

    fn frames_of(&self, number: usize) -> Vec<String> {
        let mut alone = Profile::default();
        let mut inference = Inference::default();
        inference.samples.push(Sample::new(0, Cycles(1)));
        alone.nodes = vec![self.profile.nodes[number].clone()];
        alone.inferences = vec![inference];
        stacks(&alone).pop().map(|stack| stack.frames).unwrap_or_default()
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

impl Subject for QnnFolds {
    fn digest(&mut self, arrangement: &Arrangement, facts: &Facts) -> Digest {
        self.by_op = arrangement.keys == [Key::Op];
        let report = self.report(&self.profile, arrangement.sort, None);
        Digest {
            has_ops: true,
            warnings: facts.warnings.clone(),
            summary: summary(&report),
            series: series(&self.profile),
            findings: report
                .findings
                .iter()
                .map(|found| Entry { text: found.message.clone(), anchor: None })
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
        page.fields(self.nodes.iter().filter(|node| node.0 == number).flat_map(|node| fields(&node.1)));
        page.note("Cycles are summed over threads, so they are no latency.");
        page.paragraph(
            "QNN records no shapes and no trace events, so a node has no phases, tiles or VTCM map.",
        );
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
        let document =
            hexprof_exporters::qnn::document(&self.report(&profile, Sort::default(), Some(GROUPS_EXPORTED)));
        action(scope.word(), Export::Markdown { document, simulated: false, warnings: &facts.warnings })
    }
}

/// A name can have any number of parts, and trees are walked by recursion, so the deepest are left out.
fn stacks(profile: &Profile) -> Vec<Stack> {
    const DEEPEST: usize = 64;
    let stack = |(frames, cycles): (Vec<String>, Cycles)| {
        Stack::new(frames.into_iter().take(DEEPEST).collect(), cycles.0)
    };
    qnn::stacks(profile).into_iter().map(stack).collect()
}

fn fields(group: &QnnGroup) -> Vec<(&'static str, String)> {
    let [total, median, p95, max] =
        [group.total_cycles, group.median_cycles, group.p95_cycles, group.max_cycles]
            .map(|cycles| count(cycles.0));
    let fields = [
        ("Node", Some(group.node.clone().unwrap_or_default())),
        ("Op", Some(group.op.clone())),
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

fn summary(report: &QnnReport) -> Document {
    let totals = report.totals;
    let Latency { qnn_usec, accelerator_usec, .. } = report.latency;
    let work = format!("{} of {}", counted(totals.inferences, "inference"), counted(totals.nodes, "node"));
    let times = [(qnn_usec, "the QNN call"), (accelerator_usec, "the accelerator")];
    let times = times
        .iter()
        .filter_map(|(usec, place)| Some(format!("{} in {place}", duration(usec.as_ref()?.0 as f64))));
    let latency = Some(times.collect::<Vec<_>>().join(", ")).filter(|times| !times.is_empty());
    let mut page = Document::new();
    page.fields([
        ("QNN", work),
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
        remark: "in the accelerator, as QNN timed it".into(),
        points: profile.inferences.iter().filter_map(point).collect(),
    }
}
