//! What each row of a flamegraph stands for.

use std::str::FromStr;

use hexprof_model::Layout;

use crate::Phase;
use crate::hotspots::{Identity, Key};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    Key(Key),
    /// The parts of a traced op's time: HMX, HVX, both, waits and the rest.
    Engine,
}

impl Level {
    pub const DEFAULT: &[Self] = &[
        Self::Key(Key::Session),
        Self::Key(Key::Phase),
        Self::Key(Key::Layer),
        Self::Key(Key::Op),
        Self::Key(Key::Shape),
        Self::Engine,
    ];

    pub fn key(self) -> Option<Key> {
        match self {
            Self::Key(key) => Some(key),
            Self::Engine => None,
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

    pub(super) fn frame(self, identity: &Identity, engine: Option<&str>) -> Option<String> {
        let or = |text: &Option<String>, absent: &str| {
            Some(text.clone().filter(|text| !text.trim().is_empty()).unwrap_or_else(|| absent.to_owned()))
        };
        match self.key() {
            None => engine.map(str::to_owned),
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
            _ => text.parse().map(Self::Key).map_err(|keys| format!("{keys}, engine")),
        }
    }
}
