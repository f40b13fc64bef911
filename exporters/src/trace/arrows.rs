//! Arrows from each step of a tile to the next.

use foldhash::HashMap;
use hexprof_analyzer::Labelled;
use hexprof_analyzer::tiling::Tile;
use hexprof_model::Span;

/// Up to this many arrows every op has its own. Past that they would slow Perfetto and show nothing new.
const PLENTY: u64 = 100_000;
const OPS_PER_SHAPE_AFTER_THAT: u32 = 2;

#[derive(Default)]
pub(super) struct Ends {
    pub(super) outgoing: Vec<u64>,
    pub(super) incoming: Vec<u64>,
}

#[derive(Default)]
pub(super) struct Arrows {
    drawn: u64,
    ops_linked: HashMap<SessionShape, u32>,
    /// For the batch at hand.
    ends: HashMap<ThreadSpan, Ends>,
}

/// By their ids.
#[derive(PartialEq, Eq, Hash)]
struct SessionShape {
    session: usize,
    shape: usize,
}

#[derive(PartialEq, Eq, Hash)]
struct ThreadSpan {
    thread: u16,
    span: Span,
}

impl Arrows {
    pub(super) fn link(&mut self, labelled: &Labelled) {
        self.ends.clear();
        for op in labelled.selected_ops().filter(|op| op.batch.traced && op.op.complete) {
            let linked = self
                .ops_linked
                .entry(SessionShape { session: op.batch.session.id, shape: op.op.shape().id })
                .or_default();
            if self.drawn >= PLENTY && *linked >= OPS_PER_SHAPE_AFTER_THAT {
                continue;
            }
            *linked += 1;
            for tile in Tile::all_of(op.batch, op.op) {
                for pair in tile.chain().windows(2) {
                    let [from, to] =
                        [pair[0], pair[1]].map(|step| ThreadSpan { thread: step.thread, span: step.span });
                    self.drawn += 1;
                    self.ends.entry(from).or_default().outgoing.push(self.drawn);
                    self.ends.entry(to).or_default().incoming.push(self.drawn);
                }
            }
        }
    }

    #[inline]
    pub(super) fn take(&mut self, thread: u16, span: Span) -> Option<Ends> {
        if self.ends.is_empty() { None } else { self.ends.remove(&ThreadSpan { thread, span }) }
    }

    /// Shape ids start afresh in each log, and arrows' ids go on.
    pub(super) fn begin_log(&mut self) {
        self.ops_linked.clear();
    }
}
