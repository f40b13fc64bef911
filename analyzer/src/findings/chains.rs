//! Small ops in a row, each of which reads the result of the one before.
//!
//! Each writes its result to DDR only for the next to read it back, and each wakes the threads anew. Fused,
//! they would take about as long as the slowest of them.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use foldhash::quality::FixedState;
use hexprof_model::figures::duration;
use hexprof_model::{Micros, Node, Op, OpClass};

use super::{Finding, LogFacts, Saving};
use crate::memo::NodeMemo;
use crate::{Labelled, Phase, names};

const MAX_CHAINS: usize = 1024;
const LONGEST: usize = 6;
const NAMED: usize = 3;
/// A fusion is a new kernel, so it must be worth this share of its phase.
const WORTH_FUSING: f64 = 0.01;

/// The hashed names of a small op's tensors.
#[derive(Clone, Debug)]
struct Links {
    inputs: Vec<u64>,
    output: u64,
}

impl Links {
    fn of(node: &Node) -> Option<Self> {
        let hash = |name: &str| FixedState::default().hash_one(names::bare(name));
        let output = Some(names::output(node)).filter(|name| !name.is_empty())?;
        (node.shape.class() == OpClass::Streaming).then(|| Self {
            inputs: node.input_names.iter().map(|name| hash(name)).collect(),
            output: hash(output),
        })
    }
}

#[derive(Clone, Debug, Default)]
struct ChainTimes {
    /// Their names, as in `RMS_NORM, MUL`.
    ops: String,
    phase: Phase,
    usec: Micros,
    /// Of all but the slowest op of each chain.
    spare: Micros,
    line: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Chains {
    links: NodeMemo<Option<Links>>,
    /// By the hash of the phase and the ops' names, so that a chain that is known needs no text.
    times: HashMap<u64, ChainTimes>,
}

impl Chains {
    pub(super) fn add(&mut self, labelled: &Labelled) {
        let mut chain: Vec<&Op> = Vec::new();
        let mut phase = Phase::Other;
        let mut result = None;
        for op in labelled.all_ops() {
            let links = self.links.get(&op.op.node, || Links::of(&op.op.node)).as_ref();
            let links =
                links.filter(|_| op.label.selected && op.label.counted && op.label.phase != Phase::Warmup);
            let reads_result =
                links.zip(result).is_some_and(|(links, result)| links.inputs.contains(&result));
            result = links.map(|links| links.output);
            if !reads_result || chain.len() == LONGEST {
                self.close(&chain, phase);
                chain.clear();
            }
            chain.extend(result.map(|_| op.op));
            phase = op.label.phase;
        }
        self.close(&chain, phase);
    }

    fn close(&mut self, chain: &[&Op], phase: Phase) {
        if chain.len() < 2 {
            return;
        }
        let names = || chain.iter().map(|op| op.shape().op.as_str());
        let mut hasher = FixedState::default().build_hasher();
        phase.hash(&mut hasher);
        names().for_each(|name| name.hash(&mut hasher));
        let key = hasher.finish();
        if self.times.len() < MAX_CHAINS || self.times.contains_key(&key) {
            let times = self.times.entry(key).or_insert_with(|| ChainTimes {
                ops: names().collect::<Vec<_>>().join(", "),
                phase,
                line: chain[0].line,
                ..ChainTimes::default()
            });
            let usec: Micros = chain.iter().map(|op| op.usec).sum();
            times.usec += usec;
            times.spare += usec - chain.iter().map(|op| op.usec).max().unwrap_or_default();
        }
    }
}

pub(super) fn check(facts: &LogFacts) -> Vec<Finding> {
    let scaled =
        |chain: &ChainTimes, usec: Micros| facts.folds.sampler.scaled(facts, chain.phase, usec.0 as f64);
    let spare = |chain: &ChainTimes| scaled(chain, chain.spare);
    let all = facts.folds.chains.times.values();
    let mut chains: Vec<_> =
        all.filter(|chain| spare(chain) >= WORTH_FUSING * facts.phase_usec(chain.phase)).collect();
    chains.sort_by(|a, b| spare(b).total_cmp(&spare(a)).then(a.line.cmp(&b.line)));
    chains.truncate(NAMED);
    let Some(first) = chains.first() else { return Vec::new() };
    let name = |chain: &&ChainTimes| {
        let usec = scaled(chain, chain.usec).round();
        format!(
            "{} ({}, {})",
            chain.ops,
            duration(usec),
            facts.share_in_words(Micros(usec as u64), chain.phase)
        )
    };
    let message = format!(
        "Small ops worth fusing: in these chains, each op reads the result of the one before from DDR: {}. Try \
         one kernel for a chain, which would take about as long as its slowest op (inferred).",
        chains.iter().map(name).collect::<Vec<_>>().join("; "),
    );
    let savings = chains.iter().map(|chain| Saving { phase: chain.phase, usec: spare(chain) });
    vec![Finding { line: Some(first.line), ..Finding::of_ops("fusable-chain", facts, savings, message) }]
}
