//! What a bundle holds for people: `report.html`, one offline file, and `summary.md`.

mod account;
mod code;
mod hotspots;
mod html;
mod ops;
mod roofline;
mod summary;
mod vtcm;

use std::io::{self, Write};

use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;
use hexprof_analyzer::diff::Diff;
use hexprof_analyzer::passes::PassesView;
use hexprof_analyzer::phases::GroupPhases;
use hexprof_analyzer::report::ReportView;
use hexprof_analyzer::tiling::TilingView;
use hexprof_model::Warning;

pub use self::code::{CODE_ROWS, GroupCode};
use self::html::Text;
pub use self::ops::MOST_CARDS;
pub use self::summary::describe;

pub const PAGE_FILE: &str = "report.html";
pub const TRACE_FILE: &str = "trace.perfetto-trace";
pub const FLAME_FILE: &str = "flame.svg";

/// The browser itself then refuses every request.
const POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
const DIFF_ROWS: usize = 15;

/// The views of one log, all grouped by the default keys.
pub struct Bundle<'a> {
    pub report: &'a ReportView,
    pub passes: &'a PassesView,
    pub phases: &'a [GroupPhases],
    pub tilings: &'a TilingView,
    pub diff: Option<&'a Diff>,
    pub simulated: bool,
    pub warnings: &'a [Warning],
    pub trace: &'a [u8],
    /// What the trace holds, as a sentence.
    pub trace_note: &'a str,
}

impl Bundle<'_> {
    pub fn write_page(&self, out: impl Write) -> io::Result<()> {
        self.write_page_with_code(&GroupCode::new(), out)
    }

    /// The page of an emulated capture, whose hot ops' cards show their code.
    pub fn write_page_with_code(&self, code: &GroupCode, mut out: impl Write) -> io::Result<()> {
        let sections = self.sections(code);
        let link = |(id, title, _): &(&str, &str, String)| format!("<a href=\"#{id}\">{title}</a>");
        write!(
            out,
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <link rel=\"icon\" href=\"data:,\">\n<title>{title}</title>\n<style>\n{style}</style>\n</head>\n\
             <body>\n<nav><b>hexprof</b>{links}{badge}</nav>\n<main>\n<h1>{title}</h1>\n{head}",
            title = self.title(),
            style = include_str!("page.css"),
            links = sections.iter().map(link).collect::<String>(),
            badge = if self.simulated { "<span class=\"badge\">simulated</span>" } else { "" },
            head = self.head(),
        )?;
        for (id, title, body) in &sections {
            writeln!(out, "<section id=\"{id}\">\n<h2>{title}</h2>\n{body}</section>")?;
        }
        write!(
            out,
            "<footer>hexprof {}</footer>\n</main>\n<script id=\"trace\" type=\"text/plain\" data-name=\"{TRACE_FILE}\">",
            env!("CARGO_PKG_VERSION")
        )?;
        let mut base64 = EncoderWriter::new(&mut out, &STANDARD);
        base64.write_all(self.trace)?;
        let out = base64.finish()?;
        writeln!(
            out,
            "</script>\n<script type=\"module\">\n{}</script>\n</body>\n</html>",
            include_str!("page.js")
        )
    }

    fn title(&self) -> &'static str {
        if self.diff.is_some() { "Hexagon NPU profile, before and after" } else { "Hexagon NPU profile" }
    }

    fn head(&self) -> String {
        let notice = "<p class=\"notice\"><b>Simulated.</b> These times come from hexprof's executor, not from a \
                      device.</p>\n";
        format!(
            "{}<div class=\"head\">\n{}<div class=\"actions\">\n\
             <button id=\"open-trace\" class=\"primary\">Open the trace in Perfetto</button>\n\
             <button id=\"save-trace\">Save the trace</button>\n\
             <p class=\"note\">{} This page contacts nothing until you open ui.perfetto.dev.</p>\n\
             <p id=\"status\" role=\"status\"></p>\n</div>\n</div>\n",
            if self.simulated { notice } else { "" },
            html::document(&crate::report::header(self.report)),
            Text(self.trace_note),
        )
    }

    /// Each one's id, title and markup. Empty ones are left out.
    fn sections(&self, code: &GroupCode) -> Vec<(&'static str, &'static str, String)> {
        let list = |class: &str, items: Vec<String>| {
            if items.is_empty() {
                String::new()
            } else {
                format!("<div class=\"{class}\">{}</div>", html::list(&items))
            }
        };
        let change = self.diff.map(|diff| {
            html::document(&crate::diff::document(diff, DIFF_ROWS, false))
                + &html::note("The rest of this page is about the run after the change.")
        });
        let findings = html::without_heading(&crate::report::findings(self.report, usize::MAX));
        let none = || "<p class=\"note\">No rule found anything worth 1% of the op time.</p>\n".to_owned();
        let (cards, carded) = ops::cards(self, code);
        let sections = [
            ("warnings", "Warnings", list("notice", self.warnings.iter().map(Warning::to_string).collect())),
            ("change", "Change", change.unwrap_or_default()),
            ("findings", "Findings", Some(findings).filter(|markup| !markup.is_empty()).unwrap_or_else(none)),
            ("hotspots", "Hotspots", hotspots::table(self.report, &carded)),
            ("account", "Where a pass's time goes", account::bars_and_table(self.passes)),
            ("roofline", "Roofline", roofline::plot(self.report)),
            ("ops", "Inside the hot ops", cards),
        ];
        sections.into_iter().filter(|(.., body)| !body.is_empty()).collect()
    }
}
