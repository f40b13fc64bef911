//! The event CSV's lines as rows, also after a spreadsheet has saved them.
//!
//! QNN quotes nothing, though a node's name may hold commas and quotes. So a row is always one line, and
//! surplus fields belong to the identifier.

use std::io::{self, BufRead};

use hexprof_model::limits;

use super::QnnError;

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];
const COLUMNS: [&str; 6] =
    ["Message", "Time", "Unit of Measurement", "Timing Source", "Event Level", "Event Identifier"];
/// How much of a bad value an error quotes.
const QUOTED_CHARS: usize = 40;
/// Room for a usual row. A reader is made for each one that has quotes.
const ROW_BYTES: usize = 256;
/// The digits between two separators of thousands.
const DIGITS_PER_GROUP: usize = 3;

/// All but the value and the identifier are in upper case.
pub(super) struct EventRow {
    pub(super) line: u64,
    pub(super) message: String,
    value: String,
    pub(super) unit: String,
    pub(super) source: String,
    pub(super) level: String,
    pub(super) identifier: String,
}

impl EventRow {
    /// The items of a value that is a list, such as `HVX, DMA`.
    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        self.value.split(',').map(str::trim).filter(|word| !word.is_empty())
    }

    pub(super) fn value(&self) -> Result<u64, QnnError> {
        let not_whole =
            || QnnError::NotWhole { line: self.line, value: self.value.chars().take(QUOTED_CHARS).collect() };
        whole_number(&self.value).ok_or_else(not_whole)
    }
}

fn is_titled(field: &str, title: &str) -> bool {
    field.trim_matches([' ', '"', '\u{a0}', '\u{feff}']).replace('_', " ").eq_ignore_ascii_case(title)
}

/// `None` for any other line than the header.
pub(super) fn delimiter_of_header(line: &str) -> Option<char> {
    let known = |delimiter: char| {
        line.split(delimiter).filter(|field| COLUMNS[2..].iter().any(|title| is_titled(field, title))).count()
    };
    DELIMITERS.into_iter().find(|delimiter| known(*delimiter) >= 2)
}

pub(super) struct Header {
    delimiter: char,
    width: usize,
    /// Where each of [`COLUMNS`] stands.
    places: [usize; 6],
}

impl Header {
    pub(super) fn parse(text: &str, line: u64) -> Result<Option<Self>, QnnError> {
        let Some(delimiter) = delimiter_of_header(text) else { return Ok(None) };
        let titles = fields(text, delimiter);
        let mut places = [0; 6];
        for (place, name) in places.iter_mut().zip(COLUMNS) {
            let found = titles.iter().position(|title| is_titled(title, name));
            *place = found.ok_or(QnnError::MissingColumn { line, name })?;
        }
        Ok(Some(Self { delimiter, width: titles.len(), places }))
    }

    /// `None` for a line with too few fields.
    pub(super) fn row(&self, text: &str, line: u64) -> Option<EventRow> {
        let mut fields = fields(text, self.delimiter);
        let [.., name_place] = self.places;
        let surplus = fields.len().saturating_sub(self.width);
        if surplus > 0 {
            let name = fields[name_place..=name_place + surplus].join(&self.delimiter.to_string());
            fields.splice(name_place..=name_place + surplus, [name]);
        }
        let [message, value, unit, source, level, identifier] =
            self.places.map(|place| fields.get(place).map(|field| field.trim()));
        Some(EventRow {
            line,
            message: message?.to_ascii_uppercase(),
            value: value?.to_owned(),
            unit: unit?.to_ascii_uppercase(),
            source: source?.to_ascii_uppercase(),
            level: level?.to_ascii_uppercase(),
            identifier: identifier.unwrap_or_default().to_owned(),
        })
    }

    /// Whether the line is no row at all, like the `key, value` lines before a further header.
    pub(super) fn is_remark(&self, text: &str) -> bool {
        !text.trim_start_matches([' ', '"']).starts_with(|c: char| c.is_ascii_digit())
            && fields(text, self.delimiter).len() <= 2
    }
}

/// Without the empty ones that spreadsheets add at the end.
fn fields(text: &str, delimiter: char) -> Vec<String> {
    let text = text.trim_end_matches([delimiter, ' ']);
    let is_quoted = text.split(delimiter).any(|field| field.ends_with('"'));
    let unquoted = || {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).delimiter(delimiter as u8).buffer_capacity(ROW_BYTES);
        let record = builder.from_reader(text.as_bytes()).into_records().next()?.ok()?;
        Some(record.iter().map(str::to_owned).collect())
    };
    let mut fields: Vec<String> = is_quoted
        .then(unquoted)
        .flatten()
        .unwrap_or_else(|| text.split(delimiter).map(str::to_owned).collect());
    while fields.pop_if(|field| field.is_empty()).is_some() {}
    fields
}

/// QNN's values are whole, so `1.234` and `1,234` can only be thousands, and `12.00` only 12.
fn whole_number(text: &str) -> Option<u64> {
    let text = match text.rsplit_once(['.', ',']) {
        Some((whole, zeros))
            if zeros.len() != DIGITS_PER_GROUP && zeros.bytes().all(|digit| digit == b'0') =>
        {
            whole
        }
        _ => text,
    };
    let groups: Vec<&str> = text.split([',', '.', ' ', '\'', '\u{a0}', '\u{202f}', '\u{2019}']).collect();
    let in_thousands = (1..=DIGITS_PER_GROUP).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| group.len() == DIGITS_PER_GROUP);
    (groups.len() == 1 || in_thousands).then(|| groups.concat().parse().ok())?
}

/// Lines that end in LF, CRLF or CR. Of an overlong one, only the start is kept. `visit` gets each
/// with its number, and whether it has its ending.
pub(super) fn for_each_line(
    mut text: impl BufRead,
    mut visit: impl FnMut(&str, u64, bool) -> Result<(), QnnError>,
) -> Result<(), QnnError> {
    let mut line = Vec::new();
    let mut number = 1;
    let mut after_return = false;
    loop {
        let bytes = match text.fill_buf() {
            Ok([]) => return visit(&String::from_utf8_lossy(&line), number, false),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            other => other?,
        };
        let end = memchr::memchr2(b'\r', b'\n', bytes);
        let length = end.unwrap_or(bytes.len());
        line.extend(&bytes[..length.min(limits::LINE_BYTES - line.len())]);
        if let Some(ending) = end.map(|end| bytes[end]) {
            if !(after_return && ending == b'\n' && line.is_empty()) {
                visit(&String::from_utf8_lossy(&line), number, true)?;
                number += 1;
            }
            line.clear();
            after_return = ending == b'\r';
        }
        text.consume(length + usize::from(end.is_some()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_only_if_no_digit_was_lost() {
        for text in
            ["3755250", "3,755,250", "3.755.250", "3\u{202f}755\u{202f}250", "3755250.0", "3.755.250,00"]
        {
            assert_eq!(whole_number(text), Some(3_755_250), "{text}");
        }
        for text in ["3.76E+06", "12.5", "0.125", "15233.000", "-1", "", "99999999999999999999"] {
            assert_eq!(whole_number(text), None, "{text}");
        }
    }
}
