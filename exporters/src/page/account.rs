//! The token account: a bar for the mean pass of each phase.

use hexprof_analyzer::passes::{Account, PassesView};
use hexprof_model::figures::duration;

use super::html::{self, each, legend, segment};

const PARTS: [(&str, &str); 4] = [
    ("c0", "ops"),
    ("c1", "batch overhead"),
    ("c3", "printing the profile"),
    ("plain", "other, off the NPU"),
];

pub(super) fn bars_and_table(passes: &PassesView) -> String {
    let bars = each(&passes.phases, |account| bar(account, passes).unwrap_or_default());
    let table = html::without_heading(&crate::passes::account(passes));
    if bars.is_empty() {
        return table;
    }
    let legend = legend(PARTS.map(|(class, label)| (class.to_owned(), label.to_owned())));
    format!("<div class=\"lanes\">\n{bars}</div>\n{legend}{table}")
}

/// Only where the wall time is known and the parts fit in it.
fn bar(account: &Account, passes: &PassesView) -> Option<String> {
    let wall = account.wall_usec.filter(|wall| *wall > 0.0)?;
    let times =
        [Some(account.op_usec), account.overhead_usec, account.printing_usec, Some(account.other_usec?)];
    let mut start = 0.0;
    let segments = each(
        PARTS.iter().zip(times).filter_map(|(part, usec)| Some((part, usec?))),
        |((class, label), usec)| {
            start += usec / wall;
            segment(class, start - usec / wall, usec / wall, &format!("{label}: {}", duration(usec)))
        },
    );
    Some(format!(
        "<span>{}</span><div class=\"bar\">{segments}</div><span>{}</span>\n",
        crate::passes::title(account, &passes.phases),
        duration(wall)
    ))
}
