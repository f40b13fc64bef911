//! CSV that is safe to open in a spreadsheet.
//!
//! All text is quoted, since some spreadsheets also split at semicolons, and null is an empty field without
//! quotes. The `csv` crate cannot write that mixture.

use std::io::{self, Write};

use hexprof_analyzer::tables::{RowSink, Value};
use hexprof_model::text::printable;

/// Writes the rows of a table as CSV. A spreadsheet never takes its text for a formula.
pub struct CsvWriter<W>(W);

impl<W: Write> CsvWriter<W> {
    /// Writes the header. Give it a buffered writer.
    pub fn new<'a>(out: W, columns: impl IntoIterator<Item = &'a str>) -> io::Result<Self> {
        let mut writer = Self(out);
        let is_bare = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        for (index, name) in columns.into_iter().enumerate() {
            writer.0.write_all(if index > 0 { b"," } else { b"" })?;
            if is_bare(name) { writer.0.write_all(name.as_bytes()) } else { writer.text(name) }?;
        }
        writeln!(writer.0).map(|()| writer)
    }

    fn text(&mut self, text: &str) -> io::Result<()> {
        let text = printable(text);
        let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
        self.0.write_all(if is_formula { b"\"'" } else { b"\"" })?;
        for piece in text.split_inclusive('"') {
            self.0.write_all(piece.as_bytes())?;
            self.0.write_all(if piece.ends_with('"') { b"\"" } else { b"" })?;
        }
        self.0.write_all(b"\"")
    }
}

impl<W: Write> RowSink for CsvWriter<W> {
    fn row(&mut self, values: &[Value]) -> io::Result<()> {
        for (index, value) in values.iter().enumerate() {
            self.0.write_all(if index > 0 { b"," } else { b"" })?;
            match value {
                Value::Null => Ok(()),
                Value::Integer(number) => write!(self.0, "{number}"),
                Value::Real(number) => write!(self.0, "{number:?}"),
                Value::Flag(flag) => write!(self.0, "{flag}"),
                Value::Text(text) => self.text(text),
            }?;
        }
        self.0.write_all(b"\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_never_a_formula_a_second_field_or_an_escape_code() {
        let mut csv = CsvWriter::new(Vec::new(), ["a", "b c"]).unwrap();
        csv.row(&[Value::Text(" =1+1"), Value::Text("x\";\x1b,")]).unwrap();
        csv.row(&[Value::Integer(-1), Value::Null]).unwrap();
        let text = String::from_utf8(csv.0).unwrap();
        assert_eq!(text, "a,\"b c\"\n\"' =1+1\",\"x\"\";\\u{1b},\"\n-1,\n");
    }
}
