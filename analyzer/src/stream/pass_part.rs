//! One session's part of a pass, and what ends it.
//!
//! A batch is not a pass, and `result_output` does not end every pass. So a pass ends where the layer
//! number drops back or the weights become another model's; without layers, where the ops repeat.

use foldhash::HashSet;
use hexprof_model::Node;

use super::weight_sets::WeightSample;
use crate::names::{self, Model, Place};

/// Without layers, this many ops are a graph of their own, not a model's front end.
const LONGEST_FRONT_END: u64 = 96;
/// Without layers, a part needs more ops than this before a step back in the graph can be recognised.
const FEW_OPS: u64 = 8;
const MAX_NODES_REMEMBERED: usize = 1 << 14;

/// What a node's names and dims say, worked out once.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Signs {
    node: u64,
    pub(super) place: Place,
    model: Option<Model>,
    /// A layer's weight, by name and size.
    weight: Option<u64>,
    sample: Option<WeightSample>,
    position: Option<u32>,
    is_named: bool,
    tokens: Option<u32>,
    /// `tokens` comes from a product with a layer's weight or from attention, so it is surely the pass's.
    tokens_are_sure: bool,
    is_decoder: bool,
}

impl Signs {
    pub(super) fn of(node: &Node) -> Self {
        use std::hash::BuildHasher;
        let place = names::place(node);
        let all_names: Vec<&str> =
            node.input_names.iter().chain(&node.output_names).map(|name| names::bare(name)).collect();
        let mentions = |wanted: &[&str]| all_names.iter().any(|name| wanted.contains(name));
        let weights: Vec<_> = names::weights(node).collect();
        // whisper.cpp names little else.
        let is_whisper_encoder = mentions(&["mel", "embd_conv", "embd_enc"]);
        let weight = weights.iter().find(|weight| weight.layer.is_some());
        let weight_dims = node.shape.matmul_operands().map(|(weights, _)| weights[0].dims);
        let tokens = tokens(node).filter(|_| weight.is_some() || !is_convolution(node));
        let tokens = tokens.and_then(|tokens| tokens.try_into().ok());
        Self {
            node: node.id,
            place,
            model: weights
                .iter()
                .find_map(|weight| weight.model)
                .or(is_whisper_encoder.then_some(Model::Audio)),
            weight: weight
                .as_ref()
                .map(|weight| foldhash::fast::FixedState::default().hash_one((weight.name, weight_dims))),
            sample: weights.first().and_then(|first| WeightSample::of(node, first)),
            position: names::graph_position(node),
            is_named: !names::output(node).is_empty(),
            tokens,
            tokens_are_sure: tokens.is_some() && (weight.is_some() || node.shape.op == "FLASH_ATTN_EXT"),
            is_decoder: mentions(&["KQ_mask"]),
        }
    }
}

/// After IM2COL, a product has its f16 kernel where the activation usually is. Its rows are channels.
fn is_convolution(node: &Node) -> bool {
    node.shape.matmul_operands().is_some_and(|(_, second)| second.ty.name() == "f16")
}

fn tokens(node: &Node) -> Option<u64> {
    let shape = &node.shape;
    match shape.matmul_operands() {
        // The product that gives the logits often runs on the CPU. This is its input.
        None if names::output(node) == "result_norm" => shape.output()?.rows(),
        Some(_) if shape.op.starts_with("MUL_MAT_ID") => Some(shape.inputs.last()?.as_ref()?.dims[1]),
        // A batched first operand is attention's keys or values, not a weight.
        Some((weights, activation)) => activation.rows().filter(|_| weights[0].dims[2] == 1),
        None => shape
            .input(0)
            .filter(|_| shape.op == "FLASH_ATTN_EXT")
            .and_then(|q| q.dims[1].checked_mul(q.dims[3])),
    }
}

/// What a part, or a whole pass, has shown of itself.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PassClues {
    pub(super) model: Option<Model>,
    /// The first weight matrix that it read.
    pub(super) sample: Option<WeightSample>,
    pub(super) first_layer: Option<u32>,
    /// From the first layer: the last one runs only on the rows whose output is wanted.
    pub(super) tokens: Option<u32>,
    pub(super) tokens_are_sure: bool,
    pub(super) has_tail: bool,
    /// The rows that get logits.
    pub(super) output_rows: Option<u32>,
    pub(super) is_decoder: bool,
}

impl PassClues {
    pub(super) fn merge(&mut self, other: &Self) {
        self.model = self.model.or(other.model);
        self.first_layer = self.first_layer.or(other.first_layer);
        if other.tokens.is_some()
            && (self.tokens.is_none() || (other.tokens_are_sure && !self.tokens_are_sure))
        {
            self.tokens = other.tokens;
            self.tokens_are_sure = other.tokens_are_sure;
        }
        self.output_rows = self.output_rows.or(other.output_rows);
        self.has_tail |= other.has_tail;
        self.is_decoder |= other.is_decoder;
    }
}

