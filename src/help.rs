//! `hexprof --help`, with the commands grouped by the user's task. Left alone, clap prints one long list.

use std::fmt::Write;

use clap::Command;

use crate::output;

/// No help text is wider, however wide the terminal.
pub(crate) const MAX_COLUMNS: usize = 100;
/// The column where the summary of each command starts.
const SUMMARY_COLUMN: usize = 15;

/// Each task, and the commands that serve it.
const GROUPS: &[(&str, &[&str])] = &[
    ("Get a profile", &["demo", "record", "run", "sim"]),
    ("See where the time goes", &["report", "passes", "flame", "trace", "tui"]),
    ("Find out why an op is slow", &["phases", "tiling", "pmu", "code"]),
    ("Try a change", &["tune", "repro", "sweep"]),
    ("Judge a change", &["diff", "check", "trend"]),
    ("Share the results", &["bundle", "export", "query"]),
    ("Match the simulations to your device", &["replay", "calibrate"]),
    ("Get help", &["completions", "man"]),
];

/// Changes only the layout of the help. Man pages and completions still see the commands themselves.
pub(crate) fn with_grouped_commands(cli: Command) -> Command {
    let heading = cli.get_styles().get_header();
    let literal = cli.get_styles().get_literal();
    let columns = output::width().min(MAX_COLUMNS).saturating_sub(SUMMARY_COLUMN);
    let next_line = format!("\n{:SUMMARY_COLUMN$}", "");
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (task, names) in GROUPS {
        let _ = writeln!(template, "\n{heading}{task}:{heading:#}");
        for command in names.iter().filter_map(|name| cli.find_subcommand(name)) {
            let name = format!("  {}", command.get_name());
            let summary = command.get_about().map(ToString::to_string).unwrap_or_default();
            let summary = textwrap::wrap(&summary, columns).join(&next_line);
            let _ = writeln!(template, "{literal}{name:SUMMARY_COLUMN$}{literal:#}{summary}");
        }
    }
    let _ = write!(template, "\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    cli.help_template(template)
}

#[cfg(test)]
mod tests {
    use clap::{Command, CommandFactory};

    #[test]
    fn every_command_is_in_one_group() {
        let cli = crate::Cli::command();
        let grouped: Vec<&str> = super::GROUPS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        let all: Vec<&str> = cli.get_subcommands().map(Command::get_name).collect();
        assert_eq!(grouped, all, "the groups list the commands in the order of their enum");
    }
}
