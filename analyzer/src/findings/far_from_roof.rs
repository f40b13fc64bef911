//! A kind of op that takes much of a phase, at a small part of what the chip can do.

use std::collections::BTreeMap;

use hexprof_model::figures::{duration, number};
use hexprof_model::{Micros, Shape};

use super::{Evidence, Finding};
use crate::RoofKind;
use crate::hotspots::Group;

pub(super) const CODE: &str = "far-from-roof";
const LARGE_SHARE: f64 = 0.15;
const FAR: f64 = 0.25;

/// Such an op's time is mostly a wait for another NPU, which no roof bounds.
fn waits(shape: &Shape) -> bool {
    shape.parts().any(|part| part.starts_with("FENCE") || ["ALLREDUCE", "MDEV_GROUP"].contains(&part))
}

pub(super) fn check(evidence: &Evidence) -> Vec<Finding> {
    let mut by_op: BTreeMap<_, Vec<&Group>> = BTreeMap::new();
    let with_roof = evidence.groups.iter().filter(|(group, shape)| group.roofline.is_some() && !waits(shape));
    for (group, shape) in with_roof {
        by_op.entry((group.identity.phase, shape.op.as_str())).or_default().push(group);
    }
    let findings = by_op.into_iter().filter_map(|((phase, op), groups)| {
        let usec: Micros = groups.iter().map(|group| group.total_usec).sum();
        let headroom: f64 = groups.iter().filter_map(|group| Some(group.roofline?.headroom_usec)).sum();
        let ((share, of_phase), fraction) = (evidence.share_of_phase(usec, phase), 1.0 - headroom / usec.0 as f64);
        if share < LARGE_SHARE || fraction > FAR {
            return None;
        }
        let costliest = groups[0];
        let is_traced = evidence.runs.iter().any(|run| run.profile_mode == Some(3));
        let message = format!(
            "{} is {of_phase} ({}) and far from the roof: about {}% of the {} roof (inferred). Try {}`hexprof phases \
             --filter '{}'` to see what holds it up.",
            if op == "FLASH_ATTN_EXT" { "Attention (FLASH_ATTN_EXT)" } else { op },
            duration(usec.0 as f64),
            if fraction < 0.01 { number(fraction * 100.0) } else { format!("{:.0}", fraction * 100.0) },
            if costliest.roofline?.roof == RoofKind::Compute { "compute" } else { "memory" },
            if is_traced { "" } else { "GGML_HEXAGON_PROFILE=3 and " },
            regex::escape(op),
        );
        Some(Finding::of_group(CODE, headroom, costliest, message))
    });
    findings.collect()
}
