//! Keeps a bundle free of what identifies a person or a machine.
//!
//! A bundle is drawn from profile records alone, so prompts, generated text, the command and the logs' file
//! names never reach it. Only warnings, the chip's description and the ends of op lines can hold anything
//! else, and they pass through here.

use std::cmp::Reverse;
use std::sync::{Arc, LazyLock};

use hexprof_analyzer::Labelled;
use hexprof_model::{RunInfo, setting};
use regex::Regex;

const REMOVED: &str = "(removed)";
/// The parts of a target that only say how it is reached.
const TARGET_WORDS: [&str; 4] = ["local", "adb", "ubuntu", "linux"];

/// Drops the timings that hexprof does not know from every op. A model's generated text can land after an op's
/// last figure, and would pass for such timings.
pub fn without_stray_text(mut labelled: Labelled) -> Labelled {
    labelled.batch.ops.iter_mut().for_each(|op| op.other_timings = None);
    labelled
}

/// Takes paths, user names, hosts and device serials out of text.
pub struct Redactor {
    /// The private texts. The longest is first, because one can contain another.
    texts: Vec<String>,
}

impl Redactor {
    /// Learns the private texts from the settings that these runs recorded.
    pub fn of<'a>(runs: impl Iterator<Item = &'a Arc<RunInfo>>) -> Self {
        let mut texts = Vec::new();
        for run in runs {
            let values = run.settings.values().map(String::as_str);
            let paths = values.filter(|value| value.contains(['/', '\\', '@']));
            let target = run.setting(setting::TARGET).unwrap_or_default().split([':', '@']);
            let machines = target.filter(|part| !part.is_empty() && !TARGET_WORDS.contains(part));
            texts.extend(paths.chain(machines).map(str::to_owned));
        }
        texts.sort_by_key(|text| Reverse(text.len()));
        Self { texts }
    }

    /// Writes `(removed)` in place of each private text, and of anything else that looks like an absolute path.
    pub fn remove_from(&self, text: &mut String) {
        static PATH: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(^|[\s"'`=(:])(~?/|[A-Za-z]:[\\/]|\\\\)[^\s"'`)]*[^\s"'`).,;:]"#)
                .expect("a valid pattern")
        });
        // A hazard's source line keeps its file's name.
        static SOURCE_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(^|[\s"'`=(])[^\s"'`()]*[\\/]([\w.-]+\.(?:c|h|cc|cpp|hpp|S):\d+)"#)
                .expect("a valid pattern")
        });
        for secret in &self.texts {
            *text = without_word(text, secret);
        }
        *text = SOURCE_FOLDER.replace_all(text, "$1$2").into_owned();
        *text = PATH.replace_all(text, format!("${{1}}{REMOVED}")).into_owned();
    }
}

/// Replaces only whole words: removing a host called `pi` does not change `pipes`.
fn without_word(text: &str, word: &str) -> String {
    let mut kept = String::new();
    let mut end = 0;
    for (start, _) in text.match_indices(word) {
        let before = &text[..start];
        let after = &text[start + word.len()..];
        if !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric) {
            kept.extend([&text[end..start], REMOVED]);
            end = start + word.len();
        }
    }
    kept + &text[end..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_hosts_and_serials_go_and_units_stay() {
        let mut run = RunInfo::default();
        let settings = [("target", "linux:ann@pi"), ("GGML_HEXAGON_X", r"C:\Users\Ann Lee\x")];
        run.settings = settings.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
        let mut text = r"pipes on pi: 5 GB/s; X is C:\Users\Ann Lee\x; see /home/bo/a.log, ~/b.".to_owned();
        Redactor::of([Arc::new(run)].iter()).remove_from(&mut text);
        assert_eq!(text, "pipes on (removed): 5 GB/s; X is (removed); see (removed), (removed).");
    }
}
