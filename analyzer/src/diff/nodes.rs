//! A profile of nodes as a run: each inference is a pass, and each node a group.

use std::collections::BTreeMap;

use hexprof_model::Micros;
use hexprof_model::nodes::{Inference, Profile};

use super::flaws::Flaw;
use super::group::{Execution, OpenGroup, OpenSet};
use super::run::{GroupKey, PassKind, Run};
use super::times::{Jitter, WallTime};
use crate::Phase;
use crate::nodes::{is_warmup, whole_inferences};

/// The standard deviation of one inference's accelerator time, as a share: the median of seven real profiles.
const ACCELERATOR_JITTER: f64 = 0.18;

/// The inferences of one kind.
#[derive(Default)]
struct Inferences {
    nodes: OpenSet,
    accelerator_times: Vec<Micros>,
}

impl Inferences {
    fn add(&mut self, inference: &Inference, profile: &Profile) {
        self.accelerator_times.extend(inference.latency.accelerator_usec);
        for sample in &inference.samples {
            let Some(node) = profile.nodes.get(sample.node) else { continue };
            let key =
                || GroupKey { op: node.op.clone(), node: Some(node.name.clone()), ..GroupKey::default() };
            let execution = Execution { cycles: sample.cycles, ..Execution::default() };
            self.nodes.add(inference.index, sample.node as u64, || OpenGroup::new(key(), None), execution);
        }
    }
}

impl Run {
    /// The run of a profile of nodes. The first inference powers the NPU on, so it is the warm-up if others
    /// follow.
    pub fn of_nodes(profile: &Profile) -> Self {
        let mut sets: BTreeMap<PassKind, Inferences> = BTreeMap::new();
        let inferences = whole_inferences(profile);
        for inference in &inferences {
            let phase = if is_warmup(inference, profile) { Phase::Warmup } else { Phase::Other };
            sets.entry(PassKind::new(phase, None)).or_default().add(inference, profile);
        }
        let close = |(kind, set): (PassKind, Inferences)| {
            let judged = set.nodes.all_whole();
            let wall = WallTime::median(set.accelerator_times, ACCELERATOR_JITTER);
            (kind, set.nodes.close(judged, wall, Jitter::OF_NODES))
        };
        let lack_rows =
            !profile.format.description().is_summary && inferences.iter().any(|each| each.lacks_rows());
        let flaw = if profile.inferences.len() == 1 { Flaw::CutInference } else { Flaw::TrimmedInferences };
        Self {
            kinds: sets.into_iter().map(close).collect(),
            flaws: Vec::from_iter(lack_rows.then_some(flaw)),
            runtime: Some(profile.runtime()),
            is_critical_path: profile.is_critical_path,
            ..Self::default()
        }
    }
}
