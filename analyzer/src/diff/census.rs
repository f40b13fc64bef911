//! What each pass of a log held, in enough detail to tell later which passes lost lines.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;
use hexprof_model::{Batch, Node};

use crate::memo::NodeMemo;
use crate::{Label, Labelled, Layer, Phase, context, names};

/// Sessions' pieces of a pass come no further apart than this many passes.
pub(super) const PASSES_OPEN: usize = 32;

/// The same in every run, so that runs can be compared by it.
pub(super) fn hash(value: impl Hash) -> u64 {
    foldhash::fast::FixedState::default().hash_one(value)
}

/// The graph that a pass ran, without what changes from token to token. Most passes share theirs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct PassOutline {
    /// How often each selected op ran, by the hash of its name.
    pub(super) ops: BTreeMap<u64, u32>,
    /// The same by name and weight; in a graph without layers, by name and dims.
    pub(super) roles: BTreeMap<u64, u32>,
    pub(super) layers: BTreeSet<Layer>,
    /// How many sizes its attention has. If a pass lost its end, the next one can be read as part of it, and
    /// this number is then too high.
    pub(super) attention_sizes: usize,
    /// Hashes of the sizes of its weights, which tell one model from another.
    pub(super) weights: BTreeSet<u64>,
    /// A hash of each batch's ops. `None` unless batch lines confirm that all of them are whole.
    pub(super) batches: Option<Vec<u64>>,
}

/// One pass of the log.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PassRecord {
    /// An index into [`Census::outlines`].
    pub(super) outline: usize,
    /// The keys of its attention.
    pub(super) context: Option<u64>,
    pub(super) lost_ops: bool,
    pub(super) lost_batch_line: bool,
    /// An op starts outside its batch, as when lost lines let a later batch's ops fill it up.
    pub(super) has_stray_op: bool,
}

/// Every pass of a log.
#[derive(Default)]
pub(super) struct Census {
    /// By the pass's number.
    pub(super) passes: Vec<PassRecord>,
    pub(super) outlines: Vec<PassOutline>,
    /// Without any, the log was filtered or its dialect has none, and a missing one means nothing.
    pub(super) has_batch_lines: bool,
    /// Ops start inside most batches, so one that does not shows a loss.
    pub(super) has_sound_starts: bool,
}

/// What a node adds to an outline.
#[derive(Clone, Copy)]
struct NodeHashes {
    op: u64,
    with_dims: u64,
    with_tensor: u64,
    weight: Option<u64>,
    keys: Option<u64>,
    /// The rows of an attention op's queries.
    queries: Option<u64>,
}

impl NodeHashes {
    fn of(node: &Node) -> Self {
        let shape = &node.shape;
        let keys = context::attention_keys(shape);
        let has_layer_weight = names::weights(node).any(|weight| weight.layer.is_some());
        let product = shape.matmul_operands().filter(|_| has_layer_weight);
        // An expert router's SOFT_MAX has no heads.
        let queries = shape.input(0).filter(|first| shape.op != "SOFT_MAX" || first.dims[2] > 1);
        Self {
            queries: queries.map(|queries| queries.dims[1]),
            op: hash(&shape.op),
            with_dims: hash((&shape.op, keys.is_none().then_some(&shape.dims))),
            with_tensor: hash((&shape.op, names::tensor(node))),
            weight: product.map(|(weights, _)| hash(weights[0].dims)),
            keys,
        }
    }
}

