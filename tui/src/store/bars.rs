//! What a batch puts on the timeline: its passes, ops and spans as bars, cut into the leaves of lanes.

use std::ops::Range;
use std::sync::Arc;

use hexprof_analyzer::Phase;
use hexprof_model::{EventKind, ThreadTrace};

use super::lane::{Leaf, Summary};
use super::{OpId, Stored};
use crate::theme::OpColour;

/// Fewer make the index larger, and more make a frame slower.
const BARS_PER_LEAF: usize = 64;

/// In the order in which lanes are shown. The numbers are threads'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LaneKind {
    Passes,
    Ops,
    Hmx(u16),
    Hvx(u16),
    Dma(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LaneId {
    /// `None` for passes, which run over all sessions.
    pub(crate) session: Option<usize>,
    pub(crate) kind: LaneKind,
}

/// What decides a bar's colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Paint {
    Pass(Phase),
    Op(OpColour),
    Event(EventKind),
    Lost,
}

/// What a bar stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BarItem {
    Pass(u32, Phase),
    Op(OpId),
    /// `thread` is a place among the batch's threads, not a thread's number.
    Span {
        batch: usize,
        thread: usize,
        index: usize,
    },
    Lost,
}

pub(super) struct Bar {
    pub(super) time: Range<u64>,
    pub(super) paint: Paint,
    pub(super) item: BarItem,
}

/// Where in its batch a leaf's bars are.
#[derive(Clone, Debug)]
pub(super) enum BarSource {
    Pass { ops: Range<u32> },
    Ops { ops: Range<u32> },
    Spans { thread: u16, dma: bool, spans: Range<u32> },
    Lost { thread: u16 },
}

impl BarSource {
    #[inline]
    pub(super) fn bars(&self, batch: usize, stored: &Stored, mut take: impl FnMut(Bar)) {
        let labelled = &stored.labelled;
        let indices = |range: &Range<u32>| range.start as usize..range.end as usize;
        let placement = &labelled.placement;
        match self {
            Self::Pass { ops } => {
                let label = labelled.labels[ops.start as usize];
                let windows = &stored.windows[indices(ops)];
                let time = windows[0].start..windows[windows.len() - 1].end.max(windows[0].start);
                take(Bar {
                    time,
                    paint: Paint::Pass(label.phase),
                    item: BarItem::Pass(label.pass, label.phase),
                });
            }
            Self::Ops { ops } => {
                for index in indices(ops).filter(|index| labelled.labels[*index].selected) {
                    let paint = Paint::Op(OpColour::of(&labelled.batch.ops[index].shape().op));
                    take(Bar {
                        time: stored.windows[index].clone(),
                        paint,
                        item: BarItem::Op(OpId { batch, index }),
                    });
                }
            }
            Self::Spans { thread, dma, spans } => {
                let thread = usize::from(*thread);
                for (index, span) in indices(spans).zip(&labelled.batch.threads[thread].spans[indices(spans)])
                {
                    if (span.kind() == EventKind::DMA) == *dma {
                        let time = placement.at(span.start())..placement.at(span.end());
                        take(Bar {
                            time,
                            paint: Paint::Event(span.kind()),
                            item: BarItem::Span { batch, thread, index },
                        });
                    }
                }
            }
            Self::Lost { thread } => {
                if let Some(from) = labelled.batch.threads[usize::from(*thread)].lost_from {
                    let start = placement.at(from).min(placement.end_ns);
                    take(Bar { time: start..placement.end_ns, paint: Paint::Lost, item: BarItem::Lost });
                }
            }
        }
    }
}

/// A batch with its leaves. Making one reads every span, so it is not done where frames are drawn.
pub(crate) struct Indexed {
    pub(super) stored: Arc<Stored>,
    pub(super) leaves: Vec<LaneLeaf>,
}

/// A leaf, and the lane that it belongs to.
pub(super) struct LaneLeaf {
    pub(super) id: LaneId,
    pub(super) leaf: Leaf,
}

