//! What llama.cpp's programs print of their own work.

use hexprof_model::{BenchRow, Marker, ProgramTiming, RunInfo};

use super::words::{after_last, number_after};

const MAX_BENCH_ROWS: usize = 1024;

pub(super) fn read(landmark: &str, line: &str, run: &mut RunInfo) {
    match landmark {
        "n_ubatch " => run.ubatch = number_after(line, landmark).or(run.ubatch),
        "graph splits =" => run.split_count = Some(after_last(line, landmark).trim().to_owned()),
        _ => {
            let total = if line.contains("prompt eval time") { &mut run.prompt_eval } else { &mut run.eval };
            if let Some((millis, tokens)) =
                number_after::<f64>(line, landmark).zip(number_after(line, " ms /"))
            {
                // A server prints a summary for each request.
                let total: &mut ProgramTiming = total.get_or_insert_default();
                total.millis += millis;
                total.tokens = total.tokens.saturating_add(tokens);
            }
        }
    }
}

/// `text` starts with `9793 (e6b88e584)`, or from llama-bench with `e6b88e584 (9793)`.
pub(super) fn read_build(text: &str, run: &mut RunInfo) {
    let Some((first, rest)) = text.split_once(" (") else { return };
    let Some((second, _)) = rest.split_once(')') else { return };
    let mut words = [first, second];
    // The commit is the longer one.
    words.sort_by_key(|word| word.len());
    if words.iter().all(|word| word.bytes().all(|byte| byte.is_ascii_hexdigit())) {
        run.build = Some(format!("b{} ({})", words[0], words[1]));
    }
}

pub(super) fn bench_marker(progress: &str) -> Option<Marker> {
    let kinds = [
        ("warmup", Marker::BenchWarmup),
        ("generation run", Marker::BenchGeneration),
        ("prompt run", Marker::BenchPrompt),
        ("depth run", Marker::BenchPrompt),
    ];
    kinds.into_iter().find(|(words, _)| progress.contains(words)).map(|(_, marker)| marker)
}

/// `pp512`, `tg128` or `pp512+tg128`, perhaps with ` @ d4096`.
fn is_test_name(name: &str) -> bool {
    name.split(['+', '@']).all(|part| {
        let count = ["pp", "tg", " d"].iter().find_map(|kind| part.strip_prefix(kind));
        count.is_some_and(|count| count.trim().parse::<u64>().is_ok())
    })
}

/// llama-bench's columns vary, so its header says where they are.
#[derive(Default)]
pub(super) struct BenchTable {
    columns: Option<BenchColumns>,
}

/// The positions of the cells that are read.
#[derive(Clone, Copy)]
struct BenchColumns {
    test: usize,
    speed: usize,
}

impl BenchTable {
    pub(super) fn read_row(&mut self, line: &str, run: &mut RunInfo) {
        let cells: Vec<&str> = line.split('|').map(str::trim).collect();
        let column = |title: &str| cells.iter().position(|cell| *cell == title);
        let header = || Some(BenchColumns { test: column("test")?, speed: column("t/s")? });
        self.columns = header().or(self.columns);
        let row = self.columns.and_then(|BenchColumns { test, speed }| {
            let mut row = BenchRow::default();
            row.tokens_per_second = cells.get(speed)?.split(' ').next()?.parse().ok()?;
            (*cells.get(test)?).clone_into(&mut row.test);
            (is_test_name(&row.test) && row.tokens_per_second.is_finite()).then_some(row)
        });
        run.bench_rows.extend(row.filter(|_| run.bench_rows.len() < MAX_BENCH_ROWS));
    }
}
