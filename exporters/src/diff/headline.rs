//! The verdict in one line.

use hexprof_analyzer::Phase;
use hexprof_analyzer::diff::{Diff, Headline, Section, Verdict};
use hexprof_model::figures::{counted, duration, or_unknown};

use super::words;

const SECTIONS_NAMED: usize = 3;

pub(crate) fn headline(diff: &Diff) -> String {
    if let Some(reason) = &diff.refused {
        return format!("No verdict: {reason}.");
    }
    let word = match diff.headline {
        Headline::Slower => "Slower",
        Headline::Faster => "Faster",
        Headline::Mixed => "Mixed",
        Headline::SlowerInPlaces => "Slower in places",
        Headline::FasterInPlaces => "Faster in places",
        Headline::SameInTotal => "Same in total",
        Headline::NoChange => "No change",
        _ => "Unclear",
    };
    format!("{word}: {}.{}{}", totals(diff), wall(diff), groups(diff))
}

/// A change in wall time that has another verdict than the op time.
fn wall(diff: &Diff) -> String {
    let disagrees = |section: &Section| {
        let change = section.contrary_wall_change()?;
        let subject = if diff.sections.len() > 1 { format!(" of {}", section.name) } else { String::new() };
        Some(format!(" Wall time{subject} {}.", words::change(change)))
    };
    diff.sections.iter().find_map(disagrees).unwrap_or_default()
}

/// The change of the main kinds of pass, those with a verdict first.
pub(super) fn totals(diff: &Diff) -> String {
    if let [only] = diff.sections.as_slice() {
        return in_full(only);
    }
    let mut named: Vec<_> =
        diff.main_sections(SECTIONS_NAMED).into_iter().map(|index| &diff.sections[index]).collect();
    named.sort_by_key(|section| !section.figures.estimate.verdict.is_decided());
    let named: Vec<_> =
        named.into_iter().map(|section| format!("{} {}", section.name, change(section))).collect();
    format!("op time of {}", named.join(", "))
}

fn change(section: &Section) -> String {
    let figures = &section.figures;
    let change = or_unknown(figures.estimate.change, |change| words::judged_change(change, figures));
    match figures.cycles_change.filter(|_| figures.by_clock) {
        Some(cycles) => format!("{change} through the clock, with cycles {}", words::change(cycles)),
        None if words::is_starred(figures) => format!("{change} in cycles"),
        None => change,
    }
}

fn in_full(section: &Section) -> String {
    let interval = Some(words::interval(&section.figures.estimate)).filter(|text| !text.is_empty());
    let interval = interval.map(|text| format!(" ({text})")).unwrap_or_default();
    let change = change(section);
    if let Some(wall) = section.wall.filter(|_| section.is_by_accelerator()) {
        let [before, after] = [wall.before_usec, wall.after_usec].map(duration);
        return format!(
            "accelerator time {change}{interval}, from a median of {before} to {after} per inference"
        );
    }
    let [before, after] = words::sides(&section.figures);
    let subject = match (section.figures.before_usec, section.phase) {
        (None, _) => "the nodes' work".to_owned(),
        (_, Phase::Other) => "op time".to_owned(),
        _ => format!("op time of {}", section.name),
    };
    format!("{subject} {change}{interval}, from a mean of {before} to {after} {}", words::per(section))
}

/// ` 2 op groups slower, 1 added.`
fn groups(diff: &Diff) -> String {
    // A profile's nodes scatter widely, and only explain a change in the accelerator's time.
    if diff.sections.iter().any(Section::is_by_accelerator) && !diff.verdict.is_decided() {
        return String::new();
    }
    let noun = if diff.total.before_usec.is_some() { "op group" } else { "node" };
    let mut told: Vec<String> = Vec::new();
    for verdict in [Verdict::Slower, Verdict::Faster, Verdict::Added, Verdict::Removed] {
        let name = match verdict {
            Verdict::Slower if diff.total.before_usec.is_none() => "with more work",
            Verdict::Faster if diff.total.before_usec.is_none() => "with less work",
            _ => verdict.name(),
        };
        match diff.rows.iter().filter(|row| row.verdict() == verdict).count() as u64 {
            0 => {}
            rows if told.is_empty() => told.push(format!("{} {name}", counted(rows, noun))),
            rows => told.push(format!("{rows} {name}")),
        }
    }
    if told.is_empty() { String::new() } else { format!(" {}.", told.join(", ")) }
}
