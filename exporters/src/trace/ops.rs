//! A session's batches and ops, and the counters that follow them.

use std::borrow::Cow;
use std::io;
use std::ops::Range;

use foldhash::HashMap;
use hexprof_analyzer::{Basis, Labelled, LabelledOp, Placement};
use hexprof_model::chip::Chip;
use hexprof_model::{Batch, Node, RunInfo, pmu};

use super::sink::{Arg, KeptArg, Recurring, Slice, TrackId};
use super::tracks::{Canvas, CounterTrack, SliceTrack};
use super::vtcm::{Holder, VtcmTracks};

/// The rank of the first PMU counter's track.
const FIRST_PMU_RANK: u64 = 10;
const CLOCK_RANK: u64 = 3;

pub(super) struct OpTracks {
    process: TrackId,
    ops: SliceTrack,
    vtcm: VtcmTracks,
    clock: CounterTrack,
    pmu: Option<PmuTracks>,
    /// By node id.
    captions: HashMap<u64, Caption>,
}

struct PmuTracks {
    /// Those of the run that named the tracks.
    ids: Option<pmu::Ids>,
    /// `None` for an event that the executor does not count.
    counters: Vec<Option<CounterTrack>>,
}

/// What every op of one node has in common.
struct Caption {
    name: String,
    args: Vec<KeptArg>,
    vtcm_bytes: Option<u64>,
}

impl Caption {
    const MAX_KEPT: usize = 1 << 14;

    fn of(node: &Node) -> Self {
        let shape = &node.shape;
        let texts = [
            ("names", node.names()),
            ("dims", shape.dims.clone()),
            ("types", shape.types.clone().unwrap_or_default()),
            ("strides", shape.strides.clone().unwrap_or_default()),
            ("kernel", shape.kernel.text().to_owned()),
        ];
        Self {
            name: format!("{} ({})", shape.op, shape.dims),
            args: texts
                .into_iter()
                .filter(|(_, text)| !text.is_empty())
                .map(|(key, text)| KeptArg { key, text })
                .collect(),
            vtcm_bytes: shape.kernel.vtcm_bytes(),
        }
    }
}

impl OpTracks {
    pub(super) fn name(first: &Batch) -> &'static str {
        if first.counter_start.is_some() { "ops" } else { "ops (no starts logged: laid end to end)" }
    }

    pub(super) fn new(ops: SliceTrack, process: TrackId, chip: Option<Chip>) -> Self {
        Self {
            process,
            ops,
            vtcm: VtcmTracks::new(process, chip),
            clock: CounterTrack::new("clock MHz", process, CLOCK_RANK),
            pmu: None,
            captions: HashMap::default(),
        }
    }

    pub(super) fn draw(
        &mut self,
        canvas: &mut Canvas,
        labelled: &Labelled,
        placement: &Placement,
    ) -> io::Result<()> {
        let batch = &labelled.batch;
        if batch.has_batch_line {
            self.draw_batch(canvas, batch, placement)?;
        }
        if let Some(mhz) = batch.mhz() {
            self.clock.set(canvas, placement.start_ns, mhz.round() as u64)?;
        }
        for (op, window) in labelled.all_ops().zip(placement.windows(&batch.ops)) {
            if op.label.selected {
                self.draw_pmu(canvas, op, window.start)?;
                self.draw_op(canvas, op, window)?;
            } else {
                self.vtcm.draw(canvas, None, window.start)?;
            }
        }
        self.vtcm.draw(canvas, None, placement.end_ns)
    }

    fn draw_batch(&mut self, canvas: &mut Canvas, batch: &Batch, placement: &Placement) -> io::Result<()> {
        let placed_by = match placement.basis {
            Basis::HostTime if batch.timed_on_arrival => {
                "arrival at the host: the latest that it can have run"
            }
            Basis::HostTime => "host time: the latest that it can have run",
            Basis::Counter => "the cycle counter: the gap before it is a lower bound",
            _ => "order alone: the gap before it is unknown",
        };
        let mut args = vec![
            Arg::number("line", batch.line),
            Arg::number("ops", batch.ops.len() as u64),
            Arg::text("placed_by", placed_by),
        ];
        args.extend(batch.usec.map(|usec| Arg::number("usec", usec.0)));
        args.extend(batch.round_trip.map(|usec| Arg::number("round_trip_usec", usec.0)));
        let end = batch.cycles.map_or(placement.end_ns, |cycles| placement.at(cycles));
        self.ops.draw(canvas, &Slice { args: &args, ..Slice::new(placement.start_ns..end, "batch", "batch") })
    }

    fn draw_op(&mut self, canvas: &mut Canvas, labelled: LabelledOp, window: Range<u64>) -> io::Result<()> {
        let op = labelled.op;
        if self.captions.len() == Caption::MAX_KEPT {
            self.captions.clear();
        }
        let caption = self.captions.entry(op.node.id).or_insert_with(|| Caption::of(&op.node));
        self.vtcm.draw(
            canvas,
            Some(Holder { op: labelled, logged_bytes: caption.vtcm_bytes }),
            window.start,
        )?;
        let numbers = [
            Arg::number("line", op.line),
            Arg::number("usec", op.usec.0),
            Arg::number("cycles", op.cycles.0),
        ];
        let texts = [
            ("plan", op.truth.as_ref().map(|truth| truth.plan.text())),
            ("other_timings", op.other_timings.as_deref()),
            ("events", (!op.complete).then_some("some were lost")),
        ];
        let mut args = Cow::Borrowed(&numbers[..]);
        for (key, text) in texts {
            if let Some(text) = text {
                args.to_mut().push(Arg::text(key, text));
            }
        }
        let recurring = Some(Recurring { id: op.node.id, args: &caption.args });
        self.ops
            .draw(canvas, &Slice { args: &args, recurring, ..Slice::new(window, &caption.name, "operator") })
    }

    fn draw_pmu(
        &mut self,
        canvas: &mut Canvas,
        LabelledOp { op, batch, .. }: LabelledOp,
        time_ns: u64,
    ) -> io::Result<()> {
        let Some(values) = op.pmu else { return Ok(()) };
        self.pmu.take_if(|tracks| tracks.ids != batch.run.pmu_ids);
        let counter = |slot: usize| {
            Some(CounterTrack::new(pmu_name(&batch.run, slot)?, self.process, FIRST_PMU_RANK + slot as u64))
        };
        let PmuTracks { counters, .. } = self.pmu.get_or_insert_with(|| PmuTracks {
            ids: batch.run.pmu_ids,
            counters: (0..values.len()).map(counter).collect(),
        });
        let mut pairs =
            counters.iter_mut().zip(values).filter_map(|(counter, value)| Some((counter.as_mut()?, value)));
        pairs.try_for_each(|(counter, value)| counter.sample(canvas, time_ns, value.into()))
    }
}

fn pmu_name(run: &RunInfo, slot: usize) -> Option<String> {
    let id = run.pmu_ids.unwrap_or(pmu::DEFAULT_IDS)[slot];

    let name = pmu::event_name(id, run.arch.unwrap_or(pmu::USUAL_ARCH))
        .map_or_else(|| format!("{id:#x}"), str::to_owned);
    let assumed = if run.pmu_ids.is_some() { "" } else { " (assumed)" };
    run.counts_event(id).then(|| format!("PMU {slot} {name}{assumed}"))
}
