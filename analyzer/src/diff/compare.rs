//! The steps of a comparison, from two sides' runs to a [`Diff`].

use hexprof_model::Warning;
use hexprof_model::figures::{counted, percent};

use super::align::{self, Per};
use super::judge::Judge;
use super::run::Run;
use super::section_table::SectionTable;
use super::statistics::{self, Verdict};
use super::view::Diff;
use super::{conditions, fusion, lone_node, refusal};

/// How [`compare`] judges a change.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DiffOptions {
    /// No smaller change is `faster` or `slower`. By default 0.1; 0.02 with repeats on both sides; and 0 if
    /// all runs are emulated.
    pub threshold: Option<f64>,
    /// Further comparisons that share this one's chance of a false alarm.
    pub(super) other_comparisons: usize,
}

/// Why two sides cannot be compared at all.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DiffError {
    /// This side, `before` or `after`, has no run or a run without a selected op.
    #[error("a run of the {0} side has no selected op, so there is nothing to compare: loosen the selection")]
    NothingSelected(&'static str),
    /// Some runs are profiles of nodes, such as QNN's, and others are llama.cpp logs.
    #[error(
        "a {} cannot be compared with a llama.cpp log: its cycles are summed over threads",
        hexprof_model::nodes::Runtime::any_profile()
    )]
    QnnAndLog,
}

/// Matches the passes and ops of two sides, and judges each change. A side's runs are repeats of one build. A
/// run that failed or lost work is no error: it gives a [`Diff`] that is `refused`.
pub fn compare(before: &[Run], after: &[Run], options: DiffOptions) -> Result<Diff, DiffError> {
    let sides = [before, after];
    for (runs, name) in sides.into_iter().zip(["before", "after"]) {
        if runs.is_empty() || runs.iter().any(|run| run.kinds.is_empty()) {
            return Err(DiffError::NothingSelected(name));
        }
    }
    if before.iter().chain(after).any(|run| run.has_times() != before[0].has_times()) {
        return Err(DiffError::QnnAndLog);
    }
    let mut warnings = conditions::warnings(sides);
    let matches = align::matches(sides, &mut warnings);
    let mut tables: Vec<SectionTable> = matches.iter().map(|found| SectionTable::new(found, sides)).collect();
    tables.iter_mut().filter(|table| table.per != Per::Op).for_each(fusion::reconcile);
    let refusal = refusal::find(sides, &matches, &tables);
    for table in tables.iter_mut().filter(|table| table.per == Per::Pass) {
        lone_node::split_off(table, sides);
    }
    let has_repeats = before.len() > 1 && after.len() > 1;
    let is_exact = before.iter().chain(after).all(Run::is_emulated);
    let usual = match (is_exact, has_repeats) {
        (true, _) => 0.0,
        (false, true) => statistics::REPEATS_THRESHOLD,
        (false, false) => statistics::ONE_RUN_THRESHOLD,
    };
    warnings.extend(refusal.as_ref().map(|refusal| refusal.warning.clone()));
    let judge = Judge {
        threshold: options.threshold.unwrap_or(usual),
        comparisons: options.other_comparisons + 1,
        refused: refusal.map(|refusal| refusal.clause),
        has_times: before[0].has_times(),
        is_exact,
    };
    let mut diff = judge.diff(&tables, sides);
    warnings.extend(blind_spots(&diff, &tables));
    diff.warnings = warnings;
    if diff.refused.is_none() {
        diff.code = crate::code::CodeChange::between(&before[0].code, &after[0].code);
    }
    Ok(diff)
}

/// What the verdict does not cover.
fn blind_spots(diff: &Diff, tables: &[SectionTable]) -> Vec<Warning> {
    const NOTABLE_SHARE: f64 = 0.05;
    let mut warnings = Vec::new();
    if diff.rows.iter().all(|row| matches!(row.verdict(), Verdict::Added | Verdict::Removed)) {
        let message =
            "no op has the same name, dims, types and layout on both sides, so only the totals compare.";
        warnings.push(Warning::new("no-common-op", message));
    }
    let late: usize = tables.iter().map(|table| table.late_groups).sum();
    if late > 0 {
        let message = format!(
            "{} ran only in passes that another run lacks, and so could not be compared. Record runs of one \
             length.",
            counted(late as u64, "op group")
        );
        warnings.push(Warning::new("unmatched-passes", message));
    }
    if diff.refused.is_none() && diff.before.damaged_passes + diff.after.damaged_passes > 0 {
        let message = format!(
            "passes that were cut or lost lines are left out: {} before and {} after.",
            diff.before.damaged_passes, diff.after.damaged_passes
        );
        warnings.push(Warning::new("damaged-passes", message));
    }
    let [before, after] = [&diff.before, &diff.after].map(|side| side.outlier_share);
    if (after - before).abs() > NOTABLE_SHARE {
        let message = format!(
            "outliers, which the rows leave out, add {} to the before side and {} to the after side. `passes` \
             lists the slow passes.",
            percent(before),
            percent(after)
        );
        warnings.push(Warning::new("outliers-differ", message));
    }
    warnings
}
