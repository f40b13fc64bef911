//! `phases` and `tiling`.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::support::{Scratch, V75_LOG, column, corpus};

const CONV: &str = "sim 'CONV_2D 3:3:64:64 x 56:56:64:1' --pad 1 --chip v81 --timing-only";
const HARDWARE: &str =
    "ggml-hex: Hexagon Arch version v81\nggml-hex: HTP0 hwinfo: threads 8, hvx 8, hmx 1, vtcm 8 MB\n";
const CONV_FIELDS: &str = "CONV_2D|w x in -> out|3:3:64:64 x 56:56:64:1 -> 56:56:64:1|f16 x f32 -> f32|\
                           2:6:18:1152 x 4:224:12544:802816 -> 4:224:12544:802816";

/// Writes `name` as a device would have: without the executor's own notes.
fn device_log(scratch: &Scratch, sim: &str, name: &str) -> String {
    scratch.text(&format!("{sim} -o sim.log"));
    let lines = scratch.read("sim.log");
    let log: String = lines.split_inclusive('\n').filter(|line| !line.contains("# hexprof")).collect();
    let log = log.replace(" sim 1\n", "\n");
    scratch.write(name, &log);
    log
}

/// `ops` ops of 10,000 cycles in one batch, with these spans as (event, thread, start, end).
fn traced_log(fields: &str, ops: u64, spans: &[(&str, usize, u64, u64)]) -> String {
    let counts: Vec<_> =
        (0..11).map(|t| (2 * spans.iter().filter(|span| span.1 == t).count()).to_string()).collect();
    let counts = counts.join(",");
    let cycles = 10_000 * ops;
    let mut log = format!(
        "ggml-hex: HTP0 profile-op OPBATCH|----|n-ops {ops}|evt-cnt {counts}|----|----|usec {} cycles {cycles} start 0 mhz 2000.0\n",
        5 * ops
    );
    for start in (0..cycles).step_by(10_000) {
        writeln!(log, "ggml-hex: HTP0 profile-op {fields}|----|usec 5 cycles 10000 start {start} mhz 2000.0")
            .unwrap();
    }
    for (event, thread, start, end) in spans {
        for (word, time) in [("start", start), ("stop", end)] {
            writeln!(log, "ggml-hex: HTP0 trace-evt {event}: thread {thread} info 0 {word} {time}").unwrap();
        }
    }
    log
}

fn keys(object: &Value, names: &[&str]) -> Value {
    names.iter().map(|name| object[name].clone()).collect()
}

#[test]
fn phases_gives_each_engines_cycles_and_draws_them() {
    let spans = [("DMA", 0, 0, 2000), ("HVX_A_PREP", 0, 2000, 7000), ("HMX_COMP", 10, 6000, 9000)];
    let scratch = Scratch::new();
    scratch.write("run.log", traced_log(CONV_FIELDS, 1, &spans));
    let op = &scratch.json("phases run.log --each")["ops"][0];
    let figures = ["hmx_cycles", "hvx_cycles", "overlap_cycles", "dma_in_flight_cycles", "dma_wait_cycles"];
    assert_eq!(keys(op, &figures), json!([3000, 5000, 1000, 2000, 2000]));
    assert_eq!(
        keys(&op["split"], &["overlap", "hmx", "hvx", "dma_wait", "untraced"]),
        json!([1000, 2000, 4000, 2000, 1000])
    );
    assert_eq!(keys(&scratch.json("phases run.log")["groups"][0], &figures), keys(op, &figures));

    let text = scratch.text("phases run.log");
    let row = format!("HVX 0 |{}{}a{}|  50.0%", ".".repeat(13), "A".repeat(32), " ".repeat(19));
    assert!(text.to_uppercase().contains(&row.to_uppercase()), "{text}");
    assert!(scratch.text("phases run.log --format markdown").contains("```text\n"));
}

#[test]
fn without_events_phases_are_unknown_and_not_zero() {
    let scratch = Scratch::new();
    device_log(&scratch, &format!("{CONV} --mode 1"), "run.log");
    let result = scratch.json("phases run.log --each");
    assert_eq!(
        keys(&result["ops"][0], &["hmx_cycles", "split", "verdict"]),
        json!([null, null, "not enough data"])
    );
    assert_eq!(column(&result["warnings"], "code"), json!(["no-trace"]));
}

