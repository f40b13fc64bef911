//! Feeds an explorer as the binary does.

use std::io::Read;

use hexprof_analyzer::{Selection, Stream};
use hexprof_collector::Reader;
use hexprof_collector::Sniffed;
use hexprof_model::chip::Chip;
use hexprof_tui::{Facts, Feed};

/// It leaves the feed open.
pub(crate) fn read(log: impl Read + Send + 'static, selection: Selection, feed: &Feed) {
    let source = Sniffed::new(log).unwrap();
    if source.runtime().is_some() {
        return feed.nodes(source.read_nodes().unwrap().profile);
    }
    let mut reader = Reader::new(source).unwrap();
    let mut facts = Facts::default();
    for labelled in Stream::new(selection).label(&mut reader).map(Result::unwrap) {
        if facts.runs.is_empty() {
            facts.chip = Chip::of_run(&labelled.batch.run);
            facts.runs = vec![labelled.batch.run.clone()];
            feed.facts(facts.clone());
        }
        feed.batch(labelled);
    }
    facts.runs = reader.runs();
    facts.warnings = reader.warnings();
    feed.facts(facts);
}
