//! Tiles of the kernels without HMX: each thread pops a transfer, computes, and may push a write.

use hexprof_model::{Batch, Cycles, EventKind, Op, Span};

use super::{Stage, Step, Tile};

/// `stores` says whether results leave by DMA.
pub(super) fn of(batch: &Batch, op: &Op, stores: bool) -> Vec<Tile> {
    let threads = batch.spans_of(op).flat_map(|(trace, spans)| of_thread(trace.thread, spans, stores));
    let mut tiles: Vec<Tile> = threads.collect();
    let of_main = tiles.iter().take_while(|tile| tile.compute.thread == 0).skip(1);
    let block_starts: Vec<Cycles> =
        of_main.filter_map(|tile| tile.steps(Stage::Resident).next()).map(|step| step.span.start()).collect();
    for tile in &mut tiles {
        tile.block = block_starts.partition_point(|start| *start <= tile.compute.span.start());
    }
    tiles
}

fn of_thread(thread: u16, spans: &[Span], stores: bool) -> Vec<Tile> {
    let step = |stage, span| Step { stage, thread, span };
    let mut tiles = Vec::<Tile>::new();
    let mut resident = Vec::new();
    let mut reads = Vec::new();
    let mut popped = 0;
    let mut has_computed = false;
    for &span in spans {
        match (span.kind(), tiles.last_mut()) {
            (EventKind::DMA, Some(tile)) if stores && has_computed => {
                tile.steps.push(step(Stage::Store, span));
            }
            (EventKind::DMA, _) => reads.push(span),
            (EventKind::HVX_A_QUANT | EventKind::HVX_A_PREP, _) => resident.push(step(Stage::Resident, span)),
            (EventKind::HVX_COMP, last) => {
                // Of several pops, the earlier ones are placeholders.
                let ready = reads[popped..].iter().take_while(|read| read.end() <= span.start());
                let fetch = ready.inspect(|_| popped += 1).last().map(|read| step(Stage::Fetch, *read));
                match last {
                    // A product ends by copying its results out of VTCM.
                    Some(tile) if !stores && fetch.is_none() && popped > 0 => {
                        tile.steps.push(step(Stage::Output, span));
                    }
                    _ => tiles.push(Tile {
                        steps: fetch.into_iter().chain(resident.drain(..)).collect(),
                        ..Tile::new(thread, span)
                    }),
                }
            }
            _ => {}
        }
        has_computed = span.kind() == EventKind::HVX_COMP;
    }
    tiles
}
