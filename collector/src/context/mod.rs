//! The lines around the profile lines: the backend's start-up, the program's summaries, the scheduler.

mod backend;
mod crash;
mod program;
mod scheduler;
mod test_cases;
mod words;

use std::sync::{LazyLock, OnceLock};

use hexprof_model::{Marker, RunInfo};
use regex::bytes::{Regex, RegexBuilder};

pub(crate) use backend::apply_setting;
pub(crate) use crash::Crash;
pub(crate) use test_cases::{Failures, TestCases};

use self::words::{after, after_last};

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

/// A phrase, and the form of a line that holds it. Prompts and generated text can hold any phrase.
const LANDMARKS: [(&str, &str); 22] = [
    ("# hexprof ", ""),
    ("allocating new registry", r"registry : ndev [0-9]"),
    ("Loading driver", r"ggml-hex: Loading driver|Loading driver [^ ]*rpc\."),
    ("Arch version", r"Hexagon Arch version v[0-9]"),
    ("Profiling mode", r"Profiling mode [0-9]+ : pmu-evt|ggml-hex: Profiling mode [0-9]"),
    ("hwinfo:", r"hwinfo: threads [0-9]+, hvx [0-9]"),
    ("libggml-htp-v", r"libggml-htp-v[0-9]+\."),
    ("op batching:", r"op batching:( [a-z-]+ [0-9]+)* n-ops [0-9]"),
    ("power mode:", r"(ggml-hex: [^ ]+|HTP[0-9:]+) power mode: [a-z_]{1,32} *$"),
    ("phys-idx", r" allocating new session : .*phys-idx [0-9]"),
    ("dspcall", r"dspcall ?: dsp-rsp"),
    ("n_ubatch ", r"n_ubatch += [0-9]+ *$"),
    ("graph splits =", r"graph splits =( [0-9]+( \(with bs=[0-9]+\),?)?)+ *$"),
    ("eval time =", r"eval time = +[0-9.]+ ms / +[0-9]+ (tokens|runs)"),
    ("build: ", r"(^|: | I )build: [0-9a-f]{1,12} \([0-9a-f]{1,12}\)( with | *$)"),
    (": build ", r"[a-z_]: build [0-9]{1,12} \([0-9a-f]{7,12}\) with "),
    ("print_info: general.name", r"print_info: general\.name += [^/\\]{1,80}$"),
    ("print_info: file type", r"print_info: file type += [ -~]{1,40}$"),
    ("warming up the model", r"warming up the model( with an empty run| *$)"),
    ("llama-bench: benchmark", r"benchmark [0-9]+/[0-9]+: "),
    ("## SPLIT #", r"## SPLIT #[0-9]+: [^ ]+ # [0-9]+ inputs"),
    ("node #", r"node # *[0-9]+ \( *[A-Z0-9_]+\):"),
];
/// The start of a row of llama-bench's table. So short a phrase would slow the search for the others.
const TABLE_ROW: &str = "| ";

#[derive(Default)]
pub(crate) struct Context {
    bench_table: program::BenchTable,
}

impl Context {
    /// The phrase of the line's landmark. Most lines have none, and one quick search shows that.
    pub(crate) fn landmark(line: &[u8]) -> Option<&str> {
        /// Text glued in front of a line can hold a phrase too.
        const MAX_TRIED: usize = 4;
        static FORMS: [OnceLock<Regex>; LANDMARKS.len()] = [const { OnceLock::new() }; LANDMARKS.len()];
        static PHRASES: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(&LANDMARKS.map(|(phrase, _)| regex::escape(phrase)).join("|"))
                .expect("a valid pattern")
        });
        if line.starts_with(TABLE_ROW.as_bytes()) {
            return Some(TABLE_ROW);
        }
        PHRASES.find_iter(line).take(MAX_TRIED).find_map(|found| {
            let index = LANDMARKS.iter().position(|(phrase, _)| phrase.as_bytes() == found.as_bytes())?;
            let (phrase, form) = LANDMARKS[index];
            let compile = || RegexBuilder::new(form).unicode(false).build().expect("a valid pattern");
            FORMS[index].get_or_init(compile).is_match(line).then_some(phrase)
        })
    }

    pub(crate) fn meaning<'a>(landmark: &str, line: &'a str) -> Meaning<'a> {
        let rest = after(line, landmark);
        match landmark {
            "# hexprof " => Meaning::Note(rest),
            "allocating new registry" | "Loading driver" | "Arch version" | "Profiling mode" => {
                Meaning::StartUp
            }
            "dspcall" => {
                let status = after(rest, "dsp-rsp").trim_start_matches([':', ' ']);
                let is_code = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || "-_".contains(c);
                let code =
                    status.split(' ').next().filter(|word| !word.is_empty() && word.chars().all(is_code));
                Meaning::DspError(code.unwrap_or("with an error"))
            }
            "warming up the model" => Meaning::Marker(Marker::Warmup),
            "llama-bench: benchmark" => program::bench_marker(rest).map_or(Meaning::Facts, Meaning::Marker),
            _ => Meaning::Facts,
        }
    }

    pub(crate) fn read_facts(&mut self, landmark: &str, line: &str, run: &mut RunInfo) {
        match landmark {
            "## SPLIT #" => scheduler::read_split(after_last(line, landmark), run),
            "node #" => scheduler::read_node(after(line, landmark), run),
            TABLE_ROW => self.bench_table.read_row(line, run),
            "n_ubatch " | "graph splits =" | "eval time =" => program::read(landmark, line, run),
            "build: " | ": build " => program::read_build(after_last(line, landmark), run),
            "print_info: general.name" => {
                run.model_name = Some(after(after(line, landmark), "= ").trim().to_owned());
            }
            "print_info: file type" => {
                run.model_type = Some(after(after(line, landmark), "= ").trim().to_owned());
            }
            _ => backend::read(landmark, line, run),
        }
    }
}
