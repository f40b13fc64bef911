//! What each row of a flamegraph stands for.

use std::str::FromStr;

use hexprof_model::Layout;
use hexprof_model::code::Place;

use crate::hotspots::{Identity, Key};
use crate::phases::Part;
use crate::{Phase, code};

/// The part of an op's time that a stack stands for.
#[derive(Clone, Copy)]
pub(super) enum Inside<'a> {
    Whole,
    Engine(Part),
    Code(&'a Place),
}

/// What one frame stands for, as far as that sets its colour.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum FrameKind {
    /// The frame's name begins with an op's.
    Op,
    /// The passes of this phase.
    Phase(Phase),
    /// This part of an op's time.
    Engine(Part),
    /// Anything else, such as a layer or a shape.
    #[default]
    Other,
}

/// What the frames at one depth of a stack stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// Something that ops are grouped by, such as their layer or their shape.
    Key(Key),
    /// The parts of a traced op's time: HMX, HVX, both, waits and the rest.
    Engine,
    /// An emulated op's call stack, with a frame for each function, inlined or not.
    Function,
    /// An emulated op's source lines.
    Line,
}

impl Level {
    /// The levels where the user names none, the outermost first.
    pub const DEFAULT: &[Self] = &[
        Self::Key(Key::Session),
        Self::Key(Key::Phase),
        Self::Key(Key::Layer),
        Self::Key(Key::Op),
        Self::Key(Key::Shape),
        Self::Engine,
    ];

    /// For a picture. By layer, a real model's ops are too narrow to show their names.
    pub const BY_OP: &[Self] = &[
        Self::Key(Key::Session),
        Self::Key(Key::Phase),
        Self::Key(Key::Op),
        Self::Key(Key::Shape),
        Self::Engine,
    ];

    /// `None` for a level that lies inside an op.
    pub fn key(self) -> Option<Key> {
        match self {
            Self::Key(key) => Some(key),
            Self::Engine | Self::Function | Self::Line => None,
        }
    }

    /// Whether it needs the emulator's profile of the code.
    pub fn is_code(self) -> bool {
        matches!(self, Self::Function | Self::Line)
    }

    pub(super) fn frames(self, identity: &Identity, inside: Inside) -> Vec<String> {
        match (self, inside) {
            (Self::Engine, Inside::Engine(part)) => vec![part.name().to_owned()],
            (Self::Function, Inside::Code(place)) => code::function_frames(place),
            (Self::Line, Inside::Code(place)) => vec![code::line_frame(place)],
            _ => Vec::from_iter(self.key_frame(identity)),
        }
    }

    pub(super) fn kind(self, identity: &Identity, inside: Inside) -> FrameKind {
        match (self, inside) {
            (Self::Engine, Inside::Engine(part)) => FrameKind::Engine(part),
            (Self::Key(Key::Op), _) => FrameKind::Op,
            (Self::Key(Key::Phase), _) => identity.phase.map_or(FrameKind::Other, FrameKind::Phase),
            _ => FrameKind::Other,
        }
    }

    /// False for a level that would be one wide frame saying "unknown".
    pub(super) fn tells_any(self, identities: &[Identity]) -> bool {
        match self {
            Self::Key(Key::Layer) => identities.iter().any(|identity| identity.layer.is_some()),
            Self::Key(Key::Phase) => identities.iter().any(|identity| identity.phase != Some(Phase::Other)),
            _ => true,
        }
    }

    fn key_frame(self, identity: &Identity) -> Option<String> {
        let or = |text: &Option<String>, absent: &str| {
            Some(text.clone().filter(|text| !text.trim().is_empty()).unwrap_or_else(|| absent.to_owned()))
        };
        match self.key() {
            None => None,
            Some(Key::Op) => identity.op.clone(),
            Some(Key::Shape) => {
                let layout = identity.layout.filter(|layout| *layout != Layout::Contiguous);
                let words =
                    [identity.dims.clone(), identity.types.clone(), layout.map(|layout| layout.to_string())];
                Some(words.into_iter().flatten().collect::<Vec<_>>().join(", "))
            }
            Some(Key::Kernel) => or(&identity.kernel, "no kernel path"),
            Some(Key::Layer) => or(&identity.layer.map(|layer| format!("layer-{layer}")), "no layer"),
            Some(Key::Role) => or(&identity.role, "no role"),
            Some(Key::Session) => identity.session.clone(),
            Some(Key::Tensor) => or(&identity.tensor, "unnamed"),
            Some(Key::Phase) => identity.phase.map(|phase| phase.name().to_owned()),
        }
    }
}

impl FromStr for Level {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "engine" => Ok(Self::Engine),
            "function" => Ok(Self::Function),
            "line" => Ok(Self::Line),
            _ => text.parse().map(Self::Key).map_err(|keys| format!("{keys}, engine, function, line")),
        }
    }
}
