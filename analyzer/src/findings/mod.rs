//! What to look at first. Each rule is one file: it reads the [`Evidence`] and says what it saw, how much
//! time is at stake, and what to try.

mod falling_clock;
mod far_from_roof;
mod hot_code;
mod idle_threads;
mod neighbours;
mod off_hmx;
mod outside_npu;
mod poor_tiling;
mod slow_copy;
mod starved_hmx;
mod traced;

use std::sync::Arc;

use hexprof_model::chip::Chip;
use hexprof_model::{Micros, OpClass, RunInfo, Shape};
use serde::Serialize;

use self::neighbours::Neighbours;
use self::traced::{Sample, Traced};
use crate::code::Code;
use crate::hotspots::{Group, Hotspots, Key};
use crate::passes::PassesView;
use crate::{Labelled, Phase};

/// Less than this share of the op time is not worth a reader's attention.
const WORTH_NAMING: f64 = 0.01;
const MOST_LISTED: usize = 12;
const KEYS: [Key; 4] = [Key::Op, Key::Shape, Key::Kernel, Key::Phase];

const RULES: [fn(&Evidence) -> Vec<Finding>; 8] = [
    slow_copy::check,
    off_hmx::check,
    outside_npu::check,
    falling_clock::check,
    starved_hmx::check,
    poor_tiling::check,
    idle_threads::check,
    hot_code::check,
];

#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Stable, such as `slow-copy`.
    pub code: &'static str,
    /// The evidence, and then what to try.
    pub message: String,
    /// The most that acting on it could save, over the whole log. Inferred.
    pub at_stake_usec: f64,
    /// The slowest op that it concerns.
    pub line: Option<u64>,
    /// The number of the group that it explains.
    #[serde(skip)]
    group: Option<usize>,
}

impl Finding {
    fn new(code: &'static str, at_stake_usec: f64, message: String) -> Self {
        Self { code, message, at_stake_usec, line: None, group: None }
    }

    fn of_group(code: &'static str, at_stake_usec: f64, group: &Group, message: String) -> Self {
        Self {
            line: Some(group.slowest_line),
            group: Some(group.number),
            ..Self::new(code, at_stake_usec, message)
        }
    }
}

struct Evidence<'a> {
    /// By op, shape, kernel and phase, each with a shape of its ops. Warm-up is left out.
    groups: Vec<(Group, Arc<Shape>)>,
    op_usec: Micros,
    passes: &'a PassesView,
    neighbours: &'a Neighbours,
    traced: Traced<'a>,
    code: &'a Code,
    runs: &'a [Arc<RunInfo>],
    chip: Option<&'a Chip>,
}

impl Evidence<'_> {
    /// `48.2% of prefill`, or `48.2% of op time` where phases are not told apart.
    fn share_of_phase(&self, usec: Micros, phase: Option<Phase>) -> (f64, String) {
        let account = self
            .passes
            .phases
            .iter()
            .find(|account| Some(account.phase) == phase && account.phase != Phase::Other);
        let (whole, name) = account
            .map_or((self.op_usec, "op time"), |account| (account.total_op_usec, account.phase.name()));
        let share = usec.0 as f64 / whole.0.max(1) as f64;
        (share, format!("{:.0}% of {name}", share * 100.0))
    }
}

#[derive(Clone)]
pub(crate) struct Findings {
    neighbours: Neighbours,
    sample: Sample,
    code: Code,
}

impl Default for Findings {
    fn default() -> Self {
        Self { neighbours: Neighbours::default(), sample: Sample::new(&KEYS), code: Code::default() }
    }
}

impl Findings {
    pub(crate) fn add(&mut self, labelled: &Labelled) {
        self.neighbours.add(labelled);
        self.sample.add(labelled);
        self.code.add_measured(labelled);
    }

    pub(crate) fn list(
        &self,
        hotspots: &Hotspots,
        passes: &PassesView,
        runs: &[Arc<RunInfo>],
        chip: Option<&Chip>,
    ) -> Vec<Finding> {
        let mut groups = hotspots.groups_by(&KEYS, chip);
        groups.retain(|(group, shape)| {
            group.identity.phase != Some(Phase::Warmup) && shape.class() != OpClass::Unknown
        });
        let op_usec = hotspots.totals().op_usec;
        let (neighbours, traced) = (&self.neighbours, self.sample.traced());
        let evidence = Evidence { groups, op_usec, passes, neighbours, traced, code: &self.code, runs, chip };
        let mut findings: Vec<Finding> = RULES.iter().flat_map(|rule| rule(&evidence)).collect();
        let is_worth_naming = |finding: &Finding| {
            finding.at_stake_usec > 0.0 && finding.at_stake_usec >= WORTH_NAMING * op_usec.0 as f64
        };
        findings.retain(is_worth_naming);
        let unexplained = far_from_roof::check(&evidence, &findings);
        findings.extend(unexplained.into_iter().filter(is_worth_naming));
        findings.sort_by(|a, b| b.at_stake_usec.total_cmp(&a.at_stake_usec));
        findings.truncate(MOST_LISTED);
        findings
    }
}

/// `MUL_MAT 2048:512 x 2048:1 -> 512:1`
fn named(shape: &Shape) -> String {
    format!("{} {}", shape.op, shape.dims)
}
