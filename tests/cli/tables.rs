//! `hexprof export` and `hexprof query`.

use std::collections::HashMap;

use crate::qnn::onnx_csv;
use crate::support::{Scratch, V75_LOG, corpus};

const TRACED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/sample-traces/speech-encoder.log");

fn scratch_with_logs() -> Scratch {
    let op = |name: &str, usec: u64, start: u64| {
        format!(
            "ggml-hex: HTP0 profile-op {name}|a x b -> c|8:1 x 8:1 -> 8:1|f32 x f32 -> f32|4:32 x 4:32 -> 4:32\
             |----|usec {usec} cycles {usec}000 start {start} mhz 1000.0\n"
        )
    };
    let batch = "ggml-hex: HTP0 profile-batch n-ops 2 batch-dur-usec 190 htp-ops-usec 7\n";
    let scratch = Scratch::new();
    scratch.write("a.log", op("ADD", 2, 1000) + &op("MUL", 5, 4000) + batch);
    scratch.write("b.log", op("ADD", 3, 1000) + &op("MUL", 4, 5000) + batch);
    scratch.write("traced.log", std::fs::read(TRACED).unwrap()).write("q.csv", onnx_csv(2, 1));
    scratch
}

type Row = HashMap<String, String>;

fn export(scratch: &Scratch, arguments: &str) -> Vec<Row> {
    let text = scratch.text(&format!("export {arguments} -o -"));
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

fn cells<'a>(rows: &'a [Row], column: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[column].as_str()).collect()
}

fn sum<'a>(rows: impl IntoIterator<Item = &'a Row>, column: &str) -> u64 {
    rows.into_iter().map(|row| row[column].parse::<u64>().unwrap()).sum()
}

#[test]
fn ops_have_their_run_and_unknown_stays_empty() {
    let rows = export(&scratch_with_logs(), "a.log b.log q.csv --filter 'ADD|Conv'");
    assert_eq!(cells(&rows, "run"), ["a.log", "b.log", "q.csv", "q.csv"]);
    assert_eq!(cells(&rows, "op"), ["ADD", "ADD", "Conv", "Conv"]);
    assert_eq!(cells(&rows, "usec"), ["2", "3", "", ""]);
    assert_eq!(cells(&rows, "cycles"), ["2000", "3000", "700", "1400"]);
    assert_eq!(cells(&rows, "bytes"), ["96", "96", "", ""]);
    assert_eq!(cells(&rows, "hmx_cycles"), [""; 4]);
}

#[test]
fn every_table_adds_up_to_the_report() {
    let scratch = scratch_with_logs();
    let totals = &scratch.json("report traced.log")["totals"];
    let table = |name: &str| export(&scratch, &format!("traced.log --table {name}"));
    let ops = table("ops");
    let spans = table("spans");
    assert_eq!(sum(&ops, "usec"), totals["op_usec"]);
    assert_eq!(sum(&table("batches"), "op_usec"), totals["op_usec"]);
    assert_eq!(sum(&table("passes"), "op_usec"), totals["op_usec"]);
    assert_eq!(2 * spans.len(), totals["events"]);
    assert!(sum(&ops, "hmx_cycles") > 0);
    for op in &ops {
        let own = spans.iter().filter(|span| span["line"] == op["line"] && span["event"] == "HMX_COMP");
        assert_eq!(sum(own, "cycles").to_string(), op["hmx_cycles"]);
        assert_eq!(op["simulated"], "true");
    }
}

#[test]
fn an_empty_table_says_why_and_a_bad_output_is_refused() {
    let scratch = scratch_with_logs();
    assert!(scratch.failure("export a.log --table spans -o s.csv", 0).contains("PROFILE=3"));
    assert!(scratch.failure("export q.csv --table batches -o s.csv", 0).contains("QNN profile has no"));
    assert!(scratch.failure("export a.log -o s.xlsx", 2).contains(".parquet"));
    assert!(scratch.failure("export q.csv -o q.csv", 2).contains("also an input"));
    assert!(scratch.failure("export a.log b.log --run x -o s.csv", 2).contains("once for each"));
}

#[test]
#[ignore = "needs the corpus"]
fn the_real_log_exports_its_whole_time() {
    let log = corpus(V75_LOG);
    let rows = export(&Scratch::new(), &log);
    assert_eq!((rows.len(), sum(&rows, "usec")), (7413, 1_156_308));
}

#[cfg(not(feature = "query"))]
#[test]
fn a_build_without_polars_says_what_it_lacks() {
    let scratch = scratch_with_logs();
    assert!(scratch.failure("query 'SELECT 1' a.log", 1).contains("feature `query`"));
    assert!(scratch.failure("export a.log -o a.parquet", 1).contains("feature `query`"));
    assert!(!scratch.path("a.parquet").exists());
}

#[cfg(feature = "query")]
mod with_polars {
    use serde_json::json;

    use super::*;

    #[test]
    fn sql_runs_over_several_logs_and_joins_tables() {
        let scratch = scratch_with_logs();
        let rows = |line: &str| scratch.json(line)["rows"].clone();
        assert_eq!(
            rows(
                "query 'SELECT run, max(usec) AS most, count(*) AS n FROM ops GROUP BY run ORDER BY run' a.log b.log"
            ),
            json!([{"run": "a.log", "most": 5, "n": 2}, {"run": "b.log", "most": 4, "n": 2}])
        );
        let join = "SELECT op, round_trip_usec AS trip, hmx_cycles FROM ops JOIN batches USING (run, batch) \
                    WHERE ops.usec = 5";
        assert_eq!(
            rows(&format!("query '{join}' a.log b.log")),
            json!([{"op": "MUL", "trip": 190, "hmx_cycles": null}])
        );
        assert_eq!(rows("query 'SELECT * FROM passes' q.csv")[1]["node_cycles"], 2000);
        assert_eq!(
            scratch.text("query 'SELECT op, usec FROM ops' a.log -o -"),
            "op,usec\n\"ADD\",2\n\"MUL\",5\n"
        );
    }

    #[test]
    fn a_wrong_query_fails_before_any_log_is_opened() {
        let scratch = Scratch::new();
        assert!(
            scratch.failure("query 'SELECT time FROM ops' absent.log", 2).contains("Columns of ops: run,")
        );
        assert!(scratch.failure("query 'SELECT 1 FROM op' absent.log", 2).contains("The tables are ops,"));
    }

    #[test]
    fn parquet_files_are_whole() {
        let scratch = scratch_with_logs();
        scratch.text("export a.log q.csv -o ops.parquet");
        let bytes = std::fs::read(scratch.path("ops.parquet")).unwrap();
        assert!(bytes.starts_with(b"PAR1") && bytes.ends_with(b"PAR1"));
    }
}
