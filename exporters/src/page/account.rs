//! The token account: a bar for the mean pass of each phase.

use hexprof_analyzer::passes::{Account, PassesView};
use hexprof_model::figures::duration;

use super::html::{LegendEntry, legend, segment, without_heading};
use crate::markup::{Markup, html};

/// The colour's class and the label of each part of a pass, from left to right.
const PARTS: [(&str, &str); 4] = [
    ("c0", "ops"),
    ("c1", "batch overhead"),
    ("c3", "printing the profile"),
    ("plain", "other, off the NPU"),
];

pub(super) fn bars_and_table(passes: &PassesView) -> Markup {
    let bars: Markup = passes.phases.iter().filter_map(|account| bar(account, passes)).collect();
    let table = without_heading(&crate::passes::account(passes));
    if bars.is_empty() {
        return table;
    }
    let entries = PARTS.into_iter().map(|(class, label)| LegendEntry { class, label: label.to_owned() });
    html! {
        div(class = "lanes") : bars;
        : legend(entries);
        : table;
    }
}

/// Only where the wall time is known and the parts fit in it.
fn bar(account: &Account, passes: &PassesView) -> Option<Markup> {
    let wall = account.wall_usec.filter(|wall| *wall > 0.0)?;
    let times =
        [Some(account.op_usec), account.overhead_usec, account.printing_usec, Some(account.other_usec?)];
    let mut start = 0.0;
    let mut segments = Vec::new();
    for ((class, label), usec) in PARTS.into_iter().zip(times) {
        let Some(usec) = usec else { continue };
        segments.push(segment(class, start, usec / wall, &format!("{label}: {}", duration(usec))));
        start += usec / wall;
    }
    Some(html! {
        span : crate::passes::title(account, &passes.phases);
        div(class = "bar") : Markup::from_iter(segments);
        span : duration(wall);
    })
}
