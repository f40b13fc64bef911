//! Tells a ggml log from a profile of nodes by its content, and hands a profile to the reader of its format.

use std::io::{self, BufReader, Cursor, Read};

use hexprof_model::nodes::Runtime;

use crate::profile::ReadProfile;
use crate::{decode, qnn};

/// A header is looked for this far into a file.
const SNIFFED_BYTES: usize = 16 << 10;

/// What an input turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    /// A ggml log, or anything that no reader of profiles knows.
    Log,
    Qnn(qnn::FileKind),
}

impl Content {
    /// `None` if these first bytes do not tell yet.
    fn of(head: &str) -> Option<Self> {
        let is_log = head.contains("ggml-hex:") || head.starts_with("# hexprof");
        match qnn::FileKind::of(head) {
            Some(kind) if kind.is_profile() || !is_log => Some(Self::Qnn(kind)),
            _ => is_log.then_some(Self::Log),
        }
    }
}

/// Why an input could not be read as a profile of nodes.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProfileError {
    /// [`Sniffed::runtime`] is `None`.
    #[error("this is not a profile of nodes: read it as a log")]
    NoProfile,
    /// The file is one of QNN's, but it is damaged or of the wrong kind.
    #[error(transparent)]
    Qnn(#[from] qnn::QnnError),
}

/// An input whose start has been seen. Reading it gives all its text, decoded.
pub struct Sniffed {
    pub(crate) content: Content,
    text: Box<dyn Read + Send>,
}

impl Sniffed {
    /// Reads the start of `source`. It waits for no more of a pipe than it takes to tell.
    pub fn new(source: impl Read + Send + 'static) -> io::Result<Self> {
        let mut rest = decode(source)?;
        let mut head = Vec::new();
        let mut buffer = [0; SNIFFED_BYTES];
        let content = loop {
            let count = match rest.read(&mut buffer[..SNIFFED_BYTES - head.len()]) {
                Ok(count) => count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => {
                    // Whoever reads on can still use what came before the damage.
                    rest = Box::new(Failing(Some(error)));
                    0
                }
            };
            head.extend_from_slice(&buffer[..count]);
            let content = Content::of(&String::from_utf8_lossy(&head));
            if content.is_some() || count == 0 || head.len() >= SNIFFED_BYTES {
                break content.unwrap_or(Content::Log);
            }
        };
        Ok(Self { content, text: Box::new(Cursor::new(head).chain(rest)) })
    }

    /// The runtime that wrote it, if it is to be read with [`Self::read_nodes`]. A log gives `None`.
    pub fn runtime(&self) -> Option<&'static Runtime> {
        match self.content {
            Content::Log => None,
            Content::Qnn(_) => Some(&Runtime::QNN),
        }
    }

    /// Reads all of a profile of nodes.
    pub fn read_nodes(self) -> Result<ReadProfile, ProfileError> {
        let text = BufReader::new(self.text);
        match self.content {
            Content::Log => Err(ProfileError::NoProfile),
            Content::Qnn(kind) => Ok(qnn::read(kind, text)?),
        }
    }
}

impl Read for Sniffed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.text.read(buffer)
    }
}

/// Gives an error that came while the start was read, at the place where it came.
struct Failing(Option<io::Error>);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}
