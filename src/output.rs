//! Results go to standard output; progress and warnings to standard error.

use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::{Context, Result};
use hexprof_exporters::document::{Document, TextStyle};
use hexprof_model::Warning;
use serde::Serialize;

use crate::flags::{Format, FormatFlag};

/// A value for each session, by its name. Without `--device split` there is one value, with no name.
pub(crate) type BySession<T> = std::collections::BTreeMap<Option<String>, T>;

const USUAL_COLUMNS: usize = 80;
const MIN_COLUMNS: usize = 40;
const MAX_COLUMNS: usize = 400;

/// What every result carries beside its own figures.
#[derive(Clone, Copy, Default)]
pub(crate) struct Caveats<'a> {
    pub(crate) simulated: bool,
    pub(crate) warnings: &'a [Warning],
}

impl Caveats<'_> {
    /// `body` under the notice that a simulated result carries.
    fn announce(self, body: Document) -> Document {
        let mut page = Document::new();
        if self.simulated {
            page.paragraph("SIMULATED: these times come from a simulation, not from a device.");
        }
        page.append(body);
        page
    }

    /// Markdown gets pasted without standard error, so its warnings go with it.
    pub(crate) fn markdown(self, body: Document) -> String {
        let mut page = self.announce(body);
        if !self.warnings.is_empty() {
            page.heading("Warnings").list(self.warnings.iter().map(Warning::to_string));
        }
        page.to_markdown()
    }
}

impl FormatFlag {
    /// Prints `view` as JSON, or its `document` as text or Markdown, and warns on standard error.
    pub(crate) fn print(
        self,
        view: &impl Serialize,
        caveats: Caveats,
        document: impl FnOnce() -> Document,
    ) -> Result<()> {
        let colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        if colour {
            // Switches a Windows console to escape codes.
            let _ = anstream::stdout();
        }
        let mut out = BufWriter::new(io::stdout().lock());
        let printed = match self.format {
            Format::Json => {
                hexprof_exporters::json::write(&mut out, view, caveats.simulated, caveats.warnings)
            }
            Format::Markdown => out.write_all(caveats.markdown(document()).as_bytes()),
            Format::Text => out
                .write_all(caveats.announce(document()).to_text(TextStyle::new(width(), colour)).as_bytes()),
        };
        let printed = printed.and_then(|()| out.flush());
        warn(caveats.warnings);
        printed.context("cannot write to standard output")
    }

    /// Like [`Self::print`], for what `LogFlags::read_split` gave. With `--device split`, JSON has each
    /// session's result, with its name as `device`, in a list `devices`.
    pub(crate) fn print_split<V: Serialize>(
        self,
        views: &BySession<V>,
        caveats: Caveats,
        document: impl Fn(&V) -> Document,
    ) -> Result<()> {
        #[derive(Serialize)]
        struct Device<'a, V> {
            device: &'a Option<String>,
            #[serde(flatten)]
            view: &'a V,
        }
        if let Some(view) = views.get(&None) {
            return self.print(view, caveats, || document(view));
        }
        let devices: Vec<_> = views.iter().map(|(device, view)| Device { device, view }).collect();
        self.print(&std::collections::BTreeMap::from([("devices", devices)]), caveats, || {
            let mut page = Document::new();
            for (device, view) in views {
                page.heading(format!("Session {}", device.as_deref().unwrap_or_default()))
                    .append(document(view));
            }
            page
        })
    }
}

/// The columns that text may fill: the terminal's, else `COLUMNS`, else 80.
pub(crate) fn width() -> usize {
    let terminal = io::stdout().is_terminal().then(terminal_size::terminal_size).flatten();
    let stated = || std::env::var("COLUMNS").ok()?.parse().ok();
    terminal
        .map(|(width, _)| usize::from(width.0))
        .or_else(stated)
        .unwrap_or(USUAL_COLUMNS)
        .clamp(MIN_COLUMNS, MAX_COLUMNS)
}

/// Prints each warning on standard error.
pub(crate) fn warn(warnings: &[Warning]) {
    for warning in warnings {
        tell(&format!("warning: {warning}"));
    }
}

/// A line on standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub(crate) fn tell(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
