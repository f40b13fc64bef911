//! Whether runs differ beyond noise.
//!
//! A [`Sampler`] folds each log into a [`Run`], and [`compare`] judges the runs of two sides.

mod align;
mod conditions;
mod evidence;
mod figures;
mod fusion;
mod qnn;
pub(crate) mod run;
mod sampler;
mod schedule;
mod sheet;
mod statistics;
mod sweep;
mod times;
#[cfg(test)]
mod trials;
mod view;

use hexprof_model::Warning;
use hexprof_model::figures::{counted, percent};

pub use self::align::Per;
pub use self::evidence::{Aspect, Moved, Reading};
pub use self::figures::{Figures, Measure};
pub use self::fusion::{Fusion, Part};
pub use self::run::Run;
pub use self::sampler::Sampler;
use self::sheet::{Amount, Amounts, Sheet};
use self::statistics::Series;
pub use self::statistics::{Estimate, Verdict};
pub use self::sweep::{Sweep, Variant};
pub use self::view::{Diff, Row, Section, Side, Wall};

#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DiffOptions {
    /// No smaller change is `faster` or `slower`. By default 0.1, and 0.02 with repeats on both sides.
    pub threshold: Option<f64>,
    /// Further comparisons that share this one's chance of a false alarm.
    other_comparisons: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DiffError {
    #[error("a run of the {0} side has no selected op, so there is nothing to compare: loosen the selection")]
    NothingSelected(&'static str),
    #[error("a QNN profile cannot be compared with a llama.cpp log: its cycles are summed over threads")]
    QnnAndLog,
}

pub fn compare(before: &[Run], after: &[Run], options: DiffOptions) -> Result<Diff, DiffError> {
    let sides = [before, after];
    for (runs, name) in sides.into_iter().zip(["before", "after"]) {
        if runs.is_empty() || runs.iter().any(|run| run.kinds.is_empty()) {
            return Err(DiffError::NothingSelected(name));
        }
    }
    if before.iter().chain(after).any(|run| run.is_qnn != before[0].is_qnn) {
        return Err(DiffError::QnnAndLog);
    }
    let mut warnings = conditions::warnings(sides);
    let matches = align::matches(sides, &mut warnings);
    let mut sheets: Vec<Sheet> = matches.iter().map(|found| Sheet::new(found, sides)).collect();
    sheets.iter_mut().filter(|sheet| sheet.per != Per::Op).for_each(fusion::reconcile);
    let has_repeats = before.len() > 1 && after.len() > 1;
    let usual = if has_repeats { statistics::REPEATS_THRESHOLD } else { statistics::ONE_RUN_THRESHOLD };
    let judge = Judge {
        threshold: options.threshold.unwrap_or(usual),
        comparisons: options.other_comparisons + 1,
        refused: before.iter().chain(after).find_map(Run::skipped_arithmetic),
        has_times: !before[0].is_qnn,
    };
    let mut diff = judge.diff(&sheets, sides);
    warnings.extend(blind_spots(&diff, &sheets));
    diff.warnings = warnings;
    Ok(diff)
}

struct Judge {
    threshold: f64,
    comparisons: usize,
    refused: Option<String>,
    has_times: bool,
}

impl Judge {
    fn diff(self, sheets: &[Sheet], sides: [&[Run]; 2]) -> Diff {
        let sum = |sheet: &Sheet| Amounts::sum(&sheet.blank, sheet.lines.iter().map(|line| &line.amounts));
        let sums: Vec<Amounts> = sheets.iter().map(sum).collect();
        let lines = || {
            sheets
                .iter()
                .enumerate()
                .flat_map(|(index, sheet)| sheet.lines.iter().map(move |line| (index, line)))
        };
        let mut figures = self.figures(sums.iter().chain(lines().map(|(_, line)| &line.amounts))).into_iter();
        let section = |(sheet, figures)| self.section(sheet, figures);
        let sections: Vec<Section> = sheets.iter().zip(figures.by_ref()).map(section).collect();
        let row = |((index, line), figures)| Row::new(line, index, &sheets[index], figures);
        let mut rows: Vec<Row> = lines().zip(figures).map(row).collect();
        let weight = |row: &Row| (row.figures.delta().abs(), row.figures.sides()[1]);
        rows.sort_by(|a, b| weight(b).0.total_cmp(&weight(a).0).then(weight(b).1.total_cmp(&weight(a).1)));
        let any_section =
            |verdict: &Verdict| sections.iter().any(|own| own.figures.estimate.verdict == *verdict);
        Diff {
            verdict: [Verdict::Slower, Verdict::Faster, Verdict::Unclear]
                .into_iter()
                .find(any_section)
                .unwrap_or(Verdict::Same),
            regressed: any_section(&Verdict::Slower)
                || rows.iter().any(|row| row.verdict() == Verdict::Slower),
            total: match sections.as_slice() {
                [only] => only.figures,
                _ => self.figures(std::iter::once(&grand_total(&sums, sides)))[0],
            },
            refused: self.refused,
            threshold: self.threshold,
            confidence: statistics::CONFIDENCE,
            before: Side::of(sides[0]),
            after: Side::of(sides[1]),
            sections,
            rows,
            warnings: Vec::new(),
        }
    }

    fn estimates(&self, series: &[Series]) -> Vec<Estimate> {
        let mut estimates = statistics::judge(series, self.threshold, self.comparisons);
        if self.refused.is_some() {
            estimates.iter_mut().for_each(|estimate| estimate.verdict = Verdict::Unclear);
        }
        estimates
    }

    fn figures<'a>(&self, all: impl Iterator<Item = &'a Amounts>) -> Vec<Figures> {
        let all: Vec<&Amounts> = all.collect();
        let estimates = self.estimates(&all.iter().copied().map(figures::series).collect::<Vec<_>>());
        all.iter()
            .zip(estimates)
            .map(|(amounts, estimate)| Figures::new(amounts, estimate, self.has_times))
            .collect()
    }

    fn wall(&self, sheet: &Sheet) -> Option<Wall> {
        let sides =
            sheet.walls.each_ref().map(|runs| runs.iter().map(|run| Some((*run)?.usec)).collect::<Vec<_>>());
        let [before, after] = sides.each_ref().map(|runs| statistics::mean(runs.iter().flatten().copied()));
        let error_within = sheet.walls.iter().flatten().flatten().map(|run| run.error).fold(0.0, f64::hypot);
        let estimate = self.estimates(&[Series { sides, error_within }])[0];
        Some(Wall { before_usec: before?, after_usec: after?, estimate })
    }

    fn section(&self, sheet: &Sheet, figures: Figures) -> Section {
        Section {
            name: sheet.name.to_string(),
            phase: sheet.name.phase,
            tokens: sheet.name.tokens,
            per: sheet.per,
            before_passes: sheet.passes[0],
            after_passes: sheet.passes[1],
            figures,
            wall: self.wall(sheet),
        }
    }
}

