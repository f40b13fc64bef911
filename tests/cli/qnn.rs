//! QNN profiles, on made-up files in both dialects and on the corpus.

use serde_json::json;

use crate::browser::visit;
use crate::support::{Scratch, column, corpus};

/// As ONNX Runtime writes it. Inference `n` takes `scale * (n + 1)` times 100, 700 and 200 cycles.
pub(crate) fn onnx_csv(inferences: u64, scale: u64) -> String {
    let mut text =
        "Msg Timestamp,Message,Time,Unit of Measurement,Timing Source,Event Level,Event Identifier\n\
                    0,UNKNOWN,900,US,BACKEND,SUB-EVENT,Graph Optimizations\n"
            .to_owned();
    for factor in (1..=inferences).map(|n| n * scale) {
        text.extend([format!(
            "0,BACKEND,4,COUNT,BACKEND,ROOT,Number of HVX threads used\n\
             0,BACKEND,{factor}000,CYCLES,BACKEND,ROOT,Accelerator (execute) time (cycles)\n\
             0,NODE,{factor}00,CYCLES,BACKEND,SUB-EVENT,Input OpId_2 (cycles)\n\
             0,NODE,{},CYCLES,BACKEND,SUB-EVENT,/enc/l.0/Conv_token_1:OpId_9 (cycles)\n\
             0,NODE,{},CYCLES,BACKEND,SUB-EVENT,/enc/Transpose_2:OpId_11 (cycles)\n\
             0,BACKEND,{factor}0,US,BACKEND,ROOT,Accelerator (execute) time\n\
             0,UNKNOWN,UNKNOWN,OBJECT,BACKEND,ROOT,Unknown event type\n\
             0,EXECUTE,{factor}5,US,BACKEND,ROOT,QNN (execute) time\n",
            factor * 700,
            factor * 200
        )]);
    }
    text
}

const VIEWER_CSV: &str = "\
Log File Created, Mon Jan 5 10:00:00 2026
Time Scale, 1e-06
Generated using, qnn-profile-viewer v2
Backend, v2
Msg Timestamp, Message, Time, Unit of Measurement, Timing Source, Event Level, Event Identifier
10,INIT,5000,US,NETRUN,ROOT,null
20,EXECUTE,90,US,NETRUN,ROOT,Graph 0: asr
20,EXECUTE,2,COUNT,BACKEND,ROOT,Number of HVX threads used
20,EXECUTE,50,CYCLES,BACKEND,ROOT,Accelerator (execute) time (cycles)
20,EXECUTE,50,CYCLES,BACKEND,SUB-EVENT,\"a, b_MatMul_1:OpId_3 (cycles)
20,EXECUTE,0,CYCLES,BACKEND,SUB-EVENT,_Reshape:OpId_4 (cycles)
30,EXECUTE,70,US,NETRUN,ROOT,Graph 0: asr
30,EXECUTE,2,COUNT,BACKEND,ROOT,Number of HVX threads used
30,EXECUTE,40,CYCLES,BACKEND,ROOT,Accelerator (execute) time (cycles)
30,EXECUTE,40,CYCLES,BACKEND,SUB-EVENT,\"a, b_MatMul_1:OpId_3 (cycles)
30,EXECUTE,0,CYCLES,BACKEND,SUB-EVENT,_Reshape:OpId_4 (cycles)
40,EXECUTE IPS,812.5,INF/SEC,NETRUN,ROOT,null
50,DE-INIT,800,US,NETRUN,ROOT,null
";

const QHAS: &str = r#"{"header": {"artifact_type": "QHAS"}, "model_id": "m", "data": {
  "htp_overall_summary": {"data": [{"time_us": 12, "htp_resources": {"data": [
    {"type": "HMX", "tid": 256, "cycles_used": 600, "utilization": 75.0},
    {"type": "HVX", "tid": 512, "cycles_used": 400.0, "utilization": 50}]}}]},
  "htp_op_types": {"data": [{"op": "q::Erf.ref", "cycles": 400, "reference_op": true}]},
  "qnn_op_instances_nodes": {"data": [{"qnn_op": "c1", "qnn_op_type": "Conv2d", "cycles": 600,
    "num_dominant_path_cycles_htp_0": 500, "dram_read": 30, "dram_write": 2}]}}}"#;

