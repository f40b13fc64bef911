//! A session's batches and ops, and the counters that follow them.

use std::borrow::Cow;
use std::io;
use std::ops::Range;

use foldhash::HashMap;
use hexprof_analyzer::{Basis, Labelled, LabelledOp, Placement};
use hexprof_model::chip::Chip;
use hexprof_model::{Batch, Node, RunInfo, pmu, setting};

use super::sink::{Slice, TrackId, Value};
use super::tracks::{Canvas, Counter, Row};
use super::vtcm::VtcmTracks;

/// The rank of the first PMU counter's track.
const FIRST_PMU_RANK: u64 = 10;

pub(super) struct OpTracks {
    process: TrackId,
    ops: Row,
    vtcm: VtcmTracks,
    clock: Counter,
    /// With the run that named them. A slot that the executor does not count is `None`.
    pmu: Option<(Option<pmu::Ids>, Vec<Option<Counter>>)>,
    /// By node id.
    captions: HashMap<u64, Caption>,
}

/// What every op of one node has in common.
struct Caption {
    name: String,
    args: Vec<(&'static str, String)>,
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
            args: texts.into_iter().filter(|(_, text)| !text.is_empty()).collect(),
            vtcm_bytes: shape.kernel.vtcm_bytes(),
        }
    }
}

impl OpTracks {
    pub(super) fn name(first: &Batch) -> &'static str {
        if first.counter_start.is_some() { "ops" } else { "ops (no starts logged: laid end to end)" }
    }

    pub(super) fn new(ops: Row, process: TrackId, chip: Option<Chip>) -> Self {
        Self {
            process,
            ops,
            vtcm: VtcmTracks::new(process, chip),
            clock: Counter::new("clock MHz", process, 3),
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
            ("line", Value::Number(batch.line)),
            ("ops", Value::Number(batch.ops.len() as u64)),
            ("placed_by", Value::Text(placed_by)),
        ];
        args.extend(batch.usec.map(|usec| ("usec", Value::Number(usec.0))));
        args.extend(batch.round_trip.map(|usec| ("round_trip_usec", Value::Number(usec.0))));
        let end = batch.cycles.map_or(placement.end_ns, |cycles| placement.at(cycles));
        self.ops.draw(canvas, &Slice { args: &args, ..Slice::new(placement.start_ns..end, "batch", "batch") })
    }

    fn draw_op(&mut self, canvas: &mut Canvas, labelled: LabelledOp, window: Range<u64>) -> io::Result<()> {
        let op = labelled.op;
        if self.captions.len() == Caption::MAX_KEPT {
            self.captions.clear();
        }
        let caption = self.captions.entry(op.node.id).or_insert_with(|| Caption::of(&op.node));
        self.vtcm.draw(canvas, Some((labelled, caption.vtcm_bytes)), window.start)?;
        let numbers = [("line", op.line), ("usec", op.usec.0), ("cycles", op.cycles.0)]
            .map(|(key, number)| (key, Value::Number(number)));
        let texts = [
            ("plan", op.truth.as_ref().map(|truth| truth.plan.text())),
            ("other_timings", op.other_timings.as_deref()),
            ("events", (!op.complete).then_some("some were lost")),
        ];
        let mut args = Cow::Borrowed(&numbers[..]);
        for (key, text) in texts {
            if let Some(text) = text {
                args.to_mut().push((key, Value::Text(text)));
            }
        }
        let recurring = Some((op.node.id, &caption.args[..]));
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
        self.pmu.take_if(|(ids, _)| *ids != batch.run.pmu_ids);
        let counter = |slot: usize| {
            Some(Counter::new(pmu_name(&batch.run, slot)?, self.process, FIRST_PMU_RANK + slot as u64))
        };
        let (_, counters) =
            self.pmu.get_or_insert_with(|| (batch.run.pmu_ids, (0..values.len()).map(counter).collect()));
        let mut pairs =
            counters.iter_mut().zip(values).filter_map(|(counter, value)| Some((counter.as_mut()?, value)));
        pairs.try_for_each(|(counter, value)| counter.sample(canvas, time_ns, value.into()))
    }
}

fn pmu_name(run: &RunInfo, slot: usize) -> Option<String> {
    /// Nearly all ids agree between architectures, and this one's table is the best attested.
    const USUAL_ARCH: u32 = 79;
    let id = run.pmu_ids.unwrap_or(pmu::DEFAULT_IDS)[slot];
    let mut not_modelled = run.setting(setting::PMU_NOT_MODELLED).into_iter().flat_map(|ids| ids.split(','));
    let name =
        pmu::event_name(id, run.arch.unwrap_or(USUAL_ARCH)).map_or_else(|| format!("{id:#x}"), str::to_owned);
    let assumed = if run.pmu_ids.is_some() { "" } else { " (assumed)" };
    not_modelled
        .all(|other| pmu::parse_id(other.trim()) != Some(id))
        .then(|| format!("PMU {slot} {name}{assumed}"))
}
