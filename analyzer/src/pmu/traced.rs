//! What a mode 3 run adds to the counters.

use hexprof_model::EventKind;

use crate::LabelledOp;

/// The cycles with HMX busy, HVX busy and DMA in flight. `None` unless the op was traced in full.
pub(super) fn engines(LabelledOp { batch, op, .. }: LabelledOp) -> Option<[u64; 3]> {
    let end = op.end().filter(|_| batch.traced && op.complete)?.0;
    let union = |is_wanted: fn(EventKind) -> bool| {
        let spans = batch.spans_of(op).flat_map(|(_, spans)| spans).filter(|span| is_wanted(span.kind()));
        let mut spans: Vec<_> = spans.map(|span| (span.start().0, span.end().0.min(end))).collect();
        spans.sort_unstable();
        let add = |(sum, reached): (u64, u64), (start, end): (u64, u64)| {
            (sum + end.saturating_sub(start.max(reached)), reached.max(end))
        };
        spans.into_iter().fold((0, 0), add).0
    };
    Some([
        union(|kind| kind == EventKind::HMX_COMP),
        union(EventKind::is_hvx),
        union(|kind| kind == EventKind::DMA),
    ])
}
