//! `hexprof query`, held against SQLite.
#![cfg(feature = "query")]

use std::fmt::Write;
use std::process::Command;

use hexprof_analyzer::tables::{Kind, Table};

use crate::support::Scratch;

const SAMPLES: &str = "sample-traces/speech-encoder.log sample-traces/llm-layer.log --run a --run b";

#[derive(Debug, PartialEq, PartialOrd)]
enum Cell {
    Text(String),
    Number(f64),
}

type Rows = Vec<Vec<Cell>>;

/// SQLite has no flags, but 0 and 1.
fn rows_of(csv: &[u8]) -> Rows {
    let cell = |text: &str| match text {
        "true" => Cell::Number(1.0),
        "false" => Cell::Number(0.0),
        // hexprof's CSV puts a `'` before text that a spreadsheet would take for a formula.
        _ => text.parse().map_or_else(|_| Cell::Text(text.trim_start_matches('\'').to_owned()), Cell::Number),
    };
    let records = csv::Reader::from_reader(csv).into_records();
    records.map(|record| record.unwrap().iter().map(cell).collect()).collect()
}

fn is_close(pair: (&Cell, &Cell)) -> bool {
    match pair {
        (Cell::Number(ours), Cell::Number(theirs)) => (ours - theirs).abs() <= 1e-9 * theirs.abs(),
        (ours, theirs) => ours == theirs,
    }
}

/// The exported tables of some logs, in SQLite.
struct Oracle {
    scratch: Scratch,
    logs: &'static str,
}

impl Oracle {
    fn new(scratch: Scratch, logs: &'static str, tables: &[Table]) -> Self {
        let oracle = Self { scratch, logs };
        for table in tables {
            oracle.scratch.text(&format!("export {logs} --table {table} -o table.csv"));
            let declared = table.columns().iter().map(|(name, kind)| match kind {
                Kind::Text => format!("{name} TEXT"),
                _ => format!("{name} NUMERIC"),
            });
            let cleaned = table.columns().iter().map(|(name, kind)| match kind {
                Kind::Flag => format!("{name} = (nullif({name}, '') = 'true')"),
                _ => format!("{name} = nullif({name}, '')"),
            });
            oracle.sqlite(&[
                &format!("CREATE TABLE {table} ({})", declared.collect::<Vec<_>>().join(", ")),
                &format!(".import --csv --skip 1 table.csv {table}"),
                &format!("UPDATE {table} SET {}", cleaned.collect::<Vec<_>>().join(", ")),
            ]);
        }
        oracle
    }

    fn sqlite(&self, commands: &[&str]) -> Rows {
        let mut sqlite = Command::new("sqlite3");
        sqlite.current_dir(self.scratch.path("")).args(["-csv", "-header", "tables.db"]).args(commands);
        let output = sqlite.output().expect("this test needs sqlite3");
        assert!(output.status.success(), "{commands:?}: {}", String::from_utf8_lossy(&output.stderr));
        rows_of(&output.stdout)
    }

    /// How the two answers differ, if they do.
    fn fault(&self, line: &str) -> Option<String> {
        let (sql, for_sqlite) = line.split_once(" ==> ").unwrap_or((line, line));
        let output = self.scratch.run(&format!("query {} {} -o -", shell_words::quote(sql), self.logs));
        if !output.status.success() {
            return Some(format!("{sql}\n  {}", String::from_utf8_lossy(&output.stderr).lines().next()?));
        }
        let mut ours = rows_of(&output.stdout);
        let mut theirs = self.sqlite(&[for_sqlite]);
        assert!(!theirs.is_empty(), "this query tests nothing: {sql}");
        // An ORDER BY in brackets is a window's.
        let is_outermost = |(at, _)| sql[..at].matches('(').count() == sql[..at].matches(')').count();
        if !sql.match_indices("ORDER BY").any(is_outermost) {
            for rows in [&mut ours, &mut theirs] {
                rows.sort_by(|left, right| left.partial_cmp(right).unwrap());
            }
        }
        let agree = |(ours, theirs): &(&Vec<Cell>, &Vec<Cell>)| {
            ours.len() == theirs.len() && ours.iter().zip(*theirs).all(is_close)
        };
        let first = ours.iter().zip(&theirs).find(|pair| !agree(pair));
        (first.is_some() || ours.len() != theirs.len())
            .then(|| format!("{sql}\n  {} rows against SQLite's {}: {first:?}", ours.len(), theirs.len()))
    }

