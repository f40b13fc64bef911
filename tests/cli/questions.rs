//! The next question: what-ifs, two models, the tilings of attention, experts and copies, and wide tables.

use serde_json::{Value, json};

use crate::logs::{Log, Op, op, pass, product};
use crate::support::{Scratch, column, corpus};

fn with(log: &Log) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("run.log", &log.text);
    scratch
}

/// Each token has 1,000 µs of products, 20 of additions, 20 of overhead, 20 of printing and 940 on the host.
fn tokens() -> Log {
    let mut log = Log::new();
    for _ in 0..5 {
        log.host_work(940).batch("HTP0", &pass(1, 500));
    }
    log
}

#[test]
fn an_assumed_speed_gives_the_token_that_would_follow() {
    let scratch = with(&tokens());
    let assumed = |flags: &str| scratch.json(&format!("passes run.log {flags}"))["assumed"][0].clone();
    for subject in ["MUL_MAT", "attn_q"] {
        let halved = assumed(&format!("--assume {subject}=2x"));
        assert_eq!([&halved["wall_usec"], &halved["unprofiled_wall_usec"]], [1500.0, 1480.0]);
        assert_eq!(halved["tokens_per_second"], 1e6 / 1500.0);
    }
    assert_eq!(assumed("--assume MUL_MAT=2x --assume ADD=0.5x")["wall_usec"], 1520.0);
    let at_roof = assumed("--assume MUL_MAT=roof --chip v79")["wall_usec"].as_f64().unwrap();
    let least_usec = f64::from(2 * 1024 * 1024 + 2 * 4096) / 57e3;
    assert!((at_roof - (1000.0 + 2.0 * least_usec)).abs() < 0.01, "{at_roof}");
    assert!(scratch.text("passes run.log --assume MUL_MAT=2x").contains("2.00 ms -> 1.50 ms"));
}

#[test]
fn an_assumption_that_cannot_hold_is_explained() {
    let scratch = with(&tokens());
    for bad in ["MUL_MAT", "MUL_MAT=2", "MUL_MAT=0x", "MUL_MAT=-1x", "MUL_MAT=nanx", "=2x"] {
        assert!(scratch.failure(&format!("passes run.log --assume={bad}"), 2).contains("=roof"), "{bad}");
    }
    assert!(scratch.failure("passes run.log --assume MUL_MAT=roof", 2).contains("--chip"));
    assert!(scratch.failure("passes run.log --assume ROPE=2x", 0).contains("changes nothing"));
}

#[test]
fn two_models_are_never_averaged_and_guessed_tokens_give_no_speed() {
    let draft: Vec<Op> =
        pass(1, 50).into_iter().map(|(text, usec)| (text.replace("1024", "256"), usec)).collect();
    let passes = |order: [&[Op]; 6]| {
        let mut log = Log::new();
        for ops in order {
            log.batch("HTP0", ops);
        }
        with(&log).json("passes run.log")
    };
    let target = pass(1, 500);
    let in_turns = passes([&target, &draft, &draft, &target, &draft, &target]);
    assert_eq!(column(&in_turns["passes"], "model"), json!([0, 1, 1, 0, 1, 0]));
    assert_eq!(column(&in_turns["phases"], "op_usec"), json!([1020.0, 120.0]));
    assert_eq!(column(&in_turns["phases"], "tokens_per_second"), json!([null, null]));
    let one_after_the_other = passes([&target, &target, &target, &draft, &draft, &draft]);
    assert!(one_after_the_other["phases"][1]["tokens_per_second"].is_number());

    let other_first_weight = [product(0, "attn_v", 1, 9), product(1, "attn_v", 1, 9)];
    let one = passes([&pass(64, 900), &target, &other_first_weight, &target, &target, &target]);
    assert_eq!(column(&one["passes"], "model"), json!([0, 0, 0, 0, 0, 0]));
}

/// One op, with a span of each `(event, thread)` after the other.
fn traced(op: Op, spans: &[(&str, u16)]) -> Scratch {
    let mut log = Log::new();
    log.batch("HTP0", &[op]);
    let mut counts = [0; 11];
    for (step, (event, thread)) in (0..).zip(spans) {
        let start = Log::OVERHEAD * log.mhz + 100 * step;
        log.line(&format!("ggml-hex: HTP0 trace-evt {event}: thread {thread} info 0 start {start}"));
        log.line(&format!("ggml-hex: HTP0 trace-evt {event}: thread {thread} info 0 stop {}", start + 90));
        counts[usize::from(*thread)] += 2;
    }
    let counts = counts.map(|count| count.to_string()).join(",");
    log.text = log.text.replace("n-ops 1|----", &format!("n-ops 1|evt-cnt {counts}"));
    with(&log)
}

fn tiling(scratch: &Scratch) -> Value {
    scratch.json("tiling run.log --chip v75")["ops"][0].clone()
}

