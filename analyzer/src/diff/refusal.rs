//! Why a comparison gets no verdict.
//!
//! A run that failed gets none. Nor does a run that lost work, which its own log may not show: a prompt that lost
//! one of its batches looks like a smaller graph. Only the other side shows the loss. So when a run lacks ops,
//! that counts as a gain only if its batch lines or its repeated passes show that it lost no lines.

use hexprof_model::Warning;

use super::align::{Match, Per};
use super::amount::{AFTER, COUNT_ROUNDING, other_side};
use super::flaws::Flaw;
use super::run::Run;
use super::section_table::{RunPasses, SectionTable};
use super::whole::are_enough;
use crate::Phase;

/// The reason as a clause, and as a warning with its cure.
pub(super) struct Refusal {
    pub(super) clause: String,
    pub(super) warning: Warning,
}

/// The gravest reason, if there is one.
pub(super) fn find(sides: [&[Run]; 2], matches: &[Match], tables: &[SectionTable]) -> Option<Refusal> {
    let any_gets_further = sides.into_iter().flatten().any(|run| !run.only_warms_up());
    let checks: [&dyn Fn(usize, usize) -> Option<Flaw>; 5] = [
        &|side, run| sides[side][run].own_flaw(),
        &|side, run| (any_gets_further && sides[side][run].only_warms_up()).then_some(Flaw::OnlyWarmsUp),
        &|side, run| tables.iter().find_map(|table| too_few_whole(table, side, run)),
        &|side, run| lost_kind(&sides[side][run], sides[other_side(side)], matches),
        // A profile of nodes has its own totals, which show any loss, so it needs no such check.
        &|side, run| {
            tables
                .iter()
                .filter(|_| sides[side][run].has_times())
                .find_map(|table| lacks_work(table, side, run))
        },
    ];
    for check in checks {
        for (side, name) in ["before", "after"].into_iter().enumerate() {
            for run in 0..sides[side].len() {
                let Some(flaw) = check(side, run) else { continue };
                let run = match sides[side].len() {
                    1 => format!("the {name} run"),
                    _ => format!("run {} of the {name} side", run + 1),
                };
                return Some(Refusal { clause: flaw.told(&run), warning: flaw.warning(&run) });
            }
        }
    }
    None
}

fn too_few_whole(table: &SectionTable, side: usize, run: usize) -> Option<Flaw> {
    let sets = || table.sources_of(side, run).map(|source| source.set);
    let seen = sets().map(|set| set.passes.len()).sum();
    let whole = sets().map(super::run::PassSet::whole_count).sum();
    let kind = || (table.name.phase != Phase::Other).then(|| table.name.to_string());
    (seen > 0 && !are_enough(whole, seen)).then(|| Flaw::too_few_whole(kind(), whole, seen))
}

/// Finds a kind of pass that only the other side has, in a run that lost lines. The remains of a damaged pass can
/// look like another kind of pass, or like no pass at all.
fn lost_kind(run: &Run, others: &[Run], matches: &[Match]) -> Option<Flaw> {
    let lost_lines = run.scraps > 0 || run.measured().any(|(_, set)| set.whole_count() < set.passes.len());
    let mut kinds = others.iter().flat_map(Run::measured).filter(|(_, set)| set.whole_count() > 0);
    let is_matched = |kind| matches.iter().any(|found| found.kinds.contains(kind));
    let (lone, _) = kinds.find(|(kind, _)| lost_lines && !is_matched(kind))?;
    Some(Flaw::LacksWork(format!("a kind of pass ({lone})")))
}

/// How a run's ops in a pass differ in number from the other side's. Fused ops have been accounted for.
#[derive(Default)]
struct CountGap {
    lacks_some: bool,
    /// Of an op that it does have.
    lacks_repeats: bool,
    has_more: bool,
}

