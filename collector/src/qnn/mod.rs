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
}

/// An input whose start has been seen. Reading it gives all its text, decoded.
pub struct Sniffed {
    format: Option<Format>,
    text: Box<dyn Read + Send>,
}

impl Sniffed {
    /// Waits for no more of a pipe than it takes to tell.
    pub fn new(source: impl Read + Send + 'static) -> io::Result<Self> {
        let mut rest = decode(source)?;
        let (mut head, mut piece) = (Vec::new(), [0; 4096]);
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
            let format = format_of(&text);
            let is_log = text.contains("ggml-hex:") || text.starts_with("# hexprof");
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
        let (profile, mut warnings) =
            if self.format == Some(Format::Qhas) { qhas::read(text)? } else { events::read(text)? };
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

fn format_of(head: &str) -> Option<Format> {
    if head.trim_start().starts_with('{') && QHAS_WORDS.iter().any(|word| head.contains(word)) {
        return Some(Format::Qhas);
    }
    let mut lines = head.split(['\r', '\n']).filter(|line| !line.is_empty()).take(SNIFFED_LINES);
    lines.any(|line| rows::delimiter_of_header(line).is_some()).then_some(Format::EventCsv)
}

struct Failing(Option<io::Error>);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}
