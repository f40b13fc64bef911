//! Cycles by source line.
//!
//! A packet holds up to four instructions, which may come from four lines, and the compiler ties it to one.
//! So a line's neighbours may carry some of its time. The system's functions have no lines: their time goes
//! to the line that calls them, which is the one that a user can change.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use hexprof_model::code::{Helper, Place, Site, SourceFrame};
use serde::Serialize;

use super::usage::UsageSum;
use super::{OpsProfile, Usage};

/// One line of one file, wherever it was inlined.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LineRow {
    /// Its `function`, `file` and `line`. The last two are never `None`.
    #[serde(flatten)]
    pub frame: SourceFrame,
    /// Its figures, with those of the system's functions that it calls.
    #[serde(flatten)]
    pub usage: Usage,
    /// Where its costliest copy was inlined, from the inside out.
    pub inlined_into: Vec<SourceFrame>,
    /// Of its cycles, those in the compiler's routines for soft floats and division.
    pub soft_call_cycles: u64,
    /// The line's text, if it was asked for and found.
    pub source: Option<String>,
}

#[derive(Default)]
struct LineSum<'a> {
    usage: UsageSum,
    soft_call_cycles: u64,
    /// Cycles by the frames from this line outwards.
    copies: BTreeMap<&'a [SourceFrame], u64>,
}

/// The packet of the library that is at work: the site itself, or the call of a system function.
pub(crate) fn own_site(place: &Place) -> Option<&Arc<Site>> {
    place.sites().find(|site| site.address.is_some())
}

/// The frames of [`own_site`] from the first that has a line.
pub(crate) fn frames_with_line(place: &Place) -> Option<&[SourceFrame]> {
    let frames = &own_site(place)?.frames;
    frames.get(frames.iter().position(|frame| frame.line.is_some())?..)
}

/// The costliest first. Empty without debug information.
pub(super) fn rows(profile: &OpsProfile) -> Vec<LineRow> {
    let mut sums: BTreeMap<_, LineSum<'_>> = BTreeMap::new();
    for (place, spent) in profile.samples() {
        let Some(frames) = frames_with_line(place) else { continue };
        let sum = sums.entry((&frames[0].file, frames[0].line)).or_default();
        sum.usage.add(&place.site, spent);
        if Helper::named(place.site.function()).is_some() {
            sum.soft_call_cycles = sum.soft_call_cycles.saturating_add(spent.cycles);
        }
        let copy = sum.copies.entry(frames).or_default();
        *copy = copy.saturating_add(spent.cycles);
    }
    let whole = profile.cycles();
    let row = |sum: LineSum<'_>| {
        let (frames, _) = sum.copies.into_iter().max_by_key(|copy| copy.1)?;
        Some(LineRow {
            frame: frames[0].clone(),
            usage: sum.usage.usage(whole),
            inlined_into: frames[1..].to_vec(),
            soft_call_cycles: sum.soft_call_cycles,
            source: None,
        })
    };
    let mut rows: Vec<_> = sums.into_values().filter_map(row).collect();
    rows.sort_by_key(|row| Reverse(row.usage.cycles));
    rows
}