#[test]
fn cycles_are_summed_and_never_become_time() {
    let report = Scratch::new().write("p", onnx_csv(3, 1)).json("report p");
    let totals = json!({"inferences": 3, "nodes": 3, "ops": 9, "cycles": 6000, "batches": null, "events": null, "op_usec": null});
    assert_eq!(report["totals"], totals);
    assert_eq!(column(&report["groups"], "op"), json!(["Conv", "Transpose", "Input"]));
    assert_eq!(column(&report["groups"], "median_cycles"), json!([1400, 400, 200]));
    assert_eq!(column(&report["groups"], "total_usec"), json!([null, null, null]));
    assert_eq!([&report["first_latency"]["qnn_usec"], &report["latency"]["qnn_usec"]], [15, 25]);
    assert_eq!(
        (column(&report["findings"], "code"), &report["warnings"]),
        (json!(["conversions"]), &json!([]))
    );
}

#[test]
fn the_viewers_dialect_keeps_idle_nodes_and_unquoted_names() {
    let report = Scratch::new().write("p", VIEWER_CSV).json("report p");
    assert_eq!([&report["totals"]["inferences"], &report["totals"]["cycles"]], [2, 90]);
    assert_eq!(column(&report["groups"], "node"), json!(["\"a, b_MatMul_1", "_Reshape"]));
    assert_eq!((&report["graphs"], &report["warnings"]), (&json!(["asr"]), &json!([])));
    assert_eq!(report["latency"]["net_run_usec"], 70);
}

#[test]
fn a_csv_reads_the_same_after_a_spreadsheet_or_windows() {
    let scratch = Scratch::new();
    let plain = onnx_csv(2, 1);
    let expected = scratch.write("p", &plain).json("report p");
    let quoted = plain.lines().map(|line| ["\"", &line.replace(',', "\",\""), "\",,\r\n"].concat());
    let utf16 =
        format!("\u{feff}{}", plain.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 4] = [
        format!("\u{feff}sep=;\n{}", plain.replace(',', ";").replace(";1400;", ";1.400;")).into(),
        quoted.collect::<String>().into(),
        plain.replace('\n', "\r").into(),
        utf16,
    ];
    for variant in variants {
        assert_eq!(scratch.write("p", variant).json("report p"), expected);
    }
    let rounded = scratch.write("p", plain.replace(",1400,", ",1.4E+03,")).failure("report p", 1);
    assert!(rounded.contains("line 14: `1.4E+03` is not a whole number"), "{rounded}");
}

#[test]
fn powering_on_while_compiling_is_no_inference() {
    let set_up = "Optimizations\n0,BACKEND,4,COUNT,BACKEND,ROOT,Number of HVX threads used\n\
                  0,BACKEND,900,US,BACKEND,ROOT,Time for HVX + HMX power on and acquire";
    let report = Scratch::new().write("p", onnx_csv(2, 1).replace("Optimizations", set_up)).json("report p");
    assert_eq!([&report["totals"]["inferences"], &report["first_latency"]["qnn_usec"]], [2, 15]);
}

#[test]
fn a_cut_file_says_so() {
    let scratch = Scratch::new();
    let whole = onnx_csv(2, 1);
    let report = scratch.write("p", &whole[..whole.find(",1400,").unwrap() + 3]).json("report p");
    assert_eq!(column(&report["warnings"], "code"), json!(["damaged-line", "incomplete-inference"]));
    assert_eq!(report["totals"]["cycles"], 1200);
    assert!(scratch.write("p", &QHAS[..200]).failure("report p", 1).contains("QHAS file is cut"));
}

