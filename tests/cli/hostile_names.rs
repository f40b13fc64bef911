//! A name stays text in every output of every command.

use std::fs;

use serde_json::{Value, json};

use crate::browser::visit;
use crate::qnn::onnx_csv;
use crate::support::Scratch;

/// Each mark has the word `evil` beside it, which tells it from an output's own marks. The escape code is
/// not one that a terminal's log would hold, since the reader drops those.
const NAME: &str =
    "=evil</script><script>alert(1)</script>\"evil'evil;evil`evil`$(evil)\u{1b}7evil\u{7}\u{9b}evil";
const MARKUP: &str = "<script>alert";

/// The commands that print results. LOG is a traced log, and PMU one with counters.
const PRINTERS: [&str; 15] = [
    "report LOG",
    "report LOG --by tensor,role",
    "report LOG --timeline summary --by tensor",
    "report QNN",
    "passes PMU",
    "phases LOG --by tensor",
    "phases LOG --each",
    "tiling LOG",
    "pmu PMU",
    "diff PLAIN LOG --all",
    "diff QNN QNN2 --all",
    "check LOG --budget budget.toml",
    "replay LOG --filter MUL_MAT --head 1",
    "repro LOG -o cases.txt",
    "query 'SELECT op, names, tensor FROM ops' LOG QNN",
];

/// The samples, with [`NAME`] in every tensor's name, and as the session and one kernel path. The reader
/// takes no such op name.
fn scratch() -> Scratch {
    let scratch = Scratch::with_samples();
    let rename = |line: &str| match line.splitn(3, '|').collect::<Vec<_>>()[..] {
        [head, names, rest] if !head.ends_with("OPBATCH") => {
            let names = names.replace("-> ", &format!("-> {NAME}"));
            let rest = rest.replace("hmx-tiled", NAME);
            format!("{head}|{NAME}{names}|{rest}\n")
        }
        _ => format!("{line}\n"),
    };
    for (name, sample) in [("LOG", "speech-encoder.log"), ("PMU", "llm-layer-pmu.log")] {
        let text: String = scratch.read(&format!("sample-traces/{sample}")).lines().map(rename).collect();
        scratch.write(name, text.replace("HTP0", NAME));
    }
    scratch.write("PLAIN", scratch.read("sample-traces/speech-encoder.log"));
    let qnn = |scale| onnx_csv(2, scale).replace("/enc/l.0/Conv_token_1", &NAME.replace('/', "\\"));
    scratch.write("QNN", qnn(1)).write("QNN2", qnn(2));
    scratch.write("budget.toml", "format = 1\n[[op]]\nop = \"MUL_MAT\"\nmax_usec = 100000\n");
    scratch
}

fn printers() -> impl Iterator<Item = &'static str> {
    PRINTERS.into_iter().filter(|line| cfg!(feature = "query") || !line.starts_with("query"))
}

/// Standard output. Neither stream may hold a character that steers a terminal.
fn inert_output(scratch: &Scratch, line: &str) -> String {
    let output = scratch.run(line);
    let [printed, told] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "hexprof {line}: {told}");
    let steers = |c: &char| c.is_control() && *c != '\n';
    for text in [&printed, &told] {
        assert_eq!(text.chars().find(steers), None, "hexprof {line}");
    }
    printed
}

/// What GitHub would read as markup: all but fenced blocks, code spans and escaped characters.
fn live_markdown(markdown: &str) -> String {
    let mut live = String::new();
    let mut rest = markdown;
    while let Some(at) = rest.find(['\\', '`']) {
        live.push_str(&rest[..at]);
        rest = &rest[at..];
        let ticks = &rest[..rest.len() - rest.trim_start_matches('`').len()];
        rest = match ticks {
            "" => rest[1..].strip_prefix(|c: char| c.is_ascii_punctuation()).unwrap_or(&rest[1..]),
            _ => rest[ticks.len()..].split_once(ticks).expect("a code span ends").1,
        };
    }
    live + rest
}

