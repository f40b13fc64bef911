//! Explores Hexagon profiles in the terminal, finished or live.
//!
//! ```no_run
//! # use std::sync::atomic::AtomicBool;
//! # use hexprof_tui::{Explorer, Options};
//! # let batches: Vec<hexprof_analyzer::Labelled> = Vec::new();
//! let (explorer, feed) = Explorer::new(Options::new("run.log"), Box::new(|_, _| Err("no export".into())));
//! std::thread::spawn(move || {
//!     batches.into_iter().all(|labelled| feed.batch(labelled));
//!     feed.finish(Ok(()));
//! });
//! explorer.run(&AtomicBool::new(false))?;
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! Three threads meet here. The caller's reads the log into a [`Feed`]. The `worker` runs the analyzer's
//! folds and sends their results, ready to show. The [`Explorer`]'s own keeps the batches in a `store`, maps
//! `keys` to actions and draws the `views`, and never waits for the other two.

#![warn(missing_docs)]

mod explorer;
mod feed;
mod keys;
mod model;
mod options;
mod overlays;
mod screen;
mod store;
mod terminal;
mod theme;
mod views;
mod widgets;
mod worker;

pub use explorer::Explorer;
pub use feed::Feed;
pub use options::Options;
pub use worker::{Export, ExportAction, Facts};
