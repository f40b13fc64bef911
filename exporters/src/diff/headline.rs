//! The verdict in one line.

use hexprof_analyzer::Phase;
use hexprof_analyzer::diff::{Diff, Section, Verdict};
use hexprof_model::figures::{counted, or_unknown};

use super::{ranked_sections, words};

const SECTIONS_NAMED: usize = 3;

pub(super) fn headline(diff: &Diff) -> String {
    if let Some(reason) = &diff.refused {
        return format!("No verdict: {reason}.");
    }
    let any = |verdict| diff.sections.iter().any(|section| section.figures.estimate.verdict == verdict);
    let word = match diff.verdict {
        Verdict::Slower if any(Verdict::Faster) => "Mixed",
        Verdict::Slower => "Slower",
        Verdict::Faster => "Faster",
        _ if diff.regressed => "Slower in places",
        _ if diff.rows.iter().any(|row| row.verdict() == Verdict::Faster) => "Faster in places",
        Verdict::Same => "No change",
        _ => "Unclear",
    };
    format!("{word}: {}.{}", totals(diff), groups(diff))
}

/// The change of the main kinds of pass, those with a verdict first.
pub(super) fn totals(diff: &Diff) -> String {
    if let [only] = diff.sections.as_slice() {
        return in_full(only);
    }
    let mut named: Vec<_> =
        ranked_sections(diff, SECTIONS_NAMED).into_iter().map(|index| &diff.sections[index]).collect();
    named.sort_by_key(|section| !section.figures.estimate.verdict.is_decided());
    let named: Vec<_> =
        named.into_iter().map(|section| format!("{} {}", section.name, change(section))).collect();
    format!("op time of {}", named.join(", "))
}

fn change(section: &Section) -> String {
    let figures = &section.figures;
    let change = or_unknown(figures.estimate.change, words::change);
    match figures.cycles_change.filter(|_| figures.by_clock) {
        Some(cycles) => format!("{change} through the clock, with cycles {}", words::change(cycles)),
        None if words::is_starred(figures) => format!("{change} in cycles"),
        None => change,
    }
}

fn in_full(section: &Section) -> String {
    let [before, after] = words::sides(&section.figures);
    let subject = match (section.figures.before_usec, section.phase) {
        (None, _) => "work summed over threads".to_owned(),
        (_, Phase::Other) => "op time".to_owned(),
        _ => format!("op time of {}", section.name),
    };
    let interval = Some(words::interval(&section.figures.estimate)).filter(|text| !text.is_empty());
    let interval = interval.map(|text| format!(" ({text})")).unwrap_or_default();
    format!("{subject} {}{interval}, from {before} to {after} {}", change(section), words::per(section))
}

/// ` 2 op groups slower, 1 added.`
fn groups(diff: &Diff) -> String {
    let noun = if diff.total.before_usec.is_some() { "op group" } else { "node" };
    let mut told: Vec<String> = Vec::new();
    for verdict in [Verdict::Slower, Verdict::Faster, Verdict::Added, Verdict::Removed] {
        match diff.rows.iter().filter(|row| row.verdict() == verdict).count() as u64 {
            0 => {}
            rows if told.is_empty() => told.push(format!("{} {}", counted(rows, noun), verdict.name())),
            rows => told.push(format!("{rows} {}", verdict.name())),
        }
    }
    if told.is_empty() { String::new() } else { format!(" {}.", told.join(", ")) }
}
