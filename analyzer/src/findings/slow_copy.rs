//! A copy that moves its bytes far more slowly than DMA can: a scalar one, or a strided or transposing one.

use std::sync::Arc;

use hexprof_model::figures::number;
use hexprof_model::{Layout, Node, OpClass, Shape};

use super::{Cause, LogFacts};
use crate::hotspots::ShapeGroup;
use crate::names;

/// The least DMA rate measured on any chip that the backend targets, for a log that names none.
const SLOWEST_DMA_GBPS: f64 = 27.0;
const SLOW: f64 = 0.25;
/// Below this an op's fixed cost is most of its time, whatever its layout.
const SHORTEST_USEC: f64 = 10.0;

pub(super) fn check(facts: &LogFacts, ShapeGroup { group, shape, .. }: &ShapeGroup) -> Option<Cause> {
    let dma_gbps = facts.chip.map_or(SLOWEST_DMA_GBPS, |chip| chip.roofs().ddr_gbps.value);
    let is_long_copy = shape.class() == OpClass::Copy && group.mean_usec >= SHORTEST_USEC;
    let gbps = group.gbps.filter(|gbps| is_long_copy && *gbps < SLOW * dma_gbps)?;
    let share = 1.0 - gbps / dma_gbps;
    let rate = format!("moves {} GB/s", number(gbps));
    let cure = match shape.layout {
        Some(Layout::Transposed) => "transposing in tiles through VTCM, as builds from b12064 do",
        _ => "copying whole rows with 2D DMA, or gathering short ones through VTCM",
    };
    let advice = format!("Try {cure}.{}", avoiding(facts, shape).unwrap_or_default());
    let counts = facts.folds.copy_counters.if_scalar(shape, facts.chip.map(|chip| chip.arch));
    if let Some((counts, elements)) = counts.zip(shape.input(0).and_then(hexprof_model::Tensor::elements)) {
        let seen = format!(
            "{rate}, in {} packets an element, with no HVX packets and no DMA{}.",
            number(counts.packets / counts.ops as f64 / elements.max(1) as f64),
            if counts.are_assumed { " (if the PMU counted the default events)" } else { "" },
        );
        return Some(Cause {
            code: "scalar-copy",
            title: "A copy in scalar code".to_owned(),
            seen,
            advice,
            share,
        });
    }
    let title = match shape.layout? {
        Layout::Contiguous => return None,
        Layout::Transposed => "A slow transposing copy",
        _ => "A slow copy of scattered rows",
    };
    Some(Cause { code: "slow-copy", title: title.to_owned(), seen: format!("{rate}."), advice, share })
}

/// How to do without the copy, if the log names an op beside it.
fn avoiding(facts: &LogFacts, shape: &Shape) -> Option<String> {
    let link = facts.folds.neighbours.of(shape.id)?;
    let name = |node: &Arc<Node>| format!("{} ({})", node.shape.op, names::tensor(node));
    let feeder = link.feeder.as_ref().map(|node| format!("{} write that layout", name(node)));
    let reader = link.reader.as_ref().map(|node| format!("{} read the source as it is", name(node)));
    let ways: Vec<_> = feeder.into_iter().chain(reader).collect();
    (!ways.is_empty()).then(|| format!(" Or drop the copy: let {}.", ways.join(", or ")))
}
