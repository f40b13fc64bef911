//! `report.html`: its frame, and its sections in order.

use std::fmt::Write as _;
use std::io::{self, Write};

use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD;
use hexprof_model::Warning;
use horrorshow::{Raw, RenderOnce, Template};

use super::html::{document, list, note, without_heading};
use super::{Bundle, GroupCode, Page, Subject, TRACE_FILE, account, change, hotspots, ops, roofline};
use crate::markup::{Markup, html};

/// The page's content security policy, under which the browser itself refuses every request.
const POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
/// Perfetto takes a trace without a question only from sites that it trusts, and a file has no site.
const PERFETTO_NOTE: &str = "The first button opens ui.perfetto.dev, which needs the internet. Perfetto then asks \
    whether to trust “an unknown origin”, which is this file: answer Yes. The trace stays in your browser, and \
    until then this page contacts nothing.";

struct Section {
    id: &'static str,
    title: &'static str,
    /// The section is left out if this is empty.
    markup: Markup,
}

impl Page<'_> {
    /// Writes the page as one HTML file, which needs no other file and no network.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        let mut sections = self.sections();
        sections.retain(|section| !section.markup.is_empty());
        let navigation = html! {
            b : "hexprof";
            @ for section in &sections { a(href = format!("#{}", section.id)) : section.title; }
            @ if self.simulated { span(class = "badge") : "simulated"; }
        };
        let content = html! {
            h1 : self.title();
            : self.head();
            @ for section in sections {
                section(id = section.id) { h2 : section.title; : section.markup; }
            }
            footer : concat!("hexprof ", env!("CARGO_PKG_VERSION"));
        };
        // The frame is not `Markup`: its style sheet and script keep their line breaks, and the trace is streamed.
        let frame = horrorshow::html! {
            : horrorshow::helper::doctype::HTML;
            html(lang = "en") {
                head : metadata(self.title());
                body {
                    nav : navigation;
                    main : content;
                    @ if let Subject::Log(bundle) = self.subject { : scripts(bundle.trace); }
                }
            }
        };
        frame
            .write_to_io(&mut out)
            .map_err(|mut error| error.write.take().unwrap_or_else(|| io::Error::other(error)))
    }

    fn title(&self) -> &'static str {
        if self.diff.is_some() { "Hexagon NPU profile, before and after" } else { "Hexagon NPU profile" }
    }

    fn head(&self) -> Markup {
        let mut facts = self.opening();
        let actions = match self.subject {
            Subject::Log(bundle) => {
                if self.diff.is_none() || self.overview.is_none() {
                    facts.append(crate::report::header(bundle.report));
                }
                actions(bundle.trace_note)
            }
            Subject::Nodes(_) => Markup::default(),
        };
        html! {
            @ if self.simulated {
                p(class = "notice") {
                    b : "Simulated.";
                    : " These times come from a simulation, not from a device.";
                }
            }
            : self.diff.map(change::headline);
            div(class = "head") {
                div(class = "facts") : document(&facts);
                : actions;
            }
        }
    }

    fn sections(&self) -> Vec<Section> {
        let warnings: Vec<String> = self.warnings.iter().map(Warning::to_string).collect();
        let notice = (!warnings.is_empty()).then(|| html! { div(class = "notice") : list(&warnings); });
        let phases = match self.subject {
            Subject::Log(bundle) => bundle.phases,
            Subject::Nodes(_) => &[],
        };
        let change = self.diff.map(|diff| {
            html! {
                : change::section(diff, [self.earlier_phases, phases]);
                : note(&format!("The rest of this page is about {}.", self.run_after()));
            }
        });
        let mut sections = vec![
            Section { id: "warnings", title: "Warnings", markup: notice.unwrap_or_default() },
            Section { id: "change", title: "Change", markup: change.unwrap_or_default() },
        ];
        match self.subject {
            Subject::Log(bundle) => sections.extend(of_log(bundle, self.code.unwrap_or(&GroupCode::new()))),
            Subject::Nodes(report) => {
                let markup = document(&crate::nodes::document(report));
                sections.push(Section { id: "profile", title: report.source.runtime().profile, markup });
            }
        }
        sections
    }
}

/// The content of `<head>`.
fn metadata(title: &'static str) -> impl RenderOnce {
    horrorshow::owned_html! {
        meta(charset = "utf-8");
        meta(http-equiv = "Content-Security-Policy", content = POLICY);
        meta(name = "viewport", content = "width=device-width, initial-scale=1");
        link(rel = "icon", href = "data:,");
        title : title;
        style : Raw(include_str!("page.css"));
    }
}

/// The buttons that hand over the trace.
fn actions(trace_note: &str) -> Markup {
    html! {
        div(class = "actions") {
            button(id = "open-trace", class = "primary") : "Open the trace in Perfetto";
            : " ";
            button(id = "save-trace") : "Save the trace";
            p(class = "note") : format!("{trace_note} {PERFETTO_NOTE}");
            p(id = "status", role = "status");
        }
    }
}

fn of_log(bundle: &Bundle, code: &GroupCode) -> [Section; 5] {
    let findings = without_heading(&crate::report::findings(bundle.report, usize::MAX));
    let findings =
        if findings.is_empty() { note("No rule found anything worth 1% of the op time.") } else { findings };
    let cards = ops::cards(bundle, code);
    [
        Section { id: "findings", title: "Findings", markup: findings },
        Section { id: "hotspots", title: "Hotspots", markup: hotspots::table(bundle.report, &cards.ranks) },
        Section {
            id: "account",
            title: "Where a pass's time goes",
            markup: account::bars_and_table(bundle.passes),
        },
        Section { id: "roofline", title: "Roofline", markup: roofline::plot(bundle.report) },
        Section { id: "ops", title: "Inside the hot ops", markup: cards.markup },
    ]
}

/// The trace in Base64, and the script that reads it.
fn scripts(trace: &[u8]) -> impl RenderOnce {
    horrorshow::owned_html! {
        script(id = "trace", type = "text/plain", data-name = TRACE_FILE) {
            |template| {
                // Base64 needs no escaping. The template keeps a failed write's error, and returns it at the end.
                let _ = write!(template.as_raw_writer(), "{}", Base64Display::new(trace, &STANDARD));
            }
        }
        script(type = "module") : Raw(include_str!("page.js"));
    }
}
