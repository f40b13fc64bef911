//! The envelope that every JSON result has.

use std::io::{self, Write};

use hexprof_model::Warning;
use hexprof_model::text::steers;
use serde::Serialize;

/// The version of the JSON results' layout.
const SCHEMA: u32 = 1;
/// JSON already escapes every control character below this one.
const ASCII_DELETE: u8 = 0x7f;

#[derive(Serialize)]
struct Envelope<'a, T> {
    schema: u32,
    simulated: bool,
    warnings: &'a [Warning],
    #[serde(flatten)]
    view: &'a T,
}

/// Writes one object: `schema`, `simulated` and `warnings`, then the keys of `view`.
pub fn write(
    mut out: impl Write,
    view: &impl Serialize,
    simulated: bool,
    warnings: &[Warning],
) -> io::Result<()> {
    serde_json::to_writer_pretty(
        TerminalSafe(&mut out),
        &Envelope { schema: SCHEMA, simulated, warnings, view },
    )?;
    writeln!(out)
}

/// On one line, and without the envelope.
pub(crate) fn write_value(out: impl Write, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
    Ok(serde_json::to_writer(TerminalSafe(out), value)?)
}

/// Escapes the characters that steer a terminal and that JSON lets through. The values stay the same.
struct TerminalSafe<W>(W);

impl<W: Write> Write for TerminalSafe<W> {
    /// The serialiser never splits a character between two writes.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.iter().all(|byte| *byte < ASCII_DELETE) {
            return self.0.write(bytes);
        }
        for c in String::from_utf8_lossy(bytes).chars() {
            if steers(c) { write!(self.0, "\\u{:04x}", u32::from(c))? } else { write!(self.0, "{c}")? }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
