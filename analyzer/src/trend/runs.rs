//! Each op's history over runs. A run that `diff` would give no verdict is left out.

use std::collections::BTreeMap;

use hexprof_model::Warning;

use super::steps;
use super::view::{Change, Over, Series, Trend, TrendPoint, USUAL_THRESHOLD};
use crate::diff::flaws::Flaw;
use crate::diff::run::{GroupKey, PassKind, PassSet, SampledGroup};
use crate::diff::whole::are_enough;
use crate::diff::{DiffError, Run, align, conditions};

/// One of the runs of [`Trend::over_runs`].
pub struct NamedRun {
    /// The label of its points.
    pub name: String,
    /// Its ops and their times.
    pub run: Run,
}

/// Each run, unless it is left out, under its name.
struct RunHistory<'a> {
    names: Vec<&'a str>,
    runs: Vec<Option<&'a Run>>,
}

/// A group of the run with this index.
struct IndexedGroup<'a> {
    index: usize,
    set: &'a PassSet,
    group: &'a SampledGroup,
}

impl Trend {
    /// `runs` are in order of time. `threshold` is the smallest change to name: by default
    /// 0.05, and 0 if all runs are emulated.
    pub fn over_runs(runs: &[NamedRun], threshold: Option<f64>) -> Result<Self, DiffError> {
        if runs.windows(2).any(|pair| pair[0].run.has_times() != pair[1].run.has_times()) {
            return Err(DiffError::QnnAndLog);
        }
        let is_exact = runs.iter().all(|named| named.run.is_emulated());
        let mut trend =
            Self::new(Over::Runs, threshold.unwrap_or(if is_exact { 0.0 } else { USUAL_THRESHOLD }));
        let history = RunHistory::new(runs, &mut trend.warnings);
        if history.runs.iter().flatten().count() < 2 {
            return Ok(trend.without_answer(
                "a history takes two whole runs or more, each in a file of its own. For one log, use --over \
                 context or --over layer",
            ));
        }
        trend.warnings.extend(history.other_conditions());
        let groups = history.of_groups();
        if groups.iter().all(|series| series.points.iter().filter_map(TrendPoint::value).count() < 2) {
            return Ok(
                trend.without_answer("no two runs have an op in common. Run the same workload each time")
            );
        }
        trend.series = with_changes(groups, is_exact, trend.threshold);
        for series in history.of_passes() {
            trend.passes.extend(with_changes(vec![series], is_exact, trend.threshold));
        }
        Ok(trend.ranked())
    }
}

fn with_changes(all: Vec<Series>, is_exact: bool, threshold: f64) -> Vec<Series> {
    let levels: Vec<_> = all.iter().map(|series| series.levels(is_exact)).collect();
    let changes: Vec<Vec<Change>> = if is_exact {
        levels.iter().map(|levels| steps::exact(levels, threshold)).collect()
    } else {
        steps::with_shared_drift(&levels, threshold)
    };
    all.into_iter().zip(changes).map(|(series, changes)| series.with_changes(changes)).collect()
}

fn flaw_of(run: &Run, others_get_further: bool) -> Option<Flaw> {
    let too_few_whole = |(kind, set): (&PassKind, &PassSet)| {
        let whole = set.whole_count();
        let seen = set.passes.len();
        (!are_enough(whole, seen)).then(|| Flaw::too_few_whole(Some(kind.to_string()), whole, seen))
    };
    let only_warms_up = others_get_further && !run.kinds.is_empty() && run.only_warms_up();
    let own = run.own_flaw().or_else(|| run.measured().find_map(too_few_whole));
    own.or(only_warms_up.then_some(Flaw::OnlyWarmsUp))
}

impl<'a> RunHistory<'a> {
    fn new(runs: &'a [NamedRun], warnings: &mut Vec<Warning>) -> Self {
        let any_gets_further = runs.iter().any(|named| !named.run.only_warms_up());
        let mut history = Self { names: Vec::new(), runs: Vec::new() };
        for NamedRun { name, run } in runs {
            let flaw = flaw_of(run, any_gets_further);
            history.names.push(name);
            history.runs.push(flaw.is_none().then_some(run));
            let message = flaw.map(|flaw| format!("{}, so it has no points.", flaw.told(name)));
            warnings.extend(message.map(|message| Warning::new("run-left-out", message)));
        }
        history
    }