impl CountGap {
    fn of(table: &SectionTable, side: usize, run: usize) -> Self {
        let mut counts = Self::default();
        for line in table.lines.iter().filter(|line| line.fusion.is_none()) {
            let own = line.amounts.0[side][run].map_or(0.0, |amount| amount.count);
            let other = line.amounts.0[other_side(side)]
                .iter()
                .flatten()
                .map(|amount| amount.count)
                .fold(0.0, f64::max);
            counts.lacks_some |= own < other - COUNT_ROUNDING;
            counts.lacks_repeats |= own < other - COUNT_ROUNDING && own > COUNT_ROUNDING;
            counts.has_more |= own > other + COUNT_ROUNDING;
        }
        counts
    }
}

fn lacks_work(table: &SectionTable, side: usize, run: usize) -> Option<Flaw> {
    let own = table.sources_of(side, run).max_by_key(|source| source.set.whole_count())?;
    let others = || table.sources.iter().filter(|source| source.side != side);
    let counts = CountGap::of(table, side, run);
    let only_lacks = counts.lacks_some && !counts.has_more;
    let layers = &own.set.assurance.layers;
    let deeper =
        || others().map(|other| &other.set.assurance.layers).filter(|other| other.len() > layers.len());
    let has_fewer_layers = deeper().next().is_some();
    let lacks_inner_layers =
        deeper().any(|other| other.last() == layers.last() && other.first() == layers.first());
    let is_spliced = others().any(|other| (1..attention_sizes(own)).contains(&attention_sizes(other)));
    let what = match table.per {
        Per::Op => (only_lacks && side == AFTER).then_some("cases"),
        Per::Token => (has_fewer_layers && side == AFTER).then_some("layers"),
        Per::Pass if table.contexts_differ && own.set.whole_count() < own.set.passes.len() => {
            Some("whole passes at a length of context")
        }
        Per::Pass if table.contexts_differ && is_spliced => Some("the end of a pass"),
        Per::Pass if lacks_inner_layers || (has_fewer_layers && only_lacks) => Some("layers"),
        Per::Pass if only_lacks && side == AFTER && others().any(|other| has_only_batches_of(own, other)) => {
            Some("whole batches")
        }
        Per::Pass => others().any(|other| may_hide_a_loss(own, other, &counts)).then_some("ops"),
    };
    what.map(|what| Flaw::LacksWork(what.to_owned()))
}

fn attention_sizes(source: &RunPasses) -> usize {
    source.set.passes.iter().filter(|pass| pass.is_whole).map(|pass| pass.attention_sizes).max().unwrap_or(0)
}

/// A real change to a graph changes some batch. Here the remaining ones are all as they were.
fn has_only_batches_of(own: &RunPasses, other: &RunPasses) -> bool {
    let batches = own.set.assurance.batches.as_ref().zip(other.set.assurance.batches.as_ref());
    batches.is_some_and(|(own, other)| own.is_subset(other))
}

fn may_hide_a_loss(own: &RunPasses, other: &RunPasses, counts: &CountGap) -> bool {
    /// So many passes do not all lose the same lines by chance.
    const AGREEING_PASSES: usize = 3;
    let assurance = &own.set.assurance;
    let whole = own.set.whole_count();
    let is_counted = assurance.batches.is_some();
    let shows_loss = assurance.has_gaps || (whole < own.set.passes.len() && whole < AGREEING_PASSES);
    // Without batch lines, the other side's pass can also be two damaged ones that read as one.
    let other_is_unsure = other.set.assurance.has_gaps && other.set.assurance.batches.is_none();
    if is_counted {
        return counts.lacks_some
            && shows_loss
            && assurance.batches_in_pass < other.set.assurance.batches_in_pass;
    }
    let is_unconfirmed = whole < AGREEING_PASSES || other.set.assurance.batches.is_some();
    // A filter that drops one op's lines from every pass reads exactly like that op's removal.
    let looks_thinned = !counts.has_more || (counts.lacks_repeats && is_unconfirmed);
    counts.lacks_some && (shows_loss || other_is_unsure || (own.side == AFTER && looks_thinned))
}