#[test]
fn each_lists_every_op_in_pages_and_prints_nothing_for_a_log_without_any() {
    let scratch = Scratch::new();
    scratch
        .write("run.log", traced_log(CONV_FIELDS, 1001, &[("HMX_COMP", 10, 0, 10)]))
        .write("empty.log", "hello\n");
    assert_eq!(scratch.json("phases run.log --each --filter NOTHING")["ops"], json!([]));
    assert_eq!(scratch.json("phases run.log --each")["ops"].as_array().unwrap().len(), 1001);
    let text = scratch.text("phases run.log --each --details 0");
    assert_eq!((text.matches("CONV_2D").count(), text.matches("Ops on lines").count()), (1001, 2));
    let output = scratch.run("phases empty.log --each --format json");
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
}

#[test]
fn upstreams_tiling_is_confirmed_with_its_map_and_its_tiles() {
    let scratch = Scratch::new();
    device_log(&scratch, CONV, "run.log");
    let op = &scratch.json("tiling run.log")["ops"][0];
    assert_eq!(keys(op, &["planner", "tile_count"]), json!(["confirmed", 4]));
    assert_eq!(keys(&op["plan"], &["source", "vtcm_bytes"]), json!(["confirmed", 2107392]));
    assert_eq!(op["recovered"]["params"]["ct"], json!({"least": 26, "most": 26}));
    let pipeline = keys(&op["pipeline"], &["fill_cycles", "steady_cycles", "drain_cycles"]);
    assert_eq!(
        op["typical_cycles"],
        pipeline.as_array().unwrap().iter().filter_map(Value::as_u64).sum::<u64>()
    );
    for command in ["tiling run.log", "phases run.log", "phases run.log --each"] {
        assert!(scratch.text(command).lines().all(|line| line.chars().count() <= 80), "{command}");
    }
}

#[test]
fn another_tiling_refutes_the_planners_until_it_is_stated() {
    let scratch = Scratch::new();
    device_log(&scratch, &format!("{CONV} --set rb=1,ct=10"), "run.log");
    let op = &scratch.json("tiling run.log")["ops"][0];
    assert_eq!(keys(op, &["planner", "plan"]), json!(["refuted", null]));
    assert_eq!(op["recovered"]["counts"], json!({"blocks": 2, "chunks": 11}));
    assert!(op["traffic"]["input_fetches"]["least"].as_f64().unwrap() > 2.0);
    assert_eq!(scratch.json("tiling run.log --set rb=1,ct=10")["ops"][0]["planner"], "confirmed");
    assert_eq!(scratch.json("tiling run.log --set rb=1,ct=12")["ops"][0]["planner"], "refuted");
    assert!(scratch.failure("tiling run.log --set tc=10", 2).contains("choose from rb, ct"));
}

#[test]
fn tile_indices_past_15_bits_are_followed() {
    let scratch = Scratch::new();
    let sim = "sim 'CONV_2D 1:1:1:1 x 2048:2100:1:1' --stride 2 --set ct=500,seg=32,nth=2 --timing-only";
    device_log(&scratch, sim, "run.log");
    let recovered = &scratch.json("tiling run.log")["ops"][0]["recovered"];
    assert_eq!(keys(recovered, &["known_order", "hmx_jobs"]), json!([true, 68]));
    assert_eq!(recovered["params"]["ct"], json!({"least": 500, "most": 500}));
}

#[test]
fn two_tilings_of_one_shape_get_a_row_each() {
    let scratch = Scratch::new();
    let logs = ["ct=26", "ct=10"].map(|ct| device_log(&scratch, &format!("{CONV} --set {ct}"), "run.log"));
    scratch.write("both.log", logs.concat());
    assert_eq!(column(&scratch.json("tiling both.log")["ops"], "tile_count"), json!([11, 4]));
}

