//! Lower bounds on a convolution's time.
//!
//! Every parallel step of the pipeline ends with its DMA rings empty, so the op's time is the sum of its
//! steps'. A step is first bounded by its bytes alone. While a member could still win, more of its steps are
//! rehearsed on the executor, the cheapest first, and each rehearsal serves every member with that key.

mod floor;
mod paths;
mod rehearsal;

use std::ops::Range;
use std::sync::OnceLock;

use hexprof_executor::{Demand, Fault, Machine, hmx_job_cycles};
use hexprof_model::chip::Chip;

use super::buffers::{Blocking, SIDE};
use super::pipeline::Buffers;
use crate::pruner::{BoundedTiling, Bounds, Tilings};
use crate::sizes::F32_BYTES;
use crate::split::{AlikePieces, alike, length, pieces};
use crate::{Plan, RunError};
use floor::{AlikeBlocks, Floor};
use paths::{ConvPath, Own, TileWork};
use rehearsal::Rehearsal;

/// What it costs the host, in a program's steps, to start on a cluster's bound, to start on its members, and to
/// list each member.
const CLUSTER_STEPS: u64 = 20;
const MEMBERS_STEPS: u64 = 300;
const STEPS_PER_MEMBER: u64 = 10;

pub(super) struct ConvBounds<'a, P> {
    path: P,
    tilings: Tilings<'a>,
    /// The chip with room for every member's buffers at once.
    roomy: Chip,
    /// The work of all tiles before each.
    before: Vec<TileWork>,
    /// By `rb`, `nth` and the last own knob: the cycles of packing all weights.
    weights: Vec<OnceLock<Result<f64, Fault>>>,
}

/// A tiling, and the least cycles of its parts.
struct Member {
    own: Vec<u64>,
    weights: f64,
    /// Before each block's first HMX job, and after its last. Any clearing is in it too.
    ends: f64,
    overlapped: f64,
}

impl Member {
    fn cycles(&self) -> f64 {
        self.weights + self.ends + self.overlapped
    }
}

impl<'a, P: ConvPath> ConvBounds<'a, P> {
    pub(super) fn new(path: P, tilings: &Tilings<'a>) -> Self {
        let tiles =
            (0..path.extent().pixel_tiles + path.extent().halo).scan(TileWork::default(), |sum, tile| {
                let work = path.work(tile);
                sum.fetched += work.fetched;
                sum.written += work.written;
                sum.multiplied += work.multiplied;
                Some(*sum)
            });
        let before = std::iter::once(TileWork::default()).chain(tiles).collect();
        let mut roomy = tilings.chip.clone();
        roomy.vtcm_bytes = u64::MAX;
        let count =
            Self::weight_knobs(tilings).iter().map(|knob| tilings.knobs[*knob].values.len()).product();
        Self { path, tilings: tilings.clone(), roomy, before, weights: vec![OnceLock::new(); count] }
    }

    fn weight_knobs(tilings: &Tilings) -> [usize; 3] {
        [0, tilings.knobs.len() - 2, tilings.knobs.len() - 1]
    }

    fn blocking_of(point: &[u64]) -> Blocking {
        Blocking { rb: point[0], ct: point[1], nth: point[point.len() - 1] }
    }

    fn own_of(point: &[u64]) -> &Own {
        &point[2..point.len() - 1]
    }

    fn point(Blocking { rb, ct, nth }: Blocking, own: &Own) -> Vec<u64> {
        [&[rb, ct], own, &[nth]].concat()
    }

    fn fits(&self, blocking: Blocking, own: &Own) -> bool {
        let private = self.path.private_bytes(blocking, own);
        self.path.extent().vtcm_bytes(blocking, private) <= self.tilings.options.vtcm_bytes
    }

