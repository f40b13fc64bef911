//! Tells the models of one log apart, such as a draft and its target in speculative decoding.
//!
//! Their tensors have the same names, so only sizes differ. Which weight a pass reads first varies, since
//! the backend fuses other ops for a token than for a prompt. So a pass belongs to a known model unless that
//! one has a weight of the same name and another size.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hexprof_model::Node;

use crate::names::{self, Model};

/// Later models count as the last of these.
const MAX_MODELS: usize = 64;
const MAX_SAMPLES: usize = 64;
/// The likeness of the very same weight. One that only has the same width has 1.
const SAME_WEIGHT: u8 = 2;

/// One weight matrix of a layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct WeightSample {
    name: u32,
    /// Its row length, which is the same where sessions share its rows.
    width: u32,
    /// Its dims and type.
    size: u32,
}

impl WeightSample {
    /// `None` unless the node is a product with a layer's weight.
    /// `first` is the first of the node's weights.
    pub(super) fn of(node: &Node, first: &names::Weight) -> Option<Self> {
        let name = node.input_names.first()?;
        if first.layer.is_none() || first.name != names::bare(name) {
            return None;
        }
        let (weights, _) = node.shape.matmul_operands()?;
        let hasher = FixedState::default();
        Some(Self {
            name: hasher.hash_one(name) as u32,
            width: weights[0].dims[0] as u32,
            size: hasher.hash_one((weights[0].dims, &weights[0].ty)) as u32,
        })
    }
}

struct WeightSet {
    kind: Model,
    samples: Vec<SessionSample>,
}

/// A weight, and the session that read it.
#[derive(Clone, Copy, PartialEq)]
struct SessionSample {
    session: usize,
    sample: WeightSample,
}

impl WeightSet {
    /// A higher number means that the weight is more likely this model's. `None` if it cannot be.
    fn likeness(&self, session: usize, new: WeightSample) -> Option<u8> {
        self.samples.iter().try_fold(0, |likeness, &SessionSample { session: reader, sample: known }| {
            let differs = known.width != new.width || (reader == session && known.size != new.size);
            let own = if known == new { SAME_WEIGHT } else { u8::from(known.width == new.width) };
            (known.name != new.name || !differs).then_some(own.max(likeness))
        })
    }
}

/// In order of first appearance.
#[derive(Default)]
pub(super) struct WeightSets(Vec<WeightSet>);

impl WeightSets {
    /// The number of the model whose pass read `sample` first.
    pub(super) fn number(&mut self, kind: Model, session: usize, sample: Option<WeightSample>) -> u8 {
        let candidates = self.0.iter().enumerate().filter(|(_, set)| set.kind == kind);
        let likeness = |set: &WeightSet| sample.map_or(Some(0), |sample| set.likeness(session, sample));
        let ranked = candidates.filter_map(|(number, set)| Some((std::cmp::Reverse(likeness(set)?), number)));
        let number = ranked.min().map_or(self.0.len(), |(_, number)| number).min(MAX_MODELS - 1);
        if number == self.0.len() {
            self.0.push(WeightSet { kind, samples: Vec::new() });
        }
        let samples = &mut self.0[number].samples;
        let is_new = |entry: &SessionSample| samples.len() < MAX_SAMPLES && !samples.contains(entry);
        let new = sample.map(|sample| SessionSample { session, sample }).filter(is_new);
        samples.extend(new);
        number as u8
    }
}
