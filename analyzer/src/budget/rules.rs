//! What `[[op]]` and `[[pass]]` rules demand.

use std::collections::BTreeSet;

use hexprof_model::figures::counted;

use super::file::{OpRule, PassRule, Pattern, StatedLimit};
use super::outcome::RuleOutcome;
use crate::Phase;
use crate::diff::Run;
use crate::diff::flaws::Flaw;
use crate::diff::run::{GroupKey, PassKind, PassSet, SampledGroup};
use crate::diff::whole::are_enough;

const IN_DAMAGED_PASS: &str = "it runs in a pass that was cut or lost lines";

/// A figure that a limit applies to.
struct Found {
    value: f64,
    /// The op or the kind of pass that it is from.
    origin: String,
}

/// `Err` says why the log does not give them.
type Readings = Result<Vec<Found>, String>;

/// A run's passes of one kind, which a rule selects.
struct Selected<'a> {
    kind: &'a PassKind,
    set: &'a PassSet,
}

/// Means are sums of fractions, and can miss a whole number by this share of it.
const ROUNDING: f64 = 1e-9;

/// Which side of a limit a figure must stay on.
#[derive(Clone, Copy)]
enum Bound {
    AtLeast,
    AtMost,
}

fn at_least(
    key: &'static str,
    limit: Option<StatedLimit>,
    readings: impl FnOnce() -> Readings,
) -> Option<RuleOutcome> {
    bounded(Bound::AtLeast, key, limit, readings)
}

fn at_most(
    key: &'static str,
    limit: Option<StatedLimit>,
    readings: impl FnOnce() -> Readings,
) -> Option<RuleOutcome> {
    bounded(Bound::AtMost, key, limit, readings)
}

/// Compares the worst of `readings` with the limit, if there is one.
fn bounded(
    bound: Bound,
    key: &'static str,
    limit: Option<StatedLimit>,
    readings: impl FnOnce() -> Readings,
) -> Option<RuleOutcome> {
    let StatedLimit(limit) = limit?;
    let sign = match bound {
        Bound::AtLeast => -1.0,
        Bound::AtMost => 1.0,
    };
    let worst = match readings() {
        Ok(all) => all.into_iter().max_by(|a, b| (sign * a.value).total_cmp(&(sign * b.value)))?,
        Err(why) => return Some(RuleOutcome { limit: Some(limit), ..RuleOutcome::fact(key, false, why) }),
    };
    let passed = sign * (worst.value - limit) <= ROUNDING * limit;
    Some(RuleOutcome {
        limit: Some(limit),
        value: Some(worst.value),
        ..RuleOutcome::fact(key, passed, worst.origin)
    })
}

/// Warm-up counts only for a rule that asks for it.
fn selected(run: &Run, phase: Option<Phase>, tokens: Option<u32>) -> Vec<Selected<'_>> {
    let sets: Vec<_> = match phase {
        Some(phase) => run.kinds.iter().filter(|(kind, _)| kind.phase == phase).collect(),
        None => run.measured().collect(),
    };
    let sets = sets.into_iter().map(|(kind, set)| Selected { kind, set });
    sets.filter(|selected| tokens.is_none() || selected.kind.tokens == tokens).collect()
}

/// For each kind of pass, the sum over the `wanted` groups' executions in one pass.
fn per_pass(
    sets: &[Selected],
    wanted: impl Fn(&SampledGroup) -> bool,
    each: fn(&SampledGroup) -> f64,
) -> Vec<Found> {
    let of_set = |Selected { kind, set }: &Selected| {
        let passes = set.whole_passes();
        let groups = set.groups.iter().filter(|group| wanted(group));
        let sum = groups.fold(0.0, |sum, group| sum + group.count_in(&passes) * each(group));
        Found { value: sum / passes.count() as f64, origin: name_of_kind(kind).unwrap_or_default() }
    };
    sets.iter().map(of_set).collect()
}

fn name_of_kind(kind: &PassKind) -> Option<String> {
    (kind.phase != Phase::Other).then(|| kind.to_string())
}

