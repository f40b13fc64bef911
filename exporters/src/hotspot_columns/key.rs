//! The columns that say which ops a group holds.

use hexprof_analyzer::Phase;
use hexprof_analyzer::hotspots::{Group, Key};
use hexprof_model::Layout;

const ROLES_SHOWN: usize = 2;

/// A column of words in a table of hotspots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyColumn {
    /// The op, such as `MUL_MAT`.
    Op,
    /// The dims of the operands and the result.
    Dims,
    /// The types of the operands and the result.
    Types,
    /// The layout, where it is not contiguous.
    Layout,
    /// The path that the kernel took.
    Kernel,
    /// The layer's number.
    Layer,
    /// The part of the model, such as `ffn_up`.
    Role,
    /// The NPU session.
    Session,
    /// The tensor's name.
    Tensor,
    /// The phase of the pass.
    Phase,
}

impl KeyColumn {
    /// The columns that show a key.
    pub fn of(key: Key) -> &'static [Self] {
        match key {
            Key::Shape => &[Self::Dims, Self::Types, Self::Layout],
            Key::Kernel => &[Self::Kernel],
            Key::Layer => &[Self::Layer],
            Key::Role => &[Self::Role],
            Key::Session => &[Self::Session],
            Key::Tensor => &[Self::Tensor],
            Key::Phase => &[Self::Phase],
            _ => &[Self::Op],
        }
    }

    /// The title of its column.
    pub fn title(self) -> &'static str {
        match self {
            Self::Op => "op",
            Self::Dims => "dims",
            Self::Types => "types",
            Self::Layout => "layout",
            Self::Kernel => "kernel",
            Self::Layer => "layer",
            Self::Role => "role",
            Self::Session => "session",
            Self::Tensor => "tensor",
            Self::Phase => "phase",
        }
    }

    /// Its name for `--width`, which is that of upstream's profile script where that has one.
    pub fn name(self) -> &'static str {
        if self == Self::Types { "dtypes" } else { self.title() }
    }

    /// Whether a group without a value just has nothing to show. In the other columns, such a group is that of
    /// the ops that have no layer, role and so on, and a table says so.
    pub fn may_be_blank(self) -> bool {
        matches!(self, Self::Dims | Self::Types | Self::Layout | Self::Kernel)
    }

    /// The group's value, if it has one.
    pub fn text(self, group: &Group) -> Option<String> {
        let identity = &group.identity;
        let text = match self {
            Self::Op => identity.op.clone()?,
            Self::Dims => identity.dims.clone()?,
            Self::Types => identity.types.clone()?,
            Self::Layout => identity.layout.filter(|layout| *layout != Layout::Contiguous)?.to_string(),
            Self::Kernel => identity.kernel.clone()?,
            Self::Layer => identity.layer?.to_string(),
            Self::Role => identity.role.clone()?,
            Self::Session => identity.session.clone()?,
            Self::Tensor => identity.tensor.clone()?,
            Self::Phase => identity.phase?.to_string(),
        };
        (self.may_be_blank() || !text.is_empty()).then_some(text)
    }
}

/// The phases in which a group ran, as `prefill, decode`. Warm-up is named only if it is the only one, and an
/// unknown phase is never named.
pub fn phases(group: &Group) -> String {
    let is_told =
        |phase: &&Phase| **phase != Phase::Other && (**phase != Phase::Warmup || group.phases.len() == 1);
    group.phases.iter().filter(is_told).map(|phase| phase.name()).collect::<Vec<_>>().join(", ")
}

/// The first roles of a group's ops, as `attn_q, attn_output, ...`.
pub fn roles(group: &Group) -> String {
    let shown = group.roles.iter().take(ROLES_SHOWN).map(String::as_str);
    shown.chain((group.roles.len() > ROLES_SHOWN).then_some("...")).collect::<Vec<_>>().join(", ")
}