impl Indexed {
    /// `number` is the batch's place in the store.
    pub(crate) fn new(number: usize, stored: Arc<Stored>) -> Self {
        let mut indexer = Indexer { number, stored: &stored, leaves: Vec::new() };
        if stored.labelled.selected_ops().next().is_some() {
            indexer.add_ops();
            (0..=u16::MAX)
                .zip(&stored.labelled.batch.threads)
                .for_each(|(at, thread)| indexer.add_thread(at, thread));
        }
        Self { leaves: indexer.leaves, stored }
    }
}

struct Indexer<'a> {
    number: usize,
    stored: &'a Stored,
    leaves: Vec<LaneLeaf>,
}

impl Indexer<'_> {
    /// Adds one lane's leaves, which must come in order of time.
    fn add(&mut self, kind: LaneKind, sources: impl IntoIterator<Item = BarSource>) {
        let session = (kind != LaneKind::Passes).then_some(self.stored.labelled.batch.session.id);
        let mut reached = 0;
        for source in sources {
            let covered_until = reached;
            if let Some(summary) = Summary::of_bars(&source, self.number, self.stored, &mut reached) {
                let leaf = Leaf { summary, batch: self.number, source, covered_until };
                self.leaves.push(LaneLeaf { id: LaneId { session, kind }, leaf });
            }
        }
    }

    fn add_ops(&mut self) {
        let labels = &self.stored.labelled.labels;
        let passes = runs(labels, |label| label.pass)
            .filter(|ops| labels[ops.clone()].iter().any(|label| label.selected));
        self.add(
            LaneKind::Passes,
            passes.map(|ops| BarSource::Pass { ops: ops.start as u32..ops.end as u32 }),
        );
        self.add(LaneKind::Ops, leaf_ranges(0..labels.len()).map(|ops| BarSource::Ops { ops }));
    }

    fn add_thread(&mut self, thread: u16, trace: &ThreadTrace) {
        let ranges = self.selected_spans(trace);
        let work = if trace.is_hmx { LaneKind::Hmx(trace.thread) } else { LaneKind::Hvx(trace.thread) };
        for (kind, dma) in [(work, false), (LaneKind::Dma(trace.thread), true)] {
            let spans = ranges.iter().cloned().flat_map(leaf_ranges).map(|spans| BarSource::Spans {
                thread,
                dma,
                spans,
            });
            let lost = (!dma || !trace.is_hmx).then_some(BarSource::Lost { thread });
            self.add(kind, spans.chain(lost));
        }
    }

    /// A stretch of selected ops takes the spans between them too, and at a batch's ends its cache flushes.
    fn selected_spans(&self, trace: &ThreadTrace) -> Vec<Range<usize>> {
        let labels = &self.stored.labelled.labels;
        let ops = &self.stored.labelled.batch.ops;
        let before = |time: Option<_>| trace.spans.partition_point(|span| Some(span.start()) < time);
        let selected = runs(labels, |label| label.selected).filter(|run| labels[run.start].selected);
        let spans = |run: Range<usize>| {
            let first = if run.start == 0 { 0 } else { before(ops[run.start].start) };
            first..if run.end == ops.len() { trace.spans.len() } else { before(ops[run.end - 1].end()) }
        };
        selected.map(spans).collect()
    }
}

/// The stretches of `items` that agree on `key`.
fn runs<T, K: PartialEq>(items: &[T], key: fn(&T) -> K) -> impl Iterator<Item = Range<usize>> {
    items.chunk_by(move |a, b| key(a) == key(b)).scan(0, |end, run| {
        *end += run.len();
        Some(*end - run.len()..*end)
    })
}

fn leaf_ranges(whole: Range<usize>) -> impl Iterator<Item = Range<u32>> {
    let end = whole.end;
    whole.step_by(BARS_PER_LEAF).map(move |start| start as u32..end.min(start + BARS_PER_LEAF) as u32)
}
