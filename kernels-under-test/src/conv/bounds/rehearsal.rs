//! Rehearses the steps of one cluster's members, for as long as any of them could win.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use hexprof_executor::{Demand, Fault, Machine, Thread};

use super::floor::{AlikeBlocks, Floor};
use super::paths::{ConvPath, Own};
use super::{ConvBounds, Member};
use crate::conv::pipeline::{Buffers, PixelChunk, Steps, WeightBlock};

pub(super) struct Rehearsal<'a, P> {
    pub(super) bounds: &'a ConvBounds<'a, P>,
    pub(super) floor: &'a Floor,
    pub(super) machine: Machine<'static>,
    pub(super) buffers: &'a Buffers,
    pub(super) to_beat: f64,
    pub(super) steps: &'a mut u64,
}

/// The packing of every chunk, and the least cycles of the steps that it is part of.
struct Packing {
    chunks: Vec<Demand>,
    overlapped: f64,
}

fn cached<K: Ord, V>(
    cache: &mut BTreeMap<K, V>,
    key: K,
    make: impl FnOnce() -> Result<V, Fault>,
) -> Result<&V, Fault> {
    Ok(match cache.entry(key) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => entry.insert(make()?),
    })
}

impl<P: ConvPath> Rehearsal<'_, P> {
    /// Those that could still win once every step is rehearsed.
    pub(super) fn prune(&mut self, mut members: Vec<Member>) -> Result<Vec<Member>, Fault> {
        let floor = self.floor;
        let chunks = &self.buffers.chunks;
        let overlapped = floor.overlapped_bytes(&floor.pack);
        let least_tail = floor.tail();
        let Some(first) = members.first() else { return Ok(members) };
        let clearing = self.clearing(&first.own)?;
        let scales =
            floor.kinds.iter().map(|kind| self.scales(&first.own, kind)).collect::<Result<Vec<_>, _>>()?;

        let mut heads = BTreeMap::new();
        self.refine(&mut members, |this, member| {
            let head = cached(&mut heads, P::keys(&member.own).pack, || {
                let pack = this.pack(&member.own, &chunks[0])?;
                floor.over_kinds(|place, _| Ok(scales[place].least_cycles_with(&pack)))
            })?;
            member.ends = clearing + head + least_tail;
            member.overlapped = overlapped;
            Ok(())
        })?;

        let mut tails = BTreeMap::new();
        self.refine(&mut members, |this, member| {
            let last = &chunks[chunks.len() - 1];
            let tail = cached(&mut tails, P::keys(&member.own).unpack, || {
                floor.over_kinds(|_, kind| Ok(this.unpack(&member.own, kind, last)?.least_cycles()))
            })?;
            member.ends += tail - least_tail;
            Ok(())
        })?;

        let mut packs = BTreeMap::new();
        self.refine(&mut members, |this, member| {
            let packing = cached(&mut packs, P::keys(&member.own).pack, || {
                let all: Vec<_> =
                    chunks.iter().map(|it| this.pack(&member.own, it)).collect::<Result<_, _>>()?;
                *this.steps += floor.steps();
                Ok(Packing { overlapped: floor.overlapped_bytes(&all), chunks: all })
            })?;
            member.overlapped = packing.overlapped;
            Ok(())
        })?;

        let mut unpacks = BTreeMap::new();
        self.refine(&mut members, |this, member| {
            let keys = P::keys(&member.own);
            let unpack: &Vec<Vec<_>> = cached(&mut unpacks, keys.unpack, || {
                let of_kind =
                    |kind| chunks.iter().map(|chunk| this.unpack(&member.own, kind, chunk)).collect();
                floor.kinds.iter().map(of_kind).collect()
            })?;
            *this.steps += floor.steps();
            member.overlapped = floor.overlapped(&packs[&keys.pack].chunks, |kind| &unpack[kind]);
            Ok(())
        })?;
        Ok(members)
    }

    /// Raises each member's bound, and drops those that it rules out.
    fn refine(
        &mut self,
        members: &mut Vec<Member>,
        mut raise: impl FnMut(&mut Self, &mut Member) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        members.iter_mut().try_for_each(|member| raise(self, member))?;
        members.retain(|member| self.bounds.tilings.usec(member.cycles()) < self.to_beat);
        Ok(())
    }

    fn rehearse(
        &mut self,
        own: &Own,
        kind: &AlikeBlocks,
        mut job: impl FnMut(&WeightBlock<P::Steps>, &mut Thread) -> Result<(), Fault>,
    ) -> Result<Demand, Fault> {
        let blocking = self.floor.blocking;
        let chip = self.bounds.tilings.chip;
        let steps = self.bounds.path.steps(blocking, own);
        let block = self.buffers.block(&steps, kind.row_tiles.clone());
        let demand = self.machine.rehearse(chip, blocking.nth, |thread| job(&block, thread))?;
        *self.steps += demand.steps();
        Ok(demand)
    }

    fn clearing(&mut self, own: &Own) -> Result<f64, Fault> {
        let floor = self.floor;
        let buffers = self.buffers;
        if !self.bounds.path.steps(floor.blocking, own).needs_clearing() {
            return Ok(0.0);
        }
        Ok(self.rehearse(own, &floor.kinds[0], |_, thread| buffers.clear(thread))?.least_cycles())
    }

    fn scales(&mut self, own: &Own, kind: &AlikeBlocks) -> Result<Demand, Fault> {
        let mut scales = vec![1.0; self.floor.blocking.rb as usize];
        self.rehearse(own, kind, |block, thread| block.find_scales(thread, &mut scales))
    }

    /// It is the same for every kind of block.
    fn pack(&mut self, own: &Own, chunk: &PixelChunk) -> Result<Demand, Fault> {
        let floor = self.floor;
        self.rehearse(own, &floor.kinds[0], |block, thread| block.pack(thread, chunk))
    }

    fn unpack(&mut self, own: &Own, kind: &AlikeBlocks, chunk: &PixelChunk) -> Result<Demand, Fault> {
        self.rehearse(own, kind, |block, thread| block.unpack(thread, chunk))
    }
}
