//! The formats of profiles of nodes, and what is particular to each.
//!
//! Only the collector's readers know a format by name. Everything after them asks this module what a file
//! states and which words to print. So a new format is a reader in the collector, and a variant here.

use serde::Serialize;

/// The kind of file that a profile was read from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// QNN's event CSV, from ONNX Runtime or qnn-profile-viewer.
    #[default]
    EventCsv,
    /// The QNN HTP Analysis Summary of one inference.
    Qhas,
}

/// What the analyzer and the presenters need to know of a format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Description {
    /// Its name in JSON and in exported tables.
    pub name: &'static str,
    /// Its name for people.
    pub title: &'static str,
    /// The runtime that writes it.
    pub runtime: &'static Runtime,
    /// Whether it states each node's op. If not, the reader infers the op from the node's name.
    pub states_ops: bool,
    /// Whether it is a summary, whose own total also covers nodes that it does not list. In any other file,
    /// nodes that add up to less than the total show that rows were lost.
    pub is_summary: bool,
}

/// The words of the runtime that ran a graph, for titles and messages. It displays as its name.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Runtime {
    /// Its short name, such as `QNN`.
    pub name: &'static str,
    /// What one of its files is called. Messages put "a" before it.
    pub profile: &'static str,
    /// The program that times [`Latency::net_run_usec`](super::Latency::net_run_usec).
    pub runner: &'static str,
    /// The title of the kernels that it lowers ops to.
    pub kernels: &'static str,
    /// The profiling level that records each node's cycles.
    pub node_level: &'static str,
    /// The flag that sets that level, with its value.
    pub node_level_flag: &'static str,
}

impl Runtime {
    /// Qualcomm's own runtime.
    pub const QNN: Self = Self {
        name: "QNN",
        profile: "QNN profile",
        runner: "qnn-net-run",
        kernels: "HTP kernels",
        node_level: "detailed",
        node_level_flag: "--profiling_level detailed",
    };
    /// Every runtime whose profiles hexprof reads.
    pub const ALL: &[Self] = &[Self::QNN];

    /// What a file of any of the runtimes is called, for messages that know no particular one.
    pub fn any_profile() -> String {
        Self::ALL.iter().map(|runtime| runtime.profile).collect::<Vec<_>>().join(" or ")
    }
}

impl std::fmt::Display for Runtime {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

impl Format {
    /// What its files state, and the words for them.
    pub fn description(self) -> Description {
        match self {
            Self::EventCsv => Description {
                name: "qnn-csv",
                title: "QNN event CSV",
                runtime: &Runtime::QNN,
                states_ops: false,
                is_summary: false,
            },
            Self::Qhas => Description {
                name: "qhas",
                title: "QNN HTP analysis summary",
                runtime: &Runtime::QNN,
                states_ops: true,
                is_summary: true,
            },
        }
    }

    /// Its name in JSON and in exported tables.
    pub fn name(self) -> &'static str {
        self.description().name
    }

    /// The runtime that writes it.
    pub fn runtime(self) -> &'static Runtime {
        self.description().runtime
    }
}

impl Serialize for Format {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
