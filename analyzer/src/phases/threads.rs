//! Some forks trace things that are not the work of HVX threads: spans that only enclose other spans, and a thread
//! that only drives DMA. This file recognises them.

use hexprof_model::{Batch, EventKind, Op, Span, ThreadTrace};

/// A span of an unknown name that covers this much of a traced op is around the op, and no step of it.
const AROUND_THE_OP: f64 = 0.9;
/// To see whether a span encloses others, only this many of the spans after it are checked.
const SPANS_AHEAD: usize = 16;
/// An HVX thread shows other work than DMA within this many spans.
const SPANS_SAMPLED: usize = 256;

/// Whether the span's name says nothing of the work in it.
pub(super) fn is_unknown(span: &Span) -> bool {
    span.kind().known_name().is_none() && !span.kind().is_hvx()
}

/// A thread's `spans` in `op`, without those of unknown names that only enclose others. Such a span would hide
/// every wait and step inside it. The result is stored in `kept` if any span is dropped.
pub(super) fn without_wrappers<'a>(
    batch: &Batch,
    op: &Op,
    spans: &'a [Span],
    kept: &'a mut Vec<Span>,
) -> &'a [Span] {
    if !spans.iter().any(is_unknown) {
        return spans;
    }
    let has_other_spans = spans.len() > 1 || batch.spans_of(op).nth(1).is_some();
    let is_wrapper = |index: usize, span: &Span| {
        let is_inside = |other: &Span| span.start() <= other.start() && other.end() <= span.end();
        // Of two spans that start together, either can come first.
        let mut near = spans[..index].last().into_iter().chain(spans[index + 1..].iter().take(SPANS_AHEAD));
        near.any(is_inside)
            || (has_other_spans && span.cycles().0 as f64 >= AROUND_THE_OP * op.cycles.0 as f64)
    };
    kept.clear();
    let steps =
        spans.iter().enumerate().filter(|(index, span)| !(is_unknown(span) && is_wrapper(*index, span)));
    kept.extend(steps.map(|(_, span)| *span));
    kept
}

/// Whether this is the thread that some builds keep for driving DMA. It is no HVX thread.
///
/// An HVX thread too can log nothing but DMA, in a copy. So the thread must also lie beyond the HVX threads:
/// those that the log states, or else those that did HVX work in this batch.
pub fn only_drives_dma(batch: &Batch, trace: &ThreadTrace) -> bool {
    let sample = |trace: &'_ ThreadTrace| trace.spans.len().min(SPANS_SAMPLED);
    if trace.spans.is_empty() || trace.spans[..sample(trace)].iter().any(|span| span.kind() != EventKind::DMA)
    {
        return false;
    }
    let computes =
        |other: &&ThreadTrace| other.spans[..sample(other)].iter().any(|span| span.kind().is_hvx());
    let seen = || batch.threads.iter().rfind(computes).map(|last| u32::from(last.thread) + 1);
    batch.run.hvx_threads.or_else(seen).is_some_and(|hvx_threads| u32::from(trace.thread) >= hvx_threads)
}