/// Why the passes that a rule selects can show nothing.
pub(super) fn too_few_whole(run: &Run, phase: Option<Phase>, tokens: Option<u32>) -> Option<Flaw> {
    selected(run, phase, tokens).into_iter().find_map(|Selected { kind, set }| {
        let whole = set.whole_count();
        let seen = set.passes.len();
        (!are_enough(whole, seen)).then(|| Flaw::too_few_whole(name_of_kind(kind), whole, seen))
    })
}

fn timed(run: &Run, readings: Vec<Found>) -> Readings {
    match run.runtime {
        Some(runtime) => {
            Err(format!("{runtime}'s cycles are summed over threads and give no time: limit cycles"))
        }
        None => Ok(readings),
    }
}

/// A rule without demands of its own says that what it selects is there.
fn finish(name: &str, found: Result<String, String>, demands: Vec<Option<RuleOutcome>>) -> Vec<RuleOutcome> {
    let demands: Vec<RuleOutcome> = demands.into_iter().flatten().collect();
    let outcomes = match found {
        Ok(_) if !demands.is_empty() => demands,
        Ok(detail) => vec![RuleOutcome::fact("present", true, detail)],
        Err(detail) => vec![RuleOutcome::fact("present", false, detail)],
    };
    outcomes.into_iter().map(|outcome| outcome.of_rule(name)).collect()
}

fn name_of(stated: Option<&String>, words: impl IntoIterator<Item = Option<String>>, all: &str) -> String {
    let words: Vec<String> = words.into_iter().flatten().collect();
    stated.cloned().unwrap_or_else(|| if words.is_empty() { all.to_owned() } else { words.join(" ") })
}

fn pass_words(phase: Option<Phase>, tokens: Option<u32>) -> [Option<String>; 2] {
    [phase.map(|phase| phase.to_string()), tokens.map(|tokens| counted(tokens.into(), "token"))]
}

/// The first few, in order.
fn some_of(texts: impl Iterator<Item = String>) -> String {
    const MAX_NAMED: usize = 4;
    let texts: BTreeSet<String> = texts.collect();
    let more = (texts.len() > MAX_NAMED).then(|| format!("{} more", texts.len() - MAX_NAMED));
    let told: Vec<String> = texts.into_iter().take(MAX_NAMED).chain(more).collect();
    if told.is_empty() { "none".to_owned() } else { told.join("; ") }
}

fn spell(key: &GroupKey) -> String {
    key.node.clone().unwrap_or_else(|| format!("{} {}", key.op, key.dims.as_deref().unwrap_or_default()))
}

impl PassRule {
    pub(super) fn check(&self, run: &Run) -> Vec<RuleOutcome> {
        let sets = selected(run, self.phase, self.tokens);
        let found = match sets.iter().map(|selected| selected.set.whole_count() as u64).sum() {
            0 => Err(format!(
                "no pass matches; the log has {}",
                some_of(run.kinds.keys().map(PassKind::to_string))
            )),
            passes => Ok(counted(passes, "pass")),
        };
        let walls = || {
            let walls = sets.iter().map(|Selected { kind, set }| {
                Some(Found { value: set.wall?.usec, origin: kind.to_string() })
            });
            walls
                .collect::<Option<_>>()
                .ok_or_else(|| "unknown: it needs host timestamps, or passes that arrived apart".to_owned())
        };
        let sums = |each| per_pass(&sets, |_| true, each);
        let demands = vec![
            at_most("max_op_usec", self.max_op_usec, || timed(run, sums(|group| group.mean.usec))),
            at_most("max_cycles", self.max_cycles, || Ok(sums(|group| group.mean.cycles))),
            at_most("max_wall_usec", self.max_wall_usec, walls),
        ];
        finish(
            &name_of(self.name.as_ref(), pass_words(self.phase, self.tokens), "every pass"),
            found,
            demands,
        )
    }
}

