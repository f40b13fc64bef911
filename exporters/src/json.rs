//! The envelope that every JSON result has.

use std::io::{self, Write};

use hexprof_model::Warning;
use serde::Serialize;

const SCHEMA: u32 = 1;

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
    serde_json::to_writer_pretty(&mut out, &Envelope { schema: SCHEMA, simulated, warnings, view })?;
    writeln!(out)
}
