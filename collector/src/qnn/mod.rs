//! Reads QNN's event CSV and QHAS JSON, told from each other and from a ggml log by their content.

mod events;
mod names;
mod qhas;
mod rows;

use std::io::{self, BufReader, Cursor, Read};

use hexprof_model::qnn::{Format, Profile};
use hexprof_model::{Warning, limits};

use crate::decode;

/// A header is looked for this far into a file.
const SNIFFED_BYTES: usize = 16 << 10;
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
enum FileKind {
    Profile(Format),
    BinaryLog,
    OtherJson,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum QnnError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("line {line}: this QNN profile has no column `{name}`; use the file as QNN wrote it")]
    MissingColumn { line: u64, name: &'static str },
    #[error(
        "line {line}: `{value}` is not a whole number; a spreadsheet may have rounded it, so use the file \
         as QNN wrote it"
    )]
    NotWhole { line: u64, value: String },
    #[error(
        "line {line}: over the limit of {} nodes or {} rows; profile fewer inferences",
        limits::SHAPES,
        limits::RECORDS_PER_BATCH
    )]
    TooLarge { line: u64 },
    #[error("this QHAS file is cut or damaged ({0}); write it again with qnn-profile-viewer")]
    Json(String),
    #[error("this QNN profile holds no inference; run the graph at least once with profiling on")]
    NoInference,
    /// The file that qnn-net-run writes.
    #[error(
        "this is QNN's binary profiling log. Turn it into a CSV first: qnn-profile-viewer --input_log FILE \
         --output profile.csv"
    )]
    BinaryLog,
    /// A trace or a graph.
    #[error(
        "this is one of QNN's JSON files, but not the QHAS summary. Give the file whose name ends in \
         _qnn_htp_analysis_summary.json, which qnn-profile-viewer writes for a run at the `optrace` level, or \
         the event CSV"
    )]
    OtherJson,
}

/// An input whose start has been seen. Reading it gives all its text, decoded.
pub struct Sniffed {
    format: Option<FileKind>,
    text: Box<dyn Read + Send>,
}

impl Sniffed {
    /// Waits for no more of a pipe than it takes to tell.
    pub fn new(source: impl Read + Send + 'static) -> io::Result<Self> {
        let mut rest = decode(source)?;
        let mut head = Vec::new();
        let mut piece = [0; 4096];
        let format = loop {
            let count = match rest.read(&mut piece) {
                Ok(count) => count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => {
                    // Whoever reads on can still use what came before the damage.
                    rest = Box::new(Failing(Some(error)));
                    0
                }
            };
            head.extend(&piece[..count]);
            let text = String::from_utf8_lossy(&head);
            let is_log = text.contains("ggml-hex:") || text.starts_with("# hexprof");
            let format = kind_of(&text).filter(|kind| !is_log || matches!(kind, FileKind::Profile(_)));
            if format.is_some() || is_log || count == 0 || head.len() >= SNIFFED_BYTES {
                break format;
            }
        };
        Ok(Self { format, text: Box::new(Cursor::new(head).chain(rest)) })
    }

    pub fn is_qnn(&self) -> bool {
        self.format.is_some()
    }

    /// The profile, and what is wrong with it.
    pub fn read_qnn(self) -> Result<(Profile, Vec<Warning>), QnnError> {
        let text = BufReader::new(self.text);
        let (profile, mut warnings) = match self.format {
            Some(FileKind::BinaryLog) => return Err(QnnError::BinaryLog),
            Some(FileKind::OtherJson) => return Err(QnnError::OtherJson),
            Some(FileKind::Profile(Format::Qhas)) => qhas::read(text)?,
            _ => events::read(text)?,
        };
        if profile.inferences.is_empty() {
            return Err(QnnError::NoInference);
        }
        if profile.nodes.is_empty() {
            let message = "the profile has no node cycles. Run on the HTP backend with the profiling level \
                           `detailed`.";
            warnings.push(Warning::new("no-nodes", message));
        }
        Ok((profile, warnings))
    }
}

impl Read for Sniffed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.text.read(buffer)
    }
}

fn kind_of(head: &str) -> Option<FileKind> {
    let has_any = |words: &[&str]| words.iter().any(|word| head.contains(word));
    if head.trim_start().starts_with(['{', '[']) {
        let is_other_artifact = head.contains("\"traceEvents\"")
            || (head.contains("\"artifact_type\"") && !head.contains("\"QHAS\""));
        if has_any(&QHAS_WORDS) && !is_other_artifact {
            return Some(FileKind::Profile(Format::Qhas));
        }
        if has_any(&QHAS_WORDS) || has_any(&OTHER_JSON_WORDS) {
            return Some(FileKind::OtherJson);
        }
    }
    if head.contains('\0') && has_any(&BINARY_WORDS) {
        return Some(FileKind::BinaryLog);
    }
    let mut lines = head.split(['\r', '\n']).filter(|line| !line.is_empty()).take(SNIFFED_LINES);
    lines.any(|line| rows::delimiter_of_header(line).is_some()).then_some(FileKind::Profile(Format::EventCsv))
}

struct Failing(Option<io::Error>);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}