#[test]
fn attentions_blocks_are_recovered_and_held_against_its_plan() {
    let with_key_blocks = |blocks: usize| {
        let dims = "64:208:32:1 x 64:768:8:1 x 64:768:8:1 x 768:208 -> 64:32:208:1";
        let types = "f32 x f16 x f16 x f16 -> f32";
        let unit = [vec![("HVX_Q_PREP", 0)], vec![("HMX_COMP", 10); 2 * blocks + 1]].concat();
        let op = op("FLASH_ATTN_EXT", "q x k x v x m -> y", dims, types, "hmx-pipe vtcm 2890880", 900);
        tiling(&traced(op, &unit.repeat(8)))
    };
    let planned = with_key_blocks(3);
    assert_eq!([&planned["planner"], &planned["plan"]["params"]["bc"]], [&json!("confirmed"), &json!(256)]);
    let other = with_key_blocks(6);
    assert_eq!([&other["planner"], &other["plan"]], [&json!("refuted"), &Value::Null]);
    assert_eq!(other["recovered"]["counts"], json!({"query blocks": 1, "key blocks": 6}));
}

#[test]
fn experts_are_tiled_as_they_really_ran() {
    let with_jobs = |jobs: usize| {
        let dims = "512:512:16:1 x 512:2:8:1 x 2:8 -> 512:2:8:1";
        let op =
            op("MUL_MAT_ID", "w x x x ids -> y", dims, "f16 x f32 x i32 -> f32", "hmx-tiled vtcm 99", 900);
        let expert = [vec![("INIT", 0)], vec![("HMX_COMP", 10); jobs]].concat();
        tiling(&traced(op, &[vec![("INIT", 0)], expert.repeat(5)].concat()))
    };
    let planned = with_jobs(1);
    assert_eq!(
        [&planned["planner"], &planned["recovered"]["counts"]["experts"]],
        [&json!("confirmed"), &json!(5)]
    );
    assert_eq!(planned["traffic"]["padding_waste"]["least"], 0.9);
    assert_eq!(with_jobs(2)["planner"], "refuted");
}

#[test]
fn a_copy_has_a_plan_and_it_is_told_from_the_older_one() {
    let scratch = Scratch::new();
    for (planner, path) in [("cost", "tiled"), ("first-fit", "elements")] {
        scratch
            .text(&format!("sim 'CONT 40:64' --layout transposed --planner {planner} --mode 1 -o run.log"));
        let copy = &scratch.json("tiling run.log")["ops"][0];
        assert_eq!([&copy["planner"], &copy["plan"]["params"]["path"]], ["confirmed", path]);
    }
    let text = scratch.text("tiling run.log");
    assert!(text.contains("the log contradicts upstream's cost planner"), "{text}");
}

#[test]
fn hotspots_name_phase_and_role_and_take_one_line_where_there_is_room() {
    let scratch = with(&tokens());
    let group = &scratch.json("report run.log")["groups"][0];
    assert_eq!([&group["phases"], &group["roles"]], [&json!(["decode"]), &json!(["attn_q"])]);
    let row = |columns: &str| {
        let output = scratch.command("report run.log --chip v79").env("COLUMNS", columns).output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        text.lines().find(|line| line.starts_with("MUL_MAT ") && line.contains('%')).unwrap().to_owned()
    };
    let wide = row("150");
    assert!(
        ["attn_q", "decode", "1024:1024 x", "hvx-flat", "% memory"].iter().all(|part| wide.contains(part)),
        "{wide}"
    );
    assert!(!row("80").contains("1024:1024"));
}

#[test]
fn a_trace_accounts_for_the_hosts_time() {
    let scratch = with(&tokens());
    scratch.text("trace run.log -o run.json");
    let trace: Value = serde_json::from_str(&scratch.read("run.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let lengths = |name: &str| -> Vec<_> {
        events
            .iter()
            .filter(|event| event["name"] == name)
            .map(|event| event["dur"].as_f64().unwrap())
            .collect()
    };
    assert_eq!(lengths("printing the profile"), [20.0; 5]);
    assert_eq!(lengths("other host time"), [940.0; 4]);
}

#[test]
#[ignore = "needs the corpus"]
fn the_real_logs_first_cause_is_its_lm_head_and_halving_attention_saves_4_ms() {
    let log = corpus("v75-exaone4-1.2b-q8_0-prof1.log");
    let scratch = Scratch::new();
    let report = scratch.json(&format!("report {log} {}", corpus("v75-exaone4-1.2b-q8_0-sched-debug2.log")));
    assert_eq!(report["findings"][0]["code"], "cpu-op");
    let passes = scratch.json(&format!("passes {log} --phase decode --assume FLASH_ATTN_EXT=2x"));
    assert!((passes["assumed"][0]["saved_usec"].as_f64().unwrap() - 99_800.0 / 24.0).abs() < 5.0);
}

#[test]
#[ignore = "needs the corpus"]
fn upstreams_own_attention_and_experts_bear_out_their_plans() {
    let scratch = Scratch::new();
    let attention = scratch.json(&format!("tiling {} --filter FLASH", corpus("emulated/llm-ops-mode3.log")));
    assert_eq!(column(&attention["ops"], "planner"), json!(["confirmed", "confirmed", "confirmed"]));
    let experts = &scratch.json(&format!("tiling {}", corpus("emulated/experts-mode3.log")))["ops"][0];
    assert_eq!(experts["planner"], "confirmed");
    assert_eq!(experts["recovered"]["counts"]["experts"], 29);
}
