//! What the bounds need to know of each path: the members of a cluster, and what they all have to move.

use std::ops::Range;

use crate::conv::buffers::{Blocking, Extent, SIDE};
use crate::conv::pipeline::Steps;
use crate::conv::tiled::{Tiled, TiledTiling};
use crate::conv::tiled_steps::TiledSteps;
use crate::conv::window::{Window, WindowTiling};
use crate::conv::window_steps::WindowSteps;
use crate::split::length;

/// A path's own knobs lie between `ct` and `nth`.
pub(super) type Own = [u64];

/// The values that decide each kind of step. Members with equal keys do that step alike.
#[derive(PartialEq)]
pub(in crate::conv) struct Keys {
    pub(super) pack: PackKey,
    pub(super) unpack: u64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PackKey {
    step_tiles: u64,
    input_buffers: u64,
}

/// What every tiling does for one pixel tile. The halo's tiles are only fetched.
#[derive(Clone, Copy, Default)]
pub(in crate::conv) struct TileWork {
    /// Input pixels, none of which another tile counts.
    pub(super) fetched: u64,
    pub(super) written: u64,
    pub(super) multiplied: u64,
}

pub(in crate::conv) trait ConvPath: Sync {
    type Steps: Steps;

    fn extent(&self) -> &Extent;
    fn steps(&self, blocking: Blocking, own: &Own) -> Self::Steps;
    fn private_bytes(&self, blocking: Blocking, own: &Own) -> u64;
    fn keys(own: &Own) -> Keys;
    fn work(&self, tile: u64) -> TileWork;

    /// For each own knob, the value at which one step holds a thread's whole share. A larger one only
    /// takes more VTCM.
    fn ceilings(&self, blocking: Blocking) -> Vec<u64>;
}

impl ConvPath for Window {
    type Steps = WindowSteps;

    fn extent(&self) -> &Extent {
        &self.extent
    }

    fn steps(&self, blocking: Blocking, own: &Own) -> WindowSteps {
        WindowSteps { shape: *self, tiling: WindowTiling { blocking, sb: own[0], st: own[1], cs: own[2] } }
    }

    fn private_bytes(&self, blocking: Blocking, own: &Own) -> u64 {
        Window::private_bytes(self, &self.steps(blocking, own).tiling)
    }

    fn keys(own: &Own) -> Keys {
        Keys { pack: PackKey { step_tiles: own[0], input_buffers: 2 }, unpack: own[1] }
    }

    fn work(&self, tile: u64) -> TileWork {
        let staged_by = |tiles| self.staged(&(0..tiles)).end;
        TileWork {
            fetched: self.input.pixels_in(&(staged_by(tile)..staged_by(tile + 1))),
            written: self.output.pixels_in(&(SIDE * tile..SIDE * (tile + 1))),
            multiplied: (!self.is_between_images(tile)).into(),
        }
    }

    fn ceilings(&self, Blocking { ct, nth, .. }: Blocking) -> Vec<u64> {
        vec![(ct + self.extent.halo).div_ceil(nth), ct.div_ceil(nth), u64::MAX]
    }
}

impl ConvPath for Tiled {
    type Steps = TiledSteps;

    fn extent(&self) -> &Extent {
        &self.extent
    }

    fn steps(&self, blocking: Blocking, own: &Own) -> TiledSteps {
        TiledSteps { shape: *self, tiling: TiledTiling { blocking, seg: own[0], ns: own[1] } }
    }

    fn private_bytes(&self, blocking: Blocking, own: &Own) -> u64 {
        Tiled::private_bytes(self, self.steps(blocking, own).tiling)
    }

    fn keys(own: &Own) -> Keys {
        Keys { pack: PackKey { step_tiles: own[0], input_buffers: own[1] }, unpack: own[0] }
    }

    fn work(&self, tile: u64) -> TileWork {
        let Some(step) = self.segments(tile..tile + 1, 1).next() else { return TileWork::default() };
        let read: Range<u64> = self.g.columns_read(&step.columns);
        let is_last = step.columns.end == self.g.ow;
        let next = if is_last { read.end } else { (step.columns.end * self.g.s0).saturating_sub(self.g.p0) };
        let fetched = self.rows_fetched(step.row) * length(&(read.start..read.end.min(next)));
        TileWork { fetched, written: length(&step.columns), multiplied: 1 }
    }

    fn ceilings(&self, Blocking { ct, nth, .. }: Blocking) -> Vec<u64> {
        vec![ct.div_ceil(nth), u64::MAX]
    }
}
