//! The analyzer's folds over a ggml log.

use std::sync::Arc;

use hexprof_analyzer::hotspots::{Grouper, Key};
use hexprof_analyzer::passes::{Account, Pass, Passes, PassesView};
use hexprof_analyzer::pmu::{self, CounterLog, Counters};
use hexprof_analyzer::report::{Report, ReportOptions};
use hexprof_analyzer::stacks::{Level, Stacks};
use hexprof_analyzer::{Labelled, Phase};
use hexprof_exporters::document::Document;
use hexprof_exporters::report;
use hexprof_model::figures::{counted, duration, number};
use hexprof_model::pmu::Ids;
use hexprof_model::setting;

use super::anchor::Anchor;
use super::arrangement::Arrangement;
use super::arrival::Facts;
use super::digest::{Digest, Members, PassBar, PassSeries, PmuPage};
use super::explored::Explored;
use super::export::{Export, ExportAction, ExportFormat, GROUPS_EXPORTED, Scope};
use super::inspection::{self, Inspection, Question};
use crate::store::{Indexed, Stored};

const PMU_GROUPS_SHOWN: usize = 20;

/// The folds that start again when the user groups by other keys.
struct Grouped {
    /// It numbers groups as the others do, since it meets the same ops in the same order.
    grouper: Grouper,
    report: Report,
    counters: Counters,
}

impl Grouped {
    fn new(keys: &[Key], pmu_ids: Option<Ids>) -> Self {
        Self { grouper: Grouper::new(keys), report: report_by(keys), counters: Counters::new(keys, pmu_ids) }
    }

    fn add(&mut self, labelled: &Labelled) {
        self.report.add(labelled);
        for op in labelled.ops() {
            self.grouper.group_of(op);
        }
        if labelled.batch.ops.iter().any(|op| op.pmu.is_some()) {
            self.counters.add(labelled);
        }
    }
}

fn report_by(keys: &[Key]) -> Report {
    let mut options = ReportOptions::default();
    options.keys = keys.to_vec();
    Report::new(options)
}

#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub(super) struct LogFolds {
    name: String,
    pmu_ids: Option<Ids>,
    batches: Vec<Arc<Stored>>,
    grouped: Grouped,
    passes: Passes,
    stacks: Stacks,
    levels: Vec<Level>,
    has_ops: bool,
    traced: bool,
    has_code: bool,
    simulated: bool,
}

impl LogFolds {
    pub(super) fn new(name: String, arrangement: &Arrangement, pmu_ids: Option<Ids>) -> Self {
        Self {
            name,
            pmu_ids,
            batches: Vec::new(),
            grouped: Grouped::new(&arrangement.keys, pmu_ids),
            passes: Passes::detailed(),
            stacks: Stacks::new(&arrangement.levels),
            levels: arrangement.levels.clone(),
            has_ops: false,
            traced: false,
            has_code: false,
            simulated: false,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.batches.is_empty()
    }

    pub(super) fn add(&mut self, stored: Arc<Stored>) -> Indexed {
        let labelled = &stored.labelled;
        self.grouped.add(labelled);
        self.passes.add(labelled);
        self.stacks.add(labelled);
        self.has_ops |= !labelled.labels.is_empty();
        self.traced |= labelled.batch.traced;
        self.has_code |= labelled.batch.ops.iter().any(|op| op.code.is_some());
        self.simulated |= labelled.batch.run.simulated;
        self.batches.push(Arc::clone(&stored));
        Indexed::new(self.batches.len() - 1, stored)
    }

    fn pmu(&self, facts: &Facts) -> Option<pmu::View> {
        let counters = Some(&self.grouped.counters).filter(|counters| counters.has_counters())?;
        let arch = facts.chip.as_ref().map(|chip| chip.arch).or(facts.runs.iter().find_map(|run| run.arch));
        Some(pmu::View::merge(&[CounterLog::new(&self.name, counters, arch)]))
    }
}

impl Explored for LogFolds {
    fn digest(&mut self, arrangement: &Arrangement, facts: &Facts) -> Digest {
        if self.grouped.grouper.keys() != arrangement.keys {
            self.grouped = Grouped::new(&arrangement.keys, self.pmu_ids);
            self.batches.iter().for_each(|stored| self.grouped.add(&stored.labelled));
        }
        if self.levels != arrangement.levels {
            self.stacks = Stacks::new(&arrangement.levels);
            self.levels.clone_from(&arrangement.levels);
            self.batches.iter().for_each(|stored| self.stacks.add(&stored.labelled));
        }
        let mut view = self.grouped.report.view(&facts.runs, facts.chip.as_ref());
        view.order = arrangement.sort;
        view.order.apply(&mut view.groups);
        let pmu = self.pmu(facts);
        Digest {
            has_ops: self.has_ops,
            simulated: self.simulated,
            traced: self.traced,
            has_code: self.has_code,
            program_ending: facts.runs.last().and_then(|run| run.setting(setting::ENDED)).map(str::to_owned),
            warnings: facts
                .warnings
                .iter()
                .chain(&view.warnings)
                .chain(pmu.iter().flat_map(|pmu| &pmu.warnings))
                .cloned()
                .collect(),
            series: series(&self.passes.clone().finish(&facts.runs)),
            members: Members::Ops(Box::new(self.grouped.grouper.clone())),
            pmu: pmu.map(counters),
            ..Digest::new(view.outline(), self.stacks.stacks())
        }
    }

