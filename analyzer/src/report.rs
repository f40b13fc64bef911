//! What is hot, and what to look at first.

use std::sync::Arc;

use hexprof_model::chip::{Chip, Roofs};
use hexprof_model::{RunInfo, TestVerdicts, Warning, pmu};
use serde::Serialize;

use crate::Labelled;
use crate::findings::{Finding, Findings};
use crate::hotspots::{Group, Hotspots, Key, SessionTotals, Sort, Totals, impossible_rate};
use crate::passes::{Account, Passes};
use crate::roofline::RooflinePoint;

/// Where only the first groups are wanted, the others are dropped each time there are this many.
const GROUPS_HELD: usize = 1024;

/// How a [`Report`] groups and lists the ops.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReportOptions {
    /// What makes a group.
    pub keys: Vec<Key>,
    /// The order of the groups.
    pub sort: Sort,
    /// How many groups are kept: all if `None`.
    pub top: Option<usize>,
    /// The PMU slot, from 0, whose mean and maximum each group reports.
    pub pmu_slot: Option<usize>,
    /// The name for that slot, in place of its event's own.
    pub pmu_name: Option<String>,
}

impl Default for ReportOptions {
    fn default() -> Self {
        Self { keys: Key::DEFAULT.to_vec(), sort: Sort::default(), top: None, pmu_slot: None, pmu_name: None }
    }
}

/// What is known of the chip, from the log and from `--chip`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Device {
    /// The chip's name, such as `v75`.
    pub name: Option<String>,
    /// False where the name is the user's word alone.
    pub named_by_log: bool,
    /// The HVX threads, as the log states them, or else as is usual for the chip.
    pub hvx_threads: Option<u32>,
    /// The size of VTCM, likewise.
    pub vtcm_bytes: Option<u64>,
    /// Whether the log states the threads, so that they are not assumed.
    pub hardware_from_log: bool,
    /// The NPU's clock at the start of the run.
    pub mhz: Option<f64>,
    /// The power mode, as the log names it.
    pub power_mode: Option<String>,
    /// The chip's peaks. `None` without a chip.
    pub roofs: Option<Roofs>,
}

/// All that `hexprof report` shows. It serialises as that command's JSON.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ReportView {
    /// The chip that ran the log.
    pub chip: Device,
    /// The profiling mode: 1 for times, 2 with PMU counters, 3 with trace events.
    pub mode: Option<u8>,
    /// The number of runs in the file.
    pub runs: usize,
    /// The sums over the selected ops.
    pub totals: Totals,
    /// The sums of each session.
    pub sessions: Vec<SessionTotals>,
    /// Where a pass's time goes, for each phase.
    pub phases: Vec<Account>,
    /// The verdicts of test-backend-ops, if the log has any.
    pub tests: Option<TestVerdicts>,
    /// What to look at first, with the most time at stake first.
    pub findings: Vec<Finding>,
    /// The keys that the ops are grouped by.
    pub by: Vec<Key>,
    /// The name of `order`.
    pub sort: &'static str,
    /// The order of the groups.
    #[serde(skip)]
    pub order: Sort,
    /// The name of the PMU slot that was asked for.
    pub pmu_name: Option<String>,
    /// Whether the log's runs counted different events in that slot, or only some say which.
    pub pmu_events_differ: bool,
    /// The number of groups before any were left out.
    pub group_count: usize,
    /// The hotspots.
    pub groups: Vec<Group>,
    /// What the figures show to be wrong. They belong beside the log's own warnings.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

impl ReportView {
    /// Where one of its groups belongs in a roofline plot. `None` if the group's rates are unknown or only bounds,
    /// or if it beats the chip's roof.
    pub fn roofline_point(&self, group: &Group) -> Option<RooflinePoint> {
        let lacks_roof = self.chip.roofs.is_some() && group.roofline.is_none();
        if group.bytes_at_most || lacks_roof {
            return None;
        }
        RooflinePoint::new(group.tflops?, group.gbps?)
    }
}

/// The fold that makes a [`ReportView`].
#[derive(Clone)]
pub struct Report {
    options: ReportOptions,
    hotspots: Hotspots,
    passes: Passes,
    findings: Findings,
}

impl Default for Report {
    fn default() -> Self {
        Self::new(ReportOptions::default())
    }
}

