//! Counters for the VTCM that each op planned, and for each of its regions where those are known.

use std::collections::BTreeMap;
use std::io;

use foldhash::HashMap;
use hexprof_analyzer::LabelledOp;
use hexprof_analyzer::tiling::{OpTiling, PlanSource, TilingOptions};
use hexprof_model::Region;
use hexprof_model::chip::Chip;

use super::sink::TrackId;
use super::tracks::{Canvas, CounterTrack};
use crate::regions::purpose;

/// Planning takes milliseconds, and a log can have a million shapes.
const MAX_SHAPES_PLANNED: usize = 256;
const MAX_REGION_TRACKS: usize = 64;

/// The op that holds the VTCM.
#[derive(Clone, Copy)]
pub(super) struct Holder<'a> {
    pub(super) op: LabelledOp<'a>,
    /// As its line gives them.
    pub(super) logged_bytes: Option<u64>,
}

pub(super) struct VtcmTracks {
    process: TrackId,
    chip: Option<Chip>,
    total: CounterTrack,
    regions: BTreeMap<String, CounterTrack>,
    shows_regions: bool,
    /// By shape id. Empty where the log confirms no plan.
    inferred: HashMap<usize, Vec<Region>>,
}

impl VtcmTracks {
    pub(super) fn new(process: TrackId, chip: Option<Chip>) -> Self {
        let total = CounterTrack::new("VTCM bytes (0: not logged)", process, 0);
        Self {
            process,
            chip,
            total,
            regions: BTreeMap::new(),
            shows_regions: false,
            inferred: HashMap::default(),
        }
    }

    /// Draws what holds the VTCM from `time_ns` on. `None` stands for no op, or one that is not shown.
    pub(super) fn draw(
        &mut self,
        canvas: &mut Canvas,
        holder: Option<Holder>,
        time_ns: u64,
    ) -> io::Result<()> {
        let op = holder.map(|holder| holder.op);
        let simulated = op.and_then(|op| op.op.truth.as_ref()).map(|truth| &truth.regions[..]);
        let extent = || simulated?.iter().map(|region| region.offset.saturating_add(region.bytes)).max();
        let total = holder.and_then(|holder| holder.logged_bytes).or_else(extent);
        self.total.set(canvas, time_ns, total.unwrap_or(0))?;
        let regions =
            simulated.or_else(|| infer(&mut self.inferred, op?, self.chip.as_ref())).unwrap_or_default();
        if !std::mem::replace(&mut self.shows_regions, !regions.is_empty()) && regions.is_empty() {
            return Ok(());
        }
        let mut sizes: BTreeMap<String, u64> = BTreeMap::new();
        for region in regions {
            let bytes = sizes.entry(purpose(region)).or_default();
            *bytes = bytes.saturating_add(region.bytes);
        }
        for name in sizes.keys() {
            if !self.regions.contains_key(name) && self.regions.len() < MAX_REGION_TRACKS {
                let title =
                    format!("VTCM region {name}{}", if simulated.is_some() { "" } else { " (inferred)" });
                self.regions.insert(name.clone(), CounterTrack::new(title, self.process, 1));
            }
        }
        let size = |name: &str| sizes.get(name).copied().unwrap_or(0);
        self.regions.iter_mut().try_for_each(|(name, counter)| counter.set(canvas, time_ns, size(name)))
    }
}

fn infer<'a>(
    known: &'a mut HashMap<usize, Vec<Region>>,
    op: LabelledOp,
    chip: Option<&Chip>,
) -> Option<&'a [Region]> {
    let shape = op.op.shape().id;
    if known.len() < MAX_SHAPES_PLANNED {
        known.entry(shape).or_insert_with(|| {
            let plan =
                OpTiling::of(op.batch, op.op, &TilingOptions::new(chip)).and_then(|tiling| tiling.plan);
            plan.filter(|plan| plan.source != PlanSource::Predicted)
                .map(|plan| plan.regions)
                .unwrap_or_default()
        });
    }
    known.get(&shape).map(Vec::as_slice)
}
