//! How each op's time moves: over runs, over the length of context, or over the layers.
//!
//! [`Trend::over_runs`] takes the [`Run`](crate::diff::Run)s that `diff` takes. [`ContextTrend`] and
//! [`LayerTrend`] are folds over a log's batches.

mod context;
mod layers;
mod line;
mod runs;
mod shapes;
mod steps;
mod view;

pub use self::context::ContextTrend;
pub use self::layers::LayerTrend;
pub use self::runs::NamedRun;
pub use self::view::{Change, Grid, GridRow, Over, Series, Trend, TrendPoint};