#[test]
fn without_events_a_convolutions_plan_is_only_predicted() {
    let line = |params| {
        format!("ggml-hex: HTP0 profile-op {CONV_FIELDS}|{params}|usec 5 cycles 10000 start 0 mhz 2000.0\n")
    };
    let scratch = Scratch::new();
    scratch.write("bare.log", line("----"));
    let bare = scratch.json("tiling bare.log");
    assert_eq!(
        (&bare["ops"][0]["plan"], &bare["warnings"].as_array().unwrap().last().unwrap()["code"]),
        (&json!(null), &json!("no-chip"))
    );
    let op = &scratch.json("tiling bare.log --chip v81")["ops"][0];
    assert_eq!((&op["planner"], &op["plan"]["source"]), (&json!("unchecked"), &json!("predicted")));
    assert_eq!(op["candidates"].as_array().unwrap().len(), 4);
    assert_eq!(scratch.json("tiling bare.log --pad 2")["ops"][0]["candidates"][0]["dilation"], json!([2, 2]));

    // Upstream's plan, less half of its two output buffers and of its weights.
    scratch.write("fork.log", HARDWARE.to_owned() + &line("hmx-win rt 1/2 ct 26 nth 8 vtcm 1964032"));
    let op = &scratch.json("tiling fork.log")["ops"][0];
    assert_eq!(column(&op["checks"], "outcome"), json!(["confirmed", "refuted", "refuted"]));
    assert_eq!(op["plan"]["counts"]["blocks"], 2);
}

#[test]
fn lost_events_neither_confirm_nor_refute() {
    let scratch = Scratch::new();
    let log = device_log(&scratch, CONV, "run.log");
    scratch.write("cut.log", log.split_inclusive('\n').take(log.lines().count() - 3).collect::<String>());
    assert_eq!(
        keys(&scratch.json("tiling cut.log")["ops"][0], &["planner", "recovered"]),
        json!(["unchecked", null])
    );
    let group = &scratch.json("phases cut.log")["groups"][0];
    assert_eq!(keys(group, &["complete", "verdict"]), json!([false, "not enough data"]));
}

#[test]
fn no_dims_or_events_cause_a_panic() {
    let scratch = Scratch::new();
    let mut random = fastrand::Rng::with_seed(4);
    let events =
        ["DMA", "HVX_A_PREP", "HVX_W_PREP", "HVX_O_PROC", "HVX_COMP", "HVX_A_QUANT", "HVX_W_DEQUANT"];
    let mut log = HARDWARE.to_owned();
    for _ in 0..300 {
        let mut dim = || random.choice([0, 1, 1, 1, 3, 3, 32, 32, 64, 64, 4096, 2_147_483_647]).unwrap();
        let [a, b, c, d, e, f, n] = [(); 7].map(|()| dim());
        let ops = [
            ("CONV_2D", [[a, b, c, d], [e, f, c, n], [e, f, d, n]]),
            ("CONV_2D_DW", [[a, b, 1, c], [e, f, c, n], [e, f, c, n]]),
            ("MUL_MAT", [[c, d, 1, 1], [c, e, f, n], [d, e, f, n]]),
        ];
        let (op, tensors) = random.choice(ops).unwrap();
        let strides =
            |dims: [u64; 4]| [0, 1, 2, 3].map(|dim| dims[..dim].iter().fold(4, |a, b| b.saturating_mul(a)));
        let [dims, strides] = [tensors, tensors.map(strides)].map(|lists| {
            let [weights, input, output] = lists.map(|list| list.map(|value| value.to_string()).join(":"));
            format!("{weights} x {input} -> {output}")
        });
        let mut spans = Vec::new();
        for thread in [0, 1, 10].into_iter().take(random.usize(1..4)) {
            for start in (0..9000).step_by(random.usize(500..4000)) {
                let event = if thread == 10 { "HMX_COMP" } else { random.choice(events).unwrap() };
                spans.push((event, thread, start, start + random.u64(0..500)));
            }
        }
        log += &traced_log(&format!("{op}|w x in -> out|{dims}|f32 x f32 -> f32|{strides}"), 1, &spans);
    }
    scratch.write("odd.log", log);
    assert!(scratch.json("tiling odd.log")["ops"].as_array().unwrap().len() > 250);
    for command in ["tiling odd.log --details 300", "phases odd.log --details 300"] {
        assert!(scratch.text(command).contains("\n250. "), "{command}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn a_real_logs_older_planner_is_refuted() {
    let log = corpus(V75_LOG);
    let result = Scratch::new().json(&format!("tiling {log} --chip v75 --filter hmx-tiled"));
    assert_eq!(column(&result["ops"], "planner"), json!(vec!["refuted"; 8]));
}
