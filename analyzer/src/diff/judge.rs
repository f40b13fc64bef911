//! From the tables of a comparison to its result.

use std::cmp::Reverse;

use super::amount::{AFTER, Amount, Amounts, BEFORE};
use super::figures::{self, Figures, Measure};
use super::headline::{Headline, Verdicts};
use super::run::Run;
use super::section_table::SectionTable;
use super::statistics::{self, Estimate, RunValues, Verdict};
use super::view::{Diff, Row, Section, Side, Wall};

/// A row that moves its pass by this share can contradict "No change".
const NOTABLE_SHARE: f64 = 0.01;
/// The fastest inference must move by this part of the threshold to confirm a verdict.
const FASTEST_PART_OF_THRESHOLD: f64 = 0.5;

pub(super) struct Judge {
    pub(super) threshold: f64,
    pub(super) comparisons: usize,
    pub(super) refused: Option<String>,
    pub(super) has_times: bool,
    /// All runs are emulated, so nothing in them is noise.
    pub(super) is_exact: bool,
}

impl Judge {
    pub(super) fn diff(self, tables: &[SectionTable], sides: [&[Run]; 2]) -> Diff {
        let sum =
            |table: &SectionTable| Amounts::sum(&table.blank, table.lines.iter().map(|line| &line.amounts));
        let sums: Vec<Amounts> = tables.iter().map(sum).collect();
        let lines = || {
            tables
                .iter()
                .enumerate()
                .flat_map(|(index, table)| table.lines.iter().map(move |line| (index, line)))
        };
        let mut figures = self.figures(sums.iter().chain(lines().map(|(_, line)| &line.amounts))).into_iter();
        let section = |(table, figures)| self.section(table, figures);
        let sections: Vec<Section> = tables.iter().zip(figures.by_ref()).map(section).collect();
        let row = |((index, line), figures)| Row::new(line, index, &tables[index], figures);
        let mut rows: Vec<Row> = lines().zip(figures).map(row).collect();
        // Floats that are not negative sort in the same order as their bits.
        let weight =
            |row: &Row| [row.figures.delta().abs(), row.figures.sides()[AFTER].abs()].map(f64::to_bits);
        rows.sort_by_cached_key(|row| Reverse(weight(row)));
        let verdicts = self.verdicts(&sections, &rows);
        Diff {
            verdict: verdicts.overall(),
            headline: if self.refused.is_some() { Headline::NoVerdict } else { verdicts.headline() },
            regressed: verdicts.regressed(),
            total: match sections.as_slice() {
                [only] => only.figures,
                _ => self.figures(std::iter::once(&grand_total(&sums, sides)))[0],
            },
            refused: self.refused,
            threshold: self.threshold,
            exact: self.is_exact,
            confidence: statistics::CONFIDENCE,
            before: Side::of(sides[BEFORE]),
            after: Side::of(sides[AFTER]),
            sections,
            rows,
            code: None,
            warnings: Vec::new(),
        }
    }

    fn verdicts(&self, sections: &[Section], rows: &[Row]) -> Verdicts {
        // A profile's nodes only explain the accelerator's time.
        let rows = || rows.iter().filter(|row| !sections[row.section].is_by_accelerator());
        let is_notable = |row: &Row| {
            let [before, _] = sections[row.section].figures.sides();
            row.verdict() != Verdict::Same
                && row.figures.estimate.change.is_none_or(|change| change.abs() >= self.threshold)
                && row.figures.delta().abs() >= NOTABLE_SHARE * before
        };
        Verdicts {
            passes: sections.iter().map(|section| section.figures.estimate.verdict).collect(),
            walls: sections.iter().filter_map(|section| Some(section.wall?.estimate.verdict)).collect(),
            rows: rows().map(Row::verdict).collect(),
            has_notable_row: rows().any(is_notable),
        }
    }

    fn estimates(&self, series: &[RunValues]) -> Vec<Estimate> {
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
        let series: Vec<RunValues> =
            all.iter().map(|amounts| figures::series(amounts, self.is_exact)).collect();
        let figures = |(amounts, estimate): (&&Amounts, Estimate)| {
            Figures::new(amounts, figures::measure(amounts, self.is_exact), estimate, self.has_times)
        };
        all.iter().zip(self.estimates(&series)).map(figures).collect()
    }

    fn wall(&self, table: &SectionTable) -> Option<Wall> {
        let sides =
            table.walls.each_ref().map(|runs| runs.iter().map(|run| Some((*run)?.usec)).collect::<Vec<_>>());
        let [before, after] = sides.each_ref().map(|runs| statistics::mean(runs.iter().flatten().copied()));
        let error_within = table.walls.iter().flatten().flatten().map(|run| run.error).fold(0.0, f64::hypot);
        let mut estimate = self.estimates(&[RunValues { sides, error_within }])[0];
        if !self.has_times && estimate.verdict.is_decided() && !self.fastest_agree(table, estimate.verdict) {
            estimate.verdict = Verdict::Unclear;
        }
        let on_arrival = table.walls.iter().flatten().flatten().any(|run| run.on_arrival);
        Some(Wall { before_usec: before?, after_usec: after?, on_arrival, estimate })
    }

    /// Real QNN runs switch between two speeds, one nearly twice the other, and a median shows whichever lasted
    /// longer. A change to the graph moves the fastest inference too.
    fn fastest_agree(&self, table: &SectionTable, verdict: Verdict) -> bool {
        let [before, after] = table
            .walls
            .each_ref()
            .map(|runs| runs.iter().flatten().map(|run| run.fastest_usec).fold(f64::INFINITY, f64::min));
        let change = after / before - 1.0;
        let in_direction = if verdict == Verdict::Slower { change } else { -change };
        in_direction >= self.threshold * FASTEST_PART_OF_THRESHOLD
    }

    fn section(&self, table: &SectionTable, mut figures: Figures) -> Section {
        let wall = self.wall(table);
        // More threads raise the nodes' summed cycles and lower the latency.
        if let Some(accelerator) = wall.filter(|_| !self.has_times) {
            figures.estimate = accelerator.estimate;
            figures.measure = Measure::Time;
        }
        Section {
            name: table.name.to_string(),
            phase: table.name.phase,
            model: table.name.model,
            tokens: table.name.tokens,
            per: table.per,
            before_passes: table.passes[BEFORE],
            after_passes: table.passes[AFTER],
            figures,
            wall,
        }
    }
}

/// A run that lacks a section gets its side's mean there, so that the rows still add up to the total.
fn grand_total(sums: &[Amounts], sides: [&[Run]; 2]) -> Amounts {
    let of_run = |side: usize, run: usize| {
        let parts = sums.iter().map(|sum| sum.0[side][run].unwrap_or_else(|| sum.mean(side)));
        Some(parts.fold(Amount::default(), |total, part| total.plus(part, 1.0)))
    };
    Amounts([BEFORE, AFTER].map(|side| (0..sides[side].len()).map(|run| of_run(side, run)).collect()))
}
