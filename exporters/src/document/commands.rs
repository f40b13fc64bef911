//! Finds the commands that a sentence quotes, so that Markdown and HTML can set them as code.

/// Other text between backticks can be a log's, which stays as it is.
const STARTS: [&str; 10] = [
    "hexprof ",
    "--",
    "diff ",
    "passes`",
    "replay`",
    "record`",
    "tiling`",
    "GGML_",
    "llama-",
    "test-backend-ops",
];

/// A stretch of a sentence.
#[derive(Debug, PartialEq)]
pub(crate) enum Stretch<'a> {
    Words(&'a str),
    /// Without its backticks.
    Command(&'a str),
}

pub(crate) fn stretches(sentence: &str) -> Vec<Stretch<'_>> {
    let mut found = Vec::new();
    let mut end = 0;
    for (tick, _) in sentence.match_indices('`') {
        let rest = &sentence[tick + 1..];
        let starts_a_word = tick == 0 || sentence[..tick].ends_with([' ', '(']);
        if tick >= end
            && starts_a_word
            && STARTS.iter().any(|start| rest.starts_with(start))
            && let Some((command, _)) = rest.split_once('`')
        {
            found.extend([Stretch::Words(&sentence[end..tick]), Stretch::Command(command)]);
            end = tick + command.len() + "``".len();
        }
    }
    found.push(Stretch::Words(&sentence[end..]));
    found
}

#[cfg(test)]
mod tests {
    use super::Stretch::{Command, Words};
    use super::*;

    #[test]
    fn only_commands_are_code() {
        assert_eq!(
            stretches("a`b ran `x`: try `hexprof tiling` or `--all`. `hexprof cut"),
            [
                Words("a`b ran `x`: try "),
                Command("hexprof tiling"),
                Words(" or "),
                Command("--all"),
                Words(". `hexprof cut")
            ]
        );
    }
}
