//! Cycles by loop. Each packet counts for the innermost loop around it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hexprof_model::code::{Site, SourceFrame};
use serde::Serialize;

use super::lines::own_site;
use super::usage::UsageSum;
use super::{OpsProfile, Usage};

/// A hardware or branch loop, without the loops inside it and the library's functions that it calls.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LoopRow {
    /// The innermost function that holds all of it, and its first line there.
    #[serde(flatten)]
    pub frame: SourceFrame,
    /// The function that was really called.
    pub symbol: String,
    /// The offset of its first packet.
    pub address: u32,
    /// 1 for an outermost loop.
    pub depth: usize,
    /// How often its first packet ran. An unrolled loop does several of the source's turns in one.
    pub turns: u64,
    /// `None` for a loop that only spun.
    pub cycles_per_turn: Option<f64>,
    /// Of its cycles, those in the system's functions.
    pub system_cycles: u64,
    /// Its figures, with those of the system's functions that it calls.
    #[serde(flatten)]
    pub usage: Usage,
}

#[derive(Default)]
struct LoopSum<'a> {
    usage: UsageSum,
    turns: u64,
    system_cycles: u64,
    sites: Vec<&'a Site>,
}

/// The costliest first.
pub(crate) fn rows(profile: &OpsProfile) -> Vec<LoopRow> {
    let mut sums: BTreeMap<_, LoopSum<'_>> = BTreeMap::new();
    for (place, spent) in profile.samples() {
        let Some(site) = own_site(place) else { continue };
        let Some(&start) = site.loops.last() else { continue };
        let sum = sums.entry((site.function(), start, site.loops.len())).or_default();
        sum.usage.add(&place.site, spent);
        sum.sites.push(site);
        if place.site.address.is_none() {
            sum.system_cycles = sum.system_cycles.saturating_add(spent.cycles);
        }
        if place.site.address == Some(start) {
            sum.turns = sum.turns.saturating_add(spent.packets);
        }
    }
    let whole = profile.cycles();
    let row = |((symbol, address, depth), sum): ((&str, u32, usize), LoopSum<'_>)| LoopRow {
        frame: common_frame(&sum.sites).unwrap_or_else(|| SourceFrame::new(symbol.into(), None, None)),
        symbol: symbol.to_owned(),
        address,
        depth,
        turns: sum.turns,
        cycles_per_turn: (sum.turns > 0).then(|| sum.usage.spent.cycles as f64 / sum.turns as f64),
        system_cycles: sum.system_cycles,
        usage: sum.usage.usage(whole),
    };
    let mut rows: Vec<_> = sums.into_iter().map(row).collect();
    rows.sort_by_key(|row| Reverse(row.usage.cycles));
    rows
}

/// The innermost frame that holds all the sites. It follows their inlined calls from the outside in, and stops at
/// the first level where they differ. There it takes the lowest line.
fn common_frame(sites: &[&Site]) -> Option<SourceFrame> {
    let with_lines = sites.iter().filter(|site| site.frames.iter().any(|frame| frame.line.is_some()));
    let mut stacks: Vec<_> = with_lines.map(|site| site.frames.iter().rev()).collect();
    let mut common = None;
    while let Some(level) = stacks.iter_mut().map(Iterator::next).collect::<Option<Vec<_>>>() {
        let Some(first) = level.iter().filter(|frame| frame.line.is_some()).min_by_key(|frame| frame.line)
        else {
            break;
        };
        common = Some((*first).clone());
        if level.iter().any(|frame| frame != first) {
            break;
        }
    }
    common
}
