//! Cuts a stream into chunks of whole lines, which threads can scan on their own.

use std::io::{self, Read};

use hexprof_model::limits::LINE_BYTES;
use memchr::{memchr, memmem, memrchr};

const CHUNK_BYTES: usize = 384 << 10;
/// How far back to look for the start of a record that a console wrapped over several lines.
const WRAPPED_RECORD_BYTES: usize = 4 << 10;

#[derive(Default)]
pub(crate) struct Chunk {
    /// Only the last chunk of a stream can end without a newline.
    pub(crate) text: Vec<u8>,
    /// A line over the limit was dropped just before this text.
    pub(crate) follows_long_line: bool,
    /// A live source had nothing more for now.
    pub(crate) source_idle: bool,
    /// What ended the stream early, after this text.
    pub(crate) error: Option<io::Error>,
}

pub(crate) struct Chunker {
    source: Box<dyn Read + Send>,
    live: bool,
    carried: Vec<u8>,
    ended: bool,
}

impl Chunker {
    pub(crate) fn new(source: Box<dyn Read + Send>, live: bool) -> Self {
        Self { source, live, carried: Vec::new(), ended: false }
    }

    pub(crate) fn is_live(&self) -> bool {
        self.live
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.ended
    }

    /// Fills `text`, whose allocation is reused.
    pub(crate) fn next(&mut self, mut text: Vec<u8>) -> Option<Chunk> {
        if self.ended {
            return None;
        }
        let mut chunk = Chunk::default();
        let mut filled = self.carried.len();
        if text.is_empty() {
            // Zeroed pages that a small log never touches cost nothing.
            text = vec![0; filled + CHUNK_BYTES];
        }
        text.resize(filled + CHUNK_BYTES, 0);
        text[..filled].copy_from_slice(&self.carried);
        let mut skipping = false;
        let end = loop {
            filled += self.fill(&mut text[filled..], &mut chunk);
            let mut first_line = memchr(b'\n', &text[..filled]);
            if first_line.is_none() && !skipping && (self.ended || filled == text.len()) {
                first_line = use_returns_as_newlines(&mut text[..filled]);
            }
            if skipping || first_line.unwrap_or(filled) > LINE_BYTES {
                let rest = first_line.map_or(filled, |newline| newline + 1);
                text.copy_within(rest..filled, 0);
                filled -= rest;
                skipping = first_line.is_none();
                chunk.follows_long_line = true;
            }
            match memrchr(b'\n', &text[..filled]) {
                _ if self.ended => break filled,
                Some(last) if chunk.source_idle => break last + 1,
                Some(last) => break start_of_last_record(&text[..=last]).unwrap_or(last + 1),
                None => text.resize(filled + CHUNK_BYTES, 0),
            }
        };
        self.carried.clear();
        self.carried.extend_from_slice(&text[end..filled]);
        text.truncate(end);
        Some(Chunk { text, ..chunk })
    }

    /// Unless the source is live, chunks are full, so they do not depend on how the bytes arrived.
    fn fill(&mut self, buffer: &mut [u8], chunk: &mut Chunk) -> usize {
        let mut filled = 0;
        while filled < buffer.len() && !self.ended && (!self.live || filled == 0) {
            match self.source.read(&mut buffer[filled..]) {
                Ok(0) => self.ended = true,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => {
                    self.ended = true;
                    chunk.error = Some(error);
                }
            }
        }
        chunk.source_idle = self.live && filled < buffer.len();
        filled
    }
}

/// For a file whose lines end in a bare carriage return. Gives the end of the first line.
fn use_returns_as_newlines(text: &mut [u8]) -> Option<usize> {
    let first = memchr(b'\r', text)?;
    text.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
    Some(first)
}

/// The last record goes to the next chunk, where any lines that continue it are.
fn start_of_last_record(text: &[u8]) -> Option<usize> {
    let tail = text.len().saturating_sub(WRAPPED_RECORD_BYTES);
    let marks = ["ggml-hex", " profile-", " trace-"];
    let mark = marks.iter().find_map(|mark| memmem::rfind(&text[tail..], mark.as_bytes()))?;
    memrchr(b'\n', &text[..tail + mark]).map(|newline| newline + 1)
}
