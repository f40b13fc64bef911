//! A kind of op that takes much of a phase, at a small part of what the chip can do.

use std::collections::BTreeMap;

use hexprof_model::Micros;
use hexprof_model::figures::{duration, number};

use super::{Evidence, Finding};
use crate::RoofKind;
use crate::hotspots::Group;

const CODE: &str = "far-from-roof";
const LARGE_SHARE: f64 = 0.15;
const FAR: f64 = 0.25;
/// Another finding explains a group if it puts this much of the group's headroom at stake.
const EXPLAINED: f64 = 0.33;

/// It speaks only of the groups that `others` do not explain.
pub(super) fn check(evidence: &Evidence, others: &[Finding]) -> Vec<Finding> {
    let mut by_op: BTreeMap<_, Vec<&Group>> = BTreeMap::new();
    for (group, shape) in &evidence.groups {
        let Some(roofline) = group.roofline else { continue };
        let own = others.iter().filter(|finding| finding.group == Some(group.number));
        if own.map(|finding| finding.at_stake_usec).sum::<f64>() < EXPLAINED * roofline.headroom_usec {
            by_op.entry((group.identity.phase, shape.op.as_str())).or_default().push(group);
        }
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
