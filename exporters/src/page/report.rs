//! `report.html`: its frame, and its sections in order.

use std::io::{self, Write};

use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;
use hexprof_model::Warning;

use super::html::{self, Text};
use super::{Bundle, GroupCode, Page, Subject, TRACE_FILE, account, change, hotspots, ops, roofline};

/// The browser itself then refuses every request.
const POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
const SIMULATED: &str =
    "<p class=\"notice\"><b>Simulated.</b> These times come from a simulation, not from a device.</p>\n";

struct Section {
    id: &'static str,
    title: &'static str,
    /// The section is left out if this is empty.
    markup: String,
}

impl Page<'_> {
    /// Writes the whole file.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        let mut sections = self.sections();
        sections.retain(|section| !section.markup.is_empty());
        let link = |section: &Section| format!("<a href=\"#{}\">{}</a>", section.id, section.title);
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
        for Section { id, title, markup } in &sections {
            writeln!(out, "<section id=\"{id}\">\n<h2>{title}</h2>\n{markup}</section>")?;
        }
        writeln!(out, "<footer>hexprof {}</footer>\n</main>", env!("CARGO_PKG_VERSION"))?;
        if let Subject::Log(bundle) = self.subject {
            write_scripts(bundle.trace, &mut out)?;
        }
        writeln!(out, "</body>\n</html>")
    }

    fn title(&self) -> &'static str {
        if self.diff.is_some() { "Hexagon NPU profile, before and after" } else { "Hexagon NPU profile" }
    }

    fn head(&self) -> String {
        let mut facts = self.opening();
        let actions = match self.subject {
            Subject::Log(bundle) => {
                if self.diff.is_none() || self.overview.is_none() {
                    facts.append(crate::report::header(bundle.report));
                }
                actions(bundle.trace_note)
            }
            Subject::Nodes(_) => String::new(),
        };
        format!(
            "{}{}<div class=\"head\">\n<div class=\"facts\">\n{}</div>\n{actions}</div>\n",
            if self.simulated { SIMULATED } else { "" },
            self.diff.map(change::headline).unwrap_or_default(),
            html::document(&facts),
        )
    }

    fn sections(&self) -> Vec<Section> {
        let warnings: Vec<String> = self.warnings.iter().map(Warning::to_string).collect();
        let notice =
            (!warnings.is_empty()).then(|| format!("<div class=\"notice\">{}</div>", html::list(&warnings)));
        let phases = match self.subject {
            Subject::Log(bundle) => bundle.phases,
            Subject::Nodes(_) => &[],
        };
        let change = self.diff.map(|diff| {
            change::section(diff, [self.earlier_phases, phases])
                + &html::note(&format!("The rest of this page is about {}.", self.run_after()))
        });
        let mut sections = vec![
            Section { id: "warnings", title: "Warnings", markup: notice.unwrap_or_default() },
            Section { id: "change", title: "Change", markup: change.unwrap_or_default() },
        ];
        match self.subject {
            Subject::Log(bundle) => sections.extend(of_log(bundle, self.code.unwrap_or(&GroupCode::new()))),
            Subject::Nodes(report) => {
                let markup = html::document(&crate::nodes::document(report));
                sections.push(Section { id: "profile", title: report.source.runtime().profile, markup });
            }
        }
        sections
    }
}

/// Perfetto takes a trace without a question only from sites that it trusts, and a file has no site.
fn actions(trace_note: &str) -> String {
    format!(
        "<div class=\"actions\">\n<button id=\"open-trace\" class=\"primary\">Open the trace in Perfetto</button>\n\
         <button id=\"save-trace\">Save the trace</button>\n\
         <p class=\"note\">{} The first button opens ui.perfetto.dev, which needs the internet. Perfetto then asks \
         whether to trust “an unknown origin”, which is this file: answer Yes. The trace stays in your browser, and \
         until then this page contacts nothing.</p>\n<p id=\"status\" role=\"status\"></p>\n</div>\n",
        Text(trace_note)
    )
}

fn of_log(bundle: &Bundle, code: &GroupCode) -> [Section; 5] {
    let findings = html::without_heading(&crate::report::findings(bundle.report, usize::MAX));
    let findings = if findings.is_empty() {
        html::note("No rule found anything worth 1% of the op time.")
    } else {
        findings
    };
    let (cards, carded) = ops::cards(bundle, code);
    [
        Section { id: "findings", title: "Findings", markup: findings },
        Section { id: "hotspots", title: "Hotspots", markup: hotspots::table(bundle.report, &carded) },
        Section {
            id: "account",
            title: "Where a pass's time goes",
            markup: account::bars_and_table(bundle.passes),
        },
        Section { id: "roofline", title: "Roofline", markup: roofline::plot(bundle.report) },
        Section { id: "ops", title: "Inside the hot ops", markup: cards },
    ]
}

fn write_scripts(trace: &[u8], mut out: impl Write) -> io::Result<()> {
    write!(out, "<script id=\"trace\" type=\"text/plain\" data-name=\"{TRACE_FILE}\">")?;
    let mut base64 = EncoderWriter::new(&mut out, &STANDARD);
    base64.write_all(trace)?;
    writeln!(base64.finish()?, "</script>\n<script type=\"module\">\n{}</script>", include_str!("page.js"))
}
