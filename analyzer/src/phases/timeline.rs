//! An op's events in equal columns of time, for a terminal or a page to draw.

use std::ops::Range;

use hexprof_model::{Batch, Cycles, EventKind, Op, Span};

use super::cover::{Cover, Union};
use super::critical::ByKind;
use super::thread_steps::{ThreadSteps, Window};
use super::threads::{only_drives_dma, without_wrappers};

/// Whose work a row of a [`Timeline`] shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// The matrix unit.
    Hmx,
    /// With the thread's number.
    Hvx(u16),
    /// Any thread's descriptors in flight.
    Dma,
}

/// What fills most of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activity {
    /// A span. `RunInfo::event_name` names it.
    Event(EventKind),
    /// Inferred.
    DmaWait,
    /// No event, which does not mean idle.
    Untraced,
    /// The thread's events were lost by then.
    Lost,
}

/// One column of one row.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cell {
    /// What fills most of it.
    pub activity: Activity,
    /// How much of the column that activity fills, from 0 to 1.
    pub fill: f32,
}

/// One engine's work over the length of an op.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TimelineRow {
    /// Whose work it is.
    pub engine: Engine,
    /// One for each column, from the op's start to its end.
    pub cells: Vec<Cell>,
    /// The share of the op in which it did HMX or HVX work; for DMA, had a descriptor in flight.
    pub busy: f64,
}

/// An op's events in columns of equal length, ready to draw.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timeline {
    /// The op's length, which all the columns share.
    pub cycles: Cycles,
    /// The same length at the batch's clock rate, which is finer than the microseconds that the log prints.
    pub usec: f64,
    /// HMX if the op used it, each HVX thread that has events in the batch, then DMA if the op used it.
    /// Empty if the batch was not traced.
    pub rows: Vec<TimelineRow>,
}

impl Timeline {
    /// Cuts `op`, which is one of the batch's, into so many columns.
    pub fn of(batch: &Batch, op: &Op, columns: usize) -> Self {
        let window = Window::of(op);
        let (start, end) = op.start.zip(op.end()).unwrap_or_default();
        let mut thread = ThreadSteps::default();
        let mut transfers = Vec::<Span>::new();
        let mut unwrapped = Vec::new();
        let mut in_flight = Union::default();
        let mut spare = Cover::default();
        let mut rows = Vec::new();
        for trace in batch.threads.iter().filter(|_| window.length > 0) {
            let spans = without_wrappers(batch, op, trace.spans_between(start, end), &mut unwrapped);
            for span in spans.iter().filter(|span| span.kind() == EventKind::DMA) {
                in_flight.thread.push(window.offset(span.start()), window.offset(span.end()));
            }
            in_flight.finish_thread(&mut spare);
            let lost_from = trace.lost_from.map_or(window.length, |time| window.offset(time));
            if (trace.is_hmx && spans.is_empty() && lost_from == window.length)
                || only_drives_dma(batch, trace)
            {
                continue;
            }
            thread.read(trace, spans, window, &mut transfers);
            let engine = if trace.is_hmx { Engine::Hmx } else { Engine::Hvx(trace.thread) };
            let steps = thread.steps.iter().map(|step| Busy { time: step.start..step.end, kind: step.kind });
            let row = TimeColumns::new(columns, window.length, steps).row(engine, lost_from);
            rows.insert(if trace.is_hmx { 0 } else { rows.len() }, row);
        }
        if in_flight.all.length() > 0 {
            let lost_from = batch.threads.iter().filter_map(|thread| thread.lost_from).min();
            let lost_from = lost_from.map_or(window.length, |time| window.offset(time));
            let spans = in_flight.all.intervals().map(|time| Busy { time, kind: EventKind::DMA });
            rows.push(TimeColumns::new(columns, window.length, spans).row(Engine::Dma, lost_from));
        }
        let usec = batch.fine_usec(op);
        Self { cycles: op.cycles, usec, rows }
    }
}

/// A time that is filled with one kind of event.
struct Busy {
    time: Range<u64>,
    kind: EventKind,
}

struct TimeColumns {
    length: u64,
    /// In cycles times the number of columns, so that every column is `length` wide.
    contents: Vec<ByKind>,
    totals: ByKind,
}

impl TimeColumns {
    fn new(count: usize, length: u64, steps: impl Iterator<Item = Busy>) -> Self {
        let mut contents = vec![ByKind::default(); count];
        let mut totals = ByKind::default();
        let scale = count as u128;
        let width = u128::from(length);
        for Busy { time: Range { start, end }, kind } in steps {
            totals.add(kind, Cycles(end - start));
            let start = u128::from(start) * scale;
            let end = u128::from(end) * scale;
            for column in start / width..end.div_ceil(width) {
                let inside = end.min((column + 1) * width) - start.max(column * width);
                contents[column as usize].add(kind, Cycles(inside as u64));
            }
        }
        Self { length, contents, totals }
    }

    fn row(&self, engine: Engine, lost_from: u64) -> TimelineRow {
        let share = |cycles: Cycles| cycles.0 as f64 / self.length as f64;
        let first_lost = share(Cycles(lost_from)) * self.contents.len() as f64;
        let cell = |(column, content): (usize, &ByKind)| {
            let largest = content.largest(|_| true);
            let activity = match largest.map(|entry| entry.kind) {
                Some(EventKind::DMA) if engine != Engine::Dma => Activity::DmaWait,
                Some(kind) => Activity::Event(kind),
                None if (column + 1) as f64 > first_lost => Activity::Lost,
                None => Activity::Untraced,
            };
            Cell { activity, fill: share(largest.map_or(Cycles(self.length), |entry| entry.cycles)) as f32 }
        };
        let is_work = |kind: EventKind| engine == Engine::Dma || kind.is_hvx() || kind == EventKind::HMX_COMP;
        let busy = self.totals.0.iter().filter(|entry| is_work(entry.kind)).map(|entry| entry.cycles).sum();
        TimelineRow { engine, cells: self.contents.iter().enumerate().map(cell).collect(), busy: share(busy) }
    }
}
