//! A bundle's `report.html`, in a browser.

use serde_json::{Value, json};

use crate::browser::visit;
use crate::support::{Scratch, column};

const LOG: &str = "sample-traces/speech-encoder.log";

/// Clicks titles, and then the button, whose tab is a frame that plays Perfetto's part.
const PROBE: &str = "
const table = document.querySelector('.sortable');
const sorted = (title) => {
  const cell = [...table.rows[0].cells].find((cell) => cell.textContent === title);
  cell.querySelector('button').click();
  return [...table.tBodies[0].rows].map((row) => row.cells[cell.cellIndex])
    .map((own) => own.dataset.value ? Number(own.dataset.value) : own.firstChild.textContent);
};
const orders = { falling: sorted('max'), rising: sorted('max'), ops: sorted('op') };

const [opened, posted] = [[], []];
const tab = document.body.appendChild(document.createElement('iframe')).contentWindow;
tab.postMessage = (message, origin) => message === 'PING' || posted.push([message.perfetto, origin]);
window.open = (address) => opened.push(address) && tab;
const answer = (origin) => dispatchEvent(new MessageEvent('message', { data: 'PONG', origin, source: tab }));
document.getElementById('open-trace').click();
answer('https://elsewhere.invalid');
const toStranger = posted.length;
answer('https://ui.perfetto.dev');
answer('https://ui.perfetto.dev');

const count = (selector) => document.querySelectorAll(selector).length;
return {
  ...orders, opened, toStranger,
  posted: posted.map(([trace, origin]) => [origin, [...new Uint8Array(trace.buffer)]]),
  dots: count('.plot circle'), roofs: count('.plot .roof'),
  timelines: count('article:has(svg path)'), maps: count('article:has(.bar i)'),
};";

#[test]
#[ignore = "needs chromium"]
fn it_sorts_hands_over_the_trace_and_stays_silent() {
    let scratch = Scratch::with_samples();
    scratch.text(&format!("bundle {LOG} -o out"));
    let visit = visit(&scratch, "out/report.html", PROBE);
    assert_eq!((&visit.console, &visit.requests), (&Vec::new(), &json!([])));

    let found = &visit.found;
    let groups = &scratch.json(&format!("report {LOG}"))["groups"];
    let mut times: Vec<u64> = serde_json::from_value(column(groups, "max_usec")).unwrap();
    times.sort_unstable();
    assert_eq!(found["rising"], json!(times));
    times.reverse();
    assert_eq!(found["falling"], json!(times));
    let mut ops: Vec<String> = serde_json::from_value(column(groups, "op")).unwrap();
    let copies = ops.iter().filter(|op| *op == "CONT").count();
    ops.sort();
    ops.dedup();
    let mut shown: Vec<String> = serde_json::from_value(found["ops"].clone()).unwrap();
    shown.dedup();
    assert_eq!((shown.len(), shown.first(), shown.last()), (ops.len(), ops.first(), ops.last()));

    let trace = std::fs::read(scratch.path("out/trace.perfetto-trace")).unwrap();
    assert_eq!((&found["opened"], &found["toStranger"]), (&json!(["https://ui.perfetto.dev"]), &json!(0)));
    assert!(found["posted"] == json!([["https://ui.perfetto.dev", trace]]), "the whole trace, once");

    assert_eq!([&found["dots"], &found["roofs"]], [times.len() - copies, 3]);
    for drawing in ["timelines", "maps"] {
        assert!(found[drawing].as_u64().unwrap() >= (times.len() - copies) as u64, "{drawing}");
    }
}

#[test]
#[ignore = "needs chromium"]
fn an_error_or_a_request_would_be_seen() {
    let scratch = Scratch::with_samples();
    scratch.text(&format!("bundle {LOG} -o out"));
    let probe = "console.error('planted'); new Image().src = 'planted.png'; return 0;";
    let visit = visit(&scratch, "out/report.html", probe);
    assert!(visit.console.iter().any(|line| line.contains("\"planted\"")), "{:?}", visit.console);
    assert_ne!(visit.requests, Value::Array(Vec::new()));
}
