//! Which passes of a run are whole.
//!
//! A pass that lost lines has less op time, and so looks fast. Batch lines count their ops, which shows most
//! losses. But a batch can be lost together with its line, and some logs have no batch lines. So a pass is also
//! compared with the others: it is not whole if a pass of the same graph has layers or ops that it lacks.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::census::{Census, PassOutline, PassRecord, hash};
use crate::{Layer, Phase};

/// A pass is compared with this many outlines, the fullest ones.
const REFERENCES: usize = 16;
/// This many whole passes can stand for any number of damaged ones.
const ENOUGH_PASSES: usize = 3;
/// If an outline is this many times as common as a fuller one, it is the usual graph and has lost nothing.
const USUAL_FACTOR: usize = 3;

/// One pass among those of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PassState {
    pub(crate) is_whole: bool,
    /// The keys of its attention, in a prompt or a token.
    pub(super) context: Option<u64>,
    /// How many sizes its attention has.
    pub(super) attention_sizes: usize,
    /// The same for passes that ran the same ops, also in another run.
    pub(super) graph: u64,
}

impl PassState {
    /// For sources that have no lines to lose.
    pub(super) const WHOLE: Self = Self { is_whole: true, context: None, attention_sizes: 0, graph: 0 };
}

/// How far the whole passes of one kind can be trusted to be whole.
#[derive(Clone, Debug, Default)]
pub(super) struct Assurance {
    /// Lines were lost elsewhere than at the start or the end, so a loss may also have gone unseen.
    pub(super) has_gaps: bool,
    /// A hash of each distinct batch. `None` unless batch lines confirm that all of them are whole.
    pub(super) batches: Option<BTreeSet<u64>>,
    pub(super) batches_in_pass: usize,
    /// Of its deepest pass.
    pub(super) layers: BTreeSet<Layer>,
}

/// Whether `whole` passes can stand for all that were `seen`.
pub(crate) fn are_enough(whole: usize, seen: usize) -> bool {
    whole > 0 && (whole >= ENOUGH_PASSES || 2 * whole >= seen)
}

impl PassOutline {
    fn size(&self) -> u64 {
        self.ops.values().copied().map(u64::from).sum()
    }

    fn has_model_of(&self, other: &Self) -> bool {
        self.weights.is_subset(&other.weights) || other.weights.is_subset(&self.weights)
    }

    fn lacks_layers_of(&self, other: &Self) -> bool {
        other.layers.len() >= self.layers.len()
            && !self.layers.is_empty()
            && !other.layers.is_subset(&self.layers)
            && self.has_model_of(other)
    }

    /// `other` ran much the same graph, and some op more often.
    fn lacks_ops_of(&self, other: &Self) -> bool {
        let in_both =
            |(role, count): (&u64, &u32)| u64::from(*count.min(other.roles.get(role).unwrap_or(&0)));
        let shared: u64 = self.roles.iter().map(in_both).sum();
        2 * shared >= self.size()
            && self.has_model_of(other)
            && other.ops.iter().any(|(op, count)| self.ops.get(op).unwrap_or(&0) < count)
    }

    /// Whether its batch lines confirm all its ops, and it has no fewer batches than `other`.
    fn is_confirmed_beside(&self, other: &Self) -> bool {
        let others = other.batches.as_ref().map_or(0, Vec::len);
        self.batches.as_ref().is_some_and(|own| own.len() >= others)
    }
}

/// The passes of one kind that have one outline.
struct Cohort<'a> {
    outline: &'a PassOutline,
    /// Only the last piece of a prompt computes its output. So prompt passes are compared only with those that have
    /// the same length of context.
    context: Option<u64>,
    passes: usize,
}

/// What the other passes say of a cohort.
#[derive(Clone, Copy, Default)]
struct CohortState {
    is_damaged: bool,
    /// A fuller pass exists, though that alone shows no loss.
    has_fuller_peer: bool,
    /// As in [`PassState::graph`].
    graph: u64,
}

impl Cohort<'_> {
    fn is_usual_beside(&self, other: &Self, all_passes: usize) -> bool {
        self.passes >= USUAL_FACTOR * other.passes && 2 * self.passes > all_passes
    }

    fn compared_with(&self, references: &[&Self], all_passes: usize) -> CohortState {
        let own = self.outline;
        let mut state = CohortState { graph: hash(&own.roles), ..CohortState::default() };
        for other in references {
            state.is_damaged |= own.lacks_layers_of(other.outline);
            if self.context.is_some() && other.context != self.context {
                continue;
            }
            if own.lacks_ops_of(other.outline) {
                // Without layers, a graph that runs only once is merged with the first run of the next graph. The
                // merged pass looks like a fuller version of that graph.
                let follows_another = own.layers.is_empty() && own.batches.is_some() && other.passes == 1;
                let is_other_graph = self.passes > 1 && (follows_another || other.outline.lacks_ops_of(own));
                state.has_fuller_peer = true;
                state.is_damaged |= !own.is_confirmed_beside(other.outline)
                    && !is_other_graph
                    && !self.is_usual_beside(other, all_passes);
            } else if own.batches.is_none() && other.is_usual_beside(self, all_passes) {
                // If the lines between two passes are lost, they look like one pass that has some ops twice.
                state.is_damaged |= other.outline.lacks_ops_of(own)
                    && own.roles.keys().all(|role| other.outline.roles.contains_key(role));
            }
        }
        state
    }
}

