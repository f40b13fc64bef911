//! Time in its three kinds. Sums and differences saturate, so a log's numbers cannot overflow.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

use serde::Serialize;

/// The nanoseconds in a microsecond.
pub const NSEC_PER_USEC: u64 = 1000;
/// The microseconds in a millisecond.
pub const USEC_PER_MSEC: u64 = 1000;
/// The milliseconds in a second.
pub const MSEC_PER_SECOND: u64 = 1000;
/// The microseconds in a second.
pub const USEC_PER_SECOND: u64 = 1_000_000;

macro_rules! duration {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        #[serde(transparent)]
        pub struct $name(pub u64);

        impl Add for $name {
            type Output = Self;
            #[inline]
            fn add(self, other: Self) -> Self {
                Self(self.0.saturating_add(other.0))
            }
        }

        impl AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }

        impl Sub for $name {
            type Output = Self;
            #[inline]
            fn sub(self, other: Self) -> Self {
                Self(self.0.saturating_sub(other.0))
            }
        }

        impl Sum for $name {
            fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
                parts.fold(Self(0), Add::add)
            }
        }
    };
}

duration! {
    /// Ticks of the NPU's core clock, whose rate varies and which almost stops between batches.
    Cycles
}

duration! {
    /// A length of time in whole microseconds.
    Micros
}

/// A moment on the host's clock, in microseconds since its logger started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(transparent)]
pub struct HostTime(pub u64);

impl HostTime {
    /// `None` if the host's clock stepped back.
    pub fn since(self, earlier: Self) -> Option<Micros> {
        self.0.checked_sub(earlier.0).map(Micros)
    }
}
