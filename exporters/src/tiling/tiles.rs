//! A row for each tile.

use hexprof_analyzer::tiling::{OpTiling, TileCost};
use hexprof_model::Cycles;
use hexprof_model::figures::count;

use crate::document::{Column, Document, Table};

/// At most `most` rows: the first tiles and the last, where the pipeline fills and drains.
pub(super) fn document(tiling: &OpTiling, most: usize) -> Document {
    let tiles = &tiling.tiles;
    let mut page = Document::new();
    let Some(on_hmx) = tiling.pipeline.as_ref().map(|pipeline| pipeline.on_hmx).filter(|_| most > 0) else {
        return page;
    };
    let owner = if on_hmx { "block" } else { "thread" };
    let engine = if on_hmx { "HMX" } else { "HVX" };
    let titles = ["tile", owner, "gap", "resident", "fetch", "prepare", engine, "output", "store"];
    let mut table = Table::new(titles.map(Column::number));
    let has_blocks = tiles.iter().any(|tile| tile.resident_cycles.is_some());
    let hidden = most.div_ceil(2)..tiles.len().saturating_sub(most / 2);
    for (index, tile) in tiles.iter().enumerate() {
        if !hidden.contains(&index) {
            let owner = if on_hmx { has_blocks.then_some(tile.block) } else { Some(tile.thread.into()) };
            table.row(
                [count(index as u64), owner.map(|owner| count(owner as u64)).unwrap_or_default()]
                    .into_iter()
                    .chain(stages(tile)),
            );
        } else if index == hidden.start {
            table.row(["...".to_owned()]);
        }
    }
    let more = if hidden.is_empty() { String::new() } else { format!(" --tiles {} shows all.", tiles.len()) };
    page.table(table).note(format!(
        "Cycles from each stage's first start to its last end; which tile a span serves is inferred. Gap is \
         {engine}'s idle time before the tile, resident is the loading of what a block keeps in VTCM, and fetch \
         and store are DMA in flight.{more}"
    ));
    page
}

fn stages(tile: &TileCost) -> [String; 7] {
    let stages = [
        tile.gap_cycles,
        tile.resident_cycles,
        tile.fetch_cycles,
        tile.prepare_cycles,
        Some(tile.compute_cycles),
        tile.output_cycles,
        tile.store_cycles,
    ];
    stages.map(|cycles| cycles.map(|Cycles(cycles)| count(cycles)).unwrap_or_default())
}