/// A run that lacks a section gets its side's mean there, so that the rows still add up to the total.
fn grand_total(sums: &[Amounts], sides: [&[Run]; 2]) -> Amounts {
    let of_run = |side: usize, run: usize| {
        let parts = sums.iter().map(|sum| sum.0[side][run].unwrap_or_else(|| sum.mean(side)));
        Some(parts.fold(Amount::default(), |total, part| total.plus(part, 1.0)))
    };
    Amounts([0, 1].map(|side| (0..sides[side].len()).map(|run| of_run(side, run)).collect()))
}

/// What the verdict does not cover.
fn blind_spots(diff: &Diff, sheets: &[Sheet]) -> Vec<Warning> {
    const NOTABLE_SHARE: f64 = 0.05;
    let mut warnings = Vec::new();
    if let Some(setting) = &diff.refused {
        let message = format!("{setting} skipped the arithmetic, so there is no verdict. Record without it.");
        warnings.push(Warning::new("arithmetic-skipped", message));
    }
    let late: usize = sheets.iter().map(|sheet| sheet.late_groups).sum();
    if late > 0 {
        let message = format!(
            "{} ran only in passes beyond the end of the shortest run, and so could not be compared. Record runs \
             of one length.",
            counted(late as u64, "op group")
        );
        warnings.push(Warning::new("unmatched-passes", message));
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