#[test]
fn in_text_markdown_and_json() {
    let scratch = scratch();
    let mut showing = 0;
    for line in printers() {
        showing += usize::from(inert_output(&scratch, line).contains("evil"));
        let markdown = inert_output(&scratch, &format!("{line} --format markdown"));
        assert!(!live_markdown(&markdown).contains(MARKUP), "hexprof {line}:\n{markdown}");
        serde_json::from_str::<Value>(&inert_output(&scratch, &format!("{line} --format json"))).unwrap();
    }
    assert!(showing >= 9, "only {showing} commands showed a name");
    let names = scratch.json("phases LOG --each")["ops"][0]["names"].clone();
    assert!(names.as_str().unwrap().starts_with(NAME), "{names}");
}

#[test]
fn in_a_spreadsheet() {
    let scratch = scratch();
    let query = cfg!(feature = "query").then_some("query 'SELECT names, op FROM ops' PMU -o -");
    for line in ["export LOG PMU QNN -o -", "export LOG --table spans -o -"].into_iter().chain(query) {
        let text = inert_output(&scratch, line);
        let rows = csv::Reader::from_reader(text.as_bytes()).into_records().map(Result::unwrap);
        let cells: Vec<String> =
            rows.flat_map(|row| row.iter().map(str::to_owned).collect::<Vec<_>>()).collect();
        assert!(cells.iter().any(|cell| cell.contains(";evil")), "{line}");
        assert_eq!(cells.iter().find(|cell| cell.starts_with(['=', '+', '-', '@'])), None, "{line}");
    }
}

#[test]
fn in_flamegraphs_and_traces() {
    let scratch = scratch();
    for source in ["LOG --by op,tensor", "QNN"] {
        let folded = inert_output(&scratch, &format!("flame {source} -o -"));
        assert!(
            folded.contains("evil") && folded.lines().all(|line| !line.contains("'evil;evil")),
            "{folded}"
        );
        scratch.text(&format!("flame {source} -o flame.svg"));
        let svg = scratch.read("flame.svg");
        assert!(svg.contains("&lt;script&gt;alert") && !svg.contains(MARKUP) && !svg.contains('\u{1b}'));
    }
    scratch.text("trace LOG -o trace.json");
    let trace: Value = serde_json::from_str(&scratch.read("trace.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    assert!(
        events
            .iter()
            .any(|event| event["args"]["names"].as_str().is_some_and(|names| names.contains(MARKUP)))
    );
}

#[test]
fn in_the_commands_that_repro_prints() {
    let scratch = scratch();
    let printed = inert_output(&scratch, "repro LOG -o cases.txt");
    let commands: Vec<_> = printed.lines().filter(|line| line.contains("test-backend-ops ")).collect();
    assert!(!commands.is_empty() && commands.iter().all(|line| !line.contains("evil")), "{printed}");
    let cases = fs::read_to_string(scratch.path("cases.txt")).unwrap();
    assert_eq!(cases.chars().find(|c| c.is_control() && *c != '\n'), None);
}

#[test]
fn in_a_bundle() {
    let scratch = scratch();
    inert_output(&scratch, "bundle LOG --base PLAIN -o out");
    let summary = scratch.read("out/summary.md");
    assert!(summary.contains("evil") && !live_markdown(&summary).contains(MARKUP), "{summary}");
    assert!(
        !scratch.read("out/flame.svg").contains(MARKUP) && !scratch.read("out/report.html").contains(MARKUP)
    );
}

#[test]
#[ignore = "needs chromium"]
fn in_a_bundles_page() {
    let scratch = scratch();
    scratch.text("bundle LOG --base PLAIN -o out");
    let probe = "return [document.querySelectorAll('main script').length, document.querySelector('.sortable')
                 .textContent.includes('=evil\\x3c/script>\\x3cscript>alert(1)\\x3c/script>\"evil')];";
    let visit = visit(&scratch, "out/report.html", probe);
    assert_eq!((visit.found, visit.console), (json!([0, true]), Vec::new()));
}