    fn machine(&self, blocking: Blocking) -> Result<Machine<'static>, Fault> {
        let Tilings { op, options, path, .. } = self.tilings;
        let mut plan = Plan::new(op, options, path);
        self.path.extent().lay_out(&mut plan, blocking, options.vtcm_bytes);
        Machine::new(&self.roomy, &plan.regions, None)
    }

    /// Not a bound but the executor's own time, so that the best `cs` can be told without running each.
    fn weight_cycles(&self, blocking: Blocking, own: &Own, work: &mut u64) -> Result<f64, Fault> {
        let point = Self::point(blocking, own);
        let place = Self::weight_knobs(&self.tilings).iter().fold(0, |place, knob| {
            let values = &self.tilings.knobs[*knob].values;
            place * values.len() + values.partition_point(|value| *value < point[*knob])
        });
        let time = || {
            let extent = self.path.extent();
            let blocking = Blocking { ct: extent.pixel_tiles, ..blocking };
            let mut machine = self.machine(blocking)?;
            let buffers = Buffers::of(&machine, extent, blocking)?;
            let steps = self.path.steps(blocking, own);
            for row_tiles in pieces(0..extent.row_tiles, blocking.rb) {
                machine.parallel(blocking.nth, |thread| {
                    buffers.block(&steps, row_tiles.clone()).pack_weights(thread)
                })?;
            }
            let program = machine.finish()?;
            *work += program.steps();
            Ok(self.tilings.cycles(program.time(&self.roomy).usec))
        };
        self.weights[place].get_or_init(time).clone()
    }

    fn floor(&self, blocking: Blocking) -> Floor {
        let extent = self.path.extent();
        let chip = self.tilings.chip;
        let [_, _, cin, cout] = self.tilings.op.inputs[0].dims();
        let sum = |tiles: Range<u64>, of: fn(&TileWork) -> u64| {
            of(&self.before[tiles.end as usize]) - of(&self.before[tiles.start as usize])
        };
        let moving = |pixels: u64, channels: u64| {
            Demand::of_bytes(chip, blocking.nth, (F32_BYTES * channels).saturating_mul(pixels))
        };
        let chunks = extent.chunks(blocking.ct);
        let kind = |AlikePieces { first: row_tiles, count }| {
            let channels = length(&(SIDE * row_tiles.start..cout.min(SIDE * row_tiles.end)));
            let stores = chunks.clone().map(|tiles| length(&row_tiles) * sum(tiles, |it| it.multiplied));
            let jobs = stores.map(|stores| hmx_job_cycles(chip, stores * extent.depth, stores)[1]).collect();
            let unpack = chunks.clone().map(|tiles| moving(sum(tiles, |it| it.written), channels)).collect();
            AlikeBlocks { row_tiles, count: count as f64, jobs, unpack }
        };
        let fetched = chunks.clone().map(|tiles| sum(tiles.start..tiles.end + extent.halo, |it| it.fetched));
        let pack = fetched.map(|pixels| moving(pixels, cin)).collect();
        Floor { blocking, kinds: alike(extent.row_tiles, blocking.rb).map(kind).collect(), pack }
    }

    /// Each distinct tiling that fits. Of those that differ only in packing weights, it has the fastest.
    fn fitting(&self, blocking: Blocking, work: &mut u64) -> Result<Vec<Member>, Fault> {
        let knobs = self.tilings.knobs[2..].iter().zip(self.path.ceilings(blocking));
        let smallest: Vec<_> = knobs.clone().map(|(knob, _)| knob.values[0]).collect();
        let mut all = vec![smallest];
        for (place, (knob, ceiling)) in knobs.enumerate() {
            let useful =
                &knob.values[..knob.values.len().min(knob.values.partition_point(|it| *it < ceiling) + 1)];
            let grown = |own: Vec<u64>| {
                let with = move |value: &u64| [&own[..place], &[*value], &own[place + 1..]].concat();
                useful.iter().map(with).take_while(|own| self.fits(blocking, own))
            };
            all = all.into_iter().flat_map(grown).collect();
        }
        let mut members: Vec<Member> = Vec::new();
        for own in all {
            let member = Member {
                weights: self.weight_cycles(blocking, &own, work)?,
                own,
                ends: 0.0,
                overlapped: 0.0,
            };
            match members.last_mut() {
                Some(last) if P::keys(&last.own) == P::keys(&member.own) => {
                    if member.weights < last.weights {
                        *last = member;
                    }
                }
                _ => members.push(member),
            }
        }
        Ok(members)
    }
}

impl<P: ConvPath> Bounds for ConvBounds<'_, P> {
    fn is_minor(&self, knob: &str) -> bool {
        !matches!(knob, "rb" | "ct" | "nth")
    }

    fn cluster_usec(&self, smallest: &[u64], steps: &mut u64) -> Option<f64> {
        let blocking = Self::blocking_of(smallest);
        if !self.fits(blocking, Self::own_of(smallest)) {
            return None;
        }
        let floor = self.floor(blocking);
        *steps += CLUSTER_STEPS + 2 * floor.steps();
        let blocks = self.path.extent().blocks(blocking.rb) as f64;
        let ends = blocks * floor.pack[0].least_cycles() + floor.tail();
        let weights = Demand::of_bytes(self.tilings.chip, blocking.nth, self.tilings.op.inputs[0].bytes());
        Some(self.tilings.usec(weights.least_cycles() + ends + floor.overlapped_bytes(&floor.pack)))
    }

    fn members(
        &self,
        cluster: &BoundedTiling,
        to_beat: f64,
        steps: &mut u64,
    ) -> Result<Vec<BoundedTiling>, RunError> {
        let blocking = Self::blocking_of(&cluster.point);
        let floor = self.floor(blocking);
        let machine = self.machine(blocking)?;
        let buffers = Buffers::of(&machine, self.path.extent(), blocking)?;
        let members = self.fitting(blocking, steps)?;
        *steps += MEMBERS_STEPS + 2 * floor.steps() + STEPS_PER_MEMBER * members.len() as u64;
        let mut rehearsal =
            Rehearsal { bounds: self, floor: &floor, machine, buffers: &buffers, to_beat, steps };
        let bounded = |member: Member| BoundedTiling {
            point: Self::point(blocking, &member.own),
            least_usec: self.tilings.usec(member.cycles()),
        };
        Ok(rehearsal.prune(members)?.into_iter().map(bounded).collect())
    }
}
