//! The flags that pick ops, shared by every command that reads a log.

use std::ops::RangeInclusive;

use clap::Args;
use hexprof_analyzer::{Phase, Selection};
use hexprof_collector::ReadOptions;
use regex::{Regex, bytes};

const SPLIT: &str = "split";

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Selecting ops")]
pub(crate) struct SelectionFlags {
    /// Ops whose line, from the op's name on, matches
    #[arg(long, value_name = "REGEX")]
    filter: Option<Regex>,
    /// The first N ops of each session, after the other flags
    #[arg(long, value_name = "N", conflicts_with = "tail")]
    head: Option<u64>,
    /// The last N ops of each session, after the other flags
    #[arg(long, value_name = "N")]
    tail: Option<u64>,
    /// Sessions, such as HTP0,HTP1:0; HTP0 also matches HTP0:1. `split` gives a result for each
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    device: Vec<String>,
    /// Passes of these phases: warmup, prefill, decode, encoder, other
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    phase: Vec<Phase>,
    /// Passes by number, as `passes` lists them from 0: 3, 3-7, 3- or 1,4
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = pass_range)]
    pass: Vec<RangeInclusive<u32>>,
    /// Batches after a line that matches, up to --to
    #[arg(long, value_name = "REGEX")]
    from: Option<bytes::Regex>,
    /// Batches before a line that matches
    #[arg(long, value_name = "REGEX")]
    to: Option<bytes::Regex>,
}

fn pass_range(text: &str) -> Result<RangeInclusive<u32>, String> {
    let (first, last) = text.split_once("..").or_else(|| text.split_once('-')).unwrap_or((text, text));
    let last = if last.is_empty() { Ok(u32::MAX) } else { last.parse() };
    match (first.parse(), last) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("write a pass as 3, a range as 3-7, or all from one on as 3-".to_owned()),
    }
}

impl SelectionFlags {
    /// Whether `--device split` asks for a result for each session.
    pub(crate) fn splits_sessions(&self) -> bool {
        self.device.iter().any(|name| name == SPLIT)
    }

    /// Whether any flag narrows the ops.
    pub(crate) fn is_given(&self) -> bool {
        let has_pattern = self.filter.is_some() || self.from.is_some() || self.to.is_some();
        let has_list = !self.device.is_empty() || !self.phase.is_empty() || !self.pass.is_empty();
        has_pattern || has_list || self.head.or(self.tail).is_some()
    }

    pub(crate) fn selection(&self) -> Selection {
        let mut selection = Selection::default();
        selection.filter.clone_from(&self.filter);
        selection.devices =
            self.device.iter().map(|name| name.trim().to_owned()).filter(|name| name != SPLIT).collect();
        selection.each_member = self.splits_sessions();
        selection.phases.clone_from(&self.phase);
        selection.passes.clone_from(&self.pass);
        // `--to` is watched first, so a line that matches both ends one range and opens the next.
        selection.to_marker = self.to.is_some().then_some(0);
        selection.from_marker = self.from.is_some().then_some(usize::from(self.to.is_some()));
        selection.head = self.head;
        selection.tail = self.tail;
        selection
    }

    /// With the marker lines that [`Self::selection`] refers to.
    pub(crate) fn read_options(&self) -> ReadOptions {
        let mut options = ReadOptions::default();
        options.watched = self.to.iter().chain(&self.from).cloned().collect();
        options
    }
}
