//! A kind of op that takes much of a phase, at a small part of what the chip can do, for no cause that the log
//! shows.

use std::collections::BTreeMap;

use hexprof_model::figures::number;
use hexprof_model::{Micros, OpClass};

use super::cause::{Diagnosis, phase_of};
use super::{Cause, LogFacts, hot_code};
use crate::hotspots::ShapeGroup;

const LARGE_SHARE: f64 = 0.15;
const FAR: f64 = 0.25;
/// A cause explains a group if it puts this much of the group's headroom at stake.
const EXPLAINED: f64 = 0.33;
/// An op this short is mostly the cost of starting one.
const SHORT_USEC: f64 = 10.0;
const VECTOR_BYTES: u64 = 128;
const MANY_ROWS: u64 = 64;

/// It speaks only of the groups that the `known` causes do not explain.
pub(super) fn causes<'a>(facts: &'a LogFacts, known: &[Diagnosis]) -> Vec<Diagnosis<'a>> {
    let mut explained: BTreeMap<usize, f64> = BTreeMap::new();
    for diagnosis in known {
        *explained.entry(diagnosis.ops.group.number).or_default() += diagnosis.at_stake_usec();
    }
    let by_code = hot_code::explained(facts);
    let mut by_op: BTreeMap<_, Vec<&ShapeGroup>> = BTreeMap::new();
    for ops in &facts.groups {
        let explained =
            explained.get(&ops.group.number).into_iter().chain(by_code.get(&ops.shape.id)).sum::<f64>();
        if ops.group.roofline.is_some_and(|roofline| explained < EXPLAINED * roofline.headroom_usec) {
            by_op.entry((phase_of(ops), ops.shape.op.as_str())).or_default().push(ops);
        }
    }
    by_op.retain(|(phase, _), groups| {
        let usec = groups.iter().map(|ops| ops.group.total_usec).sum::<Micros>().0 as f64;
        let headroom: f64 = groups.iter().filter_map(|ops| Some(ops.group.roofline?.headroom_usec)).sum();
        usec >= LARGE_SHARE * facts.phase_usec(*phase) && headroom >= (1.0 - FAR) * usec
    });
    by_op
        .into_values()
        .flatten()
        .filter_map(|ops| Some(Diagnosis { ops, cause: cause(facts, ops)? }))
        .collect()
}

fn cause(facts: &LogFacts, ShapeGroup { group, shape, .. }: &ShapeGroup) -> Option<Cause> {
    let roofline = group.roofline?;
    let percent = 100.0 * roofline.fraction;
    let is_attention = shape.class() == OpClass::Attention;
    let result = shape
        .output()
        .filter(|result| shape.class() == OpClass::Streaming && result.rows() > Some(MANY_ROWS));
    let row_bytes = result.and_then(|result| result.ty.bytes(result.dims[0])).unwrap_or(VECTOR_BYTES);
    let advice = match facts.traced.profile(group) {
        Some(profile) => format!("{} `hexprof phases` draws the op.", profile.verdict.sentence()),
        None if row_bytes < VECTOR_BYTES => format!(
            "Its rows have only {row_bytes} bytes, and a vector has {VECTOR_BYTES}. Try working across rows, or a layout \
             with a longer dim 0."
        ),
        None if facts.runs.iter().any(|run| run.is_emulated()) => {
            "`hexprof code` shows its hottest functions and lines.".to_owned()
        }
        None if group.mean_usec < SHORT_USEC => {
            "So short an op is mostly the cost of starting one. Try fusing it with the op beside it."
                .to_owned()
        }
        None => format!(
            "The log does not show why. Try GGML_HEXAGON_PROFILE=3 and `hexprof phases --filter '{}'`.",
            regex::escape(&shape.op)
        ),
    };
    Some(Cause {
        code: "far-from-roof",
        title: format!("{} is far from its roof", if is_attention { "Attention" } else { &shape.op }),
        seen: format!(
            "reaches {} {}% of the {} roof (inferred).",
            if group.bytes_at_most { "at most" } else { "about" },
            if percent < 1.0 { number(percent) } else { format!("{percent:.0}") },
            roofline.roof.name(),
        ),
        advice,
        share: 1.0,
    })
}
