//! What the last release promised: its flags, its JSON keys, and that its files still open.
//!
//! The release's own binary wrote the lists and most of `tests/release/files`. After a new release, run
//! these tests with `HEXPROF_RELEASED` set to its binary, which writes the lists anew.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Scratch, column};

const RESUME_SWEEP: &str = "sweep --target-dir llama.cpp -o sweep --vary NHVX=4,6 --repeat 2";
const RESULTS: [&str; 22] = [
    "report sample-traces/speech-llm.log",
    "report sample-traces/llm-layer-pmu.log --by role,phase,layer --pmu-index 1",
    "report capture.log",
    "report qnn.csv",
    "passes sample-traces/llm-layer.log",
    "passes capture.log",
    "phases simulated.log",
    "phases simulated.log --each",
    "report simulated.log --timeline bubbles",
    "tiling sample-traces/speech-encoder.log",
    "pmu sample-traces/llm-layer-pmu.log",
    "diff sample-traces/conv-before.log sample-traces/conv-after.log",
    "diff sweep/NHVX=4-run1.log sweep/NHVX=6-run1.log",
    "diff qnn.csv qnn.csv",
    "check sample-traces/llm-layer.log --budget budget.toml",
    "sim workload.toml",
    "tune 'CONV_2D 1:1:32:32 x 8:4:32:1'",
    "tune --from simulated.log --timing-only",
    "replay simulated.log --chip chip.toml",
    "calibrate sample-traces/llm-layer.log --filter attn_ -o new.toml",
    "repro simulated.log -o new.txt",
    RESUME_SWEEP,
];

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/release")
}

fn with_released_files() -> Scratch {
    let scratch = Scratch::with_samples();
    for inner in ["", "sweep"] {
        fs::create_dir_all(scratch.path(inner)).unwrap();
        let entries = fs::read_dir(folder().join("files").join(inner)).unwrap().map(Result::unwrap);
        for entry in entries.filter(|entry| entry.path().is_file()) {
            fs::copy(entry.path(), scratch.path(inner).join(entry.file_name())).unwrap();
        }
    }
    scratch
}