/// The ops that one session has run of one pass so far.
#[derive(Default)]
pub(super) struct PassPart {
    pub(super) clues: PassClues,
    /// The latest that an op has named.
    pub(super) layer: Option<u32>,
    ops: u64,
    first_node: Option<u64>,
    first_weight: Option<u64>,
    /// Kept only until a layer is seen.
    nodes: HashSet<u64>,
    furthest_position: u32,
}

impl PassPart {
    pub(super) fn has_several_layers(&self) -> bool {
        self.layer != self.clues.first_layer
    }

    /// Whether it is amid its layers, and has shown all that ops of layers can show.
    pub(super) fn knows_its_graph(&self) -> bool {
        let PassClues { model, tokens_are_sure, has_tail, .. } = self.clues;
        self.layer.is_some() && self.first_weight.is_some() && model.is_some() && tokens_are_sure && !has_tail
    }

    /// A fast path that does the work of [`Self::ends_before`] and [`Self::add`], for a part that
    /// [`Self::knows_its_graph`]. If the op needs those two methods, it adds nothing and gives false.
    #[inline]
    pub(super) fn goes_on_with(&mut self, signs: &Signs) -> bool {
        let layer = match signs.place {
            Place::Layer(next) => Some(next),
            Place::Unknown => self.layer,
            Place::Front | Place::Tail => return false,
        };
        let is_usual = layer >= self.layer
            && signs.weight != self.first_weight
            && (signs.model.is_none() || signs.model == self.clues.model);
        if is_usual {
            self.layer = layer;
            self.ops += 1;
            self.clues.is_decoder |= signs.is_decoder;
        }
        is_usual
    }

    /// Whether an op with these signs belongs to the next pass. `is_deep` says that this session's graph has
    /// shown several layers, so a weight that comes twice is merely used twice.
    #[inline]
    pub(super) fn ends_before(&self, signs: &Signs, starts_batch: bool, is_deep: bool) -> bool {
        if signs.model.zip(self.clues.model).is_some_and(|(new, old)| new != old) {
            return true;
        }
        match (self.layer, signs.place) {
            _ if self.ops == 0 => false,
            (Some(layer), Place::Layer(next)) => {
                let weight_repeats = signs.weight.is_some() && signs.weight == self.first_weight;
                next < layer
                    || self.clues.has_tail
                    || (weight_repeats && !is_deep && !self.has_several_layers())
            }
            (Some(_), Place::Front) => starts_batch || self.clues.has_tail,
            (Some(_), _) => false,
            (None, Place::Layer(_)) => {
                starts_batch && self.clues.model.is_none() && self.ops > LONGEST_FRONT_END
            }
            (None, _) => self.repeats(signs, starts_batch),
        }
    }

    fn repeats(&self, signs: &Signs, starts_batch: bool) -> bool {
        if starts_batch {
            // The backend reorders ops a little, so only a long way back counts.
            let is_far_back = signs
                .position
                .is_some_and(|position| position < self.furthest_position / 2 && self.ops > FEW_OPS);
            is_far_back || self.nodes.contains(&signs.node)
        } else {
            self.first_node == Some(signs.node) && signs.is_named && self.nodes.len() > 1
        }
    }

    #[inline]
    pub(super) fn add(&mut self, signs: &Signs) {
        self.ops += 1;
        self.first_node.get_or_insert(signs.node);
        self.first_weight = self.first_weight.or(signs.weight);
        let clues = &mut self.clues;
        clues.model = clues.model.or(signs.model);
        clues.sample = clues.sample.or(signs.sample);
        clues.is_decoder |= signs.is_decoder;
        match signs.place {
            Place::Layer(layer) => {
                self.layer = Some(layer);
                clues.first_layer.get_or_insert(layer);
            }
            Place::Tail => {
                clues.has_tail = true;
                clues.output_rows = signs.tokens.or(clues.output_rows);
            }
            Place::Front | Place::Unknown => {}
        }
        let is_better = clues.tokens.is_none() || (signs.tokens_are_sure && !clues.tokens_are_sure);
        if signs.tokens.is_some() && signs.place != Place::Tail && is_better {
            clues.tokens = signs.tokens;
            clues.tokens_are_sure = signs.tokens_are_sure;
        }
        if self.layer.is_none() && self.nodes.len() < MAX_NODES_REMEMBERED {
            self.nodes.insert(signs.node);
            self.furthest_position = self.furthest_position.max(signs.position.unwrap_or(0));
        }
    }
}
