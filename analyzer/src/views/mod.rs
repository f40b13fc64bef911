//! The one set of views that every input has, whether it is a ggml log or a profile of nodes.
//!
//! The two kinds count different things. A log has microseconds, shapes and start times. A profile of nodes
//! has only cycles, which are not time. If each presenter told the kinds apart itself, one of them would
//! soon print cycles as microseconds.
//!
//! So a command folds the input's batches, if it has any, and then asks the input's [`Recording`] for a view.
//! Each view carries its [`CostMetric`], and lists only the figures that its input can give. What is particular
//! to a kind of input stands in one file here: `of_log` or `of_nodes`.

mod error;
mod flame;
mod metric;
mod of_log;
mod of_nodes;
mod outline;
mod ranking;
mod recording;

pub use self::error::ViewError;
pub use self::flame::FlameView;
pub use self::metric::CostMetric;
pub use self::outline::{Advice, Background, Outline};
pub use self::ranking::{FigureColumn, FigureValue, Hotspot, Ranking, TextColumn};
pub use self::recording::{AnyReport, Recording};
