//! The executor beside the lines that upstream's own code of August 2026 printed on an emulator.

use std::collections::BTreeMap;

use serde_json::json;

use crate::support::{Scratch, column, corpus, corpus_path};

const LOG: &str = "emulated/llm-ops-mode3.log";

/// An op's fields, and how many spans of each kind it has on each thread.
struct Traced {
    fields: Vec<String>,
    spans: BTreeMap<String, u64>,
}

/// Each batch of these logs has one op.
fn products(log: &str) -> Vec<Traced> {
    let traced = |batch: &str| {
        let (_, op) = batch.split_once("profile-op ")?;
        let mut spans = BTreeMap::new();
        for event in op
            .lines()
            .filter(|line| line.contains(" start "))
            .filter_map(|line| line.split_once("trace-evt "))
        {
            *spans.entry(event.1.split_once(" info")?.0.to_owned()).or_default() += 1;
        }
        op.starts_with("MUL_MAT|")
            .then(|| Traced { fields: op.split('|').take(6).map(str::to_owned).collect(), spans })
    };
    log.split("profile-op OPBATCH").skip(1).filter_map(traced).collect()
}

#[test]
#[ignore = "needs the corpus"]
fn the_executor_plans_and_steps_as_upstreams_products_do() {
    let upstreams = products(&std::fs::read_to_string(corpus_path(LOG)).unwrap());
    assert_eq!(upstreams.len(), 5);
    let scratch = Scratch::new();
    for theirs in upstreams {
        let [_, _, dims, types, _, kernel] = &theirs.fields[..] else { panic!("{:?}", theirs.fields) };
        scratch.text(&format!("sim 'MUL_MAT {dims}' --types '{types}' --chip v75 --timing-only -o ours.log"));
        let ours = products(&scratch.read("ours.log")).remove(0);
        assert_eq!(&ours.fields[5], kernel, "{dims}");
        // Upstream also packs the rows that pad a block to whole tiles.
        let steps = |op: &Traced| {
            let is_compared = |(kind, _): &(String, u64)| {
                ["DMA", "HMX", "HVX"].iter().any(|it| kind.starts_with(it)) && !kind.starts_with("HVX_A_PREP")
            };
            op.spans.clone().into_iter().filter(is_compared).collect::<Vec<_>>()
        };
        assert!(steps(&theirs).len() >= 8, "{dims}");
        assert_eq!(steps(&ours), steps(&theirs), "{dims}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn tiling_confirms_upstreams_products() {
    let tilings = Scratch::new().json(&format!("tiling --chip v75 --filter ^MUL_MAT {}", corpus(LOG)));
    assert_eq!(column(&tilings["ops"], "planner"), json!(vec!["confirmed"; 5]));
    assert_eq!(column(&tilings["ops"], "tile_count"), json!([5, 64, 1, 64, 1]));
}
