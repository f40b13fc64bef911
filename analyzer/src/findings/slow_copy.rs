//! A strided or transposing copy that moves its bytes far more slowly than DMA can.

use std::sync::Arc;

use hexprof_model::figures::{duration, number};
use hexprof_model::{Layout, Node, OpClass};

use super::{Evidence, Finding, named};
use crate::names;

/// The least DMA rate measured on any chip that the backend targets, for a log that names none.
const SLOWEST_DMA_GBPS: f64 = 27.0;
const SLOW: f64 = 0.25;
/// Below this an op's fixed cost is most of its time, whatever its layout.
const SHORTEST_USEC: f64 = 10.0;

pub(super) fn check(evidence: &Evidence) -> Vec<Finding> {
    let dma_gbps = evidence.chip.map_or(SLOWEST_DMA_GBPS, |chip| chip.roofs().ddr_gbps.value);
    let copies = evidence
        .groups
        .iter()
        .filter(|(group, shape)| shape.class() == OpClass::Copy && group.mean_usec >= SHORTEST_USEC);
    let findings = copies.filter_map(|(group, shape)| {
        let layout = shape.layout.filter(|layout| *layout != Layout::Contiguous)?;
        let gbps = group.gbps.filter(|gbps| *gbps < SLOW * dma_gbps)?;
        let link = evidence.neighbours.of(shape.id).cloned().unwrap_or_default();
        let neighbour = |node: Option<Arc<Node>>| {
            node.map_or("an op that the log does not name".to_owned(), |node| {
                format!("{} ({})", node.shape.op, names::tensor(&node))
            })
        };
        let advice = match layout {
            Layout::Transposed => "or transpose in tiles through VTCM, as builds from b12064 do",
            _ => "or make the rows that it copies longer",
        };
        let message = format!(
            "A {layout} {} takes {}, {}, at {} GB/s. It is fed by {} and read by {}. Try having one of those \
             take the other's layout, {advice}.",
            named(shape),
            duration(group.total_usec.0 as f64),
            evidence.share_of_phase(group.total_usec, group.identity.phase).1,
            number(gbps),
            neighbour(link.feeder),
            neighbour(link.reader),
        );
        Some(Finding::of_group(
            "slow-copy",
            group.total_usec.0 as f64 * (1.0 - gbps / dma_gbps),
            group,
            message,
        ))
    });
    findings.collect()
}
