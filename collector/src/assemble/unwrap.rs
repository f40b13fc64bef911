//! Stamps hold the low 32 bits of the cycle counter, which wraps about every 2 s. Times here are cycles
//! since the batch began.

use hexprof_model::{Cycles, EventKind, Layout, Micros, Op};

pub(super) const WRAP: u64 = 1 << 32;

/// The first time at or after `earliest` that shows `stamp`, given the stamp at the batch's start.
#[inline]
pub(super) fn forward(origin: u32, earliest: Cycles, stamp: u32) -> Cycles {
    earliest + Cycles(u64::from(stamp.wrapping_sub(origin).wrapping_sub(earliest.0 as u32)))
}

/// Like [`forward`], but a stamp that lands far past `end` is one that came slightly out of order.
/// `None` if it then lies before the batch.
#[inline]
pub(super) fn place(origin: u32, earliest: Cycles, end: Cycles, stamp: u32) -> Option<Cycles> {
    let time = forward(origin, earliest, stamp);
    if time <= end || (time - earliest).0 < WRAP / 2 {
        Some(time)
    } else {
        time.0.checked_sub(WRAP).map(Cycles)
    }
}

/// For a stamp that may have lost its last digits: whether it lies in `earliest..=end`, and none that has
/// more digits would.
#[cold]
pub(super) fn is_only_reading(origin: u32, earliest: Cycles, end: Cycles, stamp: u32) -> bool {
    let first = origin.wrapping_add(earliest.0 as u32);
    let longer_fits = |scale: u32| {
        let lowest = stamp.checked_mul(scale).filter(|lowest| *lowest > 0)?;
        Some(
            forward(origin, earliest, lowest) <= end
                || (lowest..lowest.saturating_add(scale)).contains(&first),
        )
    };
    forward(origin, earliest, stamp) <= end
        && !(1..=u32::MAX.ilog10()).any(|digits| longer_fits(10_u32.pow(digits)) == Some(true))
}

/// An op's `cycles` with the wraps that its microseconds show to be missing.
#[inline]
pub(super) fn whole_cycles(cycles: u64, usec: Micros, mhz: f64) -> Cycles {
    /// From this part of a wrap on, the missing cycles round to a whole one.
    const ROUNDS_TO_ONE: f64 = 0.5;
    let missing = (usec.0 as f64 * mhz - cycles as f64) / WRAP as f64;
    Cycles(cycles)
        + Cycles(if missing > ROUNDS_TO_ONE { (missing.round() as u64).saturating_mul(WRAP) } else { 0 })
}

/// In a batch longer than a wrap, a thread's next event after a silence can be whole wraps later than
/// `time`. Takes the first reading that falls where such an event can happen.
#[cold]
pub(super) fn settle(time: Cycles, end: Cycles, kind: EventKind, ops: &[Op]) -> Cycles {
    const MAX_WRAPS: usize = 256;
    let readings = (time.0..=end.0).step_by(WRAP as usize).take(MAX_WRAPS).map(Cycles);
    let mut fitting = readings.filter(|&time| {
        let started = ops.partition_point(|op| op.start <= Some(time));
        can_emit(ops[..started].last().filter(|op| op.end() > Some(time)), kind, time)
    });
    fitting.next().unwrap_or(time)
}

fn can_emit(op: Option<&Op>, kind: EventKind, time: Cycles) -> bool {
    /// A flush comes at either end of its op.
    const FLUSH_REACH: Cycles = Cycles(1 << 23);
    let Some(op) = op else { return [EventKind::L2FLUSH, EventKind::BUFF, EventKind::FENCE].contains(&kind) };
    let shape = op.shape();
    let multiplies = ["MUL_MAT", "CONV_", "FLASH_ATTN"].iter().any(|prefix| shape.op.starts_with(prefix));
    match kind {
        EventKind::HMX_COMP => shape.kernel.path().map_or(multiplies, |path| path.starts_with("hmx")),
        EventKind::L2FLUSH => {
            op.start.is_some_and(|start| time - start < FLUSH_REACH) || op.end() < Some(time + FLUSH_REACH)
        }
        EventKind::DMA | EventKind::HVX_COMP => multiplies || shape.layout != Some(Layout::Transposed),
        EventKind::FENCE => true,
        _ => multiplies || shape.kernel.path().is_some(),
    }
}