impl Report {
    /// An empty fold.
    pub fn new(options: ReportOptions) -> Self {
        let hotspots = Hotspots::new(&options.keys, options.pmu_slot);
        Self { options, hotspots, passes: Passes::summary(), findings: Findings::default() }
    }

    pub(crate) fn options(&self) -> &ReportOptions {
        &self.options
    }

    /// Adds one batch.
    pub fn add(&mut self, labelled: &Labelled) {
        self.hotspots.add(labelled);
        self.passes.add(labelled);
        self.findings.add(labelled);
    }

    /// The report of what has been added so far. Without a chip there are no roofs.
    pub fn view(&self, runs: &[Arc<RunInfo>], chip: Option<&Chip>) -> ReportView {
        let passes = self.passes.clone().finish(runs);
        let findings = self.findings.list(&self.hotspots, &passes, runs, chip);
        let all = self.hotspots.each_group(chip);
        let group_count = all.len();
        let top = self.options.top.unwrap_or(usize::MAX);
        let mut groups = Vec::new();
        let mut too_fast = Vec::new();
        for group in all {
            too_fast.extend(group.excess.map(|_| group.clone()));
            groups.push(group);
            if groups.len() >= top.saturating_mul(2).max(GROUPS_HELD) {
                self.options.sort.apply(&mut groups);
                groups.truncate(top);
            }
        }
        self.options.sort.apply(&mut groups);
        groups.truncate(top);
        Sort::TotalUsec.apply(&mut too_fast);
        let warnings = impossible_rate(too_fast.iter()).into_iter().collect();
        ReportView {
            chip: Device { mhz: passes.clock.map(|clock| clock.first_mhz), ..device(runs, chip) },
            mode: runs.iter().filter_map(|run| run.profile_mode).max(),
            runs: runs.last().map_or(0, |run| run.index + 1),
            totals: self.hotspots.totals(),
            sessions: self.hotspots.sessions(),
            findings,
            phases: passes.phases,
            tests: TestVerdicts::of_runs(runs),
            by: self.options.keys.clone(),
            sort: self.options.sort.name(),
            order: self.options.sort,
            pmu_name: self.options.pmu_slot.map(|slot| self.pmu_name(slot, runs, chip)),
            pmu_events_differ: self.options.pmu_slot.is_some_and(|slot| events_differ(slot, runs)),
            group_count,
            groups,
            warnings,
        }
    }

    /// An event is named only if the log says which one the slot held, and it held no other.
    fn pmu_name(&self, slot: usize, runs: &[Arc<RunInfo>], chip: Option<&Chip>) -> String {
        let of_event = || pmu::event_name(*runs.iter().find_map(|run| run.pmu_ids)?.get(slot)?, chip?.arch);
        self.options
            .pmu_name
            .clone()
            .or_else(|| of_event().filter(|_| !events_differ(slot, runs)).map(str::to_owned))
            .unwrap_or_else(|| format!("#{slot}"))
    }
}

fn events_differ(slot: usize, runs: &[Arc<RunInfo>]) -> bool {
    let counted = runs.iter().filter(|run| run.profile_mode == Some(RunInfo::COUNTERS_MODE));
    let mut events = counted.map(|run| run.pmu_ids?.get(slot).copied());
    events.next().is_some_and(|first| events.any(|event| event != first))
}

fn device(runs: &[Arc<RunInfo>], chip: Option<&Chip>) -> Device {
    let arch = runs.iter().find_map(|run| run.arch);
    let hvx_threads = runs.iter().find_map(|run| run.hvx_threads);
    Device {
        name: chip.map(|chip| chip.name.clone()).or(arch.map(|arch| format!("v{arch}"))),
        named_by_log: arch.is_some() && chip.is_none_or(|chip| Some(chip.arch) == arch),
        hvx_threads: hvx_threads.or(chip.map(|chip| chip.hvx_threads)),
        vtcm_bytes: runs.iter().find_map(|run| run.vtcm_bytes).or(chip.map(|chip| chip.vtcm_bytes)),
        hardware_from_log: hvx_threads.is_some(),
        mhz: None,
        power_mode: runs.iter().find_map(|run| run.power_mode.clone()),
        roofs: chip.map(Chip::roofs),
    }
}
