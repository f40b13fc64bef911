//! What llama.cpp's tensor names say of an op: its model, its layer and its role.

use hexprof_model::Node;
use memchr::{memchr, memchr_iter, memchr2, memrchr};

/// Encoders number their layers and name their activations as the language model does. Only weights differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Model {
    #[default]
    Language,
    Audio,
    Vision,
    /// T5's.
    TextEncoder,
}

impl Model {
    const PREFIXES: [(&str, Self); 4] =
        [("a.", Self::Audio), ("v.", Self::Vision), ("enc.", Self::TextEncoder), ("dec.", Self::Language)];

    pub(crate) fn prefix(self) -> &'static str {
        let row = Self::PREFIXES.iter().find(|row| row.1 == self && self != Self::Language);
        row.map_or("", |row| row.0)
    }
}

/// Where in its graph an op stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Place {
    /// Before the first layer.
    Front,
    Layer(u32),
    /// After the last layer.
    Tail,
    #[default]
    Unknown,
}

/// The name without the scheduler's `BACKEND#…#0` and without suffixes such as ` (view)`.
pub(crate) fn bare(name: &str) -> &str {
    // It is asked many times for each node, and `str`'s own searches are slow to start.
    let bytes = name.as_bytes();
    if memchr2(b'#', b'(', bytes).is_none() {
        return name;
    }
    let marks = memchr(b'#', bytes).zip(memrchr(b'#', bytes)).filter(|(first, last)| first < last);
    let name = marks.map_or(name, |(first, last)| &name[first + 1..last]);
    memchr_iter(b'(', name.as_bytes()).find_map(|at| name[..at].strip_suffix(' ')).unwrap_or(name)
}

pub(crate) struct Weight<'a> {
    pub(crate) name: &'a str,
    /// `None` for a projector, which belongs to whichever encoder ran before it.
    pub(crate) model: Option<Model>,
    pub(crate) layer: Option<u32>,
    pub(crate) role: &'a str,
}

impl<'a> Weight<'a> {
    fn named(name: &'a str) -> Option<Self> {
        // Every weight's name has a dot, and few activations' do.
        memchr(b'.', name.as_bytes())?;
        let name = bare(name);
        let prefixed =
            Model::PREFIXES.iter().find_map(|(prefix, model)| Some((name.strip_prefix(prefix)?, *model)));
        let (rest, model) = prefixed.unwrap_or((name, Model::Language));
        let in_layer = rest.strip_prefix("blk.").and_then(|rest| rest.split_once('.'));
        let (layer, role) = in_layer.map_or((None, rest), |(layer, role)| (layer.parse().ok(), role));
        let unsuffixed = role.strip_suffix(".weight").or_else(|| role.strip_suffix(".bias"));
        let is_known = prefixed.is_some() || layer.is_some();
        (unsuffixed.is_some() || layer.is_some()).then(|| Self {
            name,
            model: is_known.then_some(model),
            layer,
            role: unsuffixed.unwrap_or(role),
        })
    }
}

/// Rotary frequencies are read by every layer, so they say nothing of an op.
pub(crate) fn weights(node: &Node) -> impl Iterator<Item = Weight<'_>> {
    node.input_names
        .iter()
        .filter_map(|name| Weight::named(name))
        .filter(|weight| !weight.role.starts_with("rope_"))
}

pub(crate) fn output(node: &Node) -> &str {
    node.output_names.last().map_or("", |name| bare(name))
}

/// An activation's name, taken apart: `ffn_up-3` or `cache_k_l3`.
struct InLayer<'a> {
    stem: &'a str,
    layer: u32,
}

fn split_layer(activation: &str) -> Option<InLayer<'_>> {
    let in_cache = || activation.rsplit_once("_l").filter(|_| activation.starts_with("cache_"));
    let (stem, layer) = activation.rsplit_once('-').or_else(in_cache)?;
    Some(InLayer { stem, layer: layer.parse().ok()? })
}

