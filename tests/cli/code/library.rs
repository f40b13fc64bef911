//! `hexprof code LIB`.

use serde_json::{Value, json};

use crate::support::Scratch;

const SAMPLE: &[u8] = include_bytes!("../../../emulator/tests/sample/sample.so");
const SOURCE: &str = include_str!("../../../emulator/tests/sample/sample.c");

fn with_sample() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("sample.so", SAMPLE);
    scratch
}

fn function(view: &Value, name: &str) -> Value {
    view["functions"].as_array().unwrap().iter().find(|function| function["name"] == name).unwrap().clone()
}

#[test]
fn spills_and_soft_calls_are_counted_and_marked_inside_loops() {
    let scratch = with_sample();
    let view = scratch.json("code sample.so");
    assert_eq!([&view["unknown_words"], &view["simulated"]], [&json!(0), &json!(false)]);
    let counts = |name| ["soft_calls", "soft_calls_in_loops"].map(|key| function(&view, name)[key].clone());
    assert_eq!(counts("divide_in_loop"), [1, 1]);
    assert_eq!(counts("divide_once"), [1, 0]);
    assert!(function(&view, "spill_in_loop")["vector_spills_in_loops"].as_u64() > Some(0));
    assert_eq!(function(&view, "sum_in_hardware_loop")["vector_spills"], 0);
    let text = scratch.text("code sample.so");
    assert!(text.lines().any(|line| line.starts_with("divide_in_loop") && line.ends_with("1 (1)")), "{text}");
}

#[test]
fn a_function_is_listed_under_its_source_where_that_is_found() {
    let scratch = with_sample();
    let bare = scratch.text("code sample.so --function divide_in_loop");
    assert!(bare.contains("sample.c:") && bare.contains("call __hexagon_umodsi3"), "{bare}");
    assert!(!bare.contains("index % width"), "{bare}");
    std::fs::create_dir(scratch.path("moved")).unwrap();
    scratch.write("moved/sample.c", SOURCE.replace('\n', "\r\n"));
    let text = scratch.text("code sample.so --function divide_in_loop --source-dir moved");
    assert!(text.contains("return index % width;  [column_of, from sample.c:"), "{text}");
    assert!(scratch.failure("code sample.so --function divide", 1).contains("divide_in_loop, divide_once"));
}

#[test]
fn source_that_was_saved_after_the_build_is_warned_of() {
    let scratch = with_sample();
    scratch.write("sample.c", SOURCE);
    let line = "code sample.so --function divide_in_loop";
    assert_eq!(scratch.json(line)["warnings"], json!([]));
    let library = std::fs::File::options().write(true).open(scratch.path("sample.so")).unwrap();
    library.set_modified(std::time::SystemTime::now() - std::time::Duration::from_mins(1)).unwrap();
    assert_eq!(scratch.json(line)["warnings"][0]["code"], "source-changed");
}

#[test]
fn a_crash_address_is_resolved_with_or_without_a_base() {
    let scratch = with_sample();
    let start = function(&scratch.json("code sample.so"), "divide_once")["address"].as_u64().unwrap();
    let loaded = format!("{:#x}", 0xe100_0000 + start);
    for flags in [format!("--address {start:x}"), format!("--address {loaded} --base e1000000")] {
        let found = &scratch.json(&format!("code sample.so {flags}"))["addresses"][0];
        let line = found["frames"][0]["line"].as_u64().unwrap() as usize;
        assert_eq!(found["function"], "divide_once");
        assert!(SOURCE.lines().nth(line - 1).unwrap().contains("double divide_once"), "{found}");
    }
    assert!(scratch.failure(&format!("code sample.so --address {loaded}"), 1).contains("--base"));
}

#[test]
fn other_files_are_refused_with_the_cause() {
    let scratch = Scratch::with_samples();
    let mut arm = SAMPLE.to_vec();
    arm[18] = 183;
    scratch.write("cut.so", &SAMPLE[..600]).write("text.c", "int main;").write("arm", arm);
    for (file, cause) in [
        ("cut.so", "cut short"),
        ("text.c", "not an ELF file"),
        ("arm", "compiled for arm64"),
        ("absent.so", "cannot read absent.so"),
        ("sample-traces/llm-layer.log", "--target emulator"),
    ] {
        let message = scratch.failure(&format!("code {file}"), 1);
        assert!(message.contains(cause), "{message}");
    }
    assert!(scratch.failure("code cut.so --filter CONT", 2).contains("for a capture"));
}
