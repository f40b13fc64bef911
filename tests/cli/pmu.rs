//! `hexprof pmu`, end to end.

use std::fmt::Write;
use std::process::{Command, Output};

use serde_json::{Value, json};

const OPERANDS: &str = "a x b -> c|64:1 x 64:1 -> 64:1|f32 x f32 -> f32|4:256 x 4:256 -> 4:256|----";
const UNITS: &str = "0x3,0x100,0x111,0x200,0x214,0x240,0x245,0x2a";

/// One batch of ops that take 100,000 cycles at 2,000 MHz each. `ids` may be empty.
fn log(ids: &str, ops: &[(&str, [u32; 8])]) -> String {
    let mut text = if ids.is_empty() { String::new() } else { format!("# hexprof set pmu-ids \"{ids}\"\n") };
    let count = ops.len();
    let time = format!("usec {} cycles {} start 0 mhz 2000.0", count * 50, count * 100_000);
    writeln!(text, "ggml-hex: HTP0 profile-op OPBATCH|----|n-ops {count}|----|----|----|{time}").unwrap();
    for (index, (op, values)) in ops.iter().enumerate() {
        let time = format!("usec 50 cycles 100000 start {} mhz 2000.0", index * 100_000);
        writeln!(text, "ggml-hex: HTP0 profile-op {op}|{OPERANDS}|{time} pmu {}", json!(values)).unwrap();
    }
    text
}

fn run(logs: &[&str], flags: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_hexprof"));
    command.current_dir(&folder).env_remove("COLUMNS").arg("pmu").args(flags.split_whitespace());
    for (index, text) in logs.iter().enumerate() {
        std::fs::write(folder.path().join(format!("{index}.log")), text).unwrap();
        command.arg(format!("{index}.log"));
    }
    command.output().unwrap()
}

