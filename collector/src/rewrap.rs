//! Rejoins the lines that a console broke. Windows PowerShell 5.1 wraps redirected standard error at the
//! window's width, even inside a number.
//!
//! A join needs proof, since generated text can follow any line: the joined text is a record where the
//! pieces were not, or has more keys, or the break falls at a width that such a join has shown.

use memchr::memmem;

use crate::host_time::Stamp;
use crate::operands::Operands;
use crate::scan::{Line, Record, Scanned, find_keyword};

const MOST_PIECES: usize = 24;
const DECORATIONS: [&[u8]; 2] = [b"At line:", b"+ "];

#[derive(Default)]
pub(crate) struct Rewrapper {
    /// In characters.
    width: Option<usize>,
}

struct Join {
    first: usize,
    pieces: usize,
    text: Vec<u8>,
}

impl Rewrapper {
    /// Blank lines take the place of the pieces, so line numbers stay those of the file.
    pub(crate) fn repair(&mut self, scanned: &mut Scanned) {
        if !scanned.has_other_lines {
            return;
        }
        let width_before = self.width;
        let mut joins = self.joins(scanned);
        if self.width.is_none() && memmem::find(&scanned.chunk.text, b"NativeCommandError").is_some() {
            let records = scanned.lines.iter().filter(|line| line.is_record());
            self.width = records.map(|line| characters(scanned.text(line))).max();
        }
        if self.width != width_before {
            joins = self.joins(scanned);
        }
        if joins.is_empty() {
            return;
        }
        let (old, mut text, mut copied) = (&scanned.chunk.text, Vec::new(), 0);
        for join in joins {
            text.extend_from_slice(&old[copied..scanned.lines[join.first].range().start]);
            text.extend_from_slice(&join.text);
            text.resize(text.len() + join.pieces - 1, b'\n');
            copied = scanned.lines[join.first + join.pieces - 1].range().end;
        }
        text.extend_from_slice(&old[copied..]);
        scanned.chunk.text = text;
        scanned.scan();
    }

    fn joins(&mut self, scanned: &Scanned) -> Vec<Join> {
        let (mut joins, mut first) = (Vec::new(), 0);
        while let [line, next, ..] = &scanned.lines[first..] {
            let both_whole = line.is_record() && next.is_record();
            match (!both_whole).then(|| self.join_at(scanned, first)).flatten() {
                Some(join) => {
                    first += join.pieces;
                    joins.push(join);
                }
                None => first += 1,
            }
        }
        joins
    }

    fn join_at(&mut self, scanned: &Scanned, first: usize) -> Option<Join> {
        let head = &scanned.lines[first];
        let is_plain = head.record == Record::Other && !is_tagged(scanned.text(head));
        if is_plain && !self.fills_width(scanned.text(head)) {
            return None;
        }
        let pieces = pieces_from(scanned, &scanned.lines[first..]);
        if pieces.len() < 2 {
            return None;
        }
        // Some editors trim the space at which a line was broken.
        let proven = [&b""[..], b" "].into_iter().find_map(|glue| self.record_from(&pieces, glue));
        let (count, text) = proven.or_else(|| {
            let full = pieces.iter().take_while(|piece| self.fills_width(piece)).count();
            let count = (full + 1).min(pieces.len());
            (count > 1 && !head.is_record()).then(|| (count, pieces[..count].concat()))
        })?;
        if !head.is_record() || keys(&text) > keys(pieces[0]) {
            self.width = self.width.max(Some(characters(pieces[0])));
        }
        Some(Join { first, pieces: count, text })
    }

    /// The most pieces that make one record, and that record.
    fn record_from(&self, pieces: &[&[u8]], glue: &[u8]) -> Option<(usize, Vec<u8>)> {
        let mut text = pieces[0].to_vec();
        let (mut best, mut best_keys) = (None, keys(&text));
        for count in 2..=pieces.len() {
            text.extend_from_slice(&[glue, pieces[count - 1]].concat());
            let found = keys(&text);
            let at_width = glue.is_empty() && self.fills_width(pieces[count - 2]);
            if found > best_keys || (found.is_some() && found == best_keys && at_width) {
                (best, best_keys) = (Some((count, text.clone())), found);
            }
        }
        best
    }

    fn fills_width(&self, piece: &[u8]) -> bool {
        self.width.is_some_and(|width| piece.len() == width || characters(piece) == width)
    }
}

/// The first line, and those after it that start nothing of their own.
fn pieces_from<'a>(scanned: &'a Scanned, lines: &[Line]) -> Vec<&'a [u8]> {
    let mut pieces = vec![scanned.text(&lines[0])];
    let (mut tagged, mut has_keyword) = (is_tagged(pieces[0]), find_keyword(pieces[0]).is_some());
    for pair in lines.windows(2).take(MOST_PIECES) {
        let piece = scanned.text(&pair[1]);
        let (piece_tagged, piece_has_keyword) = (is_tagged(piece), find_keyword(piece).is_some());
        let starts_anew = (piece_tagged && (tagged || has_keyword || piece.starts_with(b"ggml-hex")))
            || (piece_has_keyword && has_keyword)
            || piece.starts_with(b"# hexprof")
            || Stamp::starts(piece)
            || DECORATIONS.iter().any(|decoration| piece.starts_with(decoration));
        if starts_anew || pair[1].index != pair[0].index + 1 {
            break;
        }
        (tagged, has_keyword) = (tagged || piece_tagged, has_keyword || piece_has_keyword);
        pieces.push(piece);
    }
    pieces
}

fn is_tagged(line: &[u8]) -> bool {
    memmem::find(line, b"ggml-hex").is_some()
}

fn characters(line: &[u8]) -> usize {
    String::from_utf8_lossy(line).chars().count()
}

/// How many optional keys the text has, if it is one whole record.
fn keys(text: &[u8]) -> Option<usize> {
    let scanned = Scanned::of(text.to_vec());
    let [line] = &scanned.lines[..] else { return None };
    let Some(detail) = scanned.detail(line) else { return line.is_record().then_some(0) };
    let operands = String::from_utf8_lossy(scanned.operands(line, &detail).text);
    let is_op = matches!(line.record, Record::Op(_) | Record::UsualOp(_));
    (!is_op || Operands::split(&operands).is_some()).then(|| detail.timings.optional_keys())
}
