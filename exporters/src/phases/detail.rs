//! All about one op or one group.

use hexprof_analyzer::phases::{Bubble, Idle, Profile};
use hexprof_model::figures::{count, or_unknown, percent};
use hexprof_model::{Batch, Cycles, Op};

use super::timeline;
use crate::document::{Column, Document, Table};

/// The whole, in the unit that shares are rounded to.
const TENTHS_OF_PERCENT: u64 = 1000;

/// The verdict and figures of `profile`, with the timeline of `drawn` in `width` columns.
pub fn op_document(profile: &Profile, drawn: Option<(&Batch, &Op)>, width: usize) -> Document {
    let mut page = Document::new();
    page.paragraph(profile.verdict.sentence());
    if let Some((batch, op)) = drawn {
        page.append(timeline::document(batch, op, width));
    }
    let lines = [
        ("Split", split(profile)),
        ("Engines", engines(profile)),
        ("HVX phases", hvx_phases(profile)),
        ("Threads", threads(profile)),
    ];
    if profile.split.is_some() {
        page.fields(lines.into_iter().filter(|(_, text)| !text.is_empty()));
    }
    if !profile.bubbles.is_empty() {
        page.table(bubbles(&profile.bubbles, drawn.map(|(_, op)| op.cycles)));
    }
    page
}

fn listed(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

fn share(profile: &Profile, cycles: Option<Cycles>) -> String {
    or_unknown(profile.share(cycles), percent)
}

fn split(profile: &Profile) -> String {
    let shares = profile
        .split
        .iter()
        .flat_map(|split| split.shares(TENTHS_OF_PERCENT))
        .filter(|(_, tenths)| *tenths > 0);
    let parts = shares.map(|(part, tenths)| {
        format!("{} {}", percent(tenths as f64 / TENTHS_OF_PERCENT as f64), part.name())
    });
    let parts: Vec<_> = parts.collect();
    if parts.len() > 1 { parts.join(" + ") + " = 100%" } else { parts.concat() }
}

fn engines(profile: &Profile) -> String {
    let figures = [
        ("HMX", profile.hmx_cycles),
        ("HVX", profile.hvx_cycles),
        ("both", profile.overlap_cycles),
        ("DMA in flight", profile.dma_in_flight_cycles),
        ("DMA wait (inferred) up to", profile.dma_wait_cycles),
        ("flush", profile.flush_cycles),
        ("set-up", profile.setup_cycles),
        ("fence", profile.fence_cycles),
    ];
    let present = figures.into_iter().filter(|(_, cycles)| *cycles > Some(Cycles(0)));
    listed(present.map(|(name, cycles)| format!("{name} {}", share(profile, cycles))))
}

fn hvx_phases(profile: &Profile) -> String {
    listed(
        profile
            .hvx_phases
            .iter()
            .map(|phase| format!("{} {}", phase.event, share(profile, Some(phase.cycles)))),
    )
}

fn threads(profile: &Profile) -> String {
    let Some(balance) = &profile.balance else { return String::new() };
    format!(
        "{} of {} did HVX work; the mean thread did {} of the busiest one's",
        balance.threads_used,
        balance.threads_available,
        percent(balance.evenness)
    )
}

fn bubbles(bubbles: &[Bubble], op_cycles: Option<Cycles>) -> Table {
    let mut table = Table::new([
        Column::words("bubble"),
        Column::number("at cycle"),
        Column::number("cycles"),
        Column::number("of op"),
        Column::words("ended by"),
        Column::words("cause (inferred)"),
    ]);
    for bubble in bubbles {
        let thread = bubble.thread.filter(|_| bubble.idle == Idle::All);
        table.row([
            if bubble.idle == Idle::Hmx { "no HMX" } else { "no work" }.to_owned(),
            count(bubble.start.0),
            count(bubble.cycles.0),
            or_unknown(op_cycles, |whole| percent(bubble.share_of(whole))),
            bubble.ended_by.clone() + &thread.map(|thread| format!(", T{thread}")).unwrap_or_default(),
            bubble.waited_for.clone().unwrap_or_else(|| "untraced time".to_owned()),
        ]);
    }
    table
}
