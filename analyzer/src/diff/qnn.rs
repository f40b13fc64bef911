//! A QNN profile as a run: each inference is a pass, and each node a group.

use std::collections::BTreeMap;
use std::sync::Arc;

use hexprof_model::Micros;
use hexprof_model::qnn::{Format, Inference, Profile};

use super::flaws::Flaw;
use super::run::{GroupKey, Kind, Run};
use super::sampler::{OpenGroup, OpenSet, Place};
use super::times::{Jitter, WallTime};
use crate::Phase;

impl Run {
    /// The first inference powers the NPU on, so it is the warm-up if others follow.
    pub fn of_qnn(profile: &Profile) -> Self {
        let mut sets: BTreeMap<Kind, (OpenSet, Vec<Micros>)> = BTreeMap::new();
        for inference in whole_inferences(profile) {
            let warms_up = inference.index == 0 && profile.inferences.len() > 1;
            let phase = if warms_up { Phase::Warmup } else { Phase::Other };
            let (set, latencies) = sets.entry(Kind::new(phase, None)).or_default();
            latencies.extend(inference.latency.accelerator_usec);
            for sample in &inference.samples {
                let Some(node) = profile.nodes.get(sample.node) else { continue };
                let key =
                    || GroupKey { op: node.op.clone(), node: Some(node.name.clone()), ..GroupKey::default() };
                let (group, pass) =
                    set.count(inference.index, sample.node, || OpenGroup::new(key(), Arc::default()));
                group.add(pass, Place::default(), Micros(0), sample.cycles);
            }
        }
        let kinds = sets
            .into_iter()
            .map(|(kind, (set, latencies))| {
                (kind, set.close(WallTime::median(latencies), Jitter::OF_QNN_NODES))
            })
            .collect();
        let is_cut = profile.format == Format::EventCsv
            && matches!(&profile.inferences[..], [only] if lacks_rows(only));
        Self {
            kinds,
            flaws: Vec::from_iter(is_cut.then_some(Flaw::CutInference)),
            is_qnn: true,
            ..Self::default()
        }
    }
}

fn lacks_rows(inference: &Inference) -> bool {
    inference.stated_cycles.is_some_and(|stated| inference.cycles() < stated)
}

/// If all lack rows, as in a file that was trimmed to some nodes, they still compare with each other.
fn whole_inferences(profile: &Profile) -> Vec<&Inference> {
    let mut all: Vec<_> =
        profile.inferences.iter().filter(|inference| !inference.samples.is_empty()).collect();
    // A selection leaves no stated totals, but a cut inference is still the beginning of the one before.
    if let [.., earlier, last] = all[..]
        && last.samples.len() < earlier.samples.len()
        && last.samples.iter().zip(&earlier.samples).all(|(own, other)| own.node == other.node)
    {
        all.pop();
    }
    if !all.iter().all(|inference| lacks_rows(inference)) {
        all.retain(|inference| !lacks_rows(inference));
    }
    all
}
