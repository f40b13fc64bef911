//! What puts two ops in one group.

use std::fmt;
use std::str::FromStr;

use foldhash::HashMap;
use hexprof_model::{Layout, Node, Shape};
use serde::Serialize;

use crate::memo::NodeMemo;
use crate::{LabelledOp, Layer, Phase, names};

/// A property that the ops of a group must share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Key {
    /// The op, such as `MUL_MAT`.
    Op,
    /// Dims, types and layout.
    Shape,
    /// The path that the kernel took, as the op's line names it.
    Kernel,
    /// The layer of the model.
    Layer,
    /// The part of the layer, such as `ffn_up`.
    Role,
    /// The NPU session that ran it.
    Session,
    /// The name of its tensor.
    Tensor,
    /// The phase of its pass.
    Phase,
}

impl Key {
    /// The keys of a report without `--by`.
    pub const DEFAULT: [Self; 3] = [Self::Op, Self::Shape, Self::Kernel];
    /// Every key.
    pub const ALL: [Self; 8] = [
        Self::Op,
        Self::Shape,
        Self::Kernel,
        Self::Layer,
        Self::Role,
        Self::Session,
        Self::Tensor,
        Self::Phase,
    ];

    /// Its name for `--by`, and in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Op => "op",
            Self::Shape => "shape",
            Self::Kernel => "kernel",
            Self::Layer => "layer",
            Self::Role => "role",
            Self::Session => "session",
            Self::Tensor => "tensor",
            Self::Phase => "phase",
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unknown = || format!("the keys are {}", Self::ALL.map(Self::name).join(", "));
        Self::ALL.into_iter().find(|key| key.name() == text).ok_or_else(unknown)
    }
}

/// What the ops of a group share. A field is `None` if it is no key, or if the log does not give it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Identity {
    /// The op, such as `MUL_MAT`.
    pub op: Option<String>,
    /// The dims of the operands and the result, as the log prints them.
    pub dims: Option<String>,
    /// Their types, as the log prints them.
    pub types: Option<String>,
    /// How the operands lie in memory.
    pub layout: Option<Layout>,
    /// The path that the kernel took.
    pub kernel: Option<String>,
    /// The layer of the model.
    #[serde(flatten, serialize_with = "layer_keys")]
    pub layer: Option<Layer>,
    /// The part of the layer, such as `ffn_up`.
    pub role: Option<String>,
    /// The session's name.
    pub session: Option<String>,
    /// The tensor's name.
    pub tensor: Option<String>,
    /// The phase of the pass.
    pub phase: Option<Phase>,
}

/// `layer` is a number, and `encoder` says whose layer it is, if not the language model's.
#[expect(clippy::ref_option, clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn layer_keys<S: serde::Serializer>(layer: &Option<Layer>, serializer: S) -> Result<S::Ok, S::Error> {
    use serde::ser::SerializeMap;
    let encoder =
        layer.map(|layer| layer.model.prefix().trim_end_matches('.')).filter(|name| !name.is_empty());
    let mut keys = serializer.serialize_map(Some(2))?;
    keys.serialize_entry("layer", &layer.map(|layer| layer.number))?;
    keys.serialize_entry("encoder", &encoder)?;
    keys.end()
}

/// The keys that come from a node's tensor names. Each is `None` if it is no key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Names {
    pub(super) role: Option<String>,
    pub(super) tensor: Option<String>,
}

impl Names {
    pub(super) fn of(node: &Node, keys: &[Key]) -> Self {
        Self {
            role: keys.contains(&Key::Role).then(|| names::role(node)).flatten(),
            tensor: keys.contains(&Key::Tensor).then(|| names::tensor(node)),
        }
    }
}

impl Identity {
    pub(super) fn of(shape: &Shape, names: &Names, keys: &[Key]) -> Self {
        let by = |key: Key| keys.contains(&key);
        Self {
            op: by(Key::Op).then(|| shape.op.clone()),
            dims: by(Key::Shape).then(|| shape.dims.clone()),
            types: shape.types.clone().filter(|_| by(Key::Shape)),
            layout: shape.layout.filter(|_| by(Key::Shape)),
            kernel: shape.kernel.path().filter(|_| by(Key::Kernel)).map(str::to_owned),
            role: names.role.clone().filter(|_| by(Key::Role)),
            tensor: names.tensor.clone().filter(|_| by(Key::Tensor)),
            ..Self::default()
        }
    }

    fn of_node(node: &Node, keys: &[Key]) -> Self {
        Self::of(&node.shape, &Names::of(node, keys), keys)
    }
}

/// The keys that depend on more than the node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct GroupContext {
    layer: Option<Layer>,
    session: Option<usize>,
    phase: Option<Phase>,
}

#[derive(Clone, Copy, Debug)]
struct GroupsOfNode {
    /// The number of its own identity.
    identity: usize,
    /// Its latest group, which is usually its next one too.
    latest: Option<GroupInContext>,
}

#[derive(Clone, Copy, Debug)]
struct GroupInContext {
    context: GroupContext,
    group: usize,
}

/// Numbers the groups of one log from 0, in order of first appearance. Views index their tables with that.
#[derive(Clone, Debug)]
pub struct Grouper {
    keys: Vec<Key>,
    by_layer: bool,
    by_session: bool,
    by_phase: bool,
    of_node: NodeMemo<GroupsOfNode>,
    by_node_identity: HashMap<Identity, usize>,
    by_node_and_context: HashMap<(usize, GroupContext), usize>,
    identities: Vec<Identity>,
}

impl Default for Grouper {
    fn default() -> Self {
        Self::new(&Key::DEFAULT)
    }
}

impl Grouper {
    /// A grouper that has met no op yet.
    pub fn new(keys: &[Key]) -> Self {
        Self {
            keys: keys.to_vec(),
            by_layer: keys.contains(&Key::Layer),
            by_session: keys.contains(&Key::Session),
            by_phase: keys.contains(&Key::Phase),
            of_node: NodeMemo::default(),
            by_node_identity: HashMap::default(),
            by_node_and_context: HashMap::default(),
            identities: Vec::new(),
        }
    }

    /// The keys that it groups by.
    pub fn keys(&self) -> &[Key] {
        &self.keys
    }

    /// What each group's ops share, by the group's number.
    pub fn identities(&self) -> &[Identity] {
        &self.identities
    }

    /// The number of the op's group. An op unlike any before starts a new group.
    #[inline]
    pub fn group_of(&mut self, op: LabelledOp) -> usize {
        let node = &op.op.node;
        let keys = &self.keys;
        let GroupsOfNode { identity, latest } = self.of_node.get_mut(node, || {
            let next = self.by_node_identity.len();
            let identity = *self.by_node_identity.entry(Identity::of_node(node, keys)).or_insert(next);
            GroupsOfNode { identity, latest: None }
        });
        let context = GroupContext {
            layer: op.label.layer.filter(|_| self.by_layer),
            session: self.by_session.then_some(op.batch.session.id),
            phase: self.by_phase.then_some(op.label.phase),
        };
        if let Some(latest) = latest.filter(|latest| latest.context == context) {
            return latest.group;
        }
        let group = *self.by_node_and_context.entry((*identity, context)).or_insert(self.identities.len());
        if group == self.identities.len() {
            let session = self.by_session.then(|| op.batch.session.name.to_string());
            let GroupContext { layer, phase, .. } = context;
            self.identities.push(Identity { layer, session, phase, ..Identity::of_node(node, keys) });
        }
        *latest = Some(GroupInContext { context, group });
        group
    }
}