#[test]
fn qhas_gives_threads_and_the_dominant_path() {
    let report = Scratch::new().write("p", QHAS).json("report p");
    let node = &report["groups"][0];
    assert_eq!([&node["dominant_path_cycles"], &node["dram_bytes"]], [500, 32]);
    assert_eq!((&node["share"], &node["vtcm_bytes"]), (&json!(0.6), &json!(null)));
    assert_eq!(column(&report["analysis"]["threads"], "busy_share"), json!([0.75, 0.5]));
    assert_eq!(column(&report["findings"], "code"), json!(["reference-kernel"]));
    assert_eq!(column(&report["warnings"], "code"), json!(["incomplete-inference"]));
}

#[test]
fn flags_pick_nodes_and_inferences_or_say_what_is_missing() {
    let scratch = Scratch::new();
    scratch.write("p", onnx_csv(3, 1));
    assert_eq!(scratch.json("report p --pass 1- --filter ^Conv --by op")["totals"]["cycles"], 3500);
    assert_eq!(scratch.json("report p --tail 2")["totals"]["cycles"], 2700);
    assert!(scratch.failure("report p --phase decode", 2).contains("--pass 1-"));
    assert!(scratch.failure("report p --by layer", 2).contains("--by op"));
    assert!(scratch.failure("report p --sort headroom", 2).contains("max-cycles"));
    assert!(scratch.failure("flame p --by op -o -", 2).contains("drop --by"));
    for command in ["passes p", "trace p -o t", "pmu p"] {
        assert!(scratch.failure(command, 1).contains("p is a QNN profile"), "{command}");
    }
}

#[test]
fn width_cuts_and_hides_the_columns_of_nodes() {
    let scratch = Scratch::new();
    let whole = scratch.write("p", onnx_csv(3, 1)).text("report p");
    assert!(whole.contains("/enc/l.0/Conv_token_1") && whole.contains("p95"), "{whole}");
    let cut = scratch.text("report p --width node:11 --width p95-usec:0");
    assert!(cut.contains("/enc/l.0...") && !cut.contains("p95"), "{cut}");
    assert_eq!(column(&scratch.json("report p --width dims:9")["warnings"], "code"), json!(["flag-unused"]));
}

#[test]
fn a_narrow_table_keeps_the_column_that_it_is_sorted_by() {
    let scratch = Scratch::new();
    scratch.write("p", onnx_csv(3, 1).replace("/enc/l.0/", "/encoder/layers.0/attention/"));
    let titles = |flags: &str| {
        let report = scratch.text(&format!("report p {flags}"));
        report.lines().find(|line| line.contains(" node ") && line.contains("share")).unwrap().to_owned()
    };
    assert!(!titles("").contains("max"), "{}", titles(""));
    for order in ["max-cycles", "max-usec"] {
        assert!(titles(&format!("--sort {order}")).contains("max"), "{order}");
    }
    assert!(!titles("--format markdown --width max-cycles:0").contains("max"));
    assert_eq!(scratch.json("report p --width max-cycles:0")["warnings"], json!([]));
}

#[test]
fn a_bundle_needs_no_chip_and_lists_the_spread() {
    let scratch = Scratch::new();
    scratch.write("p", onnx_csv(3, 1)).text("bundle p --chip nope -o out");
    let summary = scratch.read("out/summary.md");
    assert!(summary.contains("| p95 | max |") && summary.contains("--chip has no effect"), "{summary}");
}