    fn inspect(&self, question: Question, facts: &Facts) -> Inspection {
        let Some(id) = question.op else {
            return Inspection::new(question.anchor, Vec::new(), Document::new());
        };
        let op = self.batches[id.batch].op(id.index);
        Inspection::of_op(op, self.stacks.frames_of(op), facts, question.width)
    }

    fn export(
        &self,
        scope: &Scope,
        format: ExportFormat,
        facts: &Facts,
        action: &mut ExportAction,
    ) -> Result<String, String> {
        let mut grouper = self.grouped.grouper.clone();
        let mut batches = self.batches.iter().map(|stored| scope.narrow(stored, &mut grouper));
        let document = match (format, scope) {
            (ExportFormat::Trace, _) => return action(scope.word(), Export::Trace(&mut batches)),
            (ExportFormat::Markdown, Scope::One(anchor)) => {
                let mut ops = self.batches.iter().flat_map(|stored| stored.labelled.all_ops());
                inspection::document(ops.find(|op| op.op.line == anchor.0).ok_or("no op is selected")?, facts)
            }
            (ExportFormat::Markdown, _) => {
                let mut fold = report_by(self.grouped.grouper.keys());
                batches.for_each(|labelled| fold.add(&labelled));
                let mut view = fold.view(&facts.runs, facts.chip.as_ref());
                view.groups.truncate(GROUPS_EXPORTED);
                report::document(&view, &[])
            }
        };
        action(
            scope.word(),
            Export::Markdown { document, simulated: self.simulated, warnings: &facts.warnings },
        )
    }
}

/// The page holds the costliest groups. The view keeps all, for whichever is selected.
fn counters(mut view: pmu::View) -> PmuPage {
    let mut rest = view.groups.split_off(PMU_GROUPS_SHOWN.min(view.groups.len()));
    let mut page = hexprof_exporters::pmu::document(&view, PMU_GROUPS_SHOWN);
    if !rest.is_empty() {
        page.note(format!("Not listed: {}.", counted(rest.len() as u64, "cheaper group")));
    }
    view.groups.append(&mut rest);
    PmuPage { view, page }
}

/// Of one phase, since a prompt's pass would flatten every token's.
fn series(view: &PassesView) -> PassSeries {
    let rank =
        |account: &&Account| (account.phase == Phase::Decode, account.phase != Phase::Warmup, account.passes);
    let Some(account) = view.phases.iter().max_by_key(rank) else { return PassSeries::default() };
    let point = |pass: &Pass| PassBar {
        number: pass.index,
        busy: pass.npu_usec.0,
        whole: pass.wall_usec.map(|wall| wall.0),
        anchor: Some(Anchor(pass.line)),
    };
    let is_own = |pass: &&Pass| pass.phase == account.phase && pass.model == account.model;
    let remarks = [
        Some("mean ".to_owned()),
        account.wall_usec.map(|wall| format!("{}, of which ", duration(wall))),
        Some(format!("{} in ops", duration(account.op_usec))),
        account.tokens_per_second.map(|rate| format!("; {} tokens/s", number(rate))),
    ];
    PassSeries {
        title: match account.phase {
            Phase::Decode => "Token time".to_owned(),
            Phase::Other => "Pass time".to_owned(),
            phase => format!("Pass time ({phase})"),
        },
        remark: remarks.into_iter().flatten().collect(),
        points: view.passes.iter().filter(is_own).map(point).collect(),
    }
}