fn view(logs: &[&str], flags: &str) -> Value {
    let output = run(logs, &format!("--format json {flags}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

/// Panics if the metric is not listed.
fn metric(figures: &Value, name: &str) -> Option<f64> {
    figures["metrics"].as_array().unwrap().iter().find(|metric| metric["name"] == name).unwrap()["value"]
        .as_f64()
}

#[test]
fn ids_come_from_the_log_then_from_the_flag_then_from_the_defaults() {
    let silent = log("", &[("ADD", [1; 8])]);
    let stating = log(UNITS, &[("ADD", [1; 8])]);
    let outline = |log: &str, flags| {
        let view = view(&[log], flags);
        json!([view["ids_assumed"], view["counters"][1]["name"], column(&view["warnings"], "code")])
    };
    assert_eq!(outline(&silent, ""), json!([true, "HVX_PKT", ["pmu-ids-assumed"]]));
    assert_eq!(outline(&silent, "--events hmx"), json!([false, "HMX_CLK", []]));
    assert_eq!(outline(&stating, "--events hmx"), json!([false, "HVX_ACTIVE", ["pmu-ids-differ"]]));
}

#[test]
fn an_event_that_the_chip_lacks_has_no_name_and_no_metric() {
    let log = log("", &[("ADD", [1; 8])]);
    assert_eq!(view(&[&log], "--chip v81")["counters"][3]["name"], "HVX_LD_VTCM_OUTSTANDING");
    let old = view(&[&log], "--chip v73");
    assert_eq!(old["counters"][4]["name"], Value::Null);
    assert_eq!(column(&old["metrics"], "name"), json!(["hvx_busy", "packets_per_cycle", "hvx_packets"]));
}

#[test]
fn each_formula_gives_its_worked_example() {
    let logs = [
        log(UNITS, &[("ADD", [50_000, 250_000, 600, 40_000, 20_000, 10_000, 5_000, 150_000])]),
        log("0x40,0x41,0xce,0x3f,0xcd,0x212,0x20f,0x118", &[("ADD", [15, 1, 2, 3, 4, 7, 1, 200])]),
        log("0x42,0x43,0xcf,0x46,0x55,0x11a,0x3,0x4", &[("ADD", [10, 4, 3, 2, 1, 50, 9, 0])]),
    ];
    let view = view(&logs.each_ref().map(String::as_str), "");
    let expected = [
        ("packets_per_cycle", 0.5),
        ("instructions_per_packet", 3.0),
        ("hvx_packets", 300.0),
        ("hvx_busy", 2.5),
        ("hmx_busy", 0.4),
        ("dma_busy", 0.1),
        ("dma_poll", 0.05),
        ("hmx_mhz", 1000.0),
        ("hmx_flops", 131_072.0),
        ("bytes_read", 1608.0),
        ("bytes_written", 832.0),
        ("vector_l2_miss_rate", 0.25),
    ];
    for (name, value) in expected {
        assert_eq!(
            (metric(&view, name), metric(&view["groups"][0], name)),
            (Some(value), Some(value)),
            "{name}"
        );
    }
    // 0x3 is in two logs, and counts once.
    assert_eq!(
        (view["counters"].as_array().unwrap().len(), &view["counters"][0]["total"]),
        (23, &json!(50_000))
    );
}

#[test]
fn logs_merge_by_op_whatever_their_order_and_length() {
    let first = log("1,2,3,4,5,6,7,0x118", &[("ADD", [10; 8]), ("MUL", [20; 8]), ("MUL", [20; 8])]);
    let second = log("0x11a,9,10,11,12,13,14,15", &[("MUL", [5; 8]), ("ADD", [1; 8])]);
    let view = view(&[&first, &second], "");
    let product = &view["groups"][0];
    assert_eq!(
        json!([product["op"], product["counters"][0]["total"], product["counters"][8]["total"]]),
        json!(["MUL", 40, 5])
    );
    assert_eq!(metric(product, "vector_l2_miss_rate"), Some(0.25));
    assert_eq!(column(&view["warnings"], "code"), json!(["pmu-other-workload"]));
}

#[test]
fn a_traced_run_stands_beside_the_counters() {
    let mut traced = format!(
        "ggml-hex: HTP0 profile-op OPBATCH|----|n-ops 1|evt-cnt 2,2,0,0,0,0,0,0,0,0,2|----|----|\
         usec 50 cycles 100000 start 0 mhz 2000.0\n\
         ggml-hex: HTP0 profile-op ADD|{OPERANDS}|usec 50 cycles 100000 start 0 mhz 2000.0\n"
    );
    for (event, thread, start, stop) in
        [("HVX", 0, 0, 30_000), ("HVX", 1, 20_000, 50_000), ("HMX", 10, 0, 25_000)]
    {
        let line = format!("ggml-hex: HTP0 trace-evt {event}_COMP: thread {thread} info 0");
        writeln!(traced, "{line} start {start}\n{line} stop {stop}").unwrap();
    }
    let view = view(&[&log(UNITS, &[("ADD", [20_000; 8])]), &traced], "");
    let shares =
        ["hmx_busy", "traced_hmx_busy", "traced_hvx_busy"].map(|name| metric(&view["groups"][0], name));
    assert_eq!(shares, [0.2, 0.25, 0.5].map(Some));

    let alone = run(&[&traced], "");
    assert_eq!(alone.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&alone.stderr).contains("no PMU counters"));
}

#[test]
fn impossible_values_are_flagged_and_left_out_with_their_ops_cycles() {
    let ops = [
        ("ADD", [50_000; 8]),
        ("ADD", [3_000_000_000, 1, 1, 1, 1, 1, 1, 1]),
        ("MUL", [0, 0, 0, 200_000, 0, 0, 0, 0]),
    ];
    let view = view(&[&log(UNITS, &ops)], "");
    assert_eq!(
        (&view["counters"][1]["total"], metric(&view, "packets_per_cycle")),
        (&json!(50_000), Some(0.5))
    );
    assert_eq!(column(&view["groups"][1]["counters"], "total"), json!(vec![Value::Null; 8]));
    let warning = &view["warnings"][0];
    assert_eq!(json!([warning["code"], warning["count"], warning["line"]]), json!(["pmu-impossible", 2, 4]));
}

#[test]
fn parts_that_exceed_their_whole_give_no_metric() {
    let view = view(&[&log("read", &[("ADD", [10, 500, 0, 0, 0, 0, 0, 0])])], "");
    assert_eq!(
        (metric(&view, "bytes_read"), &view["warnings"][0]["code"]),
        (None, &json!("pmu-contradiction"))
    );
}

#[test]
fn events_that_the_executor_does_not_model_are_unknown() {
    let text = format!("# hexprof set pmu-not-modelled \"0x3,0x111\"\n{}", log(UNITS, &[("ADD", [0; 8])]));
    let view = view(&[&text], "");
    assert_eq!(column(&view["counters"], "total"), json!([null, 0, null, 0, 0, 0, 0, 0]));
    assert_eq!((metric(&view, "packets_per_cycle"), metric(&view, "hvx_busy")), (None, Some(0.0)));
}

#[test]
fn text_fits_80_columns_with_every_preset() {
    let ops = [("MUL_MAT+MUL_MAT+MUL_MAT", [99_999; 8]), ("ADD", [1; 8])];
    let logs: Vec<_> = hexprof_model::pmu::PRESETS.iter().map(|preset| log(preset.name, &ops)).collect();
    let logs: Vec<_> = logs.iter().map(String::as_str).collect();
    for output in [run(&logs, ""), run(&[], "--list")] {
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(
            text.contains("UDMA_DMPOLL_CYCLES") && text.lines().all(|line| line.chars().count() <= 80),
            "{text}"
        );
    }
}

#[test]
#[ignore = "needs the corpus"]
fn a_forks_data_in_a_real_logs_slots_is_left_out() {
    let text = std::fs::read_to_string(crate::support::corpus_path("v79-shiftserve-prof2-colon-pmu.log"));
    let view = view(&[&text.unwrap()], "");
    assert_eq!(json!([view["count"], view["impossible_ops"], view["counters"][0]["ops"]]), json!([14, 5, 9]));
}
