use std::sync::Arc;

use hexprof_model::{Batch, Cycles, EventKind, Op, Span, ThreadTrace};

use super::*;

const DMA: EventKind = EventKind::DMA;
const HVX: EventKind = EventKind::HVX_COMP;
const HMX: EventKind = EventKind::HMX_COMP;

#[derive(Clone, Copy)]
struct ThreadSpan {
    thread: u16,
    span: Span,
}

fn span(thread: u16, kind: EventKind, start: u64, end: u64) -> ThreadSpan {
    ThreadSpan { thread, span: Span::new(kind, 0, Cycles(start), Cycles(end)) }
}

/// One op of `cycles`, with these spans.
fn traced(cycles: u64, spans: &[ThreadSpan]) -> Batch {
    let mut op = Op::new(Arc::default());
    op.start = Some(Cycles(0));
    op.cycles = Cycles(cycles);
    let mut batch = Batch::default();
    batch.traced = true;
    batch.ops = vec![op];
    for thread in 0..=10 {
        let own = spans.iter().filter(|span| span.thread == thread);
        let mut trace = ThreadTrace::default();
        trace.spans = own.map(|own| own.span).collect();
        trace.spans.sort_by_key(|span| span.start());
        trace.thread = thread;
        trace.is_hmx = thread == 10;
        batch.threads.extend((!trace.spans.is_empty()).then_some(trace));
    }
    batch
}

fn profile(batch: &Batch) -> Profile {
    Analyser::default().profile(batch, &batch.ops[0], 3)
}

#[test]
fn unions_and_the_split_agree_with_a_count_of_every_cycle() {
    let kinds = [DMA, DMA, HVX, EventKind::HVX_A_PREP, EventKind::L2FLUSH, EventKind::FENCE];
    let mut random = fastrand::Rng::with_seed(4);
    let mut analyser = Analyser::default();
    for _ in 0..300 {
        let random_span = |_| {
            let thread = random.choice([0, 1, 2, 10]).unwrap();
            let start = random.u64(0..200);
            let kind = if thread == 10 { HMX } else { random.choice(kinds).unwrap() };
            span(thread, kind, start, start + random.u64(0..40))
        };
        let spans: Vec<_> = (0..14).map(random_span).collect();
        let is_open = |cycle: u64, is_wanted: &dyn Fn(EventKind) -> bool| {
            spans.iter().any(|ThreadSpan { span, .. }| {
                is_wanted(span.kind()) && (span.start().0..span.end().0).contains(&cycle)
            })
        };
        let count =
            |holds: &dyn Fn(u64) -> bool| Cycles((0..200).filter(|cycle| holds(*cycle)).count() as u64);
        let hmx = |at| is_open(at, &|kind| kind == HMX);
        let hvx = |at| is_open(at, &EventKind::is_hvx);
        let batch = traced(200, &spans);
        let measures = analyser.measure(&batch, &batch.ops[0]).unwrap();
        assert_eq!((measures.hmx, measures.hvx), (count(&hmx), count(&hvx)));
        assert_eq!(measures.dma_in_flight, count(&|at| is_open(at, &|kind| kind == DMA)));
        assert_eq!(measures.split[Part::Overlap], count(&|at| hmx(at) && hvx(at)));
        let silent = measures.split[Part::DmaWait] + measures.split[Part::Untraced];
        assert_eq!(silent, count(&|at| !is_open(at, &|kind| kind != DMA)));
        assert_eq!(measures.split.parts().map(|part| part.1).sum::<Cycles>(), Cycles(200));
        assert_eq!(measures.split.shares(1000).iter().map(|share| share.1).sum::<u64>(), 1000);
    }
}

#[test]
fn a_wait_runs_from_the_threads_previous_event_to_the_pop() {
    let spans = [
        span(0, DMA, 0, 3000),
        span(0, DMA, 100, 9000),
        span(0, HVX, 3000, 4000),
        span(0, HVX, 9000, 10_000),
    ];
    let profile = profile(&traced(10_000, &spans));
    assert_eq!(profile.dma_wait_cycles, Some(Cycles(2900 + 5000)));
    assert_eq!(profile.verdict.limit, Limit::Dma);
    let longest = &profile.bubbles[0];
    assert_eq!((longest.start.0, longest.cycles.0, longest.ended_by.as_str()), (4000, 5000, "DMA stop"));
}

