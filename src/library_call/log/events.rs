//! What the machine's engines did, as the trace events of the backend's threads.

use std::collections::BTreeMap;
use std::ops::Range;

use hexprof_emulator::{Accessor, Segment};

/// The backend's number for the thread that drives HMX.
const HMX_THREAD: usize = 10;
/// An event's info has 15 bits. It tells apart the transfers that are in flight together.
const INFOS: usize = 1 << 15;

pub(super) struct Event {
    pub(super) cycle: u64,
    pub(super) name: &'static str,
    pub(super) info: usize,
    pub(super) starts: bool,
}

struct Span {
    name: &'static str,
    cycles: Range<u64>,
}

/// The events of each thread of the log, in order of time. They are cut to `window`.
pub(super) fn by_thread(segments: &[Segment], window: &Range<u64>) -> Vec<Vec<Event>> {
    let span = |name, cycles: Range<u64>| {
        let cut = |cycle: u64| cycle.clamp(window.start, window.end);
        Span { name, cycles: cut(cycles.start)..cut(cycles.end) }
    };
    let mut lanes: Vec<Vec<Span>> = std::iter::repeat_with(Vec::new).take(HMX_THREAD + 1).collect();
    let mut of_threads: BTreeMap<u32, Vec<Span>> = BTreeMap::new();
    for segment in segments {
        for transfer in &segment.transfers {
            let in_flight = span("DMA", transfer.pushed..transfer.cycles.end);
            of_threads.entry(transfer.thread).or_default().push(in_flight);
        }
        for work in &segment.spans {
            if work.unit == Accessor::Hmx {
                lanes[HMX_THREAD].push(span("HMX_COMP", work.cycles.clone()));
            } else {
                of_threads.entry(work.thread).or_default().push(span("HVX_COMP", work.cycles.clone()));
            }
        }
    }
    let leader = segments.iter().flat_map(|segment| &segment.threads).find(|thread| thread.leads);
    lanes[0] = leader.and_then(|leader| of_threads.remove(&leader.number)).unwrap_or_default();
    for spans in of_threads.into_values() {
        place(&mut lanes, spans);
    }
    lanes.into_iter().map(events_of).collect()
}

/// A program may start new threads for each step. A lane is used again once its last thread's work is over, so
/// that the log has no more threads than ever worked together.
fn place(lanes: &mut Vec<Vec<Span>>, spans: Vec<Span>) {
    let first = spans.iter().map(|span| span.cycles.start).min().unwrap_or(0);
    let is_free = |lane: &usize| lanes[*lane].iter().all(|span| span.cycles.end <= first);
    match (1..lanes.len()).filter(|lane| *lane != HMX_THREAD).find(is_free) {
        Some(lane) => lanes[lane].extend(spans),
        None => lanes.push(spans),
    }
}

fn events_of(mut spans: Vec<Span>) -> Vec<Event> {
    spans.sort_by_key(|span| span.cycles.start);
    let mut events = Vec::new();
    for (index, Span { name, cycles }) in spans.into_iter().enumerate() {
        let info = index % INFOS;
        events.push(Event { cycle: cycles.start, name, info, starts: true });
        events.push(Event { cycle: cycles.end, name, info, starts: false });
    }
    // The sort is stable, so a span's stop stays after its start and before the next span's.
    events.sort_by_key(|event| event.cycle);
    events
}
