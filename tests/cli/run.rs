//! `run` and `demo --code`, on our own C kernels.

use hexprof_kernels_under_test::c_kernels::{LIBRARY, SOURCES};
use serde_json::{Value, json};

use crate::support::{Scratch, column};

/// Each broken kernel of `hazards.c`, the kind of its hazard, and the function that must be in its stack.
pub(crate) const HAZARDS: [(&str, &str, &str); 9] = [
    ("read_in_flight", "read-in-flight", "read_in_flight"),
    ("overwrite_in_flight", "write-in-flight", "overwrite_in_flight"),
    ("changed_descriptor", "changed-descriptor", "changed_descriptor"),
    ("second_chain", "second-chain", "second_chain"),
    ("shared_vtcm", "race", "copy_own_half"),
    ("hmx_race", "race", "hmx_race"),
    ("outside_vtcm", "out-of-bounds", "outside_vtcm"),
    ("transfer_outside", "out-of-bounds", "transfer_outside"),
    ("stale_vtcm", "stale-vtcm", "stale_vtcm"),
];

fn with_library() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("k.so", LIBRARY);
    scratch
}

/// The JSON of a run that must exit with `status`.
fn result(scratch: &Scratch, flags: &str, status: i32) -> Value {
    let output = scratch.run(&format!("run k.so --format json {flags}"));
    assert_eq!(output.status.code(), Some(status), "{flags}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn main_checks_every_kernel_and_standard_output_is_its_own() {
    let printed = with_library().text("run k.so");
    let verdicts: Vec<_> = printed.lines().map(|line| line.split(',').next().unwrap()).collect();
    assert_eq!(verdicts, ["conv_2d: right", "cont_elements: right", "cont_tiled: right"]);
}

#[test]
fn a_run_gives_the_same_counts_every_time_and_with_or_without_hazards() {
    let scratch = with_library();
    let first = result(&scratch, "--entry conv_2d -- 40 9 5 33", 0);
    assert_eq!(
        [&first["exit_status"], &first["chip"], &first["hazards"]],
        [&json!(0), &json!("v73"), &json!([])]
    );
    assert_eq!(first["simulated"], true);
    assert_eq!(result(&scratch, "--entry conv_2d --no-hazards -- 40 9 5 33", 0), first);
    let larger = result(&scratch, "--entry conv_2d -- 40 18 5 33", 0);
    assert!(["packets", "cycles"].iter().all(|key| larger[key].as_u64() > first[key].as_u64()));
}

#[test]
fn each_hazard_is_found_in_the_broken_kernel_and_not_in_the_mended_one() {
    let scratch = with_library();
    for (name, kind, function) in HAZARDS {
        let hazards = &result(&scratch, &format!("--entry broken_{name}"), 3)["hazards"];
        assert!(column(hazards, "kind").as_array().unwrap().iter().all(|found| found == kind), "{hazards:#}");
        let is_it = |place: &Value| {
            place["function"] == function && place["file"].as_str().unwrap().ends_with("hazards.c")
        };
        assert!(hazards[0]["stack"].as_array().unwrap().iter().any(is_it), "{name}: {hazards:#}");
        assert_eq!(result(&scratch, &format!("--entry mended_{name}"), 0)["hazards"], json!([]), "{name}");
    }
}

#[test]
fn timing_hides_the_races_when_nothing_looks_for_them() {
    let scratch = with_library();
    for (name, ..) in HAZARDS.iter().filter(|(_, kind, _)| *kind != "out-of-bounds") {
        assert!(
            scratch.text(&format!("run k.so --no-hazards --entry broken_{name}")).contains("right"),
            "{name}"
        );
    }
}

#[test]
fn a_stop_names_the_line_and_the_callers() {
    let scratch = with_library();
    let message = scratch.failure("run k.so --no-hazards --entry broken_outside_vtcm", 1);
    let source = SOURCES.iter().find(|source| source.0 == "hazards.c").unwrap().1;
    let line =
        source.lines().position(|line| line.contains("copy_vectors(scratch, copy->input, HAZARD")).unwrap();
    assert!(message.contains(&format!("hazards.c:{})", line + 1)), "{message}");
    assert!(message.contains("in outside_vtcm") && message.contains("in run_and_check"), "{message}");
    let stopped = result(&scratch, "--no-hazards --entry broken_outside_vtcm", 1);
    assert!(stopped["exit_status"].is_null() && stopped["stop"].is_string());
}

#[test]
fn what_cannot_run_says_why() {
    let scratch = with_library();
    assert_eq!(result(&scratch, "--entry conv_2d -- 0", 1)["exit_status"], 1);
    assert!(scratch.failure("run k.so --entry nothing", 1).contains("no function `nothing`"));
    assert!(scratch.failure("run k.so --entry printf", 1).contains("no function `printf`"));
    assert!(scratch.failure("run k.so -o k.so", 2).contains("also an input"));
    assert!(scratch.failure("run k.so -o -", 2).contains("name a file"));
    scratch.write("cut.so", &LIBRARY[..LIBRARY.len() / 8]).write("text.so", "int main;");
    assert!(scratch.failure("run cut.so", 1).contains("cannot run cut.so"));
    assert!(scratch.failure("run text.so", 1).contains("cannot run text.so"));
}

#[test]
fn its_log_has_the_spans_of_every_engine() {
    let scratch = with_library();
    let run = result(&scratch, "--entry conv_2d --chip v79 -o k.log -- 64 24 16 32 3 1 12", 0);
    let report = scratch.json("report k.log");
    assert_eq!([&report["simulated"], &report["warnings"]], [&json!(true), &json!([])]);
    assert_eq!(column(&report["groups"], "op"), json!(["conv_2d"]));
    let op = &scratch.json("phases --each k.log")["ops"][0];
    assert_eq!([&op["cycles"], &op["complete"]], [&run["cycles"], &json!(true)]);
    for key in ["hmx_cycles", "hvx_cycles", "overlap_cycles", "dma_in_flight_cycles"] {
        assert!((1..op["cycles"].as_u64().unwrap()).contains(&op[key].as_u64().unwrap()), "{key}: {op}");
    }
    // 24 rows of 2 tiles make 4 chunks of 12. The first pauses once more while its code comes from DDR.
    let hmx_spans = scratch.read("k.log").matches("trace-evt HMX_COMP").count() / 2;
    assert!((4..=5).contains(&hmx_spans), "{hmx_spans}");
    assert!(
        column(&scratch.json("code k.log")["functions"], "name")
            .as_array()
            .unwrap()
            .contains(&json!("feed_hmx"))
    );
    scratch.text("trace k.log -o k.trace");
}

#[test]
fn a_log_replaces_the_last_runs_and_keeps_its_hazard() {
    let scratch = with_library();
    result(&scratch, "--entry mended_read_in_flight -o k.log", 0);
    result(&scratch, "--entry broken_read_in_flight -o k.log", 3);
    let report = scratch.json("report k.log");
    let hazard =
        report["warnings"].as_array().unwrap().iter().find(|warning| warning["code"] == "hazard").unwrap();
    assert!(hazard["message"].as_str().unwrap().contains("hazards.c:"), "{hazard}");
}

#[cfg(unix)]
#[test]
fn an_interrupt_shows_where_each_thread_is() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    let scratch = with_library();
    let mut command = scratch.command("run k.so --entry spin_for_ever");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    let output = child.wait_with_output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1), "{message}");
    assert!(message.contains("interrupted") && message.contains("in spin_for_ever (main.c:"), "{message}");
    assert_eq!(message.matches("in serve_tasks").count(), 4, "{message}");
}

#[test]
fn the_code_demo_finds_the_slow_line_from_an_empty_folder() {
    let scratch = Scratch::new();
    let output = scratch.command("demo --code").env("PATH", "").output().unwrap();
    let notes = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{notes}");
    let shown = String::from_utf8(output.stdout).unwrap();
    assert!(shown.starts_with("SIMULATED") && shown.contains("job->output[(x * height) + y] ="), "{shown}");
    let steps: Vec<_> = notes.lines().filter_map(|line| line.strip_prefix("  hexprof ")).collect();
    assert_eq!(steps.len(), 5, "{notes}");
    for step in steps.into_iter().filter(|step| !step.starts_with("tui")) {
        assert_eq!(
            scratch.run(step).status.code(),
            Some(if step.contains("broken") { 3 } else { 0 }),
            "{step}"
        );
    }
}
