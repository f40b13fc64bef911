//! The Change section: what got faster and slower, and the changed ops' lanes one above the other.

use hexprof_analyzer::diff::{Diff, Headline, Row, Verdict};
use hexprof_analyzer::phases::{Activity, GroupPhases, Specimen};
use hexprof_model::figures::{count, duration};

use super::html::{self, Text, each, note};
use super::{DIFF_ROWS, ops};
use crate::diff::{self, Listing, words};

const MAX_CARDS: usize = 4;

/// The verdict, in its colour.
pub(super) fn headline(diff: &Diff) -> String {
    let class = match diff.headline {
        Headline::Faster | Headline::FasterInPlaces => "faster",
        Headline::Slower | Headline::SlowerInPlaces | Headline::NoVerdict => "slower",
        _ => "undecided",
    };
    format!("<p class=\"verdict {class}\">{}</p>\n", Text(&diff::headline(diff)))
}

/// `phases` are those of the run before and the run after.
pub(super) fn section(diff: &Diff, phases: [&[GroupPhases]; 2]) -> String {
    if diff.refused.is_some() {
        return note("Lost or failed work looks like speed, so the times are not compared.");
    }
    let listings = diff::changes(diff, DIFF_ROWS);
    let rows = || listings.iter().flat_map(|listing| listing.rows.iter().copied());
    let mut largest: Vec<&Row> = rows().filter(|row| row.place.is_none()).collect();
    largest.sort_by(|a, b| b.figures.delta().abs().total_cmp(&a.figures.delta().abs()));
    let cards: String = largest.into_iter().filter_map(|row| card(row, phases)).take(MAX_CARDS).collect();
    let lanes_note = if cards.is_empty() {
        String::new()
    } else {
        note("Each pair of timelines is on one scale of time, and shows an op near its group's mean time.")
    };
    let details = html::document(&diff::explanation(diff, &rows().collect::<Vec<_>>()));
    each(&listings, |listing| table(diff, listing)) + &cards + &lanes_note + &details
}

fn class(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Faster | Verdict::Removed => "faster",
        Verdict::Slower | Verdict::Added => "slower",
        _ => "undecided",
    }
}

/// The table that `diff` prints, with each row in its verdict's colour and a bar for each side.
fn table(diff: &Diff, listing: &Listing) -> String {
    let longest = listing.rows.iter().flat_map(|row| row.figures.sides()).fold(f64::MIN_POSITIVE, f64::max);
    let section = &diff.sections[listing.section];
    let table = listing.table(diff);
    let decoration = |index: usize| match listing.rows.get(index) {
        Some(row) => {
            let [before, after] = row.figures.sides().map(|time| time / longest * 100.0);
            let bars = format!("<i style=\"width:{before:.1}%\"></i><i style=\"width:{after:.1}%\"></i>");
            (class(row.verdict()), bars)
        }
        None if index + 1 == table.rows.len() && !section.is_by_accelerator() => {
            (class(section.figures.estimate.verdict), String::new())
        }
        None => ("", String::new()),
    };
    format!(
        "<h3>{}</h3>\n{}{}",
        Text(&listing.title(diff)),
        html::compared_table(&table, decoration),
        html::document(&listing.facts(diff))
    )
}

/// `None` unless both runs traced the op.
fn card(row: &Row, phases: [&[GroupPhases]; 2]) -> Option<String> {
    let [before, after] = phases.map(|groups| {
        let is_row = |group: &&GroupPhases| {
            let identity = &group.identity;
            identity.op.as_ref() == Some(&row.op)
                && identity.dims == row.dims
                && identity.types == row.types
                && identity.layout == row.layout
        };
        groups.iter().filter(is_row).find_map(|group| Some((group, group.typical.as_deref()?)))
    });
    let sides = [("Before", before?), ("After", after?)];
    let longest = sides.iter().map(|(_, (_, typical))| length(typical)).fold(f64::MIN_POSITIVE, f64::max);
    let mut shown: Vec<Activity> = Vec::new();
    let mut markup = String::new();
    for (name, (group, typical)) in sides {
        let lanes = ops::lanes(typical, length(typical) / longest, &mut shown);
        let path = group.identity.kernel.as_ref().map(|path| format!(", {path}")).unwrap_or_default();
        let caption = format!(
            "{}, {} cycles{path}. {}",
            duration(typical.op().usec.0 as f64),
            count(typical.op().cycles.0),
            group.profile.verdict.sentence()
        );
        markup.extend([format!(
            "<p><b>{name}:</b> {}</p>\n<div class=\"lanes\">\n{lanes}</div>\n",
            Text(&caption)
        )]);
    }
    let (_, (_, typical)) = sides[1];
    (!shown.is_empty()).then(|| {
        format!(
            "<article class=\"{}\">\n<header><h3>{}</h3><b class=\"change\">{}</b></header>\n<p class=\"code\">{}</p>\n\
             {markup}{}</article>\n",
            class(row.verdict()),
            Text(&words::op(row)),
            Text(&words::change_of(&row.figures)),
            Text(&words::shape(row)),
            ops::legend_of(&shown, &typical.batch().run)
        )
    })
}

/// In microseconds, with the fraction that its cycles show.
fn length(typical: &Specimen) -> f64 {
    let op = typical.op();
    typical.batch().mhz().map_or(op.usec.0 as f64, |mhz| op.cycles.0 as f64 / mhz)
}
