//! Reads QNN's event CSV and QHAS JSON, which are told from each other by their content.

mod events;
mod names;
mod qhas;
mod rows;

use std::io::{self, BufRead, BufReader};

use hexprof_model::nodes::{Format, Profile};
use hexprof_model::{Warning, limits};

use crate::profile::ReadProfile;
use crate::sniff::Content;
pub use crate::sniff::Sniffed;

/// A CSV's header is looked for in this many lines.
const SNIFFED_LINES: usize = 32;
const QHAS_WORDS: [&str; 5] =
    ["\"QHAS\"", "\"htp_overall_summary\"", "\"qnn_op", "\"htp_op_", "\"dominant_path_htp"];
/// Keys of QNN's other JSON files: traces, the lowered graph, the converter's network and a context's description.
const OTHER_JSON_WORDS: [&str; 6] =
    ["\"artifact_type\"", "\"QNN_", "\"QNN DSP", "\"QNN Op", "\"converter_command\"", "\"backendId\""];
/// Names of events, which the binary log holds as plain text.
const BINARY_WORDS: [&str; 4] = ["QNN (", "Accelerator (", "RPC (", "OpId_"];

/// What a file of QNN's turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    Profile(Format),
    BinaryLog,
    OtherJson,
}

/// Why a file of QNN's could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum QnnError {
    /// The file could not be read at all.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The CSV's header lacks a column.
    #[error("line {line}: this QNN profile has no column `{name}`; use the file as QNN wrote it")]
    MissingColumn {
        /// The header's line, from 1.
        line: u64,
        /// The column's title.
        name: &'static str,
    },
    #[error(
        "line {line}: `{value}` is not a whole number; a spreadsheet may have rounded it, so use the file \
         as QNN wrote it"
    )]
    /// A count is not a whole number.
    NotWhole {
        /// Its line, from 1.
        line: u64,
        /// Its text.
        value: String,
    },
    #[error(
        "line {line}: over the limit of {} nodes or {} rows; profile fewer inferences",
        limits::SHAPES,
        limits::RECORDS_PER_BATCH
    )]
    /// The file has more nodes or rows than hexprof holds.
    TooLarge {
        /// The first line over the limit, from 1.
        line: u64,
    },
    /// The QHAS file is not valid JSON.
    #[error("this QHAS file is cut or damaged ({0}); write it again with qnn-profile-viewer")]
    Json(String),
    /// The graph never ran.
    #[error("this QNN profile holds no inference; run the graph at least once with profiling on")]
    NoInference,
    /// The file that qnn-net-run writes.
    #[error(
        "this is QNN's binary profiling log. Turn it into a CSV first: qnn-profile-viewer --input_log FILE \
         --output profile.csv"
    )]
    /// It is the file that qnn-net-run writes, which only QNN's own viewer reads.
    BinaryLog,
    /// A trace or a graph.
    #[error(
        "this is one of QNN's JSON files, but not the QHAS summary. Give the file whose name ends in \
         _qnn_htp_analysis_summary.json, which qnn-profile-viewer writes for a run at the `optrace` level, or \
         the event CSV"
    )]
    /// It is a trace or a graph.
    OtherJson,
}

pub(crate) fn read(kind: FileKind, text: impl BufRead) -> Result<ReadProfile, QnnError> {
    let ReadProfile { profile, mut warnings } = match kind {
        FileKind::BinaryLog => return Err(QnnError::BinaryLog),
        FileKind::OtherJson => return Err(QnnError::OtherJson),
        FileKind::Profile(Format::Qhas) => qhas::read(text)?,
        FileKind::Profile(_) => events::read(text)?,
    };
    if profile.inferences.is_empty() {
        return Err(QnnError::NoInference);
    }
    if profile.nodes.is_empty() {
        let message = "the profile has no node cycles. Run on the HTP backend with the profiling level \
                       `detailed`.";
        warnings.push(Warning::new("no-nodes", message));
    }
    Ok(ReadProfile { profile, warnings })
}

impl Sniffed {
    /// Whether it is one of QNN's files. [`Self::runtime`] answers for any format.
    pub fn is_qnn(&self) -> bool {
        matches!(self.content, Content::Qnn(_))
    }

    /// Like [`Self::read_nodes`], but an input of unknown kind is read as QNN's event CSV.
    pub fn read_qnn(self) -> Result<(Profile, Vec<Warning>), QnnError> {
        let kind =
            if let Content::Qnn(kind) = self.content { kind } else { FileKind::Profile(Format::EventCsv) };
        read(kind, BufReader::new(self)).map(|read| (read.profile, read.warnings))
    }
}

impl FileKind {
    pub(crate) fn is_profile(self) -> bool {
        matches!(self, Self::Profile(_))
    }

    /// `None` if a file that starts with `head` is not one of QNN's.
    pub(crate) fn of(head: &str) -> Option<Self> {
        let has_any = |words: &[&str]| words.iter().any(|word| head.contains(word));
        if head.trim_start().starts_with(['{', '[']) {
            let is_other_artifact = head.contains("\"traceEvents\"")
                || (head.contains("\"artifact_type\"") && !head.contains("\"QHAS\""));
            if has_any(&QHAS_WORDS) && !is_other_artifact {
                return Some(Self::Profile(Format::Qhas));
            }
            if has_any(&QHAS_WORDS) || has_any(&OTHER_JSON_WORDS) {
                return Some(Self::OtherJson);
            }
        }
        if head.contains('\0') && has_any(&BINARY_WORDS) {
            return Some(Self::BinaryLog);
        }
        let mut lines = head.split(['\r', '\n']).filter(|line| !line.is_empty()).take(SNIFFED_LINES);
        lines.any(|line| rows::delimiter_of_header(line).is_some()).then_some(Self::Profile(Format::EventCsv))
    }
}
