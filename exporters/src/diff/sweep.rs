//! A sweep's variants in one table.

use hexprof_analyzer::diff::{Diff, Section, Sweep, Variant, Verdict};
use hexprof_model::figures::{duration, number, or_unknown};

use super::{SECTIONS_SHOWN, ranked_sections, words};
use crate::document::{Column, Document, Table};

pub fn sweep(sweep: &Sweep) -> Document {
    let diffs = || sweep.variants.iter().filter_map(|variant| variant.diff.as_ref());
    let mut page = Document::new();
    page.paragraph(headline(sweep));
    let Some(first) = diffs().next() else { return page };
    let mut table = Table::new([
        Column::code("variant"),
        Column::words("pass").foldable().kept_if_room(),
        Column::number("runs").foldable_with_title().kept_if_room(),
        Column::number("op time"),
        Column::number("change"),
        Column::number(format!("{:.0}% interval", first.confidence * 100.0)),
        Column::words("verdict"),
        Column::number("wall").foldable_with_title().kept_if_room(),
        Column::number("MHz").foldable_with_title().kept_if_room(),
        Column::code("largest change").foldable(),
    ]);
    let mut kinds: Vec<&Section> = Vec::new();
    for section in diffs()
        .flat_map(|diff| ranked_sections(diff, SECTIONS_SHOWN).into_iter().map(|index| &diff.sections[index]))
    {
        kinds.extend(kinds.iter().all(|kind| kind.name != section.name).then_some(section));
    }
    for kind in &kinds {
        for variant in &sweep.variants {
            let pass = if kinds.len() > 1 { kind.name.clone() } else { String::new() };
            let is_baseline = Some(&variant.name) == sweep.baseline.as_ref();
            let figures = if is_baseline { baseline(kind) } else { compared(variant, kind) };
            table.row(
                [words::clipped(&variant.name), pass, variant.runs.to_string()].into_iter().chain(figures),
            );
        }
    }
    page.table(table).note(note(
        first,
        &kinds,
        diffs().any(|diff| diff.rows.iter().any(|row| row.verdict() == Verdict::Removed)),
    ));
    page
}

fn headline(sweep: &Sweep) -> String {
    let diffs = || sweep.variants.iter().filter_map(|variant| Some((&variant.name, variant.diff.as_ref()?)));
    let Some(baseline) = sweep.baseline.as_ref().filter(|_| diffs().next().is_some()) else {
        return "Nothing to compare: fewer than two variants have a whole run.".to_owned();
    };
    match diffs().find(|(name, _)| Some(*name) == sweep.best.as_ref()) {
        Some((name, diff)) => {
            let change = or_unknown(diff.total.estimate.change, words::change);
            format!("Least op time: {name}, {change} against {baseline}.")
        }
        None => format!("No variant is faster than {baseline} beyond noise."),
    }
}

fn baseline(section: &Section) -> Vec<String> {
    let [time, _] = words::sides(&section.figures);
    let wall = section.wall.map(|wall| duration(wall.before_usec)).unwrap_or_default();
    let mhz = or_unknown(section.figures.before_mhz, number);
    vec![time, String::new(), String::new(), "baseline".to_owned(), wall, mhz]
}

fn compared(variant: &Variant, kind: &Section) -> Vec<String> {
    let found = variant
        .diff
        .as_ref()
        .and_then(|diff| Some((diff, diff.sections.iter().position(|own| own.name == kind.name)?)));
    let Some((diff, index)) = found else {
        let why = if variant.runs == 0 { "failed" } else { "no match" };
        return ["", "", "", why].map(str::to_owned).to_vec();
    };
    let Section { figures, wall, .. } = &diff.sections[index];
    let [_, time] = words::sides(figures);
    let verdict = if figures.by_clock { "clock" } else { figures.estimate.verdict.name() };
    let mut changed =
        diff.rows.iter().filter(|row| !matches!(row.verdict(), Verdict::Same | Verdict::Unclear));
    let largest = changed.find(|row| row.section == index).map(|row| {
        let change =
            row.figures.estimate.change.map_or_else(|| row.verdict().name().to_owned(), words::change);
        format!("{change} {}", words::op_and_dims(row))
    });
    vec![
        time,
        words::change_of(figures),
        words::interval(&figures.estimate),
        verdict.to_owned(),
        wall.map(|wall| duration(wall.after_usec)).unwrap_or_default(),
        or_unknown(figures.after_mhz, number),
        largest.unwrap_or_default(),
    ]
}

fn note(diff: &Diff, kinds: &[&Section], has_removed: bool) -> String {
    let mut notes = vec![format!("Times are {}.", kinds.first().map_or("per pass", |kind| words::per(kind)))];
    notes.push(match diff.total.estimate.interval {
        Some(_) => "Intervals come from the spread between runs.".to_owned(),
        None => "One run of each cannot show drift: use --repeat 3.".to_owned(),
    });
    notes.extend(
        kinds
            .iter()
            .any(|kind| words::is_starred(&kind.figures))
            .then(|| "A change marked * is in cycles.".to_owned()),
    );
    notes.extend(
        has_removed.then(|| "A removed op may now run on the CPU, which only wall time shows.".to_owned()),
    );
    notes.push("`diff --before … --after …` on two variants' captures shows every op.".to_owned());
    notes.join(" ")
}
