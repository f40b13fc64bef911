//! Flags that have no effect in the way that they were given. None is ignored in silence.
//!
//! They are warned of and not refused, since scripts pass one set of flags to several commands.

use clap::ArgMatches;
use clap::parser::ValueSource;
use hexprof_kernels_under_test::StatedConv;
use hexprof_model::Warning;

use crate::flags::Format;

const CODE: &str = "flag-unused";

/// When a flag does nothing. Flags are named by their ids, which are their fields' names.
#[derive(Clone, Copy)]
enum When {
    Always,
    With(&'static str),
    Without(&'static str),
    WithButNot(&'static str, &'static str),
    InJson,
    /// With `-o -`.
    Piped,
}

/// Commands, the ids of their flags, when those do nothing, and why.
const RULES: &[(&str, &str, When, &str)] = &[
    ("report", "width pmu_name", When::With("timeline"), "--timeline has other columns"),
    ("report", "width", When::InJson, "JSON has no columns"),
    ("report", "pmu_name", When::Without("pmu_index"), "it names the columns that --pmu-index adds"),
    ("passes phases tiling pmu replay calibrate", "top", When::InJson, "JSON has every row"),
    ("phases tiling", "details", When::InJson, "JSON has the details of every row"),
    ("tiling", "tiles", When::InJson, "JSON has every tile"),
    (
        "pmu",
        "events by top filter head tail device phase pass from to",
        When::With("list"),
        "--list reads no log",
    ),
    (
        "code flame diff check trend export query repro",
        "chip",
        When::Always,
        "this result needs nothing of the chip",
    ),
    ("passes", "chip", When::Without("assume"), "it is for --assume OP=roof"),
    ("sim", "seed", When::With("timing_only"), "--timing-only makes no inputs"),
    ("sim", "mode pmu repeat", When::Without("output"), "it is for the log that -o writes"),
    ("sim repro trend", "format", When::Piped, "`-o -` takes the place of the results"),
    ("tune", "header", When::WithButNot("log", "target"), "a log names its ops, and has no op numbers"),
    ("replay", "header", When::Without("target"), "it numbers the cases for --target emulator"),
    ("replay", "planner", When::With("target"), "your build has its own planner"),
    (
        "replay tune",
        "hazards no_hazards ignore_hazards_in env devices debug target_dir exact",
        When::Without("target"),
        "it is for --target",
    ),
    ("record sweep", "format quiet force", When::With("dry_run"), "--dry-run only prints the commands"),
    ("record sweep tui", "home_dir", When::Without("target"), "it is for an ubuntu:adb target"),
    ("record sweep tui", "ignore_hazards_in", When::With("no_hazards"), "--no-hazards looks for none"),
];

/// The warning for one flag, such as `--width`.
pub(crate) fn warning(flag: &str, why: &str) -> Warning {
    Warning::new(CODE, format!("{flag} has no effect: {why}."))
}

/// For a command whose ops turned out to hold no convolution.
pub(crate) fn of_convolutions(stated: StatedConv) -> Option<Warning> {
    let flags = [("--stride", stated.stride), ("--pad", stated.pad), ("--dilation", stated.dilation)];
    let (flag, _) = flags.into_iter().find(|(_, value)| value.is_some())?;
    Some(warning(flag, "there is no convolution among these ops"))
}

/// Those that the command line alone shows.
pub(crate) fn of_command_line(cli: &clap::Command, matches: &ArgMatches) -> Vec<Warning> {
    let Some((name, given)) = matches.subcommand() else { return Vec::new() };
    let Some(command) = cli.find_subcommand(name) else { return Vec::new() };
    let is_given = |id: &str| {
        command.get_arguments().any(|flag| flag.get_id() == id)
            && given.value_source(id) == Some(ValueSource::CommandLine)
    };
    let holds = |when: When| match when {
        When::Always => true,
        When::With(id) => is_given(id),
        When::Without(id) => !is_given(id),
        When::WithButNot(id, other) => is_given(id) && !is_given(other),
        When::InJson => given.get_one::<Format>("format") == Some(&Format::Json),
        When::Piped => given.get_raw("output").is_some_and(|mut values| values.any(|value| value == "-")),
    };
    let rules = || {
        RULES.iter().filter(|(commands, _, when, _)| commands.split(' ').any(|it| it == name) && holds(*when))
    };
    let flags = command.get_arguments().filter(|flag| is_given(flag.get_id().as_str()));
    let unused = flags.filter_map(|flag| {
        let (.., why) = rules().find(|(_, ids, ..)| ids.split(' ').any(|id| flag.get_id() == id))?;
        Some(warning(&format!("--{}", flag.get_long()?), why))
    });
    unused.collect()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::{RULES, When};

    #[test]
    fn every_rule_names_flags_that_its_commands_have() {
        let cli = crate::Cli::command();
        for (commands, ids, when, _) in RULES {
            let condition = match when {
                When::With(id) | When::Without(id) | When::WithButNot(id, _) => Some(*id),
                When::InJson => Some("format"),
                When::Piped => Some("output"),
                When::Always => None,
            };
            for name in commands.split(' ') {
                let command = cli.find_subcommand(name).unwrap();
                for id in ids.split(' ').chain(condition) {
                    assert!(command.get_arguments().any(|flag| flag.get_id() == id), "{name} has no {id}");
                }
            }
        }
    }
}