/// Other inputs than weights and caches mislead: a layer begins by reading the last one's output.
pub(crate) fn place(node: &Node) -> Place {
    const FRONT_ROLES: [&str; 6] =
        ["conv", "patch_embd", "position_embd", "pre_", "token_embd", "class_embd"];
    const TAIL_ROLES: [&str; 4] = ["output", "post_ln", "mm.", "cls"];
    let weights: Vec<Weight> = weights(node).collect();
    let output = output(node);
    let has_role =
        |roles: &[&str]| weights.iter().any(|weight| roles.iter().any(|role| weight.role.starts_with(role)));
    let caches = || node.input_names.iter().map(|name| bare(name)).filter(|name| name.starts_with("cache_"));
    if let Some(layer) = weights.iter().find_map(|weight| weight.layer) {
        Place::Layer(layer)
    } else if output.starts_with("result_") || has_role(&TAIL_ROLES) {
        Place::Tail
    } else if let Some(InLayer { layer, .. }) = split_layer(output).or_else(|| caches().find_map(split_layer))
    {
        Place::Layer(layer)
    } else if has_role(&FRONT_ROLES) {
        Place::Front
    } else {
        Place::Unknown
    }
}

/// The `K` of an unnamed `node_K`, which is a position in the graph and not a layer.
pub(crate) fn graph_position(node: &Node) -> Option<u32> {
    output(node).strip_prefix("node_")?.parse().ok()
}

/// Its weights' roles (`attn_q`), or else its result's name without the layer (`ffn_swiglu`).
pub(crate) fn role(node: &Node) -> Option<String> {
    let mut roles: Vec<&str> = weights(node).map(|weight| weight.role).collect();
    roles.dedup();
    if roles.is_empty() && graph_position(node).is_none() {
        let output = output(node);
        roles.push(split_layer(output).map_or(output, |name| name.stem));
    }
    Some(roles.join("+")).filter(|role| !role.is_empty())
}

/// Its weights' names, or else its result's.
pub(crate) fn tensor(node: &Node) -> String {
    let names: Vec<&str> = weights(node).map(|weight| weight.name).collect();
    if names.is_empty() { node.output_names.join(" + ") } else { names.join(" + ") }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(inputs: &[&str], output: &str) -> Node {
        let mut node = Node::default();
        node.input_names = inputs.iter().map(ToString::to_string).collect();
        node.output_names = vec![output.to_owned()];
        node
    }

    #[test]
    fn a_weight_outranks_the_output_and_the_output_a_cache() {
        assert_eq!(place(&node(&["l_out-4", "blk.5.attn_norm.weight"], "norm-9")), Place::Layer(5));
        assert_eq!(place(&node(&["HTP0:1#l_out-7#0", "cache_k_l2"], "norm-8 (view)")), Place::Layer(8));
        assert_eq!(place(&node(&["l_out-4", "cache_k_l12 (view)"], "node_3")), Place::Layer(12));
        assert_eq!(place(&node(&["l_out-4", "rope_freqs.weight"], "node_3")), Place::Unknown);
    }

    #[test]
    fn a_bare_name_has_no_backend_and_no_suffix() {
        let names = ["HTP0#a#b (view)#0", "a#b", "f(x) (view) (copy)", "#é#", "(a)"];
        assert_eq!(names.map(bare), ["a#b", "a#b", "f(x)", "é", "(a)"]);
    }

    #[test]
    fn tied_embeddings_stand_at_both_ends() {
        assert_eq!(place(&node(&["token_embd.weight", "inp_tokens"], "embd")), Place::Front);
        assert_eq!(place(&node(&["token_embd.weight", "result_norm"], "result_output")), Place::Tail);
    }

    #[test]
    fn a_role_has_no_layer_in_it() {
        let fused = node(&["blk.1.ffn_gate.weight", "x-1", "blk.1.ffn_up.weight"], "y-1");
        assert_eq!(role(&fused).as_deref(), Some("ffn_gate+ffn_up"));
        assert_eq!(role(&node(&["a"], "cache_k_l3 (view)")).as_deref(), Some("cache_k"));
        assert_eq!(role(&node(&["leaf_1"], "node_7")), None);
    }
}
