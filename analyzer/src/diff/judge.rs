//! From the sheets of a comparison to its result.

use super::amount::{Amount, Amounts};
use super::figures::{self, Figures};
use super::run::Run;
use super::sheet::Sheet;
use super::statistics::{self, Estimate, Series, Verdict};
use super::view::{Diff, Row, Section, Side, Wall};

pub(super) struct Judge {
    pub(super) threshold: f64,
    pub(super) comparisons: usize,
    pub(super) refused: Option<String>,
    pub(super) has_times: bool,
}

impl Judge {
    pub(super) fn diff(self, sheets: &[Sheet], sides: [&[Run]; 2]) -> Diff {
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
            code: None,
            warnings: Vec::new(),
        }
    }

    fn estimates(&self, series: &[Series]) -> Vec<Estimate> {
        let mut estimates = statistics::judge(series, self.threshold, self.comparisons);
        if self.refused.is_some() {
            for estimate in &mut estimates {
                estimate.verdict = Verdict::Unclear;
            }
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
        let on_arrival = sheet.walls.iter().flatten().flatten().any(|run| run.on_arrival);
        Some(Wall { before_usec: before?, after_usec: after?, on_arrival, estimate })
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
