//! The lines around the profile lines: the backend's start-up, the program's summaries, the scheduler.

mod backend;
mod program;
mod scheduler;

use std::sync::LazyLock;

use hexprof_model::{Marker, RunInfo};
use regex::bytes::Regex;

pub(crate) use backend::apply_setting;

/// What a line means for the reader, beyond the facts in it.
#[derive(Debug, PartialEq)]
pub(crate) enum Meaning<'a> {
    /// The text after `# hexprof `.
    Note(&'a str),
    /// Printed once, when the backend starts.
    StartUp,
    Marker(Marker),
    DspError(&'a str),
    Facts,
}

const LANDMARKS: &str = "# hexprof |allocating new registry|Loading driver|Arch version|Profiling mode\
    |hwinfo:|libggml-htp-v|op batching:|power mode:|phys-idx|dspcall\
    |n_ubatch |graph splits =|eval time =|warming up the model|llama-bench: benchmark|## SPLIT #|node #|^\\| ";

#[derive(Default)]
pub(crate) struct Context {
    bench_table: program::BenchTable,
}

impl Context {
    /// Most lines hold nothing of use, and this tells so at a glance.
    pub(crate) fn landmark(line: &[u8]) -> Option<&str> {
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(LANDMARKS).expect("a valid pattern"));
        str::from_utf8(PATTERN.find(line)?.as_bytes()).ok()
    }

    pub(crate) fn meaning<'a>(landmark: &str, line: &'a str) -> Meaning<'a> {
        let rest = after(line, landmark);
        match landmark {
            "# hexprof " => Meaning::Note(rest),
            "allocating new registry" | "Loading driver" | "Arch version" | "Profiling mode" => {
                Meaning::StartUp
            }
            "dspcall" if rest.contains("dsp-rsp") => {
                Meaning::DspError(after(rest, "dsp-rsp").trim_matches([':', ' ']))
            }
            "warming up the model" => Meaning::Marker(Marker::Warmup),
            "llama-bench: benchmark" => program::bench_marker(rest).map_or(Meaning::Facts, Meaning::Marker),
            _ => Meaning::Facts,
        }
    }

    pub(crate) fn read_facts(&mut self, landmark: &str, line: &str, run: &mut RunInfo) {
        match landmark {
            "## SPLIT #" => scheduler::read_split(after(line, landmark), run),
            "node #" => scheduler::read_node(after(line, landmark), run),
            "| " => self.bench_table.read_row(line, run),
            "n_ubatch " | "graph splits =" | "eval time =" => program::read(landmark, line, run),
            _ => backend::read(landmark, line, run),
        }
    }
}

/// Empty if `mark` is not there.
fn after<'a>(line: &'a str, mark: &str) -> &'a str {
    line.split_once(mark).map_or("", |(_, rest)| rest)
}

/// The number that follows `mark`, past any spaces and `=`.
fn number_after<T: std::str::FromStr>(line: &str, mark: &str) -> Option<T> {
    let rest = after(line, mark).trim_start_matches([' ', '=']);
    rest.split(|c: char| !c.is_ascii_digit() && c != '.').next()?.trim_end_matches('.').parse().ok()
}