fn output_of(binary: &Path, scratch: &Scratch, line: &str) -> String {
    let mut command = Command::new(binary);
    let output =
        command.current_dir(scratch.path("")).args(shell_words::split(line).unwrap()).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Fails unless `list` gives today all that it gave for the release.
fn assert_kept(name: &str, list: fn(&Path) -> BTreeSet<String>) {
    let path = folder().join(name);
    if let Some(released) = std::env::var_os("HEXPROF_RELEASED") {
        fs::write(&path, list(Path::new(&released)).into_iter().map(|line| line + "\n").collect::<String>())
            .unwrap();
    }
    let promised = fs::read_to_string(path).unwrap();
    let today = list(Path::new(env!("CARGO_BIN_EXE_hexprof")));
    let lost: Vec<_> = promised.lines().filter(|line| !today.contains(*line)).collect();
    assert!(promised.lines().count() > 100 && lost.is_empty(), "the release had these:\n{}", lost.join("\n"));
}

/// Such as `report -n VALUE` and `report --top VALUE`.
fn flags(binary: &Path) -> BTreeSet<String> {
    let scratch = Scratch::new();
    let overview = output_of(binary, &scratch, "--help");
    let listed = overview.lines().take_while(|line| *line != "Options:");
    let commands = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let mut flags = BTreeSet::new();
    for command in commands.filter(|name| !["", "help"].contains(name)) {
        let help = output_of(binary, &scratch, &format!("{command} --help"));
        let is_flag = |line: &&str| line.starts_with("  -") || line.starts_with("      --");
        for line in help.lines().take_while(|line| !line.starts_with("Example")).filter(is_flag) {
            let usage = line.trim_start().split("  ").next().unwrap();
            let value = if usage.contains('<') { " VALUE" } else { "" };
            let names = usage.split([' ', ',', '[']).filter(|word| word.starts_with('-'));
            flags.extend(names.map(|name| format!("{command} {name}{value}")));
        }
    }
    flags
}

fn add_keys(path: &str, value: &Value, keys: &mut BTreeSet<String>) {
    keys.insert(path.to_owned());
    let kind = match value {
        Value::Null => return,
        Value::Object(fields) => {
            return fields.iter().for_each(|(key, value)| add_keys(&format!("{path}.{key}"), value, keys));
        }
        Value::Array(items) => {
            return items.iter().for_each(|item| add_keys(&format!("{path}[]"), item, keys));
        }
        Value::Bool(_) => "flag",
        Value::Number(_) => "number",
        Value::String(_) => "text",
    };
    keys.insert(format!("{path}: {kind}"));
}

/// Such as `report.groups[].op` and `report.groups[].op: text`.
fn json_keys(binary: &Path) -> BTreeSet<String> {
    let scratch = with_released_files();
    let mut keys = BTreeSet::new();
    for line in RESULTS {
        let program = if line == RESUME_SWEEP { "-- llama-bench" } else { "" };
        let text = output_of(binary, &scratch, &format!("{line} --format json {program}"));
        add_keys(line.split(' ').next().unwrap(), &serde_json::from_str(&text).unwrap(), &mut keys);
    }
    keys
}

#[test]
fn its_commands_and_flags_are_kept() {
    assert_kept("flags.txt", flags);
}

#[test]
fn its_json_keys_are_kept_with_their_types() {
    assert_kept("keys.txt", json_keys);
}

#[test]
fn its_logs_open_whole() {
    let scratch = with_released_files();
    let capture = scratch.json("report capture.log");
    assert_eq!([&capture["totals"]["ops"], &capture["totals"]["op_usec"]], [3, 900]);
    let simulated = scratch.json("report simulated.log");
    assert_eq!([&simulated["totals"]["ops"], &simulated["totals"]["events"]], [1, 102]);
    assert_eq!([&capture["warnings"], &simulated["warnings"]], [&json!([]); 2]);
    assert_eq!([&capture["simulated"], &simulated["simulated"]], [false, true]);
}

/// No program is installed, so any new run would fail.
#[test]
fn its_sweep_resumes_without_running_again() {
    let result = with_released_files().text(&format!("{RESUME_SWEEP} --format json -- llama-bench"));
    assert_eq!(serde_json::from_str::<Value>(&result).unwrap()["best"], "NHVX=6");
}

#[test]
fn its_chips_workloads_cases_and_budgets_open_whole() {
    let scratch = with_released_files();
    let ops = |line: &str| column(&scratch.json(&format!("{line} --timing-only"))["ops"], "op");
    assert_eq!(ops("sim workload.toml --chip chip.toml -o new.log"), json!(["CONV_2D", "MUL_MAT", "CONT"]));
    assert!(scratch.read("new.log").contains("mhz 1712."), "the chip's fitted clock is not used");
    let cases = ["CONV_2D_DW", "MUL_MAT", "CONV_2D", "CONV_2D", "CONT", "MUL_MAT", "CONV_2D_DW", "CONT"];
    assert_eq!(ops("sim cases.txt"), json!(cases));
    let checked = scratch.json("check sample-traces/llm-layer.log --budget budget.toml");
    assert_eq!(column(&checked["results"], "passed"), json!(vec![true; 5]));
}

/// `.ci/check-api` holds the rest of the API, without this feature.
#[cfg(feature = "query")]
#[test]
fn its_api_for_sql_and_parquet_is_kept() {
    use hexprof_analyzer::tables::{RowSink, Table};
    use hexprof_exporters::tables::{Answer, ParquetWriter, Query, QueryError};

    fn shared<T: Send + Sync>(value: T) -> T {
        value
    }

    let mut query: Query = shared(Query::new("SELECT count(*) AS n FROM ops").unwrap());
    let tables: Vec<(Table, &mut dyn RowSink)> = query.tables();
    assert_eq!(tables[0].0, Table::Ops);
    let answer: Result<Answer, QueryError> = query.run();
    let answer = shared(answer).unwrap();
    assert_eq!(serde_json::to_value(&answer).unwrap(), json!({"columns": ["n"], "rows": [{"n": 0}]}));
    let _: hexprof_exporters::document::Document = answer.document(1);
    answer.write_csv(std::io::sink()).unwrap();
    answer.write_parquet(std::io::sink()).unwrap();
    // Standard output's lock cannot go to another thread, and was always accepted.
    let _: fn(std::io::StdoutLock<'static>, Table) -> std::io::Result<ParquetWriter<_>> = ParquetWriter::new;
    ParquetWriter::new(std::io::sink(), Table::Ops).and_then(ParquetWriter::finish).unwrap();
}