#[test]
fn a_bundle_shows_nodes_that_took_no_cycles_before() {
    let scratch = Scratch::new();
    scratch.write("busy", onnx_csv(1, 1));
    scratch.write("idle", onnx_csv(1, 1).replace("NODE,200,", "NODE,0,"));
    scratch.text("bundle busy --base idle --filter Transpose -o out");
    assert!(scratch.read("out/flame.svg").contains("Transpose_2"));
    for line in
        ["bundle idle --base busy -o out", "flame idle --base busy -o -", "flame busy --base idle -o -"]
    {
        let refusal = scratch.failure(&format!("{line} --filter Transpose"), 1);
        assert!(refusal.contains("no selected node has any cycles"), "{refusal}");
    }
}

#[test]
fn a_profile_without_nodes_names_the_level_to_record_at() {
    let scratch = Scratch::new();
    let whole = onnx_csv(2, 1);
    let calls: Vec<&str> = whole.split_inclusive('\n').filter(|line| !line.contains("CYCLES")).collect();
    scratch.write("p", calls.concat());
    for line in ["diff p p", "flame p -o -", "bundle p -o out"] {
        assert!(scratch.failure(line, 1).contains("detailed"), "{line}");
    }
}

#[test]
#[ignore = "needs chromium"]
fn the_page_sorts_nodes_and_shows_no_cycles_as_time() {
    let scratch = Scratch::new();
    scratch.write("p", onnx_csv(3, 1)).text("bundle p -o out");
    let probe = "const table = document.querySelector('.sortable');
                 const first = () => [...table.rows[1].cells].slice(1).map((cell) => cell.textContent);
                 const costliest = first();
                 table.rows[0].cells[4].click();
                 return [costliest, first()[0]];";
    let visit = visit(&scratch, "out/report.html", probe);
    let costliest = ["Conv", "/enc/l.0/Conv_token_1", "70.0%", "4,200", "3", "1,400", "2,100", "2,100"];
    assert_eq!((visit.found, visit.console), (json!([costliest, "Input"]), Vec::new()));
}

#[test]
#[ignore = "needs the corpus"]
fn the_real_resnet_profile_has_its_known_totals() {
    let csv = corpus("qnn/optrace_resnet50.csv");
    let report = Scratch::new().json(&format!("report {csv}"));
    let totals = &report["totals"];
    assert_eq!([&totals["inferences"], &totals["nodes"], &totals["cycles"]], [5, 79, 17_277_741]);
    assert_eq!(report["warnings"], json!([]));
    let qhas = corpus("qnn/qhas_resnet50.json");
    let share = Scratch::new().json(&format!("report {qhas}"))["groups"][0]["share"].as_f64().unwrap();
    assert!((share - 0.178_716).abs() < 1e-6, "QHAS itself says 17.8716%, not {share}");
}

#[test]
fn a_cut_name_is_no_node_but_a_whole_last_row_needs_no_line_ending() {
    let scratch = Scratch::new();
    let whole = onnx_csv(2, 1);
    let row = "/enc/Transpose_2:OpId_11 (cycles)";
    let first = whole.find(row).unwrap();
    let last = whole.rfind(row).unwrap();
    for (end, nodes, ops) in [(last, 3, 5), (last + 9, 3, 5), (first + 9, 2, 2), (first + row.len(), 3, 3)] {
        let totals = scratch.write("p", &whole[..end]).json("report p")["totals"].take();
        assert_eq!([&totals["nodes"], &totals["ops"]], [nodes, ops], "{end}");
    }
}

#[test]
fn a_node_with_only_an_id_has_no_op() {
    let csv = onnx_csv(2, 1).replace("/enc/l.0/Conv_token_1:OpId_9", "OpId_9");
    assert_eq!(Scratch::new().write("p", csv).json("report p")["op_types"][0]["op"], "unnamed");
}

#[test]
fn advice_in_markdown_has_no_escaped_backticks() {
    let csv = onnx_csv(2, 1).replace("5,US,BACKEND,ROOT,QNN", "500,US,BACKEND,ROOT,QNN");
    let markdown = Scratch::new().write("p", csv).text("report p --format markdown");
    assert!(markdown.contains("outside the accelerator") && !markdown.contains("\\`"), "{markdown}");
}