    /// The runs that are not left out, each with its index.
    fn kept(&self) -> impl Iterator<Item = (usize, &'a Run)> {
        self.runs.iter().enumerate().filter_map(|(index, run)| Some((index, (*run)?)))
    }

    fn blank_points(&self) -> Vec<TrendPoint> {
        (0..).zip(&self.names).map(|(x, name)| TrendPoint::empty((*name).to_owned(), x)).collect()
    }

    /// The first run at which each condition, such as the chip or the profile mode, became another.
    fn other_conditions(&self) -> Vec<Warning> {
        let mut warnings: Vec<Warning> = Vec::new();
        for ((_, earlier), (index, later)) in self.kept().zip(self.kept().skip(1)) {
            for mut warning in conditions::warnings([earlier, later].map(std::slice::from_ref)) {
                if warnings.iter().all(|known| known.code != warning.code) {
                    warning.message = format!("at {}, {}", self.names[index], warning.message);
                    warnings.push(warning);
                }
            }
        }
        warnings
    }

    fn of_groups(&self) -> Vec<Series> {
        let mut found: BTreeMap<(PassKind, &GroupKey), Vec<IndexedGroup>> = BTreeMap::new();
        for (index, run) in self.kept() {
            for (kind, set) in run.measured() {
                for group in &set.groups {
                    found.entry((*kind, &group.key)).or_default().push(IndexedGroup { index, set, group });
                }
            }
        }
        let is_of_nodes = self.kept().any(|(_, run)| !run.has_times());
        let mut all = Vec::new();
        for ((kind, key), members) in found {
            let mut points = self.blank_points();
            let mut count = 0.0;
            for &IndexedGroup { index, set, group } in &members {
                let point = &mut points[index];
                *point = point.clone().with_mean(&group.mean, &group.kernels);
                point.usec = point.usec.filter(|_| !is_of_nodes);
                count += group.mean.executions / set.passes.len() as f64 / members.len() as f64;
            }
            all.push(Series::new(kind, Some(key), count, points));
        }
        all
    }

    /// A benchmark repeats each op for a fixed time, so its passes have no time to compare.
    fn of_passes(&self) -> Vec<Series> {
        let mut found: BTreeMap<PassKind, BTreeMap<usize, &PassSet>> = BTreeMap::new();
        for (index, run) in self.kept().filter(|(_, run)| !run.is_benchmark()) {
            for (kind, set) in run.measured() {
                found.entry(*kind).or_default().insert(index, set);
            }
        }
        found.into_iter().filter_map(|(kind, sets)| self.of_kind(kind, &sets)).collect()
    }

    /// Of the passes that every run has, so that a longer run does not look slower. `sets` is by the run's index.
    fn of_kind(&self, kind: PassKind, sets: &BTreeMap<usize, &PassSet>) -> Option<Series> {
        let is_of_nodes = self.kept().any(|(_, run)| !run.has_times());
        let alike = align::like_passes(&sets.values().copied().collect::<Vec<_>>())?;
        let mut points = self.blank_points();
        for ((&index, set), passes) in sets.iter().zip(&alike) {
            let sum = |each: fn(&SampledGroup) -> f64| {
                set.groups.iter().map(|group| group.count_in(passes) * each(group)).sum::<f64>()
                    / passes.count() as f64
            };
            let point = &mut points[index];
            if is_of_nodes {
                point.usec = set.wall.map(|wall| wall.usec);
                point.error = set.wall.map_or(0.0, |wall| wall.error);
            } else {
                point.usec = Some(sum(|group| group.mean.usec));
                point.cycles = Some(sum(|group| group.mean.cycles)).filter(|cycles| *cycles > 0.0);
            }
        }
        (points.iter().filter_map(TrendPoint::value).count() > 1)
            .then(|| Series::new(kind, None, 1.0, points))
    }
}
