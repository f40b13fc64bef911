//! The latest accesses to each byte of VTCM.

use std::ops::Range;

use super::clocks::{Clock, Moment};
use crate::activity::Site;

pub(super) const LINE_BYTES: u32 = 128;

/// A bit for each byte of a line of 128.
pub(crate) type LineMask = u128;

/// Some bytes of the line at the address `line`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LinePart {
    pub line: u32,
    pub mask: LineMask,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    pub mask: LineMask,
    pub moment: Moment,
    pub site: Site,
    pub writes: bool,
}

#[derive(Clone, Default)]
struct ShadowLine {
    /// Each byte is in at most one write, and in the reads since then that no later one stands for.
    accesses: Vec<Access>,
    /// The bytes that were written, or noted as stale, during the op numbered `op`.
    fresh: LineMask,
    op: u32,
}

/// Bytes that an op read without having written them, by the site that read them first.
#[derive(Clone, Debug)]
pub(crate) struct StaleRead {
    pub site: Site,
    pub lines: Vec<LinePart>,
}

impl StaleRead {
    pub(crate) fn address(&self) -> u32 {
        self.lines.first().map_or(0, |part| part.line + part.mask.trailing_zeros())
    }
}

pub(super) struct Shadow {
    addresses: Range<u32>,
    lines: Vec<ShadowLine>,
    op: u32,
    pub stale_reads: Vec<StaleRead>,
}

impl Shadow {
    pub(super) fn new(addresses: Range<u32>) -> Self {
        let lines = vec![ShadowLine::default(); addresses.len().div_ceil(LINE_BYTES as usize)];
        Self { addresses, lines, op: 0, stale_reads: Vec::new() }
    }

    #[inline]
    pub(super) fn holds(&self, address: u32) -> bool {
        self.addresses.contains(&address)
    }

    pub(super) fn begin_op(&mut self) {
        self.op = self.op.wrapping_add(1);
        self.stale_reads.clear();
    }

    /// Records an access to the line at `address`. Gives an earlier one that it races with, cut to the
    /// bytes that they share.
    #[inline]
    pub(super) fn record(&mut self, address: u32, new: &Access, clock: &Clock) -> Option<Access> {
        let line = self.lines.get_mut((address.wrapping_sub(self.addresses.start) / LINE_BYTES) as usize)?;
        if line.op != self.op {
            line.op = self.op;
            line.fresh = 0;
        }
        let stale = new.mask & !line.fresh;
        line.fresh |= new.mask;
        if stale != 0 && !new.writes {
            note_stale(&mut self.stale_reads, new.site, address, stale);
        }

        let mut rival = None;
        let mut is_merged = false;
        line.accesses.retain_mut(|old| {
            let shared = old.mask & new.mask;
            let is_ordered = clock.has_seen(old.moment);
            if shared != 0 && !is_ordered && (old.writes || new.writes) {
                rival = Some(Access { mask: shared, ..*old });
            }
            if old.moment == new.moment && old.writes == new.writes && old.site == new.site {
                old.mask |= new.mask;
                is_merged = true;
            } else if new.writes || (is_ordered && !old.writes) {
                old.mask &= !new.mask;
            }
            old.mask != 0
        });
        if !is_merged {
            line.accesses.push(*new);
        }
        rival
    }
}

/// The lines that a range touches, each with the mask of its bytes there.
#[inline]
pub(super) fn lines(address: u32, bytes: u32) -> impl Iterator<Item = LinePart> {
    let mut at = address;
    let mut left = bytes;
    std::iter::from_fn(move || {
        let offset = at % LINE_BYTES;
        let length = left.min(LINE_BYTES - offset);
        let mask = LineMask::MAX.checked_shr(LINE_BYTES - length)? << offset;
        let line = at - offset;
        at = at.wrapping_add(length);
        left -= length;
        Some(LinePart { line, mask })
    })
}

#[cold]
fn note_stale(reads: &mut Vec<StaleRead>, site: Site, line: u32, mask: LineMask) {
    match reads.iter_mut().rfind(|read| read.site == site) {
        Some(read) => read.lines.push(LinePart { line, mask }),
        None => reads.push(StaleRead { site, lines: vec![LinePart { line, mask }] }),
    }
}