/// The passes of one kind, judged.
pub(super) struct Judged {
    pub(super) states: Vec<PassState>,
    pub(super) assurance: Assurance,
}

impl Census {
    /// `numbers` are the passes of one kind. A benchmark repeats each op for a fixed time, so its passes are
    /// not compared with each other.
    pub(super) fn judge(&self, phase: Phase, numbers: &[u32], is_benchmark: bool) -> Judged {
        let records: Vec<&PassRecord> = numbers.iter().map(|number| &self.passes[*number as usize]).collect();
        let key = |record: &PassRecord| (record.outline, record.context.filter(|_| phase == Phase::Prefill));
        let mut cohorts = BTreeMap::new();
        for record in &records {
            let (outline, context) = key(record);
            let cohort = Cohort { outline: &self.outlines[outline], context, passes: 0 };
            cohorts.entry(key(record)).or_insert(cohort).passes += 1;
        }
        let references = if is_benchmark { Vec::new() } else { references(cohorts.values()) };
        let deepest = self.deepest_outlines();
        let judge = |cohort: &Cohort| {
            let mut state = cohort.compared_with(&references, records.len());
            // A prompt is often the only pass of its kind. The other kinds show the model's layers.
            state.is_damaged |= cohort.passes == 1
                && !cohort.outline.weights.is_empty()
                && deepest
                    .iter()
                    .any(|other| !other.weights.is_empty() && cohort.outline.lacks_layers_of(other));
            state
        };
        let judged: BTreeMap<_, _> = cohorts.iter().map(|(key, cohort)| (*key, judge(cohort))).collect();

        let mut states = Vec::with_capacity(records.len());
        let mut has_gaps = false;
        let mut whole_outlines = BTreeSet::new();
        for (index, record) in records.iter().enumerate() {
            let state = judged[&key(record)];
            let is_at_an_end = index == 0 || index + 1 == records.len();
            // `--head` and `--tail` cut a pass whose batches are whole.
            let is_cut = is_at_an_end && state.has_fuller_peer && cohorts[&key(record)].passes == 1;
            let lost_lines = record.lost_ops
                || (record.lost_batch_line && self.has_batch_lines)
                || (record.has_stray_op && self.has_sound_starts);
            let is_whole = !(lost_lines || state.is_damaged || is_cut);
            has_gaps |= if is_whole { state.has_fuller_peer } else { !is_at_an_end };
            whole_outlines.extend(is_whole.then_some(record.outline));
            let context = record.context.filter(|_| matches!(phase, Phase::Prefill | Phase::Decode));
            let attention_sizes = self.outlines[record.outline].attention_sizes;
            states.push(PassState { is_whole, context, attention_sizes, graph: state.graph });
        }
        Judged { states, assurance: self.assurance(&whole_outlines, has_gaps) }
    }

    fn deepest_outlines(&self) -> Vec<&PassOutline> {
        let mut outlines: Vec<&PassOutline> = self.outlines.iter().collect();
        outlines.sort_by_key(|outline| Reverse(outline.layers.len()));
        outlines.truncate(REFERENCES);
        outlines
    }

    fn assurance(&self, outlines: &BTreeSet<usize>, has_gaps: bool) -> Assurance {
        let outlines = || outlines.iter().map(|index| &self.outlines[*index]);
        let batches: Option<Vec<&Vec<u64>>> = outlines().map(|outline| outline.batches.as_ref()).collect();
        Assurance {
            has_gaps,
            batches_in_pass: batches.iter().flatten().map(|batches| batches.len()).max().unwrap_or(0),
            batches: batches.map(|batches| batches.into_iter().flatten().copied().collect()),
            layers: outlines()
                .map(|outline| &outline.layers)
                .max_by_key(|layers| layers.len())
                .cloned()
                .unwrap_or_default(),
        }
    }
}

/// The fullest cohorts, and the most common one.
fn references<'a>(cohorts: impl Iterator<Item = &'a Cohort<'a>>) -> Vec<&'a Cohort<'a>> {
    let mut cohorts: Vec<&Cohort> = cohorts.collect();
    let most_common = cohorts.iter().copied().max_by_key(|cohort| cohort.passes);
    cohorts.sort_by_cached_key(|cohort| Reverse(cohort.outline.size()));
    cohorts.truncate(REFERENCES);
    cohorts.extend(most_common);
    cohorts
}
