//! A sweep's variants in one table.

use hexprof_analyzer::diff::{Diff, Headline, Row, Section, Sweep, Variant, Verdict};
use hexprof_model::figures::{PERCENT, count, counted, duration, number, or_unknown};

use super::headline::totals;
use super::table::SECTIONS_SHOWN;
use super::words;
use crate::document::{Column, Document, Table};

/// The result of `sweep`: its variants, compared in one table.
pub fn sweep(sweep: &Sweep) -> Document {
    let diffs: Vec<&Diff> = sweep.variants.iter().filter_map(|variant| variant.diff.as_ref()).collect();
    let mut page = Document::new();
    let checked = checks(sweep);
    let Some((baseline, first)) = sweep.baseline.as_ref().zip(diffs.first()) else {
        page.paragraph("Nothing to compare: fewer than two variants have a whole run.").append(checked);
        return page;
    };
    let best = sweep.variants.iter().find(|variant| Some(&variant.name) == sweep.best.as_ref());
    page.paragraph(match best.and_then(|best| Some((&best.name, best.diff.as_ref()?))) {
        Some((name, diff)) => format!("Least op time: {name}. Against {baseline}: {}.", totals(diff)),
        None if diffs.iter().all(|diff| diff.refused.is_some()) => {
            "No verdict: runs failed or lost lines, as the warnings say.".to_owned()
        }
        None if diffs.iter().any(|diff| diff.headline == Headline::Mixed) => {
            format!(
                "No variant is faster than {baseline} in one kind of pass without being slower in another."
            )
        }
        None => format!("No variant is faster than {baseline} beyond noise."),
    });
    page.append(checked);
    let mut kinds: Vec<&Section> = Vec::new();
    // The baseline's figures are taken from a comparison that has a verdict, if one has.
    let is_judged = |diff: &&&Diff| diff.refused.is_none();
    for diff in diffs.iter().filter(is_judged).chain(diffs.iter().filter(|diff| !is_judged(diff))) {
        for section in diff.main_sections(SECTIONS_SHOWN).into_iter().map(|index| &diff.sections[index]) {
            kinds.extend(kinds.iter().all(|kind| !kind.is_of_same_kind(section)).then_some(section));
        }
    }
    let clock_moved = diffs.iter().flat_map(|diff| &diff.sections).any(|section| section.figures.clock_moved);
    page.table(table(sweep, &kinds, first.confidence, clock_moved)).note(note(sweep, &diffs, &kinds));
    page
}

/// Empty if no variant was checked.
fn checks(sweep: &Sweep) -> Document {
    let told = |variant: &Variant| {
        let tests = variant.tests.as_ref()?;
        Some(format!(
            "{}: {} passed, {} failed",
            words::clipped(&variant.name),
            count(tests.passed),
            count(tests.failed)
        ))
    };
    let told: Vec<String> = sweep.variants.iter().filter_map(told).collect();
    let mut page = Document::new();
    if !told.is_empty() {
        page.paragraph(format!("Checks of {}.", told.join("; ")));
    }
    page
}

/// `kinds` has one section for each kind of pass, whose before side is the baseline.
fn table(sweep: &Sweep, kinds: &[&Section], confidence: f64, with_clock: bool) -> Table {
    let mut table = Table::new([
        Column::code("variant"),
        Column::words("pass"),
        Column::number("op time"),
        Column::number("change"),
        Column::number(format!("{:.0}% interval", confidence * PERCENT)),
        Column::words("verdict"),
        Column::number("wall").foldable_with_title().kept_if_room(),
        Column::number("MHz").foldable_with_title().kept_if_room(),
        Column::code("largest change").foldable(),
    ]);
    for kind in kinds {
        let pass = match kind.tokens {
            _ if kinds.len() == 1 => String::new(),
            Some(tokens) if tokens > 1 && kind.model == 0 => format!("{} {tokens}", kind.phase),
            _ => kind.name.clone(),
        };
        for variant in &sweep.variants {
            let is_baseline = Some(&variant.name) == sweep.baseline.as_ref();
            let cells =
                if is_baseline { VariantCells::of_baseline(kind) } else { VariantCells::of(variant, kind) };
            let mhz = if with_clock && !cells.time.is_empty() {
                or_unknown(cells.mhz, number)
            } else {
                String::new()
            };
            let wall = cells.wall_usec.map(duration).unwrap_or_default();
            let VariantCells { time, change, interval, verdict, largest, .. } = cells;
            table.row([
                words::clipped(&variant.name),
                pass.clone(),
                time,
                change,
                interval,
                verdict.to_owned(),
                wall,
                mhz,
                largest,
            ]);
        }
    }
    table
}

