//! Presents hexprof's views as text, Markdown, JSON, Perfetto traces and flamegraphs.

pub mod document;
pub mod json;

pub mod replay;
pub mod simulation;
pub mod tuning;