    fn check<'a>(&self, queries: impl IntoIterator<Item = &'a str>) {
        let faults: Vec<_> = queries.into_iter().filter_map(|line| self.fault(line)).collect();
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }
}

#[test]
#[ignore = "needs sqlite3"]
fn ordinary_queries_give_sqlites_answers() {
    let lines = include_str!("sql.txt").lines();
    let queries: Vec<_> = lines.filter(|line| !line.is_empty() && !line.starts_with("--")).collect();
    assert!(queries.len() >= 50);
    Oracle::new(Scratch::with_samples(), SAMPLES, &Table::ALL).check(queries);
}

/// The log is long enough for its rows to be thinned out while it is read.
#[test]
#[ignore = "needs sqlite3"]
fn the_first_rows_of_a_long_log_are_sqlites() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut log = String::new();
    for _ in 0..20_000 {
        let op = ["ADD", "MUL", "SUB"][rng.usize(..3)];
        let usec = rng.u32(1..3000);
        let operands = "a x b -> c|8:1 x 8:1 -> 8:1|f32 x f32 -> f32|4:32 x 4:32 -> 4:32|----";
        writeln!(
            log,
            "ggml-hex: HTP0 profile-op {op}|{operands}|usec {usec} cycles {usec}000 start 1 mhz 1000.0"
        )
        .unwrap();
    }
    let scratch = Scratch::new();
    scratch.write("long.log", log);
    Oracle::new(scratch, "long.log", &[Table::Ops]).check([
        "SELECT line, op FROM ops WHERE usec > 2000 LIMIT 4 OFFSET 3",
        "SELECT * FROM ops ORDER BY usec DESC, line DESC LIMIT 30",
        "SELECT usec FROM ops ORDER BY 1 LIMIT 40 OFFSET 5",
        "SELECT line, -usec AS usec FROM ops WHERE op = 'ADD' ORDER BY usec, line LIMIT 9",
        "SELECT line, count(*) OVER () FROM ops ORDER BY line LIMIT 2",
    ]);
}

#[test]
fn what_polars_would_get_wrong_is_refused_with_a_cure() {
    for (sql, cure) in [
        ("SELECT op, max(usec) FROM ops", "must be in GROUP BY"),
        ("SELECT max(sum(usec)) FROM ops GROUP BY op", "WITH"),
        ("SELECT sum(1) FROM ops", "count(*)"),
        ("SELECT median(usec) OVER (ORDER BY line) FROM ops", "DuckDB"),
        ("SELECT max(usec) OVER (ORDER BY op) FROM ops", "ROWS UNBOUNDED PRECEDING"),
        ("SELECT avg(usec) OVER (ORDER BY line ROWS 2 PRECEDING) FROM ops", "UNBOUNDED PRECEDING"),
        ("SELECT last_value(usec) OVER (PARTITION BY op) FROM ops", "first_value"),
        ("SELECT o.op FROM ops o LEFT JOIN spans s ON o.line = s.line AND s.cycles > 9", "before the join"),
        ("SELECT line FROM ops FULL JOIN spans USING (line)", "coalesce"),
        ("SELECT op FROM ops WHERE usec > (SELECT avg(usec) FROM ops)", "CROSS JOIN"),
        ("SELECT o.op FROM ops o JOIN spans s ON o.run = s.run AND o.line = o.batch", "WHERE"),
        ("SELECT usec AS line FROM ops ORDER BY ops.line", "hides a column"),
        ("WITH ops AS (SELECT * FROM spans) SELECT * FROM ops", "another name"),
    ] {
        let message = Scratch::new().failure(&format!("query {} absent.log", shell_words::quote(sql)), 2);
        assert!(message.contains(cure), "{sql}: {message}");
    }
}

#[test]
fn a_column_is_named_by_its_text_only_where_polars_name_would_clash() {
    let scratch = Scratch::with_samples();
    let header =
        |sql: &str| scratch.text(&format!("query '{sql}' {SAMPLES} -o -")).lines().next().unwrap().to_owned();
    assert_eq!(header("SELECT op, count(*), sum(usec) FROM ops GROUP BY op ORDER BY usec"), "op,len,usec");
    assert_eq!(header("SELECT min(usec), max(usec) FROM ops"), r#""min(usec)","max(usec)""#);
}
