//! A QNN profile as a run: each inference is a pass, and each node a group.

use std::collections::BTreeMap;
use std::sync::Arc;

use hexprof_model::Micros;
use hexprof_model::qnn::Profile;

use super::run::{GroupKey, Kind, Run};
use super::sampler::{OpenGroup, OpenSet, Place};
use super::times::WallTime;
use crate::Phase;

impl Run {
    /// The first inference powers the NPU on, so it is the warm-up if others follow.
    pub fn of_qnn(profile: &Profile) -> Self {
        let mut sets: BTreeMap<Kind, (OpenSet, Vec<Micros>)> = BTreeMap::new();
        for inference in profile.inferences.iter().filter(|inference| !inference.samples.is_empty()) {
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
            .map(|(kind, (set, latencies))| (kind, set.close(WallTime::median(latencies))))
            .collect();
        Self { kinds, is_qnn: true, ..Self::default() }
    }
}