impl OpRule {
    pub(super) fn check(&self, run: &Run) -> Vec<RuleOutcome> {
        let sets = selected(run, self.phase, self.tokens);
        let groups: Vec<&SampledGroup> = sets
            .iter()
            .flat_map(|selected| &selected.set.groups)
            .filter(|group| self.selects(group))
            .collect();
        let found = match groups.iter().map(|group| group.mean.executions as u64).sum() {
            0 if self.forbids() && !sets.is_empty() => Ok("none".to_owned()),
            0 => Err(self.near_misses(run)),
            ops => Ok(counted(ops, "op")),
        };
        let each = |figure: fn(&SampledGroup) -> f64| {
            groups.iter().map(|group| Found { value: figure(group), origin: spell(&group.key) }).collect()
        };
        let sums = |figure| per_pass(&sets, |group| self.selects(group), figure);
        let demands = vec![
            self.kernel.as_ref().map(|path| takes_path(&groups, path)),
            at_most("max_usec", self.max_usec, || timed(run, each(|group| group.mean.usec))),
            at_most("max_cycles", self.max_cycles, || Ok(each(|group| group.mean.cycles))),
            at_most("max_slowest_usec", self.max_slowest_usec, || {
                timed(run, each(|group| group.slowest.0 as f64))
            }),
            at_most("max_usec_per_pass", self.max_usec_per_pass, || {
                timed(run, sums(|group| group.mean.usec))
            }),
            at_most("max_cycles_per_pass", self.max_cycles_per_pass, || Ok(sums(|group| group.mean.cycles))),
            at_least("min_count_per_pass", self.min_count_per_pass, || Ok(sums(|_| 1.0))),
            at_most("max_count_per_pass", self.max_count_per_pass, || {
                let counts = sums(|_| 1.0);
                let is_only_in_damaged_passes =
                    !groups.is_empty() && counts.iter().all(|count| count.value == 0.0);
                if self.forbids() && is_only_in_damaged_passes {
                    Err(IN_DAMAGED_PASS.to_owned())
                } else {
                    Ok(counts)
                }
            }),
        ];
        let patterns =
            [&self.op, &self.node, &self.dims, &self.types].map(|own| Some(own.as_ref()?.text.clone()));
        let words = patterns.into_iter().chain([self.layout.map(|layout| layout.to_string())]);
        finish(
            &name_of(self.name.as_ref(), words.chain(pass_words(self.phase, self.tokens)), "every op"),
            found,
            demands,
        )
    }

    /// Whether it demands that its ops are absent, and so holds if nothing matches.
    fn forbids(&self) -> bool {
        self.max_count_per_pass.is_some_and(|StatedLimit(count)| count == 0.0)
    }

    fn selects(&self, SampledGroup { key, .. }: &SampledGroup) -> bool {
        let holds =
            |pattern: &Option<Pattern>, text: Option<&String>, matches: fn(&Pattern, &str) -> bool| {
                pattern.as_ref().is_none_or(|pattern| text.is_some_and(|text| matches(pattern, text)))
            };
        holds(&self.op, Some(&key.op), Pattern::matches)
            && holds(&self.node, key.node.as_ref(), Pattern::matches)
            && holds(&self.dims, key.dims.as_ref(), Pattern::matches_operands)
            && holds(&self.types, key.types.as_ref(), Pattern::matches_operands)
            && (self.layout.is_none() || self.layout == key.layout)
    }

    /// The op may have been fused, or have another shape.
    fn near_misses(&self, run: &Run) -> String {
        let stem = self.op.as_ref().map(|op| op.text.trim_matches('*').to_uppercase());
        let keys = run.measured().flat_map(|(_, set)| &set.groups).map(|group| &group.key);
        let mut near = keys
            .filter(|key| stem.as_ref().is_some_and(|stem| key.op.to_uppercase().contains(stem)))
            .peekable();
        match near.peek() {
            Some(_) => format!("no op matches; the log has {}", some_of(near.map(spell))),
            None => "no op matches".to_owned(),
        }
    }
}

fn takes_path(groups: &[&SampledGroup], wanted: &Pattern) -> RuleOutcome {
    let paths =
        groups.iter().flat_map(|group| group.kernels.iter().map(move |path| (group, path.as_deref())));
    let others = paths.filter(|(_, path)| !path.is_some_and(|path| wanted.matches(path)));
    let others: Vec<String> = others
        .map(|(group, path)| {
            format!("{} took {}", spell(&group.key), path.unwrap_or("a path that the log does not name"))
        })
        .collect();
    if others.is_empty() {
        return RuleOutcome::fact("kernel", true, wanted.text.clone());
    }
    RuleOutcome::fact("kernel", false, format!("not {}: {}", wanted.text, some_of(others.into_iter())))
}