#[test]
fn the_limit_is_what_the_end_waited_for_and_not_what_was_in_flight() {
    let spans = [
        span(0, DMA, 0, 9000),
        span(0, HVX, 10, 8990),
        span(10, HMX, 1000, 3000),
        span(10, HMX, 9000, 10_000),
    ];
    assert_eq!(profile(&traced(10_000, &spans)).verdict.limit, Limit::Hvx);
}

#[test]
fn too_few_events_give_no_verdict() {
    let mut lost = traced(10_000, &[span(0, HVX, 0, 9000)]);
    lost.ops[0].complete = false;
    lost.threads[0].lost_from = Some(Cycles(9000));
    assert_eq!(profile(&lost).split.unwrap()[Part::Lost], Cycles(1000));
    let mut untraced = traced(10_000, &[]);
    assert_eq!(profile(&untraced).hvx_cycles, Some(Cycles(0)));
    untraced.traced = false;
    assert_eq!(profile(&untraced).hvx_cycles, None);
    for batch in
        [lost, untraced, traced(10_000, &[span(0, HVX, 0, 900)]), traced(10_000, &[span(0, DMA, 0, 9000)])]
    {
        assert_eq!(profile(&batch).verdict.limit, Limit::NotEnoughData);
    }
}

#[test]
fn the_timeline_has_a_row_for_each_engine() {
    let batch = traced(400, &[span(0, DMA, 0, 100), span(0, HVX, 100, 200), span(10, HMX, 200, 350)]);
    let timeline = Timeline::of(&batch, &batch.ops[0], 4);
    let engines: Vec<_> = timeline.rows.iter().map(|row| row.engine).collect();
    assert_eq!(engines, [Engine::Hmx, Engine::Hvx(0), Engine::Dma]);
    let activities: Vec<_> = timeline.rows[1].cells.iter().map(|cell| cell.activity).collect();
    assert_eq!(activities, [Activity::DmaWait, Activity::Event(HVX), Activity::Untraced, Activity::Untraced]);
    assert_eq!(timeline.rows[0].cells[3], Cell { activity: Activity::Event(HMX), fill: 0.5 });
}

#[test]
fn an_unknown_span_around_the_work_changes_nothing() {
    let wrapper = RunInfo::default().add_event_name("OP_EXECUTE").unwrap();
    let on_main = [span(0, DMA, 10, 8000), span(0, HVX, 8000, 9900)];
    let on_others = [span(1, HVX, 10, 2000), span(10, HMX, 2000, 9900)];
    for (work, limit) in [(on_main, Limit::Dma), (on_others, Limit::Hmx)] {
        let plain = profile(&traced(10_000, &work));
        assert_eq!(plain.verdict.limit, limit);
        for around in [span(0, wrapper, 0, 10_000), span(work[0].thread, wrapper, 10, work[0].span.end().0)] {
            assert_eq!(profile(&traced(10_000, &[&work[..], &[around]].concat())), plain);
        }
    }
    let step = profile(&traced(10_000, &[span(0, wrapper, 0, 3000), span(0, HVX, 3000, 10_000)]));
    assert_eq!(step.split.unwrap()[Part::Other], Cycles(3000));
}

#[test]
fn a_thread_that_only_drives_dma_is_no_idle_hvx_thread() {
    let batch = traced(10_000, &[span(0, HVX, 0, 9000), span(1, HVX, 0, 9000), span(5, DMA, 0, 8000)]);
    assert_eq!(profile(&batch).balance.unwrap().threads_available, 2);
    let rows = Timeline::of(&batch, &batch.ops[0], 4).rows;
    assert_eq!(
        rows.iter().map(|row| row.engine).collect::<Vec<_>>(),
        [Engine::Hvx(0), Engine::Hvx(1), Engine::Dma]
    );
    let among_the_others =
        traced(10_000, &[span(0, HVX, 0, 9000), span(1, DMA, 0, 8000), span(2, HVX, 0, 9000)]);
    assert_eq!(profile(&among_the_others).balance.unwrap().threads_available, 3);
}
