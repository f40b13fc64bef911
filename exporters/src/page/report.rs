//! `report.html`: its frame, and its sections in order.

use std::fmt::Write as _;
use std::io::{self, Write};

use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD;
use hexprof_model::Warning;
use horrorshow::{Raw, RenderOnce, Template};

use super::html::{document, list, note, without_heading};
use super::{GroupCode, Page, TRACE_FILE, account, change, hotspots, ops, roofline};
use crate::markup::{Markup, html};

/// The page's content security policy, under which the browser itself refuses every request.
const POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
/// Perfetto takes a trace without a question only from sites that it trusts, and a file has no site.
const PERFETTO_NOTE: &str = "The first button opens ui.perfetto.dev, which needs the internet. Perfetto then asks \
    whether to trust “an unknown origin”, which is this file: answer Yes. The trace stays in your browser, and \
    until then this page contacts nothing.";

struct PageSection {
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
                    script(type = "module") : Raw(include_str!("sort.js"));
                    @ if let Some(log) = self.log { : scripts(log.trace); }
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
        let opens_with_comparison = self.diff.is_some() && self.overview.is_some();
        if !opens_with_comparison {
            facts.append(crate::report::opening(self.outline.background));
        }
        let actions = self.log.map(|log| actions(log.trace_note));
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

    fn sections(&self) -> Vec<PageSection> {
        let warnings: Vec<String> = self.warnings.iter().map(Warning::to_string).collect();
        let notice = (!warnings.is_empty()).then(|| html! { div(class = "notice") : list(&warnings); });
        let phases = self.log.map_or(&[][..], |log| log.phases);
        let change = self.diff.map(|diff| {
            html! {
                : change::section(diff, [self.earlier_phases, phases]);
                : note(&format!("The rest of this page is about {}.", self.run_after()));
            }
        });
        let no_code = GroupCode::new();
        let cards = self.log.map(|log| ops::cards(log, self.code.unwrap_or(&no_code))).unwrap_or_default();
        let hotspots = hotspots::table(&self.outline.hotspots, &cards.ranks);
        let graph = document(&crate::report::tables(self.outline.background));
        let account = self.log.map(|log| account::bars_and_table(log.passes));
        let roofline = self.log.map(|log| roofline::plot(log.report));
        vec![
            PageSection { id: "warnings", title: "Warnings", markup: notice.unwrap_or_default() },
            PageSection { id: "change", title: "Change", markup: change.unwrap_or_default() },
            PageSection { id: "findings", title: "Findings", markup: self.findings() },
            PageSection { id: "hotspots", title: "Hotspots", markup: hotspots },
            PageSection { id: "graph", title: "The whole graph", markup: graph },
            PageSection {
                id: "account",
                title: "Where a pass's time goes",
                markup: account.unwrap_or_default(),
            },
            PageSection { id: "roofline", title: "Roofline", markup: roofline.unwrap_or_default() },
            PageSection { id: "ops", title: "Inside the hot ops", markup: cards.markup },
        ]
    }

    fn findings(&self) -> Markup {
        if !self.outline.findings.is_empty() {
            without_heading(&crate::report::listed(&self.outline.findings, usize::MAX))
        } else if self.outline.hotspots.metric.is_time() {
            note("No rule found anything worth 1% of the op time.")
        } else {
            note("No rule found anything.")
        }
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

/// The trace in Base64, and the script that reads it.
fn scripts(trace: &[u8]) -> impl RenderOnce {
    horrorshow::owned_html! {
        script(id = "trace", type = "text/plain", data-name = TRACE_FILE) {
            |template| {
                // Base64 needs no escaping. The template keeps a failed write's error, and returns it at the end.
                let _ = write!(template.as_raw_writer(), "{}", Base64Display::new(trace, &STANDARD));
            }
        }
        script(type = "module") : Raw(include_str!("trace.js"));
    }
}
