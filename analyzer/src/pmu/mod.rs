//! Counters by name, and the metrics derived from them.
//!
//! [`Counters`] folds one log. [`View::merge`] puts several logs of one workload side by side, by group of ops.

mod checks;
mod counters;
mod metric;
mod sums;
mod view;

/// The earlier name of [`CounterLog`].
pub use self::counters::CounterLog as Source;
pub use self::counters::{CounterLog, Counters};
pub use self::metric::{Metric, Reading, Unit};
pub use self::sums::Origin;
/// The earlier name of [`CounterFigures`].
pub use self::view::CounterFigures as Figures;
/// The earlier name of [`GroupCounters`].
pub use self::view::GroupCounters as Group;
pub use self::view::{Counter, CounterFigures, GroupCounters, SourceSummary, View};
