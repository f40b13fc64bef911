//! Presents hexprof's views as text, Markdown, JSON, Perfetto traces and flamegraphs.

#![warn(missing_docs)]

pub mod document;
pub mod json;

pub mod code;
pub mod diff;
pub mod event_letters;
pub mod flame;
pub mod hotspot_columns;
mod markup;
pub mod page;
pub mod passes;
pub mod phases;
pub mod pmu;
pub mod qnn;
pub mod redaction;
mod regions;
pub mod replay;
pub mod report;
pub mod simulation;
pub mod sized_trace;
pub mod tables;
mod test_verdicts;
pub mod tiling;
pub mod trace;
pub mod trend;
pub mod tuning;