/// Ops come in order, so it is enough to check the last one.
fn has_stray_op(batch: &Batch) -> bool {
    batch.cycles.zip(batch.ops.last()).is_some_and(|(cycles, op)| op.start.is_none_or(|start| start > cycles))
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct AttentionSize {
    keys: u64,
    /// The pass's own tokens count as such a number too.
    queries: u64,
}

/// The outline of a pass whose ops are still coming.
struct OpenOutline {
    outline: PassOutline,
    attention_sizes: BTreeSet<AttentionSize>,
}

/// The fold that takes a [`Census`].
#[derive(Default)]
pub(super) struct CensusTaker {
    hashes: NodeMemo<NodeHashes>,
    /// By the pass's number.
    open: BTreeMap<u32, OpenOutline>,
    known: HashMap<PassOutline, usize>,
    census: Census,
    batches: u64,
    batches_with_stray_op: u64,
    /// `--tail` sends some batches late, so no pass is known to be over before the end.
    out_of_order: bool,
}

impl CensusTaker {
    pub(super) fn add(&mut self, labelled: &Labelled) {
        self.census.has_batch_lines |= labelled.batch.has_batch_line;
        self.out_of_order |= labelled.serial != self.batches;
        self.batches += 1;
        self.batches_with_stray_op += u64::from(has_stray_op(&labelled.batch));
        let mut start = 0;
        for labels in labelled.labels.chunk_by(|a, b| a.pass == b.pass) {
            self.add_part(labelled, start, labels);
            start += labels.len();
        }
        while self.open.len() > PASSES_OPEN && !self.out_of_order {
            self.close_oldest();
        }
    }

    /// `labels` are those of one pass, from the batch's op `start` on.
    fn add_part(&mut self, labelled: &Labelled, start: usize, labels: &[Label]) {
        let batch = &labelled.batch;
        let pass = labels[0].pass;
        if self.census.passes.len() <= pass as usize {
            self.census.passes.resize(pass as usize + 1, PassRecord::default());
        }
        let record = &mut self.census.passes[pass as usize];
        record.lost_ops |= batch.lost_ops;
        record.lost_batch_line |= batch.lost_batch_line;
        record.has_stray_op |= has_stray_op(batch);
        let blank = || OpenOutline {
            outline: PassOutline { batches: Some(Vec::new()), ..PassOutline::default() },
            attention_sizes: BTreeSet::new(),
        };
        let OpenOutline { outline, attention_sizes } = self.open.entry(pass).or_insert_with(blank);
        let mut batch_hash = 0_u64;
        for (op, label) in batch.ops[start..].iter().zip(labels) {
            let node = *self.hashes.get(&op.node, || NodeHashes::of(&op.node));
            record.context = record.context.max(node.keys);
            outline.layers.extend(label.layer);
            outline.weights.extend(node.weight);
            if let Some((keys, queries)) = node.keys.zip(node.queries).filter(|_| label.layer.is_some()) {
                let tokens = label.tokens.map_or(queries, u64::from);
                attention_sizes.extend([queries, tokens].map(|queries| AttentionSize { keys, queries }));
            }
            let has_layers = label.phase != Phase::Other;
            batch_hash = batch_hash.wrapping_add(if has_layers { node.with_tensor } else { node.with_dims });
            if label.selected {
                let role = if has_layers { node.op ^ node.weight.unwrap_or(0) } else { node.with_dims };
                *outline.ops.entry(node.op).or_default() += 1;
                *outline.roles.entry(role).or_default() += 1;
            }
        }
        match &mut outline.batches {
            Some(batches) if batch.is_counted_whole() => batches.push(batch_hash),
            batches => *batches = None,
        }
    }

    fn close_oldest(&mut self) {
        let Some((pass, OpenOutline { mut outline, attention_sizes })) = self.open.pop_first() else {
            return;
        };
        outline.attention_sizes = attention_sizes.len();
        if let Some(batches) = &mut outline.batches {
            batches.sort_unstable();
        }
        let next = self.known.len();
        self.census.passes[pass as usize].outline = *self.known.entry(outline).or_insert(next);
    }

    pub(super) fn finish(mut self) -> Census {
        while !self.open.is_empty() {
            self.close_oldest();
        }
        self.census.has_sound_starts = 2 * self.batches_with_stray_op <= self.batches;
        self.census.outlines.resize(self.known.len(), PassOutline::default());
        for (outline, index) in self.known {
            self.census.outlines[index] = outline;
        }
        self.census
    }
}