#[derive(Default)]
struct VariantCells {
    time: String,
    change: String,
    interval: String,
    verdict: &'static str,
    wall_usec: Option<f64>,
    mhz: Option<f64>,
    largest: String,
}

impl VariantCells {
    fn of_baseline(Section { figures, wall, .. }: &Section) -> Self {
        let [time, _] = words::sides(figures);
        let wall_usec = wall.map(|wall| wall.before_usec);
        Self { time, verdict: "baseline", wall_usec, mhz: figures.before_mhz, ..Self::default() }
    }

    fn of(variant: &Variant, kind: &Section) -> Self {
        let Some(diff) = &variant.diff else { return Self { verdict: "failed", ..Self::default() } };
        if diff.refused.is_some() {
            return Self { verdict: "no verdict", ..Self::default() };
        }
        let Some(index) = diff.sections.iter().position(|own| own.is_of_same_kind(kind)) else {
            return Self { verdict: "no match", ..Self::default() };
        };
        let Section { figures, wall, .. } = &diff.sections[index];
        let has_changed = |row: &&Row| !matches!(row.verdict(), Verdict::Same | Verdict::Unclear);
        let largest = diff.rows.iter().filter(has_changed).find(|row| row.section == index).map(|row| {
            let change =
                row.figures.estimate.change.map_or_else(|| row.verdict().name().to_owned(), words::change);
            format!("{change} {}", words::op_and_dims(row))
        });
        let [_, time] = words::sides(figures);
        Self {
            time,
            change: words::change_of(figures),
            interval: words::interval(&figures.estimate),
            verdict: if figures.by_clock { "clock" } else { figures.estimate.verdict.name() },
            wall_usec: wall.map(|wall| wall.after_usec),
            mhz: figures.after_mhz,
            largest: largest.unwrap_or_default(),
        }
    }
}

fn note(sweep: &Sweep, diffs: &[&Diff], kinds: &[&Section]) -> String {
    let runs = || sweep.variants.iter().map(|variant| variant.runs as u64).filter(|runs| *runs > 0);
    let fewest = runs().min().unwrap_or(0);
    let most = runs().max().unwrap_or(0);
    let from = if fewest < most { format!("{fewest} to ") } else { String::new() };
    let per = kinds.first().map_or("per pass", |kind| words::per(kind));
    let sections = || diffs.iter().flat_map(|diff| &diff.sections);
    let has_removed = diffs.iter().flat_map(|diff| &diff.rows).any(|row| row.verdict() == Verdict::Removed);
    let remarks = [
        (most == 1 && !diffs.iter().all(|diff| diff.exact), "One run cannot show drift: use --repeat 3."),
        (sections().any(|section| words::is_starred(&section.figures)), "A change marked * is in cycles."),
        (
            sections().any(|section| section.wall.is_some_and(|wall| wall.on_arrival)),
            "Wall time that is inferred from when lines arrived is a mean.",
        ),
        (has_removed, "A removed op may now run on the CPU, which only wall time shows."),
        (true, "For every op, give two variants' captures to diff."),
    ];
    let remarks: Vec<_> = remarks.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text).collect();
    format!(
        "Op times are means {per} and wall times are medians, from {from}{} of each variant. {}",
        counted(most, "run"),
        remarks.join(" ")
    )
}
