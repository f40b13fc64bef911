//! The Change section: what got faster and slower, and the changed ops' lanes one above the other.

use hexprof_analyzer::diff::{Diff, Headline, Row, Verdict};
use hexprof_analyzer::phases::{Activity, GroupPhases, TypicalOp};
use hexprof_model::figures::{count, duration};

use super::html::{RowComparison, compared_table, document, note};
use super::{DIFF_ROWS, ops};
use crate::diff::{self, SectionRows, words};
use crate::markup::{Markup, html};

/// How many of the changed ops get a pair of timelines.
const MAX_CHANGE_CARDS: usize = 4;

/// The verdict, in its colour.
pub(super) fn headline(diff: &Diff) -> Markup {
    let class = match diff.headline {
        Headline::Faster | Headline::FasterInPlaces => "faster",
        Headline::Slower | Headline::SlowerInPlaces | Headline::NoVerdict => "slower",
        _ => "undecided",
    };
    html! { p(class = format!("verdict {class}")) : diff::headline(diff); }
}

/// `phases` are those of the run before and the run after.
pub(super) fn section(diff: &Diff, phases: [&[GroupPhases]; 2]) -> Markup {
    if diff.refused.is_some() {
        return note("Lost or failed work looks like speed, so the times are not compared.");
    }
    let listings = diff::changes(diff, DIFF_ROWS);
    let rows = || listings.iter().flat_map(|listing| listing.rows.iter().copied());
    let mut largest: Vec<&Row> = rows().filter(|row| row.place.is_none()).collect();
    largest.sort_by(|a, b| b.figures.delta().abs().total_cmp(&a.figures.delta().abs()));
    let cards: Markup =
        largest.into_iter().filter_map(|row| card(row, phases)).take(MAX_CHANGE_CARDS).collect();
    let lanes_note = (!cards.is_empty()).then(|| {
        note("Each pair of timelines is on one scale of time, and shows an op near its group's mean time.")
    });
    let explanation = diff::explanation(diff, &rows().collect::<Vec<_>>());
    html! {
        @ for listing in &listings { : table(diff, listing); }
        : cards;
        : lanes_note;
        : document(&explanation);
    }
}

fn class(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Faster | Verdict::Removed => "faster",
        Verdict::Slower | Verdict::Added => "slower",
        _ => "undecided",
    }
}

/// The table that `diff` prints, with each row in its verdict's colour and a bar for each side.
fn table(diff: &Diff, listing: &SectionRows) -> Markup {
    let longest = listing.rows.iter().flat_map(|row| row.figures.sides()).fold(f64::MIN_POSITIVE, f64::max);
    let section = &diff.sections[listing.section];
    let table = listing.table(diff);
    let comparison_of = |index: usize| match listing.rows.get(index) {
        Some(row) => {
            let widths = row.figures.sides().map(|time| format!("width:{:.1}%", time / longest * 100.0));
            let bars = html! { @ for width in widths { i(style = width); } };
            RowComparison { class: class(row.verdict()), bars }
        }
        // The last row is the section's total.
        None if index + 1 == table.rows.len() && !section.is_by_accelerator() => {
            RowComparison { class: class(section.figures.estimate.verdict), bars: Markup::default() }
        }
        None => RowComparison::default(),
    };
    html! {
        h3 : listing.title(diff);
        : compared_table(&table, comparison_of);
        : document(&listing.facts(diff));
    }
}

/// `None` unless both runs traced the op.
fn card(row: &Row, phases: [&[GroupPhases]; 2]) -> Option<Markup> {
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
    let mut timelines = Vec::new();
    for (name, (group, typical)) in sides {
        let lanes = ops::lanes(typical, length(typical) / longest, &mut shown);
        let path = group.identity.kernel.as_ref().map(|path| format!(", {path}")).unwrap_or_default();
        let caption = format!(
            "{}, {} cycles{path}. {}",
            duration(typical.op().usec.0 as f64),
            count(typical.op().cycles.0),
            group.profile.verdict.sentence()
        );
        timelines.push(html! {
            p { b { : name; : ":"; } : " "; : caption; }
            div(class = "lanes") : lanes;
        });
    }
    let (_, (_, typical)) = sides[1];
    (!shown.is_empty()).then(|| {
        html! {
            article(class = class(row.verdict())) {
                header {
                    h3 : words::op(row);
                    b(class = "change") : words::change_of(&row.figures);
                }
                p(class = "code") : words::shape(row);
                : Markup::from_iter(timelines);
                : ops::legend_of(&shown, &typical.batch().run);
            }
        }
    })
}

/// In microseconds, with the fraction that its cycles show.
fn length(typical: &TypicalOp) -> f64 {
    typical.batch().fine_usec(typical.op())
}
