//! Which stretch of the log the timeline shows.

use std::ops::Range;

/// Under a nanosecond a column there is nothing more to see.
const SHORTEST_NS: u64 = 200;
/// The middle of the screen, as a share of its width.
pub(super) const CENTRE: f64 = 0.5;
/// A stretch that is fitted gets its length over this of its neighbours' time.
const MARGIN_DIVISOR: u64 = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Viewport {
    #[default]
    Whole,
    /// The last so many nanoseconds, however the log grows.
    Newest(u64),
    Fixed(Range<u64>),
}

impl Viewport {
    /// Never empty.
    pub(super) fn time(&self, extent: &Range<u64>) -> Range<u64> {
        let length = match self {
            Self::Whole => length(extent),
            Self::Newest(length) => *length,
            Self::Fixed(time) => length(time),
        };
        let start = match self {
            Self::Whole => extent.start,
            Self::Newest(_) => extent.end.saturating_sub(length).max(extent.start),
            Self::Fixed(time) => time.start,
        };
        let start = start.min(u64::MAX - length.max(1));
        start..start + length.max(1)
    }

    /// Of this length, with `pivot` at `share` of its width, as far as the log's ends allow.
    pub(super) fn around(pivot: u64, share: f64, wanted: u64, extent: &Range<u64>) -> Self {
        let wanted = wanted.max(SHORTEST_NS);
        if wanted >= length(extent) {
            return Self::Whole;
        }
        let start =
            pivot.saturating_sub((wanted as f64 * share) as u64).clamp(extent.start, extent.end - wanted);
        Self::Fixed(start..start + wanted)
    }

    /// Shows `time` with a little of its neighbours.
    pub(super) fn fitting(time: &Range<u64>, extent: &Range<u64>) -> Self {
        Self::around(middle(time), CENTRE, length(time).saturating_add(length(time) / MARGIN_DIVISOR), extent)
    }

    /// Keeps `pivot` where it is on the screen.
    pub(super) fn zoom(&mut self, factor: f64, pivot: u64, extent: &Range<u64>) {
        let time = self.time(extent);
        let share = pivot.saturating_sub(time.start) as f64 / length(&time) as f64;
        let zoomed = Self::around(pivot, share, (length(&time) as f64 * factor) as u64, extent);
        *self = match (&*self, zoomed) {
            (Self::Newest(_), Self::Fixed(time)) => Self::Newest(length(&time)),
            (_, zoomed) => zoomed,
        };
    }

    /// By a share of its width; negative is earlier.
    pub(super) fn pan(&mut self, share: f64, extent: &Range<u64>) {
        let time = self.time(extent);
        let start = time.start.saturating_add_signed((length(&time) as f64 * share) as i64);
        *self = Self::around(start, 0.0, length(&time), extent);
    }
}

pub(super) fn length(time: &Range<u64>) -> u64 {
    time.end.saturating_sub(time.start)
}

pub(super) fn middle(time: &Range<u64>) -> u64 {
    time.start.midpoint(time.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zooming_keeps_the_pivot_in_place_and_panning_stops_at_the_end() {
        let extent = 1000..9000;
        let mut viewport = Viewport::Whole;
        viewport.zoom(0.5, 3000, &extent);
        assert_eq!(viewport.time(&extent), 2000..6000);
        viewport.pan(2.0, &extent);
        assert_eq!(viewport.time(&extent), 5000..9000);
        viewport.zoom(2.0, 6000, &extent);
        assert_eq!(viewport, Viewport::Whole);
    }

    #[test]
    fn times_at_the_end_of_the_clock_do_not_overflow() {
        let extent = u64::MAX..u64::MAX;
        let mut viewport = Viewport::Newest(500);
        viewport.zoom(2.0, u64::MAX, &extent);
        viewport.pan(1.0, &extent);
        assert_eq!(viewport.time(&extent), u64::MAX - 1..u64::MAX);
    }
}
