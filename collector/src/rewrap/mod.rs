//! Rejoins the lines that a terminal broke, even inside a number. Windows PowerShell 5.1 does that to
//! redirected standard error, and text copied from a terminal has also lost the spaces at the breaks.
//!
//! Generated text can follow any line, so a join needs proof: the joined text is a record where the pieces
//! were not, or has more keys. But a record can parse with a space too many or too few, as `hmx-til ed`. So
//! such joins are first only sampled, for the width. The width then says where spaces were dropped, and which
//! lines were broken inside their last number.

mod joining;
mod wrapping;

use std::sync::LazyLock;

use memchr::memmem::{self, Finder};

use self::joining::Joined;
use self::wrapping::{JoinedRecord, Wrapping, characters};
use crate::host_time::Stamp;
use crate::scan::{Record, Scanned, ScannedLine, find_keyword};

const PIECES_LIMIT: usize = 24;
/// The width is that of this many samples on each side of a line, since a window can be resized.
const NEARBY_SAMPLES: usize = 16;
/// PowerShell adds lines that start with these.
const DECORATIONS: [&[u8]; 2] = [b"At line:", b"+ "];

#[derive(Default)]
pub(crate) struct Rewrapper {
    /// The last ones of earlier chunks, and then those of the chunk at hand.
    samples: Vec<JoinedRecord>,
    /// For each sample, the position of its first line in the chunk at hand, or 0.
    positions: Vec<usize>,
}

impl Rewrapper {
    /// Blank lines take the place of the pieces, so line numbers stay those of the file.
    pub(crate) fn repair(&mut self, scanned: &mut Scanned) {
        if !scanned.has_other_lines {
            return;
        }
        self.take_samples(scanned);
        if self.samples.is_empty() {
            return;
        }
        let old = &scanned.chunk.text;
        let mut text = Vec::new();
        let mut copied = 0;
        let mut position = 0;
        while position < scanned.lines.len() {
            let Some(joined) = self.join_at(scanned, position) else {
                position += 1;
                continue;
            };
            text.extend_from_slice(&old[copied..scanned.lines[position].range().start]);
            text.extend_from_slice(&joined.text);
            text.resize(text.len() + joined.pieces - 1, b'\n');
            position += joined.pieces;
            copied = scanned.lines[position - 1].range().end;
        }
        if copied > 0 {
            text.extend_from_slice(&old[copied..]);
            scanned.chunk.text = text;
            scanned.scan();
        }
    }

    fn take_samples(&mut self, scanned: &Scanned) {
        self.samples.drain(..self.samples.len().saturating_sub(NEARBY_SAMPLES));
        self.positions = vec![0; self.samples.len()];
        for position in 0..scanned.lines.len() {
            if may_be_broken(scanned, position)
                && is_of_backend(scanned, &scanned.lines[position])
                && let Some(sample) = joining::sample(&pieces_from(scanned, position))
            {
                self.samples.push(sample);
                self.positions.push(position);
            }
        }
        if self.samples.is_empty() && memmem::find(&scanned.chunk.text, b"NativeCommandError").is_some() {
            // PowerShell wrote this, so its longest record may be a piece.
            let records = scanned.lines.iter().filter(|line| line.is_record());
            let Some(width) = records.map(|line| characters(scanned.text(line))).max() else { return };
            let sample = JoinedRecord {
                shortest: width,
                longest: width,
                joins_without_spaces: true,
                joins_with_spaces: false,
            };
            self.samples.push(sample);
            self.positions.push(0);
        }
    }

    fn join_at(&self, scanned: &Scanned, position: usize) -> Option<Joined> {
        if !may_be_broken(scanned, position) {
            return None;
        }
        let middle = self.positions.partition_point(|sampled| *sampled < position);
        let nearby = middle.saturating_sub(NEARBY_SAMPLES)..self.samples.len().min(middle + NEARBY_SAMPLES);
        let wrapping = Wrapping::of(&self.samples[nearby])?;
        let head = &scanned.lines[position];
        let is_backends = is_of_backend(scanned, head);
        if !is_backends && !wrapping.may_have_been_full(scanned.text(head)) {
            return None;
        }
        let pieces = pieces_from(scanned, position);
        let record = joining::record(&pieces, wrapping);
        record.or_else(|| joining::other_line(&pieces, wrapping, is_backends).filter(|_| !head.is_record()))
    }
}

/// Two whole records in a row are the usual case, and need no closer look.
fn may_be_broken(scanned: &Scanned, position: usize) -> bool {
    matches!(&scanned.lines[position..], [line, next, ..] if !line.is_record() || !next.is_record())
}

fn is_of_backend(scanned: &Scanned, line: &ScannedLine) -> bool {
    line.record != Record::Other || is_tagged(scanned.text(line))
}

/// The line at `position`, and those after it that start nothing of their own.
fn pieces_from(scanned: &Scanned, position: usize) -> Vec<&[u8]> {
    let lines = &scanned.lines[position..];
    let mut pieces = vec![scanned.text(&lines[0])];
    let mut has_tag = is_tagged(pieces[0]);
    let mut has_keyword = find_keyword(pieces[0]).is_some();
    for pair in lines.windows(2).take(PIECES_LIMIT) {
        let piece = scanned.text(&pair[1]);
        let piece_has_tag = is_tagged(piece);
        let piece_has_keyword = find_keyword(piece).is_some();
        let starts_anew = (piece_has_tag && (has_tag || has_keyword || piece.starts_with(b"ggml-hex")))
            || (piece_has_keyword && has_keyword)
            || piece.starts_with(b"# hexprof")
            || Stamp::starts(piece)
            || DECORATIONS.iter().any(|decoration| piece.starts_with(decoration));
        if starts_anew || pair[1].index != pair[0].index + 1 {
            break;
        }
        has_tag |= piece_has_tag;
        has_keyword |= piece_has_keyword;
        pieces.push(piece);
    }
    pieces
}

fn is_tagged(line: &[u8]) -> bool {
    static TAG: LazyLock<Finder> = LazyLock::new(|| Finder::new("ggml-hex"));
    TAG.find(line).is_some()
}
